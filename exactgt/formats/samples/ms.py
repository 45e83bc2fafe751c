"""The output of Hudson's ms, and of the simulators that imitate it. Each replicate is a locus."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exactgt.alignment.sequences import ZERO, Alignment
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align, site_labels, split_by_group
from exactgt.formats.text.sources import NumberedLine, Source, cut_at, excerpt
from exactgt.formats.writers import UNROOTED_MARK
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE

_COMMAND = re.compile(r"(?:^\S*(?:ms|scrm)\S*|\s-ms)\s+([1-9][0-9]{0,9})\s+([0-9]{1,9})(?!\S)", re.IGNORECASE)
# Other simulators also start with the sample size, but MaCS goes on with the length and not the replicates.
_OTHER_COMMAND = re.compile(r"^\S*[^\W\d]\S*\s+([1-9][0-9]{0,9})\s+[0-9][0-9.e+]*\s+(?:[0-9]+\s+)?-")
_POPULATIONS = re.compile(r"\s-I\s+([0-9]{1,4})((?:\s+[0-9]{1,9}(?!\S))+)")


def read_ms(source: Source, options: ReadOptions) -> list[Alignment]:
    """The outputs of several runs may follow each other, each under its own command."""
    rows = [(number, row) for number, row in source.rows() if row[0] != "#"]
    first = next((index for index, (_, row) in enumerate(rows) if row.startswith("//")), None)
    if first is None:
        raise source.error("no line starts with '//', so this ms output holds no replicate")
    later = [index for index, (_, row) in enumerate(rows) if index > first and " -" in row and _command(row)]
    return [locus for run in cut_at(rows, [0, *later]) for locus in _run(source, run)]


def _command(row: str) -> re.Match[str] | None:
    return None if row.startswith("//") else _COMMAND.search(row) or _OTHER_COMMAND.search(row)


def _run(source: Source, rows: Sequence[NumberedLine]) -> list[Alignment]:
    starts = [index for index, (_, row) in enumerate(rows) if row.startswith("//")]
    if not starts:
        raise source.error("no replicate follows this command, so the file is truncated", rows[0][0])
    blocks = cut_at(rows, starts)
    replicates = [_replicate(source, block) for block in blocks]
    size = next((len(replicate.codes) for replicate in replicates if replicate), None)
    sizes: list[int] = []
    for line, row in rows[: starts[0]]:
        if command := _command(row):
            size = int(command[1])
            if command.re is _COMMAND and int(command[2]) > len(blocks):
                cause = f"the command asks for {command[2]} replicates, but the file holds {len(blocks)}"
                raise source.error(f"{cause}; it is truncated, or this line needs correcting", line)
            if re.search(r"\s-[rc]\s+[0.]*[1-9]", row):
                source.notes.append("The ms command has recombination, which the model lacks.")
            if populations := _POPULATIONS.search(row):
                sizes = list(map(int, populations[2].split()[: int(populations[1])]))
            break
    if size is None:
        raise source.error("no replicate has a site, and no ms command gives the sample size")
    if size > MAX_SAMPLE_SIZE:
        raise source.error(f"the sample has more than the limit of {MAX_SAMPLE_SIZE:,} sequences")

    tally = {str(i): count for i, count in enumerate(sizes, 1)} if sum(sizes) == size else {"": size}
    invariant = Alignment(np.zeros((1, 0), np.uint8), [], root=np.full(0, ZERO, np.uint8), has_bases=False)
    loci = []
    for replicate, ((line, opening), *_) in zip(replicates, blocks, strict=True):
        if replicate and len(replicate.codes) != size:
            cause = f"this replicate has {len(replicate.codes)} sequences, not {size}"
            raise source.error(cause + "; the file may be truncated" * (len(replicate.codes) < size), line)
        if replicate and "" not in tally:
            replicate = replace(
                replicate, groups=[group for group, count in tally.items() for _ in range(count)]
            )
        locus = replace(replicate or split_by_group(invariant, [tally]), lists_variants=True)
        loci.append(replace(locus, root=None) if opening[2:].strip().lower() == UNROOTED_MARK else locus)
    return loci


def _replicate(source: Source, rows: Sequence[NumberedLine]) -> Alignment | None:
    """The block's sequences, or None if it has no site. Trees and times above ``segsites`` are skipped."""
    start = next((index for index, (_, row) in enumerate(rows) if row.lower().startswith("segsites")), None)
    if start is None:
        raise source.error("this replicate has no 'segsites:', as when ms is run without -t", rows[0][0])
    (line, row), *rest = rows[start:]
    if not (stated := re.fullmatch(r"segsites\s*:\s*([0-9]{1,9})", row.lower())):
        raise source.error(f"expected 'segsites: NUMBER', not {excerpt(row)}", line)
    sites = int(stated[1])
    positions = next((row.partition(":")[2].split() for _, row in rest if row[:9].lower() == "positions"), [])
    records = [
        Record("", "".join(row.split()), number)
        for number, row in rest
        if ":" not in row or not re.match(r"[A-Za-z]+\s*:", row)
    ]
    if not sites and not records:
        return None
    if len(positions) != sites or not records:
        cause = f"segsites is {sites}, but {len(positions)} positions and {len(records)} sequences follow"
        raise source.error(f"{cause}; the file may be truncated", line)
    for record in records:
        if len(record.letters) != sites or record.letters.strip("01"):
            cause = f"expected {sites} sites of 0 and 1, not {excerpt(record.letters)}"
            is_cut = record is records[-1] and len(record.letters) < sites
            raise source.error(cause + "; the file may be truncated" * is_cut, record.line)
    return replace(align(source, records, sites=site_labels(positions)), lists_variants=True)
