"""What every kind of table has: its columns, its parameters, and the spelling of its cells."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context
from fractions import Fraction
from typing import Any, ClassVar

from exactgt.arithmetic import checked_arithmetic, parameter_text, value_text
from exactgt.coalescent.evaluation import Evaluation
from exactgt.errors import InputError
from exactgt.runtime.limits import Limits

Point = Mapping[str, Any]
"""The value of each parameter, by its column."""
Columns = Mapping[str, Sequence[Any]]

FLOAT_DIGITS = 12
TIME_SCALE = "One pair of lineages merges at rate Lambda([0,1]), which is 1 for kingman and beta."
COALESCENT_UNITS = "coalescent-units"
"""The one convention of the kinds that hold no probability of a sample."""
MUTATION_SCALE = f"{TIME_SCALE} Each lineage mutates at rate theta/2."
_DECIMALS = Context(FLOAT_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mrz|mai|okt|dez)[a-z]*"
_DATE = re.compile(
    rf"(?i)(?:\d{{1,4}}([-/.:])\d\d?\1\d{{2,4}}|\d+[-/. ]+{_MONTH}|{_MONTH}[-/. ]+\d+)(?:[- T][-\d:. apm]*)?"
)


@dataclass(frozen=True)
class Precision:
    """The keywords that the exact functions share."""

    arithmetic: str
    digits: int | None
    max_memory: float | str | None
    max_time: float | str | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "arithmetic", checked_arithmetic(self.arithmetic, self.digits))

    @property
    def limits(self) -> Limits:
        return Limits.of(self.max_memory, self.max_time)

    def text(self, value: Any) -> str:
        """A float keeps its final zeros, since a value is checked to the digits that it shows."""
        if isinstance(value, float):
            return f"{value:#.{FLOAT_DIGITS}g}".rstrip(".").replace("e-0", "e-") if value else "0"
        text = value_text(value, Evaluation(self.arithmetic, self.digits).shown_digits)
        return f"({text})" if text.startswith("-") else text  # Or a spreadsheet would see a formula.


def decimal_text(value: Fraction) -> str:
    return f"{_DECIMALS.divide(value.numerator, value.denominator):g}"


def cell_text(value: Any) -> str:
    """Write a parameter or an outcome so that it reads back."""
    if isinstance(value, bool):
        return str(value).lower()
    return " ".join(map(str, value)) if isinstance(value, tuple) else parameter_text(value)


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


class OutcomeError(InputError):
    """A fault in the cell of an outcome. It keeps the cell, so that its line can be named."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(cause)
        self.cell = cell


class Kind(ABC):
    """A kind of table. One instance serves one check of a table, and may keep work for its next rows."""

    name: ClassVar[str]
    definition: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]
    outcome: ClassVar[str]
    """The column that tells apart the rows with the same parameters."""
    parameters: ClassVar[Mapping[str, str | None]]
    """Each parameter's column, with the value to assume if a table lacks it."""
    results: ClassVar[tuple[str, ...]]
    """The computed columns. In rational arithmetic the first has a column ``decimal`` beside it."""
    measures: ClassVar[tuple[str, ...]] = ()
    """Whole numbers that follow from the outcome."""

    def parse(self, cell: str) -> Any:
        """The outcome in a cell."""
        if not cell:
            raise OutcomeError(cell, f"{self.outcome} is blank")
        try:
            refuse_date(cell)
            return self._parse(cell)
        except InputError as error:
            raise OutcomeError(cell, str(error)) from None

    def _parse(self, cell: str) -> Any:
        return whole_number(cell, self.outcome)

    @abstractmethod
    def recompute(self, cells: Sequence[str], point: Point, precision: Precision) -> Columns:
        """The results and measures of the outcomes in these cells."""
