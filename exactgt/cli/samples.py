"""The arguments and options of every command that takes a sample."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from exactgt.formats import Locus


@dataclass(frozen=True)
class SampleOptions:
    heading = "Reading the sample"

    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Samples, or - for standard input; several are independent loci."),
    ]
    unrooted: Annotated[bool, Option("--unrooted", help="Treat the ancestral alleles as unknown.")] = False
    ancestor: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="The ancestral sequence itself. With several files, name each one's."),
    ] = None
    outgroup: Annotated[
        list[str] | None,
        Option(metavar="NAME[,NAME]", help="Relatives that root the tree. Each file uses those that it has."),
    ] = None
    tree: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Place the mutations on this Newick or NEXUS tree, and do not search."),
    ] = None
    no_parsimony: Annotated[
        bool, Option("--no-parsimony", help="Refuse conflicts, and leave out columns with missing calls.")
    ] = False
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Leave out every column with a missing or ambiguous call.")
    ] = False
    drop_conflicts: Annotated[
        bool, Option("--drop-conflicts", help="Drop sites to fit infinite sites, as older studies did.")
    ] = False
    force: Annotated[
        bool, Option("--force", help="Go on despite recombination, saturation or mostly missing sequences.")
    ] = False
    length: Annotated[
        list[int] | None,
        Option(min=1, metavar="BASES", help="The bases sequenced, if a file holds only variable sites."),
    ] = None
    exclude: Annotated[
        list[str] | None,
        Option(metavar="NAME[,NAME]", help="Leave out these sequences, or those that a file lists."),
    ] = None
    population: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[,NAME]", help="Keep only these groups, from the file itself or from --metadata."
        ),
    ] = None
    metadata: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV or TSV file with the sequences' groups or dates.")
    ] = None
    group_by: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of --metadata that holds the groups.")
    ] = None
    ignore_dates: Annotated[
        bool, Option("--ignore-dates", help="Treat the sequences as taken at one time.")
    ] = False
    date_order: Annotated[
        str | None, Option(metavar="HOW", help="Dates such as 01/02/2024 are day-first or month-first.")
    ] = None
    time_scale: Annotated[
        float | None,
        Option(metavar="G", help="For dated samples, the years or generations in a coalescent unit."),
    ] = None
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="tree, ptree, fasta, phylip, nexus, arlequin, mega, vcf, tskit, ms, matrix or table.  "
            "[default: recognised]",
        ),
    ] = None
    counts: Annotated[
        str | None, Option(metavar="COLUMN", help="A table's counts: first, last, none, or columns' titles.")
    ] = None
    ploidy: Annotated[
        int | None,
        Option(
            min=1,
            max=2,
            metavar="N",
            help="1 for haploids; 2 for diploids, so that a VCF's homozygotes count twice.",
        ),
    ] = None
    contigs: Annotated[
        str | None, Option(metavar="HOW", help="A VCF's contigs are linked, independent or declared.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        """The options, as ``read_loci`` takes them."""
        given = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "files"}
        return {"parsimony": not given.pop("no_parsimony"), **given}

    @property
    def inputs(self) -> list[Path]:
        """Every file that is read, which no output may replace."""
        return [
            *self.files,
            *(self.tree or ()),
            *map(Path, self.exclude or ()),
            *filter(None, [self.metadata]),
        ]

    def load(self) -> "list[Locus]":
        from exactgt.formats import read_loci

        return read_loci(self.files, **self.keywords)
