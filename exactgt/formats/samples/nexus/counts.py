"""How often each haplotype was sampled, from PopART's TRAITS or GEOTAGS block or from DnaSP's comments."""

import re
from collections.abc import Sequence
from dataclasses import replace

from exactgt.alignment.sequences import Alignment
from exactgt.formats.metadata import folded
from exactgt.formats.samples.nexus.blocks import NexusFile, is_on
from exactgt.formats.samples.records import counted_once, split_by_group
from exactgt.formats.text.sources import Source, excerpt
from exactgt.formats.text.statements import unmask

DNASP_COMMENT = re.compile(r"\s*(?:(?i:hap#\s+freq)|(\S+):\s*([0-9]{1,12})\b)")
"""The inside of ``[Hap#  Freq. Sequences]``, or of ``[Hap_1:  34    1-34]``."""


def with_counts(
    source: Source, nexus: NexusFile, alignment: Alignment, root_names: Sequence[str]
) -> Alignment:
    names = list(map(folded, alignment.names or ()))
    totals, tallies = _dnasp_counts(nexus, names), _popart_tallies(source, nexus, names)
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


def _dnasp_counts(nexus: NexusFile, names: Sequence[str]) -> dict[str, int]:
    """Without DnaSP's heading, such comments count only if every haplotype has one."""
    found = [match for comment in nexus.comments if (match := DNASP_COMMENT.match(comment))]
    counts = {folded(match[1]): int(match[2]) for match in found if match[1]}
    counts = {name: counts[name] for name in names if name in counts}
    return counts if any(not match[1] for match in found) or len(counts) == len(names) else {}


def _popart_tallies(source: Source, nexus: NexusFile, names: Sequence[str]) -> dict[str, dict[str, int]]:
    """Each haplotype's count in each group. A row of GEOTAGS has two coordinates, and perhaps a count."""
    block = "traits" if nexus.commands(("matrix",), ("traits",)) else "geotags"
    labels = [label for command in nexus.commands(("traitlabels",))[:1] for label in command.words]
    labelled, known = is_on(nexus.settings((block,)), "labels", default=True), set(names)
    tallies: dict[str, dict[str, int]] = {}
    for matrix in nexus.commands(("matrix",), (block,))[:1]:
        rows = [(line, row) for line, row in enumerate(matrix.text.split("\n"), matrix.line) if row.strip()]
        for index, (line, row) in enumerate(rows):
            cells = list(map(unmask, row.replace(",", " ").split()))
            name = cells.pop(0) if labelled and cells else "".join(names[index : index + 1])
            if folded(name) not in known:
                raise source.error(f"{block.upper()} names {excerpt(name)}, which is no sequence", line)
            if block == "geotags":
                cells, labels = cells[2:3] or ["1"], [""]
            labels = labels or [f"trait {number}" for number in range(1, len(cells) + 1)]
            if len(cells) != len(labels) or not all(re.fullmatch(r"[0-9]{1,12}|\?", cell) for cell in cells):
                cause = (
                    f"expected a count for each of the {len(labels)} traits, not {excerpt(' '.join(cells))}"
                )
                raise source.error(cause, line)
            if set(cells) == {"?"}:
                continue
            tally = tallies.setdefault(folded(name), {})
            for label, cell in zip(labels, cells, strict=True):
                tally[label] = tally.get(label, 0) + (0 if cell == "?" else int(cell))
    return tallies
