"""Guesses at the value of each state of an allele recursion, which steer the particles.

A guess is a product with one factor for each family, which is a group of sequences that share their youngest
mutation. A family of c copies has the weight Γ(c − σ)/Γ(c). With σ = 0 this is Ewens' formula, and a large
Beta sample has σ = 2 − α (Berestycki, Berestycki and Schweinsberg 2007). Any guess leaves the mean right.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from exactgt.arithmetic.logs import LogFloats, Logs
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting.chain import LineageChain, level_speeds, mergers_into
from exactgt.coalescent.sizes import CONSTANT_SIZE
from exactgt.coalescent.steps import log_event_rates
from exactgt.exact.alleles.partitions import repeats
from exactgt.montecarlo.alleles.particles import GuidedMoves

LARGEST_SIGMA = 1.9
"""At σ = 2 a family of two would have no finite weight."""
# A singleton weighs 1/(1 − σ) times as much as a pair. That has a pole, so it is not followed past this σ.
_LARGEST_SIGMA_OF_SINGLETONS = 0.75
# A factor of the guess stays above exp of this times its largest, so that products of three are still floats.
_SMALLEST_LOG = -200.0


class Guesses:
    """The guesses for one sample and model. Each has two settings: σ, and a boost in the log.

    The boost favours singletons under infinite alleles, and many families under finite alleles.
    """

    def __init__(self, chain: LineageChain, counts: Sequence[int], matrix: MutationMatrix | None) -> None:
        """The chain's mutation rate is that of the mutations which the recursion follows."""
        self._chain, self._counts, self._matrix = chain, np.array(counts), matrix
        self._jumps, self._rate = chain.jumps(LogFloats()), float(chain.model.rate)
        self._merging = np.exp(self._jumps.log).sum(axis=1)
        self._typical_speeds = level_speeds(chain.model, self._jumps.log)
        widest = max(*counts, 2) if matrix is None or matrix.parent_independent_scale is not None else chain.n
        self._log_rates = log_event_rates(chain.model.measure, self._rate, chain.n)[:, : widest + 1].copy()

    @property
    def first_sigma(self) -> float:
        """2 − α for the Beta coalescent whose total rate grows like this model's, from n/2 to n lineages."""
        n, half = self._chain.n, self._chain.n // 2
        if half < 2:
            return 0.0
        growth = math.log(self._merging[n] / self._merging[half]) / math.log(
            n * (n - 1) / (half * (half - 1))
        )
        return min(2 - 2 * growth, _LARGEST_SIGMA_OF_SINGLETONS)

    def rules(self, sigma: float, boost: float) -> tuple[GuidedMoves, float]:
        """The rules of a run, and the log of the factor that turns its weight into the probability."""
        chain, first = self._chain, 1 - min(sigma, _LARGEST_SIGMA_OF_SINGLETONS)
        families = np.cumprod([1, 1, first, *(1 - sigma / np.arange(2, chain.n + 1))])
        if self._matrix is None:
            families[2:] *= math.exp(-boost)
            tables, log_factor = self._of_infinite_alleles(families)
        else:
            tables, log_factor = self._of_finite_alleles(families, self._matrix, math.exp(2 * boost))
        # A growth rate of 0 still draws times, so that its histories can be weighed for other rates.
        pieces = np.empty((5, 0)) if chain.model.sizes == CONSTANT_SIZE else chain.model.sizes.pieces.table
        return GuidedMoves(
            self._counts, self._log_rates, self._merging, self._rate, pieces, *tables
        ), log_factor

    def _of_infinite_alleles(self, families: np.ndarray) -> tuple[tuple[np.ndarray, ...], float]:
        """A further factor gives each number of alleles its true chance at each number of lineages."""
        counts, n, copies = self._counts, self._chain.n, np.arange(len(families))
        # The products of all partitions of m into ℓ families sum to [z^m] (Σ weight(c) z^c / c)^ℓ / ℓ!.
        series = np.append(0, families[1:-1] / copies[1:-1])
        log_sums, power = np.zeros((len(counts) + 1, n + 1)), np.eye(1, n + 1)[0]
        for alleles in range(1, len(counts) + 1):
            power = np.convolve(power, series / series.sum())[: n + 1]
            log_sums[alleles] = (
                np.log(power.clip(1e-300)) + alleles * math.log(series.sum()) - math.lgamma(alleles + 1)
            )
        logs = self._log_chances_of_alleles.T - log_sums
        logs[:, 0] = 0
        logs = (logs - logs.max(axis=0)).clip(_SMALLEST_LOG)
        rows = (np.tile(row, (len(counts), 1)) for row in (copies / families, families, 1.0 * (copies == 1)))
        log_factor = np.log(families[counts] / counts / repeats(sorted(counts))).sum() + logs[-1, n]
        return (*rows, np.exp(logs).copy(), np.empty((0, 0)), np.ones(len(counts))), float(log_factor)

    def _of_finite_alleles(
        self, families: np.ndarray, matrix: MutationMatrix, factor: float
    ) -> tuple[tuple[np.ndarray, ...], float]:
        """Each allele's copies make up a Poisson number of families, in proportion to its frequency."""
        n, stationary, copies = self._chain.n, np.array(matrix.stationary, float), np.arange(len(families))
        # Most mutations fall among few lineages, so θ is that of the time when a tenth of them are left.
        theta = factor * 2 * self._rate / self._merging[2] / self._typical_speeds[max(n // 10, 2)]
        # A power of the copies is the same for all the states of a level. This one keeps the range small.
        tilted = Logs(np.log(families) + math.log(n / (n + theta)) * copies)
        weights = Logs(np.zeros((len(copies), len(matrix))))
        for count in range(1, len(copies)):
            weights[count] = (tilted[count:0:-1] @ weights[:count]) * (theta * stationary / count)
        logs = (weights.log - weights.log.max(axis=0)).clip(_SMALLEST_LOG).T.copy()
        guesses, (shared, changes) = np.exp(logs), (np.array(part, float) for part in matrix.shares())
        losing = np.pad(shared[:, None] * guesses[:, :-1] / guesses[:, 1:], ((0, 0), (1, 0)))
        ancestors = stationary * guesses[:, 0] / guesses[:, 1]
        tables = 1 / guesses, guesses * copies.clip(1), losing, np.ones((1, n + 1)), changes, ancestors
        return tables, float((logs[np.arange(len(matrix)), self._counts] - logs[:, 0]).sum())

    @cached_property
    def _log_chances_of_alleles(self) -> np.ndarray:
        """The log chance of each number of alleles among m lineages, if each m kept its typical speed."""
        n, rates = self._chain.n, self._rate / self._typical_speeds
        chances = LogFloats().zeros((n + 1, len(self._counts) + 1))
        chances[1, 1] = 1
        with np.errstate(divide="ignore"):
            for m in range(2, n + 1):
                merger_rates, fewer = mergers_into(self._jumps[m], m)
                chances[m] = merger_rates @ chances[fewer]
                chances[m, 1:] += chances[m - 1, :-1] * (m * rates[m])
                chances[m] /= self._merging[m] + m * rates[m]
        return chances.log
