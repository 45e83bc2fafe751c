"""Kernels that weigh single histories.

A history is a row of event sizes, youngest first, padded with 0. A run of m mutations may be written as −m.
"""

import math

import numpy as np

from exactgt.coalescent.timing.grid import ORDER
from exactgt.runtime.jit import Intrinsic, kernel

# A panel's values are scaled back to 1 when they pass this or its inverse, far inside the range of floats.
_RESCALE_AT = 1e40
# This many histories take each number of lineages together, so that its matrices stay in the fastest cache.
_TOGETHER = 32
# The rows that a panel keeps beside its values: the log of their unit, and the older panel's unit over it.
_LOG_UNIT, _OLDER_UNIT = range(2)
_u = np.uint64  # Unsigned indices spare numba's test for negative ones, which would stop vectorisation.

apply_operator = Intrinsic("exactgt.coalescent.timing.vectors", "apply_operator")


def most_mutations(sizes: np.ndarray) -> int:
    return int(((sizes == 1) - sizes.clip(max=0)).sum(axis=1).max())


@kernel()
def sum_over_events(sizes: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """Σ ``tables[lineages, size]`` over each history's events. A size beyond the tables cannot happen."""
    sums = np.zeros((len(sizes), tables.shape[2]))
    for history in range(len(sizes)):
        lineages = len(tables) - 1
        for size in sizes[history]:
            if size == 0:
                break
            if size >= tables.shape[1]:
                for table in range(tables.shape[2]):
                    sums[history, table] = -math.inf
                break
            k, repeats = max(size, 1), max(-size, 1)
            for table in range(tables.shape[2]):
                sums[history, table] += repeats * tables[_u(lineages), _u(k), table]
            lineages -= k - 1
    return sums


@kernel()
def log_waits(
    sizes: np.ndarray, speeds: np.ndarray, operators: np.ndarray, first_operator: np.ndarray
) -> np.ndarray:
    """The log of the integral over each history's times, with every event's rate left out but for ν.

    The operator is applied once for each event, from the oldest. Each panel has its own unit, since the
    values span a vast range in time. The result is NaN where too coarse a grid makes it negative.
    """
    logs = np.empty(len(sizes))
    values, units = np.empty((_TOGETHER, len(speeds), ORDER)), np.empty((_TOGETHER, len(speeds), 2))
    events, lineages = np.empty(_TOGETHER, np.int64), np.empty(_TOGETHER, np.int64)
    for first in range(0, len(sizes), _TOGETHER):
        count = min(_TOGETHER, len(sizes) - first)
        for h in range(count):
            _start(values, units, h)
            events[h], lineages[h] = sizes.shape[1] - 1, 1
        for m in range(2, first_operator[-1] - first_operator[-2]):
            for h in range(count):
                while events[h] >= 0:
                    size = sizes[first + h, events[h]]
                    if lineages[h] + max(size, 1) - 1 > m:
                        break
                    for _ in range(max(-size, 1) if size else 0):
                        _wait(values, units, h, m, size > 1, speeds, operators, first_operator)
                    events[h], lineages[h] = events[h] - 1, m if size else 1
        for h in range(count):
            present = values[h, -1, -1]
            logs[first + h] = math.log(present) + units[h, -1, _LOG_UNIT] if present > 0 else math.nan
    return logs


@kernel()
def keep_waits(
    sizes: np.ndarray, speeds: np.ndarray, operators: np.ndarray, first_operator: np.ndarray,
    kept: np.ndarray, log_units: np.ndarray,
) -> None:  # fmt: skip
    """For one history with no runs, keep the function of time before each event, and its panels' units."""
    values, units = np.empty((1, len(speeds), ORDER)), np.empty((1, len(speeds), 2))
    _start(values, units, 0)
    m = 1
    for event in range(len(sizes) - 1, -1, -1):
        size = sizes[event]
        if size:
            m += size - 1
            _wait(values, units, 0, m, size > 1, speeds, operators, first_operator)
            for panel in range(len(speeds)):
                log_units[event, panel] = units[0, panel, _LOG_UNIT]
                is_served = first_operator[panel] + m < first_operator[panel + 1]
                for i in range(ORDER):
                    kept[event, panel * ORDER + i] = values[0, panel, i] * is_served


@kernel(_nrt=False)
def _start(values: np.ndarray, units: np.ndarray, h: int) -> None:
    for panel in range(values.shape[1]):
        units[h, panel, _LOG_UNIT], units[h, panel, _OLDER_UNIT] = 0.0, 1.0
        for i in range(ORDER):
            values[h, panel, i] = 1.0


@kernel(_nrt=False, fastmath={"contract", "reassoc"})
def _wait(
    values: np.ndarray, units: np.ndarray, h: int, m: int, merges: bool, speeds: np.ndarray,
    operators: np.ndarray, first_operator: np.ndarray,
) -> None:  # fmt: skip
    """Apply the operator for m lineages to one history's values."""
    carried, row = 0.0, _u(h)
    for panel in range(len(speeds)):
        matrix = _u(first_operator[panel] + m)
        if matrix >= first_operator[panel + 1]:
            continue
        for i in range(_u(ORDER if merges else 0)):
            values[row, panel, i] *= speeds[panel, i]
        carried *= units[row, panel, _OLDER_UNIT]
        apply_operator(values, h * len(speeds) + panel, operators[matrix], carried)
        scale = abs(values[row, panel, 0]) + abs(values[row, panel, ORDER - 1])
        if scale > _RESCALE_AT or 0 < scale < 1 / _RESCALE_AT:
            for i in range(ORDER):
                values[row, panel, i] /= scale
            units[row, panel, _LOG_UNIT] += math.log(scale)
            for each in range(max(panel, 1), min(panel + 2, len(speeds))):
                gap = units[row, each - 1, _LOG_UNIT] - units[row, each, _LOG_UNIT]
                units[row, each, _OLDER_UNIT] = math.exp(min(gap, 500.0))
        carried = values[row, panel, ORDER - 1]
