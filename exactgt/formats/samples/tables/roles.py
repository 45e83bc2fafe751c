"""Which columns of a table are names, sites and counts. Titles decide, or else the cells do."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from exactgt.errors import listing
from exactgt.formats.metadata import GROUP_TITLES, NAME_TITLES
from exactgt.formats.samples.tables.columns import REMARK_TITLES, Column
from exactgt.formats.samples.tables.counts import (
    chosen_counts,
    chosen_populations,
    column_of_ones,
    population_counts,
    titled_counts,
    untitled_counts,
)
from exactgt.formats.samples.tables.grids import CellGrid
from exactgt.formats.samples.tables.rows import NUMBER, holds_alleles
from exactgt.formats.text.sources import Source

_SITE_TITLES = re.compile(r"pos(ition)?|site|snp|marker")


class Roles(NamedTuple):
    """What each column is used for. Any other column is a remark."""

    names: Column | None
    sites: list[Column]
    counts: Column | None
    populations: list[Column]
    """The counts in each population. They replace the counts."""
    groups: Column | None
    """The name of each row's population."""


def assign_roles(source: Source, grid: CellGrid, choice: str) -> Roles:
    """``choice`` names the column of counts, or is blank."""
    titles = _titles(grid)
    columns = [Column(i, titles[i], cells) for i, cells in enumerate(zip(*grid.rows, strict=True))]
    columns = [column for column in columns if column.title or any(column.cells)]
    if not choice:
        _refuse_transposed(source, grid, columns)
    populations = chosen_populations(columns, choice)
    counts = None
    if not populations:
        counts = chosen_counts(source, columns, choice) if choice else titled_counts(source, columns)
    columns = [column for column in columns if column is not counts and column not in populations]
    names = _names(columns)
    columns = [column for column in columns if column is not names]
    sites = _sites(columns)
    if not sites:
        raise source.error("no column holds bases or 0/1 alleles", grid.lines[0])
    others = [column for column in columns if not sites[0].index <= column.index <= sites[-1].index]
    if not choice:
        populations = population_counts(source, others, counts, sites)
    if counts is None and not choice and not populations:
        counts = untitled_counts(source, others, names) or column_of_ones(source, grid, sites)
    for column in others:
        if column.is_numeric and not column.title and column is not counts and not column.is_distinct:
            sites = sorted([*sites, column], key=lambda site: site.index)  # Its wrong cell will be named.
    if names is None and others and others[0].index == 0 and others[0] not in (counts, sites[0]):
        names = others[0]
    used = {names, *sites, *populations}
    titled = {column.title.lower(): column for column in columns if column not in used}
    groups = None if populations else next((titled[title] for title in GROUP_TITLES if title in titled), None)
    used |= {counts, groups}
    if ignored := [column for column in columns if column not in used]:
        source.notes.append(f"Ignored {listing(ignored, 6)}.")
    if populations:
        source.notes.append(f"Read {listing(populations, 6)} as the counts in populations.")
    return Roles(names, [column for column in sites if column is not counts], counts, populations, groups)


def _titles(grid: CellGrid) -> Sequence[str]:
    """A title for each column; blank if the header is only a line of positions."""
    width, header = len(grid.rows[0]), grid.header
    if header and len(header) == width - 1 and not NUMBER.fullmatch(header[-1]):
        unnamed = all(len(row[0]) == 1 and holds_alleles(row[0]) for row in grid.rows)
        return [*header, ""] if unnamed else ["", *header]  # R writes no title above the names.
    return header if len(header) == width else [""] * width


def _refuse_transposed(source: Source, grid: CellGrid, columns: list[Column]) -> None:
    if any(column.titled(NUMBER) or column.titled(NAME_TITLES) for column in columns):
        return
    for column in columns[:2]:
        if column.titled(_SITE_TITLES) and column.is_distinct and not column.holds_alleles:
            cause = f"{column} suggests a row for each site, but each row must be a sequence"
            raise source.error(f"{cause}; transpose the table, or title that column 'name'", grid.header_line)


def _names(columns: list[Column]) -> Column | None:
    """The names, unless they are untitled numbers, which could be counts."""
    for column in columns:
        # "haplotype" can title the sequences as well as their names.
        if column.titled(NAME_TITLES):
            sequences = column.holds_alleles and not any(
                other.holds_alleles for other in columns[columns.index(column) + 1 :]
            )
            if not sequences:
                return column
    if len(columns) > 1 and columns[0].is_serial and columns[0].has_zero:  # The index that pandas writes.
        return columns[0]
    if len(columns) > 1 and _names_like_bases(columns[0], columns[1:]):
        return columns[0]
    return next((column for column in columns if not column.holds_alleles and not column.is_numeric), None)


def _names_like_bases(first: Column, rest: list[Column]) -> bool:
    """Whether the first column holds names such as A, B, C and D, and not alleles."""
    if not first.holds_alleles or first.is_numeric or not first.is_distinct or first.titled(NUMBER):
        return False
    if not any(column.holds_bases for column in rest):
        return any(column.is_binary and column.has_zero for column in rest)
    ambiguous = len(first.cells) > 1 and "".join(first.values).upper().strip("ACGT.-?N")
    return bool(ambiguous or (rest[0].titled(NUMBER) and not re.search("[0-9]", first.title)))


def _sites(columns: list[Column]) -> list[Column]:
    """The columns of alleles, and those that their place or title shows to be mistyped ones."""
    columns = [column for column in columns if not column.titled(REMARK_TITLES)]
    if any(column.holds_bases for column in columns):
        sure = [column for column in columns if column.holds_alleles and not column.is_numeric]
    else:
        sure = [column for column in columns if column.is_binary]
        sure = sure or [column for column in columns if column.holds_alleles][:1]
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
