"""Gene trees without their lengths, which is all that quartets and internode distances need."""

from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

# Each count is a row over the nodes of a batch. At this size the rows stay in the cache, and are long enough
# to hide the cost of calling numpy.
_LEAVES_IN_A_BATCH = 1 << 12


class Topologies(NamedTuple):
    """Trees laid end to end. The leaves are in an order in which those of every clade are adjacent."""

    species: np.ndarray
    """The number of each leaf's species."""
    firsts: np.ndarray
    ends: np.ndarray
    """Inner node v lies above the leaves from ``firsts[v]`` up to ``ends[v]``."""
    parents: np.ndarray
    """The parent of each inner node, as a number among the inner nodes. A root's is -1."""
    roots: np.ndarray
    """The root of each inner node's tree."""

    @classmethod
    def joined(cls, parts: Sequence["Topologies"]) -> "Topologies":
        shifted, leaves, nodes = [], 0, 0
        for species, firsts, ends, parents, roots in parts:
            parents = np.where(parents < 0, -1, parents + nodes)
            shifted.append((species, firsts + leaves, ends + leaves, parents, roots + nodes))
            leaves, nodes = leaves + len(species), nodes + len(firsts)
        return cls(*(np.concatenate(arrays).astype(np.intp) for arrays in zip(*shifted, strict=True)))

    def contracted(self, is_short: np.ndarray) -> "Topologies":
        """The trees without the branches above these inner nodes."""
        if not (gone := is_short & (self.parents >= 0)).any():
            return self
        stand_ins = np.where(gone, self.parents, np.arange(len(gone)))  # These lead to the nearest kept node.
        while gone[stand_ins].any():
            stand_ins = stand_ins[stand_ins]
        numbers = np.append((np.cumsum(~gone) - 1)[stand_ins], -1)  # The last is for the parent of a root.
        firsts, ends, parents, roots = (array[~gone] for array in self[1:])
        return Topologies(self.species, firsts, ends, numbers[parents], numbers[roots])

    def counts_below(self, compare: np.ufunc, columns: np.ndarray, nodes: np.ndarray | slice) -> np.ndarray:
        """By node and column, the leaves below the node for which ``compare(species, column)`` holds."""
        leaves, width = len(self.species), len(columns)
        running = np.zeros((leaves + 1, width + -width % 8), np.min_scalar_type(leaves))
        running[1:, :width] = compare(self.species.astype(np.int16)[:, None], columns.astype(np.int16))
        words = running.view(np.uint64)  # No count overflows, so one addition serves several columns.
        np.cumsum(words, axis=0, out=words)
        counts = running.take(self.ends[nodes], axis=0)
        counts -= running.take(self.firsts[nodes], axis=0)
        return counts[:, :width]

    def inner_branches(self) -> np.ndarray:
        """One node for each inner branch of the unrooted trees, tree by tree.

        The two branches at a root, like those around a node with one child, part the same leaves.
        """
        first, end = self.firsts[self.roots], self.ends[self.roots]
        size = self.ends - self.firsts
        nodes = np.flatnonzero((size > 1) & (size < end - first - 1))
        holds_first = self.firsts == first  # A branch is known by its side without the tree's first leaf.
        low, high = np.where(holds_first, [self.ends, end], [self.firsts, self.ends])[:, nodes]
        return nodes[np.unique(low * (len(self.species) + 1) + high, return_index=True)[1]]

    def are_binary(self) -> bool:
        """Whether every tree resolves all of its quartets."""
        sizes = (self.ends - self.firsts)[self.parents < 0]
        return len(self.inner_branches()) == np.maximum(sizes - 3, 0).sum()


class TopologyFile:
    """Keeps topologies for later passes in a temporary file, so that memory does not grow with the loci."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()

    def add(self, part: Topologies) -> None:
        self._file.write(np.concatenate([[len(part.species), len(part.firsts)], *part], dtype=np.int32).data)

    def batches(self) -> Iterator[Topologies]:
        self._file.seek(0)
        parts, batch_leaves = [], 0
        while header := self._file.read(8):
            leaves, nodes = np.frombuffer(header, np.int32).tolist()
            numbers = np.frombuffer(self._file.read(4 * (leaves + 4 * nodes)), np.int32)
            parts.append(Topologies(numbers[:leaves], *numbers[leaves:].reshape(4, nodes)))
            batch_leaves += leaves
            if batch_leaves > _LEAVES_IN_A_BATCH:
                yield Topologies.joined(parts)
                parts, batch_leaves = [], 0
        if parts:
            yield Topologies.joined(parts)
