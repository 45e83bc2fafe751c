"""What ``ancestry`` returns. Every quantity says whether it is exact or sampled."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from exactgt.coalescent import Coalescent
from exactgt.engines import EXACT, SAMPLED, method_name
from exactgt.errors import InputError
from exactgt.exact.roots import RootPosterior
from exactgt.genetree import AnyGenetree, Genetree, Label
from exactgt.montecarlo.driving import Point
from exactgt.montecarlo.weights import Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Duration:
    """An age or a length given the data, in coalescent units.

    The errors are Monte Carlo standard errors: 0 if exact, and None if the estimate is not reliable.
    """

    mean: float
    sd: float
    method: str = EXACT
    standard_error: float | None = 0.0
    """Of the mean."""
    sd_standard_error: float | None = 0.0
    quantiles: dict[float, float] | None = None
    """Only if sampled."""
    quantile_standard_errors: dict[float, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            name: {str(level): each for level, each in value.items()} if isinstance(value, dict) else value
            for name, value in asdict(self).items()
        }


@dataclass(frozen=True)
class Chance:
    """A probability given the data, with its error as in ``Duration``."""

    probability: float
    method: str = EXACT
    standard_error: float | None = 0.0


class Timeline(NamedTuple):
    """Mean ages under one root, with the sites of each edge taken in the tree's own order."""

    root: Label
    ages: Mapping[Label, float]
    tmrca: float


class Ages(NamedTuple):
    mutations: dict[Label, Duration]
    timeline: Timeline


@dataclass(frozen=True, repr=False)
class LocusAncestry:
    """The ancestry of one locus."""

    tree: AnyGenetree
    point: Point
    tmrca: Duration
    tree_length: Duration
    mutations: dict[Label, Duration] = field(default_factory=dict)
    """The age of each site's mutation; empty if the ages were left out."""
    roots: dict[Label, Chance] = field(default_factory=dict)
    """For each of an unrooted tree's ``roots``."""
    ancestral: dict[Label, Chance] = field(default_factory=dict)
    """For each site of an unrooted tree, that the allele written 0 is the ancestral one."""
    timeline: Timeline | None = None
    sampling: Summary | None = None
    notes: tuple[str, ...] = ()

    @property
    def method(self) -> str:
        """exact, monte-carlo, or mixed if the quantities differ."""
        return _common({quantity.method for quantity in self._quantities()})

    @property
    def reliable(self) -> bool:
        """False when the weights behind the sampled quantities are degenerate."""
        return self.sampling is None or self.sampling.reliable

    def _quantities(self) -> Iterator[Duration | Chance]:
        yield from (self.tmrca, self.tree_length)
        yield from self.mutations.values()
        yield from self.roots.values()

    def plot(self, path: str | Path | None = None, **options: Any) -> "Figure":
        """Draw the genetree on a time axis; an unrooted one under its most probable root.

        The options are those of ``exactgt.plot.timed_genetree``.
        """
        from exactgt.plot.genetrees import timed_genetree

        if self.timeline is None:
            raise InputError("a time axis needs the mutations' ages, and they were left out")
        root, ages, tmrca = self.timeline
        method = next(iter(self.mutations.values()), self.tmrca).method
        title = f"Mean ages ({method}), {self.point.model} with θ = {2 * float(self.point.rate):.4g}" + (
            "" if self.reliable else " and NOT RELIABLE"
        )
        tree = self.tree
        if not isinstance(tree, Genetree):
            tree = tree.rooted_at(root)
            title += f", given root {root} (P = {self.roots[root].probability:.2f})"
        return timed_genetree(tree, ages, tmrca, path, **{"title": title, **options})

    def to_dict(self) -> dict[str, Any]:
        record = {
            "tmrca": self.tmrca.to_dict(),
            "tree_length": self.tree_length.to_dict(),
            "mutations": [{"site": site, **age.to_dict()} for site, age in self.mutations.items()],
        }
        return (
            record
            | self._root_records()
            | {
                "method": self.method,
                "reliable": self.reliable,
                "samples": self.sampling.samples if self.sampling else 0,
                "effective_sample_size": self.sampling.effective_sample_size if self.sampling else None,
                "n": self.tree.n,
                "sites": self.tree.sites,
                "rooted": isinstance(self.tree, Genetree),
                "notes": list(self.notes),
            }
        )

    def _root_records(self) -> dict[str, Any]:
        if isinstance(self.tree, Genetree):
            return {}
        roots = {root: chance.probability for root, chance in self.roots.items()}
        described = RootPosterior(self.tree, roots, {}).to_dict()["roots"]
        return {
            "roots": [record | asdict(self.roots[record["root"]]) for record in described],
            "ancestral_alleles": [{"site": site, **asdict(each)} for site, each in self.ancestral.items()],
        }

    def __repr__(self) -> str:
        doubt = "" if self.reliable else ", not reliable"
        return f"<Ancestry: TMRCA {self.tmrca.mean:.4g} with sd {self.tmrca.sd:.4g}, {self.method}{doubt}>"


@dataclass(frozen=True, repr=False)
class Ancestry:
    """The ancestry of independent loci. With one locus, its quantities can be read from here."""

    loci: tuple[LocusAncestry, ...]
    seed: int

    @property
    def model(self) -> Coalescent:
        return self.loci[0].point.model

    @property
    def rate(self) -> float:
        return float(self.loci[0].point.rate)

    @property
    def theta(self) -> float:
        return 2 * self.rate

    @property
    def notes(self) -> list[str]:
        if len(self.loci) == 1:
            return list(self.loci[0].notes)
        return [f"locus {i}: {note}" for i, locus in enumerate(self.loci, 1) for note in locus.notes]

    @property
    def tmrca(self) -> Duration:
        return self._only().tmrca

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
    def method(self) -> str:
        return _common({locus.method for locus in self.loci})

    @property
    def reliable(self) -> bool:
        return all(locus.reliable for locus in self.loci)

    def plot(self, path: str | Path | None = None, **options: Any) -> "Figure":
        """See ``LocusAncestry.plot``."""
        return self._only().plot(path, **options)

    def _only(self) -> LocusAncestry:
        if len(self.loci) > 1:
            raise InputError(f"each of the {len(self.loci)} loci has its own ancestry; pick one from .loci")
        return self.loci[0]

    def to_dict(self) -> dict[str, Any]:
        parts = [locus.to_dict() for locus in self.loci]
        overall = {
            "method": self.method,
            "reliable": self.reliable,
            **{key: sum(part[key] for part in parts) for key in ("samples", "n", "sites")},
            "rooted": all(part["rooted"] for part in parts),
            "notes": self.notes,
        }
        seed = None if self.method == EXACT else self.seed
        shared = self.loci[0].point.to_dict() | {"seed": seed, "loci": parts}
        return (parts[0] if len(parts) == 1 else overall) | shared

    def __repr__(self) -> str:
        doubt = "" if self.reliable else ", not reliable"
        several = f"<Ancestry: {len(self.loci)} loci, {self.method}{doubt}>"
        return repr(self.loci[0]) if len(self.loci) == 1 else several


def _common(methods: set[str]) -> str:
    return method_name(exact=methods != {SAMPLED}, sampled=methods != {EXACT})
