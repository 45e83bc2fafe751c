"""The user's own phylogeny, in place of a search."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactgt.alignment.search import Edges
from exactgt.alignment.sequences import Alignment, possible_alleles
from exactgt.errors import InputError, listing, plural


@dataclass(frozen=True)
class GivenTree:
    """A tree of any shape, whose branch lengths and root play no part."""

    name: str
    parents: Sequence[int]
    """Parents come before their children, and the root's is −1."""
    leaves: Mapping[int, str]

    def leaves_named(self, name: str) -> list[int]:
        """Tree programs rewrite spaces and punctuation, so those may differ if no leaf has the very name."""
        return self._by_label.get((name, True)) or self._by_label.get((_loosely(name), False), [])

    @cached_property
    def _by_label(self) -> dict[tuple[str, bool], list[int]]:
        """The leaves by their label, and by whether it is spelled exactly."""
        leaves: dict[tuple[str, bool], list[int]] = {}
        for node, label in self.leaves.items():
            for key in ((label, True), (_loosely(label), False)) if label else ():
                leaves.setdefault(key, []).append(node)
        return leaves

    def leaves_of(self, alignment: Alignment) -> list[int]:
        """The leaf of each row."""
        if not alignment.names:
            raise InputError("--tree finds the sequences by name, but the records have no names")
        found = [
            self.leaves_named(name) or self.leaves_named(title)
            for name, title in zip(alignment.names, alignment.titles or alignment.names, strict=True)
        ]
        if absent := [name for name, nodes in zip(alignment.names, found, strict=True) if not nodes]:
            raise InputError(
                f"{self.name} lacks {plural(len(absent), 'sequence')}: {listing(absent, 8)}. Its leaves are "
                f"{listing(list(self.leaves.values()), 4)}; rename them, or use --exclude"
            )
        if twice := [name for name, nodes in zip(alignment.names, found, strict=True) if len(nodes) > 1]:
            raise InputError(f"{self.name} has more than one leaf for {listing(twice, 8)}")
        first_rows: dict[int, int] = {}
        for row, (leaf,) in enumerate(found):
            first = first_rows.setdefault(leaf, row)
            if first != row and not np.bitwise_and(*possible_alleles(alignment.codes[[first, row]])).all():
                raise InputError(
                    f"{self.name} has one leaf, {self.leaves[leaf]}, for the different sequences "
                    f"{alignment.name_of(first)} and {alignment.name_of(row)}; each needs a leaf of its own"
                )
        return [leaf for (leaf,) in found]

    def edges(self, leaves: Sequence[int], haplotypes: Sequence[int]) -> Edges:
        """The part of the tree that joins these leaves, with each row's haplotype hung on its leaf."""
        first_node, kept = max(haplotypes) + 1, set(leaves)
        edges = [(haplotype, first_node + leaf) for haplotype, leaf in zip(haplotypes, leaves, strict=True)]
        for node in range(len(self.parents) - 1, 0, -1):
            if node in kept:
                kept.add(self.parents[node])
                edges.append((first_node + node, first_node + self.parents[node]))
        return sorted(set(edges))


def _loosely(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.strip()).casefold()
