"""exactgt ancestry"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from exactgt.cli.options import Json, LimitOptions, ModelOptions, Seed, SizeHistoryOptions
from exactgt.cli.output import check_outputs, print_result
from exactgt.cli.samples import SampleOptions
from exactgt.errors import InputError


def command(
    sample: SampleOptions,
    parameters: ModelOptions,
    sizes: SizeHistoryOptions,
    limits: LimitOptions,
    clock_rate: Annotated[
        str | None,
        Option(
            metavar="RATE",
            help="Substitutions a site a year. It gives ages in years. With dates, it is fitted by default.",
        ),
    ] = None,
    generation_time: Annotated[
        str | None,
        Option(metavar="YEARS", help="With --clock-rate, this gives the effective population size."),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="exact, monte-carlo, or auto for exact where that is quick.")
    ] = "auto",
    no_ages: Annotated[bool, Option("--no-ages", help="Leave out the mutations' ages.")] = False,
    all: Annotated[bool, Option("--all", help="List every mutation, root and ancestral allele.")] = False,
    samples: Annotated[
        int | None,
        Option(metavar="N", help="Draw this many histories of a sampled locus."),
    ] = None,
    target_se: Annotated[
        float | None,
        Option(
            metavar="SE",
            help="Or draw until a mean's error is this share of its sd.  "
            "[default: 0.01, or 0.02 with a fitted θ]",
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the genetree on a time axis. Several loci get numbered files."),
    ] = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """The age of the common ancestor and of each mutation, the tree's length, and the root.

    Without --theta the model is fitted, and the ages include the uncertainty of its parameters.
    """
    from exactgt.inference.ancestry.estimates import ancestry
    from exactgt.plot.canvas import check_format

    check_format(plot)
    if plot and no_ages:
        raise InputError("--plot needs the mutations' ages; leave out --no-ages")
    loci = sample.load()
    pictures = _picture_paths(plot, len(loci))
    check_outputs(pictures, [*sample.inputs, sizes.demes])
    options = asdict(parameters) | asdict(sizes) | asdict(limits)
    result = ancestry(
        [locus.tree for locus in loci],
        clock_rate=clock_rate,
        generation_time=generation_time,
        ploidy=sample.ploidy,
        method=method,
        ages=not no_ages,
        samples=samples,
        target_se=target_se,
        random_seed=seed,
        **options,
    )
    print_result(result.in_full() if all else result, json)
    for part, path in zip(result.loci, pictures, strict=False):
        part.plot(path)


def _picture_paths(plot: Path | None, loci: int) -> list[Path]:
    if plot is None:
        return []
    return [plot] if loci == 1 else [plot.with_stem(f"{plot.stem}-{i}") for i in range(1, loci + 1)]
