"""p0 of a table's samples under a model: in any arithmetic, at a constant or a changing size."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import MOST_EXACT_RATES, event_rates, step_weights
from exactgt.coalescent.timing import ORDER, ConstantTiming, TimeGrid, Timing, VaryingTiming
from exactgt.exact.table.blocks import in_blocks, needs_blocks, weights_by_block
from exactgt.exact.table.float_steps import FloatSteps
from exactgt.exact.table.floats import Killing, log_values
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
        return _in_floats(table, timing), 0.0
    return timing.settled(partial(_in_floats, table, timing), _most_sites(table))


def killed_log_probabilities(table: ProductTable, model: Model, killings: Sequence[Killing]) -> np.ndarray:
    """log p0 of the first sample under each killing. All use one grid, so their differences are smooth."""
    timing, grid, fill_bytes = model.timing(table.n), None, table.cells_in_memory * _WIDE_FLOAT_BYTES
    if isinstance(timing, VaryingTiming):
        fill_bytes = fill_bytes * ORDER + table.terms  # There are over 8 terms for each number carried.
        grid = timing.settled_grid(partial(_in_floats, table, timing), _most_sites(table))
    logs = table.map_fills(partial(_in_floats, table, timing, grid), killings, fill_bytes)
    return np.array([by_sample[0] for by_sample in logs])


def _in_floats(
    table: ProductTable, timing: Timing, grid: TimeGrid | None = None, killing: Killing | None = None
) -> np.ndarray:
    if needs_blocks(timing.measure, table.n):
        return in_blocks(table, timing, killing or Killing(), grid)

    def steps(rates: np.ndarray | float | None) -> FloatSteps:
        if isinstance(timing, ConstantTiming):
            return FloatSteps.constant(timing, rates)
        assert grid is not None
        return FloatSteps.on_grid(timing, grid, rates)

    if killing and killing.from_sites:
        return log_values(table, steps(None), steps(killing.rates), killing.from_sites)
    return log_values(table, steps(killing.rates if killing else None))


def probabilities(
    table: ProductTable, model: Model, numbers: Numbers, losses: np.ndarray | None = None
) -> list[Any]:
    """p0 of each sample in fractions, balls or symbols. ``most_losses`` makes fractions quicker."""
    timing = model.timing(table.n)
    if isinstance(timing, VaryingTiming):

        def logs(grid: TimeGrid) -> list[Any]:
            values = interpreted(table, timing, numbers, grid)
            return [value.mid().log() if value != 0 else numbers.number(1) * -math.inf for value in values]

        return [log.exp() for log in timing.settled(logs, _most_sites(table), numbers)[0]]
    seconds = Work(interpreted_term=table.terms * _FRACTION_SLOWDOWN).seconds
    if numbers.name == "rational" and worth_compiling(seconds):
        return in_residues(table, timing.steps(numbers), losses)
    return interpreted(table, timing, numbers)


def interpreted(
    table: ProductTable,
    timing: Timing,
    numbers: Numbers,
    grid: TimeGrid | None = None,
    most_steps: float = MOST_EXACT_RATES,
) -> list[Any]:
    """p0 of each sample, from a table of Python's objects."""

    def weights_of(fewest: int, most: int) -> Weights:
        arguments = timing.measure, timing.rate, most, numbers, fewest
        steps = step_weights(*arguments) if grid is None else event_rates(*arguments)[0]
        return Weights(steps, numbers.array((0, 1)), fewest=fewest)

    # A table that is large enough to reuse its rows takes more memory than its steps do.
    most_steps = most_steps if table.keeps_every_row and not timing.measure.is_kingman else math.inf
    panels = () if grid is None else grid.panels
    fillings = map(Filling, weights_by_block(weights_of, timing, most_steps, panels))
    values = table.fill(fillings, False, [panel.lineages for panel in panels])
    assert values is not None
    return list(values)


def _most_sites(table: ProductTable) -> int:
    return int(table.sites.max())
