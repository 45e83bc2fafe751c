"""exactgt table verify"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from exactgt.cli.options import Json, LimitOptions
from exactgt.cli.output import print_json, print_table

if TYPE_CHECKING:
    from exactgt.tables import Verification

MATRIX_HELP = "A CSV file of mutation probabilities, or rows such as '0 1 | 1/2 1/2'."
_LONGEST_CELL = 60


def matrix_option(text: str) -> Any:
    from exactgt.formats.mutation_matrix import read_mutation_matrix

    return text if "|" in text else read_mutation_matrix(text)


def verify(
    file: Annotated[Path, Argument(metavar="FILE", help="A table in CSV, JSON, Markdown or LaTeX.")],
    model: Annotated[str | None, Option(metavar="M", help="The model.  [default: kingman]")] = None,
    theta: Annotated[str | None, Option(metavar="T", help="Mutation rate θ = 2r.")] = None,
    rate: Annotated[str | None, Option(metavar="R", help="Mutation rate r on each lineage.")] = None,
    unrooted: Annotated[bool, Option("--unrooted", help="The trees are unrooted.")] = False,
    convention: Annotated[
        str | None, Option(metavar="NAME", help="unordered, ordered or labelled.  [default: unordered]")
    ] = None,
    matrix: Annotated[str | None, Option(metavar="FILE", help=MATRIX_HELP)] = None,
    folded: Annotated[bool, Option("--folded", help="The spectra are folded.")] = False,
    species_tree: Annotated[str | None, Option(metavar="TREE", help="A file or Newick text.")] = None,
    tolerance: Annotated[str, Option(metavar="E", help="Also allow this relative error.")] = "0",
    *,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """Recompute a table, ours or yours, and list the rows that differ. The status is 1 if any do.

    Decimals are compared to the digits that they give. Options supply what the table has no column for.
    """
    from exactgt import tables

    result = tables.verify(
        file,
        model,
        theta=theta,
        rate=rate,
        rooted=False if unrooted else None,
        convention=convention,
        matrix=None if matrix is None else matrix_option(matrix),
        folded=folded or None,
        species_tree=species_tree,
        tolerance=tolerance,
        **vars(limits),
    )
    if json:
        print_json(result.to_dict())
    else:
        _print_result(result)
    if not result.ok:
        raise Exit(1)


def _print_result(result: "Verification") -> None:
    def short(cell: str) -> str:
        return cell if len(cell) <= _LONGEST_CELL else f"{cell[: _LONGEST_CELL - 13]}...{cell[-10:]}"

    if result.differences:
        print_table(
            ("line" if result.differences[0].line else "row", "entry", "column", "given", "computed"),
            (
                (
                    wrong.line or wrong.row,
                    ", ".join(
                        [wrong.outcome, *(f"{name}={cell}" for name, cell in wrong.parameters.items())]
                    ),
                    wrong.column,
                    short(wrong.given),
                    short(wrong.computed),
                )
                for wrong in result.differences
            ),
        )
    for note in result.notes:
        print(note)
    differing = len({wrong.row for wrong in result.differences})
    verdict = (
        f"{differing:,} of {result.rows:,} rows differ" if differing else f"all {result.rows:,} rows agree"
    )
    print(f"{result.source}: {verdict} ({result.values:,} values of {result.kind}).")
