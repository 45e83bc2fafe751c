"""A genetree as nodes, each with a small chain of states that the kernels address by arithmetic.

A node is a vertex seen from the root, with the edge above it. An unrooted tree has a node for each end of
each edge, and a root node for each rooting. A node's state is how many children of each group have arrived
(a number in mixed radix, the code) and how many lineages it has lost to mergers. Its row in the table is
``row + code * width + lost``, and the states on its edge follow the last of those.

A group holds equivalent children. Where that leaves too many states, similar children share a group too.
Such a mixed group has four more rows for each member; see ``mixed``.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from exactgt.genetree import AnyGenetree, Genetree

NODE = np.dtype(
    [(name, np.int64) for name in ("row", "count", "width", "codes", "edge", "first", "end", "place", "hub")]
)
GROUP = np.dtype([(name, np.int64) for name in ("size", "stride", "first", "slots")])
MEMBER = np.dtype([(name, np.int64) for name in ("node", "mutations", "row")])

# What one node may take, over all bins, before its children are put in mixed groups.
_MOST_STEPS, _MOST_ROWS = 2e7, 2e6
_UNROOTED_SHARE = 0.25


class Forest(NamedTuple):
    nodes: np.ndarray
    """Children come first. A root has no ``edge``. ``first`` and ``end`` bound a node's groups.
    ``hub`` numbers the vertices that have mixed groups, and is −1 at the others."""
    groups: np.ndarray
    """``first`` is the first member, and ``slots`` the first row of a mixed group, or else −1."""
    members: np.ndarray
    """A child, the mutations between it and its parent, and its row when only one of them is left."""
    places: np.ndarray
    """From a node's ``place``: its sequence, then the sites on its edge, as indices of ``(0, *labels)``."""
    vertices: np.ndarray
    """For each of the places, the vertex that its node's lineages start from; −1 inside an edge."""
    distinct: np.ndarray
    """The nodes that own their rows. The others share those of an equivalent node."""
    roots: np.ndarray
    rows: int
    steps: float
    """About how many steps lead into all the rows together."""


class _Child(NamedTuple):
    shape: tuple[int, int]
    """The node's shape, and the mutations above it."""
    age: float
    """A rough measure of when it arrives, by which similar children are told."""
    node: int


def vertex_widths(tree: AnyGenetree) -> np.ndarray:
    """The most lineages that each vertex can hold, with the root wherever it may be."""
    reference = tree if isinstance(tree, Genetree) else tree.reference
    widths = np.add(reference.counts, [len(children) for children in reference.children])
    widths[1:] += reference is not tree
    return widths


def build_forest(tree: AnyGenetree, largest_merger: int, bins: int) -> Forest:
    """Lay out the chains of a tree, or of all the rootings of an unrooted one."""
    rooted = isinstance(tree, Genetree)
    reference = tree if isinstance(tree, Genetree) else tree.reference
    index = {label: place for place, label in enumerate(reference.labels, 1)}
    edges = [[index[label] for label in edge] for edge in reference.mutations]
    places = [edge[-1] if edge else 0 for edge in edges]
    builder = _Builder(reference.counts, largest_merger, (1 if rooted else _UNROOTED_SHARE) / bins)
    down: dict[int, int] = {}
    up: dict[int, int] = {}

    def neighbours(vertex: int) -> Iterator[tuple[int, int]]:
        yield from ((down[child], len(edges[child])) for child in reference.children[vertex])
        if vertex in up:
            yield up[vertex], len(edges[vertex])

    for vertex in reversed(range(len(edges))):
        below = list(neighbours(vertex))
        down[vertex] = builder.add(vertex, below, places[vertex], edges[vertex][::-1])
    for vertex, parent in enumerate(reference.parents):
        if vertex and not rooted:
            others = [child for child in neighbours(parent) if child[0] != down[vertex]]
            edge = edges[vertex]
            up[vertex] = builder.add(parent, others, places[parent], edge)
            builder.add(vertex, list(neighbours(vertex)), places[vertex], [])
            for older, place in enumerate(edge[:-1], 1):
                builder.add(-1, [(up[vertex], older), (down[vertex], len(edge) - older)], place, [])
    return builder.forest()


class _Builder:
    def __init__(self, counts: Sequence[int], largest_merger: int, share: float) -> None:
        self._counts, self._largest_merger, self._share = counts, largest_merger, share
        self._nodes: list[tuple[int, ...]] = []
        self._groups: list[tuple[int, ...]] = []
        self._members: list[tuple[int, ...]] = []
        self._places: list[int] = []
        self._vertices: list[int] = []
        self._summaries: list[tuple[int, float, int]] = []  # shape, age, and the row that ends its mergers
        self._first_rows: dict[object, int] = {}
        self._distinct: list[int] = []
        self._hubs: dict[int, int] = {}
        self._rows, self._steps = 0, 0.0

    def add(self, vertex: int, below: Sequence[tuple[int, int]], place: int, edge: list[int]) -> int:
        """Add a node, given its children as (node, mutations), and the sites on its edge, youngest first."""
        children = sorted(
            _Child((self._summaries[node][0], length), self._summaries[node][1] + length, node)
            for node, length in below
        )
        count = self._counts[vertex] if vertex >= 0 else 0
        width = count + len(children)
        merger_steps = min(self._largest_merger - 1, width / 2)
        most_rows = self._share * min(_MOST_ROWS, _MOST_STEPS / (merger_steps + 10))
        groups = _group_children(children, most_rows / width)
        codes = math.prod(len(group) + 1 for group in groups)
        key = (count, len(edge), tuple(child.shape for child in children))
        row = self._first_rows.setdefault(key, self._rows)
        free, stride, first_group, hub = row + codes * width + len(edge), 1, len(self._groups), -1
        for group in groups:
            mixed = len({child.shape for child in group}) > 1
            hub = self._hubs.setdefault(place, len(self._hubs)) if mixed else hub
            self._groups.append((len(group), stride, len(self._members), free if mixed else -1))
            self._members += [
                (child.node, child.shape[1], self._summaries[child.node][2] + child.shape[1] - 1)
                for child in group
            ]
            free, stride = free + 4 * len(group) * mixed, stride * (len(group) + 1)
        if row == self._rows:
            self._distinct.append(len(self._nodes))
            self._rows = free
            self._steps += codes * width * (merger_steps + len(groups)) + len(edge)
        self._nodes.append(
            (row, count, width, codes, len(edge), first_group, len(self._groups), len(self._places), hub)
        )
        self._places += [place, *edge]
        self._vertices += [vertex] * (1 + len(edge))
        age = max((child.age for child in children), default=0) + math.log(width)
        self._summaries.append((row, age, row + codes * width - 1))
        return len(self._nodes) - 1

    def forest(self) -> Forest:
        nodes = np.array(self._nodes, NODE)
        return Forest(
            nodes,
            np.array(self._groups, GROUP),
            np.array(self._members, MEMBER),
            np.array(self._places, np.int32),
            np.array(self._vertices, np.int32),
            np.array(self._distinct),
            np.flatnonzero(nodes["edge"] == 0),
            self._rows,
            self._steps,
        )


def _group_children(children: list[_Child], most_codes: float) -> list[list[_Child]]:
    """Group equivalent children, then join the groups nearest in age until the codes are few enough."""
    groups = [list(equal) for _, equal in groupby(children, lambda child: child.shape)]
    groups.sort(key=lambda group: group[0].age)
    while len(groups) > 1 and math.prod(len(group) + 1 for group in groups) > most_codes:
        sizes = np.array([len(group) for group in groups])
        ages = np.array([sum(math.sqrt(child.age) for child in group) for group in groups]) / sizes
        nearest = int(np.argmin(np.diff(ages) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])))
        groups[nearest] += groups.pop(nearest + 1)
    return groups
