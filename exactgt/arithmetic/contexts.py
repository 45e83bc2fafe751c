"""Number contexts: floats, fractions, and balls whose precision rises until the digits are certain."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from exactgt.arithmetic.parameters import Parameter, Rounded, is_symbolic
from exactgt.errors import InputError
from exactgt.runtime.choices import checked_count, choose

ARITHMETICS = ("float", "rational", "mp", "symbolic")
DEFAULT_DIGITS = 30
MAX_DIGITS = 100_000
_PRECISION_DOUBLINGS = 5
_flint_precision = threading.RLock()


class Numbers(ABC):
    """A number type. Its values support + - * /, whole powers, and mixing with Python integers."""

    name: str
    dtype: Any = object

    @abstractmethod
    def number(self, parameter: Parameter) -> Any:
        """Convert an integer, a Fraction or a sympy expression, or say why this type cannot hold it."""

    @abstractmethod
    def export(self, value: Any) -> Any:
        """Convert to what users get: a float, a Fraction, an mpmath number or a sympy expression."""

    def array(self, parameters: Iterable[Parameter]) -> np.ndarray:
        return np.fromiter(map(self.number, parameters), self.dtype)

    def zeros(self, shape: int | tuple[int, ...]) -> np.ndarray:
        return np.full(shape, self.number(0), self.dtype)

    def _require_value(self, parameter: Parameter) -> None:
        if is_symbolic(parameter):
            names = " and ".join(sorted(map(str, parameter.free_symbols)))
            raise InputError(f"{names} has no value; give one, or use symbolic arithmetic")


class Floats(Numbers):
    name = "float"
    dtype = np.float64

    def number(self, parameter: Parameter) -> float:
        self._require_value(parameter)
        return float(parameter)

    def export(self, value: Any) -> float:
        return float(value)


class Rationals(Numbers):
    """flint's ``fmpq``."""

    name = "rational"

    def number(self, parameter: Parameter) -> Any:
        self._require_value(parameter)
        if isinstance(parameter, Rounded) or not isinstance(parameter, int | np.integer | Fraction):
            raise InputError(f"{parameter} is not a fraction; use mp arithmetic for irrational parameters")
        return flint.fmpq(int(parameter.numerator), int(parameter.denominator))

    def export(self, value: Any) -> Fraction:
        exact = flint.fmpq(value)
        return Fraction(int(exact.p), int(exact.q))


class UncertainDigitsError(ArithmeticError):
    """A ball is too wide for the digits asked. ``evaluate`` answers by raising the precision."""


class Balls(Numbers):
    """flint's ``arb``: a midpoint with a rigorous radius and an unlimited exponent.

    Compute inside ``with balls.precision():``. ``digits=None`` marks balls that only feed floats, so
    that a model known to float accuracy may take part.
    """

    name = "mp"

    def __init__(self, bits: int, digits: int | None = None) -> None:
        self.bits, self.digits = bits, digits

    @contextmanager
    def precision(self) -> Iterator[None]:
        with _flint_precision, flint.ctx.workprec(self.bits):
            yield

    def number(self, parameter: Parameter) -> Any:
        self._require_value(parameter)
        if isinstance(parameter, int | np.integer | Fraction):
            return flint.arb(int(parameter.numerator)) / int(parameter.denominator)
        rounded = parameter.evalf(self.bits // 3 + 5)
        return self.from_mpmath(rounded) * flint.arb(1, flint.arb(2) ** -self.bits)

    def from_mpmath(self, value: Any) -> Any:
        sign, mantissa, exponent, _ = value._mpf_
        return flint.arb(-int(mantissa) if sign else int(mantissa)) * flint.arb(2) ** int(exponent)

    def export(self, value: Any) -> Any:
        import mpmath

        ball, wanted = flint.arb(value), math.ceil((self.digits or 16) * math.log2(10)) + 20
        if not ball.is_zero() and ball.rel_accuracy_bits() < wanted:
            raise UncertainDigitsError
        mantissa, exponent = ball.mid().man_exp()
        return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent), wanted, "n"))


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
