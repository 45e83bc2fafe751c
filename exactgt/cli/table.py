"""Make reference tables over lists of parameters, or check a table."""

from pathlib import Path
from typing import Annotated

from typer import Option

from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import ArithmeticOptions, Convention, LimitOptions, whole_numbers
from exactgt.cli.table_options import ModelLists, OwnTrees, RateLists, SizeList, TableOutput, keywords_of
from exactgt.cli.table_verify import MATRIX_HELP, matrix_option, verify


def genetrees(
    sizes: SizeList,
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
    """The probability of every genetree up to a number of sites."""
    options = {"max_sites": max_sites, "rooted": not unrooted, "convention": convention}
    output.deliver("genetrees", job, keywords_of(sizes, models, rates, arithmetic, limits) | options)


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
    options = {"tree": sample.trees(), "convention": convention}
    output.deliver("trees", job, keywords_of(models, rates, arithmetic, limits) | options, sample.inputs)


def partitions(
    sizes: SizeList,
    models: ModelLists,
    rates: RateLists,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """The probability of every allelic partition, under infinite alleles."""
    output.deliver("partitions", job, keywords_of(sizes, models, rates, arithmetic, limits))


def finite_alleles(
    sizes: SizeList,
    models: ModelLists,
    matrix: Annotated[str, Option(metavar="FILE", help=MATRIX_HELP)],
    rates: RateLists,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """The probability of all counts of finitely many alleles."""
    options = keywords_of(sizes, models, rates, arithmetic, limits) | {"matrix": matrix_option(matrix)}
    output.deliver("finite-alleles", job, options, [] if "|" in matrix else [Path(matrix)])


def green(
    sizes: SizeList,
    models: ModelLists,
    arithmetic: ArithmeticOptions,
    output: TableOutput,
    job: JobOptions,
    limits: LimitOptions,
) -> None:
    """g(n,m), the mean time for which n sequences have m ancestors."""
    output.deliver("green", job, keywords_of(sizes, models, arithmetic, limits))


def spectra(
    sizes: SizeList,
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
    output.deliver("spectra", job, keywords_of(sizes, models, rates, arithmetic, limits) | {"folded": folded})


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
    from exactgt.formats.trees.files import is_newick_text

    counts = {"loci": whole_numbers(loci, "--loci"), "alleles": whole_numbers(alleles, "--alleles")}
    options = {"species_tree": species_tree, **counts, **keywords_of(arithmetic, limits)}
    output.deliver("glass", job, options, [Path(each) for each in species_tree if not is_newick_text(each)])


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
