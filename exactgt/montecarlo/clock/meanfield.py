"""First guesses at the clocks: the model, linearised about the mean number of lineages at each time."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.grid import IMPOSSIBLE
from exactgt.montecarlo.clock.paths import bin_coordinate, mean_path
from exactgt.montecarlo.histories import lineages_before

_PRIOR_HISTORIES = 200


class Clocks(NamedTuple):
    """Log weights by bin. Row 1 is a mutation, row k a k-merger, and the second half the history's last."""

    logs: np.ndarray
    crowd: int
    """The most events that one bin may hold."""
    ends: np.ndarray
    """About when each bin ends, in the model's time. It lets two settings of the clocks be compared."""


class MeanField:
    """The rates of a model, arranged so that clocks can be fitted to any set of histories."""

    def __init__(self, log_jumps: np.ndarray, rate: float, largest: int, log_factorials: np.ndarray) -> None:
        n = len(log_jumps) - 1
        self._n, self._rate = n, rate
        jumps = np.exp(log_jumps)
        self._totals = jumps.sum(axis=1) + rate * np.arange(n + 1)
        self._size_sums = np.cumsum(jumps[:, : largest + 1], axis=1)

        def log_rate(m: np.ndarray, k: np.ndarray | int) -> np.ndarray:
            return log_jumps[m, k] - log_factorials[m] + log_factorials[k] + log_factorials[m - k]

        # Any factor gauge[m] / gauge[m − k + 1] multiplies to a constant over a history. This one leaves
        # the Beta and Dirac rates a product of a function of k and a function of the survivors.
        slopes = np.zeros(n + 1)
        if n > 4 and log_jumps.shape[1] > 4 and np.isfinite(log_jumps[n, 3:5]).all():
            m = np.arange(4, n)
            slopes[5:] = log_rate(m, 3) - log_rate(m + 1, 4)
            slopes[2:5] = slopes[5] + np.log(np.arange(1, 4) / 4) * _power(slopes[5:])
        else:
            slopes[2:] = np.log(np.arange(1, n))
        gauge = np.cumsum(slopes)
        sizes = np.arange(2, largest + 1)
        survivors = np.minimum(np.arange(n + 2).clip(1)[:, None], n + 1 - sizes)
        before = survivors + sizes - 1
        self._log_rates = np.full((n + 2, largest + 1), IMPOSSIBLE)  # by survivors and size
        self._log_rates[:, 2:] = (log_rate(before, sizes) + gauge[before] - gauge[survivors]).clip(IMPOSSIBLE)

    @property
    def is_uneven(self) -> bool:
        """Whether few survivors raise a merger's rate by more than any Beta coalescent lets them."""
        return bool((self._log_rates[2] - self._log_rates[-1]).max() > math.log(self._n))

    def sizes(self, kinds: np.ndarray) -> np.ndarray:
        """The sizes of the events whose rows of the clocks are given."""
        return np.tile(np.arange(self._log_rates.shape[1], dtype=np.int32), 2)[kinds]

    def kinds(self, sizes: np.ndarray) -> np.ndarray:
        kinds = sizes.copy()
        kinds[np.arange(len(kinds)), np.count_nonzero(kinds, axis=1) - 1] += self._log_rates.shape[1]
        return kinds

    def mean_times(self, kinds: np.ndarray) -> np.ndarray:
        return np.cumsum(1 / self._totals[lineages_before(self.sizes(kinds), self._n).clip(2)], axis=1)

    def _rates_at(self, survivors: np.ndarray) -> np.ndarray:
        """The log rates by bin and size, between whole numbers of survivors."""
        low, sizes = survivors.clip(2).astype(int), np.arange(self._log_rates.shape[1])
        below, above = self._log_rates[low, sizes], self._log_rates[low + 1, sizes]
        return below + (survivors.clip(2) - low) * (above - below)

    def prior_histories(self, sites: int, rng: np.random.Generator, free: float = math.inf) -> np.ndarray:
        """Mergers drawn without regard to the data, with the mutations spread by the length of each level.

        After ``free`` mergers, each is as large as the tree allows.
        """
        lineages, levels = np.full(_PRIOR_HISTORIES, self._n), []
        mergers: list[np.ndarray] = []
        while lineages.max() > 1:
            sums = self._size_sums[lineages]
            sizes = (sums <= rng.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1)
            sizes = sizes.clip(2) if len(mergers) < free else lineages
            sizes = np.minimum(sizes, np.minimum(lineages, sums.shape[1] - 1)) * (lineages > 1)
            levels.append(lineages)
            mergers.append(sizes)
            lineages = lineages - (sizes - 1).clip(0)
        histories = []
        for level, sizes in zip(np.transpose(levels), np.transpose(mergers), strict=True):
            m = level[level > 1]
            length = np.cumsum(m / (self._totals[m] - self._rate * m / 2 + 1e-300))
            histories.append(np.insert(sizes, np.searchsorted(length, rng.random(sites) * length[-1]), 1))
        return np.array(histories)

    def fit(self, sizes: np.ndarray, rng: np.random.Generator, *, aligned: bool = False) -> Clocks:
        """Linearise about the mean path of the histories.

        A merger's rate is taken where it leaves the mean number of lineages. ``aligned`` moves each history's
        largest merger to one time, so that the path keeps the sudden fall that averaging would smear.
        """
        path = mean_path(sizes, self._totals, self._log_rates, rng, aligned)
        warp, crowd = bin_coordinate(path, sizes.shape[1])
        bins = round(warp[-1])
        widths = np.diff(np.interp(np.arange(bins + 1), warp, path.times))
        middle = np.arange(bins) + 0.5
        survivors, killing, ending = (
            np.interp(middle, warp, y) for y in (path.lineages, path.killing, path.ending)
        )
        rates = self._rates_at(survivors[:, None] - 0.5)
        common = np.log(widths) - np.outer(np.arange(-1, rates.shape[1] - 1), killing)
        logs = np.vstack([rates.T + common, self._log_rates[1, :, None] + common - ending])
        logs[0], logs[1] = 0, np.log(widths)
        logs[logs.min(axis=1) < -1e20] = IMPOSSIBLE
        return Clocks(logs, crowd, np.cumsum(widths))


def _power(slopes: np.ndarray) -> float:
    """The power of m that the first slopes of the gauge follow: 1 for Beta, and 0 for Dirac."""
    return (slopes[1] - slopes[0]) / math.log(5 / 4) if len(slopes) > 1 else 1.0
