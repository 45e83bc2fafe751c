"""A table with a row for each sequence, as Nextstrain users keep it, or a list of names and populations."""

import re
import statistics
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from exactgt.errors import listing
from exactgt.formats.text.cells import ROWS_EXAMINED, find_separator, split_cells, table_lines
from exactgt.formats.text.sources import Source
from exactgt.runtime.opening import input_error

NAME_TITLES = re.compile(
    r"(haplotype|hap|sample|sequence|seq|individual|taxon|type|lineage|allele|strain|isolate|specimen)s?"
    r"([ _.]?(name|id))?|name|id|label"
)
GROUP_TITLES = (
    *("population", "pop", "group", "deme", "cluster", "locality", "country"),
    *("region", "division", "location", "clade", "haplogroup", "species"),
)
"""The titles of columns that hold groups, with the likeliest first."""
_DATE_TITLES = ("date", "num date", "decimal date", "collection date", "sampling date", "sample date", "year")
_NO_VALUE = ("", "?", "na", "n/a", "nan", "unknown")

RowsByName = dict[str, list[int]]


def folded(text: str) -> str:
    """The spelling in which names are compared. It ignores letter case, and takes _ for a space."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("_", " ").split())


def name_finder(names: Sequence[str]) -> Callable[[str], str | None]:
    """A function that gives the record's own spelling of a name. An exact match comes first."""
    exact, loose = {name: name for name in names}, {folded(name): name for name in names}
    return lambda written: exact.get(written) or loose.get(folded(written))


@dataclass(frozen=True)
class Metadata:
    name: str
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    """Each is as wide as the titles."""
    lines: Sequence[int]
    _indexes: dict[int, tuple[RowsByName, RowsByName]] = field(default_factory=dict)

    @classmethod
    def read(cls, given: Any) -> "Metadata":
        """Take a file or a data frame. The header may be lacking, or have titles and comments above it."""
        is_frame = hasattr(given, "to_csv")
        source = Source("the metadata", given.to_csv().encode()) if is_frame else Source.open(given)
        lines = dict(table_lines(source.lines))
        separator = find_separator([line for line in lines.values() if not line.startswith("# ")])
        rows = {number: split_cells(line, separator) or [""] for number, line in lines.items()}
        start = next((number for number, row in islice(rows.items(), ROWS_EXAMINED) if _is_header(row)), 0)
        body = {n: row for n, row in rows.items() if n > start and not lines[n].startswith("# ")}
        if not body:
            raise source.error("the metadata have no rows")
        width = statistics.mode(len(_unpadded(row)) for row in body.values())
        if start:
            titles = [title.lstrip("# ") for title in rows[start]]
            if width == len(titles) + 1:  # R writes no title above the names of the rows.
                titles.insert(0, "")
        elif width < 2:
            raise source.error("the metadata need a column of names, and another such as 'population'")
        else:
            # The first full row is a header with unknown titles, or a record. It can safely serve as both.
            first = next(number for number, row in body.items() if len(_unpadded(row)) == width)
            titles, body = rows[first], {number: row for number, row in body.items() if number >= first}
        for number, row in body.items():
            if any(row[len(titles) :]):
                cause = f"this row has {len(_unpadded(row))} cells, but the header has {len(titles)}"
                raise source.error(cause, number)
        filled = [[*row, *[""] * (len(titles) - len(row))] for row in body.values()]
        return cls(source.name, titles, filled, list(body))

    def column(self, title: str) -> int:
        if (known := folded(title)) not in self._folded_titles:
            cause = f"no column is titled {title!r}; there are {listing(self.titles, 12)}"
            raise input_error(self.name, cause)
        return self._folded_titles.index(known)

    @cached_property
    def _folded_titles(self) -> list[str]:
        return list(map(folded, self.titles))

    @cached_property
    def group_column(self) -> int | None:
        """The column with the likeliest title for groups, or else the only one beside names and dates."""
        titles = self._folded_titles
        known = [titles.index(title) for title in GROUP_TITLES if title in titles]
        others = [i for i, title in enumerate(titles) if i and title and not _is_known_title(title)]
        return known[0] if known else others[0] if len(others) == 1 else None

    @cached_property
    def date_column(self) -> int | None:
        titles = self._folded_titles
        return next((titles.index(title) for title in _DATE_TITLES if title in titles), None)

    def rows_of(self, names: Sequence[Sequence[str]]) -> list[list[int]]:
        """The rows of each record, given its names. The column that matches the most records is used.

        The first column and those with a title for names are tried first, and the others only if they fail.
        """
        likely = [i for i, title in enumerate(self._folded_titles) if _titles_names(title)] + [0]
        for columns in dict.fromkeys(likely), range(len(self.titles)):
            matches = [[_first_match(own, *index) for own in names] for index in map(self._index, columns)]
            if any(rows := max(matches, key=lambda found: sum(map(bool, found)))):
                return rows
        theirs, ours = [row[likely[0]] for row in self.rows], [own[0] for own in names]
        cause = f"none of its names ({listing(theirs, 3)}) is that of a sequence ({listing(ours, 3)})"
        raise input_error(self.name, cause)

    def _index(self, column: int) -> tuple[RowsByName, RowsByName]:
        """The rows by the name in this column, as written and as folded."""
        if column not in self._indexes:
            exact, loose = self._indexes[column] = {}, {}
            for number, row in enumerate(self.rows):
                exact.setdefault(row[column], []).append(number)
                loose.setdefault(folded(row[column]), []).append(number)
        return self._indexes[column]

    def value(self, rows: Sequence[int], column: int, wanted: Collection[str] = ()) -> str:
        """What a record's rows say in a column, or "" if they say nothing.

        A word such as NA says nothing, unless it is ``wanted`` in its folded form, as for North America.
        """
        values = {self.rows[row][column]: self.lines[row] for row in rows}
        values = {
            value: line
            for value, line in values.items()
            if value.lower() not in _NO_VALUE or folded(value) in wanted
        }
        if len(values) > 1:
            (first, line), (second, later), *_ = values.items()
            cause = f"this sequence has the {self.titles[column]} {second!r}, but {first!r} on line {line}"
            raise input_error(self.name, cause, later)
        return next(iter(values), "")


def _first_match(names: Sequence[str], exact: RowsByName, loose: RowsByName) -> list[int]:
    found = [exact.get(name) for name in names] + [loose.get(folded(name)) for name in names]
    return next(filter(None, found), [])


def _titles_names(title: str) -> bool:
    return bool(NAME_TITLES.fullmatch(title)) or "accession" in title or title in ("ind", "indiv", "iid")


def _is_known_title(title: str) -> bool:
    return (
        _titles_names(title)
        or title in GROUP_TITLES
        or bool(re.search(r"\b(date|year)\b|^[12][0-9]{3}\b", title))
    )


def _is_header(row: Sequence[str]) -> bool:
    """Whether a row has a title for names, or two other known titles. A lone word could be a value."""
    titles = [folded(cell.lstrip("# ")) for cell in row]
    return sum(map(bool, titles)) + (not titles[0]) > 1 and (
        any(map(_titles_names, titles)) or sum(map(_is_known_title, titles)) + (not titles[0]) > 1
    )


def _unpadded(row: Sequence[str]) -> Sequence[str]:
    return row if row[-1] else row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]
