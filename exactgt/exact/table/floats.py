"""Filling a table in floats. Every term is positive, so the only danger is the range of the exponent."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactgt.exact.table.float_steps import FloatSteps
from exactgt.exact.table.lanes import ZERO_EXPONENT
from exactgt.exact.table.operations import Weights
from exactgt.exact.table.product_table import Filling, ProductTable
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import worth_compiling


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
        return np.log(values) + (
            scaling.log_constant + scaling.log_a_mutation * table.sites - table.log_orders
        )


def in_wide_floats(
    table: ProductTable, steps: FloatSteps, killed: FloatSteps | None = None, killed_from: int = 0
) -> np.ndarray:
    """Return log p0 of each sample, from floats that carry their own exponents. It takes twice the memory."""
    weights = wide_weights(steps.logs)
    fillings = _fillings(
        steps, weights, killed, wide_weights(killed.logs) if killed else weights, killed_from
    )
    return log_of_wide(table.fill(fillings, True, _lineages(steps))) - table.log_orders


def wide_weights(logs: np.ndarray) -> Weights:
    possible = np.isfinite(logs)
    exponents = np.floor(np.where(possible, logs, 0) / math.log(2))
    steps = np.exp(logs - exponents * math.log(2)) + 1j * np.where(possible, exponents, ZERO_EXPONENT)
    return Weights(steps, np.array([1j * ZERO_EXPONENT, 1]))


def log_of_wide(values: np.ndarray | None) -> np.ndarray:
    assert values is not None  # Wide floats have no range to leave.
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
