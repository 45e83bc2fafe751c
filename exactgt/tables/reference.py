"""A table as its users hold it. The file formats build on it, so they are imported on use."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
ABOUT = ("format_version", "kind", "arithmetic", "digits", "definition", "command")
SETTINGS = ("matrix", "folded", "rooted", "convention")
"""Columns with one value in a table that we make. They come last, and only CSV repeats them in each row."""
_NUMERIC = {"n", "m", "sites", "alleles", "copies", "loci", "theta", "format_version", "digits"}
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True, repr=False)
class ReferenceTable:
    """Rows of text, so that no digit is lost. ``Fraction(cell)`` reads a decimal or a fraction.

    Iterating gives a dict for each row, which ``pandas.DataFrame(list(table))`` takes.
    """

    columns: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    about: Mapping[str, str] = field(default_factory=dict)
    """What the table says of itself, under the names in ``ABOUT``."""
    source: str = field(default="the table", compare=False)
    lines: Sequence[int] = field(default=(), compare=False)
    """The line of each row in the file, where the format has one."""

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)

    def __repr__(self) -> str:
        return f"<ReferenceTable: {len(self):,} rows of {', '.join(self.columns)}>"

    def without_settings(self) -> tuple[dict[str, str], tuple[str, ...], Iterator[tuple[str, ...]]]:
        """``about`` with the settings that all rows share, then the other columns, and their rows."""
        width = len(self.columns)
        while self.columns[width - 1] in SETTINGS and len({row[width - 1] for row in self.rows}) == 1:
            width -= 1
        shared = {name: self.rows[0][index] for index, name in enumerate(self.columns) if index >= width}
        notes = {name: " ".join(note.split()) for name, note in {**self.about, **shared}.items()}
        return notes, self.columns[:width], (row[:width] for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        notes, columns, rows = self.without_settings()
        records = [json_record(columns, row) for row in rows]
        return json_record(notes, notes.values()) | {"rows": records}

    def text(self, format: str = "csv") -> str:
        """The table as csv, json, markdown or latex."""
        from exactgt.tables.files.dispatch import print_table

        print_table(self, buffer := io.StringIO(), format)
        return buffer.getvalue()

    def write(self, path: str | Path, *, format: str | None = None) -> None:
        """Without ``format``, the suffix decides: .csv, .json, .md or .tex."""
        from exactgt.tables.files.dispatch import write_table

        write_table(self, path, format)


def read(path: str | Path) -> ReferenceTable:
    """Read a table in any of the four formats, made by exactgt or not."""
    from exactgt.tables.files.dispatch import read_table

    return read_table(path)


def json_record(names: Any, cells: Any) -> dict[str, Any]:
    """Parameters become numbers and truth values where that is exact. Results stay text."""
    record: dict[str, Any] = dict(zip(names, cells, strict=True))
    for name, cell in record.items():
        if name in _NUMERIC and cell.isdecimal():
            record[name] = int(cell)
        elif name in _NUMERIC and cell.replace(".", "", 1).isdecimal() and repr(float(cell)) == cell:
            record[name] = float(cell)
        elif name in SETTINGS:
            record[name] = _TRUTHS.get(cell, cell)
    return record
