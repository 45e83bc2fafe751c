"""What a file holds, and what an exact answer for it would cost."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from exactgt.alignment.reports import ColumnReport
from exactgt.coalescent import Coalescent, as_model
from exactgt.errors import TooLargeError, listing, plural
from exactgt.exact.likelihood import cost
from exactgt.formats.loci import Locus, Sample, read_samples
from exactgt.formats.text.sources import ReadOptions
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import Limits

# One model for each exact engine.
DEFAULT_MODELS = ("kingman", "beta:1.5", "bolthausen-sznitman")
_MAX_PRINTED_INTEGER = 10**4000


@dataclass(frozen=True)
class Quote:
    """The cost of an exact likelihood under one model, and the limit that it passes, if any."""

    model: str
    cost: Cost
    excess: str | None

    def to_dict(self) -> dict[str, object]:
        size = {name: getattr(self.cost, name) for name in ("method", "states", "memory", "seconds")}
        return {"model": self.model, **size, "feasible": not self.excess, "excess": self.excess}


@dataclass(frozen=True)
class Summary:
    name: str
    format: str
    report: ColumnReport | None
    locus: Locus | None
    """With conflicts, what ``drop_conflicts`` gives; None if that is out of reach."""
    notes: tuple[str, ...]
    quotes: tuple[Quote, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"locus": self.name, "format": self.format}
        record |= self.locus.to_dict() | _size(self.locus.tree) if self.locus else {}
        return record | {
            "fits_infinite_sites": not (self.report and self.report.violations),
            **(self.report.to_dict() if self.report else {}),
            "costs": [quote.to_dict() for quote in self.quotes],
            "notes": list(self.notes),
        }


def summarise(
    paths: str | Path | Iterable[str | Path],
    models: Sequence[Coalescent | str] = DEFAULT_MODELS,
    *,
    drop_conflicts: bool = False,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **options: Any,
) -> list[Summary]:
    """Describe each locus. Conflicts are reported, not raised. The options are those of ``read_loci``."""
    limits = Limits.of(max_memory, max_time)
    named = {str(model): as_model(model) for model in models}
    summaries = []
    for sample in read_samples(paths, ReadOptions(**options)):
        summary = _summary(sample, drop_conflicts)
        if summary.locus:
            costs = {name: cost(summary.locus.tree, model) for name, model in named.items()}
            quotes = (Quote(name, price, limits.excess(price)) for name, price in costs.items())
            summary = replace(summary, quotes=tuple(quotes))
        summaries.append(summary)
    return summaries


def _summary(sample: Sample, drop_conflicts: bool) -> Summary:
    violations = sample.report.violations if sample.report else []
    try:
        locus = sample.locus(drop_conflicts=True)
    except TooLargeError as error:
        notes = [*sample.remarks, *(sample.report.notes if sample.report else ()), *violations]
        return Summary(sample.name, sample.format, sample.report, None, (*notes, f"No tree for {error}"))
    notes = [*violations, *locus.notes]
    if locus.report and (sites := locus.report.dropped) and not drop_conflicts:
        notes = [
            *replace(locus, report=replace(locus.report, dropped=())).notes,
            "The data break the infinite-sites rule, so other commands need --drop-conflicts.",
            f"That option gives the tree shown, without {plural(len(sites), 'site')}: {listing(sites)}.",
            *violations,
        ]
    return Summary(sample.name, sample.format, locus.report, locus, tuple(notes))


def _size(tree: AnyGenetree) -> dict[str, object]:
    drawn = tree if isinstance(tree, Genetree) else tree.reference
    names = dict(zip(drawn.types, drawn.names, strict=False))
    symmetries = tree.symmetries
    return {
        "rooted": drawn is tree,
        "n": tree.n,
        "types": len(tree.multiplicities),
        "sites": tree.sites,
        "complexity": tree.complexity,
        "symmetries": symmetries if symmetries < _MAX_PRINTED_INTEGER else None,
        "log_symmetries": math.log(symmetries),
        "digest": tree.digest,
        "vertices": [
            {
                "parent": parent if vertex else None,
                "sites": list(drawn.mutations[vertex]),
                "count": drawn.counts[vertex],
                "names": list(names.get(vertex, ())),
            }
            for vertex, parent in enumerate(drawn.parents)
        ],
    }
