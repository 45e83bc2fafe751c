"""Which columns of a table hold the counts. Where that is in doubt, the user is asked."""

import itertools
import re

from exactgt.errors import listing
from exactgt.formats.samples.tables.columns import REMARK_TITLES, Column
from exactgt.formats.samples.tables.grids import CellGrid
from exactgt.formats.samples.tables.rows import COUNT_TITLES, NUMBER
from exactgt.formats.text.sources import Source

_MEASUREMENT_TITLES = re.compile(
    r"(.*[^a-z])?(years?|month|day|date|age|lat(itude)?|lon(g|gitude)?|depth|altitude|elevation|length|weight"
    r"|height|coverage|quality|percent(age)?|bp|distance|differences|mutations)([^a-z].*)?|.*%.*"
)
_COMPASS = {"n", "s", "e", "w", "c", "ne", "nw", "se", "sw"}
# Above numbers these are counts too, but they are too loose to tell a header from a record.
_LOOSE_COUNT_TITLES = re.compile(
    r"(.*[^a-z])?(counts?|freq\w*|abundance|occurrences?|obs(erved)?|individuals|samples|sequences|seqs)"
    r"([^a-z].*)?|(n|no|num|number)[^a-z].+|n(seq|ind|obs)s?|(sample)?[ _]?size|#"
)
_WHICH = "say which with --counts first, last, none, or the titles of one or more columns"


def chosen_counts(source: Source, columns: list[Column], choice: str) -> Column | None:
    """The column that ``--counts`` names."""
    titled = {column.title.lower(): column for column in columns}
    choices = {**titled, "first": columns[0], "last": columns[-1], "none": None}
    if choice not in choices:
        raise source.error(f"no column is titled {choice!r}; {_WHICH}")
    return choices[choice]


def chosen_populations(columns: list[Column], choice: str) -> list[Column]:
    """Several titles with commas between them name the counts in several populations."""
    titled = {column.title.lower(): column for column in columns}
    titles = [title.strip() for title in dict.fromkeys(choice.split(","))]
    return [titled[title] for title in titles] if len(titles) > 1 and set(titles) <= set(titled) else []


def titled_counts(source: Source, columns: list[Column]) -> Column | None:
    """The column with a title for counts. A total is preferred, and then whole numbers to frequencies."""
    found = [column for column in columns if column.titled(COUNT_TITLES) and not column.holds_bases]
    found = [c for c in found if not (c.index == 0 and c.is_serial and c.title.lower().startswith("num"))]
    totals = [column for column in found if column.title.lower() == "total"]
    whole = [column for column in found if "".join(column.values).isdecimal()]
    if len(found := totals or whole or found) > 1:
        raise source.error(f"{listing(found)} could each hold the counts; {_WHICH}")
    return found[0] if found else None


def population_counts(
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
        and not (column.titled(REMARK_TITLES) or column.titled(_MEASUREMENT_TITLES))
        and not (column.index == 0 and column.is_serial)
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


def untitled_counts(source: Source, others: list[Column], names: Column | None) -> Column | None:
    """The one column of numbers beside the sites, where no title plainly says that it holds the counts."""
    found = [column for column in others if column.is_numeric and not column.titled(REMARK_TITLES)]
    if found and found[0].index == 0 and found[0].is_distinct and len(found[0].cells) > 1:
        if len(found) == 1:
            raise source.error(f"the first column could be either counts or names; {_WHICH}")
        del found[0]  # Numbered haplotypes, then their counts.
    found = [column for column in found if column.titled(_LOOSE_COUNT_TITLES)] or found
    if len(found) > 1:
        cause = f"{listing(found, 6)} could each hold the counts; {_WHICH}"
        if all(titles := [column.title for column in found]):
            cause += f". If they are populations, give --counts {','.join(titles)!r}"
        raise source.error(cause)
    if not found:
        return None
    (column,) = found
    if column.title and not column.titled(_LOOSE_COUNT_TITLES):
        cause = f"{column} is ambiguous: it could be either the counts or a remark"
        raise source.error(f"{cause}; give --counts {column.title!r} or --counts none")
    if (
        not column.title
        and column.index == 1
        and column.is_distinct
        and names
        and len(names.values) == 1 < len(names.cells)
    ):
        cause = f"{column} is ambiguous: it could be either the counts or part of the names"
        raise source.error(f"{cause}; add a header, or take the spaces out of the names")
    if column.title or column.index == 0:
        source.notes.append(f"Read {column} as the counts.")
    return column


def column_of_ones(source: Source, grid: CellGrid, sites: list[Column]) -> Column | None:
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
