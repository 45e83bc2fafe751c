"""Sequences by sites: the value that every format but the path formats is read into."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactgt.errors import InputError, listing
from exactgt.genetree import Label

# A call is the set of alleles that it allows, with one bit for each. MISSING stands for no call at all.
ZERO, ONE, MISSING = 1, 2, 16
BASES = {"A": 1, "C": 2, "G": 4, "T": 8, "U": 8}
AMBIGUITY_CODES = {"M": 3, "R": 5, "S": 6, "V": 7, "W": 9, "Y": 10, "H": 11, "K": 12, "D": 13, "B": 14}
ALLELES, ANY = (1, 2, 4, 8), 15


def possible_alleles(codes: np.ndarray) -> np.ndarray:
    """The calls as plain sets, in which a missing call allows any allele."""
    return (codes | (codes // MISSING) * np.uint8(ANY)) & np.uint8(ANY)


def is_certain(codes: np.ndarray) -> np.ndarray:
    """Which calls name exactly one allele."""
    return (codes < MISSING) & (codes & (codes - 1) == 0)


@dataclass(frozen=True)
class Alignment:
    """The calls of one locus, with what the file says about its records."""

    codes: np.ndarray
    """One row for each record and one column for each site."""
    sites: Sequence[Label]
    names: Sequence[str] | None = None
    counts: Sequence[int] | None = None
    root: np.ndarray | None = None
    """The ancestral allele at each site, if it is known."""
    titles: Sequence[str] = ()
    """Longer names by which the records can be asked for."""
    part: str = ""
    """Which of a file's several loci this is."""
    groups: Sequence[str] | None = None
    """Each record's population, or "" if it has none. A haplotype found in several has a row for each."""
    outgroup: np.ndarray | None = None
    """The rows of the relatives that root the tree. They are no part of the sample."""
    has_bases: bool = True
    """False if the alleles are only numbered, so that the bits are not A, C, G and T."""
    length: int | None = None
    """How many bases were sequenced, if the columns are only some of them and the file says so."""
    lists_variants: bool = False
    """Whether the format leaves out the columns that do not vary, as VCF does."""
    ages: Mapping[str, float] | None = None
    """The age of each name, if the file gives them."""
    age_unit: str = ""
    root_name: str = ""
    """The record that gave ``root``, if one did."""
    notes: tuple[str, ...] = ()
    """What was left out or assumed on the way to this value."""

    @property
    def row_counts(self) -> np.ndarray:
        return np.ones(len(self.codes), int) if self.counts is None else np.array(self.counts)

    def labels(self, columns: np.ndarray) -> tuple[Label, ...]:
        return tuple(self.sites[column] for column in columns.tolist())

    def name_of(self, row: int) -> str:
        return repr(self.names[row]) if self.names else f"row {row + 1}"

    def noting(self, note: str) -> "Alignment":
        return replace(self, notes=(*self.notes, note))

    def rows_named(self, name: str) -> list[int]:
        """The rows with this name, in any letter case if none has it exactly."""
        for spelling in (str.strip, lambda text: unicodedata.normalize("NFC", text.strip()).casefold()):
            wanted = spelling(name)
            for names in (self.names or (), self.titles):
                if rows := [row for row, known in enumerate(names) if spelling(known) == wanted]:
                    return rows
        return []

    def rows_named_any(self, names: Iterable[str]) -> set[int]:
        return {row for name in names for row in self.rows_named(name)}

    def size_of(self, rows: Sequence[int]) -> int:
        """The number of sequences that these rows stand for."""
        return sum(self.counts[row] for row in rows) if self.counts else len(rows)

    def find(self, name: str, option: str) -> list[int]:
        """The rows with this name, of which there must be some. ``option`` says who asks."""
        if not self.names:
            raise InputError(f"{option} names {name!r}, but the records have no names")
        if rows := self.rows_named(name):
            return rows
        raise InputError(f"no record is named {name!r} ({option}); there are {listing(self.names, 8)}")

    def rooted_at(self, rows: Sequence[int]) -> "Alignment":
        """Take the root from these rows, which must agree, and leave them out of the sample."""
        assert self.names is not None
        name = self.names[rows[0]]
        if (self.codes[rows] != self.codes[rows[0]]).any():
            raise InputError(f"{len(rows)} different records are named {name!r}; rename all but the root")
        rooted = replace(self.without(rows), root=self.codes[rows[0]].copy(), root_name=name)
        if self.counts and (copies := self.size_of(rows)) > 1:
            return rooted.noting(f"The ancestor {name} has a count of {copies}; all are left out.")
        return rooted

    def without(self, rows: Sequence[int]) -> "Alignment":
        return self.taking(np.delete(np.arange(len(self.codes)), list(rows)).tolist())

    def taking(self, rows: list[int]) -> "Alignment":
        return replace(
            self,
            codes=self.codes[rows],
            names=self.names and [self.names[row] for row in rows],
            counts=self.counts and [self.counts[row] for row in rows],
            titles=self.titles and [self.titles[row] for row in rows],
            groups=self.groups and [self.groups[row] for row in rows],
        )
