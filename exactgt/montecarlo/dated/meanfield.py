"""The grid and the merger weights: the model, linearised about the number of lineages in pilot histories.

If every lineage were killed at a rate dH(t), whatever the others do, the vertices would be independent. A
k-merger at time t would then have the weight λ ν(t) exp(−(k − 1) H(t)), and the last one a further factor.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactgt.coalescent import Model
from exactgt.montecarlo.clock.grid import IMPOSSIBLE
from exactgt.montecarlo.dated.waits import PADDING, SAMPLING, DatedRates, end_times, lineages_during
from exactgt.montecarlo.rates import log_factorials

# The cells for each unit of H or of log ν, and for each lineage that merges; and those that any grid has.
_CELLS_A_KILLING, _CELLS_A_LOSS, _SPARE_CELLS, _TAIL_CELLS, _MOST_CELLS = 1.5, 1.0, 40, 24, 4000
# Long after an age, a lone lineage may be left, and it needs few cells. So H counts for at most this much
# between two pilot events, or between these multiples of a pair's mean wait after an age.
_MOST_KILLING, _WAITS_AFTER_AN_AGE = 16.0, (4, 8, 16, 32, 64)
# The grid ends when two lineages would have had twice the events of the sample, and this many more.
_SPARE_WAITS = 40.0
# Where few pilot histories go on, this share of the pilot stands for two lineages.
_GUESSED_SHARE = 0.01
# A slope is drawn towards the tangent as if by a spread of lineages with this variance.
_TANGENT_VARIANCE = 0.05
# Under the star, a merger that leaves a lineage out is given this log rate, since it may have none to leave.
_RARE = -30.0


class Changes(NamedTuple):
    """Every merger and sampling of some weighted histories, in flat arrays."""

    times: np.ndarray
    sizes: np.ndarray
    before: np.ndarray
    """The number of lineages. After the last merger it counts as 0."""
    after: np.ndarray
    weights: np.ndarray
    """Those of the histories, which sum to 1."""

    @classmethod
    def of(cls, waits: np.ndarray, weights: np.ndarray, rates: DatedRates) -> "Changes":
        lineages, real = lineages_during(waits, rates.counts), waits["size"] != PADDING
        after, each = np.pad(lineages[:, 1:], ((0, 0), (0, 1))), np.broadcast_to(weights[:, None], real.shape)
        return cls(
            end_times(waits, rates)[real], waits["size"][real], lineages[real], after[real], each[real]
        )


class DatedField:
    def __init__(self, model: Model, rates: DatedRates, sites: int, largest: int) -> None:
        """``largest`` is the largest merger that both the model and the tree allow."""
        self._history, self._rates, self._sites, self._largest = model.sizes, rates, sites, largest
        self._n = len(rates.merging) - 1
        self._log_rates = np.where(np.isfinite(rates.log_rates), rates.log_rates, _RARE)

    def prior_changes(self, count: int, rng: np.random.Generator) -> Changes:
        """Histories that ignore the data, except that no merger is larger than the tree allows."""
        rates, rows, k = self._rates, [], np.arange(self._largest + 1)
        due, joining = np.append(self._elapsed(rates.ages), np.inf), np.append(rates.counts, 0)
        lineages, gaps, elapsed = np.full(count, rates.counts[0]), np.ones(count, int), np.full(count, due[0])
        factorials = log_factorials(self._n)
        while len(lineages):
            merged = elapsed + rng.standard_exponential(len(gaps)) / rates.merging[lineages].clip(1e-300)
            samples = ((merged >= due[gaps]) | (lineages == 1)) & (gaps < len(rates.ages))
            chances = (
                rates.log_rates[lineages, : len(k)] - factorials[k] - factorials[abs(lineages[:, None] - k)]
            )
            sizes = np.where(
                samples, SAMPLING, (chances + rng.gumbel(size=chances.shape)).argmax(axis=1).clip(2)
            )
            elapsed, after = (
                np.minimum(merged, due[gaps]),
                lineages + np.where(samples, joining[gaps], 1 - sizes),
            )
            start, end = rates.ages[gaps - 1], np.append(rates.ages, np.inf)[gaps]
            times = np.where(samples, end, self._history.time_at(elapsed).clip(start, end))
            gaps = gaps + samples
            goes_on = (after > 1) | (gaps < len(rates.ages))
            rows.append((times, sizes, lineages, after * goes_on))
            lineages, gaps, elapsed = after[goes_on], gaps[goes_on], elapsed[goes_on]
        times, sizes, before, after = map(np.concatenate, zip(*rows, strict=True))
        return Changes(times, sizes, before, after, np.full(len(times), 1 / count))

    def grid(self, changes: Changes) -> np.ndarray:
        """Points that are close where much happens. Every age but the first comes twice."""
        ages, merges = self._rates.ages, changes.sizes > 1
        latest = np.clip(changes.times.max(), ages[-1], self._horizon)
        shares = np.linspace(0, 1, 4 * self._n + _SPARE_CELLS)
        fine = np.concatenate([np.quantile(changes.times, shares), ages[0] + (latest - ages[0]) * shares])
        pair_waits = np.exp(-self._log_speeds(ages)) / self._rates.merging[2]
        fine = np.append(fine, ages + np.outer(_WAITS_AFTER_AN_AGE, pair_waits))
        fine = self._with_ages(fine.clip(ages[0], latest))
        mutating = self._rates.rate * (fine - ages[0])
        merging = np.diff(self._killing(changes, fine)[1] - mutating, prepend=0).clip(max=_MOST_KILLING)
        losses = np.sqrt((changes.sizes - 1).clip(0)) * merges
        needed = (
            _CELLS_A_KILLING * (mutating + np.cumsum(merging) + _variation(self._log_speeds(fine)))
            + _CELLS_A_LOSS * _summed(changes, fine, losses)
            + _SPARE_CELLS * (fine - ages[0]) / (latest - ages[0])
        )
        needed = np.maximum.accumulate(np.nan_to_num(needed, posinf=0)) + np.linspace(0, 2, len(fine))
        points = np.interp(np.linspace(0, needed[-1], int(min(needed[-1], _MOST_CELLS))), needed, fine)
        reach = self._horizon - latest
        tail = latest + np.geomspace(
            min(points[-1] - points[-2], reach) + 1e-300, reach + 1e-300, _TAIL_CELLS
        )
        starts = self._history.pieces.starts[: len(self._history.breakpoints) + 1]
        jumps = np.outer(starts[(ages[0] < starts) & (starts < self._horizon)], [1 - 1e-6, 1]).ravel()
        return self._with_ages(np.concatenate([points, tail, jumps.clip(ages[0])]))

    def merger_weights(self, changes: Changes, times: np.ndarray) -> np.ndarray:
        """The log weights, by whether the merger ends the history, by size and by point.

        For any G, the factors exp(G(lineages before) − G(after)) of all the changes multiply to a constant.
        The G that is taken makes the mergers' rates depend as little as they can on the other lineages.
        """
        lineages, killing, ending = self._killing(changes, times)
        n, merges, inner = self._n, changes.sizes > 1, (changes.after > 0) & (changes.before < self._n)
        before, after, sizes = changes.before[inner], changes.after[inner], changes.sizes[inner].clip(0)
        pairs = np.append([0.0, 0.0], np.cumsum(self._log_rates[2, 2] - self._log_rates[2:, 2]))
        of_rate = (self._log_rates[before + 1, sizes] - self._log_rates[before, sizes]) * merges[inner]
        steps = np.append(np.diff(pairs), pairs[-1] - pairs[-2])
        of_gauge = steps[before] - steps[after]
        weights = changes.weights[inner] * merges[inner]
        factor = -(weights * of_rate * of_gauge).sum() / max((weights * of_gauge**2).sum(), 1e-300)
        gauge, pulls = factor * pairs, np.zeros(len(inner))
        # One more lineage changes the factor of each merger or sampling that it lives through.
        pulls[inner] = of_rate + factor * of_gauge
        alive = 1 - _summed(changes, times, changes.after == 0) + _GUESSED_SHARE
        pull = np.diff(_summed(changes, times, pulls)) / alive[:-1]
        killing = killing - np.append(0, np.cumsum(pull))
        ending = ending + np.append(0, np.cumsum(pull * lineages[:-1]))

        k = np.arange(self._largest + 1)[:, None]
        survivors = np.minimum((lineages - 0.5).clip(1 + (times > self._rates.ages[-1])), n + 1 - k.clip(2))

        def log_rates(left: np.ndarray) -> np.ndarray:
            total = (left + k - 1).clip(0, n)
            return self._log_rates[total, k] + gauge[total] - gauge[left]

        below, common = survivors.astype(int), self._log_speeds(times) - (k - 1) * killing
        usual = log_rates(below) + survivors % 1 * (log_rates((below + 1).clip(max=n)) - log_rates(below))
        logs = np.array([usual + common, log_rates(np.ones_like(k)) + common - killing - ending])
        logs[:, ~np.isfinite(self._rates.log_rates[:, : len(k)]).any(axis=0)] = IMPOSSIBLE
        return np.nan_to_num(logs, nan=IMPOSSIBLE).clip(IMPOSSIBLE, -IMPOSSIBLE)

    def _killing(self, changes: Changes, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean lineages of the histories that go on, H, and the integral of the rest of the total rate.

        At each point, q_n is replaced by its regression line on n.
        """
        merging, n = self._rates.merging, np.arange(self._n + 1)

        def total(values: np.ndarray) -> np.ndarray:
            steps = _summed(changes, times, values[changes.after] - values[changes.before])
            return values[self._rates.counts[0]] + steps + _GUESSED_SHARE * values[2] * is_past

        is_past = times > self._rates.ages[-1]
        alive = total((n > 0) * 1.0).clip(_GUESSED_SHARE)
        mean, square, rate, product = (total(each) / alive for each in (n, n**2, merging, n * merging))
        tangent = np.interp(np.maximum(mean, 1.5 + is_past), n[1:] - 0.5, np.diff(merging))
        slope = (product - mean * rate + _TANGENT_VARIANCE * tangent) / (square - mean**2 + _TANGENT_VARIANCE)
        spans = np.diff(self._elapsed(times))

        def integral(values: np.ndarray) -> np.ndarray:
            return np.append(0, np.cumsum((values[1:] + values[:-1]) / 2 * spans))

        # The rest matters only where a history can end, and would only cost digits before that.
        rest = (rate - mean * slope) * (times >= self._rates.ages[-1])
        return mean, self._rates.rate * (times - times[0]) + integral(slope.clip(0)), integral(rest)

    @cached_property
    def _horizon(self) -> float:
        """Either mergers or mutations would have ended the history by this time."""
        rates, waits = self._rates, 2 * (self._sites + self._n) + _SPARE_WAITS
        oldest = rates.ages[-1]
        merged = float(self._history.time_at(self._elapsed(oldest) + waits / rates.merging[2]))
        merged = max(merged, oldest * (1 + 1e-9))
        # A rising speed favours late mergers, and so holds out longer against the mutations.
        waits += self._n * _variation(self._log_speeds(np.linspace(oldest, merged, _SPARE_CELLS)))[-1]
        return min(merged, oldest + waits / (2 * rates.rate) if rates.rate else math.inf)

    def _with_ages(self, points: np.ndarray) -> np.ndarray:
        ages = self._rates.ages
        return np.sort(np.append(np.union1d(points, ages), ages[1:]))

    def _elapsed(self, times: np.ndarray) -> np.ndarray:
        return self._history.elapsed(times).clip(max=1e100)

    def _log_speeds(self, times: np.ndarray) -> np.ndarray:
        return np.log(self._history.speed(times).clip(1e-100, 1e100))


def _summed(changes: Changes, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The weighted sum over the changes up to each point. A sampling counts from its age's second point."""
    points = np.searchsorted(times, changes.times, "right") - (changes.sizes == SAMPLING)
    return np.cumsum(np.bincount(points, values * changes.weights, len(times) + 2))[: len(times)]


def _variation(values: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(abs(np.diff(values))))
