"""Whether GLASS finds the species tree from simulated minima, decided without building its tree."""

import numpy as np

from exactgt.glass.compiling import form_for
from exactgt.glass.simulation.simulator import GeneTreeSimulator
from exactgt.glass.trees.clustering import RELATIVE_ROUNDING, Resolution
from exactgt.glass.trees.joining import join_neighbours
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel


class LinkageJudge:
    """Single linkage finds the tree exactly when each clade's halves meet before those of its parent."""

    def __init__(self, simulator: GeneTreeSimulator, resolution: Resolution, work: Work) -> None:
        tree, species = simulator.tree, len(simulator.alleles)
        self._judge, self._resolution = form_for(_judge_linkage, work), resolution
        self._order = np.array(tree.tree.leaf_order, np.uint32)
        spans = (sorted(tree.tree.spans[child] for child in pair) for pair in tree.children[species:])
        self._halves = np.array([(first, middle, last) for (first, middle), (_, last) in spans], np.uint32)
        parents = np.array(tree.parents[species:-1], int)
        self._parents, self._ends = parents - species, simulator.levels[parents] - 2 * simulator.noise

    def __call__(self, true: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """For each matrix: success on the ``seen`` heights, and (★) on the true ones in both forms."""
        verdicts, zero = np.empty((3, len(true)), bool), self._resolution.near_zero
        layout = self._order, self._halves, self._parents, self._ends
        self._judge(true, seen, *layout, zero, self._resolution.tie(0.0), verdicts)
        return verdicts


@kernel(fastmath={"nnan", "nsz"})
def _judge_linkage(
    true: np.ndarray,
    seen: np.ndarray,
    order: np.ndarray,
    halves: np.ndarray,
    parents: np.ndarray,
    ends: np.ndarray,
    near_zero: float,
    tie: float,
    verdicts: np.ndarray,
) -> None:
    """``halves`` cuts ``order`` into each node's two clades, which (★) wants to meet before ``ends``."""
    meetings = np.empty(len(halves))
    for case in range(len(true)):
        success = siblings = all_pairs = True
        for node in range(len(halves) - 1, -1, -1):
            meeting, earliest, latest = np.inf, np.inf, -np.inf
            for i in range(halves[node, 0], halves[node, 1]):
                for j in range(halves[node, 1], halves[node, 2]):
                    time = true[case, order[i], order[j]]
                    earliest, latest = min(earliest, time), max(latest, time)
                    meeting = min(meeting, seen[case, order[i], order[j]])
            meetings[node] = meeting if meeting > near_zero else 0.0
            if node < len(parents):
                success &= meetings[node] + tie < meetings[parents[node]]
                siblings &= earliest < ends[node]
                all_pairs &= latest < ends[node]
        verdicts[0, case], verdicts[1, case], verdicts[2, case] = success, siblings, all_pairs


class JoiningJudge:
    """Neighbour joining finds the unrooted tree exactly when it joins true neighbours at every step."""

    def __init__(self, simulator: GeneTreeSimulator, resolution: Resolution, work: Work) -> None:
        parents = np.array(simulator.tree.tree.unrooted().parents)
        self._judge, self._resolution, self._parents = form_for(_judge_joining, work), resolution, parents
        self._neighbour_sums = np.maximum(parents, 0)
        np.add.at(self._neighbour_sums, parents[parents >= 0], np.flatnonzero(parents >= 0))

    def __call__(self, seen: np.ndarray) -> np.ndarray:
        verdicts, zero = np.ones(len(seen), bool), self._resolution.near_zero
        if seen.shape[1] > 3:
            self._judge(
                2 * seen, self._parents, self._neighbour_sums, 2 * zero, self._resolution.tie(0.0), verdicts
            )
        return verdicts


@kernel()
def _judge_joining(
    seen: np.ndarray,
    true_parents: np.ndarray,
    neighbour_sums: np.ndarray,
    near_zero: float,
    tie: float,
    verdicts: np.ndarray,
) -> None:
    for case in range(len(seen)):
        verdicts[case] = _joins_neighbours(seen[case], true_parents, neighbour_sums, near_zero, tie)


@kernel(inline="always")
def _joins_neighbours(
    distances: np.ndarray, true_parents: np.ndarray, neighbour_sums: np.ndarray, near_zero: float, tie: float
) -> bool:
    """Follow the steps of ``neighbour_joining`` in the true tree, overwriting ``distances``.

    Each cluster is a true subtree: ``tops`` holds its top node, and ``hubs`` the next node beyond. Two
    clusters are neighbours if they have one hub. The hub's third neighbour is then the hub of their union.
    """
    species = len(distances)
    tops, hubs = np.empty(2 * species, np.int64), np.empty(2 * species, np.int64)
    rows, count = np.empty(species, np.int64), 0
    for row in range(species):  # Species near distance zero are joined first, and three make a polytomy.
        partner, partners = row, 0
        for other in range(species):
            if other != row and distances[row, other] <= near_zero:
                partner, partners = other, partners + 1
        if partners > 1 or true_parents[partner] != true_parents[row]:
            return False
        if partner >= row:
            hub = true_parents[row]
            rows[count], tops[count], hubs[count] = row, row, hub
            if partner > row:
                tops[count], hubs[count] = hub, neighbour_sums[hub] - row - partner
                for other in range(species):
                    nearer = min(distances[row, other], distances[partner, other])
                    distances[row, other] = distances[other, row] = nearer
            count += 1
    if count <= 3:
        return True
    remaining, shortest = np.empty((count, count)), tie
    for first in range(count):
        for second in range(first):
            remaining[first, second] = remaining[second, first] = distances[rows[first], rows[second]]
            shortest = max(shortest, RELATIVE_ROUNDING * remaining[first, second])
    parents, lengths = np.empty(2 * count - 2, np.int64), np.empty(2 * count - 2)
    if join_neighbours(remaining, parents, lengths) < len(parents):  # The tree has a polytomy.
        return False
    first_child, root = np.empty(len(parents), np.int64), len(parents) - 1
    first_child[:] = -1
    for node in range(root):
        parent, sibling = parents[node], first_child[parents[node]]
        if node >= count and lengths[node] <= shortest:
            return False
        if sibling >= 0 and parent != root:
            if hubs[node] != hubs[sibling]:
                return False
            tops[parent], hubs[parent] = hubs[node], neighbour_sums[hubs[node]] - tops[node] - tops[sibling]
        first_child[parent] = node
    return True
