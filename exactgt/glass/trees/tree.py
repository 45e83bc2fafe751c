"""Trees with named leaves, as GLASS returns them. Nothing here recurses, so depth is no limit."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactgt.formats.trees.writing import format_newick, newick_name


@dataclass(frozen=True, repr=False)
class Tree:
    """Nodes 0 to n - 1 are the leaves, whose names are sorted. The root's parent is -1."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    lengths: tuple[float, ...]

    @classmethod
    def with_heights(cls, names: Sequence[str], parents: Sequence[int], heights: Sequence[float]) -> "Tree":
        lengths = (heights[up] - heights[node] if up >= 0 else 0.0 for node, up in enumerate(parents))
        return cls(tuple(names), tuple(parents), tuple(lengths))

    @classmethod
    def from_labels(cls, parents: Sequence[int], labels: Mapping[int, str]) -> tuple["Tree", list[int]]:
        """The topology of nodes in any order, given the leaves' labels; and each node's former number."""
        order = sorted(labels, key=labels.__getitem__)
        names = tuple(labels[leaf] for leaf in order)
        order += [node for node in range(len(parents)) if node not in labels]
        number = {node: index for index, node in enumerate(order)} | {-1: -1}
        return cls(names, tuple(number[parents[node]] for node in order), (0.0,) * len(order)), order

    @cached_property
    def children(self) -> list[list[int]]:
        """Each node's children, in the order of their first leaves."""
        children: list[list[int]] = [[] for _ in self.parents]
        for node in range(len(self.names)):
            while (parent := self.parents[node]) >= 0:
                children[parent].append(node)
                if len(children[parent]) > 1:
                    break
                node = parent
        return children

    @cached_property
    def preorder(self) -> list[int]:
        order, stack = [], [self.parents.index(-1)]
        while stack:
            order.append(stack.pop())
            stack.extend(reversed(self.children[order[-1]]))
        return order

    @cached_property
    def leaf_order(self) -> list[int]:
        """The leaves in preorder, in which those of every clade are adjacent."""
        return [node for node in self.preorder if not self.children[node]]

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """Where each node's leaves begin and end in ``leaf_order``."""
        spans = [(0, 0)] * len(self.parents)
        for place, leaf in enumerate(self.leaf_order):
            spans[leaf] = place, place + 1
        for node in reversed(self.preorder):
            if below := self.children[node]:
                spans[node] = spans[below[0]][0], spans[below[-1]][1]
        return spans

    @cached_property
    def depths(self) -> np.ndarray:
        """The length of each node's path from the root."""
        depths = np.zeros(len(self.parents))
        for node in self.preorder[1:]:
            depths[node] = depths[self.parents[node]] + self.lengths[node]
        return depths

    def clade(self, node: int) -> tuple[str, ...]:
        """The sorted names of the leaves below a node."""
        return tuple(self.names[leaf] for leaf in sorted(self.leaf_order[slice(*self.spans[node])]))

    def splits(self) -> dict[int, int]:
        """The node below each inner branch of the unrooted tree, by a key that all rootings share.

        The key has a bit for each leaf on the side without the first. Of a root's two branches, which are
        one when unrooted, the node with the lower number stands for both.
        """
        everyone, below = (1 << len(self.names)) - 1, dict[int, int]()
        for node in reversed(self.preorder):
            below[node] = sum(below[child] for child in self.children[node]) or 1 << node
        inner = (
            node for node in sorted(below, reverse=True) if 1 < below[node].bit_count() < len(self.names) - 1
        )
        return {below[node] ^ everyone if below[node] & 1 else below[node]: node for node in inner}

    def clades(self) -> set[frozenset[str]]:
        """The species below each inner node."""
        return {frozenset(self.clade(node)) for node in self.preorder if self.children[node]}

    def newick(self, *, lengths: bool = True, labels: Mapping[int, str] | None = None) -> str:
        """Equal trees give equal text. ``labels`` go on inner nodes, and a length that is NaN is left out."""
        texts = [*map(newick_name, self.names), *[""] * (len(self.parents) - len(self.names))]
        for node, label in (labels or {}).items():
            texts[node] = label
        if lengths:
            for node, (parent, length) in enumerate(zip(self.parents, self.lengths, strict=True)):
                if parent >= 0 and not math.isnan(length):
                    texts[node] += f":{length:.12g}"
        return format_newick(self.parents.index(-1), self.children, texts)

    def __repr__(self) -> str:
        return f"Tree({self.newick()!r})"

    def contracted(self, tolerances: Sequence[float]) -> "Tree":
        """Remove each inner branch that is no longer than its tolerance, keeping the leaves' depths."""
        parents, lengths, gone = list(self.parents), list(self.lengths), set[int]()
        for node in self.preorder[1:]:
            if self.children[node] and self.lengths[node] <= tolerances[node]:
                gone.add(node)
            if (parent := parents[node]) in gone:
                parents[node], lengths[node] = parents[parent], lengths[node] + lengths[parent]
        kept = [node for node in range(len(parents)) if node not in gone]
        place = {node: index for index, node in enumerate(kept)} | {-1: -1}
        return Tree(
            self.names, tuple(place[parents[node]] for node in kept), tuple(lengths[node] for node in kept)
        )

    def unrooted(self) -> "Tree":
        """The form that all rootings of the tree share: hung from the node beside the first leaf."""
        return self._hung_beside(0) if len(self.names) > 2 else self

    def centred(self) -> "Tree":
        """The unrooted tree, hung from a node none of whose subtrees holds over half of the leaves."""
        tree = self.unrooted()
        heavy = (
            node for node in reversed(tree.preorder) if 2 * len(range(*tree.spans[node])) > len(self.names)
        )
        return tree._turned(next(heavy))

    def rooted_at(self, outgroup: Collection[str]) -> "Tree | None":
        """Put the root halfway along the branch that parts the outgroup from the rest, if one can."""
        if len(self.names) == 2:
            return self
        tree = self._hung_beside(next(leaf for leaf, name in enumerate(self.names) if name not in outgroup))
        outside, leaves = [0] * len(tree.parents), [0] * len(tree.parents)
        for node in reversed(tree.preorder):
            below = tree.children[node]
            leaves[node] = sum(leaves[child] for child in below) or 1
            outside[node] = sum(outside[child] for child in below) if below else tree.names[node] in outgroup
        fork = next(node for node in reversed(tree.preorder) if outside[node] == len(outgroup))
        parents, lengths, root = [*tree.parents, -1], [*tree.lengths, 0.0], len(tree.parents)
        if leaves[fork] == len(outgroup):
            parents[root], parents[fork] = parents[fork], root
            lengths[root] = lengths[fork] = lengths[fork] / 2
            return Tree(self.names, tuple(parents), tuple(lengths))._turned(root)
        if any(0 < outside[child] < leaves[child] for child in tree.children[fork]):
            return None
        return tree._turned(fork)  # The outgroup's members meet in a polytomy, which becomes the root.

    def _hung_beside(self, leaf: int) -> "Tree":
        """Hang the tree from a leaf's neighbour, joining the branches of a root that has only two."""
        root, parents, lengths = self.preorder[0], list(self.parents), list(self.lengths)
        if len(self.children[root]) == 2:
            lower, upper = sorted(self.children[root])
            parents[lower], parents[upper] = upper, -1
            lengths[lower] += lengths[upper]
            del parents[root], lengths[root]
            parents = [parent - (parent > root) for parent in parents]
        return Tree(self.names, tuple(parents), tuple(lengths))._turned(parents[leaf])

    def _turned(self, node: int) -> "Tree":
        """Reverse the path from an inner node to the root."""
        parents, lengths = list(self.parents), list(self.lengths)
        parents[node], lengths[node] = -1, 0.0
        while (above := self.parents[node]) >= 0:
            parents[above], lengths[above] = node, self.lengths[node]
            node = above
        return Tree(self.names, tuple(parents), tuple(lengths))
