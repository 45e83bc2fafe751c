"""A table or matrix as a rectangle of cells, apart from its title and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from exactgt.formats.sources import Source, excerpt, is_title

Row = Sequence[str]

NUMBER = re.compile(r"[-+]?(?:[0-9]++(?:[.,][0-9]*+)?|\.[0-9]++)(?:e[-+]?[0-9]{1,3})?", re.IGNORECASE)
COUNT_TITLES = re.compile(r"n|counts?|freq(uency|uencies|s)?|multiplicit(y|ies)|mult|num(ber)?|copies|total")
NAME_TITLES = re.compile(
    r"(haplotype|hap|sample|sequence|seq|individual|taxon|type|lineage|allele)s?([ _.]?(name|id))?|name|id"
)
_ALLELES = re.compile(
    r"[01?.N-]+|[ACGTU?.*~N-]+|[XRYSWKMBDHV]|[ACGTU?.*~NXRYSWKMBDHV-]{8,}", re.IGNORECASE | re.ASCII
)
_ROWS_EXAMINED = 50


def holds_alleles(cell: str) -> bool:
    return bool(_ALLELES.fullmatch(cell.replace(" ", "")))


def commonest_length(items: Iterable[Sequence[str]]) -> int:
    return Counter(map(len, items)).most_common(1)[0][0]


@dataclass(frozen=True)
class Grid:
    header: Row
    """Empty if there is none. A line of positions need not be as wide as the rows."""
    header_line: int
    rows: Sequence[Row]
    lines: Sequence[int]

    @classmethod
    def of(cls, source: Source) -> "Grid":
        # A lone # before a separator titles a column, and starts no comment.
        texts = {n: source.lines[n - 1] for n, row in source.rows() if not re.match("#(?![,;\t])", row)}
        delimiter = _delimiter(list(texts.values()))
        rows = _split(source, texts, delimiter)
        if len(rows) > 1 and rows[max(rows)][0].lower() in ("total", "totals", "sum"):
            source.notes.append(f"Skipped the totals on line {rows.popitem()[0]}.")
        if not rows:
            raise source.error("the file is empty apart from comments")
        _respell_floats(list(rows.values()))
        lines = list(rows)
        start = _first_record(list(rows.values()), delimiter == " ")
        if start is None:
            cause = "this is no sample in a known format: no row holds bases, 0/1 alleles or a path"
            raise source.error(f"{cause}. It starts with {excerpt(texts[lines[0]])}", lines[0])
        body = [rows[line] for line in lines[start:]]
        width = commonest_length(body)
        for line, row in zip(lines[start:], body, strict=True):
            if len(row) != width:
                cause = f"this row has {len(row)} columns where others have {width}"
                raise source.error(f"{cause}; the file is ragged or truncated", line)
        above = lines[:start]
        header_line = above.pop() if above and _is_header(rows[above[-1]], width, delimiter == " ") else 0
        source.skip_title([(line, " ".join(rows[line]).strip()) for line in above])
        return cls(rows.get(header_line, ()), header_line, body, lines[start:])


def _delimiter(texts: Sequence[str]) -> str:
    """The separator that most of the last rows have, or else a space."""
    last = [text.strip().rstrip(",;") for text in texts[-_ROWS_EXAMINED:]]
    delimiter = max("\t;,", key=lambda mark: sum(mark in text for text in last))
    if 2 * sum(delimiter in text for text in last) < len(last):
        return " "
    # Among numbers alone, a mixture of tabs and spaces is plain space.
    numbers_alone = all(re.fullmatch(r"[0-9\s]+", text) for text in last[1:])
    return " " if delimiter == "\t" and numbers_alone and any(" " in text for text in last[1:]) else delimiter


def _split(source: Source, texts: dict[int, str], delimiter: str) -> dict[int, list[str]]:
    """The cells of each row that has any, without the empty columns at the sides."""
    rows = {}
    for line, text in texts.items():
        if delimiter == " " and '"' not in text:
            cells = text.strip("\t,;").split()
        else:
            try:
                cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise source.error(f"cannot split this row into cells ({error})", line) from None
            cells = list(map(str.strip, cells))
        if any(cells):
            rows[line] = cells
    if not rows:
        return rows
    left = min(next(index for index, cell in enumerate(cells) if cell) for cells in rows.values())
    for cells in rows.values():
        del cells[:left]
        while not cells[-1]:
            cells.pop()
    # A row whose last cells are blank is as wide as the widest if its separators say so.
    width = max(map(len, rows.values()))
    for line, cells in rows.items():
        if delimiter != " " and len(cells) > 1 and texts[line].count(delimiter) + 1 - left >= width:
            cells += [""] * (width - len(cells))
    return rows


def _respell_floats(rows: Sequence[list[str]]) -> None:
    """If the table was saved as floats, as numpy and pandas do, write 1.0 and 1.9e+01 as whole numbers."""

    def whole(cell: str) -> str:
        if NUMBER.fullmatch(cell) and re.search("[0-9][.,][0-9]", cell):
            value = float(cell.replace(",", "."))
            return str(int(value)) if value.is_integer() else cell
        return cell

    if sum(whole(cell) != cell for cell in rows[-1]) > 1:
        for row in rows:
            spellings = {cell: whole(cell) for cell in set(row)}
            row[:] = map(spellings.__getitem__, row)


def _first_record(rows: Sequence[Row], spaced: bool) -> int | None:
    """Where the data start: under a header, or else at the first row that is like the last ones."""
    model = _Model(rows[max(len(rows) // 2, len(rows) - _ROWS_EXAMINED) :])
    under_header = False
    for index, row in enumerate(rows):
        if index + 1 < len(rows) and (model.has_titles(row) or model.has_positions(row)):
            under_header = len(row) == model.width and _is_header(row, model.width, spaced)
        elif under_header or model.resembles(row):
            return index
    return None


class _Model:
    """What the last rows look like. A damaged first record must still be found, so that it is reported."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.width = commonest_length(rows)
        columns = list(zip(*(row for row in rows if len(row) == self.width), strict=True))
        self.countable = [all(re.fullmatch("[1-9][0-9]*", cell) for cell in set(cells)) for cells in columns]
        sites = [i for i, cells in enumerate(columns) if 2 * sum(map(holds_alleles, cells)) > len(cells)]
        if any(re.search("(?i)[ACGT]", columns[site][-1]) for site in sites):
            sites = [site for site in sites if not self.countable[site]] or sites
        self.lengths = {site: len(columns[site][-1]) for site in sites}

    def has_titles(self, row: Row) -> bool:
        if any(len(cell) > 1 and _is_known_title(cell) for cell in row):
            return True
        # N titles the counts, unless it is a missing allele among alleles.
        titled = len(row) == self.width and row[-1] in ("n", "N") and self.countable[-1]
        return titled and not self._fits(row[:-1])

    def has_positions(self, row: Row) -> bool:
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

    def _fits(self, cells: Row) -> bool:
        lengths = set(self.lengths.values())
        return all(holds_alleles(cell) and len(cell) in lengths for cell in cells)

    def resembles(self, row: Row) -> bool:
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


def _is_known_title(cell: str) -> bool:
    return bool(COUNT_TITLES.fullmatch(cell.lower()) or NAME_TITLES.fullmatch(cell.lower()))


def _is_header(row: Row, width: int, spaced: bool) -> bool:
    """Whether a row above the data titles the columns or gives positions, and is not the file's title."""
    words = [word for cell in row for word in cell.split()]
    if 2 * sum(bool(NUMBER.fullmatch(word)) for word in words) > len(words):
        return True
    if len(row) not in (width, width - 1) or len(row) == 1:
        return False
    # Split at spaces, a sentence can have as many words as the table has columns.
    titles = sum(_is_known_title(cell) or bool(re.search("[0-9]", cell)) for cell in row)
    return not spaced or 2 * titles > len(row) or bool(COUNT_TITLES.fullmatch(row[-1].lower()))
