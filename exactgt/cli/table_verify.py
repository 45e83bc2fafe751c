"""``exactgt table verify``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from exactgt.cli.options import Json, LimitOptions, ModelOptions, SizeHistoryOptions
from exactgt.cli.output import print_result
from exactgt.errors import InputError

MATRIX_HELP = "A CSV file of mutation probabilities, or rows such as '0 1 | 1/2 1/2'."


def matrix_option(text: str) -> Any:
    from exactgt.formats.mutation_matrix import read_mutation_matrix

    return text if "|" in text else read_mutation_matrix(text)


@dataclass(frozen=True)
class StatedModel(ModelOptions):
    model: Annotated[
        str | None, Option(metavar="M", help="A model such as beta:1.5.  [default: kingman]")
    ] = None  # type: ignore[assignment]


def verify(
    file: Annotated[Path, Argument(metavar="FILE", help="A table in CSV, JSON, Markdown or LaTeX.")],
    model: StatedModel,
    unrooted: Annotated[bool, Option("--unrooted", help="The trees are unrooted.")] = False,
    convention: Annotated[
        str | None,
        Option(metavar="NAME", help="ordered (p0), labelled (p) or unordered (p*).  [default: unordered]"),
    ] = None,
    matrix: Annotated[str | None, Option(metavar="FILE", help=MATRIX_HELP)] = None,
    folded: Annotated[bool, Option("--folded", help="The spectra are folded.")] = False,
    species_tree: Annotated[
        str | None, Option(metavar="TREE", help="For GLASS, a file or Newick text.")
    ] = None,
    tolerance: Annotated[str, Option(metavar="E", help="Also allow this relative error.")] = "0",
    ignore: Annotated[
        list[str] | None, Option(metavar="TITLE", help="Pass over this column; may be repeated.")
    ] = None,
    *,
    sizes: SizeHistoryOptions,
    limits: LimitOptions,
    json: Json = False,
) -> None:
    """Recompute a table, ours or yours, and list the rows that differ.

    Decimals are compared to the digits that they give. Options supply what the table has no column for.
    The exit status is 1 if any row differs, and 2 if a column of numbers was not understood.
    """
    from exactgt import tables

    result = tables.verify(
        file,
        **vars(model),
        rooted=False if unrooted else None,
        convention=convention,
        matrix=None if matrix is None else matrix_option(matrix),
        folded=folded or None,
        species_tree=species_tree,
        tolerance=tolerance,
        ignore=ignore or (),
        **vars(sizes),
        **vars(limits),
    )
    print_result(result, json)
    if not result.ok:
        raise Exit(1 if result.differences else InputError.exit_status)
