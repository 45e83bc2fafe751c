"""A coalescent tree with branch lengths and mutations."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exactgt.formats.trees.writing import format_newick
from exactgt.genetree import Genetree, Label


@dataclass(frozen=True, repr=False)
class Genealogy:
    """The nodes are the n leaves, and then the mergers in order of time. The last is the root."""

    parents: tuple[int, ...]
    """Each node's parent; −1 for the root."""
    times: tuple[float, ...]
    """Each node's age in coalescent units."""
    mutations: tuple[int, ...]
    """The number of mutations on the branch above each node."""

    @classmethod
    def from_record(cls, record: np.ndarray) -> "Genealogy":
        parents, mutations = (tuple(record[first::3].astype(int).tolist()) for first in (0, 2))
        return cls(parents, tuple(record[1::3].tolist()), mutations)

    @property
    def n(self) -> int:
        return min(self.parents[:-1], default=1)

    @property
    def sites(self) -> int:
        return sum(self.mutations)

    @property
    def tmrca(self) -> float:
        """The time to the most recent common ancestor."""
        return self.times[-1]

    @property
    def branch_lengths(self) -> tuple[float, ...]:
        """The length of the branch above each node but the root."""
        return tuple(
            self.times[parent] - time for parent, time in zip(self.parents[:-1], self.times, strict=False)
        )

    @property
    def total_length(self) -> float:
        return math.fsum(self.branch_lengths)

    @property
    def leaf_names(self) -> tuple[str, ...]:
        return tuple(str(leaf + 1) for leaf in range(self.n))

    def sites_by_branch(self) -> list[list[tuple[Label, float]]]:
        """For each node, the label and the age of each mutation above it, as ``genetree`` labels them.

        A mutation is as likely anywhere on its branch, so each is given its mean age.
        """
        branches: list[list[tuple[Label, float]]] = [[] for _ in self.parents]
        sites = itertools.count(1)
        for node in reversed(range(len(branches) - 1)):
            ages = np.linspace(self.times[self.parents[node]], self.times[node], self.mutations[node] + 2)
            branches[node] = [(next(sites), age) for age in ages[1:-1].tolist()]
        return branches

    def plot(self, path: str | Path | None = None, **options: Any) -> Any:
        """Draw the tree with its mutations. The options are those of ``exactgt.plot.genealogy``."""
        from exactgt.plot.genealogies import genealogy

        return genealogy(self, path, **options)

    def genetree(self) -> Genetree:
        """The sample that the mutations give. Its sequences are named 1, ..., n, as in ``newick``."""
        older: dict[Label, Label] = {}
        youngest = [0] * len(self.parents)
        for node in reversed(range(len(youngest) - 1)):
            youngest[node] = youngest[self.parents[node]]
            for site in range(len(older) + 1, len(older) + 1 + self.mutations[node]):
                older[site], youngest[node] = youngest[node], site
        ages = self.times[: self.n] if any(self.times[: self.n]) else None
        return Genetree.from_ancestry(older, youngest[: self.n], names=self.leaf_names, ages=ages)

    def newick(self) -> str:
        """The tree with its branch lengths, and the leaves named 1, ..., n."""
        return self._newick(list(self.leaf_names))

    def _newick(self, leaves: list[str]) -> str:
        children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents[:-1]):
            children[parent].append(node)
        labels = leaves + [""] * (len(children) - len(leaves))
        return format_newick(len(children) - 1, children, labels, [*map(repr, self.branch_lengths), ""])

    def __repr__(self) -> str:
        return f"<Genealogy: {self.n} sequences, {self.sites} mutations, TMRCA {self.tmrca:.4g}>"
