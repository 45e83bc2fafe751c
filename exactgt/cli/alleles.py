"""``exactgt alleles``"""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from exactgt.cli.options import ArithmeticOptions, Json, LimitOptions, ModelOptions
from exactgt.cli.output import print_fields, print_json, print_table
from exactgt.errors import InputError

Matrix = Annotated[
    Path | None, Option(metavar="FILE", help="Finite alleles, with this CSV file of mutation probabilities.")
]
Latex = Annotated[bool, Option("--latex", help="Write the values as LaTeX.")]


def command(
    counts: Annotated[
        list[str] | None, Argument(metavar="COUNTS", help="The copies of each allele, such as 3,2,1,1.")
    ] = None,
    *,
    model: ModelOptions,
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
    arithmetic: ArithmeticOptions,
    latex: Latex = False,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """The exact probability of allele counts, under infinite or finite alleles."""
    from exactgt import arithmetic as numbers
    from exactgt.coalescent import as_model
    from exactgt.coalescent.jobs import settings_record
    from exactgt.exact.alleles import allele_distribution, allele_likelihood, allele_number_distribution
    from exactgt.genetree.conventions import checked_convention

    sizes = [size for size in (every, number_of_alleles) if size is not None]
    if bool(counts) + len(sizes) != 1:
        raise InputError("give allele counts such as 3,2,1,1, or else --all N or --number-of-alleles N")
    if sizes and checked_convention(convention) != "unordered":
        raise InputError("a whole distribution is unordered; --convention applies to one set of counts")
    settings: dict[str, Any] = {**vars(model), **vars(arithmetic), **vars(limits)}
    if matrix is not None:
        from exactgt.formats.mutation_matrix import read_mutation_matrix

        if number_of_alleles is not None:
            raise InputError("--number-of-alleles is for infinite alleles; with --matrix, use --all")
        settings["matrix"] = read_mutation_matrix(matrix)
    spell = numbers.latex if latex else numbers.value_text

    if counts:
        result = allele_likelihood(_parse_counts(" ".join(counts)), convention=convention, **settings)
        record = result.to_dict()
        if latex:
            record["latex"] = spell(result.probability, arithmetic.digits)
        if json:
            print_json(record)
        elif latex:
            print(record["latex"])
        else:
            print_fields({key.replace("_", "-"): value for key, value in record.items() if key != "counts"})
        return

    key, distribution = (
        ("alleles", allele_number_distribution) if every is None else ("counts", allele_distribution)
    )
    rows = [
        (outcome, spell(p, arithmetic.digits)) for outcome, p in distribution(sizes[0], **settings).items()
    ]
    if json:
        name = numbers.checked_arithmetic(arithmetic.arithmetic, arithmetic.digits)
        rate = numbers.mutation_rate(model.theta, model.rate, symbolic=True)
        listed = [{key: outcome, "probability": text} for outcome, text in rows]
        print_json({**settings_record(sizes[0], as_model(model.model), name, rate), "distribution": listed})
    else:
        print_table((key, "probability"), ((_outcome_text(outcome), text) for outcome, text in rows))


def _parse_counts(text: str) -> list[int]:
    cells = re.split(r"\s*[,;]\s*|\s+", text.strip("()[] ,"))
    if not all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells):
        raise InputError(f"cannot read the allele counts {text!r}; write whole numbers, such as 3,2,1,1")
    return list(map(int, cells))


def _outcome_text(outcome: Any) -> str:
    return str(outcome) if isinstance(outcome, int) else ",".join(map(str, outcome))
