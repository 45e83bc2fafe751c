"""The system of equations for one genetree under the Bolthausen–Sznitman coalescent.

A *row* is one block of a node chain, with an unknown function of time for each number of lineages. A *term*
feeds a row with the product of an earlier row and a *message*: the one-lineage function of the row that a
neighbour ends in. Every sequence inside an edge counts as a vertex, so a mutation is just an arrival.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from exactgt.exact.node_chains import Blocks, ChainList, NodeChain
from exactgt.genetree import Genetree


class Rows(NamedTuple):
    """Each row depends on earlier rows only."""

    first_state: np.ndarray
    """(rows + 1,): a row's states have 1, 2, ... lineages. A vertex with no lineage yet has an empty row."""
    first_term: np.ndarray
    """(rows + 1,): a row without terms holds a vertex's own sequences at time 0."""
    source: np.ndarray
    message: np.ndarray
    ways: np.ndarray
    roots: np.ndarray
    """The rows in which a history can end."""
    waves: np.ndarray
    """Rows between two consecutive entries do not depend on each other."""


def unit_chains(tree: Genetree) -> list[NodeChain]:
    """The chains of the tree with every edge cut into single mutations. The root's is the last."""
    shared, positions = ChainList(), [0] * len(tree.parents)
    for vertex in reversed(range(len(positions))):
        below = [positions[child] for child in tree.children[vertex]]
        positions[vertex] = shared.add(tree.counts[vertex], min(vertex, 1), below)
        for _ in tree.mutations[vertex][1:]:
            positions[vertex] = shared.add(0, 1, [positions[vertex]])
    return shared.chains


def build_rows(chains: list[NodeChain], rooted: bool) -> Rows:
    """Rows from the leaves to the root and, to sum over all rootings, back to the leaves."""
    builder = _Builder()
    inward: list[np.ndarray] = []
    for chain in chains:
        inward.append(builder.add(chain, [inward[child][-1] for child in chain.children]))
    roots = [inward[-1][-1]]
    from_above: list[list[int]] = [[] for _ in chains]
    for position in () if rooted else reversed(range(len(chains))):
        chain, rows = chains[position], inward[position]
        if from_above[position]:
            messages = [inward[child][-1] for child in chain.children]
            rows = builder.add(chain, messages, from_above[position], rows)
            roots.append(rows[-1])
        # The block that lacks one child counts the ways to choose it, so it serves all children of a shape.
        for child, block in zip(chain.children, _blocks(chain).source[-1], strict=True):
            from_above[child].append(rows[block])
    return builder.finish(roots)


def _blocks(chain: NodeChain) -> Blocks:
    return _small_blocks(chain.count, chain.copies) if chain.block_count <= 8 else chain.blocks()


@lru_cache(256)
def _small_blocks(count: int, copies: tuple[int, ...]) -> Blocks:
    return NodeChain(count, 0, tuple(range(len(copies))), copies).blocks()


class _Builder:
    def __init__(self) -> None:
        self._size = 0
        self._parts: list[tuple[np.ndarray, ...]] = []

    def add(
        self,
        chain: NodeChain,
        messages: list[int],
        from_above: list[int] | None = None,
        inward: np.ndarray | None = None,
    ) -> np.ndarray:
        """Add a row for each block, and return them by block.

        With ``from_above``, these are the blocks in which a parent has arrived too, out of ``inward``.
        """
        lineages, earlier, ways = _blocks(chain)
        order = np.argsort(lineages, kind="stable")
        rows = np.empty(len(order), np.int32)
        rows[order] = np.arange(self._size, self._size + len(order))
        self._size += len(order)
        source = rows[earlier]
        if from_above and inward is not None:
            lineages, messages = lineages + 1, messages + from_above
            source = np.column_stack([source, *[inward] * len(from_above)])
            ways = np.column_stack([ways, np.ones((len(rows), len(from_above)), np.int64)])
        widths, ways = lineages[order], ways[order]
        used = ways > 0
        message = np.array(messages, np.int32)[used.nonzero()[1]]
        starts_wave = np.concatenate([[True], widths[1:] != widths[:-1]])
        self._parts.append(
            (widths, used.sum(axis=1), source[order][used], message, ways[used].astype(np.int32), starts_wave)
        )
        return rows

    def finish(self, roots: list[int]) -> Rows:
        widths, terms, source, message, ways, starts_wave = map(
            np.concatenate, zip(*self._parts, strict=True)
        )
        return Rows(
            first_state=np.append(0, np.cumsum(widths)),
            first_term=np.append(0, np.cumsum(terms)),
            source=source,
            message=message,
            ways=ways,
            roots=np.array(roots),
            waves=np.append(np.flatnonzero(starts_wave), self._size),
        )
