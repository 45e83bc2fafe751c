"""A genetree hung from one of its vertices, and how many states its branches can pass through.

The counts have product form, so they are known before any state is built. They are upper bounds:
siblings count as multisets when they are equal or are leaves with nested states, and apart otherwise.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exactgt.genetree import Genetree

_LONGEST_NESTED_CHAIN = 5000
"""Counting nested sets takes a list as long as the largest, so longer ones get a looser bound."""


class Branch(NamedTuple):
    """A vertex with the edge that it hangs from, and everything below it."""

    mutations: int
    count_here: int
    holds_root: bool
    """The root is here or below, so this edge's mutations are never lost from its lower end."""
    children: tuple[int, ...]


class Extent(NamedTuple):
    """The size of a branch, and of its set of states."""

    states: int
    escapes: int
    """The states left when everything above has shrunk to one lineage that moves into this branch."""
    lineages: int
    sites: int
    mean_sites: float
    """The mean number of mutations that a state has left."""
    site_variance: float
    """The variance of that number over the states."""
    mean_moves: float


class Branches:
    """Branches interned by shape, children first.

    With Kingman's shared coalescences, a state leaves out how many of them each type has had.
    """

    def __init__(self, shares_coalescences: bool, unrooted: bool, largest_merger: int) -> None:
        self.shares_coalescences, self.unrooted, self.largest_merger = (
            shares_coalescences,
            unrooted,
            largest_merger,
        )
        self.shapes: list[Branch] = []
        self._ids: dict[Branch, int] = {}
        self._extents: list[Extent] = []
        self._forests: dict[tuple[int, ...], tuple[int, int]] = {}

    def add(self, mutations: int, count: int, children: Iterable[int], holds_root: bool = False) -> int:
        branch = Branch(mutations, count, holds_root, tuple(sorted(children)))
        if branch not in self._ids:
            self._ids[branch] = len(self.shapes)
            self.shapes.append(branch)
        return self._ids[branch]

    def add_subtrees(self, tree: Genetree) -> list[int]:
        """The branch of each vertex, hung from the tree's root."""
        ids = [0] * len(tree.parents)
        for vertex in reversed(range(len(ids))):
            below = [ids[child] for child in tree.children[vertex]]
            ids[vertex] = self.add(tree.lengths[vertex], tree.counts[vertex], below)
        return ids

    def around(self, tree: Genetree, subtrees: Sequence[int], centre: int) -> list[int]:
        """The branches that hang from ``centre``: its children, and the rest of the tree turned over."""
        path = [centre]
        while path[-1]:
            path.append(tree.parents[path[-1]])
        above: list[int] = []
        for vertex, towards_centre in itertools.pairwise(reversed(path)):
            others = [subtrees[child] for child in tree.children[vertex] if child != towards_centre]
            above = [
                self.add(tree.lengths[towards_centre], tree.counts[vertex], others + above, not self.unrooted)
            ]
        return above + [subtrees[child] for child in tree.children[centre]]

    def extent(self, branch: int) -> Extent:
        for shape in self.shapes[len(self._extents) : branch + 1]:
            self._extents.append(self._measure(shape))
        return self._extents[branch]

    def groups(self, siblings: Iterable[int]) -> list[list[int]]:
        """Siblings in groups whose sets of states are nested, each group from its smallest set up."""
        grouped: dict[tuple[str, int], list[int]] = defaultdict(list)
        for sibling in siblings:
            mutations, count, holds_root, children = self.shapes[sibling]
            if children or holds_root or (self.shares_coalescences and count > 1):
                grouped["shape", sibling].append(sibling)
            else:
                grouped["leaf", mutations if count > 1 else 0].append(sibling)
        # Singletons on edges no longer than a group of leaves' are nested in that group too.
        singletons = grouped.pop(("leaf", 0), [])
        for (kind, mutations), group in sorted(grouped.items()):
            if kind == "leaf":
                group += [leaf for leaf in singletons if self.shapes[leaf].mutations <= mutations]
                singletons = [leaf for leaf in singletons if self.shapes[leaf].mutations > mutations]
        groups = [group for group in (*grouped.values(), singletons) if group]
        return [sorted(group, key=lambda member: self.extent(member).states) for group in groups]

    def forests(self, siblings: Iterable[int]) -> tuple[int, int]:
        """The number of joint states of the siblings, and the sum over these of how many have arrived."""
        if (key := tuple(siblings)) not in self._forests:
            self._forests[key] = self._count_forests(key)
        return self._forests[key]

    def _count_forests(self, siblings: Iterable[int]) -> tuple[int, int]:
        total, arrived = 1, 0
        for group in self.groups(siblings):
            if self.shapes[group[0]].holds_root:
                states, gone = self.extent(group[0]).states, 0
            else:
                states, gone = _multisets([self.extent(member).states + 1 for member in group])
            total, arrived = total * states, arrived * states + total * gone
        return total, arrived

    def vertex_states(self, count: int, siblings: Iterable[int], also_arrived: int = 0) -> int:
        """The joint states of a vertex's count and its children."""
        forests, arrived = self.forests(siblings)
        arrived += forests * also_arrived
        if self.shares_coalescences and count:  # An arrival can claim one of the shared coalescences.
            return forests + arrived + min(arrived, forests * (count - 1))
        return forests * max(count, 1) + arrived

    def mean_moves(self, count: int, siblings: Sequence[int], also_arrived: int = 0) -> float:
        """About how many moves a vertex with these children has, over its states."""
        forests, arrived = self.forests(siblings)
        mergers = min(max(count + also_arrived + arrived / forests - 1, 0) / 2, self.largest_merger - 1)
        below = (
            (self.extent(child), min(copies, self.extent(child).states))
            for child, copies in Counter(siblings).items()
        )
        return mergers + sum(child.mean_moves * unlike for child, unlike in below)

    def escapes(self, siblings: Iterable[int]) -> int:
        return sum(self.extent(sibling).escapes for sibling in set(siblings))

    def _measure(self, branch: Branch) -> Extent:
        length, below = branch.mutations, [self.extent(child) for child in branch.children]
        inner = self.vertex_states(branch.count_here, branch.children)
        states = inner + (0 if branch.holds_root else max(length - 1, 0))
        escapes = (length + 1) * inner + self.escapes(branch.children)
        # All but a few states have the whole edge. Those few have 0, 1, ... of its mutations, and an edge
        # above the root has none of them. Each is one of the states, counting the one with nothing left.
        shorter = 0 if branch.holds_root else length
        rare, whole = 1 / (states + 1), length + sum(child.mean_sites for child in below)
        common = max(1 - shorter * rare, 0)
        mean = common * whole + rare * shorter * (shorter - 1) / 2
        square = common * (whole**2 + sum(child.site_variance for child in below))
        square += rare * (shorter - 1) * shorter * (2 * shorter - 1) / 6
        return Extent(
            states=states,
            escapes=escapes if self.unrooted or branch.holds_root else 0,
            lineages=branch.count_here + sum(child.lineages for child in below),
            sites=length + sum(child.sites for child in below),
            mean_sites=mean,
            site_variance=max(square - mean**2, 0),
            mean_moves=common * self.mean_moves(branch.count_here, branch.children) + shorter * rare,
        )


def _multisets(sizes: list[int]) -> tuple[int, int]:
    """Count the multisets with one member from each of these nested sets, and their members that are 0."""
    if sizes[0] == sizes[-1]:
        total = math.comb(sizes[0] + len(sizes) - 1, len(sizes))
        return total, total * len(sizes) // sizes[0]
    if sizes[-1] > _LONGEST_NESTED_CHAIN:
        parts = [_multisets([size] * copies) for size, copies in Counter(sizes).items()]
        total = math.prod(states for states, _ in parts)
        return total, sum(total // states * gone for states, gone in parts)
    # completions[x]: the rising sequences for the sets seen so far, largest first, that start at x or above.
    completions, zeros = [1] * sizes[-1], 0
    for size in reversed(sizes):
        zeros += completions[0]
        completions = list(itertools.accumulate(completions[size - 1 :: -1]))[::-1]
    return completions[0], zeros
