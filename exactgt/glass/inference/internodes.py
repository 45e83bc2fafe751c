"""The neighbour-joining tree of mean internode distances, NJst (Liu and Yu 2011). It uses no lengths."""

from collections.abc import Iterable, Sequence

import numpy as np

from exactgt.glass.compiling import form_for
from exactgt.glass.loci.heights import GrowingMatrices
from exactgt.glass.loci.topologies import Topologies
from exactgt.glass.trees.building import TreeBuilder
from exactgt.glass.trees.clocks import linkage_heights
from exactgt.glass.trees.clustering import Resolution
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.costs import Work


def mean_internode_distances(batches: Iterable[Topologies], names: Sequence[str]) -> np.ndarray:
    """The number of nodes between two species in the unrooted gene trees, or infinity if none has both.

    It is averaged over their pairs of alleles, and then over loci. If a branch has the share p of one
    species' alleles below it, and q of the other's, it lies between the share p + q - 2pq of their pairs.
    A path has one node more than it has inner branches.
    """
    table = GrowingMatrices(0.0, np.float32(0))
    for batch in batches:
        species, branches = np.unique(batch.species), batch.inner_branches()
        below = batch.counts_below(batch.species == species[:, None])
        alleles = below[:, batch.parents < 0]
        present = np.sign(alleles).astype(np.float32)
        if alleles.max(initial=0) <= 1:
            shares = below.take(branches, axis=1).astype(np.float32)  # Whole numbers stay exact.
        else:
            shares = below[:, branches] / np.maximum(below[:, batch.roots[branches]], 1)
        roots, starts = np.unique(batch.roots[branches], return_index=True)
        with table.parts(species) as (sums, loci):
            shared = present @ present.T
            loci += shared
            sums += shared
            if len(branches):
                one_sided = np.add.reduceat(shares, starts, axis=1) @ np.sign(below[:, roots]).T
                sums += one_sided + one_sided.T - 2 * (shares @ shares.T)
    sums, loci = table.by_name(list(names))
    means = np.divide(sums, loci, out=np.full_like(sums, np.inf), where=loci > 0)
    np.fill_diagonal(means, 0)
    return means


def internode_tree(names: Sequence[str], means: np.ndarray, outgroup: frozenset[str]) -> Tree:
    """Root the tree at the outgroup if it is a clade, and otherwise hang it from its middle.

    Two species that share no locus get the distance at which single linkage joins them.
    """
    if (unknown := np.isinf(means)).any():
        joined = np.empty_like(means)
        form_for(linkage_heights, Work(species_pair=2 * means.size))(means, joined)
        means = np.where(unknown, np.minimum(joined, means[~unknown].max() + 1), means)
    tree = TreeBuilder(False, Resolution()).build(names, means / 2)
    return (outgroup and tree.rooted_at(outgroup)) or tree.centred()
