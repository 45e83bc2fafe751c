"""The options of the commands that make tables."""

import sys
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from typer import Option

from exactgt.cli.job_options import JobOptions
from exactgt.cli.options import Json, SizeHistoryOptions, whole_numbers
from exactgt.cli.output import check_outputs
from exactgt.cli.samples import SampleOptions
from exactgt.errors import InputError, plural

if TYPE_CHECKING:
    from exactgt.genetree import AnyGenetree


def keywords_of(*groups: Any) -> dict[str, Any]:
    """What these groups of options give to a function of ``exactgt.tables``."""
    return dict(ChainMap(*(each.keywords() if hasattr(each, "keywords") else vars(each) for each in groups)))


@dataclass(frozen=True)
class SizeList:
    size: Annotated[str, Option(metavar="N", help="Sample sizes, such as 5, 2:8 or 10,20,50.")]

    def keywords(self) -> dict[str, Any]:
        return {"size": whole_numbers(self.size, "--size")}


@dataclass(frozen=True)
class ModelLists(SizeHistoryOptions):
    growth: Annotated[
        list[str] | None, Option(metavar="G", help="Rates of exponential growth, such as 0,1,10.")
    ] = None  # type: ignore[assignment]
    model: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help="Models, such as kingman,dirac:0.5 or beta:1.25,1.5; may be repeated.  [default: kingman]",
        ),
    ] = None

    def keywords(self) -> dict[str, Any]:
        from exactgt.coalescent.parsing import split_models

        models = [model for text in self.model or () for model in split_models(text)]
        return {
            **vars(self),
            "model": models or None,
            "growth": self.growth and ",".join(self.growth).split(","),
        }


@dataclass(frozen=True)
class OwnTrees(SampleOptions):
    format: ClassVar[None] = None  # type: ignore[misc]
    """In a table's command, ``--format`` is that of the table."""

    def trees(self) -> "list[AnyGenetree]":
        """A FILE may also be a tree on one line, as in the command that a table records."""
        from exactgt.formats import read_loci

        return [locus.tree for locus in read_loci(list(map(str, self.files)), **self.keywords)]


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
    heading = "Output"

    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .csv, .json, .md or .tex file.")
    ] = None
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="csv, json, markdown or latex.  [default: by the suffix, or csv]"),
    ] = None
    wide: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Give each value of this parameter a column, such as theta, model or alpha."
        ),
    ] = None
    json: Json = False

    def deliver(
        self, kind: str, job: JobOptions, options: dict[str, Any], inputs: Iterable[Path | None] = ()
    ) -> None:
        """Make the table as a job, and write or print it."""
        from exactgt import tables
        from exactgt.formats.rows import chosen_format
        from exactgt.tables.files.dispatch import WRITERS
        from exactgt.tables.schemas import SCHEMAS
        from exactgt.tables.wide import checked_parameter

        format = chosen_format(self.output, self.format)
        wide = self.wide and checked_parameter(SCHEMAS["genetrees" if kind == "trees" else kind], self.wide)
        if self.json and self.format and format != "json" and self.output is None:
            raise InputError("give --json or --format, not both")
        check_outputs([self.output, job.checkpoint], [*inputs, options.get("demes")])
        with job.keywords(self.output) as keywords:
            table = getattr(tables, kind.replace("-", "_"))(**options, **keywords)
            table = table.wide(wide) if wide else table
            if "notes" in table.about:
                print(f"Note: {table.about['notes']}", file=sys.stderr)
            if self.output is not None:
                table.write(self.output, format=format)
                print(f"Wrote {plural(len(table), 'row')} to {self.output}.", file=sys.stderr)
            if self.json or self.output is None:
                WRITERS["json" if self.json else format](table, sys.stdout)
