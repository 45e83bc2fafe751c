"""Reference tables as Markdown: a list of notes, then a table with pipes."""

import re
from collections.abc import Iterable
from typing import TextIO

from exactgt.formats.text.sources import Source
from exactgt.tables.files.rows import notes_in, under_header
from exactgt.tables.reference import ReferenceTable

_SPECIAL = re.compile(r"[\\|*`<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")  # An underscore within a word is plain.


def write_markdown(table: ReferenceTable, file: TextIO) -> None:
    notes, columns, rows = table.without_settings()
    file.writelines(f"- {name}: {_escaped(note)}\n" for name, note in notes.items())
    file.writelines(["\n", _line(columns), "|---" * len(columns), "|\n"])
    file.writelines(map(_line, rows))


def read_markdown(source: Source) -> ReferenceTable:
    rows = (
        (number, _cells(line))
        for number, line in source.rows()
        if "|" in line and line.strip("|:- ") and not line.startswith("- ")
    )
    notes = notes_in(line for line in source.lines if line.startswith("- "))
    return under_header(source, {name: _plain(note) for name, note in notes.items()}, rows)


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def _plain(text: str) -> str:
    return re.sub(r"\\([^A-Za-z0-9])", r"\1", re.sub(r"^(`|\*\*)(.*)\1$", r"\2", text.strip()))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |\n"


def _cells(line: str) -> list[str]:
    return list(
        map(_plain, re.findall(r"((?:\\.|[^\\|])*+)\|", f"{line.removeprefix('|').removesuffix('|')}|"))
    )
