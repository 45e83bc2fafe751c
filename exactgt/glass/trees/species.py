"""Species trees for the multispecies coalescent."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactgt.arithmetic import as_parameter
from exactgt.errors import InputError
from exactgt.glass.trees.clocks import CLOCK_TOLERANCE
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.choices import checked_count

MAX_LOCI = 10**15
MAX_ALLELES = 100_000

Alleles = int | Mapping[str, int]


@dataclass(frozen=True, repr=False)
class SpeciesTree:
    """A rooted binary tree; make one with ``species_tree``.

    Nodes 0 to n - 1 are the species, sorted by name. Inner nodes follow their children, so the root is
    last. Each node stands for the branch above it, and the root's has no end. A branch lasts ``lengths``
    units of time, in which two lineages meet at rate 1/``sizes`` and each gains distance at ``rates``.
    """

    names: tuple[str, ...]
    children: tuple[tuple[int, ...], ...]
    lengths: tuple[Fraction, ...]
    sizes: tuple[Fraction, ...]
    rates: tuple[Fraction, ...]
    unmeasured: frozenset[int] = frozenset()
    """The species whose branch was given no length. With one allele, no result depends on it."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What was assumed in reading the tree."""

    @property
    def root(self) -> int:
        return len(self.children) - 1

    @property
    def inner_branches(self) -> range:
        return range(len(self.names), self.root)

    @cached_property
    def parents(self) -> tuple[int, ...]:
        above = {child: node for node, pair in enumerate(self.children) for child in pair}
        return tuple(above.get(node, -1) for node in range(self.root + 1))

    @cached_property
    def coalescent_lengths(self) -> tuple[Fraction, ...]:
        """τ of every branch but the root's."""
        return tuple(self.lengths[node] / self.sizes[node] for node in range(self.root))

    @cached_property
    def heights(self) -> tuple[Fraction, ...]:
        """Each node's time: the length of its longest path to a leaf."""
        heights: list[Fraction] = []
        for pair in self.children:
            heights.append(max((heights[child] + self.lengths[child] for child in pair), default=Fraction()))
        return tuple(heights)

    @cached_property
    def is_ultrametric(self) -> bool:
        """Whether the lengths are times, to within rounding, and not only coalescent units."""
        shortest: list[Fraction] = []
        for pair in self.children:
            shortest.append(
                min((shortest[child] + self.lengths[child] for child in pair), default=Fraction())
            )
        return not self.unmeasured and shortest[-1] >= (1 - CLOCK_TOLERANCE) * self.heights[-1]

    @cached_property
    def has_clock(self) -> bool:
        """Whether all branches share one mutation rate, so that distances are in proportion to times."""
        return len(set(self.rates)) == 1

    @cached_property
    def tree(self) -> Tree:
        lengths = (math.nan if node in self.unmeasured else float(x) for node, x in enumerate(self.lengths))
        return Tree(self.names, self.parents, tuple(lengths))

    @cached_property
    def molecular_lengths(self) -> tuple[Fraction, ...]:
        """The length of every branch but the root's, multiplied by its mutation rate."""
        return tuple(self.lengths[node] * self.rates[node] for node in range(self.root))

    def __repr__(self) -> str:
        return f"SpeciesTree({self.tree.newick()!r})"

    def sample_sizes(self, alleles: Alleles) -> tuple[int, ...]:
        """The alleles of each species. Species that a mapping leaves out have one."""
        if not isinstance(alleles, Mapping):
            alleles = dict.fromkeys(self.names, alleles)
        if unknown := sorted(map(str, alleles.keys() - set(self.names))):
            raise InputError(f"alleles are given for {', '.join(unknown)}, which the species tree lacks")
        sizes = tuple(checked_count(alleles.get(name, 1), "alleles", 1, MAX_ALLELES) for name in self.names)
        if several := [self.names[leaf] for leaf in sorted(self.unmeasured) if sizes[leaf] > 1]:
            raise InputError(f"the branch above {several[0]} has no length, which several alleles need")
        return sizes

    def require_times(self, purpose: str) -> None:
        if self.unmeasured:
            raise InputError(
                f"{purpose} needs the length of the branch above {self.names[min(self.unmeasured)]}"
            )
        if not self.is_ultrametric:
            raise InputError(f"{purpose} needs a species tree whose leaves are equally far from the root")

    def noise_level(self, noise: Any) -> Fraction:
        """δ, in the units of the gene trees' heights: time multiplied by the mutation rate."""
        level = exact_number(noise, "noise")
        if level:
            self.require_times("noise")
        return level

    def noise_in_time(self, noise: Any) -> Fraction:
        """δ in the units of the lengths, for a tree with one mutation rate."""
        return self.noise_level(noise) / self.rates[0]


def exact_number(value: Any, name: str, *, positive: bool = False) -> Fraction:
    number = as_parameter(value, name)
    if not isinstance(number, Fraction):
        raise InputError(f"{name} must be a decimal or a fraction, not {value}")
    if number < 0 or (positive and not number):
        raise InputError(f"{name} must be {'positive' if positive else 'zero or more'}, not {value}")
    return number
