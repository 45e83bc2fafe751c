"""How often GLASS succeeds in simulation, and how often the paper's sufficient condition holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.glass.simulation.simulator import Simulator, form_for, require_affordable
from exactgt.glass.trees.building import TreeBuilder
from exactgt.glass.trees.clustering import Resolution
from exactgt.runtime.costs import Cost
from exactgt.runtime.jit import kernel
from exactgt.runtime.limits import Limits

_JOINING_SECONDS = 1.5e-4  # For each species.


class Frequencies(NamedTuple):
    """At one number of loci. (★) needs a clock, and is None without one."""

    success: float
    star_siblings: float | None = None
    star_all_pairs: float | None = None


def trial_cost(simulator: Simulator, loci: Sequence[int], replicates: int) -> Cost:
    cost = simulator.cost(loci, replicates)
    joining = (
        0 if simulator.tree.has_clock else replicates * len(loci) * len(simulator.alleles) * _JOINING_SECONDS
    )
    return Cost(cost.method, cost.states, cost.memory, cost.seconds + joining)


def run_trials(
    simulator: Simulator, loci: Sequence[int], replicates: int, seed: int, limits: Limits
) -> list[Frequencies]:
    """A replicate's smaller sets of loci are part of its larger ones."""
    require_affordable(cost := trial_cost(simulator, loci, replicates), limits)
    judge = _ClockJudge(simulator, cost.seconds) if simulator.tree.has_clock else _DistanceJudge(simulator)
    counts = np.asarray(sum(simulator.summaries(judge, loci, replicates, seed)))
    return [Frequencies(*row) for row in (counts.T / replicates).tolist()]


class _ClockJudge:
    """Single linkage finds the tree exactly when each clade's halves meet before those of its parent."""

    def __init__(self, simulator: Simulator, seconds: float) -> None:
        tree, self.count = simulator.tree, form_for(_count_verdicts, seconds)
        species = len(tree.names)
        # In preorder, the species of a clade are adjacent.
        self.order = np.array([node for node in tree.tree.preorder if node < species], np.uint32)
        spans = [(place, place + 1) for place in np.argsort(self.order).tolist()]
        halves = []
        for pair in tree.children[species:]:
            (first, middle), (_, last) = sorted(spans[child] for child in pair)
            spans.append((first, last))
            halves.append((first, middle, last))
        parents = np.array(tree.parents[species:-1], int)
        self.halves, self.parents = np.array(halves, np.uint32), parents - species
        self.deadlines = simulator.levels[parents] - 2 * simulator.noise

    def __call__(self, _: int, true: np.ndarray, noisy: np.ndarray) -> np.ndarray:
        counts = np.zeros((3, true.shape[1]), np.int64)
        true, noisy = np.ascontiguousarray(true), np.ascontiguousarray(noisy)
        self.count(true, noisy, self.order, self.halves, self.parents, self.deadlines, counts)
        return counts


@kernel(fastmath={"nnan", "nsz"})
def _count_verdicts(
    true: np.ndarray,
    noisy: np.ndarray,
    order: np.ndarray,
    halves: np.ndarray,
    parents: np.ndarray,
    deadlines: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count, by stage, the fields of ``Frequencies``. ``halves`` cuts ``order`` into each node's clades."""
    meetings = np.empty(len(halves))
    for replicate in range(true.shape[0]):
        for stage in range(true.shape[1]):
            success = siblings = all_pairs = True
            for node in range(len(halves) - 1, -1, -1):
                meeting, earliest, latest = np.inf, np.inf, -np.inf
                for i in range(halves[node, 0], halves[node, 1]):
                    for j in range(halves[node, 1], halves[node, 2]):
                        time = true[replicate, stage, order[i], order[j]]
                        earliest, latest = min(earliest, time), max(latest, time)
                        meeting = min(meeting, noisy[replicate, stage, order[i], order[j]])
                meetings[node] = meeting
                if node < len(parents):
                    success &= meeting < meetings[parents[node]]
                    siblings &= earliest < deadlines[node]
                    all_pairs &= latest < deadlines[node]
            counts[0, stage] += success
            counts[1, stage] += siblings
            counts[2, stage] += all_pairs


class _DistanceJudge:
    """Without a clock, success is the right unrooted topology from neighbour joining."""

    def __init__(self, simulator: Simulator) -> None:
        self.names, self.builder = simulator.tree.names, TreeBuilder(False, Resolution())
        self.truth = simulator.tree.tree.unrooted().newick(lengths=False)

    def __call__(self, _: int, true: np.ndarray, noisy: np.ndarray) -> np.ndarray:
        return np.sum([list(map(self._is_right, stages)) for stages in noisy], axis=0)[None]

    def _is_right(self, minima: np.ndarray) -> bool:
        return self.builder.build(self.names, minima).newick(lengths=False) == self.truth
