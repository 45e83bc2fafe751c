"""Single linkage (Figure 1 of Mossel and Roch 2010), with polytomies where the heights cannot decide."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.glass.compiling import form_for
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel

Link = tuple[float, int, int]  # A height and two species.

# Fitted trees have a floor near 1e-6 under each branch, so identical sequences are a few floors apart.
NEAR_ZERO = 1e-5
RELATIVE_ROUNDING = 1e-11  # Sums of thousands of distances are good to this share of the largest.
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
    """The steps of single linkage in order."""
    (order, nearest), least = np.empty((2, len(heights)), np.int64), np.empty(len(heights))
    form_for(_spanning_tree, Work(species_pair=2 * heights.size))(heights, order, nearest, least)
    ends = enumerate(zip(nearest.tolist(), least.tolist(), strict=True))
    return sorted((height, min(row, other), max(row, other)) for row, (other, height) in ends if row)


@kernel()
def _spanning_tree(matrix: np.ndarray, order: np.ndarray, nearest: np.ndarray, least: np.ndarray) -> None:
    """A minimum spanning tree, by Prim's algorithm.

    Each row but row 0 is linked, at the height ``least``, to the ``nearest`` of those that entered before it.
    ``order`` lists the rows that wait, and then those that have entered, from the newest.
    """
    for row in range(len(matrix)):
        order[row - 1], nearest[row], least[row] = row, 0, np.inf
    for waiting in range(len(matrix) - 1, 0, -1):
        newest, best, lowest = order[waiting], 0, np.inf
        for place in range(waiting):
            row = order[place]
            if matrix[newest, row] < least[row]:
                least[row], nearest[row] = matrix[newest, row], newest
            if least[row] < lowest:
                best, lowest = place, least[row]
        order[best], order[waiting - 1] = order[waiting - 1], order[best]


@kernel()
def linkage_heights(matrix: np.ndarray, joined: np.ndarray) -> None:
    """Fill ``joined`` with the height at which single linkage joins each pair."""
    count = len(matrix)
    order, nearest, least = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    _spanning_tree(matrix, order, nearest, least)
    for place in range(count - 1, -1, -1):
        new = order[place]
        joined[new, new] = 0
        for earlier in range(place + 1, count):
            old = order[earlier]
            joined[new, old] = joined[old, new] = max(least[new], joined[nearest[new], old])


def groups_within(height: float, steps: Sequence[Link]) -> list[list[int]]:
    """The groups of species that the links up to this height connect, in the order of their first members."""
    count = len(steps) + 1
    tops = list(range(count))
    for pair in (pair for link_height, *pair in steps if link_height <= height):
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
