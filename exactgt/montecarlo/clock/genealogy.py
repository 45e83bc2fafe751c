"""A history with times as a tree of linked nodes, which Metropolis moves can change.

Nodes 0 to n − 1 are the sequences, and the others are mergers. Mutations are only counted on their branches:
m of them on a branch of length d weigh d^m / m!. So a long edge costs no more than a short one.

A place is a sequence of the genetree, sampled or not, as in ``Histories``. The mutations on a branch lead
from the place of its node to that of its parent.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.places import allowed_roots, edge_places, vertex_places
from exactgt.runtime.jit import kernel

NONE = -1

_LINKS = "parent", "first_child", "next", "previous", "size", "place", "mutations", "cell"
_NUMBERS = "time", "elapsed", "log_speed", "fraction", "saved_time"
GENEALOGY_NODE = np.dtype([*((name, np.int64) for name in _LINKS), *((name, float) for name in _NUMBERS)])
"""``size`` counts a node's children, and ``next`` and ``previous`` are its siblings. The rest follows from
its time: ∫ν dt, log ν and its position on the grid."""


class PlaceTree(NamedTuple):
    """The places of the reference rooting."""

    above: np.ndarray
    depths: np.ndarray
    of_sequences: np.ndarray
    may_be_root: np.ndarray

    @classmethod
    def of(cls, tree: AnyGenetree) -> "PlaceTree":
        reference = tree.reference
        edges, (above, depths) = edge_places(reference), np.zeros((2, tree.sites + 1), np.int64)
        places = vertex_places(reference)
        for edge, parent in zip(edges[1:], reference.parents[1:], strict=True):
            above[edge] = [places[parent], *edge[:-1]]
            depths[edge] = depths[places[parent]] + np.arange(1, len(edge) + 1)
        return cls(above, depths, np.repeat(places, reference.counts), allowed_roots(tree))


@kernel(_nrt=False)
def link(nodes: np.ndarray, child: int, parent: int) -> None:
    nodes[child]["parent"] = parent
    if parent != NONE:
        sibling = nodes[parent]["first_child"]
        nodes[child]["next"], nodes[child]["previous"], nodes[parent]["first_child"] = sibling, NONE, child
        nodes[parent]["size"] += 1
        if sibling != NONE:
            nodes[sibling]["previous"] = child


@kernel(_nrt=False)
def unlink(nodes: np.ndarray, child: int) -> None:
    parent, previous, following = nodes[child]["parent"], nodes[child]["previous"], nodes[child]["next"]
    nodes[child]["parent"] = NONE
    if parent != NONE:
        nodes[parent]["size"] -= 1
        if previous == NONE:
            nodes[parent]["first_child"] = following
        else:
            nodes[previous]["next"] = following
        if following != NONE:
            nodes[following]["previous"] = previous


@kernel(_nrt=False)
def log_branch(nodes: np.ndarray, node: int) -> float:
    """m log d for the branch above a node."""
    mutations = nodes[node]["mutations"]
    return (
        mutations * math.log(nodes[nodes[node]["parent"]]["time"] - nodes[node]["time"]) if mutations else 0.0
    )


@kernel(_nrt=False)
def sort_mergers(nodes: np.ndarray, order: np.ndarray, mergers: int) -> None:
    """Put the first nodes of ``order`` back in the order of their times, which few have left."""
    for index in range(1, mergers):
        moved, i = order[index], index
        while i and nodes[order[i - 1]]["time"] > nodes[moved]["time"]:
            order[i] = order[i - 1]
            i -= 1
        order[i] = moved


@kernel(_nrt=False)
def walk(places: PlaceTree, start: int, end: int, steps: int, path: np.ndarray) -> None:
    """Write the places from one to another, which are this many mutations apart."""
    first, last = 0, steps
    path[first], path[last] = start, end
    while last - first > 1:
        if places.depths[path[first]] >= places.depths[path[last]]:
            path[first + 1], first = places.above[path[first]], first + 1
        else:
            path[last - 1], last = places.above[path[last]], last - 1


@kernel()
def read_history(
    nodes: np.ndarray, order: np.ndarray, places: PlaceTree, sizes: np.ndarray, where: np.ndarray,
    times: np.ndarray, root: int, rng: np.random.Generator,
) -> int:  # fmt: skip
    """Replay a history, with each merger taking a random set of the lineages at its place.

    ``order`` gets the mergers by time, and then the unused nodes. Returns the number of mergers.
    """
    n = len(places.of_sequences)
    lineages, now_at = np.arange(n), places.of_sequences.copy()
    towards_root = np.zeros(len(places.above), np.bool_)
    for index in range(len(nodes)):
        node = nodes[index]
        node["parent"], node["first_child"], node["size"], node["mutations"] = NONE, NONE, 0, 0
        node["time"], node["place"] = 0.0, now_at[index] if index < n else NONE
    for index in range(n - 1):
        order[index] = n + index
    while root:
        towards_root[root], root = True, places.above[root]
    alive, mergers = n, 0
    for e in range(len(sizes)):
        place = where[e]
        if sizes[e] == 1:  # The one lineage on the far side of the site from the root crosses it.
            start, end = (places.above[place], place) if towards_root[place] else (place, places.above[place])
            i = 0
            while now_at[i] != start:
                i += 1
            now_at[i] = end
            nodes[lineages[i]]["mutations"] += 1
        elif sizes[e] > 1:
            merger, here, kept = n + mergers, 0, 0
            nodes[merger]["time"], nodes[merger]["place"] = times[e], place
            for i in range(alive):
                here += now_at[i] == place
            for i in range(alive):
                is_here = now_at[i] == place
                if is_here and rng.random() * here < sizes[e] - nodes[merger]["size"]:
                    link(nodes, lineages[i], merger)
                else:
                    lineages[kept], now_at[kept], kept = lineages[i], now_at[i], kept + 1
                here -= is_here
            lineages[kept], now_at[kept], alive, mergers = merger, place, kept + 1, mergers + 1
    return mergers


@kernel(_nrt=False)
def write_history(
    nodes: np.ndarray, places: PlaceTree, path: np.ndarray, sizes: np.ndarray, where: np.ndarray,
    times: np.ndarray, rng: np.random.Generator,
) -> None:  # fmt: skip
    """List the events in no order, with the mutations spread uniformly over their branches."""
    e = 0
    for index in range(len(nodes)):
        node = nodes[index]
        if node["size"]:
            sizes[e], where[e], times[e], e = node["size"], node["place"], node["time"], e + 1
        mutations = node["mutations"]
        if mutations:
            parent = nodes[node["parent"]]
            walk(places, node["place"], parent["place"], mutations, path)
            total = 0.0
            for i in range(mutations):  # Sums of exponentials, over one more such sum, are sorted uniforms.
                total += rng.standard_exponential()
                lower = path[i] if places.depths[path[i]] > places.depths[path[i + 1]] else path[i + 1]
                sizes[e + i], where[e + i], times[e + i] = 1, lower, total
            scale = (parent["time"] - node["time"]) / (total + rng.standard_exponential())
            for i in range(mutations):
                times[e + i] = node["time"] + scale * times[e + i]
            e += mutations
    for rest in range(e, len(sizes)):
        sizes[rest], where[rest], times[rest] = 0, 0, math.inf
