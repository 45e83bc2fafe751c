"""The part of one step of Corollary 1 that depends on the parameters.

Going back from n lineages, a step is a k-merger (k >= 2) or the loss of a mutation (k = 1). Its
coefficient in (17) is ``step[n, k]`` times the count of the type that the step leaves its lineage in:

    step[n, 1] = r / r_n        step[n, k] = C(n,k) λ(n,k) / ((n−k+1) r_n)

where r_n = n r + Σ_k C(n,k) λ(n,k). So p0 is a sum over histories of integers times products of steps.
"""

import math
from typing import Any

import numpy as np

from exactgt.arithmetic import Floats, Numbers, Parameter
from exactgt.coalescent.measure import Coalescent
from exactgt.errors import InputError


def total_rates(model: Coalescent, rate: Parameter, n: int) -> np.ndarray:
    """r_m for m = 0, ..., n, as floats. Only one row of merger rates is held at a time."""
    if model.is_kingman:
        merging = model.jump_rates(n, Floats()).sum(axis=1)
    else:
        merging = np.array([*(np.exp(row).sum() for row in model.log_jump_rows(n)), 0.0, 0.0])[::-1][: n + 1]
    return merging + np.arange(n + 1) * Floats().number(rate)


def _totals(jumps: np.ndarray, rate: Any, numbers: Numbers) -> np.ndarray:
    return jumps.sum(axis=1) + np.arange(len(jumps)).astype(numbers.dtype) * rate


def step_weights(model: Coalescent, rate: Parameter, n: int, numbers: Numbers) -> np.ndarray:
    """``step[m, k]`` for m <= n and k <= ``model.largest_merger(n)``; impossible steps are zero."""
    steps, totals = event_rates(model, rate, n, numbers)
    for m in range(2, n + 1):
        steps[m, : m + 1] *= 1 / totals[m]
    return steps


def event_rates(
    model: Coalescent, rate: Parameter, n: int, numbers: Numbers
) -> tuple[np.ndarray, np.ndarray]:
    """The steps' numerators, and their denominators r_m."""
    rates, r = model.jump_rates(n, numbers), numbers.number(rate)
    totals = _totals(rates, r, numbers)
    for m in range(2, n + 1):
        rates[m, 1] = r
        for k in range(2, min(m + 1, rates.shape[1])):
            rates[m, k] /= m - k + 1
    return rates, totals


def log_step_weights(
    model: Coalescent, rate: Parameter, n: int, killing: np.ndarray | float = 0.0, fewest: int = 0
) -> np.ndarray:
    """The logarithms of ``step_weights`` as floats, with no underflow, in the rows from m = ``fewest`` to n.

    ``killing`` (a number, or one for each m) is added to r_m. That multiplies p0 by the Laplace
    transform of the time spent with each number of lineages, given the data.
    """
    jumps, r, lineages = _log_jumps(model, n, fewest), Floats().number(rate), np.arange(fewest, n + 1)
    killed = np.asarray(killing)[lineages] if np.ndim(killing) else killing
    with np.errstate(over="ignore"):
        totals = np.exp(jumps).sum(axis=1) + lineages * r + killed
    if np.isinf(totals).any():
        raise InputError(
            "the total rates overflow; divide the model and the mutation rate by one large number"
        )
    steps = _numerators(jumps, r, lineages)
    steps -= np.log(np.where(lineages > 1, totals, 1))[:, None]
    return steps


def log_event_rates(model: Coalescent, rate: Parameter, n: int) -> np.ndarray:
    """The logarithms of the steps' numerators, which are rates."""
    return _numerators(model.log_jump_rates(n), Floats().number(rate), np.arange(n + 1))


def _log_jumps(model: Coalescent, n: int, fewest: int) -> np.ndarray:
    if fewest < 2 or model.is_kingman:
        return model.log_jump_rates(n)[fewest:]
    table = np.full((n + 1 - fewest, n + 1), -np.inf)
    for into, row in zip(table[::-1], model.log_jump_rows(n), strict=False):
        into[: len(row)] = row
    return table


def _numerators(log_jumps: np.ndarray, rate: float, lineages: np.ndarray) -> np.ndarray:
    """This overwrites ``log_jumps``, which can be large."""
    survivors = lineages[:, None] + 1.0 - np.arange(log_jumps.shape[1])
    log_jumps -= np.log(survivors.clip(1))
    log_jumps[lineages > 1, 1] = math.log(rate) if rate else -math.inf
    return log_jumps
