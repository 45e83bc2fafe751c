"""Sequences by sites: what every format but the path formats is read into."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from exactgt.errors import listing
from exactgt.formats.sources import Source, excerpt
from exactgt.genetree import Label

# Each allele is one bit, so that OR down a column gives its set of alleles.
ZERO, ONE, MISSING = 1, 2, 16
BASES = {"A": 1, "C": 2, "G": 4, "T": 8, "U": 8}
NO_ALLELE = "-?*~NXRYSWKMBDHV"
_SAME, _INVALID = 32, 64


def _code_table(alleles: dict[str, int], missing: str) -> bytes:
    codes = {**alleles, **dict.fromkeys(missing, MISSING), ".": _SAME}
    return bytes(codes.get(chr(byte).upper(), _INVALID) for byte in range(128)) + bytes([_INVALID]) * 128


_DNA_CODES = _code_table(BASES, NO_ALLELE)
_BINARY_CODES = _code_table({"0": ZERO, "1": ONE}, "-?N")


class Record(NamedTuple):
    """One sequence as a file spells it."""

    name: str
    letters: str
    line: int


@dataclass(frozen=True)
class Alignment:
    codes: np.ndarray
    """One row for each record and one column for each site."""
    sites: Sequence[Label]
    names: Sequence[str] | None = None
    counts: Sequence[int] | None = None
    root: np.ndarray | None = None
    """The ancestral allele at each site, if the file gives them."""
    titles: Sequence[str] = ()
    """Longer names by which the records can be asked for."""
    part: str = ""
    """Which of a file's several loci this is."""

    @property
    def least_complete(self) -> str:
        row = int((self.codes == MISSING).sum(axis=1).argmax())
        return excerpt(self.names[row]) if self.names else f"row {row + 1}"

    def find(self, name: str, source: Source) -> list[int]:
        """The rows with this name, in any letter case if none has it exactly."""
        if not self.names:
            raise source.error(f"no record can be the ancestor {name!r}: the records have no names")
        for spelling in (str.strip, lambda text: unicodedata.normalize("NFC", text.strip()).casefold()):
            for names in (self.names, self.titles):
                if rows := [row for row, known in enumerate(names) if spelling(known) == spelling(name)]:
                    return rows
        raise source.error(f"no record is named {name!r} (--ancestor); there are {listing(self.names, 8)}")

    def rooted_at(self, rows: Sequence[int], source: Source) -> "Alignment":
        """Take the root from these rows, which must agree, and leave them out of the sample."""
        assert self.names is not None
        name = self.names[rows[0]]
        if (self.codes[rows] != self.codes[rows[0]]).any():
            raise source.error(f"{len(rows)} different records are named {name!r}; rename all but the root")
        if self.counts and (copies := sum(self.counts[row] for row in rows)) > 1:
            source.notes.append(f"The ancestor {name} has a count of {copies}; all are left out.")
        return replace(self.without(rows), root=self.codes[rows[0]].copy())

    def without(self, rows: Sequence[int]) -> "Alignment":
        kept = np.delete(np.arange(len(self.codes)), rows).tolist()
        return replace(
            self,
            codes=self.codes[kept],
            names=self.names and [self.names[row] for row in kept],
            counts=self.counts and [self.counts[row] for row in kept],
            titles=(),
        )


def align(
    source: Source, records: Sequence[Record], *, sites: Sequence[Label] = (), dots_match: bool = True
) -> Alignment:
    """Encode records of bases, or of 0 and 1, which are rooted at 0.

    A dot stands for the first record's letter. Without ``dots_match`` it does so only if the records with
    dots never spell that letter out, and is otherwise a gap.
    """
    length = _common_length(source, records)
    binary = not re.search("[ACGTUacgtu]", records[0].letters) and bool(
        re.search("[01]", records[0].letters + records[-1].letters)
    )
    codes = np.empty((len(records), length), np.uint8)
    table = _BINARY_CODES if binary else _DNA_CODES
    for row, record in zip(codes, records, strict=True):
        encoded = record.letters.encode("latin-1", "replace").translate(table)
        if _INVALID in encoded or not record.letters.isascii():
            column = next(
                i for i, letter in enumerate(record.letters) if table[min(ord(letter), 255)] == _INVALID
            )
            expected = "0 or 1" if binary else "a DNA base, a gap or an ambiguity code"
            place = f"site {sites[column] if sites else column + 1} of {_called(record)}"
            raise source.error(f"{place} is {record.letters[column]!r}, not {expected}", record.line)
        row[:] = np.frombuffer(encoded, np.uint8)
    if dotted := [row for row, record in enumerate(records) if "." in record.letters]:
        _fill_dots(source, codes, dotted, dots_match, records[0].line)
    return Alignment(
        codes,
        sites or range(1, length + 1),
        names=[record.name for record in records] if any(record.name for record in records) else None,
        root=np.full(length, ZERO, np.uint8) if binary else None,
    )


def _called(record: Record) -> str:
    return f"record {excerpt(record.name)}" if record.name else "this row"


def _common_length(source: Source, records: Sequence[Record]) -> int:
    if not records:
        raise source.error("the file holds no sequences")
    length = Counter(len(record.letters) for record in records).most_common(1)[0][0]
    for record in records:
        if not record.letters:
            raise source.error(f"{_called(record)} is empty; the file may be truncated", record.line)
        if length and len(record.letters) != length:
            raise source.error(
                f"the sequences differ in length: {_called(record)} has {len(record.letters):,} sites where "
                f"others have {length:,}; the file is ragged, truncated or not aligned",
                record.line,
            )
    return length


def _fill_dots(source: Source, codes: np.ndarray, dotted: list[int], dots_match: bool, line: int) -> None:
    first = codes[0]
    if not dots_match:
        dots_match = not any(((codes[row] == first) & (first != MISSING)).any() for row in dotted)
        source.notes.append(f"Read '.' as {'the base of the first record' if dots_match else 'a gap'}.")
    if dots_match and dotted[0] == 0:
        raise source.error("'.' means the same as the first row, so the first row cannot hold it", line)
    for row in dotted:
        codes[row] = np.where(codes[row] == _SAME, first if dots_match else MISSING, codes[row])


def site_labels(positions: Iterable[str]) -> list[Label]:
    """Label sites by their positions as written. The second site at position 12 is ``12_2``."""
    seen: Counter[Label] = Counter()
    labels: list[Label] = []
    for position in positions:
        first = label = int(position) if re.fullmatch("[1-9][0-9]{0,17}", position) else position
        while label in seen:
            seen[first] += 1
            label = f"{first}_{seen[first]}"
        seen[label] = 1
        labels.append(label)
    return labels
