"""exactgt likelihood"""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from exactgt.cli.options import (
    ArithmeticOptions,
    Convention,
    Json,
    LimitOptions,
    ModelOptions,
    SizeHistoryOptions,
)
from exactgt.cli.output import print_result
from exactgt.cli.samples import SampleOptions


def command(
    sample: SampleOptions,
    parameters: ModelOptions,
    sizes: SizeHistoryOptions,
    numbers: ArithmeticOptions,
    limits: LimitOptions,
    convention: Convention = "ordered",
    roots: Annotated[
        bool,
        Option("--roots", help="Add the posterior of each root and ancestral allele. Implies --unrooted."),
    ] = False,
    latex: Annotated[bool, Option("--latex", help="Also give the probability as LaTeX.")] = False,
    json: Json = False,
) -> None:
    """The exact probability of a sample."""
    from exactgt.exact.likelihood import likelihood

    options = asdict(parameters) | asdict(sizes) | asdict(numbers) | asdict(limits)
    trees = [locus.tree for locus in sample.load()]
    print_result(likelihood(trees, convention=convention, roots=roots, latex=latex, **options), json)
