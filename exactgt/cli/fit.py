"""exactgt fit"""

import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exactgt.cli.inference_options import FAMILIES, MethodOptions, Plot, log_text, sample_text, with_loci
from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, LimitOptions
from exactgt.cli.output import check_outputs, print_fields, print_json, print_table
from exactgt.cli.samples import SampleOptions


def command(
    sample: SampleOptions,
    *,
    model: Annotated[str, Option(metavar="M", help=FAMILIES)] = "kingman",
    bounds: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Keep the family's parameter in this range, such as 1:2.")
    ] = None,
    confidence: Annotated[float, Option(metavar="LEVEL", help="The level of the intervals.")] = 0.95,
    bootstrap: Annotated[
        int, Option(min=0, metavar="N", help="Test against Kingman with this many simulated datasets.")
    ] = 0,
    plot: Plot = None,
    methods: MethodOptions,
    job: JobOptions,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """Maximum-likelihood estimates, with intervals and a test against Kingman's coalescent."""
    from exactgt.inference.fitting.fit import fit
    from exactgt.plot.canvas import check_format

    check_outputs([plot, job.checkpoint], sample.files)
    check_format(plot)
    loci = sample.load()
    trees = [locus.tree for locus in loci]
    options: dict[str, Any] = {"bounds": bounds, "confidence": confidence} | methods.keywords | asdict(limits)
    # The answer is printed, so there is no output to name the checkpoint after. The question names it.
    question = zlib.crc32(repr(([tree.digest for tree in trees], sample.unrooted, model, options)).encode())
    stem = Path(f"bootstrap-{question:08x}") if bootstrap else None
    with job.keywords(stem) as running:
        result = fit(trees, model, bootstrap=bootstrap, **options, **running)
        record = with_loci(result.to_dict(), loci)
        if json:
            print_json(record)
        else:
            _print_text(record)
    if plot:
        result.plot(plot)


def _print_text(record: dict[str, Any]) -> None:
    is_exact, digits = record["method"] == "exact", 6 if record["method"] == "exact" else 4
    header = ["parameter", "estimate", f"{100 * record['confidence']:g}% interval", "Monte Carlo error"]
    rows = [
        [
            name,
            _number(record[name], digits),
            f"{low:.4g} to {high:.4g}",
            _number(record["monte_carlo_errors"][name], 2),
        ]
        for name, (low, high) in record["intervals"].items()
    ]
    print_table(header[: 4 - is_exact], (row[: 4 - is_exact] for row in rows))
    print()
    null, test = record["kingman"], record["bootstrap"]
    print_fields(
        {
            "log-likelihood": log_text(record),
            "model": record["family"],
            "method": record["method"],
            "sample": sample_text(record),
            "kingman": null
            and f"theta = {null['theta']:.{6 if null['method'] == 'exact' else 4}g}, "
            f"log-likelihood {log_text(null)}, {null['method']}",
            "likelihood ratio": null
            and f"{record['likelihood_ratio']:.4g}, twice the difference of the logs",
            "p-value": test and f"{test['p_value']:.3g}, from {test['replicates']} bootstrap replicates",
            "seed": record["seed"],
        }
    )
    for note in record["notes"]:
        print(f"Note: {note}")


def _number(value: float | None, digits: int) -> str:
    return "unknown" if value is None else f"{value:.{digits}g}"
