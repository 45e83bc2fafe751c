"""Whether a cell agrees with a computed value, to the digits that it gives."""

import ast
import hashlib
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import flint

from exactgt.arithmetic import log_of, value_text
from exactgt.arithmetic.values import FLOAT_DIGITS
from exactgt.errors import InputError
from exactgt.tables.cells import decimal_text, refuse_date

_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,5})?", re.IGNORECASE)
_FRACTION = re.compile(r"[+-]?[0-9]+ */ *0*[1-9][0-9]*")
_NO_NUMBER = re.compile(r"|[+-]?(?:nan|inf|infinity)|n/?a|-", re.IGNORECASE)
# This many digits are enough to write any double so that it reads back.
_DIGITS_OF_A_DOUBLE = 17
_ERROR_A_STEP = 3e-16  # A step multiplies, adds and divides, and each rounds by up to 1.1e-16.
_SYMBOLS = ("theta", "alpha", "psi", "c1", "c2")
# Formulas are compared modulo this Mersenne prime; see ``_fingerprint``.
_FIELD = flint.fmpz_mod_ctx(2**521 - 1)
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


@dataclass
class Rounding:
    """How to read the decimals of one column."""

    column: Callable[[], Iterable[str]]
    promised_digits: int | None
    """The digits with which the table says it was made, if in mp arithmetic."""
    tolerance: Fraction
    has_cut_digits: bool = False

    @cached_property
    def _finest_place(self) -> int | None:
        """The column's lowest power of ten. A whole number is taken to have lost its zeros down to it."""
        decimals = (cell for cell in self.column() if not cell.isdecimal() and _DECIMAL.fullmatch(cell))
        return min(map(_last_place, decimals), default=None)

    @cached_property
    def _from_doubles(self) -> bool:
        """Whether 13 to 17 digits may be a printed double, as they are once a spreadsheet has cut them."""
        promised = self.promised_digits
        return promised is None or not any(_digits(cell) >= promised for cell in self.column())

    def digits(self, cell: str) -> int | None:
        """The significant digits to compare, or None if the cell is no decimal."""
        if not _DECIMAL.fullmatch(cell):
            return None
        if FLOAT_DIGITS < _digits(cell) <= _DIGITS_OF_A_DOUBLE and self._from_doubles:
            self.has_cut_digits = True
            return FLOAT_DIGITS
        return _digits(cell)

    def most_digits(self, cells: Iterable[str]) -> int:
        """The digits that decide all these cells, which are at least those of a float."""
        short = _DIGITS_OF_A_DOUBLE if self._from_doubles else FLOAT_DIGITS
        return max([FLOAT_DIGITS, *(self.digits(cell) or 0 for cell in cells if len(cell) > short)])

    def agrees(self, cell: str, value: Any, float_steps: int | None, error: float) -> bool:
        """``float_steps`` is about how many roundings lie behind the value, if it comes from floats.

        ``error`` is the relative error that it may have beyond those.
        """
        digits = self.digits(cell)
        if digits is None and not is_fraction(cell):
            if _NO_NUMBER.fullmatch(cell):
                return False
            refuse_date(cell)
            return _fingerprint(cell) == _fingerprint(value_text(_exactly(value)))
        if getattr(value, "free_symbols", None):
            return False
        exact = _exactly(value)
        allowed = exact * (self.tolerance + Fraction(error))
        if float_steps and exact:  # A value that has been through its logarithm has the error of that too.
            allowed += exact * Fraction(_ERROR_A_STEP * (float_steps + abs(log_of(value) or 0)))
        if digits is None:
            numerator, denominator = (Fraction(Decimal(part)) for part in cell.split("/"))
            return abs(numerator / denominator - exact) <= allowed
        given = Decimal(cell)
        place = given.adjusted() - digits + 1 if given else _last_place(cell)
        if not cell.isdecimal():
            allowed += Fraction(10) ** place / 2
        elif self._finest_place is not None:
            allowed += Fraction(10) ** min(place, self._finest_place) / 2
        # A spreadsheet rounds again what was rounded to twelve digits.
        twice = digits < FLOAT_DIGITS and not cell.isdecimal()
        targets = [exact, Fraction(decimal_text(exact))] if twice else [exact]
        return any(abs(Fraction(given) - target) <= allowed for target in targets)


def is_fraction(cell: str) -> bool:
    return "/" in cell and bool(_FRACTION.fullmatch(cell))


def may_be_result(cell: str) -> bool:
    """Whether a cell is a fraction, a formula, or a number that is not whole."""
    is_formula = re.fullmatch(r"(?:[-+*^/(). 0-9]|theta|alpha|psi)+", cell) and "/" in cell and "(" in cell
    return bool(is_formula or is_fraction(cell) or (_DECIMAL.fullmatch(cell) and not cell.isdecimal()))


def _digits(decimal: str) -> int:
    return len(decimal.lower().partition("e")[0].replace(".", "").lstrip("+-0"))


def _last_place(decimal: str) -> int:
    return int(Decimal(decimal).as_tuple().exponent)


def _exactly(value: Any) -> Any:
    """A number of any arithmetic as a fraction. An expression in symbols stays as it is."""
    if getattr(value, "free_symbols", None):
        return value
    if hasattr(value, "_mpf_"):
        _, mantissa, exponent, _ = value._mpf_
        return int(mantissa) * Fraction(2) ** int(exponent)
    return (
        Fraction(value)
        if isinstance(value, float)
        else Fraction(int(value.numerator), int(value.denominator))
    )


def _fingerprint(expression: str) -> Any:
    """A rational function's value at one arbitrary point, modulo a prime of 521 bits.

    Unlike functions all but surely differ there. The text is parsed, and never run.
    """

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int(number)):
                return _FIELD(number)
            case ast.Name(name) if name in _SYMBOLS:
                return _FIELD(int.from_bytes(hashlib.sha512(name.encode()).digest()))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))):
                return value(base) ** power
            case ast.BinOp(base, ast.Pow(), ast.UnaryOp(ast.USub(), ast.Constant(int(power)))):
                return 1 / value(base) ** power
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
        raise ValueError

    try:
        return value(ast.parse(expression.replace("^", "**"), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError, MemoryError):
        raise InputError(
            f"cannot read {expression[:40]!r} as a decimal, a fraction, or a formula in theta, alpha and psi"
        ) from None
