"""exactgt surface"""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exactgt.cli.inference_options import FAMILIES, MethodOptions, Plot
from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, LimitOptions, SizeHistoryOptions
from exactgt.cli.output import check_outputs, print_result
from exactgt.cli.samples import SampleOptions
from exactgt.errors import InputError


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
    axis: Annotated[
        list[str] | None,
        Option(metavar="NAME=RANGE", help="Any other parameter of the model. Repeat it for more."),
    ] = None,
    sizes: SizeHistoryOptions,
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
    """The log-likelihood on a grid of parameters. --growth takes a range too."""
    from exactgt.inference.surfaces.surface import surface
    from exactgt.plot.canvas import check_format

    check_outputs([output, plot, job.checkpoint], [*sample.inputs, sizes.demes])
    check_format(plot)
    axes = {"rate": rate, "theta": theta, "alpha": alpha, "psi": psi, "sweeps": sweeps} | asdict(sizes)
    axes |= _named_axes(axis or [], model, axes)
    loci = sample.load()
    with job.keywords(output or plot) as running:
        options: dict[str, Any] = axes | methods.keywords | running | asdict(limits)
        result = surface([locus.tree for locus in loci], model, **options)
        table = result.to_csv(output)
        if plot:
            result.plot(plot)
    if json or output:
        print_result(result, json)
    else:
        seed = [] if result.seed is None or methods.seed is not None else [f"The seed is {result.seed}."]
        sys.stderr.writelines(f"Note: {note}\n" for note in result.notes + seed)
        print(table, end="")


def _named_axes(texts: list[str], model: str | None, given: dict[str, Any]) -> dict[str, str]:
    from exactgt.coalescent.model import Model

    axes: dict[str, str] = {}
    for name, _, values in (text.partition("=") for text in texts):
        if name not in {*given, *Model.template(model).free} or not values:
            raise InputError(f"write --axis as NAME=RANGE, with a free parameter of the model, not {name!r}")
        if name in axes or given.get(name) is not None:
            raise InputError(f"the values of {name} are given twice")
        axes[name] = values
    return axes
