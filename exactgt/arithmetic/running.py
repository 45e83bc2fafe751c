"""Running an algorithm in the arithmetic that the user names."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from exactgt.arithmetic.contexts import (
    DEFAULT_DIGITS,
    Balls,
    Floats,
    Numbers,
    Rationals,
    UncertainDigitsError,
)
from exactgt.arithmetic.parameters import Parameter
from exactgt.errors import InputError
from exactgt.runtime.choices import checked_count, choose

ARITHMETICS = ("float", "rational", "mp", "symbolic")
MAX_DIGITS = 100_000
# Sums of positive terms lose few bits, so digits that 32 times the precision leaves uncertain will stay so.
_PRECISION_DOUBLINGS = 5


def evaluate(
    algorithm: Callable[[Numbers], Any],
    arithmetic: str = "float",
    *,
    digits: int | None = None,
    parameters: Iterable[Parameter] = (),
) -> Any:
    """Run an algorithm in the named arithmetic, and export every number in what it returns.

    It may return a number, or lists, tuples, arrays and dict values of numbers. ``parameters`` must
    include every parameter that may hold a symbol.

    >>> evaluate(lambda numbers: [1 / numbers.number(3)], "rational")
    [Fraction(1, 3)]
    """
    arithmetic = checked_arithmetic(arithmetic, digits)
    if arithmetic == "mp":
        return _with_certain_digits(algorithm, digits or DEFAULT_DIGITS)
    numbers: Numbers
    if arithmetic == "symbolic":
        from exactgt.arithmetic.symbolic import RationalFunctions

        numbers = RationalFunctions(parameters)
    else:
        numbers = Floats() if arithmetic == "float" else Rationals()
    return _export(numbers, algorithm(numbers))


def checked_arithmetic(arithmetic: str, digits: int | None) -> str:
    """Return the arithmetic's name, once it and the digits are known to make sense together."""
    arithmetic = choose("arithmetic", arithmetic, ARITHMETICS)
    if digits is not None and arithmetic != "mp":
        raise InputError(f"digits apply to mp arithmetic, not {arithmetic}; add --arithmetic mp")
    if digits is not None:
        checked_count(digits, "digits", 1, MAX_DIGITS)
    return arithmetic


def _with_certain_digits(algorithm: Callable[[Numbers], Any], digits: int) -> Any:
    bits = math.ceil(digits * math.log2(10)) + 56
    for doubling in range(_PRECISION_DOUBLINGS + 1):
        balls = Balls(bits << doubling, digits)
        try:
            with balls.precision():
                return _export(balls, algorithm(balls))
        except UncertainDigitsError:
            continue
    raise InputError(f"cannot make {digits} digits certain, even with {balls.bits:,} bits; ask for fewer")


def _export(numbers: Numbers, result: Any) -> Any:
    if isinstance(result, dict):
        return {key: _export(numbers, value) for key, value in result.items()}
    if isinstance(result, np.ndarray):
        return result.tolist() if result.dtype == np.float64 else _export(numbers, result.tolist())
    if isinstance(result, list | tuple):
        return type(result)(_export(numbers, value) for value in result)
    return numbers.export(result)
