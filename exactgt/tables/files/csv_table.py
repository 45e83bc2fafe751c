"""Reference tables as CSV: one header and nothing above it, so that any CSV reader takes them.

Each row holds all that is needed to recompute it, so rows can be sorted and filtered. The two long notes
on the whole table stand in the last columns of the first row.
"""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from exactgt.formats.sources import Source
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
    """The separator is the one that splits a line into titles that we know."""
    for index, line in enumerate(source.lines[:_MOST_LINES_ABOVE_THE_HEADER]):
        for separator in ",;\t|":
            (header,) = csv.reader(
                [line[:_LONGEST_HEADER].lstrip("# ")], delimiter=separator, skipinitialspace=True
            )
            header = [title.strip() for title in header]
            if is_header(header):
                notes = notes_in(re.sub(r'^"|"?[,;\t]*$', "", above) for above in source.lines[:index])
                return assemble(source, notes, header, _rows(source, index + 1, separator))
    raise source.error(NO_HEADER)


def _rows(source: Source, start: int, separator: str) -> Iterator[Row]:
    lines = (
        "" if line.startswith(("#", "```")) else f"{line}\n"
        for line in itertools.islice(source.lines, start, None)
    )
    csv.field_size_limit(max(csv.field_size_limit(), len(source.data)))  # A fraction can be very long.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield start + reader.line_num, list(map(str.strip, cells))
    except csv.Error as error:
        raise source.error(f"cannot split this row into cells ({error})", start + reader.line_num) from None
