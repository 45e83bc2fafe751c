"""How often GLASS succeeds in simulation, and how often the paper's sufficient conditions hold."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exactgt.errors import InputError
from exactgt.glass.loci.sequences import jukes_cantor
from exactgt.glass.simulation.judges import JoiningJudge, LinkageJudge
from exactgt.glass.simulation.sequences import SITES_IN_A_WORD, least_differences
from exactgt.glass.simulation.simulator import GeneTreeSimulator, in_chunks, require_affordable
from exactgt.glass.trees.clustering import Resolution, near_zero_at
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_count

_SATURATED_DEPTH = 3.0  # Across a root this many substitutions deep, sequences are as good as random.


class TrialFrequencies(NamedTuple):
    """The shares of replicates at one number of loci. What does not apply is None."""

    success: float
    star_siblings: float | None = None
    star_all_pairs: float | None = None
    quarter_condition: float | None = None
    clock_used: float | None = None
    lost: float | None = None
    """Two species that are not sisters are at distance zero, which no further locus can undo."""


class TimeTrials:
    """GLASS on the true heights, or on heights with bounded errors."""

    def __init__(self, simulator: GeneTreeSimulator) -> None:
        self.simulator = simulator

    def cost(self, loci: Sequence[int], replicates: int) -> Cost:
        cost = self.simulator.cost(loci, replicates)
        judging = Work() if self.simulator.tree.has_clock else self._joining_work
        if self.simulator.noise:  # The true and the noisy matrices are copied apart, and searched for zeros.
            judging += Work(species_pair=10 * len(self.simulator.alleles) ** 2)
        return replace(cost, work=cost.work + judging * (replicates * len(loci)))

    @property
    def _joining_work(self) -> Work:
        """Each step of neighbour joining updates a few rows, and searches about one row in fifty."""
        species = len(self.simulator.alleles)
        return Work(species_pair=20 * species**2 + species**3 / 150, kernel_array=12)

    def run(self, loci: Sequence[int], replicates: int, seed: int, limits: Limits) -> list[TrialFrequencies]:
        """A replicate's smaller sets of loci are part of its larger ones."""
        require_affordable(cost := self.cost(loci, replicates), limits)
        counts: dict[str, np.ndarray] = {}
        for chunk in self._counts(loci, replicates, seed, cost.work):
            for name, count in chunk.items():
                counts[name] = counts.get(name, 0) + count
        columns = {name: np.divide(count, replicates).tolist() for name, count in counts.items()}
        return [
            TrialFrequencies(**{name: column[stage] for name, column in columns.items()})
            for stage in range(len(loci))
        ]

    def _counts(
        self, loci: Sequence[int], replicates: int, seed: int, work: Work
    ) -> Iterator[dict[str, np.ndarray]]:
        simulator = self.simulator
        judge = (LinkageJudge if simulator.tree.has_clock else JoiningJudge)(simulator, Resolution(), work)

        def count(_: int, true: np.ndarray, noisy: np.ndarray) -> dict[str, np.ndarray]:
            true, noisy = _one_stack(true), _one_stack(noisy)
            if isinstance(judge, LinkageJudge):
                success, siblings, all_pairs = judge(true, noisy)
                verdicts = {"success": success, "star_siblings": siblings, "star_all_pairs": all_pairs}
            else:
                verdicts = {"success": judge(noisy), "quarter_condition": self._within_a_quarter(noisy)}
            if simulator.noise:
                verdicts["lost"] = self._is_lost(noisy <= 0, rooted=simulator.tree.has_clock)
            return _by_stage(len(loci), **verdicts)

        return simulator.summaries(count, loci, replicates, seed)

    def _is_lost(self, at_zero: np.ndarray, *, rooted: bool) -> np.ndarray:
        tree = self.simulator.tree.tree
        parents = np.array((tree if rooted else tree.unrooted()).parents[: len(tree.names)])
        return (at_zero & (parents != parents[:, None])).any(axis=(1, 2))

    def _within_a_quarter(self, heights: np.ndarray) -> np.ndarray:
        """The condition of section 7: every least distance is within m′/4 of the species tree's."""
        errors = 2 * np.abs(heights - self.simulator.split_heights).max(axis=(1, 2))
        return errors < float(min(self.simulator.tree.molecular_lengths)) / 4


class SequenceTrials(TimeTrials):
    """GLASS on Jukes–Cantor distances between sequences of finite length, as ``infer`` runs it."""

    def __init__(self, simulator: GeneTreeSimulator, sites: int, clock: bool | None) -> None:
        super().__init__(simulator)
        self.sites, self._clock, tree = sites, clock, simulator.tree
        tree.require_times("simulating sequences")
        if simulator.noise:
            raise InputError("give --sites or --noise, not both: each is a model of the error in the times")
        # Two lineages in the root's population meet after one coalescent unit, on average.
        self._depth = float(simulator.levels[-1]) + float(tree.rates[-1] * tree.sizes[-1])
        if self._depth > _SATURATED_DEPTH or set(tree.rates) == set(tree.sizes) == {1}:
            raise InputError(
                f"the gene trees would be {self._depth:.3g} substitutions per site deep. With --sites, "
                "give the rate for one site and one unit of the tree's lengths (--mutation-rate)."
            )

    def cost(self, loci: Sequence[int], replicates: int) -> Cost:
        tree, alleles = self.simulator.tree, len(self.simulator.species)
        words = self.sites / SITES_IN_A_WORD + 1
        # A gene tree is about as long as the species tree, with two coalescent units more in each population.
        length = sum(tree.molecular_lengths) + 2 * sum(map(operator.mul, tree.rates, tree.sizes))
        mutations = self.sites * min(float(length), alleles * self._depth)
        locus = Work(
            simulated_allele=3 * alleles + mutations / 4,
            species_pair=alleles**2 * (words / 3 + 8),
            kernel_array=6,
        )
        stage = Work(species_pair=30 * len(tree.names) ** 2, kernel_array=6)
        if self._clock is False or not tree.has_clock:
            stage += self._joining_work
        memory = thread_count() * (
            8.0 * alleles * words + 48.0 * alleles**2 + 40.0 * len(loci) * len(tree.names) ** 2
        )
        return Cost("simulation", 0, memory, (locus * loci[-1] + stage * len(loci)) * replicates)

    def _counts(
        self, loci: Sequence[int], replicates: int, seed: int, work: Work
    ) -> Iterator[dict[str, np.ndarray]]:
        simulator, species = self.simulator, len(self.simulator.alleles)
        layout = *simulator.layout, simulator.species, simulator.levels[simulator.species]
        shape, resolution = (len(loci), species, species), Resolution(near_zero_at(self._depth))
        linkage = LinkageJudge(simulator, resolution, work)
        joining = JoiningJudge(simulator, resolution, work)

        def count(_: int, size: int, generator: np.random.Generator) -> dict[str, np.ndarray]:
            least, has_clock = np.empty((size, *shape)), np.empty((size, len(loci)), bool)
            least_differences(*layout, self.sites, generator, np.diff(loci, prepend=0), least, has_clock)
            with np.errstate(divide="ignore", invalid="ignore"):
                heights = np.nan_to_num(jukes_cantor(_one_stack(least)) / 2, nan=np.inf, posinf=np.inf)
            linked = has_clock.ravel() if self._clock is None else np.full(len(heights), self._clock)
            finite = np.isfinite(heights).all(axis=(1, 2))  # Otherwise there is no tree.
            success = finite & linked & linkage(heights, heights)[0]
            success[finite & ~linked] = joining(heights[finite & ~linked])
            within = self._within_a_quarter(heights)
            rooted = simulator.tree.has_clock if self._clock is None else self._clock
            lost = self._is_lost(heights <= resolution.near_zero, rooted=rooted)
            return _by_stage(
                len(loci), success=success, quarter_condition=within, clock_used=linked, lost=lost
            )

        return in_chunks(count, replicates, seed, self.cost(loci, 1).work, shape)


def _one_stack(minima: np.ndarray) -> np.ndarray:
    """The matrices of all replicates and stages, one after another."""
    return np.ascontiguousarray(minima).reshape(-1, *minima.shape[2:])


def _by_stage(stages: int, **verdicts: np.ndarray) -> dict[str, np.ndarray]:
    return {name: verdict.reshape(-1, stages).sum(axis=0) for name, verdict in verdicts.items()}
