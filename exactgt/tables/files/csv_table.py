"""Reference tables as CSV: one header and nothing above it, so that any CSV reader takes them.

Each row holds all that is needed to recompute it, so rows can be sorted and filtered. The long facts about
the whole table stand in the last columns of the first row.
"""

import itertools
import re
from collections.abc import Iterator
from typing import IO

from exactgt.formats.rows import write_csv
from exactgt.formats.text.cells import NumberedCells, find_separator, split_cells, table_lines
from exactgt.formats.text.sources import Source
from exactgt.tables.contents import TableContents
from exactgt.tables.files.rows import NO_HEADER, assemble, facts_and_caption
from exactgt.tables.titles import is_header

# These bound the search for a header, so that a large file without one is refused quickly.
_MOST_LINES_ABOVE_THE_HEADER = 1000
_LONGEST_HEADER = 100_000
_IN_THE_FIRST_ROW = ("notes", "definition", "command")


def write_csv_table(table: TableContents, file: IO[str]) -> None:
    # Readers that take # for a comment leave it alone within quotes.
    has_hash = any("#" in cell for row in table.rows[:1] for cell in row)
    later = tuple("" if name in _IN_THE_FIRST_ROW else fact for name, fact in table.about.items())
    ends = itertools.chain([tuple(table.about.values())], itertools.repeat(later))
    rows = (row + end for row, end in zip(table.rows, ends, strict=False))
    write_csv(file, (*table.columns, *table.about), rows, quote_all=has_hash)


def read_csv_table(source: Source) -> TableContents:
    """The header is the first line that splits into titles that we know."""
    for index, line in enumerate(source.lines[:_MOST_LINES_ABOVE_THE_HEADER]):
        line = line[:_LONGEST_HEADER].lstrip("# ")
        separator = find_separator([line])
        if separator != " " and is_header(header := split_cells(line, separator)):
            above = facts_and_caption(re.sub(r'^"|"?[,;\t]*$', "", text) for text in source.lines[:index])
            return assemble(source, *above, header, _rows(source, index + 1, separator))
    raise source.error(NO_HEADER)


def _rows(source: Source, start: int, separator: str) -> Iterator[NumberedCells]:
    for number, line in table_lines(itertools.islice(source.lines, start, None), start + 1):
        if not line.startswith(("#", "```")):
            yield number, split_cells(line, separator)
