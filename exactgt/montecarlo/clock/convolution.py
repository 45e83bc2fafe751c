"""The sum over the mergers of three or more that lead into each state of a block.

With j lineages left, a k-merger comes from j + k − 1 in C(j + k − 1, k) ways. So the sum is a convolution of
the event weights over k! with the states times their factorials. It is done on floats that are scaled at each
point of time, and all the arrays here are over the points of one slice.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.grid import IMPOSSIBLE, lane_exp, lane_log
from exactgt.runtime.jit import kernel

SMALL_MERGERS = 8
"""Larger mergers are seldom drawn, so a draw looks at their sum first and at each of them only if it must.
They also come only from older states, so ``large_mergers`` can sum them for this many states at once."""

# Scaled values lie within this log of 1, so that a product of two is a normal float. Smaller ones are 0.
_LOG_RANGE = 330.0


class ScaledSums(NamedTuple):
    largest: int
    """The largest merger, which is also the most states that a block can have if it passes 2."""
    tilts: np.ndarray
    """A log factor for each lineage that is lost, which makes the smallest and the largest merger equal."""
    merger_units: np.ndarray
    state_units: np.ndarray
    small: np.ndarray
    """The weights of the small mergers, by size and point."""
    large: np.ndarray
    """By point, those of the others, falling in size from ``largest + SMALL_MERGERS``; zero elsewhere."""
    recent: np.ndarray
    """The latest states, by their lost lineages modulo ``SMALL_MERGERS`` and by point."""
    older: np.ndarray
    """The states before those, by point and lost lineages."""
    ahead: np.ndarray
    """The log sums over the large mergers, laid out as ``recent`` is."""


@kernel(fastmath=True)
def scaled_sums(weights: np.ndarray, log_factorials: np.ndarray) -> ScaledSums:
    """``weights`` are the log event weights by size and point."""
    largest, points = len(weights) - 1, weights.shape[1]
    tilts, units, small = np.zeros(points), np.full(points, IMPOSSIBLE), np.zeros((SMALL_MERGERS + 1, points))
    wide = largest + SMALL_MERGERS if largest > SMALL_MERGERS else 0
    large, scaled = np.zeros((points, wide)), np.empty(points)
    if largest > 3 and min(weights[3, 0], weights[largest, 0]) > IMPOSSIBLE / 2:
        for p in range(points):
            rise = weights[largest, p] - log_factorials[largest] - weights[3, p] + log_factorials[3]
            tilts[p] = rise / (largest - 3)
    for k in range(3, largest + 1):
        for p in range(points):
            units[p] = max(units[p], weights[k, p] - log_factorials[k] - (k - 1) * tilts[p])
    for k in range(3, largest + 1):
        into = small[k] if k <= SMALL_MERGERS else scaled
        for p in range(points):
            into[p] = _scaled(weights[k, p] - log_factorials[k] - (k - 1) * tilts[p] - units[p])
        for p in range(points if k > SMALL_MERGERS else 0):
            large[p, wide - k] = scaled[p]
    recent, ahead = np.zeros((SMALL_MERGERS, points)), np.empty((SMALL_MERGERS, points))
    return ScaledSums(
        largest, tilts, units, np.empty(points), small, large, recent, np.zeros((points, wide)), ahead
    )


@kernel(fastmath=True, _nrt=False)
def add_state(sums: ScaledSums, lost: int, logs: np.ndarray, log_orders: float, gaps: np.ndarray) -> None:
    """Add a state to those of its block. Where it would overflow, the unit rises."""
    tilts, units, scaled, overflows = sums.tilts, sums.state_units, sums.recent[lost % SMALL_MERGERS], 0
    for p in range(len(logs) if lost == 0 else 0):
        units[p] = max(logs[p], IMPOSSIBLE / 4) + log_orders
    for p in range(len(logs)):
        gaps[p] = logs[p] + log_orders - lost * tilts[p] - units[p]
        overflows += gaps[p] > _LOG_RANGE
    for p in range(len(logs) if overflows else 0):
        if gaps[p] > _LOG_RANGE:
            factor, units[p], gaps[p] = _scaled(-gaps[p] / 2) ** 2, units[p] + gaps[p], 0.0
            for s in range(SMALL_MERGERS):
                sums.recent[s, p] = _shrunk(sums.recent[s, p], factor)
            older = sums.older[p]
            for s in range(min(lost, len(older))):
                older[s] = _shrunk(older[s], factor)
    for p in range(len(logs)):
        scaled[p] = _scaled(gaps[p])


@kernel(fastmath=True, _nrt=False)
def small_mergers(out: np.ndarray, sums: ScaledSums, lost: int, log_divisor: float) -> None:
    """Set ``out`` to the log sum over the small mergers that end with this many lineages lost."""
    for p in range(len(out)):
        out[p] = 0.0
    for k in range(3, min(lost + 1, sums.largest, SMALL_MERGERS) + 1):
        weights, states = sums.small[k], sums.recent[(lost - k + 1) % SMALL_MERGERS]
        for p in range(len(out)):
            out[p] += weights[p] * states[p]
    _unscale(out, sums, lost, log_divisor)


@kernel(fastmath=True, _nrt=False)
def large_mergers(out: np.ndarray, sums: ScaledSums, lost: int, log_divisor: float) -> None:
    """The same for the large mergers. It must be called for each state in turn that they can lead into."""
    ahead = sums.ahead
    if lost % SMALL_MERGERS == 0:
        for p in range(len(out)):
            states, weights = sums.older[p], sums.large[p, sums.largest - lost :]
            for s in range(SMALL_MERGERS):
                states[lost - SMALL_MERGERS + s] = sums.recent[s, p]
            a = b = c = d = e = f = g = h = 0.0  # Eight sums in registers share each load of a state.
            for s in range(lost):
                x = states[s]
                a, b, c, d = (
                    a + x * weights[s + 7],
                    b + x * weights[s + 6],
                    c + x * weights[s + 5],
                    d + x * weights[s + 4],
                )
                e, f, g, h = (
                    e + x * weights[s + 3],
                    f + x * weights[s + 2],
                    g + x * weights[s + 1],
                    h + x * weights[s],
                )
            ahead[0, p], ahead[1, p], ahead[2, p], ahead[3, p] = a, b, c, d
            ahead[4, p], ahead[5, p], ahead[6, p], ahead[7, p] = e, f, g, h
        for step in range(SMALL_MERGERS):
            _unscale(ahead[step], sums, lost + step, 0.0)
    logs = ahead[lost % SMALL_MERGERS]
    for p in range(len(out)):
        out[p] = logs[p] - log_divisor


@kernel(fastmath=True, _nrt=False)
def _unscale(values: np.ndarray, sums: ScaledSums, lost: int, log_divisor: float) -> None:
    tilts, merger_units, state_units = sums.tilts, sums.merger_units, sums.state_units
    for p in range(len(values)):
        log = lane_log(values[p] + 1e-300) + lost * tilts[p] + merger_units[p] + state_units[p] - log_divisor
        values[p] = log if values[p] > 0 else IMPOSSIBLE


@kernel(fastmath=True)
def _scaled(log: float) -> float:
    return lane_exp(log) if log > -_LOG_RANGE else 0.0


@kernel(fastmath=True)
def _shrunk(value: float, factor: float) -> float:
    return value * factor if value * factor > math.exp(-_LOG_RANGE) else 0.0
