"""The block-counting chain and its reversal, as tables to draw from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactgt.coalescent.jobs import Job
from exactgt.coalescent.logspace import LogFloats, Logs, jump_table
from exactgt.coalescent.recursions import holding_times


def cumulative(weights: np.ndarray) -> np.ndarray:
    """In place, make each row a cumulative distribution that ends in exactly 1. Empty rows stay empty."""
    sums = np.cumsum(weights, axis=-1, out=weights)
    sums /= np.where(sums[..., -1:] > 0, sums[..., -1:], 1)
    return sums


def _cumulative_from_logs(logs: np.ndarray) -> np.ndarray:
    logs -= np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0.0)
    return cumulative(np.exp(logs, out=logs))


@dataclass(frozen=True)
class Chain:
    """Row m of each table belongs to m lineages, and column k to a merger of k of them."""

    job: Job

    @cached_property
    def _log_jumps(self) -> np.ndarray:
        return jump_table(self.job.model, self.job.n, LogFloats()).log

    @cached_property
    def totals(self) -> np.ndarray:
        """The rate of leaving m lineages, which is the same in both directions of time."""
        return np.exp(self._log_jumps).sum(axis=1)

    @cached_property
    def _log_times(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            if self.job.model.is_kingman:  # Every number of lineages is visited.
                return np.append([-np.inf, -np.inf], -np.log(self.totals[2 : self.job.n + 1]))
            return holding_times(Logs(self._log_jumps), self.job.n, LogFloats()).log

    @property
    def mean_length(self) -> float:
        return float(np.exp(self._log_times) @ np.arange(self.job.n + 1))

    def mutation_chances(self, rate: float) -> np.ndarray:
        """The probability that the next event among m >= 2 lineages is a mutation."""
        mutating = rate * np.arange(2, len(self.totals))
        return np.append([0.0, 0.0], mutating / (mutating + self.totals[2:]))

    def mergers(self) -> np.ndarray:
        """Going back from m lineages: the distribution of the size of the next merger."""
        return _cumulative_from_logs(self._log_jumps.copy())

    def splits(self) -> np.ndarray:
        """Going forward from m lineages: the distribution of the size of the next split (Proposition 1)."""
        n, flows = self.job.n, np.full(self._log_jumps.shape, -np.inf)
        for k in range(2, min(n + 1, len(flows[0]))):
            flows[1 : n - k + 2, k] = self._log_times[k:] + self._log_jumps[k : n + 1, k]
        return _cumulative_from_logs(flows)
