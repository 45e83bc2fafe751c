"""What every kind of table can do: read the outcome in a cell, and compute its results again."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.tables.cells import float_digits, refuse_date, result_text, whole_number
from exactgt.tables.schemas import Schema

ParameterValues = Mapping[str, Any]
"""One value of each parameter, by the name of its column."""
ValuesByColumn = Mapping[str, Sequence[Any]]


def model_of(setting: ParameterValues) -> Any:
    """The setting's whole model, or None for a kind of table that has none."""
    model = setting.get("model")
    return replace(model, rate=setting["theta"] / 2) if model and "theta" in setting else model


def result_speller(model: Model | None, evaluation: Evaluation) -> Callable[[Any], str]:
    """The function that writes each result with the digits that are known."""
    return partial(
        result_text, digits=float_digits(model) if evaluation.in_floats else evaluation.shown_digits
    )


class OutcomeError(InputError):
    """A fault in the cell of an outcome. It keeps the cell, so that its line can be named."""

    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(cause)
        self.cell = cell


class Kind(ABC):
    """A kind of table. One instance serves one check of a table, and may keep work for its next rows."""

    schema: ClassVar[Schema]

    def parse(self, cell: str) -> Any:
        """The outcome in a cell."""
        if not cell:
            raise OutcomeError(cell, f"{self.schema.outcome} is blank")
        try:
            refuse_date(cell)
            return self._parse(cell)
        except InputError as error:
            raise OutcomeError(cell, str(error)) from None

    def _parse(self, cell: str) -> Any:
        return whole_number(cell, self.schema.outcome)

    @abstractmethod
    def recompute(
        self, cells: Sequence[str], setting: ParameterValues, evaluation: Evaluation
    ) -> ValuesByColumn:
        """The results and measures of the outcomes in these cells."""
