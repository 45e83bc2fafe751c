"""Single linkage (Figure 1 of Mossel and Roch 2010), with polytomies where the heights cannot decide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.glass.trees.binary_joining import RELATIVE_ROUNDING
from exactgt.glass.trees.tree import Tree

Link = tuple[float, int, int]  # A height and two species.

# Fitted trees have a floor near 1e-6 under each branch, so identical sequences are a few floors apart.
NEAR_ZERO = 1e-5
_MOST_ROUNDING = 1e-3  # However roughly lengths are written, heights that differ by this share are not tied.


def near_zero_at(depth: float) -> float:
    """For gene trees in units so large that NEAR_ZERO is no floor, near zero is 1% of their depth."""
    return min(NEAR_ZERO, depth / 100)


class Resolution(NamedTuple):
    """What heights can tell apart."""

    near_zero: float = 0.0
    rounding: float = 0.0
    """How far the written lengths of a gene tree with a clock disagree."""

    def tie(self, height: float) -> float:
        """Heights this close to each other are equal. A quarter of ``near_zero`` is about two floors."""
        return max(
            self.near_zero / 4, RELATIVE_ROUNDING * height, min(self.rounding, _MOST_ROUNDING * height)
        )


def links(heights: np.ndarray) -> list[Link]:
    """The steps of single linkage in order: a minimum spanning tree, by Prim's algorithm."""
    waiting, least = np.arange(1, len(heights)), heights[0, 1:].copy()
    nearest, found = np.zeros(len(waiting), int), []
    while len(waiting):
        place = least.argmin()
        species, other = int(waiting[place]), int(nearest[place])
        found.append((float(least[place]), min(species, other), max(species, other)))
        for array in (waiting, least, nearest):
            array[place] = array[-1]
        waiting, least, nearest = waiting[:-1], least[:-1], nearest[:-1]
        offered = heights[species, waiting]
        nearest[offered < least] = species
        np.minimum(least, offered, out=least)
    return sorted(found)


def groups(count: int, pairs: Sequence[Sequence[int]]) -> list[list[int]]:
    """The connected components of a graph, in the order of their first members."""
    tops = list(range(count))
    for pair in pairs:
        low, high = sorted(_top(tops, member) for member in pair)
        tops[high] = low
    members: dict[int, list[int]] = {}
    for member in range(count):
        members.setdefault(_top(tops, member), []).append(member)
    return list(members.values())


def single_linkage(names: Sequence[str], steps: Sequence[Link], resolution: Resolution) -> Tree:
    """The rooted tree of these links. Those near zero are taken as zero."""
    heights, parents = [0.0] * len(names), [-1] * (len(names) + len(steps))
    tops = list(range(len(parents)))
    for node, (height, *pair) in enumerate(steps, len(names)):
        heights.append(height if height > resolution.near_zero else 0.0)
        for child in [_top(tops, species) for species in pair]:
            parents[child] = tops[child] = node
    return Tree.with_heights(names, parents, heights).contracted(
        [resolution.tie(height) for height in heights]
    )


def _top(tops: list[int], member: int) -> int:
    while tops[member] != member:
        tops[member] = tops[tops[member]]
        member = tops[member]
    return member
