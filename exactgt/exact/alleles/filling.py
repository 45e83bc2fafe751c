"""Listing states in arrays, and filling them by one kernel in floats, logarithms or exact numbers."""

import itertools
import math
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.arithmetic.logs import LogFloats, held_as
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import Kernel, kernel, worth_compiling
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

_TERMS_A_TASK = 4e6
"""A few milliseconds of work, beside which handing it to a thread costs little."""
_NEGLIGIBLE_LOG = 40
"""A term this much smaller in the log cannot change a float."""


def branches(choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List every choice of every item: the item's index, and the choice's number from 0.

    >>> branches(np.array([2, 0, 1]))
    (array([0, 0, 2]), array([0, 1, 0]))
    """
    owners = np.repeat(np.arange(len(choices)), choices)
    return owners, np.arange(len(owners)) - (np.cumsum(choices) - choices)[owners]


@kernel()
def times(first: Any, second: Any, logs: bool | None) -> Any:
    """``logs`` is None or True. These are two types, so each gets compiled code without the test."""
    return first * second if logs is None else first + second


@kernel()
def plus(first: Any, second: Any, logs: bool | None) -> Any:
    if logs is None:
        return first + second
    high, low = max(first, second), min(first, second)
    return high + math.log1p(math.exp(low - high)) if low > high - _NEGLIGIBLE_LOG else high


def fill_by_level(fill: Kernel, levels: np.ndarray, terms: float, numbers: Numbers, *arguments: Any) -> None:
    """Call ``fill(items, logs, *arguments)`` on every item, where an item reads only lower levels."""
    compiled = numbers.name in ("float", "log") and worth_compiling(
        Work(interpreted_allele_term=terms).seconds
    )
    run = fill.compiled if compiled else fill.interpreted
    logs = isinstance(numbers, LogFloats) or None
    plain = [held_as(argument) for argument in arguments]
    order = np.argsort(levels, kind="stable")
    each = math.ceil(len(levels) * _TERMS_A_TASK / max(terms, 1))
    with progress("allele recursion", len(levels)) as advance:
        for start, stop in itertools.pairwise([0, *np.cumsum(np.bincount(levels)).tolist()]):
            tasks = [order[first : min(first + each, stop)] for first in range(start, stop, each)]
            list((thread_map if compiled else map)(lambda items: run(items, logs, *plain), tasks))
            advance(stop - start)
