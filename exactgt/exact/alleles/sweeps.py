"""Running one scalar kernel on floats, on their logarithms, or on exact numbers."""

import itertools
import math
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.arithmetic.logs import LogFloats, held_as
from exactgt.runtime.jit import Kernel, kernel, worth_compiling
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

_SECONDS_AN_INTERPRETED_TERM = 7e-7
_TERMS_A_TASK = 4e6


@kernel()
def times(first: Any, second: Any, logs: bool | None) -> Any:
    """``logs`` is None or True: two types, so that each gets compiled code without the test."""
    return first * second if logs is None else first + second


@kernel()
def plus(first: Any, second: Any, logs: bool | None) -> Any:
    if logs is None:
        return first + second
    high, low = max(first, second), min(first, second)
    return high + math.log1p(math.exp(low - high)) if low > high - 40 else high


def sweep(fill: Kernel, levels: np.ndarray, terms: float, numbers: Numbers, *arguments: Any) -> None:
    """Call ``fill(items, logs, *arguments)`` on every item, where an item reads only lower levels."""
    compiled = numbers.name in ("float", "log") and worth_compiling(terms * _SECONDS_AN_INTERPRETED_TERM)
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
