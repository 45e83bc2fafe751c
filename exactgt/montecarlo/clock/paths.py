"""The mean course of some histories in time, and the divisions of time that suit it."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.coalescent.sizes import SizeHistory
from exactgt.montecarlo.clock.grid import ReachGrid

# Counts on the fine axis of a path are smoothed over this many of its steps.
_WINDOW = np.hanning(81) / np.hanning(81).sum()

# Bins: their bounds, the variance that steps in the event weights may add before the order is integrated
# over, and the bins for each square root of the events, which balances the number of bins and their crowds.
_FEWEST_BINS, MOST_BINS, _STEP_VARIANCE, _BINS_FOR_CROWDS = 20, 400, 1.0, 0.7

# Cells of a grid in the model's own time: for each factor of e in time, for each square root of the events,
# and the variance that cells may add by being too long. Together they keep a table's own noise near 0.1.
_CELLS_FOR_DECADES, _CELLS_FOR_EVENTS, _CELL_VARIANCE, _MOST_CELLS = 3.0, 3.0, 0.1, 1500


class MeanPath(NamedTuple):
    """Means over the histories that have not yet ended, by time. Those after ``lineages`` are integrals."""

    times: np.ndarray
    lineages: np.ndarray
    killing: np.ndarray
    """The log cost of keeping one more lineage: the slope of r_n in n, less what it adds to mergers'
    rates."""
    ending: np.ndarray
    """The log cost of a history that lasts this long, whatever its lineages."""
    change: np.ndarray
    """How much the log weight of a pair merger has changed, up or down."""
    events: np.ndarray
    sensitivity: np.ndarray
    """The mergers, each counted by the square of how strongly its weight follows that change."""
    merging: np.ndarray
    """How many mergers a lineage has taken part in."""
    usual: int
    """How many of the times come before nearly all the histories have ended. The rest make a long tail."""

    def for_change(self, variance: float) -> np.ndarray:
        """The divisions up to each time that keep the variance from weights that change within them.

        A division of length h adds (slope × h)² / 12 for each merger in it. The cube root is the best split.
        """
        mergers = np.convolve(np.diff(self.sensitivity), _WINDOW, "same")
        need = np.append(0, np.cumsum(np.cbrt(mergers * np.diff(self.change) ** 2)))
        return need * math.sqrt(need[-1] / (12 * variance))

    def for_events(self) -> np.ndarray:
        """The square root of the number of events, spread over time as they are."""
        smoothed = np.convolve(np.diff(self.events), _WINDOW, "same")
        return np.append(0, np.cumsum(smoothed)) / math.sqrt(self.events[-1])


def usual_points(events: float) -> float:
    """About how many points a table has, for forecasts that are made before any path is known."""
    return 22 * math.sqrt(events) + 20


def bin_edges(path: MeanPath, most_events: int) -> tuple[np.ndarray, int]:
    """Lay bins so that none is crowded, and the weights change little within those that hold many mergers.

    Returns the times of their edges, and the most events that a bin may hold.
    """
    warp = (path.for_change(_STEP_VARIANCE) + _BINS_FOR_CROWDS * path.for_events())[: path.usual]
    warp += np.linspace(0, 1, path.usual)
    bins = round(np.clip(warp[-1], _FEWEST_BINS, MOST_BINS))
    edges = np.interp(np.linspace(0, warp[-1], bins + 1), warp, path.times[: path.usual])
    busiest = max(np.diff(np.interp(edges, path.times, path.events)).max(), most_events / bins)
    # A Poisson count passes this limit about once in a thousand times.
    return edges, 4 * math.ceil((busiest + 3.3 * math.sqrt(busiest) + 2) / 4)


def timed_grid(paths: list[MeanPath], history: SizeHistory) -> ReachGrid:
    """A grid in the model's own time that suits all the paths, with two points at each jump in the size."""
    first, last = min(path.times[1] for path in paths), max(path.times[-1] for path in paths)
    logs = np.linspace(math.log(first), math.log(last), 4 * _MOST_CELLS)
    needs = [path.for_change(_CELL_VARIANCE) + _CELLS_FOR_EVENTS * path.for_events() for path in paths]
    steps = [
        np.diff(np.interp(np.exp(logs), path.times, need)) for path, need in zip(paths, needs, strict=True)
    ]
    warp = np.append(0, np.cumsum(np.max(steps, axis=0))) + _CELLS_FOR_DECADES * (logs - logs[0])
    cells = math.ceil(min(warp[-1], _MOST_CELLS))
    times = np.exp(np.interp(np.linspace(0, warp[-1], cells + 1), warp, logs))
    jumps = np.array(history.breakpoints, float)
    jumps = jumps[(jumps > times[0]) & (jumps < times[-1])]
    times = np.sort(np.append(np.union1d(times, jumps), jumps))
    return ReachGrid(np.log(times), times)
