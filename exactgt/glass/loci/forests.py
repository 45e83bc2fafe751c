"""From gene trees to the nearest alleles of every two species, for many trees at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactgt.glass.loci.heights import LocusHeights, require_few_species
from exactgt.glass.loci.topologies import Topologies

_CELLS_AT_ONCE = 1 << 23  # The table of nodes by species is filled in blocks of 64 MB.


@dataclass(frozen=True)
class GeneForest:
    """Gene trees laid end to end, each in preorder from its root at ``starts[i]``."""

    origins: Sequence[str]
    starts: np.ndarray
    parents: np.ndarray
    depths: np.ndarray
    lengths: np.ndarray | None
    """It is None for trees that have no branch lengths."""
    leaves: np.ndarray
    alleles: np.ndarray
    """For each leaf, an index into ``names``."""
    names: tuple[str, ...]

    def topologies(self, species_of: np.ndarray, near_zero: float) -> Topologies:
        """An inner branch of length up to ``near_zero`` is taken for a polytomy, and is contracted."""
        bounds = np.full((len(self.parents), 2), np.inf)  # Each node gets its first leaf and minus its last.
        bounds[self.leaves] = np.arange(len(self.leaves))[:, None] * [1, -1]
        self._pass_up(bounds, None)
        is_inner = np.ones(len(self.parents), bool)
        is_inner[self.leaves] = False
        contracted = np.flatnonzero(is_inner & self._is_empty_branch(near_zero))
        is_inner[contracted] = False
        # A contracted node is replaced by its nearest kept ancestor.
        stand_ins = np.arange(len(self.parents))
        stand_ins[contracted] = self.parents[contracted]
        while not is_inner[stand_ins[contracted]].all():
            stand_ins[contracted] = stand_ins[stand_ins[contracted]]
        numbers = np.append((np.cumsum(is_inner) - 1)[stand_ins], -1)  # The last is for the parent of a root.
        firsts, negated_lasts = bounds[is_inner].astype(np.intp).T
        roots = np.repeat(self.starts[:-1], np.diff(self.starts))[is_inner]
        parents = numbers[self.parents[is_inner]]
        return Topologies(species_of[self.alleles], firsts, 1 - negated_lasts, parents, numbers[roots])

    def _is_empty_branch(self, near_zero: float) -> np.ndarray:
        """Which branches are near length zero. A tree of nothing but zeros is taken as a bare topology."""
        if self.lengths is None:
            return np.zeros(len(self.parents), bool)
        is_measured = np.repeat(np.maximum.reduceat(self.lengths, self.starts[:-1]) > 0, np.diff(self.starts))
        return is_measured & (self.lengths <= near_zero) & (self.parents >= 0)

    def loci(self, species_of: np.ndarray, clock: bool) -> Iterator[LocusHeights]:
        """With a clock, two alleles are as far apart as their ancestor is high.

        That height is midway between the node's nearest and farthest leaves, whatever the order of children.
        """
        if self.lengths is None:
            return
        reach = np.full((len(self.parents), 2), np.inf)
        reach[self.leaves] = 0
        self._pass_up(reach, self.lengths[:, None] * [1, -1])
        nearest, farthest = reach[:, 0], -reach[:, 1]

        # A row is one species in one tree, and its column is its place among that tree's rows.
        trees, span = np.searchsorted(self.starts, self.leaves, "right") - 1, species_of.max() + 1
        keys, rows = np.unique(trees * span + species_of[self.alleles], return_inverse=True)
        firsts = np.searchsorted(keys, np.arange(len(self.starts)) * span)
        columns, width = rows - firsts[trees], int(np.diff(firsts).max())
        require_few_species(width)
        halves, heights = self.lengths[:, None] / 2, (nearest + farthest)[:, None] / 2
        one_each, *further = _rounds(rows, np.zeros_like(rows))
        leaf_of_row = np.empty(len(keys), np.intp)
        leaf_of_row[rows[one_each]] = self.leaves[one_each]
        blocks, step = [], max(1, _CELLS_AT_ONCE // len(self.parents))
        for low in range(0, width, step):
            near = np.full((len(self.parents), min(step, width - low)), np.inf)
            chosen = (columns >= low) & (columns < low + step)
            near[self.leaves[chosen], columns[chosen] - low] = 0
            self._pass_up(near, None if clock else halves)
            if clock:
                near += heights
            self._pass_down(near, None if clock else halves)
            blocks.append(block := near.take(leaf_of_row, axis=0))
            for alleles in further:
                block[rows[alleles]] = np.minimum(block[rows[alleles]], near[self.leaves[alleles]])
        table = np.hstack(blocks) if blocks[1:] else blocks[0]
        blocks.clear()

        for tree, (root, first, last) in enumerate(zip(self.starts, firsts, firsts[1:], strict=False)):
            square = table[first:last, : last - first]
            if not clock:  # The two directions add the same lengths in opposite orders.
                np.minimum(square, square.T, out=square)
            spread = farthest[root] - nearest[root]
            yield LocusHeights(
                self.origins[tree], keys[first:last] - tree * span, square, farthest[root], spread
            )

    @cached_property
    def _generations(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Nodes and their parents from the roots down, in groups within which no parent repeats."""
        nodes = np.flatnonzero(self.parents >= 0)
        groups = (nodes[group] for group in _rounds(self.parents[nodes], self.depths[nodes]))
        return [(group, self.parents[group]) for group in groups]

    def _pass_up(self, values: np.ndarray, lengths: np.ndarray | None) -> None:
        for nodes, parents in reversed(self._generations):
            _relax(values, nodes, parents, None if lengths is None else lengths[nodes])

    def _pass_down(self, values: np.ndarray, lengths: np.ndarray | None) -> None:
        for nodes, parents in self._generations:
            _relax(values, parents, nodes, None if lengths is None else lengths[nodes])


def _relax(values: np.ndarray, sources: np.ndarray, targets: np.ndarray, lengths: np.ndarray | None) -> None:
    offered = values.take(sources, axis=0)
    if lengths is not None:
        offered += lengths
    values[targets] = np.minimum(offered, values.take(targets, axis=0), out=offered)


def _rounds(keys: np.ndarray, stages: np.ndarray) -> list[np.ndarray]:
    """Group positions, stage by stage, so that no key occurs twice in a group."""
    by_key = np.argsort(keys, kind="stable")
    repeats = np.empty(len(keys), np.int64)
    repeats[by_key] = np.arange(len(keys)) - np.searchsorted(keys[by_key], keys[by_key])
    turns = stages.astype(np.int64) * (repeats.max() + 1) + repeats
    order = np.argsort(turns.astype(np.min_scalar_type(turns.max())), kind="stable")
    return np.split(order, np.flatnonzero(np.diff(turns[order])) + 1)
