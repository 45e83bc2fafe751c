"""Genetrees for data that break infinite sites: each change on a shortest tree is a mutation of its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from exactgt.alignment.haplotypes import Haplotypes
from exactgt.alignment.mutations import Change, MappedTree, label_by_site
from exactgt.alignment.network import HaplotypeNetwork
from exactgt.alignment.search import Edges, require_kinship, search
from exactgt.alignment.sequences import Alignment, is_certain
from exactgt.genetree import Genetree, Label

# A few equally short trees are kept, which is enough to show whether the choice among them matters.
MOST_ALTERNATIVES = 4
_IMPROVED = 3
"""Rehanging costs more than the search, so only this many of the most plausible trees get it."""


def parsimonious_trees(
    alignment: Alignment, haplotypes: Haplotypes, phylogeny: Edges | None = None
) -> Iterator[MappedTree]:
    """Genetrees with the fewest changes that were found, the most plausible first. Some may be equivalent.

    They are rooted if the haplotypes include an ancestor that is known at every site.
    """
    if phylogeny is not None:
        networks = [HaplotypeNetwork(haplotypes, phylogeny, delay=delay) for delay in (True, False)]
        require_kinship(networks[0].changes, len(haplotypes.columns))
    else:
        found = [HaplotypeNetwork(haplotypes, edges, delay=True) for edges in search(haplotypes)]
        networks = _distinct(found)
        declined = [(network, network.improve()) for network in networks[:_IMPROVED]]
        best, moves = min(declined, key=lambda pair: _rank(pair[0]))
        networks += [best.after(move) for move in moves[:MOST_ALTERNATIVES]]
    networks = _distinct(networks)
    fewest = networks[0].changes
    for network in networks:
        if network.changes == fewest:
            yield _genetree(alignment, network)


def _distinct(networks: list[HaplotypeNetwork]) -> list[HaplotypeNetwork]:
    return sorted({network.identity: network for network in networks}.values(), key=_rank)


def _rank(network: HaplotypeNetwork) -> tuple[int, float]:
    return network.changes, -network.plausibility


def _genetree(alignment: Alignment, network: HaplotypeNetwork) -> MappedTree:
    haplotypes = network.haplotypes
    home = {member: vertex for vertex, members in enumerate(network.members) for member in members}
    rows = [home[haplotype] for haplotype in haplotypes.of_row.tolist()]
    ancestor = haplotypes.ancestor
    root = home[ancestor] if ancestor is not None and is_certain(haplotypes.calls[ancestor]).all() else None
    columns, alleles = np.sort(haplotypes.columns), haplotypes.as_in_file(network.sequences)

    older: dict[Label, Label] = {}
    changes: dict[Label, Change] = {}
    pending = [rows[0] if root is None else root]
    youngest = {pending[0]: 0}
    for parent in pending:
        for child in sorted(network.neighbours[parent] - youngest.keys()):
            mutation = youngest[parent]
            differs = np.flatnonzero(alleles[parent] != alleles[child])
            before, after = alleles[parent, differs].tolist(), alleles[child, differs].tolist()
            for change in map(Change, columns[differs].tolist(), before, after):
                older[len(older) + 1], mutation = mutation, len(older) + 1
                changes[mutation] = change
            youngest[child] = mutation
            pending.append(child)
    tips = [youngest[vertex] for vertex in rows]
    tree = Genetree.from_ancestry(older, tips, alignment.counts, names=alignment.names)
    mapped = label_by_site(tree, changes, alignment.sites)
    return replace(mapped, tree=mapped.tree.unrooted()) if root is None else mapped
