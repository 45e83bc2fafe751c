"""Exact minimum-weight vertex covers, by branching and reduction or else by integer programming.

A set of vertices is an integer with one bit for each. The search finds a heaviest independent set, whose
complement is the cover. Every choice depends on the vertices' numbers alone, so the answer is reproducible.
"""

from collections.abc import Generator, Iterator, Sequence
from typing import Any, TypeAlias

MAX_STEPS = 7_000_000
"""A step of the search visits one vertex, and this many take a few seconds."""
MAX_PROGRAMME_EDGES = 12_000
_PROGRAMME_SECONDS = 15.0
"""Integer programming gets this long, and is not tried on more edges, where it stalls."""

# A search yields each search that it calls and is sent the result, so it can nest to any depth.
_Task: TypeAlias = Generator[Any, int | None, int | None]


class OutOfReachError(Exception):
    """No cover was proved smallest within the budget."""


def members(vertices: int) -> Iterator[int]:
    while vertices:
        lowest = vertices & -vertices
        yield lowest.bit_length() - 1
        vertices ^= lowest


def minimum_vertex_cover(
    neighbours: Sequence[int], weights: Sequence[int], steps: float | None = None
) -> list[int]:
    """The lightest set of vertices that touches every edge. It is fastest with vertices in order of degree.

    ``neighbours`` has a set for each vertex, and ``steps`` is the budget of the search.

    >>> minimum_vertex_cover([0b010, 0b101, 0b010], [1, 1, 1])
    [1]
    """
    steps = steps or MAX_STEPS
    if sum(map(int.bit_count, neighbours)) > 2 * MAX_PROGRAMME_EDGES:
        return _searched_cover(neighbours, weights, steps)
    try:  # With integer programming to fall back on, the search gives up sooner.
        return _searched_cover(neighbours, weights, steps / 10)
    except OutOfReachError:
        return _programmed_cover(neighbours, weights)


def _programmed_cover(neighbours: Sequence[int], weights: Sequence[int]) -> list[int]:
    """HiGHS does better than the search on sparse graphs without hubs, but stalls on many edges.

    A run that reaches the time limit is discarded, so the limit never changes the answer.
    """
    import numpy as np
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array

    ends = [end for u, rivals in enumerate(neighbours) for v in members(rivals) if u < v for end in (u, v)]
    edges = csr_array((np.ones(len(ends)), ends, range(0, len(ends) + 1, 2)), (len(ends) // 2, len(weights)))
    solution = milp(
        -np.array(weights),  # Posed as an independent set, it is solved much faster.
        constraints=LinearConstraint(edges, ub=1),
        integrality=1,
        bounds=Bounds(0, 1),
        options={"time_limit": _PROGRAMME_SECONDS, "mip_rel_gap": 0},
    )
    if not solution.success:
        raise OutOfReachError
    return np.flatnonzero(solution.x < 0.5).tolist()


def _searched_cover(neighbours: Sequence[int], weights: Sequence[int], steps: float) -> list[int]:
    everything = (1 << len(weights)) - 1
    tasks = [_Search(neighbours, weights, steps).heaviest(everything, everything, floor=-1)]
    kept = None
    while tasks:
        try:
            tasks.append(tasks[-1].send(kept))
            kept = None
        except StopIteration as finished:
            tasks.pop()
            kept = finished.value
    assert kept is not None  # Even the empty set weighs more than the floor.
    return list(members(everything & ~kept))


class _Search:
    """Branch and bound. The *rivals* of a vertex are its neighbours among the vertices still undecided."""

    def __init__(self, neighbours: Sequence[int], weights: Sequence[int], steps: float) -> None:
        self.neighbours, self.weights, self.steps_left = neighbours, weights, steps
        self.step_cost = 1 + len(weights) / 2000  # Operations on longer integers take longer.

    def visit(self, vertices: int) -> Iterator[int]:
        """The members of a set, charged to the budget."""
        self.steps_left -= self.step_cost * vertices.bit_count()
        if self.steps_left < 0:
            raise OutOfReachError
        return members(vertices)

    def weight(self, vertices: int) -> int:
        return sum(self.weights[vertex] for vertex in self.visit(vertices))

    def around(self, vertices: int) -> int:
        """All neighbours of these vertices."""
        reached = 0
        for vertex in self.visit(vertices):
            reached |= self.neighbours[vertex]
        return reached

    def heaviest(self, vertices: int, changed: int, floor: int) -> _Task:
        """A heaviest independent subset, or None if none weighs more than ``floor``.

        Only the vertices in ``changed`` have lost neighbours since the last reduction.
        """
        kept, vertices = self.reduce(vertices, changed)
        parts = sorted(self.components(vertices), key=int.bit_count)
        bounds = [self.bound(part) for part in parts]
        slack = self.weight(kept) + sum(bounds) - floor
        if slack <= 0:
            return None
        for part, bound in zip(parts, bounds, strict=True):
            best = yield self.branch(part, bound - slack)
            if best is None:
                return None
            kept, slack = kept | best, slack - bound + self.weight(best)
        return kept

    def branch(self, vertices: int, floor: int) -> _Task:
        """Leave out the vertex with the most neighbours, then try keeping it."""
        hub = max(self.visit(vertices), key=lambda v: (self.neighbours[v] & vertices).bit_count())
        rest, rivals = vertices ^ 1 << hub, self.neighbours[hub] & vertices
        without = yield self.heaviest(rest, rivals, floor)
        floor = floor if without is None else self.weight(without)
        with_hub = yield self.heaviest(rest ^ rivals, self.around(rivals), floor - self.weights[hub])
        return without if with_hub is None else with_hub | 1 << hub

    def reduce(self, vertices: int, changed: int) -> tuple[int, int]:
        """Settle the vertices that some best set is sure to keep or to lack. Return the kept and the rest."""
        kept = 0
        while changed := changed & vertices:
            pending, changed = changed, 0
            for vertex in self.visit(pending):
                if not vertices >> vertex & 1:
                    continue
                rivals, weight = self.neighbours[vertex] & vertices, self.weights[vertex]
                if rivals.bit_count() <= weight and self.weight(rivals) <= weight:
                    kept, vertices, beaten = kept | 1 << vertex, vertices ^ 1 << vertex, rivals
                else:
                    beaten = self.dominated(rivals, weight)
                vertices ^= beaten
                changed |= self.around(beaten)
        return kept, vertices

    def dominated(self, rivals: int, weight: int) -> int:
        """The rivals of a vertex that it can replace: they are no heavier, and touch all its other rivals."""
        common = rivals
        for rival in members(rivals):
            self.steps_left -= self.step_cost
            common &= self.neighbours[rival] | 1 << rival
            if not common:
                break
        return sum(1 << rival for rival in self.visit(common) if self.weights[rival] <= weight)

    def components(self, vertices: int) -> Iterator[int]:
        while vertices:
            part = frontier = vertices & -vertices
            while frontier := self.around(frontier) & vertices & ~part:
                part |= frontier
            yield part
            vertices ^= part

    def bound(self, vertices: int) -> int:
        """No independent set is heavier than a cover by cliques, as it has at most one vertex of each."""
        order = sorted(self.visit(vertices), key=lambda v: (self.neighbours[v] & vertices).bit_count())
        left = {vertex: self.weights[vertex] for vertex in order}
        total = 0
        for vertex in order:
            while left[vertex]:
                clique, candidates = [vertex], self.neighbours[vertex] & vertices
                while candidates:
                    clique.append((candidates & -candidates).bit_length() - 1)
                    candidates &= self.neighbours[clique[-1]]
                share = min(left[member] for member in clique)
                total += share
                self.steps_left -= self.step_cost * len(clique)
                for member in clique:
                    left[member] -= share
                    if not left[member]:
                        vertices ^= 1 << member
        return total
