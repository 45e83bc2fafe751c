"""tskit tree sequences that hold one genealogy."""

import tempfile
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from exactgt.alignment.sequences import ONE, ZERO, Alignment
from exactgt.errors import plural
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.samples.records import site_labels
from exactgt.formats.text.sources import Source
from exactgt.genetree.ages import COALESCENT_UNITS, GENERATIONS, YEARS
from exactgt.runtime.extras import import_extra
from exactgt.runtime.opening import naming


def read_tree_sequence(source: Source, options: ReadOptions) -> list[Alignment]:
    """Every sample node is a sequence. The mutations are known, so each is a site, even at one position."""
    tskit = import_extra("tskit", "tskit", "reading a tree sequence")
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(source.data)
        file.seek(0)
        try:
            sequence = tskit.load(file)
        except (tskit.VersionTooNewError, tskit.VersionTooOldError) as error:
            raise source.error(f"this tskit cannot read the file's version ({error})") from None
        except (
            tskit.TskitException,
            tskit.FileFormatError,
            tskit.LibraryError,
            EOFError,
            ValueError,
        ) as error:
            raise source.error(f"the tree sequence is truncated or damaged ({error})") from None
    with naming(source.name):
        samples = options.choice.apply(_sample_nodes(sequence), options.root_names)
    if not samples.names:
        raise source.error("no sample node is left in the tree sequence")
    tables = sequence.dump_tables()
    tables.migrations.clear()  # Neither these nor the edges' metadata can be simplified.
    tables.edges.drop_metadata()
    tables.simplify([int(name[1:]) for name in samples.names], record_provenance=False)
    sequence = tables.tree_sequence()
    tree = _only_genealogy(source, sequence)

    sites, mutations = tables.sites, tables.mutations
    ancestral = _states(sites.ancestral_state, sites.ancestral_state_offset)
    derived = _states(mutations.derived_state, mutations.derived_state_offset)
    changes = [
        row
        for row, (site, parent) in enumerate(
            zip(mutations.site.tolist(), mutations.parent.tolist(), strict=True)
        )
        if derived[row] != (ancestral[site] if parent < 0 else derived[parent])
    ]
    codes = _carriers(sequence, tree, mutations.node[changes].tolist())
    positions = [np.format_float_positional(at, trim="-") for at in sites.position[mutations.site[changes]]]
    if repeats := len(positions) - len(set(positions)):
        samples = samples.noting(
            f"Counted {plural(repeats, 'further mutation')} at a used position as a new site."
        )
    root = np.full(len(changes), ZERO, np.uint8)
    return [replace(samples, codes=codes, sites=site_labels(positions), root=root)]


def _states(packed: np.ndarray, offsets: np.ndarray) -> list[bytes]:
    """The alleles in a column of tskit's tables. Slicing is much faster than tskit's objects for rows."""
    text = packed.tobytes()
    return [text[start:end] for start, end in pairwise(offsets.tolist())]


def _carriers(sequence: Any, tree: Any, nodes: list[int]) -> np.ndarray:
    """A column for each node, with ONE for the samples below it. These are consecutive in preorder."""
    order = tree.preorder()
    is_sample = order < sequence.num_samples  # Simplifying numbers the samples first.
    samples = order[is_sample]
    first = dict(zip(order.tolist(), (np.cumsum(is_sample) - is_sample).tolist(), strict=True))
    columns = np.full((len(nodes), sequence.num_samples), ZERO, np.uint8)
    for column, node in zip(columns, nodes, strict=True):
        column[samples[first[node] : first[node] + tree.num_samples(node)]] = ONE
    return columns.T


def _sample_nodes(sequence: Any) -> Alignment:
    """The names, populations and ages of the sample nodes, as yet without sites."""
    populations = {-1: ""}
    for population in sequence.populations():
        metadata = population.metadata if isinstance(population.metadata, dict) else {}
        populations[population.id] = str(metadata.get("name", population.id))
    nodes = sequence.samples()
    groups = [populations[population] for population in sequence.nodes_population[nodes].tolist()]
    names = [f"n{node}" for node in nodes]
    codes = np.empty((len(nodes), 0), np.uint8)
    ages = dict(zip(names, sequence.nodes_time[nodes].tolist(), strict=True))
    unit = sequence.time_units if sequence.time_units in (COALESCENT_UNITS, YEARS) else GENERATIONS
    return Alignment(
        codes, (), names, groups=groups, has_bases=False, lists_variants=True, ages=ages, age_unit=unit
    )


def _only_genealogy(source: Source, sequence: Any) -> Any:
    """The one tree. Intervals that were cut away have no edges, and do not count."""
    # Each child has one parent along the whole sequence just when all the trees are the same.
    pairs = np.unique(np.stack([sequence.edges_child, sequence.edges_parent]), axis=1)
    sizes = [tree.num_edges for tree in sequence.trees()]
    if set(sizes) - {0, pairs.shape[1]}:
        raise source.error(
            f"recombination gives this tree sequence {np.count_nonzero(sizes):,} trees, and a genetree has "
            "one; keep one tree's interval with tskit's keep_intervals"
        )
    tree = sequence.at_index(int(np.argmax(sizes)))
    if tree.num_roots > 1:
        raise source.error(
            f"the genealogy has {tree.num_roots:,} roots, so the samples have not all coalesced and the "
            "older mutations are lacking; complete it first, as pyslim's recapitate does"
        )
    return tree
