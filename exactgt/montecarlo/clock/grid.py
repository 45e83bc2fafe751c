"""Functions of time as logarithms on a grid. Between two points, each is taken to be a power of the time."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.runtime.jit import kernel

IMPOSSIBLE = -1e30
"""The logarithm of zero, kept finite so that rows can be interpolated."""

ARITHMETIC = {"contract", "reassoc", "arcp"}
"""The fast arithmetic that keeps infinities."""

# An integral rises at least this much in each cell, so that every time can be drawn.
_LEAST_RISE = 1e-9
_LOG_2 = math.log(2)
_BITS_OF_ROOT_HALF = 0x3FE6A09E667F3BCD


class ReachGrid(NamedTuple):
    """The points of a table, with two at each jump. A position is a cell and a fraction of it."""

    log_times: np.ndarray
    """The log of the coordinate in which the event weights are densities."""
    times: np.ndarray
    """The model's time at each point, or about that."""

    @property
    def spans(self) -> np.ndarray:
        return np.diff(self.log_times)


@kernel(fastmath=ARITHMETIC)
def value_at(table: np.ndarray, row: int, cell: int, fraction: float) -> float:
    r, p = np.uint64(row), np.uint64(cell)  # Unsigned indices spare the test for negative ones.
    return table[r, p] + fraction * (table[r, p + np.uint64(1)] - table[r, p])


@kernel(fastmath=ARITHMETIC)
def interpolated(values: np.ndarray, position: float) -> float:
    p = min(max(int(position), 0), len(values) - 2)
    return values[p] + (position - p) * (values[p + 1] - values[p])


@kernel(fastmath=True)
def lane_exp(x: float) -> float:
    """exp(x) to eight digits for |x| <= 700, in operations that fill vector lanes."""
    x = min(max(x, -700.0), 700.0)
    power = np.floor(x / _LOG_2 + 0.5)
    r = x - power * _LOG_2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r / 5040))))))
    # Adding 2⁵² leaves the biased exponent in the lowest bits.
    return series * np.int64(np.float64(power + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)


@kernel(fastmath=True)
def lane_log(x: float) -> float:
    """log(x) to eight decimals for a positive x, in operations that fill vector lanes."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _BITS_OF_ROOT_HALF) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    square = s * s
    return (
        s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9))))) + power * _LOG_2
    )


@kernel(fastmath=True, _nrt=False)
def integrate(
    out: np.ndarray, density: np.ndarray, spans: np.ndarray, scratch: np.ndarray, goes_on: bool
) -> None:
    """Set ``out`` to the log of the running integral of a log density, from ``out[0]`` if it ``goes_on``.

    The integral is carried in units of the highest density so far, which needs no logarithm in the one loop
    that cannot use vector lanes. ``scratch`` has four rows.
    """
    cells, units, decays, pieces, carried = len(spans), scratch[0], scratch[1], scratch[2], scratch[3]
    level = out[0]
    if not goes_on:  # Before the first point, the density is taken to follow the same power of time.
        level = density[0] - math.log(max((density[1] - density[0]) / spans[0], 1.0))
    if level < IMPOSSIBLE / 2:
        for p in range(cells + 1):
            out[p] = IMPOSSIBLE
        return
    highest = level
    for p in range(cells + 1):
        highest = density[p] if density[p] > highest else highest
        units[p] = highest
    for p in range(cells):
        decays[p] = lane_exp(units[p] - units[p + 1])
    for p in range(cells):
        rise = abs(density[p + 1] - density[p]) + 1e-6
        top = lane_exp(max(max(density[p], density[p + 1]) - units[p + 1], -600.0))
        pieces[p] = spans[p] * top * (1 - lane_exp(-rise)) / rise
    total = lane_exp(level - units[0])
    for p in range(cells):
        carried[p] = total
        total = total * decays[p] + (pieces[p] + 1e-300)
    for p in range(cells):
        gain = lane_log(decays[p] + pieces[p] / carried[p]) + (units[p + 1] - units[p])
        pieces[p] = max(gain, _LEAST_RISE) if spans[p] > 0 else 0.0
    for p in range(cells):
        out[p] = level
        level += pieces[p]
    out[cells] = level


@kernel()
def integrate_rows(densities: np.ndarray, spans: np.ndarray) -> np.ndarray:
    out, scratch = np.empty_like(densities), np.empty((4, densities.shape[1]))
    for row in range(len(out)):
        integrate(out[row], densities[row], spans, scratch, False)
    return out
