"""A tree of haplotypes with a sequence at every vertex, and the choice among trees of one length.

A vertex with w lineages, its sequences and its edges, adds log (w − 1)! to a tree's *plausibility*. That is
the factor that Ewens' formula gives to a type of size w: a further lineage is w times as likely to join it as
to join a single one. So a rare haplotype hangs on a common one, and an incomplete sequence joins the
commonest haplotype that it fits.
"""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactgt.alignment.fitch import assign_alleles
from exactgt.alignment.haplotypes import Haplotypes
from exactgt.alignment.mismatches import MismatchCounter
from exactgt.alignment.search import Edges
from exactgt.alignment.sequences import is_certain
from exactgt.runtime.costs import Work
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.jit import worth_compiling

_STEM_PENALTY = 1000.0
"""Outweighs any other gain, so that a known ancestor is the sample's own root wherever that is as short."""


class Rehanging(NamedTuple):
    """The edge from ``mover`` to ``source`` goes to ``target``; or the haplotype ``mover`` moves there."""

    gain: float
    is_edge: bool
    mover: int
    source: int
    target: int


class HaplotypeNetwork:
    """Edges join sequences that differ. A vertex that has been removed has no neighbours and no members."""

    def __init__(self, haplotypes: Haplotypes, edges: Edges, *, delay: bool) -> None:
        """Place the fewest changes on a tree. ``delay`` puts those that are free to move nearer the tips."""
        self.haplotypes = haplotypes
        self._spans: tuple[np.ndarray, list[int]] | None = None
        nodes, parents = _hang(edges, haplotypes.ancestor or 0)
        alleles = _alleles(haplotypes, nodes, parents, delay)
        starts = np.append(True, (alleles[1:] != alleles[parents[1:]]).any(axis=1))
        self.sequences = alleles[starts]
        self.neighbours: list[set[int]] = [set() for _ in self.sequences]
        self.members: list[set[int]] = [set() for _ in self.sequences]
        vertex_of = (np.cumsum(starts) - 1).tolist()
        for index, (node, parent) in enumerate(zip(nodes.tolist(), parents.tolist(), strict=True)):
            if not starts[index]:
                vertex_of[index] = vertex_of[parent]
            elif index:
                self._link(vertex_of[index], vertex_of[parent])
            if node < len(haplotypes.calls):
                self.members[vertex_of[index]].add(node)
        self._weights = np.maximum(haplotypes.counts, 1).tolist()
        self._sampled = [sum(self._weights[member] for member in members) for members in self.members]
        self._tidy()

    @property
    def changes(self) -> int:
        ends = [(a, b) for a, near in enumerate(self.neighbours) for b in near if a < b]
        return sum(int(np.count_nonzero(self.sequences[a] != self.sequences[b])) for a, b in ends)

    @property
    def plausibility(self) -> float:
        return round(sum(map(self._worth, range(len(self.members)))), 6)

    @property
    def identity(self) -> frozenset[object]:
        """A value that is equal for two networks that differ only in how their vertices are numbered."""
        names = [
            (own.tobytes(), *sorted(members))
            for own, members in zip(self.sequences, self.members, strict=True)
        ]
        return frozenset((names[a], names[b]) for a, near in enumerate(self.neighbours) for b in near)

    def improve(self) -> list[Rehanging]:
        """Make every move that keeps the length and gains plausibility. Return the moves that are left."""
        mismatches = MismatchCounter(self.sequences, self.haplotypes.consensus)
        while True:
            declined, is_settled = [], True
            for best in filter(None, self._choices(mismatches)):
                if best.gain > 0:
                    self._make(best)
                    if best.is_edge:
                        mismatches.update(best.mover, self.sequences[best.mover])
                    is_settled = False
                else:
                    declined.append(best)
            if is_settled:
                return sorted(declined, reverse=True)
            self._tidy()

    def after(self, move: Rehanging) -> "HaplotypeNetwork":
        other = copy.copy(self)
        other.sequences, other._sampled = self.sequences.copy(), self._sampled.copy()
        other.neighbours = [set(near) for near in self.neighbours]
        other.members = [set(members) for members in self.members]
        other._make(move)
        other._tidy()
        return other

    def _worth(self, vertex: int, extra: int = 0) -> float:
        """The vertex's term in the plausibility, if it had this many more lineages."""
        lineages = self._sampled[vertex] + len(self.neighbours[vertex]) + extra
        is_stem = lineages == 2 and self.haplotypes.ancestor in self.members[vertex]
        return math.lgamma(max(lineages, 1)) - _STEM_PENALTY * is_stem

    def _choices(self, mismatches: MismatchCounter) -> Iterator[Rehanging | None]:
        """For each end of an edge and each incomplete haplotype, the best other place for it."""
        for vertex in range(len(self.members)):
            check_deadline()
            for member in sorted(member for member in self.members[vertex] if self.haplotypes.doubts[member]):
                fitting = np.flatnonzero(mismatches.count(self.haplotypes.calls[member]) == 0)
                yield self._best_move(False, member, vertex, fitting)
            if self.neighbours[vertex]:
                distances = mismatches.count(self._allowed(vertex))
                for neighbour in sorted(self.neighbours[vertex]):
                    is_target = (distances <= distances[neighbour]) & self._beyond(vertex, neighbour)
                    yield self._best_move(True, vertex, neighbour, np.flatnonzero(is_target))

    def _allowed(self, vertex: int) -> np.ndarray:
        """The alleles that a vertex may take: at a tip whatever its members allow, and else its own."""
        if len(self.neighbours[vertex]) > 1 or not self.members[vertex]:
            return self.sequences[vertex]
        return np.bitwise_and.reduce(self.haplotypes.calls[list(self.members[vertex])])

    def _best_move(self, is_edge: bool, mover: int, source: int, targets: np.ndarray) -> Rehanging | None:
        lineages = 1 if is_edge else self._weights[mover]
        others = [target for target in targets.tolist() if target != source and self.neighbours[target]]
        if not others:
            return None
        loss = self._worth(source) - self._worth(source, -lineages)
        gains = (round(self._worth(target, lineages) - self._worth(target) - loss, 9) for target in others)
        gain, target = max(zip(gains, others, strict=True))
        return Rehanging(gain, is_edge, mover, source, target)

    def _beyond(self, vertex: int, neighbour: int) -> np.ndarray:
        """Which vertices lie on the neighbour's side of their edge, the only side that it can move to."""
        if self._spans is None:
            # In a depth-first order, the vertices below each one follow it in an unbroken run.
            order, pending = [], [(vertex, -1)]
            while pending:
                own, parent = pending.pop()
                order.append((own, parent))
                pending += [(onward, own) for onward in self.neighbours[own] if onward != parent]
            first, size = np.full(len(self.members), -1), [1] * (len(self.members) + 1)
            first[[own for own, _ in order]] = range(len(order))
            for own, parent in reversed(order):
                size[parent] += size[own]
            self._spans = first, size
        first, size = self._spans
        lower = max(vertex, neighbour, key=first.__getitem__)
        is_below = (first >= first[lower]) & (first < first[lower] + size[lower])
        return is_below if lower == neighbour else ~is_below

    def _make(self, move: Rehanging) -> None:
        if move.is_edge:
            agreed = self.sequences[move.target] & self._allowed(move.mover)
            self.sequences[move.mover] = np.where(agreed, agreed, self.sequences[move.mover])
            self._unlink(move.mover, move.source)
            self._link(move.mover, move.target)
        else:
            self.members[move.source].remove(move.mover)
            self.members[move.target].add(move.mover)
            self._sampled[move.source] -= self._weights[move.mover]
            self._sampled[move.target] += self._weights[move.mover]

    def _tidy(self) -> None:
        """Remove unsampled vertices that do not branch, and join neighbours whose sequences are equal."""
        pending = list(range(len(self.members)))
        while pending:
            vertex = pending.pop()
            near = sorted(self.neighbours[vertex])
            own = self.sequences[vertex].tobytes()
            twins = [other for other in near if self.sequences[other].tobytes() == own]
            if twins or (near and len(near) < 3 and not self.members[vertex]):
                heir = (twins or near)[0]
                self.members[heir] |= self.members[vertex]
                self._sampled[heir] += self._sampled[vertex]
                self.members[vertex], self._sampled[vertex] = set(), 0
                for other in near:
                    self._unlink(vertex, other)
                    if other != heir:
                        self._link(heir, other)
                pending.append(heir)

    def _link(self, first: int, second: int) -> None:
        self._spans = None
        self.neighbours[first].add(second)
        self.neighbours[second].add(first)

    def _unlink(self, first: int, second: int) -> None:
        self._spans = None
        self.neighbours[first].remove(second)
        self.neighbours[second].remove(first)


def _hang(edges: Edges, leaf: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes from the one beside this leaf outwards, and the index of each one's parent among them."""
    neighbours: dict[int, list[int]] = {}
    for first, second in edges:
        neighbours.setdefault(first, []).append(second)
        neighbours.setdefault(second, []).append(first)
    order = [(neighbours[leaf][0], -1, -1)]
    for index, (node, behind, _) in enumerate(order):
        order += [(onward, node, index) for onward in neighbours[node] if onward != behind]
    nodes, _, parents = np.array(order).T.copy()
    return nodes, parents


def _alleles(haplotypes: Haplotypes, nodes: np.ndarray, parents: np.ndarray, delay: bool) -> np.ndarray:
    """One allele for each node and site. The top prefers the ancestor's alleles, and else the commonest."""
    preferred = haplotypes.consensus
    if haplotypes.ancestor is not None:
        ancestral = haplotypes.calls[haplotypes.ancestor]
        preferred = np.where(is_certain(ancestral), ancestral, preferred)
    sets, is_leaf = np.zeros((len(preferred), len(nodes)), np.uint8), nodes < len(haplotypes.calls)
    sets[:, is_leaf] = haplotypes.calls[nodes[is_leaf]].T
    compiled = worth_compiling(Work(interpreted_node_site=sets.size).seconds)
    (assign_alleles if compiled else assign_alleles.interpreted)(parents, sets, preferred, delay)
    return np.ascontiguousarray(sets.T)
