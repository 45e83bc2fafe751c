"""FASTA alignments."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from exactgt.alignment.sequences import Alignment
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align, counted_once
from exactgt.formats.text.opening import naming
from exactgt.formats.text.sources import Source
from exactgt.formats.writers import ROOT_MARK

# Dereplication writes the number of copies as ;size=12 (USEARCH and VSEARCH) or count=12 (OBITools).
_COUNT = re.compile(r";\s*size=([0-9]{1,12})\b;?|[;\s]count=([0-9]{1,12})\b;?", re.IGNORECASE)


def read_fasta(source: Source, options: ReadOptions) -> list[Alignment]:
    """A line ``//`` separates loci."""
    rows = ((number, row) for number, row in source.rows() if row[0] not in ";#")
    blocks = [list(block) for gap, block in itertools.groupby(rows, lambda row: row[1] == "//") if not gap]
    return [_locus(source, block, options) for block in blocks or [[]]]


def _locus(source: Source, rows: Sequence[tuple[int, str]], options: ReadOptions) -> Alignment:
    """A record is named by its title's first word, or by the whole title if first words repeat."""
    starts = [index for index, (_, row) in enumerate(rows) if row[0] == ">"]
    if not starts:
        raise source.error("no line starts with '>', so this is not FASTA", rows[0][0] if rows else None)
    source.skip_title(rows[: starts[0]])
    titles = [rows[start][1][1:].strip() for start in starts]
    words = [(_COUNT.sub(" ", title).split() or [f"record{row}"])[0] for row, title in enumerate(titles, 1)]
    names = words if len(set(words)) == len(words) else [t or w for t, w in zip(titles, words, strict=True)]
    records = [
        Record(name, _letters(rows[start + 1 : end]), rows[start][0])
        for name, start, end in zip(names, starts, [*starts[1:], len(rows)], strict=True)
    ]
    alignment = replace(align(source, records, dots_match=False), titles=titles)
    marked = [row for row, title in enumerate(titles) if title.lower().endswith(f" {ROOT_MARK}")]
    if any(sizes := list(map(_COUNT.search, titles))):
        source.notes.append("Read the counts from the records' titles.")
        alignment = replace(alignment, counts=[int(size[1] or size[2]) if size else 1 for size in sizes])
        uncounted = [row for row, size in enumerate(sizes) if not size and row not in marked]
        alignment = counted_once(alignment, uncounted, options.root_names)
    if named := {row for name in options.root_names for row in alignment.rows_named(name)}:
        # The root that the file declares is no sample, whichever is chosen.
        return alignment.without([row for row in marked if row not in named])
    with naming(source.name):
        return alignment.rooted_at(marked) if marked else alignment


def _letters(rows: Sequence[tuple[int, str]]) -> str:
    return "".join([row for _, row in rows]).replace(" ", "").replace("\t", "")
