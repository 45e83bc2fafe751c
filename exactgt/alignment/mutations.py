"""A genetree together with the change in the alignment that each of its mutations stands for."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from exactgt.genetree import AnyGenetree, Genetree, Label


class Change(NamedTuple):
    column: int
    before: int
    after: int
    """The allele below the mutation, going down the tree or an unrooted tree's reference."""


@dataclass(frozen=True)
class MappedTree:
    tree: AnyGenetree
    changes: Mapping[Label, Change]
    stem: int = 0
    """The changes at variable sites between a known ancestor and the sample's own root."""


def label_by_site(tree: Genetree, changes: Mapping[Label, Change], sites: Sequence[Label]) -> MappedTree:
    """Name each mutation after its site. A second one at site 12 is ``12_2``, and a third ``12_3``."""
    taken, used = set(sites), set()
    labels: dict[Label, Label] = {}
    for mutation in itertools.chain(*tree.mutations):
        label = site = sites[changes[mutation].column]
        if site in used:
            label = next(name for copy in itertools.count(2) if (name := f"{site}_{copy}") not in taken)
        labels[mutation] = label
        used.add(site)
        taken.add(label)
    edges = tuple(tuple(labels[mutation] for mutation in edge) for edge in tree.mutations)
    relabelled = {label: changes[mutation] for mutation, label in labels.items()}
    return MappedTree(replace(tree, mutations=edges, fixed_sites=()), relabelled, len(tree.fixed_sites))
