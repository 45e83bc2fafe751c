"""Make reference tables over lists of parameters, or check a table."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import ArithmeticOptions, Convention, LimitOptions, whole_numbers
from exactgt.cli.table_options import ModelLists, OwnTrees, RateLists, Sizes, TableOutput
from exactgt.cli.table_verify import MATRIX_HELP, matrix_option, verify


def genetrees(
    size: Sizes,
    models: ModelLists,
    max_sites: Annotated[int, Option(metavar="S", help="List the trees with 0 to S segregating sites.")],
    rates: RateLists,
    unrooted: Annotated[bool, Option("--unrooted", help="List unrooted trees.")] = False,
    convention: Convention = "unordered",
    *,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """The probability of every genetree, each class once."""
    from exactgt import tables

    options = {"max_sites": max_sites, "rooted": not unrooted, "convention": convention, **rates.keywords()}
    output.deliver(
        "genetrees",
        partial(
            tables.genetrees,
            whole_numbers(size, "--size"),
            **models.keywords(),
            **_all(options, arithmetic, limits),
        ),
        job,
    )


def trees(
    sample: OwnTrees,
    models: ModelLists,
    rates: RateLists,
    convention: Convention = "unordered",
    *,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """The probability of each of your own trees."""
    from exactgt import tables

    options = _all({"convention": convention, **models.keywords(), **rates.keywords()}, arithmetic, limits)
    output.deliver("genetrees", partial(tables.trees, sample.trees(), **options), job, sample.inputs)


def partitions(
    size: Sizes,
    models: ModelLists,
    rates: RateLists,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """The probability of every allelic partition, under infinite alleles."""
    from exactgt import tables

    options = _all(rates.keywords(), arithmetic, limits)
    output.deliver(
        "partitions",
        partial(tables.partitions, whole_numbers(size, "--size"), **models.keywords(), **options),
        job,
    )


def finite_alleles(
    size: Sizes,
    models: ModelLists,
    matrix: Annotated[str, Option(metavar="FILE", help=MATRIX_HELP)],
    rates: RateLists,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """The probability of all counts of finitely many alleles."""
    from exactgt import tables

    options = _all({"matrix": matrix_option(matrix), **rates.keywords()}, arithmetic, limits)
    inputs = [] if "|" in matrix else [Path(matrix)]
    output.deliver(
        "finite-alleles",
        partial(tables.finite_alleles, whole_numbers(size, "--size"), **models.keywords(), **options),
        job,
        inputs,
    )


def green(
    size: Sizes,
    models: ModelLists,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """g(n,m), the mean time for which n sequences have m ancestors."""
    from exactgt import tables

    output.deliver(
        "green",
        partial(
            tables.green, whole_numbers(size, "--size"), **models.keywords(), **_all({}, arithmetic, limits)
        ),
        job,
    )


def spectra(
    size: Sizes,
    models: ModelLists,
    rates: RateLists,
    folded: Annotated[bool, Option("--folded", help="Count the minor allele.")] = False,
    *,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """Expected site frequency spectra."""
    from exactgt import tables

    options = _all({"folded": folded, **rates.keywords()}, arithmetic, limits)
    output.deliver(
        "spectra", partial(tables.spectra, whole_numbers(size, "--size"), **models.keywords(), **options), job
    )


def glass(
    species_tree: Annotated[
        list[str], Option(metavar="TREE", help="A file or Newick text in coalescent units; may be repeated.")
    ],
    loci: Annotated[str, Option(metavar="K", help="Numbers of loci, such as 1:20 or 1,2,5,10.")],
    alleles: Annotated[str, Option(metavar="A", help="Numbers of alleles from each species.")] = "1",
    *,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """The exact probability that GLASS is right, beside its bounds; in float or mp arithmetic."""
    from exactgt import tables
    from exactgt.formats.trees.files import is_newick_text

    options = _all({"alleles": whole_numbers(alleles, "--alleles")}, arithmetic, limits)
    inputs = [Path(source) for source in species_tree if not is_newick_text(source)]
    output.deliver(
        "glass", partial(tables.glass, species_tree, whole_numbers(loci, "--loci"), **options), job, inputs
    )


def _all(options: dict[str, Any], arithmetic: ArithmeticOptions, limits: LimitOptions) -> dict[str, Any]:
    return options | vars(arithmetic) | vars(limits)


command = {
    "genetrees": genetrees,
    "trees": trees,
    "partitions": partitions,
    "finite-alleles": finite_alleles,
    "green": green,
    "spectra": spectra,
    "glass": glass,
    "verify": verify,
}
