"""``exactgt convert``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from exactgt.cli.options import TimeLimit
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
    max_time: TimeLimit = None,
) -> None:
    """Write a sample's genetree in another format."""
    from exactgt.formats import format_loci, write
    from exactgt.formats.writers import output_format

    output = None if str(output) == "-" else output
    check_outputs([output], samples.inputs)
    to = output_format(output, to)
    loci = samples.load()
    for locus in loci:
        notes = locus.notes
        if to != "tree" and "allowed_roots" in locus.to_dict():
            notes.append(
                f"The {to} format cannot hold the roots that the outgroup allows; --to tree keeps them."
            )
        if to != "tree" and locus.tree.is_dated:
            notes.append(f"The {to} format cannot hold the ages of the sequences; --to tree keeps them.")
        for note in notes:
            print(f"{locus.name}: {note}", file=sys.stderr)
    trees = [locus.tree for locus in loci]
    if output is None:
        print(format_loci(trees, to), end="")
    else:
        write(trees, output, format=to)
