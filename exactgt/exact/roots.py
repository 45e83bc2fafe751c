"""Where the root of an unrooted tree lies, and which allele is ancestral at each site."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from exactgt.arithmetic import Floats, Numbers, evaluate, value_text
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.engines import for_many_loci, is_impossible
from exactgt.errors import InputError
from exactgt.exact.tasks import afresh, exact_chooser, exact_task, log_p0, p0
from exactgt.genetree import AnyGenetree, Genetree, Label, UnrootedGenetree, checked_tree
from exactgt.genetree.descriptions import sample_notes
from exactgt.report import Block, Columns, Report, Result
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.progress import progress

_IMPOSSIBLE = "the model cannot produce this sample, so its root has no posterior"


@dataclass(frozen=True)
class RootPosterior(Result):
    """Probabilities given the data, in the arithmetic that was asked for."""

    tree: UnrootedGenetree
    roots: dict[Label, Any]
    """For each of ``tree.roots``. Root 0 is the sequence written as all 0, and a site's label stands for the
    sequence just below that mutation."""
    ancestral: dict[Label, Any]
    """For each site, the probability that the allele written 0 is the ancestral one."""
    digits: int | None = None

    @property
    def record(self) -> dict[str, Any]:
        """The JSON keys that a likelihood or an ancestry gains from it."""
        reference = self.tree.reference
        vertices = {edge[-1] if edge else 0: vertex for vertex, edge in enumerate(reference.mutations)}
        named = dict(zip(reference.types, reference.names, strict=False))
        return {
            "roots": [
                {
                    "root": root,
                    "probability": self._shown(value),
                    "count": reference.counts[vertices[root]] if root in vertices else 0,
                    "names": list(named.get(vertices.get(root, -1), ())),
                }
                for root, value in self.roots.items()
            ],
            "ancestral_alleles": [
                {"site": site, "probability": self._shown(value)} for site, value in self.ancestral.items()
            ],
        }

    def blocks(self, locus: str) -> list[Block]:
        def text(entry: dict[str, Any]) -> str:
            probability = entry["probability"]
            return f"{probability:.8g}" if isinstance(probability, float) else probability

        record = self.record
        roots = [(root["root"], root["count"], text(root)) for root in record["roots"]]
        sites = [(site["site"], text(site)) for site in record["ancestral_alleles"]]
        caption = (
            f"Where the root of {locus} lies. Root 0 is the sequence with allele 0 at every site.\n"
            "Any other root is named after a site, and is the sequence just past that mutation."
        )
        return [
            Columns(("root", "sequences", "posterior"), roots, caption),
            Columns(("site", "P(allele 0 is ancestral)"), sites),
        ]

    def report(self) -> Report:
        return Report(
            sample_notes([self.tree]), self.record, self.blocks(self.tree.origin.name or "the tree")
        )

    def _shown(self, value: Any) -> Any:
        return value if isinstance(value, float) else value_text(value, self.digits)


@obeys_max_time
def root_posterior(
    tree: AnyGenetree,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> RootPosterior:
    """The posterior of each of the s + 1 roots, from one rooted likelihood for each distinct rooting.

    The options are those of ``likelihood``. A rooted tree is taken as unrooted. A root that an outgroup rules
    out has probability 0.
    """
    unrooted = checked_tree(tree, dated=True).unrooted()
    evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
    whole = Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic, **sizes)
    if is_impossible(unrooted, whole):
        raise InputError(_IMPOSSIBLE)
    allowed = set(unrooted.allowed_roots)
    shape_of: dict[Label, str] = {}
    rootings: dict[str, Genetree] = {}
    for group in filter(allowed.intersection, _alike_roots(unrooted)):
        rooted = unrooted.rooted_at(group[0])
        shape_of.update(dict.fromkeys(filter(allowed.__contains__, group), rooted.digest))
        rootings.setdefault(rooted.digest, rooted)
    tasks = [exact_task(rooted, whole, evaluation) for rooted in rootings.values()]
    plans, prepare = exact_chooser(evaluation.limits).assign(tasks), afresh(evaluation.limits)
    shared = for_many_loci(whole)

    def posterior(numbers: Numbers) -> tuple[dict[Label, Any], dict[Label, Any]]:
        values, is_float = {}, isinstance(numbers, Floats)
        with progress("Trying each root", len(plans)) as advance:
            for shape, plan in zip(rootings, plans, strict=True):
                values[shape] = (
                    log_p0(plan, prepare, shared).estimate if is_float else p0(plan, prepare, numbers)
                )
                advance(1)
        if all(value == (-math.inf if is_float else 0) for value in values.values()):
            raise InputError(_IMPOSSIBLE)  # A user's own rates may be the star's.
        if is_float:
            highest = max(values.values())
            values = {shape: math.exp(value - highest) for shape, value in values.items()}
        scale, zero = 1 / sum(values[shape] for shape in shape_of.values()), numbers.number(0)
        roots = {root: values[shape_of[root]] * scale if root in allowed else zero for root in unrooted.roots}
        return roots, ancestral_probabilities(unrooted, roots)

    roots, ancestral = evaluate(posterior, evaluation.arithmetic, digits=digits, parameters=whole.parameters)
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
    The probabilities may be arrays, for several cases at once.
    """
    tree = tree.cut_at_last_roots if tree.outgroup_roots else tree
    reference, zero = tree.reference, 0 * roots[0]
    inside = [sum((roots[site] for site in edge), zero) for edge in reference.mutations]
    for vertex in range(len(inside) - 1, 0, -1):
        inside[reference.parents[vertex]] = inside[reference.parents[vertex]] + inside[vertex]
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
        _join_edges_at_root(tree, roots, ancestral, inside)
    return {site: ancestral[site] for site in reference.labels}


def _join_edges_at_root(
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
