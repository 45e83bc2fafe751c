"""Functions of time as logarithms on a grid. Between two points, each is taken to be a power of the time."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.runtime.jit import kernel

IMPOSSIBLE = -1e30
"""The logarithm of zero, kept finite so that rows can be interpolated."""

CELLS_PER_BIN = 4
ARITHMETIC = {"contract", "reassoc", "arcp"}
"""The fast arithmetic that keeps infinities."""

_LEAST_RISE = 1e-9
_FIRST_BIN_REFINEMENT = 3


class Grid(NamedTuple):
    """Times from 0 to the number of bins. A bin's edge is listed twice, once with the clocks of each side."""

    log_times: np.ndarray
    bins: np.ndarray


def make_grid(bins: int) -> Grid:
    first = np.linspace(0.15, 1, _FIRST_BIN_REFINEMENT * CELLS_PER_BIN + 1) ** 3
    later = np.arange(1, bins)[:, None] + np.linspace(0, 1, CELLS_PER_BIN + 1)
    owners = np.repeat(np.arange(bins), [len(first)] + [CELLS_PER_BIN + 1] * (bins - 1))
    return Grid(np.log(np.append(first, later)), owners)


def running_integral(log_density: np.ndarray, spans: np.ndarray) -> np.ndarray:
    out = np.empty(len(log_density))
    integrate_sum(out, log_density[None].copy(), 1, spans.copy(), np.empty((2, len(out))))
    return out


@kernel(fastmath=True)
def integrate_sum(
    out: np.ndarray, terms: np.ndarray, used: int, spans: np.ndarray, scratch: np.ndarray
) -> None:
    """Set ``out`` to the log of the running integral of the sum of the exponentials of the terms."""
    density, total, points = scratch[0], scratch[1], len(out)
    for p in range(points):
        density[p], total[p] = IMPOSSIBLE, 0.0
    for term in range(used):
        for p in range(points):
            density[p] = max(density[p], terms[term, p])
    if density[0] < IMPOSSIBLE / 2:
        for p in range(points):
            out[p] = IMPOSSIBLE
        return
    if used > 1:
        for term in range(used):
            for p in range(points):
                total[p] += _rough_exp(terms[term, p] - density[p])
        for p in range(points):
            density[p] += math.log(total[p])
    for p in range(points - 1):  # The mean of the density over each cell, relative to its larger end.
        rise = abs(density[p + 1] - density[p]) + 1e-6
        total[p] = spans[p] * (1 - _rough_exp(-rise)) / rise
    out[0] = density[0] - math.log(max((density[1] - density[0]) / spans[0], 1.0))
    for p in range(points - 1):
        if spans[p] == 0:
            out[p + 1] = out[p]
        else:
            gap = max(density[p], density[p + 1]) - out[p]
            rise = math.log(1 + total[p] * math.exp(gap)) if gap < 40 else gap + math.log(total[p])
            out[p + 1] = out[p] + max(rise, _LEAST_RISE)


@kernel(fastmath=True)
def _rough_exp(x: float) -> float:
    """exp(x) for x <= 0 to about six decimals, in operations that fill vector lanes."""
    z = max(x, -30.0) / 64
    y = 1 + z * (1 + z * (1 / 2 + z * (1 / 6)))
    for _ in range(6):
        y *= y
    return y


@kernel(fastmath=ARITHMETIC)
def value_at(table: np.ndarray, row: int, cell: int, fraction: float) -> float:
    r, p = np.uint64(row), np.uint64(cell)  # Unsigned indices spare the test for negative ones.
    return table[r, p] + fraction * (table[r, p + np.uint64(1)] - table[r, p])


@kernel(fastmath=ARITHMETIC)
def time_at(log_times: np.ndarray, position: float) -> float:
    """The time at a cell plus a fraction."""
    p = min(max(int(position), 0), len(log_times) - 2)
    return math.exp(log_times[p] + (position - p) * (log_times[p + 1] - log_times[p]))
