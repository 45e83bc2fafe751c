"""Integrating a genetree's rows over time, one panel after another.

In the time τ = (1 + r) t, a row's function for j lineages solves

    S_j′ = −(j − 1) S_j + j Σ_d S_{j+d} / ((1 + r) d (d + 1)) + j e^(−τ) Σ_terms ways · message · source_{j−1}

where an empty source stands for e^τ. Each row has its own power of two in each panel, against underflow.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from exactgt.exact.bolthausen_sznitman_rows import Rows
from exactgt.exact.bolthausen_sznitman_rules import GROUP, STAGES, merger_series, panel_solvers, radau
from exactgt.runtime.jit import kernel
from exactgt.runtime.threads import thread_map

_STATES_PER_TASK = 8_000
_SOLVERS_PER_TASK = 256
_NO_EXPONENT = -(1 << 40)
_NEGLIGIBLE = 1e-280
_SOLVER_SIZE = (STAGES + 1) * STAGES
# Unsigned indices spare numba the test for negative ones, which would stop loops from vectorising.
_u = np.uint64


class Sweep:
    """The rows' values at the points of one panel, and the means to move them on to the next."""

    def __init__(self, rows: Rows, rate: float) -> None:
        self._rows, self._rate = rows, rate
        widest, count = int(np.diff(rows.first_state).max()), len(rows.first_state) - 1
        self._ratios, weights = merger_series(widest - 1)
        self._weights = weights / (1 + rate)
        self._values = np.empty(rows.first_state[-1] * STAGES)
        self._exponents = np.empty((count, 3), np.int64)
        self._last_mergers = np.zeros(count)
        self._solvers = np.empty((widest, STAGES + 1, STAGES))
        self._schedule = _schedule(rows)

    def log_integral(self, edges: np.ndarray, advance: Callable[[float], None]) -> float:
        """The log of the weight of the histories that end within these panels; NaN if it is not positive."""
        self._start()
        amounts, logs = np.array([self._cross(start, end, advance) for start, end in pairwise(edges)]).T
        total = amounts @ np.exp(logs - logs.max())
        return math.log(total) + float(logs.max()) if 0 < total < math.inf else math.nan

    def _start(self) -> None:
        rows = self._rows
        sampled = (np.diff(rows.first_term) == 0) & (np.diff(rows.first_state) > 0)
        self._values[STAGES - 1 :: STAGES] = 0
        self._values[rows.first_state[1:][sampled] * STAGES - 1] = 1
        self._exponents[:] = np.where(sampled, 0, _NO_EXPONENT)[:, None]

    def _cross(self, start: float, end: float, advance: Callable[[float], None]) -> tuple[float, float]:
        """Cross one panel. Return the weight of the histories that end in it, and the log of its unit."""
        rows, length, killing = self._rows, end - start, self._rate / (1 + self._rate)
        times, halvings = length * radau().points, round(start / math.log(2))
        decay = np.exp(halvings * math.log(2) - start - times)
        ending = length * radau().integrals[-1] * np.exp(-killing * times)

        def fill(first: int) -> None:
            part = self._solvers[first : first + _SOLVERS_PER_TASK]
            part[:] = panel_solvers(first + 1.0 + np.arange(len(part)), length)

        def solve(task: tuple[int, int]) -> None:
            _solve_rows(
                *task,
                rows,
                (self._values, self._exponents, self._last_mergers),
                (self._solvers.reshape(-1), decay, halvings, ending),
                (self._ratios, self._weights),
            )

        list(thread_map(fill, range(0, len(self._solvers), _SOLVERS_PER_TASK)))
        for tasks in self._schedule:
            list(thread_map(solve, tasks))
        advance(1)
        exponents = self._exponents[rows.roots, 0]
        amount = self._last_mergers[rows.roots] @ np.exp2(exponents - exponents.max())
        return amount, exponents.max() * math.log(2) - killing * start


def _schedule(rows: Rows) -> list[list[tuple[int, int]]]:
    """Ranges of rows, in lists that may run at once. Large waves are split, and runs of small ones joined."""
    schedule, done, states = [], 0, rows.first_state
    for first, end in pairwise(rows.waves.tolist()):
        pieces = min(end - first, (states[end] - states[first]) // _STATES_PER_TASK)
        if pieces > 1:
            cuts = np.linspace(first, end, pieces + 1).astype(int).tolist()
            schedule += [[(done, first)], list(pairwise(cuts))]
            done = end
        elif states[end] - states[done] > 50 * _STATES_PER_TASK or end == rows.waves[-1]:
            schedule.append([(done, end)])
            done = end
    return schedule


@kernel(fastmath={"contract", "reassoc", "nsz"})
def _solve_rows(first: int, end: int, rows: Rows, state: Any, panel: Any, series: Any) -> None:
    """Replace these rows' values by those at the points of the next panel.

    A row's exponents are those of the unit of its values, of its largest value, and of its message.
    """
    values, exponents, last_mergers = state
    solvers, decay, halvings, ending = panel
    ratios, weights = series
    first_state, first_term, source, message = rows.first_state, rows.first_term, rows.source, rows.message
    points = _u(len(decay))  # Not a constant, or the loops over it would be unrolled instead of vectorised.
    most_terms = 0
    for row in range(first, end):
        most_terms = max(most_terms, first_term[row + 1] - first_term[row])
    factors, sources = np.empty(most_terms * STAGES), np.empty(most_terms, np.int64)
    sums, inflow = np.empty(len(ratios) * STAGES), np.empty(STAGES)

    for row in range(first, end):
        width, terms = first_state[row + 1] - first_state[row], first_term[row + 1] - first_term[row]
        if width == 0:
            continue
        unit = exponents[row, 1]
        for term in range(first_term[row], first_term[row + 1]):
            from_source = exponents[source[term], 1] - halvings if width > 1 else 0
            unit = max(unit, exponents[message[term], 2] + from_source)
        carried = _power_of_two(exponents[row, 0] - unit)
        for t in range(terms):
            term = first_term[row] + t
            from_source = exponents[source[term], 0] - halvings if width > 1 else 0
            factor = rows.ways[term] * _power_of_two(exponents[message[term], 0] + from_source - unit)
            here, there = _u(t * STAGES), _u(first_state[message[term]] * STAGES)
            for i in range(points):
                factors[here + i] = factor * values[there + i]
            sources[t] = first_state[source[term]]

        if width > 1:
            sums[:] = 0
        largest = last = 0.0
        for j in range(width, 0, -1):
            at = _u((first_state[row] + j - 1) * STAGES)
            inflow[:] = 0
            if j > 1:
                for t in range(terms):
                    here, there = _u(t * STAGES), _u((sources[t] + j - 2) * STAGES)
                    for i in range(points):
                        inflow[i] += factors[here + i] * values[there + i] * decay[i]
            elif width == 1:
                for t in range(terms):
                    for i in range(points):
                        inflow[i] += factors[_u(t * STAGES) + i]
            if j < width:
                for group in range(0, len(ratios), GROUP):
                    y0, y1, y2, y3 = ratios[group], ratios[group + 1], ratios[group + 2], ratios[group + 3]
                    w0, w1, w2, w3 = (
                        weights[group],
                        weights[group + 1],
                        weights[group + 2],
                        weights[group + 3],
                    )
                    here = _u(group * STAGES)
                    for i in range(points):
                        above, k = values[at + _u(STAGES) + i], here + i
                        s0 = sums[k] = y0 * sums[k] + above
                        s1 = sums[k + _u(STAGES)] = y1 * sums[k + _u(STAGES)] + above
                        s2 = sums[k + _u(2 * STAGES)] = y2 * sums[k + _u(2 * STAGES)] + above
                        s3 = sums[k + _u(3 * STAGES)] = y3 * sums[k + _u(3 * STAGES)] + above
                        inflow[i] += w0 * s0 + w1 * s1 + w2 * s2 + w3 * s3
            before = carried * values[at + _u(STAGES - 1)]
            before = before if abs(before) > _NEGLIGIBLE else 0.0
            solver = _u((j - 1) * _SOLVER_SIZE)
            for i in range(points):
                value = before * solvers[solver + _u(STAGES * STAGES) + i]
                for point in range(STAGES):
                    value += inflow[point] * solvers[solver + _u(point * STAGES) + i]
                values[at + i] = value
            last = abs(values[at + _u(STAGES - 1)])
            largest = max(largest, last)

        ended = 0.0
        for i in range(points):
            ended += ending[i] * inflow[i]
        last_mergers[row] = ended
        exponents[row, 0] = unit
        exponents[row, 1] = unit + math.frexp(largest)[1]
        exponents[row, 2] = unit + math.frexp(last)[1]


@kernel()
def _power_of_two(exponent: int) -> float:
    return math.ldexp(1.0, exponent) if exponent > -1000 else 0.0
