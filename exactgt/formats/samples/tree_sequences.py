"""tskit tree sequences without recombination."""

import tempfile

import numpy as np

from exactgt.alignment.sequences import MISSING, ZERO, Alignment
from exactgt.formats.samples.records import site_labels
from exactgt.formats.text.sources import ReadOptions, Source
from exactgt.runtime.extras import import_extra


def read_tree_sequence(source: Source, options: ReadOptions) -> list[Alignment]:
    """Every sample node is a sequence, and each site's ancestral state is the root's."""
    tskit = import_extra("tskit", "tskit", "reading a tree sequence")
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(source.data)
        file.seek(0)
        try:
            sequence = tskit.load(file)
            sampled = sequence.simplify(filter_populations=False) if sequence.num_trees > 1 else sequence
            genealogies = sum(tree.num_edges > 0 for tree in sampled.trees())
            genotypes = sequence.genotype_matrix().T  # Allele 0 is the ancestral state, and −1 is missing.
        except (
            tskit.TskitException,
            tskit.FileFormatError,
            tskit.LibraryError,
            EOFError,
            ValueError,
        ) as error:
            raise source.error(f"the tree sequence is truncated or damaged ({error})") from None
    if genealogies > 1:
        raise source.error(
            f"recombination gives this tree sequence {genealogies:,} trees, and a genetree has one; "
            "keep one tree's interval with tskit's keep_intervals"
        )
    codes = np.array([MISSING, 1, 2, 4, 8], np.uint8)[np.minimum(genotypes, 3) + 1]
    positions = (np.format_float_positional(position, trim="-") for position in sequence.sites_position)
    names = [f"n{node}" for node in sequence.samples()]
    root = np.full(sequence.num_sites, ZERO, np.uint8)
    return [Alignment(codes, site_labels(positions), names, root=root, has_bases=False, lists_variants=True)]
