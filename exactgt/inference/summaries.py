"""What a file or a genetree holds, and what an exact answer for it would cost."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from exactgt.alignment.reports import ColumnReport, InfiniteSitesError
from exactgt.coalescent import Coalescent, Model
from exactgt.errors import DeadlineError, InputError, TooLargeError
from exactgt.exact.likelihood import cost
from exactgt.formats.loci import Paths, Sample, read_samples
from exactgt.formats.locus import Locus
from exactgt.formats.outline import outline
from exactgt.formats.samples.options import ReadOptions
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.genetree.ages import COALESCENT_UNITS
from exactgt.genetree.descriptions import notes_of_loci
from exactgt.report import Block, Columns, Fields, Report, Result
from exactgt.runtime.costs import Cost
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits, format_bytes, format_count, format_seconds

# One model for each exact engine.
DEFAULT_MODELS = ("kingman", "beta:1.5", "bolthausen-sznitman")
_MAX_PRINTED_INTEGER = 10**4000
"""Python's own JSON reader refuses an integer of over 4,300 digits."""
_LEGEND = (
    "Each line is a haplotype: [the sites that mutate on the way to it] ×its count, and its names.\n"
    "One with no count was not sampled."
)
_CONFLICT = (
    "Two sites conflict if they show all four pairs of alleles, which one mutation at each cannot give."
)
_NO_TIME_SCALE = "Give --time-scale to see what an exact likelihood of these dated sequences would take."


@dataclass(frozen=True)
class Quote:
    """The cost of an exact likelihood under one model, and the limit that it passes, if any."""

    model: str
    cost: Cost
    excess: str | None

    @property
    def record(self) -> dict[str, object]:
        size = {name: getattr(self.cost, name) for name in ("method", "states", "memory", "seconds")}
        return {"model": self.model, **size, "feasible": not self.excess, "excess": self.excess}

    @property
    def row(self) -> tuple[str, ...]:
        time = format_seconds(self.cost.seconds) if self.cost.seconds >= 1 else "under 1 s"
        size = format_count(self.cost.states), format_bytes(self.cost.memory), time
        return self.model, self.cost.method, *size, "no" if self.excess else "yes"


@dataclass(frozen=True)
class LocusSummary(Result):
    """One locus."""

    name: str
    format: str | None
    columns: ColumnReport | None
    tree: AnyGenetree | None
    """None if sites were to be dropped and a smallest set of them is out of reach."""
    notes: tuple[str, ...]
    quotes: tuple[Quote, ...] = ()

    def report(self) -> Report:
        tree, columns = self.tree, self.columns
        record: dict[str, Any] = {
            "locus": self.name,
            "format": self.format,
            **({"variable_sites": tree.sites, **tree.origin.record, **_tree_record(tree)} if tree else {}),
            **(columns.to_dict() if columns else {}),
            "costs": [quote.record for quote in self.quotes],
        }
        record.setdefault("fits_infinite_sites", True)
        blocks: list[Block] = [f"{self.name} ({self.format})" if self.format else self.name]
        if tree:
            blocks += [outline(tree), _LEGEND, _tree_fields(tree, record["variable_sites"])]
        if columns:
            blocks.append("\n".join([*columns.violations, *([_CONFLICT] if columns.pairs else [])]))
        return Report(self.notes, record, [*blocks, *self._cost_blocks()])

    def _cost_blocks(self) -> list[Block]:
        if not self.quotes:
            return [_NO_TIME_SCALE] if self.tree and _needs_time_scale(self.tree) else []
        header = ("model", "method", "states", "memory", "time", "within limits")
        table = Columns(
            header, [quote.row for quote in self.quotes], "One exact likelihood would take, roughly:"
        )
        excesses = [f"{quote.model} needs {quote.excess}." for quote in self.quotes if quote.excess]
        advice = "Past the limits, estimate, fit, compare and ancestry still work, by sampling."
        return [table, "\n".join([*excesses, advice]) if excesses else None]


class Summaries(list[LocusSummary], Result):
    """The summary of each locus."""

    def report(self) -> Report:
        reports = [each.report() for each in self]
        records = [report.to_dict() for report in reports]
        if len(self) == 1:
            return replace(reports[0], record={**records[0], "loci": records})
        notes = notes_of_loci([each.name for each in self], [each.notes for each in self])
        blocks = [block for report in reports for block in report.blocks if block != _LEGEND]
        return Report(notes, {"loci": records}, [_LEGEND, *blocks])


@obeys_max_time
def summarise(
    paths: Paths | AnyGenetree | Locus | Iterable[AnyGenetree | Locus],
    models: Sequence[Coalescent | str] = DEFAULT_MODELS,
    *,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **options: Any,
) -> Summaries:
    """Describe each locus of some files, or some genetrees. What would stop an analysis becomes a note.

    The options are those of ``read_loci``, and apply to files only.
    """
    limits = Limits.of(max_memory, max_time)
    data: list[Any] = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not data or not all(isinstance(item, AnyGenetree | Locus) for item in data):
        summaries = [_of_sample(sample) for sample in read_samples(data, ReadOptions(**options))]
    elif options:
        raise InputError(f"{', '.join(options)} can only apply while a file is read; give it to exactgt.read")
    else:
        summaries = [_of_locus(item, number) for number, item in enumerate(data, 1)]
    by_name = {str(model): Model.template(model) for model in models}
    for index, summary in enumerate(summaries):
        if summary.tree and not _needs_time_scale(summary.tree):
            costs = {name: cost(summary.tree, model) for name, model in by_name.items()}
            quotes = (Quote(name, price, limits.excess(price)) for name, price in costs.items())
            summaries[index] = replace(summary, quotes=tuple(quotes))
    return Summaries(summaries)


def _needs_time_scale(tree: AnyGenetree) -> bool:
    return tree.ages is not None and tree.ages.unit != COALESCENT_UNITS


def _of_locus(locus: AnyGenetree | Locus, number: int = 1) -> LocusSummary:
    tree, columns = (locus.tree, locus.report) if isinstance(locus, Locus) else (locus, None)
    origin = tree.origin
    return LocusSummary(
        origin.name or f"locus {number}", origin.record.get("format"), columns, tree, origin.notes
    )


def _of_sample(sample: Sample) -> LocusSummary:
    """Build the tree whatever would stop another command, and say first what that is."""
    options, stops = sample.options, []
    try:
        try:
            locus = replace(sample, options=replace(options, force=True)).locus()
        except InfiniteSitesError:
            stops.append("The data break the infinite-sites rule; --drop-conflicts gives the tree shown.")
            locus = replace(sample, options=replace(options, drop_conflicts=True)).locus()
    except DeadlineError:
        raise
    except TooLargeError as error:
        columns = sample.builder().screened
        notes = (f"No tree for {error}", *columns.notes, *sample.remarks)
        return LocusSummary(sample.name, sample.format, columns, None, notes)
    if locus.report and options.parsimony and not (options.force or options.drop_conflicts):
        stops += [
            f"Other commands stop for {stop.kind} unless --force is given. {stop.way_forward}"
            for stop in locus.report.stops
        ]
    summary = _of_locus(locus)
    return replace(summary, notes=(*stops, *summary.notes))


def _tree_fields(tree: AnyGenetree, variable_sites: int) -> Fields:
    rooted = "yes"
    if not isinstance(tree, Genetree):
        allowed = f"partly; the root is one of {len(tree.allowed_roots)}, the drawing's start among them"
        rooted = allowed if tree.outgroup_roots else "no; the drawing's start is not a root"
    symmetries = tree.symmetries if tree.symmetries < 10**15 else f"{Decimal(tree.symmetries):.3e}"
    return Fields(
        {
            "rooted": rooted,
            "sequences": tree.n,
            "ages": f"{len(tree.ages.totals)}, shown after @, in {tree.ages.unit}" if tree.ages else None,
            "types": f"{len(tree.multiplicities)} (distinct haplotypes)",
            "mutations": tree.sites,
            "variable sites": variable_sites,
            "length": tree.origin.length and f"{tree.origin.length} (the bases that θ refers to)",
            "complexity": f"{tree.complexity} (sequences + mutations)",
            "symmetries": f"{symmetries} (ways to reorder the haplotypes that leave the tree as it is)",
            "digest": f"{tree.digest} (the same for any file with this genetree)",
        }
    )


def _tree_record(tree: AnyGenetree) -> dict[str, Any]:
    drawn = tree.reference
    names = dict(zip(drawn.types, drawn.names, strict=False))
    symmetries = tree.symmetries
    vertices = []
    for vertex, parent in enumerate(drawn.parents):
        ages = [{"age": age, "count": count} for age, count in drawn.counts_by_age[vertex]]
        vertices.append(
            {
                "parent": parent if vertex else None,
                "sites": list(drawn.mutations[vertex]),
                "count": drawn.counts[vertex],
                "names": list(names.get(vertex, ())),
                **({"ages": ages} if tree.ages else {}),
            }
        )
    return {
        "rooted": drawn is tree,
        "n": tree.n,
        "types": len(tree.multiplicities),
        "sites": tree.sites,
        "complexity": tree.complexity,
        "symmetries": symmetries if symmetries < _MAX_PRINTED_INTEGER else None,
        "log_symmetries": math.log(symmetries),
        "digest": tree.digest,
        "vertices": vertices,
    }
