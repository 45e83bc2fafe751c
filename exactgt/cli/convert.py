"""``exactgt convert``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from exactgt.cli.output import check_outputs
from exactgt.cli.samples import SampleOptions


def command(
    samples: SampleOptions,
    to: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="tree, ptree, matrix, fasta, newick or ms.  [default: by the output's suffix, else tree]",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
    ] = None,
) -> None:
    """Write a sample's genetree in another format."""
    from exactgt.formats import format_loci, write

    output = None if str(output) == "-" else output
    check_outputs([output], samples.inputs)
    loci = samples.load()
    trees = [locus.tree for locus in loci]
    if output is None:
        print(format_loci(trees, to or "tree"), end="")
    else:
        write(trees, output, format=to)
    for locus in loci:
        for note in locus.notes:
            print(f"{locus.name}: {note}", file=sys.stderr)
