"""``exactgt blocks``."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.options import ArithmeticOptions, Json, LimitOptions, ModelOptions, SizeHistoryOptions
from exactgt.cli.output import print_result
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.coalescent.counting.blocks import BlockCounting


@dataclass(frozen=True)
class BlockTableOptions:
    heading = "What else to give"

    spectrum: Annotated[
        bool, Option("--spectrum", help="The expected frequency spectrum, and the branch lengths behind it.")
    ] = False
    folded: Annotated[bool, Option("--folded", help="The same by the copies of the minor allele.")] = False
    max_sites: Annotated[
        int | None, Option(metavar="S", help="The probabilities of 0 to S segregating sites.")
    ] = None
    green: Annotated[
        bool, Option("--green", help="The mean time with each number of lineages (the Green function).")
    ] = False
    rates: Annotated[
        bool, Option("--rates", help="The rate and chance of each merger, by the lineages before and after.")
    ] = False
    reversal: Annotated[
        bool, Option("--reversal", help="The rates at which lineages split, from the root to the sample.")
    ] = False
    lambda_star: Annotated[
        bool, Option("--lambda-star", help="λ*, which is finite if the coalescent comes down from infinity.")
    ] = False


@dataclass(frozen=True)
class PopulationOptions:
    heading = "Generations"

    population_size: Annotated[
        str | None, Option(metavar="N", help="Convert to generations, for this many haploid individuals.")
    ] = None
    offspring_variance: Annotated[
        str | None, Option(metavar="V", help="For kingman: the variance of offspring numbers.  [default: 1]")
    ] = None
    offspring_mean: Annotated[
        str | None, Option(metavar="M", help="For beta: the mean number of potential offspring.")
    ] = None
    tail_constant: Annotated[
        str | None, Option(metavar="C", help="For beta: P(more than k offspring) is about C k^-alpha.")
    ] = None
    mutation_probability: Annotated[
        str | None,
        Option(metavar="MU", help="Set θ from this chance that the locus mutates in a generation."),
    ] = None


def command(
    size: Annotated[int, Option(metavar="N", help="The number of sequences.")],
    parameters: ModelOptions,
    history: SizeHistoryOptions,
    tables: BlockTableOptions,
    population: PopulationOptions,
    numbers: ArithmeticOptions,
    limits: LimitOptions,
    sites: Annotated[
        str | None, Option(metavar="S", help="Give Watterson's estimates of θ and r for this many sites.")
    ] = None,
    json: Json = False,
) -> None:
    """Mean times, the frequency spectrum and other statistics of the number of ancestors."""
    from exactgt.coalescent.counting.blocks import BlockCounting
    from exactgt.coalescent.counting.statistics import block_statistics

    blocks = BlockCounting(size, parameters.model, **vars(history), **vars(numbers), **vars(limits))
    rate, scale = _rate_and_time_scale(blocks, parameters, population)
    print_result(block_statistics(blocks, rate, sites=sites, in_generations=scale, **vars(tables)), json)


def _rate_and_time_scale(
    blocks: "BlockCounting", parameters: ModelOptions, population: PopulationOptions
) -> tuple[Any, dict[str, float]]:
    from exactgt.arithmetic import mutation_rate
    from exactgt.coalescent.timescales import time_scale

    theta, rate = parameters.theta, parameters.rate
    given = theta is not None or rate is not None
    if population.population_size is None:
        if population != PopulationOptions():
            raise InputError("a conversion to generations needs --population-size")
        symbolic = blocks.arithmetic == "symbolic"
        return mutation_rate(theta, rate, symbolic=symbolic) if given or symbolic else None, {}
    offspring = vars(population).copy()
    chance = offspring.pop("mutation_probability")
    scale = time_scale(model=blocks.model, **offspring)
    record = {"generations_per_unit": scale.generations}
    if chance is not None:
        if given or blocks.arithmetic != "float":
            raise InputError(
                "--mutation-probability sets r as a float; leave out --theta, --rate and --arithmetic"
            )
        rate = repr(scale.rate(chance))
    elif not given:
        return None, record
    record["mutation_probability"] = scale.mutation_probability(theta=theta, rate=rate)
    return mutation_rate(theta, rate), record
