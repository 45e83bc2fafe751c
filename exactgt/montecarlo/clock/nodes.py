"""The chains of ``exact.node_chains``, laid out as rows of one table for the kernels.

A node is a vertex seen from a root, with the edge above it. Its state is how many children of each group have
arrived (a number in mixed radix, the block) and how many lineages it has lost to mergers. That state's row is
``row + block * width + lost``. The rows from ``edge_row`` on count the mutations that it has lost after that.

A group holds children of one shape. Where that leaves too many blocks, similar children share a group too.
Such a mixed group has rows of its own; see ``mixed``.

An unrooted tree has a root node for each rooting. A vertex seen from one of its children is its root node
before that child has arrived, so it borrows that node's rows.
"""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from exactgt.exact.node_chains import ChainList
from exactgt.genetree import AnyGenetree
from exactgt.genetree.ages import AgeCounts
from exactgt.montecarlo.places import allowed_roots, edge_places, vertex_places, vertex_widths
from exactgt.runtime.costs import Work

_NODE_FIELDS = "row", "count", "width", "blocks", "first", "end", "hub", "absent", "edge_row", "edge", "place"
NODE = np.dtype([(name, np.int64) for name in _NODE_FIELDS])
GROUP = np.dtype([(name, np.int64) for name in ("size", "stride", "first", "mixed_row")])
MEMBER = np.dtype([(name, np.int64) for name in ("node", "mutations", "row")])

MIXED_ROWS = 5
"""The rows that a mixed group has for each member."""


class Forest(NamedTuple):
    nodes: np.ndarray
    """Children come first, and a root has no ``edge``. ``first`` and ``end`` bound a node's groups.
    ``hub`` numbers the vertices that have mixed groups, and is −1 at the others.
    ``absent`` is the member that a borrowing node does without, or else −1."""
    groups: np.ndarray
    """``first`` is the first member, and ``mixed_row`` the first row of a mixed group, or else −1."""
    members: np.ndarray
    """A child, the mutations between it and its parent, and its row when only one of them is left."""
    places: np.ndarray
    """From a node's ``place``: its sequence, then the sites on its edge, as indices of ``(0, *labels)``."""
    fills: np.ndarray
    """For each node, whether it is the first to use its chain's rows, and whether the first to use its
    edge's."""
    roots: np.ndarray
    rows: int
    work: Work
    """What it takes to fill all the rows at one time."""

    @property
    def hubs(self) -> int:
        return int(self.nodes["hub"].max()) + 1

    @property
    def mixed_children(self) -> int:
        """How many children share mixed groups, which is what makes a table noisy."""
        mixed = self.groups[self.groups["mixed_row"] >= 0]
        return int(mixed["size"][np.unique(mixed["mixed_row"], return_index=True)[1]].sum())

    def root_chances(self, table: np.ndarray) -> tuple[np.ndarray, float]:
        """Each root's share of the weight in a filled table of logs, and the log of the whole."""
        roots = self.nodes[self.roots]
        logs = table[roots["row"] + roots["blocks"] * roots["width"] - 1, -1]
        weights = np.exp(logs - logs.max())
        return weights / weights.sum(), float(logs.max() + np.log(weights.sum()))


class _Child(NamedTuple):
    age: float
    """A rough measure of when it arrives, by which similar children are told."""
    shape: int
    mutations: int
    node: int


def build_forest(tree: AnyGenetree, largest_merger: int, most_seconds: float, pace: float = 0.0) -> Forest:
    """Lay out the chains of a tree, or of all the rootings of an unrooted one.

    Children share mixed groups wherever their parent would otherwise take longer than this to fill at one
    time. ``pace`` is the number of mutations on a lineage in one unit of a dated sample's ages.
    """
    reference, allowed = tree.reference, allowed_roots(tree)
    samples, edges, places = reference.counts_by_age, edge_places(reference), vertex_places(reference)
    # Towards each neighbour: the sites on the way, and the sequences between them.
    ways: list[dict[int, tuple[list[int], list[int]]]] = [{} for _ in edges]
    for vertex, parent in enumerate(reference.parents[1:], 1):
        ways[parent][vertex] = edges[vertex], edges[vertex][:-1]
        ways[vertex][parent] = edges[vertex][::-1], edges[vertex][-2::-1]
    centre = 0 if reference is tree else int(vertex_widths(tree).argmax())
    outwards, inner = [centre], {centre: -1}
    for vertex in outwards:
        beyond = [neighbour for neighbour in ways[vertex] if neighbour != inner[vertex]]
        inner |= dict.fromkeys(beyond, vertex)
        outwards += beyond

    builder = _ForestBuilder(largest_merger, most_seconds, pace)
    seen_from: dict[tuple[int, int], int] = {}  # The node of a vertex whose parent is the second vertex.

    def add(vertex: int, parent: int) -> int:
        below = [
            (seen_from[each, vertex], len(way[0])) for each, way in ways[vertex].items() if each != parent
        ]
        return builder.add(
            samples[vertex], below, places[vertex], ways[vertex][parent][0] if parent >= 0 else []
        )

    for vertex in outwards[:0:-1]:
        seen_from[vertex, inner[vertex]] = add(vertex, inner[vertex])
    for vertex in outwards[:1] if reference is tree else outwards:
        root = add(vertex, -1)
        for child, (sites, between) in ways[vertex].items() if reference is not tree else ():
            if child != inner[vertex]:
                down = seen_from[child, vertex]
                up = seen_from[vertex, child] = builder.borrow(root, down, places[vertex], sites)
                for passed, place in enumerate(between, 1):
                    if allowed[place]:
                        builder.add((), [(up, passed), (down, len(sites) - passed)], place, [])
    return builder.forest(allowed)


class _ForestBuilder:
    def __init__(self, largest_merger: int, most_seconds: float, pace: float) -> None:
        self._largest_merger, self._most_seconds, self._chains = largest_merger, most_seconds, ChainList()
        self._pace = pace
        self._nodes: list[tuple[int, ...]] = []
        self._samples: list[AgeCounts] = []
        self._groups: list[tuple[int, ...]] = []
        self._members: list[tuple[int, ...]] = []
        self._places: list[int] = []
        self._fills: list[tuple[bool, bool]] = []
        self._children: list[list[_Child]] = []
        self._chain_rows: dict[int, int] = {}
        self._edge_rows: dict[int, int] = {}
        self._hubs: dict[int, int] = {}
        self._summaries: list[tuple[float, tuple[int, ...], int, int]] = []  # Age, shapes, count, edge_row.
        self._rows, self._cells, self._terms = 0, 0, 0.0

    def add(self, sample: AgeCounts, below: Sequence[tuple[int, int]], place: int, sites: list[int]) -> int:
        """Add a node, given its children as (node, mutations), and the sites on its edge, youngest first."""
        children = sorted(self._child(*pair) for pair in below)
        count = sum(number for _, number in sample)
        width = count + len(children)
        block = (count + width) / 2 * Work(reach_cell=1, reach_term=min(self._largest_merger, width / 2) + 16)
        groups = _group_children(children, self._most_seconds / block.seconds)
        blocks = math.prod(len(group) + 1 for group in groups)
        shape = self._chains.add(count, min(len(sites), 1), (child.shape for child in children), sample)
        row = self._chain_rows.setdefault(shape, self._rows)
        free, stride, first, hub = row + blocks * width, 1, len(self._groups), -1
        for group in groups:
            mixed = len({child.shape for child in group}) > 1
            hub = self._hubs.setdefault(place, len(self._hubs)) if mixed else hub
            self._groups.append((len(group), stride, len(self._members), free if mixed else -1))
            self._members += [
                (child.node, child.mutations, self._summaries[child.node][3] + child.mutations - 1)
                for child in group
            ]
            free, stride = free + MIXED_ROWS * len(group) * mixed, stride * (len(group) + 1)
        if is_first := row == self._rows:
            cells = blocks * (count + width) // 2
            self._rows, self._cells = free, self._cells + cells
            self._terms += cells * (min(self._largest_merger - 1, width / 2) + 4 * len(groups))
        chain = row, count, width, blocks, first, len(self._groups), hub, -1
        return self._finish(chain, is_first, sample, children, place, sites)

    def borrow(self, root: int, absent: int, place: int, sites: list[int]) -> int:
        """Add the node that is a root node without one of its children."""
        chain, children = self._nodes[root][:7], self._children[root]
        first_member = self._groups[chain[4]][2]
        member = first_member + [child.node for child in children].index(absent)
        others = [child for child in children if child.node != absent]
        return self._finish((*chain, member), False, self._samples[root], others, place, sites)

    def _child(self, node: int, mutations: int) -> _Child:
        age, shapes, count, _ = self._summaries[node]
        shape = self._chains.add(count, mutations, shapes, self._samples[node])
        return _Child(age + mutations, shape, mutations, node)

    def _finish(
        self,
        chain: tuple[int, ...],
        is_first: bool,
        sample: AgeCounts,
        children: list[_Child],
        place: int,
        sites: list[int],
    ) -> int:
        count, shapes = chain[1], tuple(child.shape for child in children)
        edge_row = self._edge_rows.setdefault(self._chains.add(count, len(sites), shapes, sample), self._rows)
        if is_first_edge := bool(sites) and edge_row == self._rows:
            self._rows, self._cells = self._rows + len(sites), self._cells + len(sites)
        self._nodes.append((*chain, edge_row, len(sites), len(self._places)))
        self._fills.append((is_first, is_first_edge))
        self._places += [place, *sites]
        self._children.append(children)
        self._samples.append(sample)
        age = max([self._pace * sample[-1][0] if sample else 0, *(child.age for child in children)])
        age += math.log(count + len(children))
        self._summaries.append((age, shapes, count, edge_row))
        return len(self._nodes) - 1

    def forest(self, allowed: np.ndarray) -> Forest:
        nodes, places = np.array(self._nodes, NODE), np.array(self._places, np.int32)
        return Forest(
            nodes,
            np.array(self._groups, GROUP),
            np.array(self._members, MEMBER),
            places,
            np.array(self._fills),
            np.flatnonzero((nodes["edge"] == 0) & allowed[places[nodes["place"]]]),
            self._rows,
            Work(reach_cell=self._cells, reach_term=self._terms),
        )


def _group_children(children: list[_Child], most_blocks: float) -> list[list[_Child]]:
    """Group children of one shape, then join the groups nearest in age until the blocks are few enough."""
    groups = [list(equal) for _, equal in groupby(children, lambda child: child.shape)]
    while len(groups) > 1 and math.prod(len(group) + 1 for group in groups) > most_blocks:
        sizes = np.array([len(group) for group in groups])
        # A Poisson count has about the same spread at any mean on the scale of its square root.
        ages = np.array([sum(math.sqrt(child.age) for child in group) for group in groups]) / sizes
        nearest = int(np.argmin(np.diff(ages) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])))
        groups[nearest] += groups.pop(nearest + 1)
    return groups
