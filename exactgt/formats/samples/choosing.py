"""Which sequences make the sample: ``--exclude``, ``--population`` and ``--metadata``."""

import fnmatch
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from exactgt.errors import InputError, listing, plural
from exactgt.formats.metadata import Metadata, folded
from exactgt.runtime.opening import open_text

if TYPE_CHECKING:
    from exactgt.alignment.sequences import Alignment

_ACCESSION = re.compile(r"([A-Z]{1,6}_?[0-9]{5,})\.[0-9]+")


@dataclass(frozen=True)
class SequenceChoice:
    """One choice serves all files and loci, so a name needs to occur in only one of them."""

    excluded: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    """The names in files of exclusions. Such a list serves many samples, so not all of them need to occur."""
    populations: tuple[str, ...] = ()
    metadata: Metadata | None = None
    group_by: str | None = None
    _found: set[str] = field(default_factory=set)
    """The excluded names that some record has had so far."""

    @classmethod
    def of(
        cls,
        exclude: Sequence[object],
        populations: Sequence[object],
        metadata: Metadata | None,
        group_by: str | None,
    ) -> "SequenceChoice":
        given = list(map(str, exclude))
        excluded = tuple(itertools.filterfalse(os.path.isfile, given))
        listed = tuple(name for path in filter(os.path.isfile, given) for name in _listed_in(path))
        return cls(excluded, listed, tuple(map(str, populations)), metadata, group_by)

    def apply(
        self, alignment: "Alignment", root_names: Sequence[str] = (), noun: str = "sequence"
    ) -> "Alignment":
        """Take the groups from the metadata, and leave out the sequences that are not wanted, but no root."""
        roots = alignment.rows_named_any(root_names)
        if excluded := sorted(self._excluded_rows(alignment) - roots):
            names = list(dict.fromkeys(alignment.names[row] for row in excluded)) if alignment.names else []
            note = f"Left out {plural(alignment.size_of(excluded), noun)} (--exclude): {listing(names, 8)}."
            alignment = alignment.without(excluded).noting(note)
            roots = alignment.rows_named_any(root_names)
        if len(alignment.codes) == len(roots):
            return alignment
        rows = self.metadata_rows(alignment)
        if self.metadata:
            column = self.metadata.column(self.group_by) if self.group_by else self.metadata.group_column
            if column is not None:
                alignment = replace(alignment, groups=[self.metadata.value(own, column) for own in rows])
        return self._within_populations(alignment, rows, roots, noun) if self.populations else alignment

    def check_names(self, examples: Sequence[str]) -> None:
        """Call this when every locus has been seen. A mistyped name must not leave its sequence in."""
        unknown = [name for given in self.excluded if given not in self._found for name in _parts(given)]
        if self._found.isdisjoint(self.listed):
            unknown += self.listed
        if unknown := [name for name in unknown if name not in self._found]:
            known = f"there are {listing(examples, 8)}" if examples else "the records have no names"
            raise InputError(f"no record is named {unknown[0]!r} (--exclude); {known}")

    def members(self, groups: Sequence[str]) -> list[bool]:
        """Which of these groups the chosen populations name. Each must name one."""
        known = {folded(group): group for group in groups if group}
        wanted = self._wanted(known)
        if unknown := [name for name in wanted if folded(name) not in known]:
            if known:
                hint = f"there are {listing(list(known.values()), 12)}"
            elif self.metadata:
                hint = f"no column of {self.metadata.name} has that value"
            else:
                hint = "the file has no groups, so give --metadata"
            raise InputError(f"no sequence belongs to {unknown[0]!r} (--population); {hint}")
        chosen = set(map(folded, wanted))
        return [folded(group) in chosen for group in groups]

    def _wanted(self, known: Iterable[str]) -> list[str]:
        """Commas part several names, unless a group has one in its name."""
        return [
            name
            for given in self.populations
            for name in ([given] if folded(given) in known else _parts(given))
        ]

    def _excluded_rows(self, alignment: "Alignment") -> set[int]:
        exact: dict[str, list[int]] = {}
        loose: dict[str, list[int]] = {}
        for row, names in enumerate(names_of_rows(alignment) if self.excluded or self.listed else ()):
            for name in names:
                exact.setdefault(name, []).append(row)
                loose.setdefault(folded(name), []).append(row)
        wanted = [name for given in self.excluded for name in ([given] if given in exact else _parts(given))]
        rows: set[int] = set()
        for name in (*wanted, *self.listed):
            found = exact.get(name) or loose.get(folded(name), [])
            if not found and "*" in name:
                found = [row for known in fnmatch.filter(exact, name) for row in exact[known]]
            rows.update(found)
            self._found.update([name] if found else [])
        return rows

    def metadata_rows(self, alignment: "Alignment") -> list[list[int]]:
        if not self.metadata:
            return []
        if not alignment.names:
            raise InputError("--metadata needs named sequences, and these have no names")
        return self.metadata.rows_of(list(map(_with_brief_names, names_of_rows(alignment))))

    def _within_populations(
        self, alignment: "Alignment", rows: list[list[int]], roots: set[int], noun: str
    ) -> "Alignment":
        groups = alignment.groups or [""] * len(alignment.codes)
        choice = self
        if self.metadata:
            choice, groups = self._column_of_populations(self.metadata, rows) or (self, groups)
        others = [row for row, member in enumerate(choice.members(groups)) if not member and row not in roots]
        if not others:
            return alignment
        note = f"Left out {plural(alignment.size_of(others), noun)} outside {listing(self.populations, 8)}."
        if unknown := [alignment.name_of(row) for row in others if not groups[row]]:
            note += f" No population is given for {listing(unknown, 8)}."
        return alignment.without(others).noting(note)

    def _column_of_populations(
        self, table: Metadata, rows: list[list[int]]
    ) -> "tuple[SequenceChoice, list[str]] | None":
        """The populations may be values of any column. ``COLUMN=NAME`` or ``--group-by`` says which."""
        titles = {given.partition("=")[0] for given in self.populations if "=" in given}
        if len(titles) > 1:
            raise InputError(f"--population takes its names from one column, not {listing(sorted(titles))}")
        asked = {folded(name) for given in self.populations for name in _parts(given.split("=", 1)[-1])}
        if title := next(iter(titles), self.group_by):
            choice = replace(self, populations=tuple(given.split("=", 1)[-1] for given in self.populations))
            return choice, [table.value(own, table.column(title), asked) for own in rows]
        holding: dict[tuple[bool, ...], int] = {}
        for column in range(len(table.titles)):
            values = [folded(table.rows[own[0]][column]) if own else "" for own in rows]
            if (wanted := set(map(folded, self._wanted(set(values))))) <= set(values):
                holding.setdefault(tuple(value in wanted for value in values), column)
        if len(holding) > 1:
            spellings = [f"'{table.titles[column]}={self.populations[0]}'" for column in holding.values()]
            raise InputError(
                f"several columns of {table.name} fit; give --population {' or '.join(spellings)}"
            )
        if not holding:
            return None
        (column,) = holding.values()
        return self, [table.value(own, column, asked) for own in rows]


def group_counts(alignment: "Alignment") -> dict[str, Counter[str]]:
    """For each name in the sample, its number of sequences in each group. It is empty without groups.

    Spellings that ``--population`` does not tell apart, such as Peru and PERU, are one group.
    """
    counts: dict[str, Counter[str]] = {}
    if alignment.groups and any(alignment.groups):
        commonest: dict[str, str] = {}
        spellings = Counter(alignment.groups).most_common()
        usual = {group: commonest.setdefault(folded(group), group) for group, _ in spellings}
        for row, group in enumerate(alignment.groups):
            if count := alignment.counts[row] if alignment.counts else 1:
                name = alignment.names[row] if alignment.names else ""
                counts.setdefault(name, Counter())[usual[group]] += count
    return counts


def with_groups_merged(alignment: "Alignment") -> "Alignment":
    """A haplotype that was counted in several groups has a row for each. Give it one again."""
    if not (alignment.groups and alignment.counts and alignment.names):
        return alignment
    counts, repeats = list(alignment.counts), []
    first_rows: dict[tuple[str, bytes], int] = {}
    for row, name in enumerate(alignment.names):
        if (first := first_rows.setdefault((name, alignment.codes[row].tobytes()), row)) != row:
            counts[first] += counts[row]
            repeats.append(row)
    return replace(alignment, counts=counts, groups=None).without(repeats)


def _parts(given: str) -> list[str]:
    return [name.strip() for name in given.split(",") if name.strip()] or [given]


def _listed_in(path: str) -> list[str]:
    """The names in a file with one on each line. A # starts a comment."""
    with open_text(path) as file:
        return [name for line in file if (name := line.partition("#")[0].strip().lstrip(">"))]


def names_of_rows(alignment: "Alignment") -> list[list[str]]:
    """Each record's name and title. BPP writes an individual's name after a ^."""
    names = alignment.names or ()
    return [
        list(dict.fromkeys([name, title, name.rpartition("^")[2]]))
        for name, title in zip(names, alignment.titles or names, strict=True)
    ]


def _with_brief_names(names: list[str]) -> list[str]:
    """Metadata may lack what follows a |, as GISAID's do, or the version of an accession, as GenBank's do."""
    brief = [name.partition("|")[0].strip() for name in names]
    accessions = [found[1] for found in map(_ACCESSION.fullmatch, brief) if found]
    return list(dict.fromkeys([*names, *filter(None, brief), *accessions]))
