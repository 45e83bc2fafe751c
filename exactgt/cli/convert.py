"""``exactgt convert``."""

import sys
from contextlib import nullcontext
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
    from exactgt.formats.text.saving import saved_text
    from exactgt.formats.writers import format_loci, loss_notes, output_format
    from exactgt.genetree.descriptions import sample_notes

    output = None if str(output) == "-" else output
    check_outputs([output], samples.inputs)
    to = output_format(output, to)
    trees = [locus.tree for locus in samples.load()]
    text = format_loci(trees, to)
    for note in (*sample_notes(trees), *loss_notes(trees, to)):
        print(f"Note: {note}", file=sys.stderr)
    with nullcontext(sys.stdout) if output is None else saved_text(output) as file:
        file.write(text)
