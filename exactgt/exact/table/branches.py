"""A genetree hung from one of its vertices, and how many states its branches can pass through.

The counts are known before any state is built. They are upper bounds: siblings count as multisets where they
are equal, are leaves on equal edges, or have shrunk to one lineage, and they count apart otherwise.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from exactgt.genetree import Genetree

_LONGEST_NESTED_CHAIN = 5000
"""Counting nested sets takes a list as long as the largest, so longer ones get a looser bound."""


class Sharing(IntEnum):
    """The events that a table counts without saying whose they are. The value is such an event's size."""

    NOTHING = 0
    MUTATIONS = 1
    """All but the last mutation on the edge of each single sequence, under any Λ."""
    COALESCENCES = 2
    """Those of Kingman's coalescent."""


class Branch(NamedTuple):
    """A vertex with the edge that it hangs from, and everything below it."""

    mutations: int
    count_here: int
    holds_root: bool
    """The root is here or below, so this edge's mutations are never lost from its lower end."""
    children: tuple[int, ...]
    shared_mutations: int
    """The further mutations on this edge, which it claims as it loses its last."""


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


class Forests(NamedTuple):
    """The joint states of some siblings."""

    states: int
    arrived: int
    """The sum, over the states, of the siblings that have arrived at their parent."""
    none_arrived: int
    """The states in which no sibling has."""


class Branches:
    """Branches interned by shape, children first. A state leaves out how many shared events each has had."""

    def __init__(self, sharing: Sharing, unrooted: bool, largest_merger: int) -> None:
        self.sharing, self.unrooted, self.largest_merger = sharing, unrooted, largest_merger
        self.shares_coalescences = sharing == Sharing.COALESCENCES
        self.shapes: list[Branch] = []
        self._ids: dict[Branch, int] = {}
        self._extents: list[Extent] = []
        self._forests: dict[tuple[int, ...], Forests] = {}

    def add(self, mutations: int, count: int, children: Iterable[int], holds_root: bool = False) -> int:
        below = tuple(sorted(children))
        is_single = count == 1 and not below and not holds_root
        shared = max(mutations - 1, 0) if is_single and self.sharing == Sharing.MUTATIONS else 0
        branch = Branch(mutations - shared, count, holds_root, below, shared)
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
            mutations, count, holds_root, children, shared = self.shapes[sibling]
            if children or holds_root or shared or (self.shares_coalescences and count > 1):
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

    def forests(self, siblings: Iterable[int]) -> Forests:
        if (key := tuple(siblings)) not in self._forests:
            self._forests[key] = self._count_forests(key)
        return self._forests[key]

    def _count_forests(self, siblings: Iterable[int]) -> Forests:
        """Each sibling has states of its own, and ends in a chain of lone lineages that all of them share."""
        above, alike = 1, defaultdict[tuple[int, int], list[int]](list)
        for sibling in siblings:
            length, count, holds_root, children, shared = self.shapes[sibling]
            states = self.extent(sibling).states
            if holds_root:
                above *= states
                continue
            # A type with shared events to claim joins the chain only as it loses a mutation.
            has_claims = shared > 0 or (self.shares_coalescences and count > len(children) + 1)
            chain = length + (not has_claims)
            is_nested = not children and not shared and (count == 1 or not self.shares_coalescences)
            is_nested &= count <= _LONGEST_NESTED_CHAIN
            alike[chain, -1 if is_nested else sibling].append(states + 1 - chain)
        groups = [(chain, _multisets(own)) for (chain, _), own in sorted(alike.items(), reverse=True)]
        return Forests(*(above * count for count in _ending_in_chains(groups)))

    def vertex_states(self, count: int, siblings: Iterable[int]) -> int:
        """The joint states of a vertex's count and its children."""
        forests, arrived, none_arrived = self.forests(siblings)
        if self.shares_coalescences and count:  # An arrival can claim one of the shared coalescences.
            return forests + arrived + min(arrived, forests * (count - 1))
        return arrived + (forests * count or none_arrived)

    def mean_moves(self, count: int, siblings: Sequence[int], also_arrived: float = 0) -> float:
        """About how many moves a vertex with these children has, over its states."""
        forests, arrived, _ = self.forests(siblings)
        arrivals = also_arrived + arrived / forests
        tracked = 1 + arrivals + min(arrivals, count - 1) if self.shares_coalescences else count + arrivals
        mergers = max(tracked - 1, 0) / 2 if self.largest_merger > 2 else 1 - 1 / max(tracked, 1)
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


def _multisets(sizes: list[int]) -> list[int]:
    """For each j, count the multisets with one member from each of the j largest of these nested sets."""
    counts = [1]
    if min(sizes) == max(sizes):
        for j, size in enumerate(sizes):
            counts.append(counts[-1] * (size + j) // (j + 1))
        return counts
    rising = [1] * max(sizes)
    for size in sorted(sizes, reverse=True):
        rising = _one_more(rising[:size])
        counts.append(rising[0] if size else 0)
    return counts


def _one_more(rising: list[int]) -> list[int]:
    """``rising[x]`` counts the sorted sequences that start at x or above. Put one more member before them."""
    return list(itertools.accumulate(reversed(rising)))[::-1]


def _ending_in_chains(groups: list[tuple[int, list[int]]]) -> Forests:
    """The joint states of groups of siblings, of which those with the longest chains come first.

    A group has the length of its chain, whose state 0 is having arrived, and for each j the number of ways in
    which j of its members are in states of their own.
    """
    apart = sum(chain > _LONGEST_NESTED_CHAIN for chain, _ in groups) if len(groups) > 1 else len(groups)
    states, arrived, none_arrived = _sharing_chains(groups[apart:]) if groups[apart:] else (1, 0, 1)
    for chain, own in groups[:apart]:
        by_members = [(m, ways) for m, ways in enumerate(reversed(own)) if ways]
        more = sum(ways * math.comb(chain + m - 1, m) for m, ways in by_members)
        more_arrived = sum(ways * math.comb(chain + m - 1, m - 1) for m, ways in by_members if m)
        none_arrived *= sum(ways * (math.comb(chain + m - 2, m) if m else 1) for m, ways in by_members)
        states, arrived = states * more, arrived * more + states * more_arrived
    return Forests(states, arrived, none_arrived)


def _sharing_chains(groups: list[tuple[int, list[int]]]) -> Forests:
    rising, arrived = [1] * (groups[0][0] + 1), 0
    for chain, own in groups:
        before, arrived_before = rising[: chain + 1], arrived
        rising = before
        for ways in own[1:]:  # This is Horner's rule, in the number of members that are in the chain.
            arrived += rising[0] + ways * arrived_before
            longer = [*_one_more(rising[:chain]), 0]
            rising = [more + ways * old for more, old in zip(longer, before, strict=True)]
    return Forests(rising[0], arrived, rising[1])
