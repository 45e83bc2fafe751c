"""The recursion (17) of Birkner and Blath (2008) on whole genetrees, for people to look at and build on.

The engines number their states and never form these trees, which is thousands of times as fast.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from exactgt.arithmetic import Numbers, checked_arithmetic, evaluate
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import rate_count, step_weights
from exactgt.errors import InputError, TooLargeError
from exactgt.genetree import AnyGenetree, Genetree, Label, checked_tree
from exactgt.genetree.descriptions import tree_line
from exactgt.runtime.choices import checked_count
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

if TYPE_CHECKING:
    import networkx as nx

# A rate that is held as a fraction or a ball takes about this much.
_BYTES_A_RATE = 100


class EarlierState(NamedTuple):
    """One term of the recursion: the sample just before its latest event."""

    tree: AnyGenetree
    coefficient: Any
    size: int
    """k if k lineages merged, and 1 if a lineage lost a mutation."""
    type: int
    """The place, in the later tree's ``multiplicities``, of the type in which the event happened."""
    site: Label | None
    """The mutation that was lost."""


@dataclass(frozen=True)
class EarlierStates(Sequence[EarlierState]):
    """The terms of the recursion for one sample, whose p0 is the sum of coefficient × p0(tree) over them."""

    states: tuple[EarlierState, ...]
    f: Any
    """The sum of the coefficients, which is f of (30). It is 1 for a single lineage, as in (32)."""

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, index: Any) -> Any:
        return self.states[index]


def earlier_states(
    tree: AnyGenetree,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
) -> EarlierStates:
    """The samples that one event turns into this one, with their coefficients in (17), or unrooted in (23).

    Sites keep their labels, and types their order. An event that the model does not allow is left out.

    >>> tree = Genetree.from_paths([(0,), (1, 0)], [2, 1])
    >>> terms = earlier_states(tree, theta=1, arithmetic="rational")
    >>> [(state.tree.multiplicities, str(state.coefficient)) for state in terms], str(terms.f)
    ([((1, 1), '1/3'), ((3,), '1/3')], '2/3')
    """
    full = _checked_model(checked_tree(tree), model, theta, rate, arithmetic, digits)
    terms = list(_terms(tree, full.measure.largest_merger(tree.n)))

    def coefficients(numbers: Numbers, steps: np.ndarray) -> list[Any]:
        values = [term.coefficient * steps[-1, term.size] for term in terms]
        return [*values, sum(values, numbers.number(int(tree.n == 1)))]

    *values, f = _with_steps(coefficients, tree.n, full, arithmetic, digits, fewest=tree.n)
    states = (
        term._replace(coefficient=value) for term, value in zip(terms, values, strict=True) if value != 0
    )
    return EarlierStates(tuple(states), f)


def state_graph(
    tree: AnyGenetree,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_states: int = 10_000,
) -> "nx.DiGraph":
    """Every ≈ class that a small sample passes through on its way back to one lineage.

    A node is a class, written on one line. It has the attributes ``tree``, ``probability`` (p0) and ``f``.
    An edge leads to an earlier state, and has the ``size`` of the event and its ``coefficient``, summed over
    the events that lead to the same class. ``graph.graph["sample"]`` is the sample's own node.

    >>> graph = state_graph(Genetree.from_paths([(0,), (1, 0)], [1, 1]), theta=1, arithmetic="rational")
    >>> {state: str(p0) for state, p0 in graph.nodes(data="probability")}
    {'1 : 0': '1', '2 : 0': '1/2', '1 : 0 | 1 : 1 0': '1/4'}
    """
    import networkx as nx

    full = _checked_model(checked_tree(tree), model, theta, rate, arithmetic, digits)
    most = checked_count(max_states, "max_states", 1, 10**7)
    rate_bytes = rate_count(full.measure, tree.n) * _BYTES_A_RATE
    Limits().require(Cost("recursion", 0, rate_bytes, Work(fresh_byte=rate_bytes)), "Use a smaller sample.")
    states, moves = _explore(tree, full.measure.largest_merger(tree.n), most)

    def solve(numbers: Numbers, steps: np.ndarray) -> list[dict[Any, Any]]:
        p0, f, coefficients = {}, {}, {}
        for name, state in states.items():
            p0[name] = f[name] = numbers.number(int(state.n == 1))
            for (earlier, size), ways in moves[name].items():
                coefficients[name, earlier, size] = coefficient = ways * steps[state.n, size]
                p0[name], f[name] = p0[name] + coefficient * p0[earlier], f[name] + coefficient
        return [p0, f, coefficients]

    p0, f, coefficients = _with_steps(solve, tree.n, full, arithmetic, digits)
    graph = nx.DiGraph(sample=tree_line(tree), model=str(full))
    for name, state in states.items():
        graph.add_node(name, tree=state, probability=p0[name], f=f[name])
    for (name, earlier, size), coefficient in coefficients.items():
        if coefficient != 0:
            graph.add_edge(name, earlier, size=size, coefficient=coefficient)
    reached = nx.descendants(graph, graph.graph["sample"]) | {graph.graph["sample"]}
    graph.remove_nodes_from(states.keys() - reached)
    return graph


def _checked_model(
    tree: AnyGenetree, model: Any, theta: Any, rate: Any, arithmetic: str, digits: int | None
) -> Model:
    symbolic = checked_arithmetic(arithmetic, digits) == "symbolic"
    full = Model.of(model, theta=theta, rate=rate, symbolic=symbolic)
    if not full.sizes.is_constant:
        raise InputError(
            f"the recursion needs a constant size; under {full.sizes} its coefficients change with time"
        )
    if getattr(tree, "outgroup_roots", None):
        raise InputError("an outgroup allows this tree only some roots; take each of its rootings() in turn")
    return full


def _with_steps(
    algorithm: Callable[[Numbers, np.ndarray], Any],
    n: int,
    model: Model,
    arithmetic: str,
    digits: int | None,
    fewest: int = 0,
) -> Any:
    def run(numbers: Numbers) -> Any:
        return algorithm(numbers, step_weights(model.measure, model.rate, max(n, 2), numbers, fewest))

    return evaluate(run, arithmetic, digits=digits, parameters=model.parameters)


def _terms(tree: AnyGenetree, largest_merger: int) -> Iterator[EarlierState]:
    """The terms without the model's part. A coefficient is the count of the type that the lineage joins."""
    for place, count in enumerate(tree.multiplicities):
        rooted = tree.reference
        if count == 1 and rooted is not tree and tree.n > 1:
            # A lone lineage can lose a mutation if it is a leaf, which shows when another type is the root.
            rooted = tree.unrooted().rooted_at(rooted.paths[place - 1][0])
        for term in _terms_of_type(rooted, place, largest_merger):
            yield term if isinstance(tree, Genetree) else term._replace(tree=term.tree.unrooted())


def _terms_of_type(tree: Genetree, place: int, largest_merger: int) -> Iterator[EarlierState]:
    paths, counts, vertex = list(tree.paths), list(tree.multiplicities), tree.types[place]
    count = counts[place]
    for size in range(2, min(count, largest_merger) + 1):
        counts[place] = count - size + 1
        yield EarlierState(Genetree.from_paths(paths, counts), counts[place], size, place, None)
    if count == 1 and vertex and not tree.children[vertex]:
        site, older = paths[place][0], paths[place][1:]
        if older in paths:
            del paths[place], counts[place]
            counts[paths.index(older)] += 1
        else:
            paths[place] = older
        yield EarlierState(Genetree.from_paths(paths, counts), counts[paths.index(older)], 1, place, site)


def _explore(
    sample: AnyGenetree, largest_merger: int, max_states: int
) -> tuple[dict[str, AnyGenetree], dict[str, dict[tuple[str, int], int]]]:
    """The classes, simplest first, and the ways from each to an earlier class by the size of the event."""
    names = {sample.digest: tree_line(sample)}
    pending = [sample.canonical()]
    moves: dict[str, dict[tuple[str, int], int]] = {}
    for state in pending:
        ways = moves[names[state.digest]] = defaultdict(int)
        for term in _terms(state, largest_merger):
            if (digest := term.tree.digest) not in names:
                pending.append(term.tree.canonical())
                names[digest] = tree_line(pending[-1])
            ways[names[digest], term.size] += term.coefficient
        if len(pending) > max_states:
            raise TooLargeError(
                f"the graph has more than {max_states:,} states; use a smaller sample, or raise max_states"
            )
    return {names[state.digest]: state for state in sorted(pending, key=lambda s: s.complexity)}, moves
