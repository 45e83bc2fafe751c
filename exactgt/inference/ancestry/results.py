"""What ``ancestry`` returns."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.coalescent import Coalescent, Model
from exactgt.engines import method_name
from exactgt.errors import InputError
from exactgt.exact.roots import RootPosterior
from exactgt.genetree import AnyGenetree, Genetree, Label
from exactgt.genetree.descriptions import locus_names, sample_notes, sample_record, sample_text
from exactgt.inference.ancestry import text
from exactgt.inference.ancestry.calendar import Calendar
from exactgt.inference.ancestry.parameters import PlausibleModels
from exactgt.inference.ancestry.quantities import Chance, Dates, Duration, Timeline
from exactgt.inference.ancestry.roots import root_places
from exactgt.inference.fitting.maximum import ParameterEstimate
from exactgt.inference.fitting.result import Fit
from exactgt.montecarlo.weights import Summary
from exactgt.report import EXACT, SAMPLED, Block, Fields, Report, Result, rounded_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class LocusAncestry:
    """The ancestry of one locus."""

    tree: AnyGenetree
    assumptions: str
    """The model in a few words, for the picture's title."""
    tmrca: Duration
    tree_length: Duration
    mutations: dict[Label, Duration] = field(default_factory=dict)
    """The age of each site's mutation. It is empty if the ages were left out."""
    roots: dict[Label, Chance] = field(default_factory=dict)
    """The chance of each of an unrooted tree's ``roots``."""
    ancestral: dict[Label, Chance] = field(default_factory=dict)
    """For each site of an unrooted tree, the chance that the allele written 0 is the ancestral one."""
    timeline: Timeline | None = None
    sampling: Summary | None = None
    notes: tuple[str, ...] = ()

    @property
    def method(self) -> str:
        """How the means and chances were found: exact, monte-carlo, or mixed if they differ."""
        durations = self.tmrca, self.tree_length, *self.mutations.values()
        return _common({each.method for each in durations} | {each.method for each in self.roots.values()})

    @property
    def reliable(self) -> bool:
        """False when a few histories dominate the sampled quantities."""
        return self.sampling is None or self.sampling.reliable

    @property
    def ancestor_date(self) -> Dates | None:
        """When the common ancestor lived, if the sample has calendar dates and a clock rate."""
        return self.tmrca.dates(text.latest_date(self.tree))

    @property
    def ancestral_bases(self) -> dict[Label, tuple[str, Chance]]:
        """Each site's likelier ancestral allele with its chance, as a base if the data have bases."""
        likelier = {}
        for site, zero in self.ancestral.items():
            first, second = self.tree.origin.bases.get(site, ("0", "1"))
            one = replace(zero, probability=1 - zero.probability)
            likelier[site] = (first, zero) if zero.probability >= 0.5 else (second, one)
        return likelier

    def plot(self, path: str | Path | None = None, **options: Any) -> "Figure":
        """Draw the genetree on a time axis; an unrooted one under its most probable root.

        The options are those of ``exactgt.plot.timed_genetree``.
        """
        from exactgt.plot.genetrees import timed_genetree

        if self.timeline is None:
            raise InputError("a time axis needs the mutations' ages, and they were left out")
        tree, (root, ages, tmrca, intervals, tip_scale) = self.tree, self.timeline
        if not math.isclose(tip_scale, 1):
            tree = tree.in_coalescent_units(1 / tip_scale)
        title = f"Mean ages{' and 95% intervals' * bool(intervals)} under {self.assumptions}"
        if not isinstance(tree, Genetree):
            tree, title = tree.rooted_at(root).with_origin(tree.origin), f"{title},\n{self._about_root(root)}"
        title += "" if self.reliable else " (NOT RELIABLE)"
        title += ".\nThe order of the sites on one branch is unknown." * (max(tree.lengths) > 1)
        unit = text.unit_name(self.tree, self.tmrca)
        options = {"title": title, "intervals": intervals, "unit": unit} | options
        return timed_genetree(tree, ages, tmrca, path, **options)

    def _about_root(self, root: Label) -> str:
        place = next(place for place in root_places(self.tree, self.roots) if root in place.roots)
        branch = f", and {place.chance.probability:.2f} for its whole branch" * (len(place.roots) > 1)
        overall = rounded_text((self.tmrca.years or self.tmrca).mean, 3)
        return (
            f"given the most probable root (P = {self.roots[root].probability:.2f}{branch}).\n"
            f"Over all roots, the common ancestor is at {overall}"
        )

    @property
    def record(self) -> dict[str, Any]:
        return {
            "tmrca": self._dated_record(self.tmrca),
            "tree_length": self.tree_length.record,
            "mutations": [{"site": site, **self._dated_record(age)} for site, age in self.mutations.items()],
            **self._root_records(),
            "method": self.method,
            "reliable": self.reliable,
            "samples": self.sampling.samples if self.sampling else 0,
            "effective_sample_size": self.sampling.effective_sample_size if self.sampling else None,
            "notes": [*self.tree.origin.notes, *self.notes],
        }

    def _dated_record(self, age: Duration) -> dict[str, Any]:
        dates = age.dates(text.latest_date(self.tree))
        return age.record | ({"date": dates.record} if dates else {})

    def _root_records(self) -> dict[str, Any]:
        if isinstance(self.tree, Genetree):
            return {}
        roots = {root: self.roots[root].probability for root in self.tree.allowed_roots}
        described = RootPosterior(self.tree, roots, {}).record["roots"]
        return {
            "roots": [entry | self.roots[entry["root"]].record for entry in described],
            "ancestral_alleles": [
                {"site": site, **self.ancestral[site].record, "base": base, "base_probability": p.probability}
                for site, (base, p) in self.ancestral_bases.items()
            ],
        }

    def blocks(self, caption: str, in_full: bool) -> list[Block]:
        totals = {"tmrca": self.tmrca, "tree length": self.tree_length}
        blocks = text.duration_blocks(self.tree, totals, self.mutations, caption, in_full)
        if self.roots:
            blocks += text.root_blocks(self.tree, self.roots, self.ancestral, in_full)
        return blocks

    def __repr__(self) -> str:
        doubt = "" if self.reliable else ", not reliable"
        age, unit = self.tmrca.years or self.tmrca, text.unit_name(self.tree, self.tmrca)
        mean, sd = rounded_text(age.mean), rounded_text(age.sd)
        return f"<Ancestry: TMRCA {mean} {unit} with sd {sd}, {self.method}{doubt}>"


@dataclass(frozen=True, repr=False)
class Ancestry(Result):
    """The ancestry of independent loci. With one locus, its quantities can be read from here."""

    loci: tuple[LocusAncestry, ...]
    seed: int
    _plausible: PlausibleModels
    fit: Fit | None = None
    """The fit whose uncertainty the ages include, unless θ was given."""
    _calendar: Calendar | None = None
    _in_full: bool = False

    @property
    def _central(self) -> Model:
        return self.fit.fitted if self.fit else self._plausible.models[0]

    @property
    def model(self) -> Coalescent | Model:
        """The measure, or under a size history a model of both. It leaves θ out."""
        return self._central.without_rate

    @property
    def rate(self) -> float:
        return float(self._central.rate)

    @property
    def theta(self) -> float:
        return 2 * self.rate

    @property
    def effective_size(self) -> ParameterEstimate | None:
        """The effective population size with its interval, if a generation time was given."""
        if self._calendar is None or self._calendar.generation_time is None:
            return None
        if self.fit and self.fit.maximum.space.free_clock:
            return self._plausible.estimate(self._calendar.effective_size)
        given = ParameterEstimate(self.theta, (self.theta, self.theta))
        theta = self.fit.estimates["theta"] if self.fit else given
        return theta.times(self._calendar.effective_size(self._central.replace(theta=1)))

    @property
    def notes(self) -> list[str]:
        return [
            *sample_notes([locus.tree for locus in self.loci], [locus.notes for locus in self.loci]),
            *self._central.notes,
            *(text.notes_on_fit(self.fit) if self.fit else ()),
            *(self._calendar.notes(self._plausible.models[0]) if self._calendar else ()),
        ]

    @property
    def tmrca(self) -> Duration:
        return self._only().tmrca

    @property
    def ancestor_date(self) -> Dates | None:
        return self._only().ancestor_date

    @property
    def tree_length(self) -> Duration:
        return self._only().tree_length

    @property
    def mutations(self) -> dict[Label, Duration]:
        return self._only().mutations

    @property
    def roots(self) -> dict[Label, Chance]:
        return self._only().roots

    @property
    def ancestral(self) -> dict[Label, Chance]:
        return self._only().ancestral

    @property
    def ancestral_bases(self) -> dict[Label, tuple[str, Chance]]:
        return self._only().ancestral_bases

    @property
    def method(self) -> str:
        return _common({locus.method for locus in self.loci})

    @property
    def reliable(self) -> bool:
        return all(locus.reliable for locus in self.loci) and (self.fit is None or self.fit.reliable)

    def plot(self, path: str | Path | None = None, **options: Any) -> "Figure":
        """See ``LocusAncestry.plot``."""
        return self._only().plot(path, **options)

    def in_full(self) -> "Ancestry":
        """The same result, whose report lists every mutation, root and allele."""
        return replace(self, _in_full=True)

    def _only(self) -> LocusAncestry:
        if len(self.loci) > 1:
            raise InputError(f"each of the {len(self.loci)} loci has its own ancestry; pick one from .loci")
        return self.loci[0]

    def report(self) -> Report:
        trees, parts = [locus.tree for locus in self.loci], [locus.record for locus in self.loci]
        calendar, samples = self._calendar, sum(part["samples"] for part in parts)
        record = {
            **(parts[0] if len(parts) == 1 else {}),
            "method": self.method,
            "reliable": self.reliable,
            "samples": samples,
            **self._central.record,
            "fit": self.fit and self.fit.to_dict(),
            "clock_rate": calendar and (calendar.clock.rate or (self.fit and self.fit.clock_rate)),
            "generation_time": calendar and calendar.generation_time,
            "effective_size": self._size_record(),
            "seed": self.seed if samples else None,
            **sample_record(trees, parts),
        }
        blocks = [
            block
            for locus, name in zip(self.loci, locus_names(trees), strict=True)
            for block in locus.blocks(
                f"{name}: {sample_text([locus.tree])}" * (len(trees) > 1), self._in_full
            )
        ]
        warning = "NOT RELIABLE: a few histories dominate the sampled values, so they may be far off."
        return Report(
            self.notes, record, [*blocks, self._settings(samples)], None if self.reliable else warning
        )

    def _size_record(self) -> dict[str, Any] | None:
        if not (size := self.effective_size) or not self._calendar:
            return None
        interval = self.fit and list(size.interval)
        return {"estimate": size.value, "interval": interval, "ploidy": self._calendar.ploidy}

    def _settings(self, samples: int) -> Fields:
        estimates, size = self.fit.maximum.estimates if self.fit else {}, self.effective_size
        fields: dict[str, Any] = {
            "sample": sample_text([locus.tree for locus in self.loci]),
            "model": f"{self.fit.family}, fitted" if self.fit else self._central,
            **{name: each.text() for name, each in estimates.items()},
            "effective size": size and size.text(),
        }
        if samples:
            least = min(locus.sampling.effective_sample_size for locus in self.loci if locus.sampling)
            worth = f"effective sample size {least:,.0f}{' or more at each locus' * (len(self.loci) > 1)}"
            fields |= {"histories": f"{samples:,}, {worth}", "seed": self.seed}
        return Fields(fields)

    def __repr__(self) -> str:
        doubt = "" if self.reliable else ", not reliable"
        several = f"<Ancestry: {len(self.loci)} loci, {self.method}{doubt}>"
        return repr(self.loci[0]) if len(self.loci) == 1 else several


def _common(methods: set[str]) -> str:
    return method_name(exact=methods != {SAMPLED}, sampled=methods != {EXACT})
