"""Sweeps in floats. Every term is positive, so the only danger is the range of the exponent."""

import math

import numpy as np

from exactgt.exact.table.lanes import ZERO_EXPONENT
from exactgt.exact.table.product_table import Table
from exactgt.runtime.jit import worth_compiling

_LOG_RANGE = 700.0
_LOG_HEADROOM = 45.0  # For the whole-number factors and the number of terms.
_SECONDS_AN_INTERPRETED_TERM = 2e-7


def in_floats(table: Table, log_steps: np.ndarray) -> np.ndarray | None:
    """Return log p0 of each sample, or None unless it is certain that nothing underflowed or overflowed.

    Every history has the same number of mutations, and with a pool one coalescence at each level, so
    those steps may be scaled freely.
    """
    scaled = log_steps.copy()
    mutation = log_steps[2, 1] if math.isfinite(log_steps[2, 1]) else 0.0
    scaled[:, 1] -= mutation
    removed = mutation * table.sites
    if table.pooled:  # Values run from 1 to about C(N−1, n−1); this puts 1 in the middle.
        n = np.arange(2, table.n + 1)
        scaled[2:, 2] = -0.5 * np.log((n - 1.0) * (table.n - n + 1))
        removed += math.fsum(log_steps[2:, 2] - scaled[2:, 2])
    possible = scaled[np.isfinite(scaled)]
    lowest, highest = (
        -_LOG_RANGE - min(possible.min(), 0),
        _LOG_RANGE - _LOG_HEADROOM - max(possible.max(), 0),
    )
    if lowest >= 0 or highest <= 0:
        return None
    compiled = worth_compiling(table.work * _SECONDS_AN_INTERPRETED_TERM)
    with np.errstate(all="ignore"):
        values = table.sweep(np.exp(scaled), np.array([0.0, 1.0]), np.exp([lowest, highest]), compiled)
        return None if values is None else np.log(values) + removed


def in_wide_floats(table: Table, log_steps: np.ndarray) -> np.ndarray:
    """Return log p0 of each sample, from floats that carry their own exponents. It takes twice the memory."""
    possible = np.isfinite(log_steps)
    exponents = np.floor(np.where(possible, log_steps, 0) / math.log(2))
    steps = np.exp(log_steps - exponents * math.log(2)) + 1j * np.where(possible, exponents, ZERO_EXPONENT)
    values = table.sweep(steps, np.array([1j * ZERO_EXPONENT, 1]), np.zeros(2), compiled=True)
    assert values is not None
    with np.errstate(divide="ignore"):
        return np.log(values.real) + values.imag * math.log(2)
