"""exactgt compare"""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.inference_options import (
    ClockRate,
    Confidence,
    EarlyPrinter,
    MethodOptions,
    Plot,
    bootstrap_job,
    bootstrap_stem,
)
from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, LimitOptions
from exactgt.cli.output import check_outputs
from exactgt.cli.samples import SampleOptions
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.genetree import AnyGenetree


def command(
    sample: SampleOptions,
    *,
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            "--models",
            metavar="M",
            help="Repeat it, or list them.  [default: kingman,kingman+growth,beta,beta+growth]",
        ),
    ] = None,
    clock_rate: ClockRate = None,
    confidence: Confidence = 0.95,
    bootstrap: Annotated[
        int,
        Option(min=0, metavar="N", help="Test Beta and growth against each other, with N datasets each way."),
    ] = 0,
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", metavar="FILE", help="Write the table as .csv, .md or .tex."),
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="Print the table as csv, markdown or latex.")
    ] = None,
    plot: Plot = None,
    methods: MethodOptions,
    job: JobOptions,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """Growth or multiple mergers? Fit several models to each file, and say what the data support."""
    from exactgt.inference.comparing.compare import compare
    from exactgt.inference.comparing.result import table_format
    from exactgt.plot.canvas import check_format

    check_outputs([*(output or ()), plot, job.checkpoint], sample.inputs)
    check_format(plot)
    for path, format in [(None, table), *((path, None) for path in output or ())]:
        table_format(path, format)
    if table and json:
        raise InputError("give --table or --json, not both")
    datasets = _by_file(sample)
    options: dict[str, Any] = {"confidence": confidence} | methods.keywords | asdict(limits)
    options |= {} if clock_rate is None else {"clock_rate": clock_rate}
    trees = [tree for loci in datasets.values() for tree in loci]
    stem = bootstrap_stem(trees, "compare", sample.unrooted, model, options) if bootstrap else None
    printer = EarlyPrinter(json)
    with bootstrap_job(job, bootstrap).keywords(stem) as running:
        early = None if table else printer.before
        result = compare(datasets, model, bootstrap=bootstrap, before_bootstrap=early, **options, **running)
        if table:
            sys.stderr.writelines(f"Note: {note}\n" for note in result.notes)
            print(result.table(format=table), end="")
        else:
            printer.after(result)
        for path in output or ():
            result.table(path)
    if plot:
        result.plot(plot)


def _by_file(sample: SampleOptions) -> "dict[str, list[AnyGenetree]]":
    """Each file is a dataset."""
    from exactgt.inference.comparing.compare import dataset_names

    paths = ["standard input" if str(path) == "-" else str(path) for path in sample.files]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"{twice[0]}: this file is given twice")
    names = dict(zip(paths, dataset_names(paths), strict=True))
    datasets: dict[str, list[AnyGenetree]] = {name: [] for name in names.values()}
    for locus in sample.load():  # A locus's name starts with its file's.
        datasets[names[max(filter(locus.name.startswith, paths), key=len)]].append(locus.tree)
    return datasets
