"""How often GLASS succeeds in simulation, and how often the paper's sufficient condition holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.glass.building import TreeBuilder
from exactgt.glass.clustering import Resolution
from exactgt.glass.simulation import Simulator, require_affordable
from exactgt.runtime.limits import Cost, Limits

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
    require_affordable(trial_cost(simulator, loci, replicates), limits)
    judge = _ClockJudge(simulator) if simulator.tree.has_clock else _DistanceJudge(simulator)
    counts = np.asarray(sum(simulator.summaries(judge, loci, replicates, seed)))
    return [Frequencies(*row) for row in (counts.T / replicates).tolist()]


class _ClockJudge:
    """Single linkage finds the tree exactly when each clade's halves meet before those of its parent."""

    def __init__(self, simulator: Simulator) -> None:
        tree, ancestors = simulator.tree, simulator.pairs[2]
        species = len(tree.names)
        self.starts = np.searchsorted(ancestors, np.arange(species, tree.root + 1))
        parents = np.array(tree.parents[species:-1], int)
        self.parents = parents - species
        self.deadlines = np.append(simulator.levels[parents] - 2 * simulator.noise, np.inf)

    def __call__(self, true: np.ndarray, noisy: np.ndarray) -> np.ndarray:
        meetings = np.minimum.reduceat(noisy, self.starts, axis=2)
        success = meetings[..., :-1] < meetings[..., self.parents]
        star = (
            reduce.reduceat(true, self.starts, axis=2) < self.deadlines for reduce in (np.minimum, np.maximum)
        )
        return np.array([holds.all(axis=2).sum(axis=0) for holds in (success, *star)])


class _DistanceJudge:
    """Without a clock, success is the right unrooted topology from neighbour joining."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.builder = simulator, TreeBuilder(False, Resolution())
        self.truth = simulator.tree.tree.unrooted().newick(lengths=False)

    def __call__(self, true: np.ndarray, noisy: np.ndarray) -> np.ndarray:
        def is_right(minima: np.ndarray) -> bool:
            tree = self.builder.build(self.simulator.tree.names, self.simulator.square(minima))
            return tree.newick(lengths=False) == self.truth

        return np.apply_along_axis(is_right, 2, noisy).sum(axis=0)[None]
