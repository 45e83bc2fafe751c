"""exactgt fit"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.inference_options import (
    FAMILIES,
    Confidence,
    MethodOptions,
    Plot,
    bootstrap_job,
    bootstrap_stem,
)
from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, LimitOptions, SizeHistoryOptions
from exactgt.cli.output import check_outputs, print_result
from exactgt.cli.samples import SampleOptions

if TYPE_CHECKING:
    from exactgt.inference.fitting.result import Fit


def command(
    sample: SampleOptions,
    *,
    model: Annotated[str, Option(metavar="M", help=FAMILIES)] = "kingman",
    sizes: SizeHistoryOptions,
    bounds: Annotated[
        str | None,
        Option(metavar="LOW:HIGH", help="Keep a parameter in a range: 1:2, or alpha=1:2,growth=0:50."),
    ] = None,
    confidence: Confidence = 0.95,
    bootstrap: Annotated[
        int, Option(min=0, metavar="N", help="Test against Kingman with this many simulated datasets.")
    ] = 0,
    null: Annotated[
        str | None,
        Option(
            metavar="M", help="kingman or kingman+growth.  [default: Kingman with the model's size history]"
        ),
    ] = None,
    plot: Plot = None,
    methods: MethodOptions,
    job: JobOptions,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """Maximum-likelihood estimates, with intervals. --growth fit estimates the rate of growth too."""
    from exactgt.inference.fitting.fit import fit
    from exactgt.plot.canvas import check_format

    check_outputs([plot, job.checkpoint], [*sample.inputs, sizes.demes])
    check_format(plot)
    trees = [locus.tree for locus in sample.load()]
    options: dict[str, Any] = {"bounds": bounds, "confidence": confidence} | methods.keywords | asdict(limits)
    options |= {name: value for name, value in (asdict(sizes) | {"null": null}).items() if value is not None}
    stem = bootstrap_stem(trees, sample.unrooted, model, options) if bootstrap else None
    printed: list[str] = []

    def print_new_lines(result: "Fit") -> None:
        """The fit is printed before a long bootstrap, which then only adds to it."""
        lines = str(result.report()).splitlines()
        print("\n".join(line for line in lines if line not in printed), flush=True)
        printed.extend(lines)

    with bootstrap_job(job, bootstrap).keywords(stem) as running:
        early = None if json else print_new_lines
        result = fit(trees, model, bootstrap=bootstrap, before_bootstrap=early, **options, **running)
        if printed:
            print_new_lines(result)
        else:
            print_result(result, json)
    if plot:
        result.plot(plot)
