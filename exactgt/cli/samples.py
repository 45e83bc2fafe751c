"""The arguments and options of every command that takes a sample."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from exactgt.formats import Locus


@dataclass(frozen=True)
class SampleOptions:
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Samples; several files are independent loci.")
    ]
    unrooted: Annotated[bool, Option("--unrooted", help="Treat the ancestral alleles as unknown.")] = False

    def load(self) -> "list[Locus]":
        from exactgt.formats import read_loci

        return read_loci(self.files, unrooted=self.unrooted)
