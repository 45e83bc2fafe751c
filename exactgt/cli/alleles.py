"""exactgt alleles"""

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
    latex: Annotated[bool, Option("--latex", help="Also give the probability as LaTeX.")] = False,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """The exact probability of allele counts, under infinite or finite alleles."""
    from exactgt.exact.alleles import allele_likelihood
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
    if counts:
        result = allele_likelihood(_parse_counts(" ".join(counts)), convention=convention, **settings)
        record = result.to_dict() | ({"latex": result.latex()} if latex else {})
        if json:
            print_json(record | {"loci": [record]})
        else:
            _print_result(record)
    else:
        _print_distribution("alleles" if every is None else "counts", sizes[0], settings, latex, json)


def _print_result(record: dict[str, Any]) -> None:
    log = record["log_likelihood"]
    print_fields(
        {
            "log-likelihood": None if log is None else f"{log:.12g}",
            "probability": record["probability"],
            "latex": record.get("latex"),
            "convention": record["convention"],
            "sample": f"{record['n']} sequences, {sum(map(bool, record['counts']))} alleles",
            "model": f"{record['model']}, theta = {record['theta']}, rate = {record['rate']}",
            "method": f"{record['method']}, exact, in {record['arithmetic']} arithmetic",
        }
    )


def _print_distribution(key: str, n: int, settings: dict[str, Any], as_latex: bool, json: bool) -> None:
    from exactgt.arithmetic import checked_arithmetic, latex, mutation_rate, value_text
    from exactgt.coalescent import as_model
    from exactgt.coalescent.problem import settings_record, shown_digits
    from exactgt.exact.alleles import allele_distribution, allele_number_distribution

    distribution: dict[Any, Any] = (allele_distribution if key == "counts" else allele_number_distribution)(
        n, **settings
    )
    arithmetic = checked_arithmetic(settings["arithmetic"], settings["digits"])
    digits = shown_digits(arithmetic, settings["digits"])
    spellings = {"probability": value_text} | ({"latex": latex} if as_latex else {})
    outcomes = (o if json or key == "alleles" else ",".join(map(str, o)) for o in distribution)
    columns = ([spell(p, digits) for p in distribution.values()] for spell in spellings.values())
    header, rows = (key, *spellings), zip(outcomes, *columns, strict=True)
    if json:
        rate = mutation_rate(settings["theta"], settings["rate"], symbolic=True)
        record = settings_record(n, as_model(settings["model"]), arithmetic, rate)
        print_json(record | {"distribution": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        print_table(header, rows)


def _parse_counts(text: str) -> list[int]:
    cells = re.split(r"\s*[,;]\s*|\s+", text.strip("()[] ,"))
    if not all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells):
        raise InputError(f"cannot read the allele counts {text!r}; write whole numbers, such as 3,2,1,1")
    return list(map(int, cells))
