"""A locus as the readers return it. Its tree carries the notes and JSON keys to every result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from exactgt.alignment.reports import ColumnReport
from exactgt.errors import listing, plural
from exactgt.formats.samples.haplotype_lists import haplotype_list_notes
from exactgt.genetree import AnyGenetree, Genetree, UnrootedGenetree

# These formats cannot hold a list of haplotypes without counts, nor codes for heterozygotes.
WHOLE_SAMPLES = ("tree", "ptree", "vcf", "tskit", "ms")

Groups: TypeAlias = Mapping[str, Mapping[str, int]]
"""For each sequence's name, its copies in each population."""


@dataclass(frozen=True)
class Locus:
    """One genetree, where it came from, and what was left out or inferred on the way."""

    name: str
    tree: AnyGenetree
    format: str = "tree"
    report: ColumnReport | None = None
    """What happened to the columns; None for the path formats."""

    @classmethod
    def of(
        cls,
        name: str,
        tree: AnyGenetree,
        format: str,
        report: ColumnReport | None,
        remarks: Sequence[str],
        groups: Groups,
    ) -> "Locus":
        """Give the tree its origin. ``remarks`` say what the reader passed over or assumed."""
        notes = [*(report.notes if report else ()), *remarks, *tree.origin.notes]
        if format not in WHOLE_SAMPLES:
            notes[:0] = haplotype_list_notes(tree)
        sizes: Counter[str] = Counter()
        for copies in groups.values():
            sizes.update({group: count for group, count in copies.items() if group})
        if len(sizes) > 1:
            named = listing([f"{group} {size:,}" for group, size in sizes.items()], 8)
            advice = "use --population NAME to analyse one"
            notes.append(f"Treated {len(sizes)} groups as one population ({named}); {advice}.")
        if fixed := list(tree.fixed_sites) if isinstance(tree, Genetree) else []:
            sites = f"{plural(len(fixed), 'site')} ({listing(fixed)})"
            notes.append(f"Not segregating, as the whole sample differs from the root: {sites}.")
        record = {
            "locus": name,
            "format": format,
            **(report.to_dict() if report else {}),
            "fixed_sites": fixed,
            **({"groups": dict(sizes)} if sizes else {}),
            **({"age_unit": tree.ages.unit, "latest_date": tree.ages.latest_date} if tree.ages else {}),
        }
        if isinstance(tree, UnrootedGenetree) and tree.outgroup_roots:
            record["allowed_roots"] = list(tree.allowed_roots)
        origin = replace(
            tree.origin,
            name=name,
            notes=tuple(notes),
            groups=groups,
            record=record | {"length": tree.origin.length},
        )
        return cls(name, tree.with_origin(origin), format, report)

    @property
    def notes(self) -> list[str]:
        """Sentences that a command prints before its result."""
        return list(self.tree.origin.notes)

    def to_dict(self) -> dict[str, object]:
        """The JSON keys that describe the input."""
        return dict(self.tree.origin.record)
