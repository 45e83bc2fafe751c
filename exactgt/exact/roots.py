"""Where the root of an unrooted tree lies, and which allele is ancestral at each site."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from exactgt.arithmetic import Floats, Numbers, evaluate, value_text
from exactgt.coalescent import Coalescent
from exactgt.errors import InputError
from exactgt.exact.evaluator import Evaluator, question
from exactgt.exact.planning import is_impossible
from exactgt.genetree import AnyGenetree, Label, UnrootedGenetree, checked_tree
from exactgt.runtime.progress import progress

_IMPOSSIBLE = "the model cannot produce this sample, so its root has no posterior"


@dataclass(frozen=True)
class RootPosterior:
    """Probabilities given the data, in the arithmetic that was asked for."""

    tree: UnrootedGenetree
    roots: dict[Label, Any]
    """For each of ``tree.roots``: 0 is the sequence written as all 0, and a site's label the sequence just
    below that mutation."""
    ancestral: dict[Label, Any]
    """For each site, that the allele written 0 is the ancestral one."""
    digits: int | None = None

    def to_dict(self) -> dict[str, Any]:
        def shown(value: Any) -> Any:
            return value if isinstance(value, float) else value_text(value, self.digits)

        reference = self.tree.reference
        vertices = {edge[-1] if edge else 0: vertex for vertex, edge in enumerate(reference.mutations)}
        counts = {root: reference.counts[vertex] for root, vertex in vertices.items()}
        named = dict(zip(reference.types, reference.names, strict=False))
        return {
            "roots": [
                {
                    "root": root,
                    "probability": shown(value),
                    "count": counts.get(root, 0),
                    "names": list(named.get(vertices.get(root, -1), ())),
                }
                for root, value in self.roots.items()
            ],
            "ancestral_alleles": [
                {"site": site, "probability": shown(value)} for site, value in self.ancestral.items()
            ],
        }


def root_posterior(
    tree: AnyGenetree,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> RootPosterior:
    """The posterior of each of the s + 1 roots, from one rooted likelihood for each distinct rooting.

    The options are those of ``likelihood``. A rooted tree is taken as unrooted.
    """
    unrooted, asked = checked_tree(tree).unrooted(), question(model, theta, rate, arithmetic, digits)
    if is_impossible(unrooted, asked.model, asked.rate):
        raise InputError(_IMPOSSIBLE)
    evaluators: dict[str, Evaluator] = {}
    shapes, alike = {}, _alike_roots(unrooted)
    for group in alike:
        rooted = unrooted.rooted_at(group[0])
        shapes.update(dict.fromkeys(group, rooted.digest))
        if rooted.digest not in evaluators:
            evaluators[rooted.digest] = Evaluator(rooted, max_memory=max_memory, max_time=max_time)
            evaluators[rooted.digest].affordable_plan(asked, repeats=len(alike))

    def posterior(numbers: Numbers) -> tuple[dict[Label, Any], dict[Label, Any]]:
        values, is_float = {}, isinstance(numbers, Floats)
        with progress("Trying each root", len(evaluators)) as advance:
            for shape, evaluator in evaluators.items():
                plan = evaluator.plan(asked)
                values[shape] = (
                    evaluator.log_p0(asked, plan) if is_float else evaluator.p0(asked, plan, numbers)
                )
                evaluator.forget()
                advance(1)
        if all(value == (-math.inf if is_float else 0) for value in values.values()):
            raise InputError(_IMPOSSIBLE)
        if is_float:
            highest = max(values.values())
            values = {shape: math.exp(value - highest) for shape, value in values.items()}
        scale = 1 / sum(values[shape] for shape in shapes.values())
        roots = {root: values[shapes[root]] * scale for root in unrooted.roots}
        return roots, ancestral_probabilities(unrooted, roots)

    parameters = (asked.rate, *asked.model.parameters)
    roots, ancestral = evaluate(posterior, asked.arithmetic, digits=digits, parameters=parameters)
    return RootPosterior(unrooted, roots, ancestral, digits)


def _alike_roots(tree: UnrootedGenetree) -> list[list[Label]]:
    """The roots, grouped where a symmetry of the reference takes one to another."""
    reference, orbits = tree.reference, [0]
    first_of: dict[tuple[int, bytes], int] = {}
    groups: dict[tuple[int, int], list[Label]] = {(0, 0): [0]}
    for vertex, parent in enumerate(reference.parents[1:], 1):
        orbits.append(first_of.setdefault((orbits[parent], reference.shapes[vertex]), vertex))
        for place, site in enumerate(reference.mutations[vertex]):
            groups.setdefault((orbits[vertex], place), []).append(site)
    return list(groups.values())


def ancestral_probabilities(tree: UnrootedGenetree, roots: Mapping[Label, Any]) -> dict[Label, Any]:
    """For each site, the probability that its allele 0 is ancestral, given that of each root.

    The order of the m mutations on an edge is unknown, so a root with j of them above it flips each
    with probability j/m. Only positive terms are added, so small probabilities keep their digits.
    """
    reference, zero = tree.reference, 0 * roots[0]
    inside = [sum((roots[site] for site in edge), zero) for edge in reference.mutations]
    for vertex in range(len(inside) - 1, 0, -1):
        inside[reference.parents[vertex]] += inside[vertex]
    above, ancestral = {0: zero}, {}
    for vertex, edge in enumerate(reference.mutations):
        if edge:
            within = sum((roots[site] * (len(edge) - j) for j, site in enumerate(edge, 1)), zero) / len(edge)
            ancestral.update(dict.fromkeys(edge, above[vertex] + within))
        here = above[vertex] + sum((roots[site] for site in edge or (0,)), zero)
        children = reference.children[vertex]
        before = itertools.accumulate((inside[child] for child in children), initial=here)
        after = list(itertools.accumulate((inside[child] for child in children[:0:-1]), initial=zero))
        above.update((child, a + b) for child, a, b in zip(children, before, after[::-1], strict=False))
    if reference.children[0] and not reference.counts[0] and len(reference.children[0]) == 2:
        _pool_edges_at_root(tree, roots, ancestral, inside)
    return {site: ancestral[site] for site in reference.labels}


def _pool_edges_at_root(
    tree: UnrootedGenetree, roots: Mapping[Label, Any], ancestral: dict[Label, Any], inside: list[Any]
) -> None:
    """An unsampled reference root with two children lies inside one edge, whose sites are all alike."""
    reference = tree.reference
    for near, far in (reference.children[0], reference.children[0][::-1]):
        near_edge, far_edge = reference.mutations[near], reference.mutations[far]
        places = [*near_edge[::-1], 0, *far_edge]  # From the near end to the far end.
        on_edge = sum(roots[place] * j for j, place in enumerate(places)) / (len(places) - 1)
        beyond = sum((inside[child] for child in reference.children[far]), on_edge)
        ancestral.update(dict.fromkeys(near_edge, beyond))
