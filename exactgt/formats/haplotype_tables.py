"""Haplotype tables and 0/1 matrices: which columns are names, sites and counts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from exactgt.formats.alignments import Alignment, Record, align, site_labels
from exactgt.formats.grids import COUNT_TITLES, NAME_TITLES, Grid, holds_alleles
from exactgt.formats.sources import ReadOptions, Source, excerpt, listing
from exactgt.formats.writers import COUNTS_MARK, UNROOTED_MARK
from exactgt.genetree import Genetree, Label

_WHOLE = re.compile(r"([0-9]{1,12})(?:[.,]00?)?")
_NUMERIC = re.compile(r"[-+]?[0-9][0-9.,]*%?")
_NOTE_TITLES = re.compile(
    r"pop(ulation)?|loca(tion|lity)|region|country|(haplo)?group|clade|species|sex|deme"
)
_WHICH = "say which with --counts first, last, none, or the column's title"


@dataclass(frozen=True)
class _Column:
    index: int
    title: str
    cells: Sequence[str]

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def alleles(self) -> bool:
        """Whether most cells hold alleles. One mistyped cell must not turn a site into a remark."""
        return 2 * sum(n for value, n in self.values.items() if holds_alleles(value)) >= len(self.cells)

    @cached_property
    def numeric(self) -> bool:
        filled = [value for value in self.values if value]
        return 2 * sum(bool(_NUMERIC.fullmatch(value)) for value in filled) > len(filled)

    @cached_property
    def binary(self) -> bool:
        """Whether this can only be 0/1 alleles, or could be: equally long cells of 0, 1 and missing."""
        return len(set(map(len, self.values))) == 1 and not "".join(self.values).strip("01?.-Nn ")

    def __str__(self) -> str:
        return f"column {excerpt(self.title) if self.title else self.index + 1}"


def read_table(source: Source, options: ReadOptions) -> list[Alignment | Genetree]:
    marked = source.has_mark(COUNTS_MARK)
    unrooted = source.has_mark(UNROOTED_MARK)
    rows = [(number, row) for number, row in source.rows() if row[0] != "#"]
    if marked and len(rows) == 1 and _WHOLE.fullmatch(rows[0][1]):  # A sample without a segregating site.
        grid = Grid((), 0, [["0", rows[0][1]]], [rows[0][0]])
    else:
        grid = Grid.of(source)
    titles = _titles(grid)
    columns = [_Column(i, titles[i], cells) for i, cells in enumerate(zip(*grid.rows, strict=True))]
    columns = [column for column in columns if any(column.cells)]
    choice = (options.counts or ("last" if marked else "")).strip().lower()
    counts = _count_column(source, grid, columns, choice)
    columns = [column for column in columns if column is not counts]
    names = _name_column(columns)
    columns = [column for column in columns if column is not names]
    sites = [column for column in columns if _holds_sites(column, columns)]
    if not sites:
        raise source.error("no column holds bases or 0/1 alleles", grid.lines[0])
    if remarks := [column for column in columns if not _holds_sites(column, columns)]:
        source.notes.append(f"Ignored {listing(remarks, 6)}.")

    alignment = _alignment(source, grid, sites, names)
    if counts:
        alignment = replace(alignment, counts=_counts(source, grid, counts, names))
        if not counts.title and not choice and counts.index != len(titles) - 1:
            source.notes.append(f"Read {counts} as the counts.")
    return [replace(alignment, root=None) if unrooted else alignment]


def _titles(grid: Grid) -> Sequence[str]:
    """A title for each column; blank if the header is only a line of positions."""
    width, header = len(grid.rows[0]), list(grid.header)
    if len(header) == width - 1 and not all(holds_alleles(row[0]) and row[0] < "2" for row in grid.rows):
        if any(COUNT_TITLES.fullmatch(title.lower()) for title in header):
            return ["", *header]  # R writes no title above the names.
    return header if len(header) == width else [""] * width


def _count_column(source: Source, grid: Grid, columns: list[_Column], choice: str) -> _Column | None:
    if choice == "none":
        return None
    if choice:
        places = {"first": columns[0], "last": columns[-1]}
        titled = {column.title.lower(): column for column in columns if column.title}
        if choice not in places | titled:
            raise source.error(f"no column is titled {choice!r}; {_WHICH}")
        return (titled | places)[choice]
    titled_counts = [column for column in columns if COUNT_TITLES.fullmatch(column.title.lower())]
    if found := [column for column in titled_counts if column.numeric]:
        totals = [column for column in found if column.title.lower() == "total"]
        whole = [column for column in found if all(map(_WHOLE.fullmatch, filter(None, column.values)))]
        if len(best := totals or whole or found) > 1:
            raise source.error(f"{listing(best)} could each hold the counts; {_WHICH}", grid.header_line)
        return best[0]

    bases = any(
        column.alleles and not column.numeric and not column.binary for column in columns[1:-1] or columns
    )
    found = [column for column in _outer(columns, bases) if _could_count(column, bases)]
    if len(found) > 1 and found[0] is columns[0] and len(found[0].values) == len(grid.rows):
        found = found[1:]  # Numbered haplotypes, then their counts.
    if len(found) > 1:
        raise source.error(f"{listing(found, 6)} could each hold the counts; {_WHICH}")
    if found:
        if found[0] is columns[0] and len(found[0].values) == len(grid.rows) > 1:
            raise source.error(f"the first column could be either counts or names; {_WHICH}")
        return found[0]
    last = columns[-1]
    if len(columns) == 1 or set(last.values) != {"1"} or last.title:
        return None
    sites = [column for column in columns[:-1] if column.alleles]
    if grid.header:
        return last if len(grid.header) <= sum(len(column.cells[0]) for column in sites) else None
    if any(len(column.cells[0]) > 1 for column in sites):
        return last
    raise source.error(
        "the last column holds only 1, so it is ambiguous: it could be either a count or a site; "
        "give --counts last or --counts none"
    )


def _outer(columns: list[_Column], bases: bool) -> list[_Column]:
    """The columns before the first site and after the last, where counts can stand."""
    inner = [
        i for i, column in enumerate(columns) if column.alleles and (column.binary or not column.numeric)
    ]
    if bases:
        inner = [i for i in inner if not columns[i].numeric]
    return columns[: inner[0]] + columns[inner[-1] + 1 :] if inner else columns[-1:]


def _could_count(column: _Column, bases: bool) -> bool:
    title = column.title.lower()
    if title and (NAME_TITLES.fullmatch(title) or _NOTE_TITLES.fullmatch(title) or _NUMERIC.fullmatch(title)):
        return False
    return column.numeric and (bases or not column.binary)


def _name_column(columns: list[_Column]) -> _Column | None:
    if len(columns) < 2:
        return None
    first, second = columns[:2]
    if first.title and NAME_TITLES.fullmatch(first.title.lower()):
        return first if any(column.alleles for column in columns[1:]) else second
    distinct = len(first.values) == len(first.cells)
    unlike_sites = (
        not first.alleles
        or len(set(map(len, first.values))) > 1
        or (distinct and not first.binary and second.binary and second.numeric)
        or (distinct and len(first.cells) > 1 and bool("".join(first.values).upper().strip("ACGT01.-?N")))
        or (second.title[:1].isdigit() and not re.search("[0-9]", first.title))
    )
    if unlike_sites and not first.title[:1].isdigit() and (distinct or not (first.alleles and first.numeric)):
        return first
    return next((column for column in columns if not column.alleles and not column.numeric), None)


def _holds_sites(column: _Column, columns: list[_Column]) -> bool:
    if _NOTE_TITLES.fullmatch(column.title.lower()):
        return False
    if column.numeric and column.title and not re.search("[0-9]", column.title):
        return column.binary and not any(other.alleles and not other.numeric for other in columns[:50])
    return column.alleles or (column.numeric and not column.title) or bool(_NUMERIC.fullmatch(column.title))


def _alignment(source: Source, grid: Grid, sites: list[_Column], names: _Column | None) -> Alignment:
    spelled = []
    for column in sites:
        letters = {value: value.replace(" ", "") for value in column.values}
        width = Counter(map(len, map(letters.__getitem__, column.cells[:99]))).most_common(1)[0][0]
        if width == 1 and "NA" in letters:
            letters["NA"] = "?"
        for value in letters if len(sites) > 1 else ():
            if len(letters[value]) != width:
                cause = f"{column} holds {excerpt(value)}, not {width} allele{'s' * (width > 1)}"
                raise source.error(
                    cause if value else f"{column} is empty", grid.lines[column.cells.index(value)]
                )
        changed = any(value != spelling for value, spelling in letters.items())
        spelled.append([letters[cell] for cell in column.cells] if changed else column.cells)
    records = [
        Record(names.cells[row] if names else "", "".join(cells), grid.lines[row])
        for row, cells in enumerate(zip(*spelled, strict=True))
    ]
    length = Counter(len(record.letters) for record in records).most_common(1)[0][0]
    return align(source, records, sites=_positions(source, grid, sites, length))


def _positions(source: Source, grid: Grid, sites: list[_Column], length: int) -> Sequence[Label]:
    titles = [column.title for column in sites]
    if len(titles) == length and all(titles):
        return site_labels(titles)
    words = [word for cell in grid.header for word in cell.split()]
    numbers = [word for word in words if re.fullmatch(r"[0-9.,]+(e[-+]?[0-9]+)?", word, re.IGNORECASE)]
    if len(numbers) == length:
        return site_labels(numbers)
    if 2 * len(numbers) > len(words):
        cause = f"this line gives {len(numbers)} positions, but the rows have {length} sites"
        raise source.error(cause, grid.header_line)
    if grid.header and not any(titles):
        source.skip_title([(grid.header_line, " ".join(grid.header))])
    return ()


def _counts(source: Source, grid: Grid, column: _Column, names: _Column | None) -> list[int]:
    """A named row may have the count 0, or none if it comes first: it is a reference, not a sample."""
    counts = []
    for line, cell in zip(grid.lines, column.cells, strict=True):
        whole = _WHOLE.fullmatch("0" if names and not counts and cell in ("", "-") else cell)
        if not whole:
            raise source.error(f"the count must be a positive whole number, not {excerpt(cell)}", line)
        if not int(whole[1]) and not names and not column.title:
            other = next((value for value in column.values if value not in ("0", "1")), "1")
            cause = f"{column} is ambiguous: a count cannot be 0, as here, and a site cannot be {other}"
            raise source.error(cause if other != "1" else "the count must be positive, not 0", line)
        counts.append(int(whole[1]))
    return counts
