"""Rows as CSV and as Markdown, and the choice of a format for a table."""

import csv
import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from exactgt.errors import InputError
from exactgt.runtime.choices import choose

_SUFFIXES = {".csv": "csv", ".json": "json", ".md": "markdown", ".markdown": "markdown", ".tex": "latex"}
_NUMBER = re.compile(r"[-+0-9.eE]+")
# An underscore within a word has no meaning in Markdown.
_MARKDOWN_SIGNS = re.compile(r"[\\|*`<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")


def chosen_format(path: str | Path | None, format: str | None) -> str:
    """Return csv, json, markdown or latex: the one named, else that of the file's suffix, else csv."""
    if format is not None:
        named = _SUFFIXES.get(f".{format.lower()}", format)
        return choose("table format", named, dict.fromkeys(_SUFFIXES.values()))
    if path is not None and Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: end the name in .csv, .json, .md or .tex, or give the format (--format)")
    return "csv" if path is None else _SUFFIXES[Path(path).suffix.lower()]


def write_csv(
    file: IO[str], header: Sequence[str], rows: Iterable[Sequence[str]], *, quote_all: bool = False
) -> None:
    """A cell that a spreadsheet would take for a formula gets an apostrophe in front."""
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows(
        [f"'{cell}" if cell and cell[0] in "=+-@" and not _NUMBER.fullmatch(cell) else cell for cell in row]
        for row in itertools.chain([header], rows)
    )


def write_markdown(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |\n"

    file.writelines([line(header), "|---" * len(header), "|\n"])
    file.writelines(map(line, rows))


def markdown_text(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", text).replace("\n", " ")
