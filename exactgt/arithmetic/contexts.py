"""Number contexts: floats, fractions, and balls whose precision rises until the digits are certain."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple

import flint
import numpy as np

from exactgt.arithmetic.parameters import Parameter, Rounded, is_symbolic
from exactgt.errors import InputError

DEFAULT_DIGITS = 30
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
            raise InputError(
                f"{names} has no value; give one, as in beta:1.5 or dirac:0.3. "
                "Only symbolic arithmetic keeps it as a symbol"
            )


class Floats(Numbers):
    name = "float"
    dtype = np.float64

    def number(self, parameter: Parameter) -> float:
        self._require_value(parameter)
        return float(parameter)

    def export(self, value: Any) -> float:
        return float(value)


@Rational.register
class _LowestTerms(NamedTuple):
    """A Fraction takes these as they are. Python's own gcd of a long result would take seconds."""

    numerator: int
    denominator: int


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
        return Fraction(_LowestTerms(int(exact.p), int(exact.q)))  # type: ignore[call-overload]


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
