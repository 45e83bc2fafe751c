"""How often each haplotype was sampled, from PopART's TRAITS or GEOTAGS block or from DnaSP's comments."""

import re
from collections.abc import Sequence
from dataclasses import replace

from exactgt.alignment.sequences import Alignment
from exactgt.errors import plural
from exactgt.formats.metadata import name_finder
from exactgt.formats.samples.dnasp import dnasp_counts
from exactgt.formats.samples.nexus.blocks import NexusFile, is_on
from exactgt.formats.samples.records import counted_once, split_by_group
from exactgt.formats.text.sources import Source, excerpt
from exactgt.formats.text.statements import unmask

_COUNT = re.compile(r"([0-9]{1,12})(?:\.0*)?")


def with_counts(
    source: Source, nexus: NexusFile, alignment: Alignment, root_names: Sequence[str]
) -> Alignment:
    names = alignment.names or ()
    totals, tallies = dnasp_counts(nexus.comments, names), _popart_tallies(source, nexus, names)
    if any(sum(tallies[name].values()) != total for name, total in totals.items() if name in tallies):
        source.notes.append("Ignored the TRAITS block, whose sums differ from DnaSP's frequencies.")
        tallies = {}
    if not totals and _describe_individuals(tallies, alignment):
        traits = [[trait for trait, flag in tallies.get(name, {}).items() if flag] for name in names]
        return replace(alignment, groups=["+".join(own) for own in traits])
    if not totals and not tallies:
        return alignment
    source.notes.append(f"Read the counts that {'PopART' if tallies else 'DnaSP'} keeps in the file.")
    uncounted = [row for row, name in enumerate(names) if name not in tallies and name not in totals]
    alignment = counted_once(alignment, uncounted, root_names)
    if not any(group for tally in tallies.values() for group in tally):
        totals |= {name: sum(tally.values()) for name, tally in tallies.items()}
        return replace(alignment, counts=[totals.get(name, 1) for name in names])
    return split_by_group(alignment, [tallies.get(name, {"": totals.get(name, 1)}) for name in names])


def _describe_individuals(tallies: dict[str, dict[str, int]], alignment: Alignment) -> bool:
    """Whether the traits are flags, such as a place and a sex, and no counts.

    That is so if none passes 1 and some sequence occurs twice, since the rows are then no haplotypes.
    """
    are_flags = bool(tallies) and all(count <= 1 for tally in tallies.values() for count in tally.values())
    return are_flags and len({row.tobytes() for row in alignment.codes}) < len(alignment.codes)


def _popart_tallies(source: Source, nexus: NexusFile, names: Sequence[str]) -> dict[str, dict[str, int]]:
    """Each haplotype's count in each group. A row of GEOTAGS has two coordinates, and perhaps a count."""
    block = "traits" if nexus.commands(("matrix",), ("traits",)) else "geotags"
    labels = [
        unmask(label)
        for command in nexus.commands(("traitlabels",))[:1]
        for label in command.text.replace(",", " ").split()
    ]
    settings, find = nexus.settings((block,)), name_finder(names)
    labelled, blanks = is_on(settings, "labels", default=True), {"", "?", settings.get("missing")}
    tallies: dict[str, dict[str, int]] = {}
    for matrix in nexus.commands(("matrix",), (block,))[:1]:
        rows = [(line, row) for line, row in enumerate(matrix.text.split("\n"), matrix.line) if row.strip()]
        for index, (line, row) in enumerate(rows):
            written, cells = _name_and_cells(row, labelled, len(labels))
            if (name := find(written if labelled else "".join(names[index : index + 1]))) is None:
                raise source.error(f"{block.upper()} names {excerpt(written)}, which is no sequence", line)
            if block == "geotags":
                cells, labels = cells[2:3] or ["1"], [""]
            labels = labels or [f"trait {number}" for number in range(1, len(cells) + 1)]
            counts = [_COUNT.fullmatch("0" if cell in blanks else cell) for cell in cells]
            if len(cells) != len(labels) or not all(counts):
                cause = f"expected {plural(len(labels), 'count')}, one for each trait"
                raise source.error(f"{cause}, not {excerpt(' '.join(cells))}", line)
            if blanks.issuperset(cells):
                continue
            tally = tallies.setdefault(name, {})
            for label, count in zip(labels, filter(None, counts), strict=True):
                tally[label] = tally.get(label, 0) + int(count[1])
    return tallies


def _name_and_cells(row: str, labelled: bool, traits: int) -> tuple[str, list[str]]:
    """Commas or spaces part the cells. A row that is then too short may have empty cells between commas."""
    words = row.replace(",", " ").split()
    name = words.pop(0) if labelled and words else ""
    if len(words) < traits:
        words = row.strip().removeprefix(name).removeprefix("," if name else "").split(",")
    return unmask(name), list(map(unmask, words))
