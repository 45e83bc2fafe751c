"""Filling a table in floats. Every term is positive, so the only danger is the range of the exponent."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.steps import log_step_weights
from exactgt.coalescent.timing import ConstantTiming, TimeGrid, VaryingTiming
from exactgt.exact.table.lanes import ZERO_EXPONENT
from exactgt.exact.table.operations import Weights
from exactgt.exact.table.product_table import Filling, ProductTable
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import worth_compiling

MOST_STEPS = 2e6
"""The most steps that are held at once. They take about 100 MB while they are made."""

_WIDE_ZERO_AND_ONE = np.array([1j * ZERO_EXPONENT, 1])
_LOG_RANGE = 700.0
"""Floats reach a little beyond e to this power, in both directions."""
_LOG_HEADROOM = 45.0
"""The room left for a step's whole-number factor and for the number of terms, each up to about 6e9."""


class Killing(NamedTuple):
    """A rate added to the total rates, in the rows of a table that have at least this many mutations."""

    rates: np.ndarray | float = 0.0
    """A number, or one for each number of lineages."""
    from_sites: int = 0


class FloatSteps(NamedTuple):
    """A model's part in the recursion, before it is scaled to fit in floats."""

    logs: np.ndarray
    """The log steps. Under a changing size they are those of one typical speed."""
    panels: list[tuple[np.ndarray, np.ndarray]]
    """For each panel of time, the speeds and the operators that go with those steps. Or else empty."""

    @classmethod
    def constant(cls, timing: ConstantTiming, killing: np.ndarray | float = 0.0) -> "FloatSteps":
        if not np.any(killing):
            return cls(timing.log_steps, [])
        logs = timing.log_steps.copy()
        logs[2:] -= np.log1p(np.broadcast_to(killing, len(logs))[2:] / timing.total_rates[2:])[:, None]
        return cls(logs, [])

    @classmethod
    def on_grid(
        cls, timing: VaryingTiming, grid: TimeGrid, killing: np.ndarray | float = 0.0
    ) -> "FloatSteps":
        typical = math.sqrt(grid.speeds.min()) * math.sqrt(grid.speeds.max())
        totals = grid.leaving + typical * grid.merging
        logs = timing.log_rates.copy()
        logs[:, 2:] += math.log(typical)
        logs[2:] -= np.log(totals[2:, None])
        # The inflows are now divided by the totals, but the value carried from the older panel is not.
        undo = np.column_stack((np.repeat(totals[:, None], grid.order, axis=1), np.ones(len(totals))))[
            ..., None
        ]
        panels = (grid.killed(killing) if np.any(killing) else grid).panels
        return cls(
            logs, [(each.speeds / typical, each.operators * undo[: each.lineages + 1]) for each in panels]
        )


def log_values(
    table: ProductTable, steps: FloatSteps, killed: FloatSteps | None = None, killed_from: int = 0
) -> np.ndarray:
    """log p0 of each sample, in plain floats if they are safe and otherwise in wide ones."""
    with np.errstate(all="ignore"):
        logs = in_floats(table, steps, killed, killed_from)
        return in_wide_floats(table, steps, killed, killed_from) if logs is None else logs


def in_floats(
    table: ProductTable, steps: FloatSteps, killed: FloatSteps | None = None, killed_from: int = 0
) -> np.ndarray | None:
    """Return log p0 of each sample, or None unless it is certain that nothing underflowed or overflowed.

    Every history has the same number of mutations, and with shared coalescences one at each number of
    lineages. So those steps may be scaled freely.
    """
    scales = np.zeros((len(steps.logs), 3))
    if math.isfinite(
        steps.logs[2, 1]
    ):  # Without a root, either of the last two lineages can lose a mutation.
        scales[:, 1] = steps.logs[2, 1] + math.log(2) * table.is_unrooted
    if table.shares_coalescences:  # Values run from 1 to about C(N−1, n−1); this puts 1 in the middle.
        n = np.arange(2, table.n + 1)
        scales[2:, 2] = steps.logs[2:, 2] + 0.5 * np.log((n - 1.0) * (table.n - n + 1))
    removed = scales[2, 1] * table.sites + math.fsum(scales[:, 2])

    def scaled(logs: np.ndarray) -> np.ndarray:
        return np.hstack((logs[:, :3] - scales, logs[:, 3:]))

    logs = scaled((killed or steps).logs)
    possible = logs[np.isfinite(logs)]
    spread = max((abs(np.log(speeds)).max() for speeds, _ in steps.panels), default=0)
    lowest = -_LOG_RANGE - min(possible.min(), 0) + spread
    highest = _LOG_RANGE - _LOG_HEADROOM - max(possible.max(), 0) - spread
    if lowest >= 0 or highest <= 0:
        return None
    # A cell of several numbers takes the interpreter about twice as long as a cell of one.
    compiled = worth_compiling(Work(interpreted_term=table.terms * max(2 * len(steps.panels), 1)).seconds)
    template = Weights(logs, np.array([0.0, 1.0]), np.exp([lowest, highest]))
    values = _filled(table, lambda logs: np.exp(scaled(logs)), template, steps, killed, killed_from, compiled)
    with np.errstate(divide="ignore", invalid="ignore"):
        return None if values is None else np.log(values) + removed


def in_wide_floats(
    table: ProductTable, steps: FloatSteps, killed: FloatSteps | None = None, killed_from: int = 0
) -> np.ndarray:
    """Return log p0 of each sample, from floats that carry their own exponents. It takes twice the memory."""

    values = _filled(table, _wide, Weights(steps.logs, _WIDE_ZERO_AND_ONE), steps, killed, killed_from, True)
    assert values is not None
    return _log_of_wide(values)


def needs_blocks(measure: Coalescent, n: int) -> bool:
    """Whether the steps for n lineages are too many to hold at once."""
    return (n + 1) * (measure.largest_merger(n) + 1) > MOST_STEPS and not measure.is_kingman


def in_blocks(
    table: ProductTable, timing: ConstantTiming, killing: Killing, most_steps: float = MOST_STEPS
) -> np.ndarray:
    """log p0 of each sample, filled for some numbers of lineages at a time. The table may reuse no row."""
    height = max(int(most_steps // (table.n + 1)), 3)

    def weights(fewest: int, rates: np.ndarray | float) -> Weights:
        most = min(fewest + height - 1, table.n)
        logs = log_step_weights(timing.measure, timing.rate, most, rates, fewest)
        return Weights(_wide(logs), _WIDE_ZERO_AND_ONE, fewest=fewest)

    fillings = (
        Filling(weights(fewest, 0.0), weights(fewest, killing.rates), killing.from_sites)
        if killing.from_sites
        else Filling(weights(fewest, killing.rates))
        for fewest in range(0, table.n + 1, height)
    )
    values = table.fill(fillings, compiled=True)
    assert values is not None
    return _log_of_wide(values)


def _wide(logs: np.ndarray) -> np.ndarray:
    possible = np.isfinite(logs)
    exponents = np.floor(np.where(possible, logs, 0) / math.log(2))
    return np.exp(logs - exponents * math.log(2)) + 1j * np.where(possible, exponents, ZERO_EXPONENT)


def _log_of_wide(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(values.real) + values.imag * math.log(2)


def _filled(
    table: ProductTable,
    from_logs: Callable[[np.ndarray], np.ndarray],
    template: Weights,
    steps: FloatSteps,
    killed: FloatSteps | None,
    killed_from: int,
    compiled: bool,
) -> np.ndarray | None:
    def weights(each: FloatSteps) -> Iterator[Weights]:
        whole = template._replace(steps=from_logs(each.logs))
        return (whole.in_panel(*panel) for panel in each.panels) if each.panels else iter([whole])

    fillings = (
        (Filling(*pair, killed_from) for pair in zip(weights(steps), weights(killed), strict=True))
        if killed
        else map(Filling, weights(steps))
    )
    return table.fill(fillings, compiled, [len(operators) - 1 for _, operators in steps.panels])
