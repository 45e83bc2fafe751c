"""``exactgt alleles``."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from exactgt.cli.options import ArithmeticOptions, Json, LimitOptions, ModelOptions, Seed, SizeHistoryOptions
from exactgt.cli.output import print_result
from exactgt.cli.samples import SampleOptions
from exactgt.errors import InputError
from exactgt.runtime.choices import choose

Matrix = Annotated[
    Path | None, Option(metavar="FILE", help="Finite alleles, with this CSV file of mutation probabilities.")
]


@dataclass(frozen=True)
class AlleleSamplingOptions:
    heading = "With --method monte-carlo"

    target_se: Annotated[
        float | None,
        Option(metavar="SE", help="The standard error of the log to reach.  [default: 0.01]"),
    ] = None
    samples: Annotated[
        int | None, Option(min=1, metavar="N", help="Make this many independent runs instead.")
    ] = None
    seed: Seed = None


def command(
    counts: Annotated[
        list[str] | None, Argument(metavar="COUNTS", help="The copies of each allele, such as 3,2,1,1.")
    ] = None,
    *,
    model: ModelOptions,
    history: SizeHistoryOptions,
    matrix: Matrix = None,
    every: Annotated[
        int | None, Option("--all", metavar="N", help="Instead of COUNTS: list every sample of size N.")
    ] = None,
    number_of_alleles: Annotated[
        int | None,
        Option(metavar="N", help="Instead of COUNTS: the distribution of how many alleles N sequences show."),
    ] = None,
    convention: Annotated[
        str,
        Option(
            metavar="NAME",
            help="unordered (the partition's probability, as in Ewens' formula), ordered (p0 of Birkner and "
            "Blath, with the alleles in a random order), or labelled (with the sequences told apart).",
        ),
    ] = "unordered",
    method: Annotated[
        str, Option(metavar="NAME", help="exact, or monte-carlo for a sample that is too large for that.")
    ] = "exact",
    sampling: AlleleSamplingOptions,
    arithmetic: ArithmeticOptions,
    latex: Annotated[bool, Option("--latex", help="Also give the probability as LaTeX.")] = False,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """The probability of allele counts, under infinite or finite alleles."""
    from exactgt.exact.alleles import allele_distribution, allele_likelihood, allele_number_distribution
    from exactgt.genetree.conventions import checked_convention

    sizes = [size for size in (every, number_of_alleles) if size is not None]
    if bool(counts) + len(sizes) != 1:
        raise InputError("give allele counts such as 3,2,1,1, or else --all N or --number-of-alleles N")
    if sizes and checked_convention(convention) != "unordered":
        raise InputError("a whole distribution is unordered; --convention applies to one set of counts")
    settings: dict[str, Any] = vars(model) | vars(history) | vars(arithmetic) | vars(limits)
    if matrix is not None:
        from exactgt.formats.mutation_matrix import read_mutation_matrix

        if number_of_alleles is not None:
            raise InputError("--number-of-alleles is for infinite alleles; with --matrix, use --all")
        settings["matrix"] = read_mutation_matrix(matrix)
    if choose("method", method, ("exact", "monte-carlo")) == "monte-carlo":
        from exactgt.montecarlo.alleles.estimation import allele_estimate

        if not counts or latex or arithmetic != ArithmeticOptions():
            raise InputError(
                "monte-carlo estimates the probability of one set of counts, and only as a float"
            )
        del settings["arithmetic"], settings["digits"]
        settings |= {
            "target_se": sampling.target_se,
            "samples": sampling.samples,
            "random_seed": sampling.seed,
        }
        print_result(allele_estimate(parse_counts(" ".join(counts)), convention=convention, **settings), json)
        return
    if sampling != AlleleSamplingOptions():
        raise InputError("--target-se, --samples and --seed belong to --method monte-carlo")
    result: Any
    if counts:
        result = allele_likelihood(parse_counts(" ".join(counts)), convention=convention, **settings)
    else:
        result = (allele_number_distribution if every is None else allele_distribution)(sizes[0], **settings)
    print_result(result.with_latex() if latex else result, json)


def counts_in_place_of_files(sample: SampleOptions) -> list[list[int]]:
    """The loci of a command whose arguments are all lists of counts, such as 3,2,1,1, that name no file."""
    if not all(
        re.fullmatch(r"[\[(]?\d+([,; ]+\d+)+,?[\])]?", str(file)) and not file.exists()
        for file in sample.files
    ):
        return []
    if sample != SampleOptions(sample.files):
        raise InputError("the options for reading a file of sequences do not apply to allele counts")
    return [parse_counts(str(file)) for file in sample.files]


def parse_counts(text: str) -> list[int]:
    cells = re.split(r"\s*[,;]\s*|\s+", text.strip("()[] ,"))
    if not all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells):
        raise InputError(f"cannot read the allele counts {text!r}; write whole numbers, such as 3,2,1,1")
    return list(map(int, cells))
