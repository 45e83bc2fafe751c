"""Rational functions with factored denominators.

The recursions divide only by a few small polynomials, the total rates. Keeping those as factors turns
every common denominator into a maximum of exponents, so sums need no polynomial gcd.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import flint
import numpy as np
import sympy

from exactgt.arithmetic.contexts import Numbers
from exactgt.arithmetic.parameters import Parameter, Rounded
from exactgt.errors import InputError

_PRODUCTS_KEPT = 512


class Ratio:
    """A polynomial over a product of powers of its field's irreducible factors."""

    __slots__ = ("field", "numerator", "powers")

    def __init__(self, field: "RationalFunctions", numerator: Any, powers: dict[int, int]) -> None:
        self.field, self.numerator, self.powers = field, numerator, powers

    def _over(self, powers: dict[int, int]) -> Any:
        """The numerator over a multiple of the denominator."""
        missing = tuple((i, extra) for i, power in powers.items() if (extra := power - self.powers.get(i, 0)))
        return self.numerator * self.field.product(missing) if missing else self.numerator

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = self.field.number(other)
        if not self or not other:
            return self or other
        powers = {i: max(self.powers.get(i, 0), other.powers.get(i, 0)) for i in self.powers | other.powers}
        return Ratio(self.field, self._over(powers) + other._over(powers), powers)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = self.field.number(other)
        powers = {i: self.powers.get(i, 0) + other.powers.get(i, 0) for i in self.powers | other.powers}
        return Ratio(self.field, self.numerator * other.numerator, powers)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Ratio":
        return Ratio(self.field, -self.numerator, self.powers)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else self * self.field.number(other) ** -1

    def __rtruediv__(self, other: Any) -> Any:
        return self**-1 * other

    def __pow__(self, exponent: int) -> "Ratio":
        exponent = int(exponent)
        if exponent >= 0:
            powers = {i: power * exponent for i, power in self.powers.items() if exponent}
            return Ratio(self.field, self.numerator**exponent, powers)
        if not self:
            raise ZeroDivisionError("division by the zero function")
        reduced = self.reduced()
        content, factors = self.field.factor(reduced.numerator)
        denominator = self.field.product(tuple(reduced.powers.items()))
        return Ratio(self.field, denominator / content, factors) ** -exponent

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        return not self - other

    def reduced(self) -> "Ratio":
        """Cancel the factors that the numerator shares with the denominator."""
        numerator, powers = self.numerator, {}
        for index, power in self.powers.items():
            while power:
                quotient, remainder = divmod(numerator, self.field.factors[index])
                if not remainder.is_zero():
                    powers[index] = power
                    break
                numerator, power = quotient, power - 1
        return Ratio(self.field, numerator, powers)


class RationalFunctions(Numbers):
    """Rational functions of the symbols in the given parameters."""

    name = "symbolic"

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        found = {symbol for parameter in parameters for symbol in getattr(parameter, "free_symbols", ())}
        self.symbols = sorted(found, key=str)
        self.ring = flint.fmpq_mpoly_ctx.get(("x", max(len(self.symbols), 1)), "lex")
        self.factors: list[Any] = []
        self._factored: dict[str, tuple[Any, dict[int, int]]] = {}
        self.product = lru_cache(_PRODUCTS_KEPT)(self._product)

    def number(self, parameter: Parameter) -> Ratio:
        if isinstance(parameter, Ratio):
            return parameter
        if isinstance(parameter, int | np.integer | Fraction | sympy.Rational) and not isinstance(
            parameter, Rounded
        ):
            value = flint.fmpq(int(parameter.numerator), int(parameter.denominator))
            return Ratio(self, self.ring.constant(value), {})
        if parameter in self.symbols:
            return Ratio(self, self.ring.gen(self.symbols.index(parameter)), {})
        if getattr(parameter, "is_Add", False):
            return sum(map(self.number, parameter.args), self.number(0))
        if getattr(parameter, "is_Mul", False):
            first, rest = parameter.as_two_terms()
            return self.number(first) * self.number(rest)
        if getattr(parameter, "is_Pow", False) and parameter.exp.is_Integer:
            return self.number(parameter.base) ** parameter.exp
        raise InputError(f"symbolic arithmetic takes fractions and symbols, not {parameter}")

    def factor(self, polynomial: Any) -> tuple[Any, dict[int, int]]:
        """Return the constant and the powers of irreducible factors, by their index in ``factors``."""
        key = str(polynomial)
        if key not in self._factored:
            content, factors = polynomial.factor()
            self.factors += [factor for factor, _ in factors if factor not in self.factors]
            self._factored[key] = content, {self.factors.index(factor): power for factor, power in factors}
        return self._factored[key]

    def _product(self, powers: tuple[tuple[int, int], ...]) -> Any:
        if len(powers) > 1:
            return self.product(powers[: len(powers) // 2]) * self.product(powers[len(powers) // 2 :])
        return self.factors[powers[0][0]] ** powers[0][1] if powers else self.ring.constant(1)

    def export(self, value: Any) -> Any:
        """A constant, times powers of the symbols, times an integer polynomial, over the factors."""
        ratio = self.number(value).reduced()
        if not ratio:
            return sympy.Integer(0)
        monomial = ratio.numerator.term_content()
        polynomial = ratio.numerator / monomial
        content = flint.fmpq(0)
        for coefficient in polynomial.coeffs():
            content = content.gcd(coefficient)
        return sympy.Mul(
            sympy.Rational(int(content.p), int(content.q)),
            self._expression(monomial),
            self._expression(polynomial / content),
            *(self._expression(self.factors[index]) ** -power for index, power in ratio.powers.items()),
        )

    def _expression(self, polynomial: Any) -> Any:
        return sympy.Add(
            *(
                sympy.Mul(sympy.Rational(int(c.p), int(c.q)), *map(pow, self.symbols, map(int, exponents)))
                for exponents, c in polynomial.terms()
            )
        )
