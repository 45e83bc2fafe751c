"""From the letters of a file's records to an alignment."""

import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exactgt.alignment.sequences import AMBIGUITY_CODES, BASES, MISSING, ONE, ZERO, Alignment
from exactgt.errors import listing
from exactgt.formats.text.sources import Source, excerpt
from exactgt.genetree import Label

# These two codes lie above those of any call. They stand for a dot, and for a letter with no meaning.
_SAME, _INVALID = 32, 64
_POSITION = re.compile("[1-9][0-9]{0,17}")
_LETTERS_AT_ONCE = 1 << 18
"""Short records are encoded together, in batches that fit in a processor's cache."""


def _code_table(alleles: dict[str, int], missing: str) -> bytes:
    codes = {**alleles, **dict.fromkeys(missing, MISSING), ".": _SAME}
    return bytes(codes.get(chr(byte).upper(), _INVALID) for byte in range(128)) + bytes([_INVALID]) * 128


_DNA_CODES = _code_table(BASES | AMBIGUITY_CODES, "-?*~NX")
_BINARY_CODES = _code_table({"0": ZERO, "1": ONE}, "-?N")


class Record(NamedTuple):
    """One sequence as a file spells it."""

    name: str
    letters: str
    line: int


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
    step = max(1, _LETTERS_AT_ONCE // length)
    for start in range(0, len(records), step):
        batch = records[start : start + step]
        letters = "".join([record.letters for record in batch])
        encoded = letters.encode("ascii", "replace").translate(table)
        if _INVALID in encoded or not letters.isascii():
            place = next(i for i, letter in enumerate(letters) if table[min(ord(letter), 255)] == _INVALID)
            record, column = batch[place // length], place % length
            expected = "0 or 1" if binary else "a DNA base, a gap or an ambiguity code"
            site = f"site {sites[column] if sites else column + 1} of {_called(record)}"
            raise source.error(f"{site} is {letters[place]!r}, not {expected}", record.line)
        codes[start : start + step] = np.frombuffer(encoded, np.uint8).reshape(-1, length)
    if dotted := [row for row, record in enumerate(records) if "." in record.letters]:
        _fill_dots(source, codes, dotted, dots_match, records[0].line)
    return Alignment(
        codes,
        sites or range(1, length + 1),
        names=[record.name for record in records] if any(record.name for record in records) else None,
        root=np.full(length, ZERO, np.uint8) if binary else None,
        has_bases=not binary,
    )


def _called(record: Record) -> str:
    return f"record {excerpt(record.name)}" if record.name else "this row"


def _common_length(source: Source, records: Sequence[Record]) -> int:
    if not records:
        raise source.error("the file holds no sequences")
    lengths = [len(record.letters) for record in records]
    if min(lengths) == max(lengths) > 0:
        return lengths[0]
    length = statistics.mode(lengths)
    for record in records:
        # Only the last record can have been cut short.
        is_cut = record is records[-1] and len(record.letters) < length
        if not record.letters:
            raise source.error(
                f"{_called(record)} is empty{'; the file may be truncated' * is_cut}", record.line
            )
        if length and len(record.letters) != length:
            raise source.error(
                f"the sequences are not aligned{', or the file was cut short' * is_cut}: "
                f"{_called(record)} has {len(record.letters):,} sites where others have {length:,}",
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


def split_by_group(alignment: Alignment, tallies: Sequence[Mapping[str, int]]) -> Alignment:
    """Give each record a row for every group that holds it, given its count in each."""
    entries = [
        (row, group, count)
        for row, tally in enumerate(tallies)
        for group, count in [entry for entry in tally.items() if entry[1]] or [("", 0)]
    ]
    rows, groups, counts = map(list, zip(*entries, strict=True))
    return replace(alignment.taking(rows), groups=groups, counts=counts)


def counted_once(alignment: Alignment, rows: Sequence[int], root_names: Sequence[str]) -> Alignment:
    """Say which records have no count, in a file where others have one."""
    roots = alignment.rows_named_any(root_names)
    if names := [alignment.name_of(row) for row in rows if row not in roots]:
        return alignment.noting(f"Counted once, as the file gives no count: {listing(names, 8)}.")
    return alignment


def site_labels(positions: Iterable[str]) -> list[Label]:
    """Label sites by their positions as written. The second site at position 12 is ``12_2``."""
    seen: dict[Label, int] = {}
    for position in positions:
        first = label = int(position) if _POSITION.fullmatch(position) else position
        while label in seen:
            seen[first] += 1
            label = f"{first}_{seen[first]}"
        seen[label] = 1
    return list(seen)
