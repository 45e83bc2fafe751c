"""A table as its users hold it."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from exactgt.formats.rows import chosen_format
from exactgt.runtime.files import written_whole
from exactgt.tables.contents import TableContents
from exactgt.tables.files.dispatch import WRITERS, read_table
from exactgt.tables.files.json_table import table_record
from exactgt.tables.wide import widened


class ReferenceTable(TableContents):
    """Rows of text, so that no digit is lost. ``Fraction(cell)`` reads a decimal or a fraction.

    Iterating gives a dict for each row, which ``pandas.DataFrame(list(table))`` takes.
    """

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)

    def __repr__(self) -> str:
        return f"<ReferenceTable: {len(self):,} rows of {', '.join(self.columns)}>"

    def wide(self, parameter: str) -> "ReferenceTable":
        """The main result alone, in a column for each value of a parameter such as theta, model or alpha."""
        return ReferenceTable(**vars(widened(self, parameter)))

    def to_dict(self) -> dict[str, Any]:
        return table_record(self)

    def text(self, format: str = "csv") -> str:
        """The table as csv, json, markdown or latex."""
        WRITERS[chosen_format(None, format)](self, buffer := io.StringIO())
        return buffer.getvalue()

    def write(self, path: str | Path, *, format: str | None = None) -> None:
        """Without ``format``, the suffix decides: .csv, .json, .md or .tex."""
        writer = WRITERS[chosen_format(path, format)]
        with written_whole(path) as file:  # A table that lacked its last rows would still verify.
            writer(self, file)


def read(path: str | Path) -> ReferenceTable:
    """Read a table in any of the four formats, made by exactgt or not."""
    return ReferenceTable(**vars(read_table(path)))
