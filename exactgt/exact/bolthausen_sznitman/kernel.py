"""The compiled step of the Bolthausen–Sznitman engine. Its inner loops run over the points of one panel."""

import math
from typing import Any

import numpy as np

from exactgt.exact.bolthausen_sznitman.rows import Rows
from exactgt.exact.bolthausen_sznitman.rules import GROUP, STAGES
from exactgt.runtime.jit import kernel

UNIT, LARGEST, MESSAGE = range(3)
"""A row's powers of two: the unit of its values, and the sizes of its largest value and of its message."""

# A value this far below its unit is set to 0, before it becomes a subnormal float and slows the arithmetic.
_NEGLIGIBLE = 1e-280
_FUSED = {"contract", "nsz"}
# Unsigned indices spare numba the test for negative ones, which would stop loops from vectorising.
_u = np.uint64


@kernel(fastmath=_FUSED)
def solve_rows(first: int, end: int, rows: Rows, state: Any, panel: Any, series: Any) -> None:
    """Replace these rows' values by those at the points of the next panel."""
    values, exponents, last_mergers = state
    solvers, decay, halvings, ending = panel
    ratios, weights = series
    first_state, first_term, source, message = rows.first_state, rows.first_term, rows.source, rows.message
    most_terms = 0
    for row in range(first, end):
        most_terms = max(most_terms, first_term[row + 1] - first_term[row])
    factors, sources = np.empty(most_terms * STAGES), np.empty(most_terms, np.int64)
    sums, inflow = np.empty(len(ratios) * STAGES), np.empty(len(decay))

    for row in range(first, end):
        width, terms = first_state[row + 1] - first_state[row], first_term[row + 1] - first_term[row]
        if width == 0:
            continue
        # A row of width 1 has empty sources, which cancel the decay.
        unit = exponents[row, LARGEST]
        for term in range(first_term[row], first_term[row + 1]):
            from_source = exponents[source[term], LARGEST] - halvings if width > 1 else 0
            unit = max(unit, exponents[message[term], MESSAGE] + from_source)
        for t in range(terms):
            term = first_term[row] + t
            from_source = exponents[source[term], UNIT] - halvings if width > 1 else 0
            factor = rows.ways[term] * _power_of_two(exponents[message[term], UNIT] + from_source - unit)
            here, there = _u(t * STAGES), _u(first_state[message[term]] * STAGES)
            for i in range(_u(len(decay))):
                factors[here + i] = factor * values[there + i] * (decay[i] if width > 1 else 1.0)
            sources[t] = first_state[source[term]]

        if width > 1:
            sums[:] = 0
        carried, largest, last = _power_of_two(exponents[row, UNIT] - unit), 0.0, 0.0
        for j in range(width, 0, -1):
            at = _u((first_state[row] + j - 1) * STAGES)
            for point in range(STAGES):
                inflow[point] = 0
            for t in range(terms if j > 1 else 0):
                _add_product(inflow, factors, _u(t * STAGES), values, _u((sources[t] + j - 2) * STAGES))
            for t in range(terms if width == 1 else 0):
                for i in range(_u(len(decay))):
                    inflow[i] += factors[_u(t * STAGES) + i]
            if j < width:
                _add_mergers(inflow, values, at + _u(STAGES), sums, ratios, weights)
            before = carried * values[at + _u(STAGES - 1)]
            before = before if abs(before) > _NEGLIGIBLE else 0.0
            _integrate(inflow, before, solvers, _u((j - 1) * (STAGES + 1) * STAGES), values, at)
            last = abs(values[at + _u(STAGES - 1)])
            largest = max(largest, last)

        ended = 0.0
        for point in range(STAGES):
            ended += ending[point] * inflow[point]
        last_mergers[row] = ended
        exponents[row, UNIT] = unit
        exponents[row, LARGEST] = unit + math.frexp(largest)[1]
        exponents[row, MESSAGE] = unit + math.frexp(last)[1]


@kernel(fastmath=_FUSED)
def _add_product(inflow: np.ndarray, left: np.ndarray, here: Any, right: np.ndarray, there: Any) -> None:
    # With a constant length, a loop this short would be unrolled instead of vectorised.
    for i in range(_u(len(inflow))):
        inflow[i] += left[here + i] * right[there + i]


@kernel(fastmath=_FUSED)
def _add_mergers(
    inflow: np.ndarray, values: np.ndarray, at: Any, sums: np.ndarray, ratios: np.ndarray, weights: np.ndarray
) -> None:
    """Take the state with one more lineage into each geometric sum, and add up the sums."""
    for g in range(0, len(ratios), GROUP):
        y0, y1, y2, y3 = ratios[g], ratios[g + 1], ratios[g + 2], ratios[g + 3]
        w0, w1, w2, w3 = weights[g], weights[g + 1], weights[g + 2], weights[g + 3]
        for i in range(_u(STAGES)):
            above, k = values[at + i], _u(g * STAGES) + i
            s0 = sums[k] = y0 * sums[k] + above
            s1 = sums[k + _u(STAGES)] = y1 * sums[k + _u(STAGES)] + above
            s2 = sums[k + _u(2 * STAGES)] = y2 * sums[k + _u(2 * STAGES)] + above
            s3 = sums[k + _u(3 * STAGES)] = y3 * sums[k + _u(3 * STAGES)] + above
            inflow[i] += w0 * s0 + w1 * s1 + w2 * s2 + w3 * s3


@kernel(fastmath=_FUSED)
def _integrate(
    inflow: np.ndarray, before: float, solvers: np.ndarray, solver: Any, values: np.ndarray, at: Any
) -> None:
    matrix, solved = solvers[solver:], values[at:]
    for i in range(_u(STAGES)):
        total = before * matrix[_u(STAGES * STAGES) + i]
        for point in range(STAGES):
            total += inflow[point] * matrix[_u(point * STAGES) + i]
        solved[i] = total


@kernel()
def _power_of_two(exponent: int) -> float:
    return math.ldexp(1.0, exponent) if exponent > -1000 else 0.0
