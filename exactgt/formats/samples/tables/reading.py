"""Haplotype tables and 0/1 matrices."""

import re
from collections.abc import Sequence
from dataclasses import replace

from exactgt.alignment.sequences import Alignment
from exactgt.errors import plural
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align, site_labels, split_by_group
from exactgt.formats.samples.tables.columns import NO_COPIES, Column
from exactgt.formats.samples.tables.grids import CellGrid
from exactgt.formats.samples.tables.roles import Roles, assign_roles
from exactgt.formats.samples.tables.rows import (
    NOT_AVAILABLE,
    NUMBER,
    commonest_length,
    plain_alleles,
    whole_number,
)
from exactgt.formats.text.sources import Source, excerpt
from exactgt.formats.writers import COUNTS_MARK, UNROOTED_MARK
from exactgt.genetree import Label


def read_table(source: Source, options: ReadOptions) -> list[Alignment]:
    marked = source.has_mark(COUNTS_MARK)
    rows = [(number, row) for number, row in source.rows() if row[0] != "#"]
    if marked and len(rows) == 1 and whole_number(rows[0][1]):  # A sample without a segregating site.
        grid = CellGrid((), 0, [["0", rows[0][1]]], [rows[0][0]])
    else:
        grid = CellGrid.of(source)
    roles = assign_roles(source, grid, (options.counts or ("last" if marked else "")).strip().lower())
    letters = zip(
        *(_letters(source, grid, column, len(roles.sites) > 1) for column in roles.sites), strict=True
    )
    _check_lone_one(source, grid, roles)
    names = roles.names.cells if roles.names else [""] * len(grid.rows)
    records = list(map(Record, names, map("".join, letters), grid.lines))
    length = commonest_length(record.letters for record in records)
    alignment = align(source, records, sites=_positions(source, grid, roles.sites, length))
    alignment = replace(alignment, root=None if source.has_mark(UNROOTED_MARK) else alignment.root)
    if roles.populations:
        return [split_by_group(alignment, _tallies(source, grid, roles.populations))]
    counts = _counts(source, grid, roles, options.root_names)
    return [replace(alignment, counts=counts, groups=roles.groups.cells if roles.groups else None)]


def _tallies(source: Source, grid: CellGrid, populations: list[Column]) -> list[dict[str, int]]:
    """Each row's count in each population."""
    tallies: list[dict[str, int]] = [{} for _ in grid.rows]
    for column in populations:
        for tally, line, cell in zip(tallies, grid.lines, column.cells, strict=True):
            if (count := 0 if cell in NO_COPIES else whole_number(cell)) is None:
                raise source.error(f"the count in {column} must be a whole number, not {excerpt(cell)}", line)
            tally[column.title] = tally.get(column.title, 0) + count
    return tallies


def _check_lone_one(source: Source, grid: CellGrid, roles: Roles) -> None:
    """A 1 at the top of the only site is an allele or the site's position. Only a name can tell which."""
    if grid.header or roles.counts or [site.cells[0] for site in roles.sites] != ["1"]:
        return
    first, *others = (bool(re.search("[0-9]", name)) for name in (roles.names.cells if roles.names else " "))
    if others and all(others) and not first:
        cause = "this row could be either a header or a record"
        raise source.error(f"{cause}; give the table a header such as 'name site1'", grid.lines[0])
    source.notes.append(f"Read the 1 on line {grid.lines[0]} as an allele, not as a position.")


def _letters(source: Source, grid: CellGrid, column: Column, one_of_several: bool) -> Sequence[str]:
    """A column's alleles. Beside other columns its cells must be equally long, or sites would shift."""
    letters = {value: plain_alleles(value) for value in column.values}
    width = commonest_length(letters[cell] for cell in column.cells[:99])
    if one_of_several:
        missing = {value: "?" for value in letters if value.upper() in NOT_AVAILABLE}
        if missing and all(len(letters[value]) == 1 for value in letters.keys() - missing):
            letters, width = letters | missing, 1
        for value, spelling in letters.items():
            if len(spelling) != width or not value:
                cause = f"holds {excerpt(value)}, not {plural(width, 'allele')}" if value else "is empty"
                raise source.error(f"{column} {cause}", grid.lines[column.cells.index(value)])
    if all(value == spelling for value, spelling in letters.items()):
        return column.cells
    return [letters[cell] for cell in column.cells]


def _positions(source: Source, grid: CellGrid, sites: list[Column], length: int) -> Sequence[Label]:
    titles = [column.title for column in sites]
    if len(titles) == length and all(titles):
        return site_labels(titles)
    words = [word for cell in grid.header for word in cell.split()]
    numbers = list(filter(NUMBER.fullmatch, words))
    if len(numbers) == length:
        return site_labels(numbers)
    if words == [str(len(grid.rows)), str(length)]:  # The size of the matrix, as in PHYLIP.
        return ()
    if 2 * len(numbers) > len(words):
        cause = (
            f"this line gives {plural(len(numbers), 'position')}, but the rows have {plural(length, 'site')}"
        )
        raise source.error(cause, grid.header_line)
    if grid.header and not any(titles):
        source.skip_title([(grid.header_line, " ".join(grid.header))])
    return ()


def _counts(source: Source, grid: CellGrid, roles: Roles, root_names: Sequence[str]) -> list[int] | None:
    """Under a title the count may be 0, as it is for a reference. An ancestor or outgroup needs none."""
    if (column := roles.counts) is None:
        return None
    counts = []
    for row, (line, cell) in enumerate(zip(grid.lines, column.cells, strict=True)):
        is_root = roles.names and roles.names.cells[row].casefold() in map(str.casefold, root_names)
        count = 0 if is_root and cell in (*NO_COPIES, "NA") else whole_number(cell)
        if count is None:
            raise source.error(f"the count must be a positive whole number, not {excerpt(cell)}", line)
        if not count and not column.title:
            other = next((value for value in column.values if value not in ("0", "1")), None)
            cause = f"{column} is ambiguous: a count cannot be 0, as here, and a site cannot be {other}"
            raise source.error(cause if other else "the count must be positive, not 0", line)
        counts.append(count)
    return counts
