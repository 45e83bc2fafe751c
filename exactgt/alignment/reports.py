"""What happened to an alignment's columns, in words and as JSON."""

from dataclasses import dataclass
from typing import NamedTuple

from exactgt.errors import InputError, listing, plural
from exactgt.genetree import Label

# The pairs grow as the square of the sites, so a report counts them all but lists only this many.
MAX_LISTED_PAIRS = 1000


class InfiniteSitesError(InputError):
    """The data break infinite sites, and the user has ruled out both parsimony and dropping sites."""


class Stop(NamedTuple):
    """A reason not to trust a genetree. It ends the run unless the user overrides it."""

    kind: str
    cause: str
    way_forward: str


class Variation(NamedTuple):
    """How much a sample varies: its haplotypes, and the mean differences between two of its sequences."""

    haplotypes: int
    diversity: float


@dataclass(frozen=True)
class ColumnReport:
    columns: int
    variable_sites: int = 0
    """The columns that vary within the sample, whether or not the genetree uses them."""
    left_out: int = 0
    """Columns that play no part, because of gaps, N, ambiguity codes or missing calls."""
    variable_left_out: tuple[Label, ...] = ()
    unknown_in_ancestor: int = 0
    """Columns that are left out for the ancestor's sake alone."""
    multiallelic: tuple[Label, ...] = ()
    conflicting: tuple[Label, ...] = ()
    """The sites that conflict with another, among the columns that are complete."""
    pairs: tuple[tuple[Label, Label], ...] = ()
    """The first ``MAX_LISTED_PAIRS`` conflicting pairs."""
    pair_count: int | None = 0
    """None if there were too many sites to compare; ``pairs`` then holds one example."""
    dropped: tuple[Label, ...] = ()
    losses: tuple[Variation, Variation] | None = None
    """The variation before and after variable sites were left out or dropped."""
    inferred_by: str = ""
    """How the genetree was inferred, as words of a sentence. It is empty if the data gave it directly."""
    repeat_mutations: int = 0
    """The mutations beyond the first at each site."""
    repeat_sites: tuple[Label, ...] = ()
    filled_calls: int = 0
    """Missing and ambiguous calls at variable sites, which the tree decided."""
    filled_invariant_calls: int = 0
    alternatives: int = 0
    stops: tuple[Stop, ...] = ()

    @property
    def fits_infinite_sites(self) -> bool:
        return not (self.pairs or self.multiallelic or self.repeat_mutations)

    @property
    def violations(self) -> list[str]:
        """A sentence for each way in which the complete columns break infinite sites."""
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
            count = plural(len(sites), "site")
            sentences.append(f"{count} with three alleles or more: {listing(sites, 100)}.")
        if sentences and (self.filled_calls or self.variable_left_out):
            sentences.insert(0, "Among the columns with no missing or ambiguous call:")
        return sentences

    @property
    def notes(self) -> list[str]:
        sentences = [self._inference] if self.inferred_by else []
        sentences += [f"Results may mislead, because {stop.cause}." for stop in self.stops]
        if self.left_out:
            parts = [f"{len(self.variable_left_out):,} of them variable"]
            if self.unknown_in_ancestor:
                parts.append(f"{self.unknown_in_ancestor:,} unknown only in the ancestor")
            sentences.append(
                f"Left out {self.left_out:,} of {plural(self.columns, 'column')} for gaps, N, ambiguity "
                f"codes or missing calls ({'; '.join(parts)})."
            )
        if self.filled_invariant_calls:
            used, variable = self.columns - self.left_out, self.variable_sites - len(self.variable_left_out)
            calls = plural(self.filled_invariant_calls, "missing or ambiguous call")
            sentences.append(
                f"Of the {plural(used, 'column')} used, the sample varies at {variable:,}. Elsewhere {calls} "
                "took the only base of the column."
            )
        if self.dropped:
            sites = listing(self.dropped, len(self.dropped))
            sentences.append(f"Dropped {plural(len(self.dropped), 'site')} to fit infinite sites: {sites}.")
        if self.losses:
            before, after = self.losses
            sentences.append(
                f"Without those sites the sample goes from {before.haplotypes:,} haplotypes to "
                f"{after.haplotypes:,}, and its diversity from {before.diversity:.3g} differences a pair to "
                f"{after.diversity:.3g} ({1 - after.diversity / (before.diversity or 1):.0%} lost), so θ "
                "comes out too low."
            )
        return sentences

    @property
    def _inference(self) -> str:
        steps = [plural(self.repeat_mutations, "repeat mutation")] if self.repeat_mutations else []
        if sites := self.repeat_sites:
            steps[0] += f" (at site{'s' * (len(sites) > 1)} {listing(sites, 8)})"
        if self.filled_calls:
            steps.append(f"{plural(self.filled_calls, 'missing call')} filled in")
        done = ", and ".join(steps) or "no repeat mutation"
        choice = " Other trees are as short; ties were broken by deriving rare haplotypes from common ones."
        return f"The genetree was inferred {self.inferred_by}, with {done}.{choice * bool(self.alternatives)}"

    def to_dict(self) -> dict[str, object]:
        losses = {
            f"{name}_{when}": value
            for when, variation in zip(("before", "after"), self.losses or (), strict=False)
            for name, value in variation._asdict().items()
        }
        return {
            "columns": self.columns,
            "variable_sites": self.variable_sites,
            "fits_infinite_sites": self.fits_infinite_sites,
            "inferred": bool(self.inferred_by),
            "repeat_mutations": self.repeat_mutations,
            "repeat_sites": list(self.repeat_sites),
            "filled_calls": self.filled_calls,
            "alternative_genetrees": self.alternatives,
            "stops": [stop.kind for stop in self.stops],
            "columns_left_out": self.left_out,
            "variable_sites_left_out": list(self.variable_left_out),
            "multiallelic_sites": list(self.multiallelic),
            "conflicting_sites": list(self.conflicting),
            "conflicting_pair_count": self.pair_count,
            "conflicting_pairs": [list(pair) for pair in self.pairs],
            "dropped_sites": list(self.dropped),
            **losses,
        }
