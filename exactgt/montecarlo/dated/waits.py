"""A dated history as a list of waits, in a form that suits every model.

A wait lasts from one change in the number of lineages to the next, and ends in a merger or in the taking of
samples. What is stored is its *effort*: its length times the total rate of events under the driving value.
Another model divides the efforts by its own rates. Between two ages of the sample it then scales the lengths
to fill that gap. So the events move with the parameters as the posterior does, and the weights stay even.

T(h) is the density of the history in these coordinates. At a constant size, the part older than every sample
then has its times integrated out exactly, as in an undated history.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from exactgt.coalescent import Coalescent, Model
from exactgt.coalescent.size_kernels import MOST_LOG_SPEED, speed_at
from exactgt.genetree import AnyGenetree, checked_tree
from exactgt.montecarlo.clock.grid import ARITHMETIC
from exactgt.montecarlo.rates import MergerRates
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel

WAIT = np.dtype([("size", np.int32), ("mutations", np.int32), ("effort", np.float32)])
"""``size`` is that of the merger, or one of the two marks below. ``mutations`` fall during the wait."""
PADDING, SAMPLING = 0, -1

# An age this many times the wait for a merger leaves that wait three digits.
_MOST_WAITS_AN_AGE = 1e13


class DatedRates(NamedTuple):
    """A model and a sample's ages, as kernels need them."""

    rate: float
    merging: np.ndarray
    """q_n, the total rate of mergers among n lineages."""
    log_rates: np.ndarray
    """log λ(n, k)."""
    pieces: np.ndarray
    """The rows of the size history's ``Pieces``, and then the logs of their speeds."""
    ages: np.ndarray
    """The distinct ages, in coalescent units."""
    counts: np.ndarray
    """The number of sequences of each age."""

    @classmethod
    def of(cls, tree: AnyGenetree, model: Model) -> "DatedRates":
        assert tree.ages
        checked_tree(tree, dated=True, any_unit=model.clock is not None)
        ages, counts = map(np.array, zip(*tree.ages.totals, strict=True))
        pieces = model.sizes.pieces.table
        rates = _merger_rates(model.measure, tree.n)
        return cls(float(model.rate), *rates, pieces, ages / model.time_scale, counts)

    @property
    def can_resolve_times(self) -> bool:
        """Whether floats can tell apart the mergers at each age. If not, every history gets the weight 0."""
        starts, speeds, growths = self.pieces[:3, np.searchsorted(self.pieces[0], self.ages, "right") - 1]
        speeds = speeds * np.exp((growths * (self.ages - starts)).clip(max=MOST_LOG_SPEED))
        lineages = (self.counts + 1).clip(max=len(self.merging) - 1)
        return bool((self.merging[lineages] * speeds * self.ages).max() < _MOST_WAITS_AN_AGE)


@lru_cache(maxsize=8)
def _merger_rates(measure: Coalescent, n: int) -> tuple[np.ndarray, np.ndarray]:
    rates = MergerRates.of(measure, n, n)
    return rates.totals, rates.logs


class DatedWeigher:
    """Gives log T(h) under each of some models, for the histories of a dated sample."""

    def __init__(self, models: Sequence[Model], tree: AnyGenetree) -> None:
        self._rates = [DatedRates.of(tree, model) for model in models]

    @property
    def work(self) -> Work:
        """What one wait takes."""
        return Work(weighed_wait=len(self._rates))

    def __call__(self, waits: np.ndarray) -> np.ndarray:
        """By history and model."""
        logs = np.full((len(waits), len(self._rates)), -np.inf)
        for index, rates in enumerate(self._rates):
            if rates.can_resolve_times:
                logs[:, index] = _place_waits(waits, rates, np.empty((0, 0)))
        return logs


def end_times(waits: np.ndarray, rates: DatedRates) -> np.ndarray:
    """The time at which each wait ends under a model. Padding repeats the last time."""
    ends = np.zeros(waits.shape)
    _place_waits(waits, rates, ends)
    return np.maximum.accumulate(ends, axis=1)


def event_times(
    sizes: np.ndarray, waits: np.ndarray, rates: DatedRates, rng: np.random.Generator
) -> np.ndarray:
    """One draw of each event's time, by history. The mutations of a wait fall uniformly within it."""
    ends, counts = end_times(waits, rates), (waits["mutations"] + (waits["size"] > 1)).ravel()
    lengths = np.repeat(np.diff(ends, axis=1, prepend=rates.ages[0]), counts)
    times, happens = np.repeat(ends[:, -1:], sizes.shape[1], axis=1), sizes > 0
    times[happens] = np.repeat(ends, counts) - lengths * rng.random(len(lengths)) * (sizes[happens] == 1)
    return np.sort(times, axis=1)


def lineages_during(waits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The number of lineages during each wait; 0 for padding."""
    sizes = waits["size"]
    changes = np.where(sizes == SAMPLING, counts[np.cumsum(sizes == SAMPLING, axis=1)], 1 - sizes)
    return (counts[0] + np.cumsum(changes, axis=1) - changes) * (sizes != PADDING)


@kernel(fastmath=ARITHMETIC, inline="always")
def _gap_terms(rates: DatedRates, gap: int) -> tuple[float, float]:
    """The speed in the middle of the gap after an age, and the least total rate, which is one event a gap."""
    start, end = rates.ages[gap], rates.ages[gap + 1]
    return speed_at(rates.pieces, (start + end) / 2)[0], 1 / (end - start)


@kernel(fastmath=ARITHMETIC)
def _place_waits(waits: np.ndarray, rates: DatedRates, ends: np.ndarray) -> np.ndarray:
    """Return log T(h) for each history, and fill in ``ends`` unless it is empty."""
    rate, merging, log_rates, pieces, ages, counts = rates
    gaps, logs, scales = len(ages) - 1, np.full(len(waits), -np.inf), np.empty(waits.shape[1])
    speeds, floors = np.empty(gaps), np.empty(gaps)
    for gap in range(gaps):
        speeds[gap], floors[gap] = _gap_terms(rates, gap)
    log_floors, log_rate = np.log(floors).sum(), math.log(rate) if rate else -np.inf
    for h in range(len(waits)):
        if waits[h, 0]["size"] == PADDING:
            continue
        lineages, gap, time, log, product, mutations = counts[0], 0, ages[0], log_floors, 1.0, 0
        (speed, _, elapsed), scaled, stretch = speed_at(pieces, time), 0, 1.0
        for w in range(waits.shape[1]):
            size, count, effort = waits[h, w]["size"], waits[h, w]["mutations"], waits[h, w]["effort"]
            if size == PADDING:
                break
            if gap < gaps and w == scaled:  # The waits of a new gap are scaled together.
                left, total = lineages, 0.0
                while scaled == w or waits[h, scaled - 1]["size"] != SAMPLING:
                    scales[scaled] = 1 / (left * rate + merging[left] * speeds[gap] + floors[gap])
                    total += scales[scaled] * waits[h, scaled]["effort"]
                    left, scaled = left + 1 - waits[h, scaled]["size"], scaled + 1
                stretch = 1 / (floors[gap] * total)
            scale = scales[w] * stretch if gap < gaps else 1 / (lineages * rate + merging[lineages] * speed)
            time = ages[gap + 1] if size == SAMPLING else time + scale * effort
            speed, log_speed, later = speed_at(pieces, time)
            log -= lineages * rate * scale * effort + merging[lineages] * (later - elapsed)
            elapsed, mutations = later, mutations + count
            if count or not 1e-100 < product < 1e100:
                log, product = log + math.log(product) + count * math.log(scale), 1.0
            product *= scale
            if size == SAMPLING:
                gap += 1
                lineages += counts[gap]
            else:
                log += log_speed + (log_rates[lineages, size] if size < log_rates.shape[1] else -np.inf)
                lineages -= size - 1
            if len(ends):
                ends[h, w] = time
        log += math.log(product) + (mutations * log_rate if mutations else 0.0)
        logs[h] = log if log < np.inf else -np.inf
    return logs


@kernel(fastmath=ARITHMETIC)
def write_waits(sizes: np.ndarray, times: np.ndarray, rates: DatedRates, waits: np.ndarray) -> np.ndarray:
    """Turn timed events into waits, and return the log of each history's ∏ r ∏ λν exp(−∫ r_n dt)."""
    rate, merging, log_rates, pieces, ages, counts = rates
    gaps, logs = len(ages) - 1, np.full(len(sizes), -np.inf)
    speeds, floors = np.empty(gaps), np.empty(gaps)
    for gap in range(gaps):
        speeds[gap], floors[gap] = _gap_terms(rates, gap)
    log_rate = math.log(rate) if rate else -np.inf
    for h in range(len(sizes)):
        lineages, gap, time, log, e, w, mutations = counts[0], 0, ages[0], 0.0, 0, 0, 0
        speed, _, elapsed = speed_at(pieces, time)
        while e < sizes.shape[1] and sizes[h, e]:
            size = SAMPLING if gap < gaps and times[h, e] >= ages[gap + 1] else sizes[h, e]
            if size == 1:
                log, mutations, e = log + log_rate, mutations + 1, e + 1
                continue
            end = ages[gap + 1] if size == SAMPLING else times[h, e]
            others = (
                merging[lineages] * speeds[gap] + floors[gap] if gap < gaps else merging[lineages] * speed
            )
            waits[h, w]["size"], waits[h, w]["mutations"] = size, mutations
            waits[h, w]["effort"] = (end - time) * (lineages * rate + others)
            speed, log_speed, later = speed_at(pieces, end)
            log -= lineages * rate * (end - time) + merging[lineages] * (later - elapsed)
            time, elapsed, mutations, w = end, later, 0, w + 1
            if size == SAMPLING:
                gap += 1
                lineages += counts[gap]
            else:
                log, lineages, e = log + log_speed + log_rates[lineages, size], lineages - size + 1, e + 1
        if w:
            logs[h] = log
    return logs
