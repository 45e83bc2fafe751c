"""Filling a table in floats. Every term is positive, so the only danger is the range of the exponent."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.steps import log_step_weights
from exactgt.coalescent.timing import ConstantTiming
from exactgt.exact.table.float_steps import FloatSteps
from exactgt.exact.table.lanes import ZERO_EXPONENT
from exactgt.exact.table.operations import Weights
from exactgt.exact.table.product_table import Filling, ProductTable
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import worth_compiling

MOST_STEPS = 2e6
"""The most steps that are held at once. They take about 100 MB while they are made."""

_WIDE_ZERO_AND_ONE = np.array([1j * ZERO_EXPONENT, 1])


class Killing(NamedTuple):
    """A rate added to the total rates, in the rows of a table that have at least this many mutations."""

    rates: np.ndarray | float = 0.0
    """A number, or one for each number of lineages."""
    from_sites: int = 0


def log_values(
    table: ProductTable, steps: FloatSteps, killed: FloatSteps | None = None, killed_from: int = 0
) -> np.ndarray:
    """log p0 of each sample, in plain floats if they are safe and otherwise in wide ones."""
    logs = in_floats(table, steps, killed, killed_from)
    return in_wide_floats(table, steps, killed, killed_from) if logs is None else logs


def in_floats(
    table: ProductTable, steps: FloatSteps, killed: FloatSteps | None = None, killed_from: int = 0
) -> np.ndarray | None:
    """Return log p0 of each sample, or None unless it is certain that nothing underflowed or overflowed."""
    kind = table.shares_coalescences, table.is_unrooted
    scaling, killed_scaling = steps.scaled(*kind), (killed or steps).scaled(*kind)
    if scaling is None or killed_scaling is None:
        return None
    # A cell of several numbers takes the interpreter about twice as long as a cell of one.
    compiled = worth_compiling(Work(interpreted_term=table.terms * max(2 * len(steps.panels), 1)).seconds)
    fillings = _fillings(steps, scaling.weights, killed, killed_scaling.weights, killed_from)
    with np.errstate(all="ignore"):
        values = table.fill(fillings, compiled, _lineages(steps))
        if values is None:
            return None
        return np.log(values) + (scaling.log_constant + scaling.log_a_mutation * table.sites)


def in_wide_floats(
    table: ProductTable, steps: FloatSteps, killed: FloatSteps | None = None, killed_from: int = 0
) -> np.ndarray:
    """Return log p0 of each sample, from floats that carry their own exponents. It takes twice the memory."""
    weights = Weights(_wide(steps.logs), _WIDE_ZERO_AND_ONE)
    killed_weights = Weights(_wide(killed.logs), _WIDE_ZERO_AND_ONE) if killed else weights
    values = table.fill(
        _fillings(steps, weights, killed, killed_weights, killed_from), True, _lineages(steps)
    )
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


def _fillings(
    steps: FloatSteps, weights: Weights, killed: FloatSteps | None, killed_weights: Weights, killed_from: int
) -> Iterator[Filling]:
    """Yield a filling for each panel of time as it is needed, or just one at a constant size."""
    if not steps.panels:
        yield Filling(weights, killed_weights if killed else None, killed_from)
    for index, panel in enumerate(steps.panels):
        own = killed_weights.in_panel(*killed.panels[index]) if killed else None
        yield Filling(weights.in_panel(*panel), own, killed_from)


def _lineages(steps: FloatSteps) -> list[int]:
    return [len(operators) - 1 for _, operators in steps.panels]
