"""Neighbour joining (Saitou and Nei 1987), with polytomies where the distances cannot decide."""

from collections.abc import Sequence

import numpy as np

from exactgt.glass.trees.binary_joining import RELATIVE_ROUNDING
from exactgt.glass.trees.clustering import Link, Resolution, groups
from exactgt.glass.trees.tree import Tree

_ROWS_AT_ONCE = 32  # Searching several rows in one call to numpy costs little more than searching one.


def neighbour_joining(
    names: Sequence[str], heights: np.ndarray, steps: Sequence[Link], resolution: Resolution
) -> Tree:
    """The unrooted tree of distances that are twice these heights, whose single-linkage steps are given.

    Species linked at near zero enter as one cluster, at its least distance from each other cluster.
    """
    clusters = groups(len(names), [pair for height, *pair in steps if height <= resolution.near_zero])
    parents, lengths, nodes = [-1] * len(names), [0.0] * len(names), []

    def join(children: Sequence[int], limbs: Sequence[float]) -> int:
        for child, limb in zip(children, limbs, strict=True):
            parents[child], lengths[child] = len(parents), max(float(limb), 0.0)
        parents.append(-1)
        lengths.append(0.0)
        return len(parents) - 1

    for cluster in clusters:
        nodes.append(join(cluster, [0.0] * len(cluster)) if len(cluster) > 1 else cluster[0])
    distances = 2 * heights
    tolerances = [-np.inf] * len(parents)  # A cluster keeps its branch, however short.
    if len(clusters) < len(names):
        order, starts = np.concatenate(clusters), np.cumsum([0, *map(len, clusters[:-1])])
        for axis in (0, 1):
            distances = np.minimum.reduceat(distances.take(order, axis), starts, axis)
    tie = resolution.tie(distances.max())
    matrix = _JoiningMatrix(distances)
    while len(nodes) > 2:
        chosen = matrix.neighbours()
        nodes[chosen[0]] = join([nodes[row] for row in chosen], matrix.join(chosen).tolist())
        for row in reversed(chosen[1:]):
            nodes[row] = nodes[-1]
            nodes.pop()
    if len(parents) == 2:
        join(nodes, [distances[0, 1] / 2] * 2)
    elif len(nodes) == 2:
        parents[min(nodes)], lengths[min(nodes)] = max(nodes), max(float(distances[0, 1]), 0.0)
    tolerances += [tie] * (len(parents) - len(tolerances))
    return Tree(tuple(names), tuple(parents), tuple(lengths)).contracted(tolerances).unrooted()


class _JoiningMatrix:
    """The distances among the nodes still to join. The criterion for i and j is d(i,j) - u(i) - u(j).

    Each row keeps a lower bound on its criterion, so that most rows need no search in most steps.
    """

    def __init__(self, distances: np.ndarray) -> None:
        np.fill_diagonal(distances, 0)
        self.distances, self.sums = distances, distances.sum(axis=1)
        self.floors = np.full(len(distances), -np.inf)
        self.rounding = RELATIVE_ROUNDING * distances.max()

    @property
    def offsets(self) -> np.ndarray:
        """Each node's u: the sum of its distances, over the number of nodes less two."""
        return self.sums / max(len(self.sums) - 2, 1)

    def _criteria(self, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        criteria = self.distances[rows]
        criteria -= offsets
        criteria[np.arange(len(rows)), rows] = np.inf
        return criteria

    def neighbours(self) -> list[int]:
        """The best pair, and every node that an equally good pair ties to it."""
        offsets, best, searched = self.offsets, np.inf, []
        waiting = np.argsort(self.floors)
        while len(waiting) and self.floors[waiting[0]] <= best + self.rounding:
            rows, waiting = waiting[:_ROWS_AT_ONCE], waiting[_ROWS_AT_ONCE:]
            self.floors[rows] = self._criteria(rows, offsets).min(axis=1) - offsets[rows]
            best = min(best, self.floors[rows].min())
            searched.append(rows)
        rows = np.concatenate(searched)
        frontier = rows[self.floors[rows] <= best + self.rounding].min(keepdims=True)
        chosen = np.zeros(len(offsets), bool)
        while len(frontier):
            chosen[frontier] = True
            tied = self._criteria(frontier, offsets) - offsets[frontier, None] <= best + 2 * self.rounding
            frontier = np.flatnonzero(tied.any(axis=0) & ~chosen)
        return np.flatnonzero(chosen).tolist()

    def join(self, chosen: list[int]) -> np.ndarray:
        """Put a new node in the first of these rows and the last rows in the others. Return the limbs."""
        before, rows, count = self.offsets, self.distances[chosen], len(chosen)
        limbs = (rows[:, chosen].sum(axis=1) + count * before[chosen] - before[chosen].sum()) / (
            2 * count - 2
        )
        new = (rows - limbs[:, None]).mean(axis=0)
        new[chosen] = 0
        self.sums += new - rows.sum(axis=0)
        self.sums[chosen[0]], self.floors[chosen[0]] = new.sum(), -np.inf
        self.distances[chosen[0]] = self.distances[:, chosen[0]] = new
        for row in reversed(chosen[1:]):
            self.distances[row] = self.distances[-1]
            self.distances[:, row] = self.distances[:, -1]
            for vector in (self.sums, self.floors, before):
                vector[row] = vector[-1]
            self.distances = self.distances[:-1, :-1]
            self.sums, self.floors, before = self.sums[:-1], self.floors[:-1], before[:-1]
        # Pairs with the new node are covered by its own row, which the next step searches.
        drift = self.offsets - before
        drift[chosen[0]] = drift.min()
        self.floors -= drift + drift.max()
        return limbs
