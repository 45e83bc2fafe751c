"""What happened to an alignment's columns, in words and as JSON."""

from dataclasses import dataclass

from exactgt.errors import listing, plural
from exactgt.genetree import Label

MAX_LISTED_PAIRS = 1000


@dataclass(frozen=True)
class ColumnReport:
    columns: int
    left_out: int = 0
    """Columns with a gap, N or ambiguity code, in the sample or in the ancestor."""
    variable_left_out: tuple[Label, ...] = ()
    unknown_in_ancestor: int = 0
    """Columns that are left out for the ancestor's sake alone."""
    multiallelic: tuple[Label, ...] = ()
    conflicting: tuple[Label, ...] = ()
    pairs: tuple[tuple[Label, Label], ...] = ()
    """The first ``MAX_LISTED_PAIRS`` conflicting pairs."""
    pair_count: int | None = 0
    """None if there were too many sites to compare; ``pairs`` then holds one example."""
    dropped: tuple[Label, ...] = ()

    @property
    def violations(self) -> list[str]:
        """A sentence for each way in which the data break infinite sites."""
        sentences = []
        if self.pairs:
            pairs = ", ".join(f"{first} and {second}" for first, second in self.pairs[:8])
            if self.pair_count is None:
                sentences.append(f"Sites {pairs} conflict, and there are too many sites to list every pair.")
            elif self.pair_count == 1:
                sentences.append(f"1 conflicting pair: sites {pairs}.")
            else:
                more = ", ..." if self.pair_count > 8 else "."
                sentences.append(f"{self.pair_count:,} conflicting pairs: sites {pairs}{more}")
                sentences.append(
                    f"The {len(self.conflicting):,} sites in them: {listing(self.conflicting, 100)}."
                )
        if sites := self.multiallelic:
            sentences.append(
                f"{plural(len(sites), 'site')} with three alleles or more: {listing(sites, 100)}."
            )
        return sentences

    @property
    def notes(self) -> list[str]:
        sentences = []
        if self.left_out:
            parts = [f"{len(self.variable_left_out):,} of them variable"]
            if self.unknown_in_ancestor:
                parts.append(f"{self.unknown_in_ancestor:,} unknown only in the ancestor")
            sentences.append(
                f"Left out {self.left_out:,} of {plural(self.columns, 'column')} for gaps, N, ambiguity "
                f"codes or missing calls ({'; '.join(parts)})."
            )
        if self.dropped:
            sites = listing(self.dropped, len(self.dropped))
            sentences.append(f"Dropped {plural(len(self.dropped), 'site')} to fit infinite sites: {sites}.")
        return sentences

    def to_dict(self) -> dict[str, object]:
        return {
            "columns": self.columns,
            "columns_left_out": self.left_out,
            "variable_sites_left_out": list(self.variable_left_out),
            "multiallelic_sites": list(self.multiallelic),
            "conflicting_sites": list(self.conflicting),
            "conflicting_pair_count": self.pair_count,
            "conflicting_pairs": [list(pair) for pair in self.pairs],
            "dropped_sites": list(self.dropped),
        }
