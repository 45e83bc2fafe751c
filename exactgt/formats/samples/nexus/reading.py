"""The DATA or CHARACTERS block, less the sites that the file excludes, with the counts that it gives."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exactgt.alignment.sequences import AMBIGUITY_CODES, BASES, Alignment
from exactgt.errors import listing, plural
from exactgt.formats.metadata import folded
from exactgt.formats.samples.dnasp import DNASP_ROW
from exactgt.formats.samples.nexus.blocks import NexusCommand, NexusFile, is_on
from exactgt.formats.samples.nexus.counts import with_counts
from exactgt.formats.samples.nexus.sets import excluded_sites, excluded_taxa, taxon_groups
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import Record, align
from exactgt.formats.samples.title_counts import with_title_counts
from exactgt.formats.text.sources import Source, excerpt
from exactgt.formats.text.statements import unmask

_DATA = ("data", "characters")
_ROW = re.compile(r"(\S+)(.*)")
_SET_OF_STATES = re.compile(r"[({][\w,]*[)}]")
_LETTERS = {code: letter for letter, code in (BASES | AMBIGUITY_CODES).items()}


def read_nexus(source: Source, options: ReadOptions) -> list[Alignment]:
    nexus = NexusFile(source, lambda comment: DNASP_ROW.match(comment[0], 1))
    matrices = nexus.commands(("matrix",), _DATA)
    if len(matrices) != 1:
        raise source.error(f"expected one DATA or CHARACTERS block with a MATRIX, and found {len(matrices)}")
    settings = nexus.settings(("taxa", *_DATA))
    if settings.get("datatype", "dna").lower() not in ("dna", "rna", "nucleotide", "standard", "restriction"):
        raise source.error(f"the DATATYPE is {excerpt(settings['datatype'])}; only DNA and 0/1 data are read")
    if not all(re.fullmatch("[0-9]{1,12}", settings.get(key, "")) for key in ("ntax", "nchar")):
        raise source.error("DIMENSIONS must give NTAX and NCHAR as whole numbers")
    taxa = [name for command in nexus.commands(("taxlabels",))[:1] for name in command.words]
    records = _records(source, matrices[0], settings, taxa)
    alignment = align(source, records, dots_match="matchchar" in settings)

    # Sets number the taxa in the order of TAXLABELS, which the matrix need not follow.
    names = [record.name for record in records]
    numbered = taxa if sorted(map(folded, taxa)) == sorted(map(folded, names)) else names
    groups, deleted = taxon_groups(source, nexus, numbered), excluded_taxa(source, nexus, numbered)
    if groups:
        alignment = replace(alignment, groups=[groups.get(folded(name), "") for name in names])
    alignment = with_counts(source, nexus, alignment, options.root_names)
    alignment = with_title_counts(alignment, options.root_names)
    if rows := [row for row, name in enumerate(alignment.names or ()) if folded(name) in deleted]:
        gone = [name for name in names if folded(name) in deleted]
        alignment = alignment.without(rows).noting(
            f"Left out the taxa that the file deletes: {listing(gone, 8)}."
        )
    if columns := excluded_sites(source, nexus, len(alignment.sites)):
        kept = np.delete(np.arange(len(alignment.sites)), columns)
        alignment = replace(
            alignment,
            codes=alignment.codes[:, kept],
            sites=(kept + 1).tolist(),
            root=None if alignment.root is None else alignment.root[kept],
        ).noting(
            f"Left out {plural(len(columns), 'site')} that the file excludes "
            f"({listing([column + 1 for column in columns], 12)})."
        )
    return [alignment]


def _records(
    source: Source, matrix: NexusCommand, settings: dict[str, str], taxa: Sequence[str]
) -> list[Record]:
    """A transposed matrix has a row for each site. Without names of its own it takes those of TAXLABELS."""
    transposed = is_on(settings, "transpose")
    height, width = ("nchar", "ntax") if transposed else ("ntax", "nchar")
    rows = _rows(matrix, settings, int(settings[height]), int(settings[width]))
    for name, letters, line in rows:
        if len(letters) != int(settings[width]):
            cause = f"record {excerpt(name)} has length {len(letters):,}"
            raise source.error(f"{cause}, but {width.upper()} is {settings[width]}", line)
    if len(rows) != int(settings[height]):
        cause = f"{height.upper()} is {settings[height]}, but the MATRIX holds {plural(len(rows), 'row')}"
        raise source.error(cause, matrix.line)
    if transposed:
        rows = [
            Record("", "".join(own), matrix.line) for own in zip(*(row.letters for row in rows), strict=True)
        ]
    if len(taxa) == len(rows) and not any(row.name for row in rows):
        return [row._replace(name=name) for row, name in zip(rows, taxa, strict=True)]
    return rows


def _rows(matrix: NexusCommand, settings: dict[str, str], height: int, width: int) -> list[Record]:
    interleaved, labelled = is_on(settings, "interleave"), is_on(settings, "labels", default=True)
    entries: list[tuple[str, int, list[str]]] = []
    pieces_of: dict[object, list[str]] = {}
    lacking = 0
    lines = [
        (number, line) for number, line in enumerate(matrix.text.split("\n"), matrix.line) if line.strip()
    ]
    for index, (number, line) in enumerate(lines):
        if interleaved or lacking <= 0:
            name = ""
            if labelled and (row := _ROW.search(line)):
                name, line = unmask(row[1]), row[2]
            key = name if labelled else index % max(height, 1)
            if not interleaved or key not in pieces_of or len(entries) < height:
                pieces_of[key] = []
                entries.append((name, number, pieces_of[key]))
            pieces, lacking = pieces_of[key], width
        letters = "".join(line.split())
        if "(" in letters or "{" in letters:
            letters = _SET_OF_STATES.sub(lambda states: _one_letter(states[0]), letters)
        pieces.append(letters)
        lacking -= len(letters)
    spelling = _spelling(settings)
    return [Record(name, "".join(pieces).translate(spelling), number) for name, number, pieces in entries]


def _spelling(settings: dict[str, str]) -> dict[int, int]:
    """How the symbols that the file declares are usually written."""
    symbols = {"missing": "?", "gap": "-", "matchchar": "."}
    equated = re.findall(r"(\S)\s*=\s*([({][^)}]*[)}]|\S)", settings.get("equate", ""))
    declared = {symbol: meaning if len(meaning) == 1 else _one_letter(meaning) for symbol, meaning in equated}
    declared |= {settings[key]: plain for key, plain in symbols.items() if len(settings.get(key, "")) == 1}
    return {ord(symbol): ord(plain) for symbol, plain in declared.items() if symbol != plain}


def _one_letter(states: str) -> str:
    """The ambiguity code for a set of states such as {AG}, or ? if there is none."""
    return _LETTERS.get(sum({BASES.get(state, 0) for state in states.upper()}), "?")
