"""Independent loci, with equivalent genetrees counted together."""

import hashlib
import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree, Genetree, as_loci
from exactgt.genetree.conventions import checked_convention, convention_divisor
from exactgt.runtime.choices import derived_seed

Design = Counter[tuple[int, bool]]
"""The number of loci of each sample size, rooted or not."""


@dataclass(frozen=True)
class Dataset:
    trees: tuple[AnyGenetree, ...]
    convention: str
    copies: dict[AnyGenetree, int]
    """How many of the trees each canonical form stands for. Single sequences, being certain, are left out."""

    @classmethod
    def of(cls, tree: AnyGenetree | Iterable[AnyGenetree], convention: str = "ordered") -> "Dataset":
        trees = tuple(as_loci(tree))
        copies = Counter(each.canonical() for each in trees if each.n > 1)
        return cls(trees, checked_convention(convention), copies)

    @property
    def sites(self) -> int:
        return sum(tree.sites for tree in self.trees)

    @property
    def largest_sample(self) -> int:
        return max(tree.n for tree in self.trees)

    @property
    def design(self) -> Design:
        """A tree that an outgroup has all but rooted counts as rooted."""
        trees = (tree for tree in self.trees if tree.n > 1)
        return Counter((t.n, isinstance(t, Genetree) or t.outgroup_roots is not None) for t in trees)

    @property
    def length(self) -> float | None:
        """The mean number of bases in a locus, if every locus has a known length."""
        lengths = [tree.origin.length for tree in self.trees]
        return statistics.fmean(filter(None, lengths)) if all(lengths) else None

    @property
    def log_divisor(self) -> float:
        """What the convention takes off log p0."""
        return math.fsum(math.log(convention_divisor(tree, self.convention)) for tree in self.trees)

    @property
    def fingerprint(self) -> str:
        described = (f"{isinstance(tree, Genetree)} {tree.digest}" for tree in self.trees)
        return hashlib.sha256(" ".join(described).encode()).hexdigest()

    def alternatives(self, most: int) -> list["Dataset"]:
        """The same data with each locus's next genetree, among those that are equally parsimonious."""
        choices = [(tree, *tree.origin.alternatives[:most]) for tree in self.trees]
        return [
            Dataset.of([trees[index % len(trees)] for trees in choices], self.convention)
            for index in range(1, max(map(len, choices)))
        ]


def simulated_loci(design: Design, model: Model, count: int, seed: int) -> Iterator[list[AnyGenetree]]:
    """Yield the loci of each of ``count`` simulated datasets."""
    from exactgt.simulate import genetrees

    streams = [
        (
            iter(genetrees(n, model, num_replicates=count * loci, random_seed=derived_seed(seed, 2, i))),
            loci,
            rooted,
        )
        for i, ((n, rooted), loci) in enumerate(design.items())
    ]
    for _ in range(count):
        yield [
            tree if is_rooted else tree.unrooted()
            for stream, loci, is_rooted in streams
            for tree in itertools.islice(stream, loci)
        ]
