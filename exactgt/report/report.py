"""What a result has to say, as text and as JSON. Commands print this and add nothing to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Fields:
    """One aligned ``name  value`` line for each value that is not None."""

    values: Mapping[str, Any]

    def __str__(self) -> str:
        shown = {name: value for name, value in self.values.items() if value is not None}
        width = max(map(len, shown), default=0)
        return "\n".join(f"{name:<{width}}  {value}" for name, value in shown.items())


@dataclass(frozen=True)
class Columns:
    """Aligned columns under a header, with an optional line above them."""

    header: Sequence[str]
    rows: Iterable[Iterable[Any]]
    caption: str = ""

    def __str__(self) -> str:
        cells = [list(self.header), *([str(cell) for cell in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join([self.caption, *lines] if self.caption else lines)


Block: TypeAlias = str | Fields | Columns | None
"""A paragraph of a report. None and empty ones are left out."""


@dataclass(frozen=True)
class Report:
    """The notes say what was left out or assumed, so they come before the answer.

    >>> print(Report(["Left out 2 columns."], {"n": 5}, ["p = 0.5", Fields({"n": 5, "seed": None})]))
    Note: Left out 2 columns.
    <BLANKLINE>
    p = 0.5
    <BLANKLINE>
    n  5
    """

    notes: Sequence[str]
    record: Mapping[str, Any]
    """The JSON, in plain numbers, text, lists and dicts."""
    blocks: Sequence[Block]
    warning: str | None = None
    """A paragraph that says the answer should not be trusted. It comes even before the notes."""

    def to_dict(self) -> dict[str, Any]:
        return {"notes": None, **self.record} | {"notes": list(self.notes)}

    def __str__(self) -> str:
        paragraphs = ["\n".join(f"Note: {note}" for note in self.notes), *map(str, filter(None, self.blocks))]
        return "\n\n".join(filter(None, [self.warning, *paragraphs]))


class Result(ABC):
    """What a public function returns, and its command prints."""

    @abstractmethod
    def report(self) -> Report:
        """The command's output, which ``print`` shows."""

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        return self.report().to_dict()
