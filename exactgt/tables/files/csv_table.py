"""Reference tables as CSV: one header and nothing above it, so that any CSV reader takes them.

Each row holds all that is needed to recompute it, so rows can be sorted and filtered. The two long notes
on the whole table stand in the last columns of the first row.
"""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from exactgt.formats.text.cells import find_separator, split_cells, table_lines
from exactgt.formats.text.sources import Source
from exactgt.tables.files.rows import NO_HEADER, Row, assemble, notes_in
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.titles import is_header

_MOST_LINES_ABOVE_THE_HEADER = 1000
_LONGEST_HEADER = 100_000
_IN_THE_FIRST_ROW = ("definition", "command")
_NUMBER = re.compile(r"[-+0-9.eE]+")


def write_csv(table: ReferenceTable, file: TextIO) -> None:
    # Readers that take # for a comment leave it alone within quotes.
    has_hash = any("#" in cell for row in table.rows[:1] for cell in row)
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL if has_hash else csv.QUOTE_MINIMAL)
    later = tuple("" if name in _IN_THE_FIRST_ROW else note for name, note in table.about.items())
    ends = itertools.chain([tuple(table.about.values())], itertools.repeat(later))
    rows = (row + end for row, end in zip(table.rows, ends, strict=False))
    writer.writerows(map(_defused, itertools.chain([(*table.columns, *table.about)], rows)))


def _defused(row: tuple[str, ...]) -> Sequence[str]:
    """Text from a user's table must not become a spreadsheet's formula."""
    return [
        f"'{cell}" if cell and cell[0] in "=+-@" and not _NUMBER.fullmatch(cell) else cell for cell in row
    ]


def read_csv(source: Source) -> ReferenceTable:
    """The header is the first line that splits into titles that we know."""
    for index, line in enumerate(source.lines[:_MOST_LINES_ABOVE_THE_HEADER]):
        line = line[:_LONGEST_HEADER].lstrip("# ")
        separator = find_separator([line])
        if separator != " " and is_header(header := split_cells(line, separator)):
            notes = notes_in(re.sub(r'^"|"?[,;\t]*$', "", above) for above in source.lines[:index])
            return assemble(source, notes, header, _rows(source, index + 1, separator))
    raise source.error(NO_HEADER)


def _rows(source: Source, start: int, separator: str) -> Iterator[Row]:
    for number, line in table_lines(itertools.islice(source.lines, start, None), start + 1):
        if not line.startswith(("#", "```")):
            yield number, split_cells(line, separator)
