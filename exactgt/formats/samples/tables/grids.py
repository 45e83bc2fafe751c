"""A table or matrix as a rectangle of cells, apart from its title and header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from exactgt.formats.samples.tables.rows import (
    COUNT_TITLES,
    NOT_AVAILABLE,
    NUMBER,
    commonest_length,
    holds_alleles,
    holds_bases,
    is_known_title,
    split_table,
)
from exactgt.formats.text.cells import ROWS_EXAMINED
from exactgt.formats.text.sources import Source, excerpt, is_title


@dataclass(frozen=True)
class CellGrid:
    header: Sequence[str]
    """It is empty if the table has none. A line of positions need not be as wide as the rows."""
    header_line: int
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]

    @classmethod
    def of(cls, source: Source) -> "CellGrid":
        rows, spaced = split_table(source)
        if len(rows) == 1 and sum(map(is_known_title, *rows.values())) > 1:
            raise source.error("the table has a header and no rows; it may be truncated")
        shape = _RecordShape(list(rows.values())[max(len(rows) // 2, len(rows) - ROWS_EXAMINED) :])
        _join_stacked_positions(rows, shape)
        lines = list(rows)
        start = _first_record(list(rows.values()), shape, spaced)
        if start is None:
            cause = "this is no sample in a known format: no row holds bases, 0/1 alleles or a path"
            raise source.error(f"{cause}. It starts with {excerpt(source.lines[lines[0] - 1])}", lines[0])
        body = [rows[line] for line in lines[start:]]
        width = commonest_length(body)
        for line, row in zip(lines[start:], body, strict=True):
            if len(row) != width:
                cause = f"this row has {len(row)} columns where others have {width}"
                raise source.error(f"{cause}, so the table is ragged", line)
        above = lines[:start]
        header_line = above.pop() if above and _is_header(rows[above[-1]], width, spaced) else 0
        source.skip_title([(line, " ".join(rows[line]).strip()) for line in above])
        return cls(rows.get(header_line, ()), header_line, body, lines[start:])


def _join_stacked_positions(rows: dict[int, list[str]], shape: "_RecordShape") -> None:
    """Journals print positions downwards, with a row for each digit. Make one header of such rows."""
    stack: list[int] = []
    for line, row in rows.items():
        digits = [row[site] for site in shape.lengths] if len(row) == shape.width else []
        if any(digits) and all(re.fullmatch("[0-9]?", digit) for digit in digits):
            stack.append(line)
        elif stack:
            break
    if shape.bases and 1 < len(stack) < len(rows) and stack[-1] != max(rows):
        header = ["".join(cells) for cells in zip(*(rows[line] for line in stack), strict=True)]
        for line in stack[:-1]:
            del rows[line]
        rows[stack[-1]] = header


def _first_record(rows: Sequence[Sequence[str]], shape: "_RecordShape", spaced: bool) -> int | None:
    """Where the data start: under a header, or else at the first row that is like the last ones."""
    under_header = False
    for index, row in enumerate(rows):
        if index + 1 < len(rows) and (shape.has_titles(row) or shape.has_positions(row)):
            under_header = len(row) == shape.width and _is_header(row, shape.width, spaced)
        elif under_header or shape.resembles(row):
            return index
    return None


class _RecordShape:
    """What a record looks like, judging by the last rows.

    The tests are lenient, because a mistyped first record must be found and reported, not skipped as a title.
    ``lengths`` gives the number of alleles in each column of sites, and ``countable`` says which columns
    could be counts.
    """

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.width = commonest_length(rows)
        columns = list(zip(*(row for row in rows if len(row) == self.width), strict=True))
        self.countable = [all(re.fullmatch("[1-9][0-9]*", cell) for cell in set(cells)) for cells in columns]
        sites = [i for i, cells in enumerate(columns) if 2 * sum(map(holds_alleles, cells)) > len(cells)]
        self.bases = any(any(map(holds_bases, set(columns[site]))) for site in sites)
        self.named = all(columns[0]) and 0 not in sites
        if self.bases:
            sites = [site for site in sites if not self.countable[site]] or sites
        self.lengths = {
            site: 1 if (last := columns[site][-1]).upper() in NOT_AVAILABLE else len(last) for site in sites
        }

    def has_titles(self, row: Sequence[str]) -> bool:
        """Whether the row titles the columns."""
        if any(len(cell) > 1 and is_known_title(cell) for cell in row):
            return True
        if self.named and not row[0] and "".join(row) in ("0", "1", "01"):  # Positions beside a blank corner.
            return True
        # N titles the counts, unless it is a missing allele among alleles.
        titled = len(row) == self.width and row[-1] in ("n", "N") and self.countable[-1]
        return titled and not self._fits(row[:-1])

    def has_positions(self, row: Sequence[str]) -> bool:
        """Whether the row has rising numbers where no record could."""
        whole = len(row) == self.width
        cells = [row[site] for site in self.lengths] if whole else row
        if not all(map(NUMBER.fullmatch, cells)) or self._fits(cells):
            return False
        for end, rest in ((0, cells[1:]), (-1, cells[:-1])):
            if rest and self.countable[end] and cells[end].isdecimal() and self._fits(rest):
                return False
        numbers = [float(cell.replace(",", ".")) for cell in cells]
        return numbers == sorted(set(numbers))

    def _fits(self, cells: Sequence[str]) -> bool:
        """Whether all these cells could be the sites of a record."""
        lengths = set(self.lengths.values())
        return all(holds_alleles(cell) and len(cell) in lengths for cell in cells)

    def resembles(self, row: Sequence[str]) -> bool:
        """Whether at least half of the row looks like a record."""
        short_title = len(row) == 2 and len(row[1]) <= 2 and is_title(row[0])  # Such as "Table 1".
        if len(row) != self.width:
            return not short_title and 2 * sum(map(holds_alleles, row)) >= len(row)
        if short_title and max(self.lengths.values(), default=0) > 2:
            return False
        alike = sum(
            holds_alleles(row[site])
            or 2 * len(re.findall("(?i)[01ACGT]", row[site])) > len(row[site]) == length
            for site, length in self.lengths.items()
        )
        return 2 * alike >= len(self.lengths) > 0


def _is_header(row: Sequence[str], width: int, spaced: bool) -> bool:
    """Whether a row above the data titles the columns or gives positions, and is not the file's title."""
    words = [word for cell in row for word in cell.split()]
    if 2 * sum(bool(NUMBER.fullmatch(word)) for word in words) > len(words):
        return True
    if len(row) not in (width, width - 1) or len(row) == 1:
        return False
    # Split at spaces, a sentence can have as many words as the table has columns.
    titles = sum(is_known_title(cell) or bool(re.search("[0-9]", cell)) for cell in row)
    return not spaced or 2 * titles > len(row) or bool(COUNT_TITLES.fullmatch(row[-1].lower()))
