"""Where relatives of the sample, or an ancestor with gaps, put the root.

The sample's tree is built without the outgroup, so the outgroup's own mutations cannot enter it. Each place
for the root then has a number of *misfits*: the variable sites at which the outgroup has one of the sample's
alleles, but not the allele of that place.
"""

import math
from dataclasses import replace

import numpy as np

from exactgt.alignment.mutations import Change, MappedTree
from exactgt.alignment.sequences import ANY
from exactgt.genetree import Label, UnrootedGenetree

_LEAST_ODDS = 0.02
"""A root is allowed if it makes the outgroup's alleles at least this likely, relative to the best root."""


def outgroup_alleles(calls: np.ndarray) -> np.ndarray:
    """For each column, every allele that some relative has. Where they disagree, they do not decide."""
    return np.bitwise_or.reduce(np.where(calls == ANY, 0, calls), axis=0)


def rooted_by(mapped: MappedTree, alleles: np.ndarray, *, is_ancestor: bool) -> MappedTree:
    """Root an unrooted tree, or keep to the roots that these alleles allow. An ancestor has not mutated."""
    tree, changes = mapped.tree.reference, mapped.changes

    def step(mutation: Label) -> int:
        """The misfits that the root gains by moving down past this mutation."""
        column, before, after = changes[mutation]
        return bool(alleles[column] & before) - bool(alleles[column] & after)

    # The order of the mutations on an edge is unknown, so those that the outgroup carries can come first.
    tree = replace(tree, mutations=tuple(tuple(sorted(edge, key=step)) for edge in tree.mutations))
    misfits: dict[Label, int] = {0: 0}
    at_top: dict[int, int] = {}
    in_sample: dict[int, int] = {}
    for parent, edge in zip(tree.parents[1:], tree.mutations[1:], strict=True):
        place = (tree.mutations[parent] or (0,))[-1]
        for mutation in edge:
            misfits[mutation], place = misfits[place] + step(mutation), mutation
            column, before, after = changes[mutation]
            at_top.setdefault(column, before)
            in_sample[column] = in_sample.get(column, 0) | before | after
    telling = [column for column, seen in in_sample.items() if alleles[column] & seen not in (0, seen)]
    best = min(misfits, key=misfits.__getitem__)
    fewest = misfits[best] + sum(not alleles[column] & at_top[column] for column in telling)
    most = misfits[best] + (0 if is_ancestor else _margin(fewest, len(telling)))
    allowed = [place for place, count in misfits.items() if count <= most]
    if len(allowed) == len(misfits) > 1:
        return mapped

    unrooted = UnrootedGenetree(tree)
    rooted, path = unrooted.rooted_at(best), [*unrooted.flipped_sites(best), 0]
    flipped = {
        site: Change(changes[site].column, changes[site].after, changes[site].before) for site in path[:-1]
    }
    changes = {**changes, **flipped}
    if len(allowed) > 1:
        renamed = dict(zip(path, [0, *path], strict=False))  # As ``rooted_at`` renames them.
        roots = frozenset(renamed.get(place, place) for place in allowed)
        return MappedTree(UnrootedGenetree(rooted, roots), changes)
    edges = (tuple(sorted(edge, key=changes.__getitem__)) for edge in rooted.mutations)
    return MappedTree(replace(rooted, mutations=tuple(edges)), changes)


def _margin(misfits: int, sites: int) -> float:
    """How many misfits more than the best a root may have.

    A misfit is a mutation of the outgroup's at one of the sample's variable sites. If that has the chance e
    at each, one more misfit has the odds e / (1 − e). The best root's own misfits estimate e, all but the
    first, since one coincidence does not show that the outgroup is distant.
    """
    if misfits < 2:
        return 0
    odds = (misfits - 1) / (sites - misfits + 1)
    return math.log(_LEAST_ODDS) / math.log(odds) if odds < 1 else math.inf
