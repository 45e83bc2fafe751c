"""Independent loci, with equivalent genetrees counted together."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactgt.genetree import AnyGenetree, Genetree, as_loci
from exactgt.genetree.conventions import checked_convention, convention_divisor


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
    def log_divisor(self) -> float:
        """What the convention takes off log p0."""
        return math.fsum(math.log(convention_divisor(tree, self.convention)) for tree in self.trees)

    @property
    def fingerprint(self) -> str:
        described = (f"{isinstance(tree, Genetree)} {tree.digest}" for tree in self.trees)
        return hashlib.sha256(" ".join(described).encode()).hexdigest()

    def to_dict(self) -> dict[str, Any]:
        return {
            "convention": self.convention,
            "n": sum(tree.n for tree in self.trees),
            "sites": self.sites,
            "rooted": all(isinstance(tree, Genetree) for tree in self.trees),
        }


def derived_seed(seed: int, *key: int) -> int:
    """An independent seed for the part of a job that the key names."""
    return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1, np.uint64)[0])
