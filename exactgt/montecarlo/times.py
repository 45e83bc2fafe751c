"""The times of a history's events, given their order."""

import math

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.timing import ConstantTiming
from exactgt.coalescent.timing.histories import keep_waits
from exactgt.montecarlo.histories import lineages_before
from exactgt.montecarlo.weighing import timing_of
from exactgt.runtime.jit import kernel

FINE_LEVEL = 4
"""On a grid of this level, drawn times are biased by under a thousandth. Tuning can do with level 0."""


def draw_times(
    model: Model, n: int, sizes: np.ndarray, rng: np.random.Generator, level: int = 0
) -> np.ndarray:
    """One draw of each event's time, by history. Padding repeats the last time."""
    timing, waits = timing_of(model, n), rng.standard_exponential(sizes.shape) * (sizes > 0)
    if isinstance(timing, ConstantTiming):
        return np.cumsum(waits / timing.total_rates[lineages_before(sizes, n).clip(2)], axis=1)
    grid = timing.grid(int((sizes == 1).sum(axis=1).max()), level)
    times = grid.times[::-1].copy()
    beyond = max(times[-1], 1e-300) * np.array([1 + 1e-9, 2])  # Past the grid, the last hazard goes on.
    times = np.append(times, beyond)
    elapsed = np.append(model.sizes.elapsed(times[:-2]), np.zeros(2))
    elapsed[-2:] = elapsed[-3] + grid.speeds[0] * (beyond - times[-3])
    arrays = (
        grid.panel_speeds,
        grid.operators,
        grid.first_operator,
        times,
        elapsed,
        grid.leaving,
        grid.merging,
    )
    _spend_waits(sizes, waits, *arrays)
    return waits


@kernel()
def _spend_waits(
    sizes: np.ndarray, waits: np.ndarray, speeds: np.ndarray, operators: np.ndarray,
    first_operator: np.ndarray, times: np.ndarray, elapsed: np.ndarray, leaving: np.ndarray,
    merging: np.ndarray,
) -> None:  # fmt: skip
    """Turn exponential waits into times.

    With V the chance of the rest of the history, the next event has not come by time t with a chance in
    proportion to V(t) exp(−∫ r_n dt). Its hazard is taken to be constant between two points of the grid.
    """
    panels, order = speeds.shape
    values, log_units = np.empty((sizes.shape[1], panels * order)), np.empty((sizes.shape[1], panels))
    for h in range(len(sizes)):
        keep_waits(sizes[h], speeds, operators, first_operator, values, log_units)
        lineages, cell, fraction, time = len(merging) - 1, 0, 0.0, 0.0
        for e in range(sizes.shape[1]):
            wait = waits[h, e]
            while sizes[h, e]:
                span = times[cell + 1] - times[cell]
                hazard = leaving[lineages] * span + merging[lineages] * (elapsed[cell + 1] - elapsed[cell])
                point = panels * order - 1 - cell
                if point > 0 and min(values[e, point], values[e, point - 1]) > 0:
                    hazard += math.log(values[e, point] / values[e, point - 1])
                    hazard += log_units[e, point // order] - log_units[e, (point - 1) // order]
                if hazard * (1 - fraction) > wait or cell == len(times) - 2:
                    fraction += wait / hazard
                    time, lineages = times[cell] + fraction * span, lineages - sizes[h, e] + 1
                    break
                cell, fraction, wait = cell + 1, 0.0, wait - max(hazard, 0.0) * (1 - fraction)
            waits[h, e] = time
