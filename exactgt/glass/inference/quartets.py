"""How many quartets of the gene trees agree with each branch of a species tree.

The quartets around a branch take two alleles from different subtrees at each of its ends, as in Sayyari and
Mirarab (2016). They are counted without being listed; docs/methods/glass.md derives the sum.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from exactgt.glass.loci.topologies import Topologies
from exactgt.glass.trees.tree import Tree


class BranchSupport(NamedTuple):
    """The quartets around the branch above one node, among those that their gene tree resolves."""

    agreeing: int
    resolved: int

    @property
    def share(self) -> float | None:
        return self.agreeing / self.resolved if self.resolved else None


class _Subtree(NamedTuple):
    """The species from ``first`` up to ``end`` in the tree's order, or if ``outside`` all the others."""

    first: int
    end: int
    outside: bool = False


# The pairs at one end of a branch, as a weighted sum of products of two counts.
PairTerms = list[tuple[float, np.ndarray, np.ndarray]]
# A branch as any tree shows it: at each end the subtrees, each with one bit for each of its species.
BranchKey = frozenset[frozenset[int]]


def quartet_support(
    batches: Iterable[Topologies], tree: Tree, counted: dict[BranchKey, BranchSupport] | None = None
) -> dict[int, BranchSupport]:
    """The support of each inner branch of the unrooted tree, by the node below it.

    ``counted`` gathers the branches, so that a similar tree on the same loci need not count them again.
    """
    counted, branches = {} if counted is None else counted, dict(_branch_ends(tree))
    before = [0, *accumulate(1 << leaf for leaf in tree.leaf_order)]

    def bits(subtree: _Subtree) -> int:
        inside = before[subtree.end] - before[subtree.first]
        return before[-1] - inside if subtree.outside else inside

    keys = {node: frozenset(frozenset(map(bits, end)) for end in ends) for node, ends in branches.items()}
    new = [node for node in branches if keys[node] not in counted]
    totals = np.zeros((len(new), 2))
    positions = np.array([first for first, _ in tree.spans[: len(tree.names)]])
    subtrees = (subtree for node in new for end in branches[node] for subtree in end)
    cuts = sorted({len(positions), *(cut for first, end, _ in subtrees for cut in (first, end))})
    for batch in batches if new else ():
        counter = _QuartetCounter(batch._replace(species=positions[batch.species]), cuts)
        totals += [counter.count(*branches[node]) for node in new]
    for node, row in zip(new, totals.tolist(), strict=True):
        counted[keys[node]] = BranchSupport(*map(round, row))
    return {node: counted[key] for node, key in keys.items()}


def _branch_ends(tree: Tree) -> Iterator[tuple[int, tuple[list[_Subtree], list[_Subtree]]]]:
    """The subtrees at the two ends of each inner branch. The two branches at a root count as one."""
    root = tree.preorder[0]
    for node in tree.preorder[1:]:
        if not tree.children[node]:
            continue
        parent = tree.parents[node]
        others = [child for child in tree.children[parent] if child != node]
        if parent == root and len(others) == 1:
            if others[0] < node or not tree.children[others[0]]:
                continue
            others = tree.children[others[0]]
        above = [_Subtree(*tree.spans[other]) for other in others]
        if parent != root:
            above.append(_Subtree(*tree.spans[parent], outside=True))
        yield node, ([_Subtree(*tree.spans[child]) for child in tree.children[node]], above)


class _QuartetCounter:
    """Counts in one batch of gene trees. Each count is an array over both sides of every branch."""

    def __init__(self, batch: Topologies, cuts: list[int]) -> None:
        """Species are numbered by their place in the tree's order. The last cut is after them all."""
        below = batch.counts_below(np.less, np.array(cuts), slice(None))
        counts = np.empty((len(cuts), 2, len(below)), below.dtype)
        counts[:, 0], counts[:, 1] = below.T, (below.take(batch.roots, axis=0) - below).T
        self._everyone, self._before = counts[-1], dict(zip(cuts, counts, strict=True))
        """The alleles of the species before each cut, below and above each branch."""
        self._roots = np.flatnonzero(batch.parents < 0)
        self._parents = np.where(batch.parents < 0, len(batch.parents), batch.parents)
        self._are_binary = batch.are_binary()

    def count(self, lower: list[_Subtree], upper: list[_Subtree]) -> tuple[float, float]:
        """The quartets that agree with a branch, and those that are resolved in any way."""
        lower_terms, upper_terms = self._pair_terms(lower), self._pair_terms(upper)
        lower_pairs, upper_pairs = _pairs(lower_terms), _pairs(upper_terms)
        agreeing = self._separated(lower_pairs, upper_pairs)
        if self._are_binary:
            return agreeing, lower_pairs[0, self._roots] @ upper_pairs[0, self._roots]
        others = sum(
            weight * other_weight * (self._separated(a * c, b * d) + self._separated(a * d, b * c))
            for (weight, a, b), (other_weight, c, d) in product(*map(_of_two, (lower_terms, upper_terms)))
        )
        return agreeing, agreeing + others

    def _alleles(self, subtree: _Subtree) -> np.ndarray:
        inside = self._before[subtree.end] - self._before[subtree.first]
        return (self._everyone - inside if subtree.outside else inside).astype(float)

    def _pair_terms(self, subtrees: list[_Subtree]) -> PairTerms:
        """At a polytomy, the pairs from different subtrees are all pairs less those within a subtree."""
        counts = list(map(self._alleles, subtrees))
        if len(counts) == 2:
            return [(1.0, counts[0], counts[1])]
        total = sum(counts[1:], counts[0])
        return [(0.5, total, total), *((-0.5, count, count) for count in counts)]

    def _separated(self, first: np.ndarray, second: np.ndarray) -> float:
        """The ways to choose a pair of each kind so that some branch of their gene tree parts the two.

        The branches that part two pairs form a path, which has one more branch than it has nodes inside it.
        So the count is a sum over branches less a sum over nodes.
        """
        first_sides, second_sides = first[0] + first[1], second[0] + second[1]
        at_branches = first_sides @ second_sides - first_sides[self._roots] @ second_sides[self._roots]
        around = np.bincount(self._parents, first[0], len(self._parents) + 1)
        around[:-1] += first[1]
        around[-1] = 0  # This bin stands for the parent of the roots.
        return at_branches - around[:-1] @ second[1] - around.take(self._parents) @ second[0]


def _pairs(terms: PairTerms) -> np.ndarray:
    if len(terms) == 1:
        return terms[0][1] * terms[0][2]
    return np.asarray(sum(weight * first * second for weight, first, second in terms))


def _of_two(terms: PairTerms) -> PairTerms:
    """The terms that can give two different alleles."""
    return [term for term in terms if term[1] is not term[2] or term[1].max(initial=0) > 1]
