"""The operator that waits for the next event, on a grid of times.

When the size changes, a state's value V is a function of time: the chance of the rest of its history, given
the state at time t. With m lineages it solves

    −V′ = −(m r + ν q_m) V + inflow,
    inflow = r Σ_mutations ways · V_earlier + ν Σ_mergers λ · ways · V_earlier.

Radau collocation turns this into one small matrix for each m and each panel of time.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import flint
import numpy as np

from exactgt.arithmetic import Balls, Numbers
from exactgt.coalescent.timing.radau import midpoints, radau
from exactgt.runtime.deadline import check_deadline

ORDER = 16
"""The points in a panel, in floats. Kernels hold them in vector registers."""
# Solving for an operator takes several times its memory, so only this many are solved for together.
_MATRICES_AT_ONCE = 512


class TimePanel(NamedTuple):
    """One span of time. Its points run from the older end to the younger, which is the last point."""

    start: float
    end: float
    times: np.ndarray
    speeds: np.ndarray
    """ν at each point."""
    operators: np.ndarray
    """V with m lineages is (inflow at each point, V at the older end) @ ``operators[m]``."""

    @property
    def lineages(self) -> int:
        """States with more lineages than this are all but gone by now, and need no value here."""
        return len(self.operators) - 1


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """Panels from the oldest to the present. A function of time is an array with a last axis like ``speeds``.

    The oldest panel may have no end. It then stands for all the time after it, at a constant size.
    """

    numbers: Numbers
    edges: np.ndarray
    """The younger end of each panel, as floats."""
    lengths: np.ndarray
    """The length of each panel, or 0 for one that has no end."""
    lineages: np.ndarray
    """The most lineages that each panel serves."""
    panel_times: np.ndarray
    panel_speeds: np.ndarray
    merging: np.ndarray
    """q_m for m = 0, ..., n."""
    leaving: np.ndarray
    """The rest of the total rate for each m: m r, with any killing."""

    @property
    def times(self) -> np.ndarray:
        return self.panel_times.ravel()

    @property
    def speeds(self) -> np.ndarray:
        return self.panel_speeds.ravel()

    @property
    def order(self) -> int:
        return self.panel_speeds.shape[1]

    def killed(self, killing: np.ndarray | float) -> "TimeGrid":
        """The same grid with this added to the total rates: a number, or one for each m."""
        return replace(self, leaving=self.leaving + killing)

    def wait(self, m: int | np.ndarray, inflow: np.ndarray) -> np.ndarray:
        """The functions V of states with m lineages, from their inflows. V[..., -1] is the present value.

        Each state may have its own m. The inflows may leave out the oldest panels, if those serve no m.
        """
        by_panel = inflow.reshape(-1, inflow.shape[-1] // self.order, self.order)
        values, carried = self.numbers.zeros(by_panel.shape), self.numbers.zeros((len(by_panel), 1))
        for index, panel in enumerate(self.panels[-by_panel.shape[1] :]):
            if isinstance(m, np.ndarray):
                served = np.flatnonzero(m <= panel.lineages)
                given = np.hstack((by_panel[served, index], carried[served]))
                values[served, index] = (given[:, None] @ panel.operators[m[served]])[:, 0]
            elif m <= panel.lineages:
                values[:, index] = np.hstack((by_panel[:, index], carried)) @ panel.operators[m]
            carried = values[:, index, -1:]
        return values.reshape(inflow.shape)

    @cached_property
    def panels(self) -> list[TimePanel]:
        ends = [
            math.inf if not float(self.lengths[0]) else self.edges[0] + float(self.lengths[0]),
            *self.edges,
        ]
        operators = np.split(self.operators, self.first_operator[1:-1])
        columns = self.edges, ends, self.panel_times, self.panel_speeds, operators
        return [TimePanel(*panel) for panel in zip(*columns, strict=False)]

    @cached_property
    def first_operator(self) -> np.ndarray:
        """Panel p has the matrix for m lineages at ``operators[first_operator[p] + m]``."""
        return np.append(0, np.cumsum(self.lineages + 1))

    @cached_property
    def operators(self) -> np.ndarray:
        """The matrices of all panels. Those for no lineage and for one are zero."""
        panels = np.repeat(np.arange(len(self.lineages)), self.lineages + 1)
        lineages = np.arange(len(panels)) - self.first_operator[panels]
        operators, used = self.numbers.zeros((len(panels), self.order + 1, self.order)), lineages > 1
        for part in np.array_split(np.flatnonzero(used), used.sum() // _MATRICES_AT_ONCE + 1):
            check_deadline()
            operators[part] = self._solved(panels[part], lineages[part])
        return operators

    def _solved(self, panel: np.ndarray, m: np.ndarray) -> np.ndarray:
        order, (_, slopes, to_start) = self.order, radau(self.order, self.numbers)
        totals = self.leaving[m, None] + self.panel_speeds[panel] * self.merging[m, None]
        inverse_lengths = np.array([1 / length if float(length) else length for length in self.lengths])
        # A state that the older panel leaves out has no value to start from, and takes the smooth solution.
        is_new = m > np.append(0, self.lineages)[panel]

        from_start = slopes.sum(axis=1)
        matrices = np.array([slopes.T, slopes.T - np.outer(to_start, from_start)])[is_new.astype(int)]
        matrices *= inverse_lengths[panel, None, None]
        matrices.reshape(len(m), -1)[:, :: order + 1] += totals
        inverses = _inverses(matrices)
        carrying = from_start @ inverses * (inverse_lengths[panel] * ~is_new)[:, None]
        operators = np.concatenate((inverses, carrying[:, None]), axis=1)
        return midpoints(operators) if isinstance(self.numbers, Balls) else operators


def _inverses(matrices: np.ndarray) -> Any:
    if matrices.dtype != object:
        return np.linalg.inv(matrices)
    identity = flint.arb_mat(np.eye(matrices.shape[1], dtype=int).tolist())
    solved = (flint.arb_mat(matrix.tolist()).solve(identity, algorithm="approx") for matrix in matrices)
    return np.array([inverse.tolist() for inverse in solved], object)
