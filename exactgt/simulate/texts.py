"""Replicates as text. They are written as they are drawn, so memory does not grow with their number."""

from collections.abc import Iterator

import numpy as np

from exactgt.formats.writers import format_tree
from exactgt.genetree import Genetree
from exactgt.runtime.costs import Cost, Work
from exactgt.simulate.genealogy import Genealogy
from exactgt.simulate.samples import Drawing

SEPARATORS = {"tree": "//\n", "ms": "\n", "fasta": "//\n", "alleles": "", "genealogy": ""}
"""Each format, and what stands between its replicates."""

# A sample's text is copied a few times on its way out, and a site of a path is first an entry of two tuples.
_BYTES_A_LETTER, _BYTES_A_PATH_SITE = 5, 40


def allele_texts(drawing: Drawing[tuple[int, ...]]) -> Iterator[str]:
    numbers = drawing.record_bytes / 4
    replicates = drawing.streamed(Work(written_item=2 + numbers / 4))
    return (",".join(map(str, counts)) + "\n" for counts in replicates)


def genealogy_texts(drawing: Drawing[Genealogy]) -> Iterator[str]:
    replicates = drawing.streamed(Work(written_item=10 + 4 * drawing.simulation.n))
    return (genealogy.newick() + "\n" for genealogy in replicates)


def genetree_texts(drawing: Drawing[Genetree], format: str, is_dated: bool) -> Iterator[str]:
    simulation = drawing.simulation
    n, sites, depth = simulation.n, simulation.chain.mean_sites, simulation.chain.mean_depth
    types = 1 / (1 / n + 1 / (1 + sites))  # About the smaller of the two.
    if format == "tree":
        path_sites = types * depth
        built = 10 * n + sites if is_dated else 0  # A dated tree is built from its genealogy.
        work = Work(written_item=15 + built + sites + 2 * types + path_sites / 10)
        trees = drawing.streamed(work, _BYTES_A_PATH_SITE * path_sites)
        return (format_tree(tree) for tree in trees)
    items = 40 + 2 * sites + 5 * types + n * (1 if format == "fasta" else 1 / 4)
    trees = drawing.streamed(Work(written_item=items, written_letter=n * sites))
    generator = np.random.default_rng(simulation.seed)

    def text(tree: Genetree) -> str:
        """Step 4 of Algorithm 1: in a random order, any few of the sequences are a sample too."""
        cost = Cost(format, 0, _BYTES_A_LETTER * n * tree.sites, Work())
        simulation.limits.require(cost, "Try --format tree.", purpose=f"to write as {format}")
        written = format_tree(tree, format)
        if format == "ms" and not tree.sites:
            return written
        mark, ending = (">", "") if format == "fasta" else ("\n", "\n")
        head, *sequences = written.removesuffix(ending).rsplit(mark, n)
        generator.shuffle(sequences)
        return mark.join([head, *sequences]) + ending

    return map(text, trees)
