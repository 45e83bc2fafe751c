"""``exactgt simulate``."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exactgt.cli.options import LimitOptions, ModelOptions, Seed, SizeHistoryOptions
from exactgt.cli.output import check_outputs
from exactgt.errors import InputError
from exactgt.runtime.choices import choose
from exactgt.runtime.files import folder_written_whole

if TYPE_CHECKING:
    from exactgt.genetree import Genetree
    from exactgt.simulate import Samples

# Each format, and what stands between its replicates.
_FORMATS = {"tree": "//\n", "ms": "\n", "fasta": "//\n", "alleles": "", "genealogy": ""}
_BYTES_A_LETTER = 5  # A sample's text is copied a few times on its way out.


def command(
    *,
    size: Annotated[int | None, Option(metavar="N", help="The number of sequences in each sample.")] = None,
    ages: Annotated[
        str | None,
        Option(
            metavar="COUNT@AGE,...",
            help="Take the sequences at these times before the present, such as 10@0,5@0.5.",
        ),
    ] = None,
    parameters: ModelOptions,
    sizes: SizeHistoryOptions,
    limits: LimitOptions,
    replicates: Annotated[int, Option(metavar="K", help="The number of independent samples.")] = 1,
    seed: Seed = None,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="tree, ms or fasta for infinite sites; alleles for allele counts; genealogy for Newick "
            "trees with branch lengths.  [default: tree, or alleles with --matrix]",
        ),
    ] = None,
    matrix: Annotated[
        Path | None,
        Option(metavar="FILE", help="Finite alleles, with this CSV file of mutation probabilities."),
    ] = None,
    folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="With fasta: write one file for each replicate in this new folder."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="With genealogy: draw the first one, with its mutations.")
    ] = None,
) -> None:
    """Draw samples from a coalescent with mutations."""
    from exactgt import simulate
    from exactgt.formats.mutation_matrix import read_mutation_matrix
    from exactgt.plot.canvas import check_format
    from exactgt.simulate.schedule import listed_ages

    format = choose("format", format or ("tree" if matrix is None else "alleles"), _FORMATS)
    settings: dict[str, Any] = (
        vars(parameters) | vars(sizes) | vars(limits) | {"num_replicates": replicates, "random_seed": seed}
    )
    if ages is not None:
        if format not in ("tree", "genealogy"):
            raise InputError(f"the {format} format cannot hold ages; use --format tree or genealogy")
        settings["ages"] = ages
    size = len(listed_ages(size, ages))
    if matrix is not None:
        if format != "alleles":
            raise InputError(f"--matrix gives allele counts, which the {format} format cannot hold")
        settings["matrix"] = read_mutation_matrix(matrix)
    if folder is not None and format != "fasta":
        raise InputError("--folder is for --format fasta; the other formats hold all replicates in one file")
    if folder is not None and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: this folder is not empty; name a new one")
    if plot is not None and format != "genealogy":
        raise InputError("--plot draws a genealogy; add --format genealogy, or use exactgt plot on a sample")
    check_format(plot)
    check_outputs([plot], [sizes.demes])
    samples: Samples[Any]
    if format == "alleles":
        samples = simulate.alleles(size, **settings)
        texts: Iterator[str] = (",".join(map(str, counts)) + "\n" for counts in samples)
    elif format == "genealogy":
        samples = simulate.genealogies(size, **settings)
        if plot is not None:
            samples[0].plot(plot)
        texts = (genealogy.newick() + "\n" for genealogy in samples)
    else:
        samples = simulate.genetrees(size, **settings)
        texts = _genetree_texts(samples, size, format, limits)
    for note in samples.notes:
        print(f"Note: {note}", file=sys.stderr)
    if seed is None:
        print(f"seed: {samples.seed}", file=sys.stderr)
    if folder is not None:
        with folder_written_whole(folder) as draft:
            for number, text in enumerate(texts, 1):
                (draft / f"replicate{number:0{len(str(replicates))}}.fasta").write_text(text, "utf-8")
        return
    if format == "ms":
        print(f"ms {size} {replicates}\n{samples.seed}\n")
    sys.stdout.writelines(_FORMATS[format] * bool(index) + text for index, text in enumerate(texts))


def _genetree_texts(
    trees: "Samples[Genetree]", size: int, format: str, options: LimitOptions
) -> Iterator[str]:
    import numpy as np

    from exactgt.formats.writers import format_tree
    from exactgt.runtime.costs import Cost, Work
    from exactgt.runtime.limits import Limits

    generator, limits = np.random.default_rng(trees.seed), Limits.of(**vars(options))
    for tree in trees:
        letters = 0 if format == "tree" else size * tree.sites
        cost = Cost(format, 0, _BYTES_A_LETTER * letters, Work())
        limits.require(cost, "Try --format tree.", purpose=f"to write as {format}")
        text = format_tree(tree, format)
        if format == "fasta" or (format == "ms" and tree.sites):
            # Step 4 of Algorithm 1: in a random order, any few of the sequences are a sample too.
            mark = ">" if format == "fasta" else "\n"
            head, *sequences = (text if format == "fasta" else text[:-1]).rsplit(mark, size)
            generator.shuffle(sequences)
            text = mark.join([head, *sequences]) + "\n" * (format == "ms")
        yield text
