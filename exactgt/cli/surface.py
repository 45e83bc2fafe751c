"""exactgt surface"""

import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exactgt.cli.inference_options import FAMILIES, MethodOptions, Plot, log_text, sample_text, with_loci
from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, LimitOptions
from exactgt.cli.output import check_outputs, print_fields, print_json
from exactgt.cli.samples import SampleOptions


def _axis(what: str) -> Any:
    return Option(metavar="RANGE", help=what)


def command(
    sample: SampleOptions,
    *,
    rate: Annotated[
        str | None, _axis("Mutation rates r, as first:last:points or a list such as 1,2,4.")
    ] = None,
    theta: Annotated[str | None, _axis("Mutation rates θ = 2r.")] = None,
    alpha: Annotated[str | None, _axis("The Beta coalescent's α.")] = None,
    psi: Annotated[str | None, _axis("The point mass ψ of dirac or eldon-wakeley.")] = None,
    sweeps: Annotated[str | None, _axis("The share of sweeps in durrett-schweinsberg.")] = None,
    model: Annotated[
        str | None, Option(metavar="M", help=f"{FAMILIES}  [default: by the range given, else kingman]")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the CSV here.  [default: print it]")
    ] = None,
    plot: Plot = None,
    methods: MethodOptions,
    job: JobOptions,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """The log-likelihood on a grid of parameters."""
    from exactgt.inference.surfaces.surface import surface
    from exactgt.plot.canvas import check_format

    check_outputs([output, plot, job.checkpoint], sample.files)
    check_format(plot)
    loci, axes = sample.load(), {"rate": rate, "theta": theta, "alpha": alpha, "psi": psi, "sweeps": sweeps}
    with job.keywords(output or plot) as running:
        options: dict[str, Any] = axes | methods.keywords | running | asdict(limits)
        result = surface([locus.tree for locus in loci], model, **options)
        table = result.to_csv(output)
        if plot:
            result.plot(plot)
    record = with_loci(result.to_dict(), loci)
    if json:
        print_json(record)
    elif output:
        _print_summary(record, result.parameter)
    else:
        print(table, end="")
        seed = (
            [] if record["seed"] is None or methods.seed is not None else [f"The seed is {record['seed']}."]
        )
        sys.stderr.writelines(f"Note: {note}\n" for note in record["notes"] + seed)


def _print_summary(record: dict[str, Any], parameter: str | None) -> None:
    top, methods = record["maximum"], Counter(point["method"] for point in record["points"])
    largest_error = max(point["standard_error"] or 0 for point in record["points"])
    print_fields(
        {
            "highest point": ", ".join(
                f"{name} = {top[name]:.6g}" for name in (parameter, "theta", "rate") if name
            ),
            "log-likelihood": log_text(top),
            "sample": sample_text(record),
            "model": record["model"],
            "points": ", ".join(f"{count} {method}" for method, count in sorted(methods.items())),
            "standard error": f"at most {largest_error:.2g}" if largest_error else None,
            "seed": record["seed"],
        }
    )
    for note in record["notes"]:
        print(f"Note: {note}")
