"""``exactgt simulate``."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from exactgt.cli.alleles import Matrix
from exactgt.cli.options import LimitOptions, ModelOptions, Seed, SizeHistoryOptions
from exactgt.cli.output import check_outputs
from exactgt.errors import InputError
from exactgt.runtime.choices import choose
from exactgt.runtime.files import folder_written_whole
from exactgt.runtime.progress import progress


def command(
    *,
    size: Annotated[int | None, Option(metavar="N", help="The number of sequences in each sample.")] = None,
    ages: Annotated[
        str | None,
        Option(
            metavar="COUNT@AGE,...",
            help="Take the sequences at these times before the present, in coalescent units, such as "
            "10@0,5@0.5.",
        ),
    ] = None,
    parameters: ModelOptions,
    sizes: SizeHistoryOptions,
    limits: LimitOptions,
    replicates: Annotated[int, Option(metavar="N", help="The number of independent samples.")] = 1,
    seed: Seed = None,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="tree, ms or fasta for infinite sites; alleles for allele counts; genealogy for Newick "
            "trees with branch lengths.  [default: tree, or alleles with --matrix]",
        ),
    ] = None,
    matrix: Matrix = None,
    folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="With fasta: write one file for each replicate in this new folder."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="With genealogy: draw the first one, with its mutations.")
    ] = None,
) -> None:
    """Draw samples from a coalescent with mutations."""
    from exactgt.coalescent.model import Model
    from exactgt.formats.mutation_matrix import read_mutation_matrix
    from exactgt.plot.canvas import check_format
    from exactgt.runtime.limits import Limits
    from exactgt.simulate import texts
    from exactgt.simulate.counts import allele_drawing
    from exactgt.simulate.samples import Simulation
    from exactgt.simulate.schedule import listed_ages
    from exactgt.simulate.sites import genealogy_drawing, genetree_drawing

    format = choose("format", format or ("tree" if matrix is None else "alleles"), texts.SEPARATORS)
    if ages is not None and format not in ("tree", "genealogy"):
        raise InputError(f"the {format} format cannot hold ages; use --format tree or genealogy")
    if matrix is not None and format != "alleles":
        raise InputError(f"--matrix gives allele counts, which the {format} format cannot hold")
    if folder is not None and format != "fasta":
        raise InputError("--folder is for --format fasta; the other formats hold all replicates in one file")
    if folder is not None and any(folder.glob("[!.]*")):  # A killed run leaves only a hidden draft.
        raise InputError(f"{folder}: this folder is not empty; name a new one")
    if plot is not None and format != "genealogy":
        raise InputError("--plot draws a genealogy; add --format genealogy, or use exactgt plot on a sample")
    check_format(plot)
    check_outputs([plot], [sizes.demes])

    listed = listed_ages(size, ages)
    model = (Model.template if format == "genealogy" else Model.of)(**vars(parameters), **vars(sizes))
    simulation = Simulation.of(len(listed), model, replicates, seed, Limits.of(**vars(limits)))
    if format == "alleles":
        written = texts.allele_texts(allele_drawing(simulation, matrix and read_mutation_matrix(matrix)))
    elif format == "genealogy":
        written = texts.genealogy_texts(genealogy_drawing(simulation, listed))
        if plot is not None:
            genealogy_drawing(replace(simulation, count=1), listed).kept()[0].plot(plot)
    else:
        written = texts.genetree_texts(genetree_drawing(simulation, listed), format, bool(listed.any()))

    for note in model.notes:
        print(f"Note: {note}", file=sys.stderr)
    if seed is None:
        print(f"seed: {simulation.seed}", file=sys.stderr)
    if folder is not None:
        _write_files(written, replicates, folder)
        return
    header = f"ms {simulation.n} {replicates}\n{simulation.seed}\n\n" if format == "ms" else ""
    # On a terminal the text itself shows the progress.
    with (
        nullcontext(lambda done: None)
        if sys.stdout.isatty()
        else progress("simulating", replicates) as advance
    ):
        for index, text in enumerate(written):
            sys.stdout.write((texts.SEPARATORS[format] if index else header) + text)
            advance(1)


def _write_files(texts: Iterator[str], count: int, folder: Path) -> None:
    with folder_written_whole(folder) as draft, progress("simulating", count) as advance:
        for number, text in enumerate(texts, 1):
            (draft / f"replicate{number:0{len(str(count))}}.fasta").write_text(text, "utf-8")
            advance(1)
