"""The arguments and options of every command that takes a sample."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from exactgt.formats import Locus


@dataclass(frozen=True)
class SampleOptions:
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Samples, or - for standard input; several are independent loci."),
    ]
    unrooted: Annotated[bool, Option("--unrooted", help="Treat the ancestral alleles as unknown.")] = False
    ancestor: Annotated[
        str | None, Option(metavar="NAME", help="Take this record as the root, and out of the sample.")
    ] = None
    drop_conflicts: Annotated[
        bool, Option("--drop-conflicts", help="Drop a smallest set of sites to fit infinite sites.")
    ] = False
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="tree, ptree, fasta, phylip, nexus, vcf, tskit, ms, matrix or table.  [default: recognised]",
        ),
    ] = None
    counts: Annotated[
        str | None, Option(metavar="COLUMN", help="A table's counts: first, last, none, or a column's title.")
    ] = None
    ploidy: Annotated[
        int | None,
        Option(min=1, max=2, metavar="N", help="Count each sample of a VCF once (1) or twice (2)."),
    ] = None
    contigs: Annotated[
        str | None, Option(metavar="HOW", help="A VCF's contigs are linked (one locus) or independent.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        """The options, as ``read_loci`` takes them."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "files"}

    def load(self) -> "list[Locus]":
        from exactgt.formats import read_loci

        return read_loci(self.files, **self.keywords)
