"""PHYLIP alignments. The file does not say which of four layouts it has, so each is tried."""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from exactgt.alignment.sequences import Alignment
from exactgt.errors import InputError
from exactgt.formats.samples.detection import COMMENT, PHYLIP_HEADER
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align
from exactgt.formats.samples.title_counts import with_title_counts
from exactgt.formats.text.sources import NumberedLine, Source, cut_at

NameRule = Callable[[str], tuple[str, str]]


class _Size(NamedTuple):
    sequences: int
    sites: int


def _relaxed(line: str) -> tuple[str, str]:
    """A relaxed name ends at the first space."""
    name, *rest = line.split(maxsplit=1)
    return name, "".join(rest)


def _strict(line: str) -> tuple[str, str]:
    """A strict name fills ten characters, and may hold spaces."""
    return line[:10].strip(), line[10:]


def _letters(text: str) -> str:
    return "".join(text.split()) if " " in text or "\t" in text or not text.isascii() else text


def _sequential(rows: Sequence[NumberedLine], size: _Size, split_name: NameRule) -> list[Record]:
    records, remaining = [], iter(rows)
    for number, line in remaining:
        name, rest = split_name(line)
        pieces = [_letters(rest)]
        length = len(pieces[0])
        while length < size.sites and (row := next(remaining, None)):
            pieces.append(_letters(row[1]))
            length += len(pieces[-1])
        records.append(Record(name, "".join(pieces), number))
    return records


def _interleaved(rows: Sequence[NumberedLine], size: _Size, split_name: NameRule) -> list[Record]:
    records = []
    for index, (number, line) in enumerate(rows[: size.sequences]):
        name, rest = split_name(line)
        later = [line for _, line in rows[index + size.sequences :: size.sequences]]
        letters = _letters(rest + "".join(later))
        if len(letters) > size.sites and all(split_name(line)[0] == name for line in later):
            letters = _letters(rest + "".join(split_name(line)[1] for line in later))
        records.append(Record(name, letters, number))
    return records


def read_phylip(source: Source, options: ReadOptions) -> list[Alignment]:
    """Each header starts a locus, as BPP and Seq-Gen write them."""
    rows = [(number, row) for number, row in source.rows() if not COMMENT.match(row)]
    starts = [index for index, (_, row) in enumerate(rows) if PHYLIP_HEADER.fullmatch(row)]
    if not starts:
        raise source.error("PHYLIP starts with the numbers of sequences and of sites, and this does not")
    source.skip_title(rows[: starts[0]])
    if any(not rows[start][1].split()[1].strip("01") for start in starts[1:]):
        with contextlib.suppress(InputError):  # A row of 0 and 1 after a number can look like a header.
            return [_locus(source, rows[starts[0] :], options)]
    return [_locus(source, block, options) for block in cut_at(rows, starts)]


def _locus(source: Source, rows: Sequence[NumberedLine], options: ReadOptions) -> Alignment:
    size, body = _Size(*map(int, re.findall("[0-9]+", rows[0][1]))), rows[1:]
    layouts = {"phylip-interleaved": _interleaved, "phylip-sequential": _sequential}
    if options.format in layouts:
        layouts = {options.format: layouts[options.format]}
    elif len(body) <= size.sequences:
        del layouts["phylip-sequential"]

    fitting: list[list[Record]] = []
    closest: list[Record] = []
    for layout in layouts.values():
        for split_name in (_relaxed, _strict):
            records = layout(body, size, split_name)
            if _complete_records(records, size) == len(records) == size.sequences:
                if not fitting or [own.letters for own in fitting[0]] != [own.letters for own in records]:
                    fitting.append(records)
                break
            closest = max(closest or records, records, key=lambda reading: _complete_records(reading, size))
    if not fitting:
        raise _misfit(source, closest, size, rows[0][0])

    alignments, errors = [], []
    for records in fitting:
        try:
            alignments.append(align(source, records, dots_match="." not in records[0].letters))
        except InputError as error:
            errors.append(error)
    if len(alignments) > 1:
        raise source.error("this reads in two ways; give --format phylip-sequential or phylip-interleaved")
    if not alignments:
        raise errors[0]
    return with_title_counts(alignments[0], options.root_names)


def _complete_records(records: Sequence[Record], size: _Size) -> int:
    return sum(len(record.letters) == size.sites for record in records)


def _misfit(source: Source, records: Sequence[Record], size: _Size, header: int) -> InputError:
    """Say how the reading that came closest differs from the header."""
    for name, letters, line in records:
        if len(letters) != size.sites:
            cause = f"record {name[:40]!r} has length {len(letters):,}, but the header says {size.sites:,}"
            return source.error(cause, line)
    cause = f"the header says {size.sequences:,} sequences, but the file holds {len(records):,}"
    return source.error(cause + "; it may be truncated" * (len(records) < size.sequences), header)
