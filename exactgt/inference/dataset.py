"""Independent loci, with equivalent genetrees counted together."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree, Genetree, as_loci
from exactgt.genetree.ages import COALESCENT_UNITS, AgeCounts, SampleAges
from exactgt.genetree.conventions import checked_convention, convention_divisor
from exactgt.inference.clocks import mean_length, on_one_calendar
from exactgt.runtime.choices import derived_seed


class LocusDesign(NamedTuple):
    """What a simulated locus copies from a real one."""

    n: int
    is_rooted: bool
    ages: AgeCounts = ()
    unit: str = COALESCENT_UNITS

    @classmethod
    def of(cls, tree: AnyGenetree, is_rooted: bool) -> "LocusDesign":
        if not tree.ages:
            return cls(tree.n, is_rooted)
        return cls(tree.n, is_rooted, tree.ages.totals, tree.ages.unit)


Design = Counter[LocusDesign]
"""The number of loci of each kind."""


@dataclass(frozen=True)
class Dataset:
    trees: tuple[AnyGenetree, ...]
    convention: str
    copies: dict[AnyGenetree, int]
    """How many of the trees each canonical form stands for. Single sequences, being certain, are left out."""

    @classmethod
    def of(
        cls, tree: AnyGenetree | Iterable[AnyGenetree], convention: str = "ordered", *, any_unit: bool = False
    ) -> "Dataset":
        """With ``any_unit``, the ages may be in years or generations, and the models then need a clock."""
        trees = tuple(on_one_calendar(as_loci(tree, dated=True, any_unit=any_unit)))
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
        return Counter(
            LocusDesign.of(t, isinstance(t, Genetree) or t.outgroup_roots is not None) for t in trees
        )

    @property
    def length(self) -> float | None:
        """The mean number of bases in a locus, if every locus has a known length."""
        return mean_length(self.trees)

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
            Dataset.of([trees[index % len(trees)] for trees in choices], self.convention, any_unit=True)
            for index in range(1, max(map(len, choices)))
        ]


def simulated_loci(design: Design, model: Model, seed: int) -> list[AnyGenetree]:
    """One simulated dataset."""
    return [
        tree
        for index, (kind, loci) in enumerate(design.items())
        for tree in simulated_trees(kind, model, loci, derived_seed(seed, 2, index))
    ]


def simulated_trees(kind: LocusDesign, model: Model, count: int, seed: int) -> Iterator[AnyGenetree]:
    """The simulator takes ages in coalescent units, and the trees get their own unit back."""
    from exactgt.simulate import genetrees

    own_ages = {age / model.time_scale: age for age, _ in kind.ages}
    ages = {age / model.time_scale: number for age, number in kind.ages} or None
    for tree in genetrees(
        kind.n, replace(model, clock=None), ages=ages, num_replicates=count, random_seed=seed
    ):
        if tree.ages and model.clock:
            by_type = tuple(
                tuple((own_ages[age], number) for age, number in own) for own in tree.ages.by_type
            )
            tree = tree.with_ages(SampleAges(by_type, kind.unit))
        yield tree if kind.is_rooted else tree.unrooted()
