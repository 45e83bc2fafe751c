"""The options of the commands that make tables."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, whole_numbers
from exactgt.cli.output import check_outputs
from exactgt.errors import InputError

if TYPE_CHECKING:
    from exactgt.tables import ReferenceTable


@dataclass(frozen=True)
class SampleLists:
    size: Annotated[str, Option(metavar="N", help="Sample sizes, such as 5, 2:8 or 10,20,50.")]
    model: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help="Models, such as kingman,dirac:0.5 or beta:1.25,1.5; may be repeated.  [default: kingman]",
        ),
    ] = None

    def arguments(self) -> tuple[int | Sequence[int], list[str] | None]:
        models = [model for text in self.model or () for model in _models(text)]
        return whole_numbers(self.size, "--size"), models or None


@dataclass(frozen=True)
class RateLists:
    theta: Annotated[
        list[str] | None, Option(metavar="T", help="Mutation rates θ = 2r, such as 0.5,1,24/5.")
    ] = None
    rate: Annotated[list[str] | None, Option(metavar="R", help="Mutation rates r on each lineage.")] = None

    def keywords(self) -> dict[str, Any]:
        return {name: ",".join(texts).split(",") for name, texts in vars(self).items() if texts}


@dataclass(frozen=True)
class TableOutput:
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .csv, .json, .md or .tex file.")
    ] = None
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="csv, json, markdown or latex.  [default: by the suffix, or csv]"),
    ] = None
    json: Json = False

    def deliver(
        self, make: "Callable[..., ReferenceTable]", job: JobOptions, inputs: Iterable[Path] = ()
    ) -> None:
        """Make the table as a job, and write or print it."""
        from exactgt.tables.files.dispatch import print_table, table_format

        format = table_format(self.output, self.format)
        if self.json and self.format and format != "json" and self.output is None:
            raise InputError("give --json or --format, not both")
        check_outputs([self.output, job.checkpoint], inputs)
        with job.keywords(self.output) as keywords:
            table = make(**keywords)
            if self.output is not None:
                table.write(self.output, format=format)
                print(f"Wrote {len(table):,} rows to {self.output}.", file=sys.stderr)
            if self.json or self.output is None:
                print_table(table, sys.stdout, "json" if self.json else format)


def _models(text: str) -> list[str]:
    """
    >>> _models("kingman, beta:1,3/2, eldon-wakeley:1,2,0.5")
    ['kingman', 'beta:1', 'beta:3/2', 'eldon-wakeley:1,2,0.5']
    """
    models: list[str] = []
    for part in re.split(r"(?i),\s*(?=(?:[0-9./]+\s*\*\s*)?(?!psi)[a-z])", text):
        found = re.fullmatch(r"(?i)\s*(beta|dirac)\s*:([^+*]+)", part)
        models += [f"{found[1]}:{value}" for value in found[2].split(",")] if found else [part]
    return models
