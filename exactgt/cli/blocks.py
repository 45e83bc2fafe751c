"""exactgt blocks"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.options import ArithmeticOptions, Json, LimitOptions, ModelOptions
from exactgt.cli.output import print_fields, print_json, print_table
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.coalescent.blocks import BlockCounting

# The name of each table in JSON, and its columns.
_COLUMNS = {
    "branch_lengths": ("leaves", "mean_length"),
    "spectrum": ("copies", "mean_sites"),
    "segregating_sites": ("sites", "probability"),
    "green": ("lineages", "mean_time"),
    "rates": ("from", "to", "rate", "probability"),
    "reversal_start": ("lineages", "probability"),
    "reversal_rates": ("from", "to", "rate"),
}


@dataclass(frozen=True)
class TableOptions:
    spectrum: Annotated[
        bool, Option("--spectrum", help="The expected frequency spectrum, and the branch lengths behind it.")
    ] = False
    folded: Annotated[bool, Option("--folded", help="The same by the count of the minor allele.")] = False
    max_sites: Annotated[
        int | None, Option(metavar="S", help="The probabilities of 0 to S segregating sites.")
    ] = None
    green: Annotated[bool, Option("--green", help="g(n,m), the mean time with m lineages.")] = False
    rates: Annotated[bool, Option("--rates", help="The jump rates and jump probabilities.")] = False
    reversal: Annotated[bool, Option("--reversal", help="The process reversed in time.")] = False


@dataclass(frozen=True)
class PopulationOptions:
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


def command(
    size: Annotated[int, Option(metavar="N", help="The number of sequences.")],
    parameters: ModelOptions,
    tables: TableOptions,
    population: PopulationOptions,
    numbers: ArithmeticOptions,
    limits: LimitOptions,
    sites: Annotated[
        str | None, Option(metavar="S", help="Estimate r and θ from this many segregating sites.")
    ] = None,
    mutation_probability: Annotated[
        str | None, Option(metavar="MU", help="Set r from this chance of mutation a locus and generation.")
    ] = None,
    json: Json = False,
) -> None:
    """Mean times, the frequency spectrum and other statistics of the number of ancestors."""
    from exactgt.arithmetic import as_parameter
    from exactgt.coalescent.blocks import BlockCounting
    from exactgt.coalescent.infinity import comes_down_from_infinity
    from exactgt.coalescent.problem import settings_record, shown_digits

    blocks = BlockCounting(size, parameters.model, **vars(numbers), **vars(limits))
    rate, scale = _rate_and_time_scale(blocks, parameters, population, mutation_probability)
    values = _tables(blocks, rate, tables)
    values |= {"mean_tmrca": blocks.mean_tmrca(), "mean_tree_length": blocks.mean_tree_length()}
    if rate is not None:
        values["mean_segregating_sites"] = blocks.mean_segregating_sites(rate=rate)
    if sites is not None:
        values["watterson_rate"] = blocks.watterson_rate(sites)
        values["watterson_theta"] = blocks.watterson_rate(2 * as_parameter(sites, "the number of sites"))

    digits = shown_digits(blocks.arithmetic, numbers.digits)
    record = settings_record(size, blocks.model, blocks.arithmetic, rate)
    record["comes_down_from_infinity"] = comes_down_from_infinity(blocks.model)
    if tables.spectrum or tables.folded:
        record["folded"] = tables.folded
    record |= {
        key: _spelled(value, digits, json) for key, value in (values | scale).items() if key not in _COLUMNS
    }
    listed = {
        name: [[_spelled(cell, digits, json) for cell in row] for row in values[name]]
        for name in _COLUMNS
        if name in values
    }
    if json:
        rows = {
            name: [dict(zip(_COLUMNS[name], row, strict=True)) for row in listed[name]] for name in listed
        }
        print_json(record | rows)
        return
    print_fields(record)
    for name, table in listed.items():
        print(f"\n{name}")
        print_table(_COLUMNS[name], table)


def _rate_and_time_scale(
    blocks: "BlockCounting", parameters: ModelOptions, population: PopulationOptions, chance: str | None
) -> tuple[Any, dict[str, float]]:
    from exactgt.arithmetic import mutation_rate
    from exactgt.coalescent.timescales import time_scale

    theta, rate = parameters.theta, parameters.rate
    given = theta is not None or rate is not None
    if population.population_size is None:
        if chance is not None or population != PopulationOptions():
            raise InputError("a conversion to generations needs --population-size")
        symbolic = blocks.arithmetic == "symbolic"
        return mutation_rate(theta, rate, symbolic=symbolic) if given or symbolic else None, {}
    scale = time_scale(model=blocks.model, **vars(population))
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


def _tables(blocks: "BlockCounting", rate: Any, wanted: TableOptions) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if wanted.spectrum or wanted.folded:
        values["branch_lengths"] = enumerate(blocks.branch_lengths(folded=wanted.folded), 1)
        if rate is not None:
            values["spectrum"] = enumerate(blocks.expected_spectrum(rate=rate, folded=wanted.folded), 1)
    if wanted.max_sites is not None:
        values["segregating_sites"] = enumerate(blocks.segregating_sites(wanted.max_sites, rate=rate))
    if wanted.green:
        values["green"] = blocks.green().items()
    if wanted.rates:
        chances = blocks.jump_probabilities()
        values["rates"] = [(*jump, value, chances[jump]) for jump, value in blocks.rates().items()]
    if wanted.reversal:
        reversal = blocks.time_reversal()
        values["reversal_start"], values["reversal_end_rate"] = reversal.start.items(), reversal.end_rate
        values["reversal_rates"] = [(*jump, value) for jump, value in reversal.rates.items()]
    return values


def _spelled(value: Any, digits: int, json: bool) -> Any:
    """JSON holds floats as numbers, and other values as text that loses nothing."""
    from exactgt.arithmetic import value_text

    return (
        value if isinstance(value, int) or (json and isinstance(value, float)) else value_text(value, digits)
    )
