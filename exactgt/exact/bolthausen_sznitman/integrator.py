"""Integrating a genetree's rows over time, one panel after another.

In the time τ = (1 + r) t, a row's function for j lineages solves

    S_j′ = −(j − 1) S_j + j Σ_d S_{j+d} / ((1 + r) d (d + 1)) + j e^(−τ) Σ_terms ways · message · source_{j−1}

where an empty source stands for e^τ. Each row has its own power of two in each panel, against underflow.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from exactgt.exact.bolthausen_sznitman.kernel import UNIT, solve_rows
from exactgt.exact.bolthausen_sznitman.rows import Rows
from exactgt.exact.bolthausen_sznitman.rules import STAGES, integration_rule, merger_series, panel_solvers
from exactgt.runtime.threads import thread_map

# Each of these is about a millisecond of work, which is worth handing to a thread.
STATES_PER_TASK = 8_000
_SOLVERS_PER_TASK = 256
# The exponent of a row that is still zero, so low that it never decides the exponent of a sum.
_NO_EXPONENT = -(1 << 40)


class RowIntegrator:
    """The rows' values at the points of one panel, and the means to move them on to the next."""

    def __init__(self, rows: Rows, rate: float, states_per_task: int) -> None:
        self._rows, self._rate = rows, rate
        widest, count = int(np.diff(rows.first_state).max()), len(rows.first_state) - 1
        self._ratios, weights = merger_series(widest - 1)
        self._weights = weights / (1 + rate)
        self._values = np.empty(rows.first_state[-1] * STAGES)
        self._exponents = np.empty((count, 3), np.int64)
        self._last_mergers = np.zeros(count)
        self._solvers = np.empty((widest, STAGES + 1, STAGES))
        self._schedule = _schedule(rows, states_per_task)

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
        times, halvings = length * integration_rule().points, round(start / math.log(2))
        decay = np.exp(halvings * math.log(2) - start - times)
        ending = length * integration_rule().integrals[-1] * np.exp(-killing * times)

        def fill(first: int) -> None:
            part = self._solvers[first : first + _SOLVERS_PER_TASK]
            part[:] = panel_solvers(first + 1.0 + np.arange(len(part)), length)

        def solve(task: tuple[int, int]) -> None:
            solve_rows(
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
        exponents = self._exponents[rows.roots, UNIT]
        amount = self._last_mergers[rows.roots] @ np.exp2(exponents - exponents.max())
        return amount, exponents.max() * math.log(2) - killing * start


def _schedule(rows: Rows, states_per_task: int) -> list[list[tuple[int, int]]]:
    """Ranges of rows, in lists that may run at once. Large waves are split, and runs of small ones joined."""
    schedule, done, states = [], 0, rows.first_state
    for first, end in pairwise(rows.waves.tolist()):
        pieces = min(end - first, (states[end] - states[first]) // states_per_task)
        if pieces > 1:
            cuts = np.linspace(first, end, pieces + 1).astype(int).tolist()
            schedule += [[(done, first)], list(pairwise(cuts))]
            done = end
        elif states[end] - states[done] > 50 * states_per_task or end == rows.waves[-1]:
            schedule.append([(done, end)])
            done = end
    return schedule
