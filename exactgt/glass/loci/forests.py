"""From gene trees to the nearest alleles of every two species, for many trees at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from exactgt.formats.trees.newick import Nodes
from exactgt.glass.loci.heights import LocusHeights, require_few_species
from exactgt.glass.loci.topologies import Topologies

_CELLS_AT_ONCE = 1 << 22  # The table of inner nodes by species is filled in blocks of 32 MB.


class GeneForest:
    """Gene trees laid end to end. ``lengths`` is None for trees that have no branch lengths.

    ``alleles`` holds, for each leaf, an index into ``names``. Inner nodes are numbered among themselves.
    """

    def __init__(
        self,
        origins: Sequence[str],
        nodes: Nodes,
        lengths: np.ndarray | None,
        alleles: np.ndarray,
        names: tuple[str, ...],
    ) -> None:
        self.origins, self.lengths, self.names = origins, lengths, names
        self._nodes, self._alleles = nodes, alleles
        self._leaves, self._inner = np.flatnonzero(nodes.is_leaf), np.flatnonzero(~nodes.is_leaf)
        numbers = np.append(np.cumsum(~nodes.is_leaf) - 1, -1)  # The last is for the parent of a root.
        self._roots, parents = numbers[nodes.starts[:-1]], numbers[nodes.parents]
        self._leaf_parents, self._parents = parents[self._leaves], parents[self._inner]
        self._trees = np.cumsum(self._parents < 0) - 1
        """The tree of each inner node."""

    def topologies(self, species_of: np.ndarray, near_zero: float) -> Topologies:
        """An inner branch of length up to ``near_zero`` is taken for a polytomy, and is contracted."""
        nodes = self._nodes
        # Each node points to its last child. Following the pointers by doubling leads to its last leaf.
        lasts, children = np.arange(len(nodes.parents)), np.flatnonzero(nodes.parents >= 0)
        np.maximum.at(lasts, nodes.parents[children], children)
        while not nodes.is_leaf[lasts].all():
            lasts = lasts[lasts]
        leaves_so_far = np.cumsum(nodes.is_leaf)
        firsts, ends = leaves_so_far[self._inner], leaves_so_far[lasts[self._inner]]
        whole = Topologies(species_of[self._alleles], firsts, ends, self._parents, self._roots[self._trees])
        if self.lengths is None:
            return whole
        # A tree of nothing but zeros is taken as a bare topology.
        is_measured = np.maximum.reduceat(self.lengths, nodes.starts[:-1]) > 0
        return whole.contracted(is_measured[self._trees] & (self.lengths[self._inner] <= near_zero))

    def loci(self, species_of: np.ndarray, clock: bool) -> Iterator[LocusHeights]:
        """With a clock, two alleles are as far apart as their ancestor is high.

        That height is midway between the node's nearest and farthest leaves, whatever the order of children.
        """
        if self.lengths is None:
            return
        reach = np.full((len(self._inner), 2), np.inf)  # The nearest leaf, and minus the farthest.
        for column, sign in enumerate([1, -1]):
            np.minimum.at(reach[:, column], self._leaf_parents, sign * self.lengths[self._leaves])
        self._pass_up(reach, self.lengths[self._inner, None] * [1, -1])
        nearest, farthest = reach[:, 0], -reach[:, 1]

        # A row is one species in one tree, and its column is its place among that tree's rows.
        trees, span = self._trees[self._leaf_parents], species_of.max() + 1
        keys, rows = np.unique(trees * span + species_of[self._alleles], return_inverse=True)
        firsts = np.searchsorted(keys, np.arange(len(self.origins) + 1) * span)
        require_few_species(int(np.diff(firsts).max()))
        node_heights = (nearest + farthest) / 2 if clock else None
        table = self._least_heights(self.lengths / 2, node_heights, rows, rows - firsts[trees])

        species = keys % span
        depths, spreads = farthest[self._roots].tolist(), (farthest - nearest)[self._roots].tolist()
        for tree, (first, end) in enumerate(pairwise(firsts.tolist())):
            square = table[first:end, : end - first]
            if not clock:  # The two directions add the same lengths in opposite orders.
                np.minimum(square, square.T, out=square)
            yield LocusHeights(self.origins[tree], species[first:end], square, depths[tree], spreads[tree])

    def _least_heights(
        self, halves: np.ndarray, node_heights: np.ndarray | None, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """The least height between the leaves of each row and those of each column of the same tree.

        It is the height of their ancestor or, without ``node_heights``, the sum of ``halves`` between them.
        """
        has_clock, width = node_heights is not None, columns.max() + 1
        inner_halves = None if has_clock else halves[self._inner, None]
        leaf_halves = np.zeros(len(rows)) if has_clock else halves[self._leaves]
        one_each, *further = _rounds(rows, np.zeros_like(rows))
        one_each = one_each[np.argsort(rows[one_each])]
        table, step = np.empty((len(one_each), width)), max(1, _CELLS_AT_ONCE // len(self._inner))
        for low in range(0, width, step):
            block = table[:, low : low + step]
            near = np.full((len(self._inner), block.shape[1]), np.inf)
            chosen = np.flatnonzero((columns >= low) & (columns < low + step))
            cells = self._leaf_parents[chosen] * block.shape[1] + columns[chosen] - low
            np.minimum.at(near.reshape(-1), cells, leaf_halves[chosen])
            self._pass_up(near, inner_halves)
            if node_heights is not None:
                near += node_heights[:, None]
            self._pass_down(near, inner_halves)
            near.take(self._leaf_parents[one_each], axis=0, out=block, mode="clip")  # This mode copies less.
            if not has_clock:
                block += leaf_halves[one_each, None]
            for leaves in further:
                offered = near.take(self._leaf_parents[leaves], axis=0)
                _relax(block, rows[leaves], offered, leaf_halves[leaves, None])
        table[rows, columns] = 0
        return table

    @cached_property
    def _generations(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Inner nodes and their parents from the roots down, in groups within which no parent repeats."""
        nodes = np.flatnonzero(self._parents >= 0)
        groups = _rounds(self._parents[nodes], self._nodes.depths[self._inner[nodes]])
        return [(nodes[group], self._parents[nodes[group]]) for group in groups]

    def _pass_up(self, values: np.ndarray, lengths: np.ndarray | None) -> None:
        for nodes, parents in reversed(self._generations):
            _relax(values, parents, values.take(nodes, axis=0), None if lengths is None else lengths[nodes])

    def _pass_down(self, values: np.ndarray, lengths: np.ndarray | None) -> None:
        for nodes, parents in self._generations:
            _relax(values, nodes, values.take(parents, axis=0), None if lengths is None else lengths[nodes])


def _relax(values: np.ndarray, rows: np.ndarray, offered: np.ndarray, lengths: np.ndarray | None) -> None:
    """Lower these rows to what is offered, plus the lengths."""
    if lengths is not None:
        offered += lengths
    values[rows] = np.minimum(offered, values[rows], out=offered)


def _rounds(keys: np.ndarray, stages: np.ndarray) -> list[np.ndarray]:
    """Group positions, stage by stage, so that no key occurs twice in a group."""
    by_key = np.argsort(keys, kind="stable")
    repeats = np.empty(len(keys), np.int64)
    repeats[by_key] = np.arange(len(keys)) - np.searchsorted(keys[by_key], keys[by_key])
    turns = stages.astype(np.int64) * (repeats.max(initial=0) + 1) + repeats
    order = np.argsort(turns.astype(np.min_scalar_type(turns.max(initial=0))), kind="stable")
    return np.split(order, np.flatnonzero(np.diff(turns[order])) + 1)
