"""First guesses at the event weights: the model, linearised about the mean path of the lineages."""

import math

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.montecarlo.clock.grid import IMPOSSIBLE
from exactgt.montecarlo.clock.paths import MeanPath
from exactgt.montecarlo.histories import lineages_before
from exactgt.montecarlo.rates import MergerRates, log_factorials
from exactgt.montecarlo.times import draw_times

_PRIOR_HISTORIES = 128
# A mean path rests on about this many events, from at least this many histories.
_EVENTS_FOR_A_MEAN, _FEWEST_FOR_A_MEAN, _MOST_FOR_A_MEAN = 20_000, 64, 1000
# The fine axis of a path has this many steps until 98% of the histories have ended, and this many after that.
_FINE_STEPS, _TAIL_STEPS, _USUAL_SHARE = 800, 100, 0.98
# The tail goes on until two lineages have had twice the events of the longest history, and this many more.
_SPARE_WAITS = 40.0


class MeanField:
    """The rates of a model, arranged so that event weights can be fitted to any set of histories."""

    def __init__(self, model: Model, n: int, largest: int) -> None:
        """``largest`` is the largest merger that both the model and the tree allow."""
        self.model, self.rate, self.largest, self._n = model, float(model.rate), largest, n
        self.log_factorials, rates = log_factorials(n), MergerRates.of(model.measure, n, max(largest, 4))
        self.merging, log_rates = rates.totals, rates.logs
        """q_m, the total rate of mergers among m lineages."""
        self._size_sums = np.cumsum(rates.by_size[:, : largest + 1], axis=1)
        self.log_rates = np.ascontiguousarray(log_rates[:, : largest + 1].clip(IMPOSSIBLE))
        """log λ(m, k)."""

        # Any factor gauge[m] / gauge[m − k + 1] multiplies to a constant over a history. This one leaves
        # the Beta and Dirac rates a product of a function of k and a function of the survivors.
        slopes = np.zeros(n + 1)
        if n > 4 and log_rates.shape[1] > 4 and np.isfinite(log_rates[n, 3:5]).all():
            slopes[5:] = log_rates[4:-1, 3] - log_rates[5:, 4]
            slopes[2:5] = slopes[5] + np.log(np.arange(1, 4) / 4) * _power(slopes[5:])
        else:
            slopes[2:] = np.log(np.arange(1, n))
        gauge, sizes = np.cumsum(slopes), np.arange(2, largest + 1)
        survivors = np.minimum(np.arange(n + 2).clip(1)[:, None], n + 1 - sizes)
        before = survivors + sizes - 1
        self._by_survivors = np.full((n + 2, largest + 1), IMPOSSIBLE)
        self._by_survivors[:, 2:] = self.log_rates[before, sizes] + gauge[before] - gauge[survivors]

    @property
    def is_uneven(self) -> bool:
        """Whether few survivors raise a merger's rate by more than any Beta coalescent lets them."""
        return bool((self._by_survivors[2] - self._by_survivors[-1]).max() > math.log(self._n))

    def sizes(self, kinds: np.ndarray) -> np.ndarray:
        """The sizes of the events whose rows of the event weights are given."""
        return np.tile(np.arange(self.largest + 1, dtype=np.int32), 2)[kinds]

    def kinds(self, sizes: np.ndarray) -> np.ndarray:
        kinds = sizes.copy()
        kinds[np.arange(len(kinds)), np.count_nonzero(kinds, axis=1) - 1] += self.largest + 1
        return kinds

    def prior_histories(self, sites: int, rng: np.random.Generator) -> np.ndarray:
        """Mergers drawn without regard to the data, with the mutations spread by the length of each level."""
        lineages, mergers = np.full(_PRIOR_HISTORIES, self._n), []
        while lineages.max() > 1:
            sizes = np.full(_PRIOR_HISTORIES, self.largest)
            if self.largest > 2:
                sums = self._size_sums[lineages]
                sizes = (sums <= rng.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1).clip(2, self.largest)
            mergers.append(np.minimum(sizes, lineages) * (lineages > 1))
            lineages = lineages - (mergers[-1] - 1).clip(0)
        by_level = np.transpose(mergers)
        levels = lineages_before(by_level, self._n)
        waits = (levels > 0) / (self.merging[levels.clip(2)] + 1e-300)
        lengths = levels * np.diff(self.model.sizes.time_at(np.cumsum(waits, axis=1)), axis=1, prepend=0)
        lengths /= 1 + self.rate * lengths / 2 / max(sites, 1)  # Long levels would have too many mutations.
        mutations = rng.multinomial(sites, (lengths / lengths.sum(axis=1, keepdims=True))[:, ::-1])[:, ::-1]
        histories = np.ones((_PRIOR_HISTORIES, by_level.shape[1] + sites), np.int32)
        np.put_along_axis(histories, np.cumsum(mutations + 1, axis=1) - 1, by_level, axis=1)
        return histories

    def path(self, sizes: np.ndarray, rng: np.random.Generator) -> MeanPath:
        """Give the histories times, and average over them."""
        n, history = self._n, self.model.sizes
        copies = int(np.clip(_EVENTS_FOR_A_MEAN // sizes.shape[1], _FEWEST_FOR_A_MEAN, _MOST_FOR_A_MEAN))
        sizes = sizes[np.arange(copies) * len(sizes) // copies]
        times = draw_times(self.model, n, sizes, rng)
        edges = self._fine_axis(times[:, -1])
        merges = sizes > 1
        k, m, cells = sizes[merges], lineages_before(sizes, n)[merges], np.searchsorted(edges, times[merges])
        ends, after = m == k, (m - k + 1).clip(2)

        def summed(values: np.ndarray) -> np.ndarray:
            """The sum over the mergers up to each time."""
            return np.cumsum(np.bincount(cells, values, len(edges) + 1))[:-1]

        def integral(by_lineages: np.ndarray, over: np.ndarray) -> np.ndarray:
            return np.append(0, np.cumsum((by_lineages[1:] + by_lineages[:-1]) / 2 * np.diff(over)))

        alive = (copies - summed(ends)).clip(1)
        lineages = np.exp((copies * math.log(n) + summed(np.log((m - k + 1) / m))) / alive).clip(2, n)
        levels, elapsed = np.arange(2, n + 1), history.elapsed(edges)
        slope = np.interp(lineages, levels, np.gradient(self.merging[2:]) if n > 2 else self.merging[2:])
        # One more survivor also changes the rate of each merger that it watches.
        pull = self._by_survivors[after + 1, k] - self._by_survivors[after, k]
        pull = np.diff(summed(np.where(~ends & (abs(pull) < 1e9), pull, 0))) / alive[:-1]
        killing = self.rate * edges + integral(slope, elapsed) - np.append(0, np.cumsum(pull))
        rest = np.interp(lineages, levels, self.merging[2:]) - (lineages - 1) * slope
        ending = (
            self.rate * edges + integral(rest, elapsed) + np.append(0, np.cumsum((lineages[1:] - 1) * pull))
        )
        speeding = np.append(0, np.cumsum(abs(np.diff(np.log(history.speed(edges))))))
        events = np.searchsorted(np.sort(times[sizes > 0]), edges, "right")
        change = self.rate * edges + integral(abs(slope), elapsed) + speeding
        # Beyond five lineages a merger's time is pinned by its own size, and needs no finer division.
        sensitivity = summed((k - 1.0).clip(1, 4) ** 2)
        merging = np.append(0, np.cumsum(np.diff(summed(k / m)) / alive[:-1]))
        means = events / copies, sensitivity / copies
        return MeanPath(edges, lineages, killing, ending, change, *means, merging, _FINE_STEPS + 1)

    def _fine_axis(self, last_times: np.ndarray) -> np.ndarray:
        history, late, latest = self.model.sizes, np.quantile(last_times, _USUAL_SHARE), last_times.max()
        early = min(1 / (self.merging[-1] + self._n * self.rate), late / self._n)
        usual = early * np.expm1(np.linspace(0, math.log1p(late / early), _FINE_STEPS + 1))
        waits = 2 * (2 * self.rate * latest + self.merging[2] * history.elapsed(latest)) + _SPARE_WAITS
        horizon = min(
            history.time_at(waits / self.merging[2]), waits / (2 * self.rate) if self.rate else math.inf
        )
        return np.append(usual, np.geomspace(late, max(horizon, 1.01 * latest), _TAIL_STEPS + 1)[1:])

    def event_weights(self, path: MeanPath, times: np.ndarray, log_speeds: np.ndarray) -> np.ndarray:
        """The log weights by kind of event and time. A mutation has weight 1.

        A merger's rate is taken where it leaves the mean number of lineages.
        """
        lineages, killing, ending = (np.interp(times, path.times, y) for y in path[1:4])
        survivors = (lineages - 0.5).clip(2)
        below, above = (self._by_survivors[survivors.astype(int) + step].T for step in (0, 1))
        common = log_speeds - np.outer(np.arange(-1, self.largest), killing)
        inner, last = below + survivors % 1 * (above - below), self._by_survivors[1, :, None] - ending
        logs = np.vstack([inner + common, last + common])
        logs[logs.min(axis=1) < IMPOSSIBLE / 2] = IMPOSSIBLE
        logs[:2] = 0
        return logs


def _power(slopes: np.ndarray) -> float:
    """The power of m that the first slopes of the gauge follow: 1 for Beta, and 0 for Dirac."""
    return (slopes[1] - slopes[0]) / math.log(5 / 4) if len(slopes) > 1 else 1.0
