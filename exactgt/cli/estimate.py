"""exactgt estimate"""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.options import Convention, Json, LimitOptions, Seed
from exactgt.cli.output import print_fields, print_json, print_table
from exactgt.cli.samples import SampleOptions

if TYPE_CHECKING:
    from exactgt.formats import Locus
    from exactgt.montecarlo.driving import Point
    from exactgt.montecarlo.result import Estimate

Several = list[str] | None


@dataclass(frozen=True)
class PointOptions:
    """Each option may be repeated, and every model is paired with every mutation rate."""

    theta: Annotated[
        Several,
        Option(metavar="T", help="Mutation rate θ = 2r. Repeat it for several, from the same histories."),
    ] = None
    rate: Annotated[
        Several, Option(metavar="R", help="Mutation rate r on each lineage; may be repeated.")
    ] = None
    model: Annotated[
        Several,
        Option(
            metavar="M",
            help="kingman, beta:ALPHA, dirac:PSI or any other model of the likelihood command; may be "
            "repeated.  [default: kingman]",
        ),
    ] = None
    driving_theta: Annotated[
        Several, Option(metavar="T", help="Draw the histories at this θ; may be repeated.")
    ] = None
    driving_rate: Annotated[Several, Option(metavar="R", help="The same, as r.")] = None
    driving_model: Annotated[
        Several, Option(metavar="M", help="Draw the histories under this model; may be repeated.")
    ] = None

    def targets(self) -> "list[Point]":
        return _pairs(self.model, self.theta, self.rate)

    def drivers(self) -> "list[Point]":
        own = self.driving_theta or self.driving_rate
        rates = (self.driving_theta, self.driving_rate) if own else (self.theta, self.rate)
        return _pairs(self.driving_model or self.model, *rates)


def _pairs(models: Several, thetas: Several, rates: Several) -> "list[Point]":
    from exactgt.montecarlo.driving import Point

    return [
        Point.of(model, rate, theta=theta)
        for model in models or ["kingman"]
        for theta in thetas or [None]  # type: ignore[list-item]
        for rate in rates or [None]  # type: ignore[list-item]
    ]


def command(
    sample: SampleOptions,
    parameters: PointOptions,
    limits: LimitOptions,
    method: Annotated[
        str, Option(metavar="NAME", help="clock, griffiths-tavare or stephens-donnelly.")
    ] = "clock",
    samples: Annotated[
        int | None, Option(metavar="N", help="Draw this many histories of each locus.")
    ] = None,
    target_se: Annotated[
        float | None, Option(metavar="X", help="Draw until the log has this standard error.  [default: 0.01]")
    ] = None,
    convention: Convention = "ordered",
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Estimate the probability of a sample by importance sampling."""
    from exactgt.montecarlo.estimation import estimate_many

    loci = sample.load()
    results = estimate_many(
        [locus.tree for locus in loci],
        parameters.targets(),
        method=method,
        samples=samples,
        target_se=target_se,
        driving=parameters.drivers(),
        random_seed=seed,
        convention=convention,
        **asdict(limits),
    )
    records = [_record(result, loci) for result in results]
    if not json:
        _print_text(results, records)
    elif len(records) == 1:
        print_json(records[0])
    else:
        shared = ("convention", "method", "seed", "driving", "n", "sites", "rooted")
        print_json({key: records[0][key] for key in shared} | {"estimates": records})


def _record(result: "Estimate", loci: "list[Locus]") -> dict[str, Any]:
    parts: list[dict[str, Any]] = [
        locus.to_dict() | part.to_dict() | {"notes": [*locus.notes, *part.notes]}
        for locus, part in zip(loci, result.loci, strict=True)
    ]
    if len(parts) == 1:
        return parts[0] | {"loci": parts}
    notes = [f"{part['locus']}: {note}" for part in parts for note in part["notes"]]
    return result.to_dict() | {"notes": notes, "loci": parts}


def _log_text(record: dict[str, Any]) -> str:
    """The estimate, to the digits that its error leaves."""
    value, error = record["log_likelihood"], record["standard_error"]
    if error is None:
        return f"{value:.1f} (not reliable)"
    decimals = min(max(1 - math.floor(math.log10(error)), 1), 10) if error else 0
    return f"{value:.{decimals}f} ± {error:.{decimals}f}" if error else f"{value:.10g}"


def _print_text(results: "list[Estimate]", records: list[dict[str, Any]]) -> None:
    from exactgt.genetree.conventions import CONVENTIONS

    first, single = results[0], len(results) == 1
    symbol = CONVENTIONS[first.convention]
    if doubtful := sum(not result.reliable for result in results):
        which = "this estimate" if single else f"{doubtful} of these {len(results)} estimates"
        print(f"NOT RELIABLE: the weights behind {which} are degenerate, so the value may be far too low.")
        if first.method != "clock":
            print("The default method, clock, usually does far better.")
        print()
    if single:
        print(f"log {symbol} ≈ {_log_text(records[0])}\n{symbol} ≈ {records[0]['probability']}")
    else:
        print_table(
            ("model", "theta", f"log {symbol}", "effective size"),
            (
                (r["model"], f"{r['theta']:g}", _log_text(r), f"{r['effective_sample_size']:,.0f}")
                for r in records
            ),
        )
    print()
    print_fields(
        {
            "convention": f"{first.convention} ({symbol})",
            "sample": f"{first.n} sequences, {first.sites} sites, {'rooted' if first.rooted else 'unrooted'}"
            + (f", in {len(first.loci)} loci" if first.parts else ""),
            "model": first.point if single else None,
            "driving": "; ".join(dict.fromkeys(str(point) for each in results for point in each.driving))
            if first.driving != (first.point,) or not single
            else None,
            "method": f"{first.method}, Monte Carlo, seed {first.seed}",
            "histories": f"{max(result.samples for result in results):,}"
            + (f", effective size {first.effective_sample_size:,.0f}" if single else ""),
        }
    )
    for note in dict.fromkeys(note for record in records for note in record["notes"]):
        print(f"Note: {note}")
    if single and first.parts:
        print()
        print_table(
            ("locus", "n", "sites", f"log {symbol}"),
            ((part["locus"], part["n"], part["sites"], _log_text(part)) for part in records[0]["loci"]),
        )
