"""p0 of a table's samples under a model: in any arithmetic, at a constant or a changing size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.coalescent.model import Model
from exactgt.coalescent.timing import ORDER, ConstantTiming, TimeGrid, VaryingTiming
from exactgt.exact.table.float_steps import FloatSteps
from exactgt.exact.table.floats import Killing, in_blocks, log_values, needs_blocks
from exactgt.exact.table.operations import Weights
from exactgt.exact.table.product_table import Filling, ProductTable
from exactgt.exact.table.residues import in_residues
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import worth_compiling

_WIDE_FLOAT_BYTES = 16.0
# A term in fractions takes the interpreter about this many times as long as one in floats.
_FRACTION_SLOWDOWN = 3


def log_probabilities(table: ProductTable, model: Model) -> tuple[np.ndarray, float]:
    """log p0 of each sample, and the estimated error of the integration over time, if there is one."""
    timing = model.timing(table.n)
    if isinstance(timing, ConstantTiming):
        if needs_blocks(model.measure, table.n):
            return in_blocks(table, timing, Killing()), 0.0
        return log_values(table, FloatSteps.constant(timing)), 0.0
    return timing.settled(
        lambda grid: log_values(table, FloatSteps.on_grid(timing, grid)), _most_sites(table)
    )


def killed_log_probabilities(table: ProductTable, model: Model, killings: Sequence[Killing]) -> np.ndarray:
    """log p0 of the first sample under each killing. All use one grid, so their differences are smooth."""
    timing, fill_bytes = model.timing(table.n), table.cells_in_memory * _WIDE_FLOAT_BYTES
    if isinstance(timing, VaryingTiming):
        fill_bytes = fill_bytes * ORDER + table.terms  # There are over 8 terms for each number carried.
        grid = timing.settled_grid(
            lambda trial: log_values(table, FloatSteps.on_grid(timing, trial)), _most_sites(table)
        )

    def steps(rates: np.ndarray | float | None) -> FloatSteps:
        if isinstance(timing, ConstantTiming):
            return FloatSteps.constant(timing, rates)
        return FloatSteps.on_grid(timing, grid, rates)

    def log_p0(killing: Killing) -> float:
        if isinstance(timing, ConstantTiming) and needs_blocks(model.measure, table.n):
            return in_blocks(table, timing, killing)[0]
        if not killing.from_sites:
            return log_values(table, steps(killing.rates))[0]
        return log_values(table, steps(None), steps(killing.rates), killing.from_sites)[0]

    return np.array(list(table.map_fills(log_p0, killings, fill_bytes)))


def probabilities(
    table: ProductTable, model: Model, numbers: Numbers, losses: np.ndarray | None = None
) -> list[Any]:
    """p0 of each sample in fractions, balls or symbols. ``most_losses`` makes fractions quicker."""
    timing = model.timing(table.n)
    if isinstance(timing, VaryingTiming):
        logs, _ = timing.settled(
            lambda grid: _logs_in_balls(table, timing, grid), _most_sites(table), numbers
        )
        return [log.exp() for log in logs]
    steps, interpreted = timing.steps(numbers), Work(interpreted_term=table.terms * _FRACTION_SLOWDOWN)
    if numbers.name == "rational" and worth_compiling(interpreted.seconds):
        return in_residues(table, steps, losses)
    values = table.fill([Filling(Weights(steps, numbers.array((0, 1))))], compiled=False)
    assert values is not None
    return list(values)


def _logs_in_balls(table: ProductTable, timing: VaryingTiming, grid: TimeGrid) -> list[Any]:
    whole = Weights(timing.rates(grid.numbers), grid.numbers.array((0, 1)))
    fillings = (Filling(whole.in_panel(panel.speeds, panel.operators)) for panel in grid.panels)
    values = table.fill(fillings, False, grid.lineages.tolist())
    assert values is not None
    return [value.mid().log() if value != 0 else grid.numbers.number(1) * float("-inf") for value in values]


def _most_sites(table: ProductTable) -> int:
    return int(table.sites.max())
