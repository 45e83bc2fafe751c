"""exactgt fit"""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Option

from exactgt.cli.alleles import Matrix, counts_in_place_of_files
from exactgt.cli.inference_options import (
    FAMILIES,
    ClockRate,
    Confidence,
    EarlyPrinter,
    MethodOptions,
    Plot,
    bootstrap_job,
    bootstrap_stem,
)
from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, LimitOptions, SizeHistoryOptions
from exactgt.cli.output import check_outputs
from exactgt.cli.samples import SampleOptions


def command(
    sample: SampleOptions,
    *,
    model: Annotated[str, Option(metavar="M", help=FAMILIES)] = "kingman",
    sizes: SizeHistoryOptions,
    bounds: Annotated[
        str | None,
        Option(metavar="LOW:HIGH", help="Keep a parameter in a range: 1:2, or alpha=1:2,growth=0:50."),
    ] = None,
    clock_rate: ClockRate = None,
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
    goodness_of_fit: Annotated[
        bool, Option("--goodness-of-fit", help="Place the sample among simulations of the fitted model.")
    ] = False,
    matrix: Matrix = None,
    plot: Plot = None,
    methods: MethodOptions,
    job: JobOptions,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """Maximum-likelihood estimates, with intervals. --growth fit estimates the rate of growth too.

    In place of a file, give allele counts such as 60,40,3,1; several lists are independent loci.
    """
    from exactgt.inference.fitting.fit import fit
    from exactgt.plot.canvas import check_format

    check_outputs([plot, job.checkpoint], [*sample.inputs, sizes.demes, matrix])
    check_format(plot)
    counts = counts_in_place_of_files(sample)
    trees: list[Any] = counts or [locus.tree for locus in sample.load()]
    options: dict[str, Any] = {"bounds": bounds, "confidence": confidence} | methods.keywords | asdict(limits)
    options |= {
        name: value
        for name, value in (asdict(sizes) | {"null": null, "clock_rate": clock_rate}).items()
        if value is not None
    }
    stem = bootstrap_stem(trees, sample.unrooted, model, options) if bootstrap and not counts else None
    if matrix is not None:
        from exactgt.formats.mutation_matrix import read_mutation_matrix

        options["matrix"] = read_mutation_matrix(matrix)
    printer = EarlyPrinter(json)
    with bootstrap_job(job, bootstrap).keywords(stem) as running:
        options |= running | {"goodness_of_fit": goodness_of_fit, "before_bootstrap": printer.before}
        result = fit(trees, model, bootstrap=bootstrap, **options)
        printer.after(result)
    if plot:
        result.plot(plot)
