"""The spelling of the cells of a table."""

import re
from decimal import MAX_EMAX, MIN_EMIN, Context
from fractions import Fraction
from typing import Any

from exactgt.arithmetic import parameter_text, value_text
from exactgt.arithmetic.values import FLOAT_DIGITS
from exactgt.coalescent.model import Model
from exactgt.errors import InputError

INTEGRATED_DIGITS = 8
"""Under a changing size, floats come from an integration over time that gives about this many digits."""

_DECIMALS = Context(FLOAT_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mrz|mai|okt|dez)[a-z]*"
_DATE = re.compile(
    rf"(?i)(?:\d{{1,4}}([-/.:])\d\d?\1\d{{2,4}}|\d+[-/. ]+{_MONTH}|{_MONTH}[-/. ]+\d+)(?:[- T][-\d:. apm]*)?"
)


def float_digits(model: Model | None) -> int:
    """The digits of a float result that can be trusted."""
    return FLOAT_DIGITS if model is None or model.sizes.is_constant else INTEGRATED_DIGITS


def result_text(value: Any, digits: int) -> str:
    """A float keeps its final zeros, since a value is checked to the digits that it shows."""
    if isinstance(value, float):
        return f"{value:#.{digits}g}".rstrip(".").replace("e-0", "e-") if value else "0"
    text = value_text(value, digits)
    return f"({text})" if text.startswith("-") else text  # Otherwise a spreadsheet would see a formula.


def decimal_text(value: Fraction) -> str:
    return f"{_DECIMALS.divide(value.numerator, value.denominator):g}"


def cell_text(value: Any) -> str:
    """Write a parameter or an outcome so that it reads back."""
    if isinstance(value, Model):
        return value.name
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(map(str, value)) if isinstance(value, tuple) else parameter_text(value)


def with_decimal_point(cell: str) -> str:
    return re.sub(r"^([+-]?[0-9]*),(?=[0-9]+(?:[eE][+-]?[0-9]+)?$)", r"\1.", cell) if "," in cell else cell


def whole_number(cell: Any, name: str) -> int:
    if not (found := re.fullmatch(r"([0-9]{1,18})([.,]0*)?", str(cell))):
        raise InputError(f"{name} must be a whole number, not {cell!r}")
    return int(found[1])


def refuse_date(cell: str) -> None:
    if _DATE.fullmatch(cell):
        raise InputError(
            f"{cell!r} is a date or a time, as a spreadsheet makes of 1/2 or 2 : 0. "
            "Import the original again as text; if only results were changed, delete their column and keep "
            "the column decimal"
        )
