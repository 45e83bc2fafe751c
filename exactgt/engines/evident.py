"""Samples whose probability is 0 or 1, and which so need no engine."""

import math

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree, UnrootedGenetree


def is_impossible(tree: AnyGenetree, model: Model) -> bool:
    """Whether the sample has probability 0: it needs a mutation at rate 0, or two mergers of the star."""
    if model.rate == 0 and tree.sites:
        return True
    if not model.measure.is_star or tree.is_dated:  # The star can merge again once older sequences have come.
        return False
    if isinstance(tree, UnrootedGenetree) and tree.outgroup_roots is not None:
        return all(is_impossible(rooted, model) for rooted in tree.rootings())
    rooted = tree.reference
    merging = [count + len(below) > 1 for count, below in zip(rooted.counts, rooted.children, strict=True)]
    if rooted is tree:
        return any(merging[1:])
    return sum(merging[1:]) + (rooted.counts[0] + len(rooted.children[0]) > 2) > 1


def evident_log_likelihood(tree: AnyGenetree, model: Model) -> float | None:
    """Return −inf for an impossible sample, 0 for a certain one, and otherwise None."""
    if is_impossible(tree, model):
        return -math.inf
    return 0.0 if tree.n == 1 or model.rate == 0 else None
