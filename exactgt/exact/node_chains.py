"""One small chain of states for each vertex of a genetree.

Back in time a vertex starts with its own sequences. Its lineages merge, and each child arrives as one more
lineage on losing its last mutation. When all have arrived and merged, the vertex loses the mutations on its
own edge one by one; the last loss is its arrival at its parent. A history of the whole sample is one path
through each vertex's chain, interleaved in time.

A *block* says how many children of each shape have arrived, as a mixed-radix number, and a state is a block
with a number of lineages j. The steps into (block, j) are implicit:

- a k-merger from (block, j + k − 1), in C(j + k − 1, k) ways;
- an arrival from (earlier block, j − 1), in as many ways as children of that shape were still to come.

The products of these ways, summed over histories, are the integer factors of the labelled probability p.

The Bolthausen–Sznitman engine and the samplers share these chains, and follow each vertex alone. The engines
in ``table`` and ``dated`` need the joint state of all vertices, so they number their own states.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from exactgt.genetree import Genetree

if TYPE_CHECKING:
    import numpy as np


class Blocks(NamedTuple):
    """A chain's blocks as arrays, for kernels. Block 0 is the start, and arrivals lead to later blocks."""

    lineages: "np.ndarray"
    """(blocks,): the most lineages, which is the vertex's count plus its arrivals. j runs from this to 1."""
    source: "np.ndarray"
    """(blocks, shapes): the block before one child of this shape arrived, or −1 if none has."""
    ways: "np.ndarray"
    """(blocks, shapes): how many children could have been that one, or 0."""


@dataclass(frozen=True)
class NodeChain:
    """The chain shared by all vertices of one shape. Sizes are exact integers, and build nothing."""

    count: int
    """The sequences sampled at the vertex. If 0, block 0 has the one state j = 0."""
    mutations: int
    """The mutations on the edge above."""
    children: tuple[int, ...]
    """The distinct shapes of the children, as positions in the list of chains."""
    copies: tuple[int, ...]
    """The number of children of each of those shapes."""

    @property
    def width(self) -> int:
        """The most lineages that the vertex ever holds."""
        return self.count + sum(self.copies)

    @property
    def block_count(self) -> int:
        return prod(copies + 1 for copies in self.copies)

    @property
    def state_count(self) -> int:
        """The states (block, j), and one more after each mutation."""
        return self.block_count * (self.count + self.width) // 2 + (self.count == 0) + self.mutations

    def blocks(self) -> Blocks:
        """List the blocks. Check ``block_count`` first: it doubles with each child of a new shape."""
        import numpy as np

        copies = np.array(self.copies, np.int64)
        strides = np.cumprod(copies + 1) // (copies + 1)
        block = np.arange(self.block_count)[:, None]
        arrived = block // strides % (copies + 1)
        return Blocks(
            lineages=self.count + arrived.sum(axis=1),
            source=np.where(arrived > 0, block - strides, -1),
            ways=np.where(arrived > 0, copies - arrived + 1, 0),
        )


class ChainList:
    """Distinct chains, children before parents. Several trees or rootings may share one list.

    >>> shared = ChainList()
    >>> shared.add_tree(Genetree.from_paths([(0,), (1, 0), (2, 0)], [3, 1, 1]))
    [1, 0, 0]
    >>> shared.chains[-1]
    NodeChain(count=3, mutations=0, children=(0,), copies=(2,))
    """

    def __init__(self) -> None:
        self.chains: list[NodeChain] = []
        self._positions: dict[tuple[NodeChain, Hashable], int] = {}

    def add(self, count: int, mutations: int, children: Iterable[int], ages: Hashable = ()) -> int:
        """Return the position of a vertex's chain, given the position of each child's.

        Vertices whose sequences have different ``ages`` get different positions.
        """
        shapes = dict(sorted(Counter(children).items()))
        chain = NodeChain(count, mutations, tuple(shapes), tuple(shapes.values()))
        position = self._positions.setdefault((chain, ages), len(self.chains))
        if position == len(self.chains):
            self.chains.append(chain)
        return position

    def add_tree(self, tree: Genetree) -> list[int]:
        """Return the position of each vertex's chain."""
        positions = [0] * len(tree.parents)
        for vertex in reversed(range(len(positions))):
            below = (positions[child] for child in tree.children[vertex])
            positions[vertex] = self.add(tree.counts[vertex], tree.lengths[vertex], below)
        return positions
