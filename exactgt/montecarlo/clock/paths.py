"""The mean course of some histories in time, and the bins of time that suit it."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.histories import lineages_before

_FINE_STEPS = 400
_FEWEST_BINS, _MOST_BINS = 20, 400
_STEP_VARIANCE = 1.0
_BINS_FOR_CROWDS = 0.7
_EVENTS_FOR_A_MEAN = 60_000


class MeanPath(NamedTuple):
    """Means over the histories that have not yet ended, by time. Those after ``lineages`` are integrals."""

    times: np.ndarray
    lineages: np.ndarray
    slope: np.ndarray
    """Of the growth of r_n with n."""
    killing: np.ndarray
    """The log cost of keeping one more lineage: the slope, less what it adds to the mergers' rates."""
    ending: np.ndarray
    """The log cost of a history that lasts this long, whatever its lineages."""
    events: np.ndarray
    sensitivity: np.ndarray
    """The events, each counted by how strongly its clock follows the slope."""


def mean_path(
    sizes: np.ndarray, totals: np.ndarray, log_rates: np.ndarray, rng: np.random.Generator, aligned: bool
) -> MeanPath:
    """Give histories their waiting times, from r_n and the log rates by survivors and size."""
    n = len(totals) - 1
    copies = int(np.clip(_EVENTS_FOR_A_MEAN // sizes.shape[1], 100, 2000))
    sizes = sizes[np.arange(copies) % len(sizes)]
    before = lineages_before(sizes, n).clip(2)
    waits = rng.standard_exponential(sizes.shape) / totals[before] * (sizes > 0)
    if aligned:
        leading = np.arange(sizes.shape[1]) <= sizes.argmax(axis=1)[:, None]
        spans = (waits * leading).sum(axis=1, keepdims=True)
        waits = np.where(leading, waits * spans.mean() / spans, waits)
    times = np.cumsum(waits, axis=1)
    early, late = 1 / totals[n], np.quantile(times[:, -1], 0.98)
    edges = early * np.expm1(np.linspace(0, math.log1p(late / early), _FINE_STEPS + 1))
    real = sizes > 0
    k, m, ends, starts = sizes[real], before[real], times[real], (times - waits)[real]
    cell_at_end, cell_at_start = np.searchsorted(edges, ends), np.searchsorted(edges, starts)

    def summed(values: np.ndarray | None, cells: np.ndarray) -> np.ndarray:
        """The sum over the events up to each time."""
        return np.cumsum(np.bincount(cells, values, _FINE_STEPS + 2))[:-1]

    def held(values: np.ndarray | None) -> np.ndarray:
        """The sum over the events that are awaited at each time."""
        return summed(values, cell_at_start) - summed(values, cell_at_end)

    def integral(values: np.ndarray) -> np.ndarray:
        return np.append(0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(edges)))

    alive = held(None).clip(1)
    lineages = np.exp(held(np.log(m)) / alive).clip(2, n)
    levels = np.arange(2, n + 1)
    slopes = np.gradient(totals[2:]) if n > 2 else totals[2:]
    slope = np.interp(lineages, levels, slopes)
    after = (m - k + 1).clip(2)
    pull = log_rates[after + 1, k] - log_rates[after, k]
    pull = np.diff(summed(np.where((m > k) & (abs(pull) < 1e9), pull, 0), cell_at_end)) / alive[:-1]
    killing = integral(slope) - np.append(0, np.cumsum(pull))
    ending = integral(np.interp(lineages, levels, totals[2:]) - (lineages - 1) * slope)
    ending[1:] += np.cumsum((lineages[1:] - 1) * pull)
    events, sensitivity = (summed(each, cell_at_end) / copies for each in (None, (k - 1.0).clip(1, 4) ** 2))
    return MeanPath(edges, lineages, integral(slope), killing, ending, events, sensitivity)


def bin_coordinate(path: MeanPath, most_events: int) -> tuple[np.ndarray, int]:
    """Lay bins so that none is crowded, and the clocks change little within those that hold many events.

    Returns the position in bins of each of the path's times, and the most events that a bin may hold.
    """
    events = path.events
    count, change = np.diff(events), np.diff(path.slope)
    window = np.hanning(41) / np.hanning(41).sum()
    count = np.convolve(count, window, "same")
    need = np.cumsum(np.cbrt(np.convolve(np.diff(path.sensitivity), window, "same") * change**2))
    for_change = need * math.sqrt(need[-1] / (12 * _STEP_VARIANCE))
    for_crowds = np.cumsum(count) / math.sqrt(events[-1]) * _BINS_FOR_CROWDS
    warp = np.append(0, for_change + for_crowds) + np.linspace(0, 1, len(events))
    bins = round(np.clip(warp[-1], _FEWEST_BINS, _MOST_BINS))
    warp *= bins / warp[-1]
    busiest = np.diff(np.interp(np.arange(bins + 1), warp, events)).max()
    return warp, _crowd_limit(max(busiest, most_events / bins))


def _crowd_limit(mean: float) -> int:
    """A limit that a bin with this many events on average passes about once in a thousand times."""
    return 4 * math.ceil((mean + 3.3 * math.sqrt(mean) + 2) / 4)
