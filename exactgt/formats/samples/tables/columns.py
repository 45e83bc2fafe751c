"""Which columns of a table are names, sites and counts. Titles decide, or else the cells do."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from exactgt.errors import listing
from exactgt.formats.metadata import GROUP_TITLES, NAME_TITLES
from exactgt.formats.samples.tables.grids import Grid
from exactgt.formats.samples.tables.rows import COUNT_TITLES, NUMBER, holds_alleles, holds_bases, whole_number
from exactgt.formats.text.sources import Source, excerpt

_REMARK_TITLES = re.compile("|".join([*GROUP_TITLES, "sex"]))
_MEASUREMENT_TITLES = re.compile(
    r"(.*[^a-z])?(years?|month|day|date|age|lat(itude)?|lon(g|gitude)?|depth|altitude|elevation|length|weight"
    r"|height|coverage|quality|percent(age)?|bp|distance|differences|mutations)([^a-z].*)?|.*%.*"
)
_COMPASS = {"n", "s", "e", "w", "c", "ne", "nw", "se", "sw"}
NO_COPIES = ("", "-", "–", ".")
"""How a table says that a population lacks a haplotype, beside 0."""
# Above numbers these are counts too, but they are too loose to tell a header from a record.
_LOOSE_COUNT_TITLES = re.compile(
    r"(.*[^a-z])?(counts?|freq\w*|abundance|occurrences?|obs(erved)?|individuals|samples|sequences|seqs)"
    r"([^a-z].*)?|(n|no|num|number)[^a-z].+|n(seq|ind|obs)s?|(sample)?[ _]?size|#"
)
_SITE_TITLES = re.compile(r"pos(ition)?|site|snp|marker")
_WHICH = "say which with --counts first, last, none, or the titles of one or more columns"


@dataclass(frozen=True, eq=False)
class Column:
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
        """Whether most cells that are not placeholders hold numbers."""
        filled = {value: n for value, n in self.values.items() if value.strip(".-?Nn")}
        return 2 * sum(n for value, n in filled.items() if NUMBER.fullmatch(value)) > sum(filled.values())

    @cached_property
    def bases(self) -> bool:
        return self.alleles and any(map(holds_bases, self.values))

    @cached_property
    def binary(self) -> bool:
        """Whether the cells could be 0/1 alleles: equally long, and holding no other digit."""
        numbers = [value for value in self.values if NUMBER.fullmatch(value)]
        return self.alleles and len(set(map(len, numbers))) <= 1 and not "".join(numbers).strip("01.")

    @cached_property
    def tallies(self) -> list[int] | None:
        """The cells as counts that may be 0, if they all are such."""
        numbers = {value: 0 if value in NO_COPIES else whole_number(value) for value in self.values}
        if None in numbers.values() or not any(self.values):
            return None
        return [numbers[cell] or 0 for cell in self.cells]

    @property
    def has_zero(self) -> bool:
        """Whether some cell starts with 0, as no count does."""
        return any(value.startswith("0") for value in self.values)

    @property
    def distinct(self) -> bool:
        return len(self.values) == len(self.cells)

    @property
    def serial(self) -> bool:
        """Whether the cells just number the rows."""
        numbers = list(map(str, range(len(self.cells) + 1)))
        return len(self.cells) > 2 and list(self.cells) in (numbers[1:], numbers[:-1])

    @property
    def stem(self) -> str:
        """The title with its numbers masked, which is the same for site1 and site2."""
        return re.sub("[0-9]+", "#", self.title)

    def titled(self, pattern: re.Pattern[str]) -> bool:
        return bool(self.title and pattern.fullmatch(self.title.lower()))

    def __str__(self) -> str:
        return f"column {excerpt(self.title) if self.title else self.index + 1}"


class Roles(NamedTuple):
    names: Column | None
    sites: list[Column]
    counts: Column | None
    populations: list[Column]
    """The counts in each population. They replace the counts."""
    groups: Column | None
    """The name of each row's population."""


def assign_roles(source: Source, grid: Grid, choice: str) -> Roles:
    """``choice`` names the column of counts, or is blank."""
    titles = _titles(grid)
    columns = [Column(i, titles[i], cells) for i, cells in enumerate(zip(*grid.rows, strict=True))]
    columns = [column for column in columns if column.title or any(column.cells)]
    if not choice:
        _refuse_transposed(source, grid, columns)
    populations = _chosen_populations(columns, choice)
    counts = None
    if not populations:
        counts = _chosen_counts(source, columns, choice) if choice else _titled_counts(source, columns)
    columns = [column for column in columns if column is not counts and column not in populations]
    names = _names(columns)
    columns = [column for column in columns if column is not names]
    sites = _sites(columns)
    if not sites:
        raise source.error("no column holds bases or 0/1 alleles", grid.lines[0])
    others = [column for column in columns if not sites[0].index <= column.index <= sites[-1].index]
    if not choice:
        populations = _populations(source, others, counts, sites)
    if counts is None and not choice and not populations:
        counts = _untitled_counts(source, others, names) or _column_of_ones(source, grid, sites)
    for column in others:
        if column.numeric and not column.title and column is not counts and not column.distinct:
            sites = sorted([*sites, column], key=lambda site: site.index)  # Its wrong cell will be named.
    if names is None and others and others[0].index == 0 and others[0] not in (counts, sites[0]):
        names = others[0]
    titled = {
        column.title.lower(): column for column in columns if column not in (names, *sites, *populations)
    }
    groups = None if populations else next((titled[title] for title in GROUP_TITLES if title in titled), None)
    used = {names, counts, groups, *sites, *populations}
    if ignored := [column for column in columns if column not in used]:
        source.notes.append(f"Ignored {listing(ignored, 6)}.")
    if populations:
        source.notes.append(f"Read {listing(populations, 6)} as the counts in populations.")
    return Roles(names, [column for column in sites if column is not counts], counts, populations, groups)


def _titles(grid: Grid) -> Sequence[str]:
    """A title for each column; blank if the header is only a line of positions."""
    width, header = len(grid.rows[0]), grid.header
    if header and len(header) == width - 1 and not NUMBER.fullmatch(header[-1]):
        unnamed = all(len(row[0]) == 1 and holds_alleles(row[0]) for row in grid.rows)
        return [*header, ""] if unnamed else ["", *header]  # R writes no title above the names.
    return header if len(header) == width else [""] * width


def _refuse_transposed(source: Source, grid: Grid, columns: list[Column]) -> None:
    if any(column.titled(NUMBER) or column.titled(NAME_TITLES) for column in columns):
        return
    for column in columns[:2]:
        if column.titled(_SITE_TITLES) and column.distinct and not column.alleles:
            cause = f"{column} suggests a row for each site, but each row must be a sequence"
            raise source.error(f"{cause}; transpose the table, or title that column 'name'", grid.header_line)


def _chosen_counts(source: Source, columns: list[Column], choice: str) -> Column | None:
    titled = {column.title.lower(): column for column in columns}
    choices = {**titled, "first": columns[0], "last": columns[-1], "none": None}
    if choice not in choices:
        raise source.error(f"no column is titled {choice!r}; {_WHICH}")
    return choices[choice]


def _chosen_populations(columns: list[Column], choice: str) -> list[Column]:
    """Several titles with commas between them name the counts in several populations."""
    titled = {column.title.lower(): column for column in columns}
    titles = [title.strip() for title in dict.fromkeys(choice.split(","))]
    return [titled[title] for title in titles] if len(titles) > 1 and set(titles) <= set(titled) else []


def _populations(
    source: Source, others: list[Column], counts: Column | None, sites: list[Column]
) -> list[Column]:
    """The columns that count each haplotype in each population, if the table has such columns.

    A total confirms them. Without one, some population must lack some haplotype, as is so in practice. And
    either the haplotypes are distinct, or each row is one individual, which other numbers would not show.
    """
    found = [
        column
        for column in others
        if column.title
        and column.tallies is not None
        and not (column.titled(_REMARK_TITLES) or column.titled(_MEASUREMENT_TITLES))
        and not (column.index == 0 and column.serial)
    ]
    rows = list(zip(*(column.tallies or () for column in found), strict=True))
    sums = list(map(sum, rows))
    if counts is None:
        if len(found) < 2 or any(c.titled(_LOOSE_COUNT_TITLES) and all(c.tallies or ()) for c in found):
            return []
        # A reference, whose counts are all 0, may equal one of the haplotypes.
        haplotypes = list(itertools.compress(zip(*(site.cells for site in sites), strict=True), sums))
        fits = len(set(haplotypes)) == len(haplotypes) or set(sums) == {1}
        return found if fits and not all(map(all, rows)) else []
    if not found or sums == counts.tallies:
        return found if len(found) > 1 else []
    if counts.title.lower() != "n":
        return []
    found = sorted([counts, *found], key=lambda column: column.index)
    if {column.title.lower() for column in found} <= _COMPASS:
        return found
    titles = ",".join(column.title for column in found)
    cause = f"{counts} could hold either all the counts or those of one population"
    raise source.error(f"{cause}; give --counts {counts.title} or --counts {titles!r}")


def _titled_counts(source: Source, columns: list[Column]) -> Column | None:
    found = [column for column in columns if column.titled(COUNT_TITLES) and not column.bases]
    found = [c for c in found if not (c.index == 0 and c.serial and c.title.lower().startswith("num"))]
    totals = [column for column in found if column.title.lower() == "total"]
    whole = [column for column in found if "".join(column.values).isdecimal()]
    if len(found := totals or whole or found) > 1:
        raise source.error(f"{listing(found)} could each hold the counts; {_WHICH}")
    return found[0] if found else None


def _names(columns: list[Column]) -> Column | None:
    """The names, unless they are untitled numbers, which could be counts."""
    for column in columns:
        # "haplotype" can title the sequences as well as their names.
        if column.titled(NAME_TITLES):
            sequences = column.alleles and not any(
                other.alleles for other in columns[columns.index(column) + 1 :]
            )
            if not sequences:
                return column
    if len(columns) > 1 and columns[0].serial and columns[0].has_zero:  # The index that pandas writes.
        return columns[0]
    if len(columns) > 1 and _names_like_bases(columns[0], columns[1:]):
        return columns[0]
    return next((column for column in columns if not column.alleles and not column.numeric), None)


def _names_like_bases(first: Column, rest: list[Column]) -> bool:
    """Whether the first column holds names such as A, B, C and D, and not alleles."""
    if not first.alleles or first.numeric or not first.distinct or first.titled(NUMBER):
        return False
    if not any(column.bases for column in rest):
        return any(column.binary and column.has_zero for column in rest)
    ambiguous = len(first.cells) > 1 and "".join(first.values).upper().strip("ACGT.-?N")
    return bool(ambiguous or (rest[0].titled(NUMBER) and not re.search("[0-9]", first.title)))


def _sites(columns: list[Column]) -> list[Column]:
    """The columns of alleles, and those that their place or title shows to be mistyped ones."""
    columns = [column for column in columns if not column.titled(_REMARK_TITLES)]
    if any(column.bases for column in columns):
        sure = [column for column in columns if column.alleles and not column.numeric]
    else:
        sure = [column for column in columns if column.binary] or [c for c in columns if c.alleles][:1]
        if any(column.has_zero for column in sure):
            # Counts such as 10, 11 and 100 look like alleles, but of a site that would not segregate.
            sure = [c for c in sure if not all(re.fullmatch("1[01]{1,3}", value) for value in c.values)]
    numbered = [column for column in sure if re.search("[0-9]", column.title)]
    sure = numbered if 2 * len(numbered) > len(sure) else sure
    stems = {column.stem for column in sure} - {""}
    return [
        column
        for column in columns
        if column.titled(NUMBER)
        or column.stem in stems
        or (sure and sure[0].index <= column.index <= sure[-1].index)
    ]


def _untitled_counts(source: Source, others: list[Column], names: Column | None) -> Column | None:
    found = [column for column in others if column.numeric and not column.titled(_REMARK_TITLES)]
    if found and found[0].index == 0 and found[0].distinct and len(found[0].cells) > 1:
        if len(found) == 1:
            raise source.error(f"the first column could be either counts or names; {_WHICH}")
        del found[0]  # Numbered haplotypes, then their counts.
    found = [column for column in found if column.titled(_LOOSE_COUNT_TITLES)] or found
    if len(found) > 1:
        raise source.error(f"{listing(found, 6)} could each hold the counts; {_WHICH}")
    if not found:
        return None
    (column,) = found
    if column.title and not column.titled(_LOOSE_COUNT_TITLES):
        cause = f"{column} is ambiguous: it could be either the counts or a remark"
        raise source.error(f"{cause}; give --counts {column.title!r} or --counts none")
    if (
        not column.title
        and column.index == 1
        and column.distinct
        and names
        and len(names.values) == 1 < len(names.cells)
    ):
        cause = f"{column} is ambiguous: it could be either the counts or part of the names"
        raise source.error(f"{cause}; add a header, or take the spaces out of the names")
    if column.title or column.index == 0:
        source.notes.append(f"Read {column} as the counts.")
    return column


def _column_of_ones(source: Source, grid: Grid, sites: list[Column]) -> Column | None:
    """A last column of nothing but 1, if it holds the counts."""
    *before, last = sites
    if not before or last.title or set(last.values) != {"1"}:
        return None
    letters = sum(len(column.cells[0].replace(" ", "")) for column in before)
    if positions := sum(bool(NUMBER.fullmatch(word)) for cell in grid.header for word in cell.split()):
        return last if positions == letters else None
    if letters > len(before):
        return last
    raise source.error(
        "the last column holds only 1, so it is ambiguous: it could be either a count or a site; "
        "give --counts last or --counts none"
    )
