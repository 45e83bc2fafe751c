"""The neighbour-joining tree of mean internode distances, NJst (Liu and Yu 2011). It uses no lengths."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from exactgt.glass.compiling import form_for
from exactgt.glass.loci.topologies import Topologies
from exactgt.glass.trees.clustering import Resolution, linkage_heights
from exactgt.glass.trees.joining import neighbour_joining
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.costs import Work

# A product of matrices takes time cubic in the species, but up to this many it beats a walk along the leaves.
_MOST_SPECIES_FOR_A_PRODUCT = 1000


def mean_internode_distances(
    batches: Iterable[Topologies], species: int, most_for_a_product: int = _MOST_SPECIES_FOR_A_PRODUCT
) -> np.ndarray:
    """The number of nodes between two species in the unrooted gene trees, or infinity if none has both.

    It is averaged over their pairs of alleles, and then over loci. A path has one node more than it has
    inner branches. If a branch has the share p of one species' alleles below it, and q of the other's, it
    lies between the share p(1 - q) + q(1 - p) of their pairs.
    """
    sums, loci = np.zeros((species, species)), np.zeros((species, species), np.float32)
    for batch in batches:
        shares = _BranchShares(batch, species)
        loci += shares.present.T @ shares.present
        (shares.add_as_a_product if species <= most_for_a_product else shares.add_leaf_by_leaf)(sums)
    for row in range(species):  # Row by row, the means can take the place of the sums.
        total, shared = sums[row, :row] + sums[:row, row], loci[row, :row]
        means = 1 + np.divide(total, shared, out=np.full(row, np.inf), where=shared > 0)
        sums[row, :row], sums[:row, row], sums[row, row] = means, means, 0
    return sums


class _BranchShares:
    """Two ways to add p(1 - q) over the inner branches of a batch, where p is the row's share.

    A tree adds nothing for a species that it lacks.
    """

    def __init__(self, batch: Topologies, species: int) -> None:
        self._batch, self._branches = batch, batch.inner_branches()
        tree_starts = np.sort(batch.firsts[batch.parents < 0])
        self._leaf_trees = np.searchsorted(tree_starts, np.arange(len(batch.species)), "right") - 1
        self._trees = self._leaf_trees[batch.firsts[self._branches]]
        self._below = batch.counts_below(np.equal, np.arange(species), self._branches)
        cells = self._leaf_trees * species + batch.species
        alleles = np.bincount(cells, minlength=len(tree_starts) * species).reshape(-1, species)
        self.present = np.sign(alleles).astype(np.float32)
        """Whether each tree holds each species."""
        # With one allele a species, all numbers are whole, and so are exact in short floats too.
        self._allele_shares = self.present if alleles.max() == 1 else self.present / np.maximum(alleles, 1)

    def _shares_below(self, branches: int | slice) -> np.ndarray:
        return self._below[branches] * self._allele_shares[self._trees[branches]]

    def add_as_a_product(self, sums: np.ndarray) -> None:
        shares, (trees, starts) = self._shares_below(slice(None)), np.unique(self._trees, return_index=True)
        sums += np.add.reduceat(shares, starts).T @ self.present[trees] - shares.T @ shares

    def add_leaf_by_leaf(self, sums: np.ndarray) -> None:
        """A running sum holds the terms 1 - q of just the branches above the present leaf."""
        changes = defaultdict[int, list[tuple[np.ufunc, int]]](list)
        for branch, node in enumerate(self._branches):
            changes[self._batch.firsts[node]].append((np.add, branch))
            changes[self._batch.ends[node]].append((np.subtract, branch))
        running = np.zeros(len(sums))
        for leaf, (species, tree) in enumerate(zip(self._batch.species, self._leaf_trees, strict=True)):
            for change, branch in changes[leaf]:
                change(running, self.present[self._trees[branch]] - self._shares_below(branch), out=running)
            sums[species] += self._allele_shares[tree, species] * running


def internode_tree(names: Sequence[str], means: np.ndarray, outgroup: frozenset[str]) -> Tree:
    """Root the tree at the outgroup if it is a clade, and otherwise hang it from its middle.

    Two species that share no locus get the distance at which single linkage joins them. ``means`` is
    overwritten.
    """
    if (unknown := np.isinf(means)).any():
        joined = np.empty_like(means)
        form_for(linkage_heights, Work(species_pair=2 * means.size))(means, joined)
        means = np.where(unknown, np.minimum(joined, means[~unknown].max() + 1), means)
    tree = neighbour_joining(names, means, [[leaf] for leaf in range(len(names))], Resolution())
    return (outgroup and tree.rooted_at(outgroup)) or tree.centred()
