"""Kernels that weigh single histories. A history is a row of event sizes, youngest first, padded with 0."""

import math

import numpy as np

from exactgt.runtime.jit import kernel

# A panel's values are scaled back to 1 when they pass this or its inverse, far inside the range of floats.
_RESCALE_AT = 1e40
_u = np.uint64  # Unsigned indices spare numba's test for negative ones, which would stop vectorisation.


@kernel()
def sum_over_events(sizes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Σ ``table[lineages, size]`` over each history's events. A size beyond the table cannot happen."""
    sums = np.zeros(len(sizes))
    for history in range(len(sizes)):
        lineages = len(table) - 1
        for size in sizes[history]:
            if size == 0:
                break
            sums[history] += table[lineages, size] if size < table.shape[1] else -math.inf
            lineages -= size - 1
    return sums


@kernel(fastmath={"contract"})
def log_waits(
    sizes: np.ndarray, speeds: np.ndarray, operators: np.ndarray, first_operator: np.ndarray
) -> np.ndarray:
    """The log of the integral over each history's times, with every event's rate left out but for ν.

    The operator is applied once for each event, from the oldest. Each panel has its own unit, since the
    values span a vast range in time. The result is NaN where too coarse a grid makes it negative.
    """
    panels, order = speeds.shape
    logs, matrices = np.empty(len(sizes)), operators.reshape(-1)
    values, inflow = np.empty((panels, order)), np.empty(order + 1)
    log_units, older_units = np.empty(panels), np.empty(panels)
    for history in range(len(sizes)):
        values[:], log_units[:], older_units[:] = 1.0, 0.0, 1.0
        lineages, oldest = 1, 0
        for size in sizes[history, ::-1]:
            if size == 0:
                continue
            lineages += size - 1
            while first_operator[oldest] + lineages >= first_operator[oldest + 1]:
                oldest += 1
            carried = 0.0
            for panel in range(oldest, panels):
                for i in range(_u(order)):
                    inflow[i] = values[panel, i] * (speeds[panel, i] if size > 1 else 1.0)
                inflow[order] = carried * older_units[panel]
                _apply(
                    inflow, matrices, (first_operator[panel] + lineages) * (order + 1) * order, values[panel]
                )
                scale = abs(values[panel, 0]) + abs(values[panel, order - 1])
                if scale > _RESCALE_AT or 0 < scale < 1 / _RESCALE_AT:
                    values[panel] /= scale
                    log_units[panel] += math.log(scale)
                    for each in range(max(panel, 1), min(panel + 2, panels)):
                        older_units[each] = math.exp(min(log_units[each - 1] - log_units[each], 500.0))
                carried = values[panel, order - 1]
        logs[history] = math.log(values[-1, -1]) + log_units[-1] if values[-1, -1] > 0 else math.nan
    return logs


@kernel(fastmath={"contract"}, inline="always")
def _apply(inflow: np.ndarray, matrices: np.ndarray, first: int, into: np.ndarray) -> None:
    """Set ``into`` to the inflow times the matrix that starts at this place. The order is a multiple of 4."""
    order = len(into)
    for i in range(_u(order)):
        into[i] = inflow[order] * matrices[_u(first + order * order) + i]
    for point in range(0, order, 4):
        a, b, c, d = inflow[point], inflow[point + 1], inflow[point + 2], inflow[point + 3]
        row, width = _u(first + point * order), _u(order)
        for i in range(width):
            near, far = row + i, row + i + width + width
            into[i] += (a * matrices[near] + b * matrices[near + width]) + (
                c * matrices[far] + d * matrices[far + width]
            )
