"""The part of one step of Corollary 1 that depends on the parameters.

Going back from n lineages, a step is a k-merger (k >= 2) or the loss of a mutation (k = 1). Its
coefficient in (17) is ``step[n, k]`` times the count of the type that the step leaves its lineage in:

    step[n, 1] = r / r_n        step[n, k] = C(n,k) λ(n,k) / ((n−k+1) r_n)

where r_n = n r + Σ_k C(n,k) λ(n,k). So p0 is a sum over histories of integers times products of steps.
"""

import math
from collections.abc import Iterator

import numpy as np

from exactgt.arithmetic import Floats, Numbers, Parameter
from exactgt.coalescent.measure import Coalescent
from exactgt.errors import InputError
from exactgt.runtime.deadline import check_deadline

MOST_RATES, MOST_EXACT_RATES = 2e6, 2e5
"""A larger table of floats, or of other numbers, is made in blocks of rows. A block takes some 50 MB."""


def rate_count(measure: Coalescent, n: int) -> float:
    """The entries in the whole table of rates or of steps."""
    return (n + 1.0) * (measure.largest_merger(n) + 1)


def lineage_blocks(measure: Coalescent, n: int, most_rates: float) -> Iterator[tuple[int, int]]:
    """Split 0 to n lineages into rising ranges (fewest, most) that have about this many rates each.

    >>> from exactgt import Beta
    >>> list(lineage_blocks(Beta(1.5), 19, 100))
    [(0, 9), (10, 15), (16, 19)]
    """
    fewest = 0
    while not measure.is_kingman and (n + 1 - fewest) * (n + 1) > most_rates:
        most = max(int((fewest + math.sqrt(fewest**2 + 4 * most_rates)) / 2) - 1, fewest + 2)
        if most >= n:
            break
        yield fewest, most
        fewest = most + 1
        check_deadline()
    yield fewest, n


def merger_totals(measure: Coalescent, n: int, numbers: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """For m = 0, ..., n lineages, the total merger rate q_m and the rate at which mergers remove lineages."""
    blocks = lineage_blocks(measure, n, MOST_RATES if numbers.name == "float" else MOST_EXACT_RATES)
    pairs = [measure.jump_rates(most, numbers, fewest)[:, 2].copy() for fewest, most in blocks]
    return totals_from_pairs(np.concatenate(pairs))


def totals_from_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``merger_totals`` from the rates C(m,2) λ(m,2).

    The m-th lineage adds (m−1) λ(m,2) to the first total, and λ(2,2) + ... + λ(m,2) to the second.
    """
    m = np.arange(len(pairs)).clip(2).astype(pairs.dtype)
    gains = pairs * 2 / m
    return gains.cumsum(), (gains / (m - 1)).cumsum().cumsum()


def total_rates(measure: Coalescent, rate: Parameter, n: int) -> np.ndarray:
    """r_m for m = 0, ..., n, as floats."""
    return merger_totals(measure, max(n, 2), Floats())[0][: n + 1] + np.arange(n + 1) * Floats().number(rate)


def step_weights(
    measure: Coalescent, rate: Parameter, n: int, numbers: Numbers, fewest: int = 0
) -> np.ndarray:
    """``step[m, k]`` in rows from m = ``fewest`` to n, for k up to the largest merger, or 0 if impossible."""
    steps, totals = event_rates(measure, rate, n, numbers, fewest)
    for m in range(max(fewest, 2), n + 1):
        steps[m - fewest, : m + 1] *= 1 / totals[m - fewest]
    return steps


def event_rates(
    measure: Coalescent, rate: Parameter, n: int, numbers: Numbers, fewest: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The steps' numerators, and their denominators r_m."""
    rates, r = measure.jump_rates(n, numbers, fewest), numbers.number(rate)
    totals, whole = numbers.zeros(len(rates)), np.arange(n + 1).astype(numbers.dtype)
    for m in range(max(fewest, 2), n + 1):
        mergers = rates[m - fewest, 2 : m + 1]
        totals[m - fewest] = mergers.sum() + m * r
        mergers /= whole[m - 1 : m - 1 - len(mergers) : -1]
        rates[m - fewest, 1] = r
    return rates, totals


def log_step_weights(
    measure: Coalescent, rate: Parameter, n: int, killing: np.ndarray | float = 0.0, fewest: int = 0
) -> np.ndarray:
    """The logarithms of ``step_weights`` as floats, with no underflow.

    ``killing`` (a number, or one for each m) is added to r_m. That multiplies p0 by the Laplace
    transform of the time spent with each number of lineages, given the data.
    """
    jumps, r, lineages = measure.log_jump_rates(n, fewest), Floats().number(rate), np.arange(fewest, n + 1)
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


def log_event_rates(measure: Coalescent, rate: Parameter, n: int, fewest: int = 0) -> np.ndarray:
    """The logarithms of the steps' numerators, which are rates."""
    return _numerators(measure.log_jump_rates(n, fewest), Floats().number(rate), np.arange(fewest, n + 1))


def _numerators(log_jumps: np.ndarray, rate: float, lineages: np.ndarray) -> np.ndarray:
    """This overwrites ``log_jumps``, which can be large."""
    width = log_jumps.shape[1]
    log_survivors = np.log(np.arange(lineages[-1] + 1.0, lineages[0] + 1 - width, -1).clip(1))
    log_jumps -= np.lib.stride_tricks.sliding_window_view(log_survivors, width)[::-1]
    log_jumps[lineages > 1, 1] = math.log(rate) if rate else -math.inf
    return log_jumps
