"""``exactgt plot``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from exactgt.cli.options import LimitOptions, SizeHistoryOptions
from exactgt.cli.samples import SampleOptions


def command(
    sample: SampleOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")],
    kind: Annotated[str, Option(metavar="NAME", help="genetree or spectrum.")] = "genetree",
    title: Annotated[str | None, Option(metavar="TEXT", help="A title above the picture.")] = None,
    locus: Annotated[
        int | None, Option(min=1, metavar="N", help="Draw only the Nth of several loci, counted from 1.")
    ] = None,
    site_labels: Annotated[bool, Option(help="genetree: label each mutation with its site.")] = True,
    names: Annotated[bool, Option(help="genetree: show the sample names.")] = True,
    groups: Annotated[bool, Option(help="genetree: colour the haplotypes by their groups.")] = True,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help="spectrum: a model, such as beta or beta:1.5; repeat to compare.  [default: kingman]",
        ),
    ] = None,
    theta: Annotated[
        str | None, Option(metavar="T", help="spectrum: θ = 2r.  [default: each model's fit]")
    ] = None,
    rate: Annotated[str | None, Option(metavar="R", help="spectrum: the mutation rate r.")] = None,
    *,
    history: SizeHistoryOptions,
    limits: LimitOptions,
) -> None:
    """Draw a genetree, or the observed against the expected frequency spectrum."""
    from exactgt import plot
    from exactgt.cli.output import check_outputs
    from exactgt.coalescent.model import Model
    from exactgt.errors import InputError
    from exactgt.genetree.descriptions import sample_notes
    from exactgt.plot.canvas import check_format
    from exactgt.report import Report
    from exactgt.runtime.choices import choose

    kind = choose("kind of picture", kind, ("genetree", "spectrum"))
    if kind == "genetree" and (model or theta or rate or history != SizeHistoryOptions()):
        raise InputError(
            "--model, --theta, --rate and size histories belong to the spectrum; add --kind spectrum"
        )
    check_format(output)
    check_outputs([output], [*sample.inputs, history.demes])
    loci = sample.load()
    if locus is not None:
        if locus > len(loci):
            raise InputError(f"there is no locus {locus}; the last is {len(loci)}")
        loci = [loci[locus - 1]]
    if kind == "spectrum":
        plot.spectrum(
            [one.tree for one in loci],
            model,
            output,
            theta=theta,
            rate=rate,
            title=title,
            **vars(history),
            **vars(limits),
        )
    elif len(loci) == 1:
        plot.genetree(loci[0].tree, output, site_labels=site_labels, names=names, groups=groups, title=title)
    else:
        raise InputError(
            f"a genetree shows one locus, and there are {len(loci)}; choose one with --locus, "
            "or add them up with --kind spectrum"
        )
    notes = [*sample_notes([one.tree for one in loci]), *Model.template(**vars(history)).notes]
    print(Report(notes, {}, [f"wrote {output}"]))
