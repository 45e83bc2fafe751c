"""What ``infer`` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.errors import InputError
from exactgt.glass.inference.comparison import MethodComparison
from exactgt.glass.inference.conditions import Conditions
from exactgt.glass.inference.minima import LeastHeights
from exactgt.glass.inference.trust import SupportedTree
from exactgt.glass.names import first_few, name_key
from exactgt.glass.reading.species_trees import as_plain_tree
from exactgt.glass.trees.clustering import Link
from exactgt.glass.trees.species import SpeciesTree
from exactgt.glass.trees.tree import Tree
from exactgt.report import Block, Columns, Fields, Report, Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_SPECIES_FOR_ALL_PAIRS = 300  # Lists of all pairs, or of all clades, grow with the square of the species.
INTERNODE_METHOD = "neighbour joining on mean internode distances (Liu and Yu 2011)"


@dataclass(frozen=True)
class Minimum:
    """The least time of two species, or without a clock their least distance, and the locus that has it."""

    species: tuple[str, str]
    value: float
    locus: int
    origin: str
    near_zero: bool


@dataclass(frozen=True, repr=False)
class GlassTree(Result):
    """GLASS's species tree, the support for it, and the tree of another method beside it."""

    glass: SupportedTree | None
    """It is None if the gene trees have no branch lengths."""
    internode: SupportedTree
    is_doubtful: bool
    """Whether GLASS's tree is missing, collapsed or refuted by the loci. The first notes then say how."""
    num_loci: int
    distance: str | None
    """The formula that turned alignments into distances."""
    notes: tuple[str, ...]
    _minima: LeastHeights = field(compare=False)
    _steps: list[Link] = field(compare=False)
    comparison: MethodComparison | None = None
    multilocus_concordant: bool | None = None
    conditions: Conditions | None = None
    lists_pairs: bool = False

    def __repr__(self) -> str:
        doubt = "; doubtful, see .notes" if self.is_doubtful else ""
        return f"<GlassTree: {len(self.species)} species, {self.num_loci} loci, {self.method}{doubt}>"

    @property
    def _found(self) -> SupportedTree:
        if self.glass is None:
            raise InputError("the gene trees have no branch lengths, so there is only the internode tree")
        return self.glass

    @property
    def tree(self) -> Tree:
        return self._found.tree

    def newick(self) -> str:
        return self.tree.newick()

    @property
    def internode_tree(self) -> Tree:
        """The tree of Liu and Yu (2011), which is not GLASS. Its lengths count nodes, not time."""
        return self.internode.tree

    @property
    def support(self) -> dict[frozenset[str], float | None]:
        """The share of gene-tree quartets that agree with each inner branch, by its clade."""
        return {
            frozenset(self._found.side(node)): found.share for node, found in self._found.quartets.items()
        }

    @property
    def species(self) -> tuple[str, ...]:
        return self._minima.names

    @property
    def rooted(self) -> bool:
        return (self.glass or self.internode).rooted

    @property
    def clock(self) -> bool:
        return bool(self.glass) and self._minima.clock

    @property
    def method(self) -> str:
        if not self.glass:
            return "internode distances"
        return "single linkage" if self.clock else "neighbour joining"

    @property
    def matrix(self) -> np.ndarray:
        """The least times or distances, in the order of ``species``; infinite where no locus is shared."""
        return self._minima.heights * (1 if self.clock else 2)

    @property
    def splits(self) -> list[Minimum]:
        """With a clock, the minimum behind each step of the clustering, from the youngest."""
        return [self._minimum(first, second) for _, first, second in self._steps if self.clock]

    @property
    def minima(self) -> list[Minimum]:
        """The minimum of each pair or, with over 300 species, of the pairs that link clusters."""
        pairs: Iterable[tuple[int, int]] = combinations(range(len(self.species)), 2)
        if len(self.species) > MAX_SPECIES_FOR_ALL_PAIRS:
            pairs = sorted((first, second) for _, first, second in self._steps)
        return [self._minimum(*pair) for pair in pairs if self._minima.heights[pair] < np.inf]

    def _minimum(self, first: int, second: int) -> Minimum:
        found = self._minima
        height, locus = float(found.heights[first, second]), int(found.loci[first, second])
        pair, value = (found.names[first], found.names[second]), height if self.clock else 2 * height
        return Minimum(pair, value, locus, found.origins[locus], bool(height <= found.resolution.near_zero))

    def is_concordant(self, species_tree: SpeciesTree | Tree | str | Path) -> bool:
        """Multilocus concordance: whether this tree has the given topology. Unrooted, roots are ignored."""
        other = as_plain_tree(species_tree)
        if differing := {*map(name_key, other.names)} ^ {*map(name_key, self.species)}:
            raise InputError(f"only one of the two species trees has {first_few(sorted(differing))}")
        first, second = (
            Tree.from_labels(tree.parents, dict(enumerate(map(name_key, tree.names))))[0]
            for tree in (self.tree, other)
        )
        if not self.rooted:
            first, second = first.unrooted(), second.unrooted()
        return first.newick(lengths=False) == second.newick(lengths=False)

    def plot(self, path: str | Path | None = None, *, ax: "Axes | None" = None) -> "Figure":
        from exactgt.plot.glass import plot_species_tree

        return plot_species_tree(self, path, ax=ax)

    def report(self) -> Report:
        return Report(self.notes, self._record(), self._blocks())

    def _record(self) -> dict[str, Any]:
        def pair(minimum: Minimum) -> dict[str, Any]:
            return {
                "species": list(minimum.species),
                "time" if self.clock else "distance": minimum.value,
                "locus": minimum.locus,
                "origin": minimum.origin,
                "near_zero": minimum.near_zero,
            }

        def support(tree: SupportedTree | None) -> list[dict[str, Any]] | None:
            return tree.records() if tree and len(self.species) <= MAX_SPECIES_FOR_ALL_PAIRS else None

        record: dict[str, Any] = {
            "newick": self.glass and self.newick(),
            "doubtful": self.is_doubtful,
            "newick_with_support": self.glass and self.glass.newick(lengths=True),
            "support": support(self.glass),
            "internode_tree": self.internode_tree.newick(lengths=False),
            "internode_support": support(self.internode),
            "method": self.method,
            "distance": self.distance,
            "clock": self.clock,
            "rooted": self.rooted,
            "species": list(self.species),
            "num_loci": self.num_loci,
            "splits": list(map(pair, self.splits)),
            "minima": list(map(pair, self.minima)),
        }
        if self.comparison:
            record["comparison"] = self.comparison.to_dict()
        if self.multilocus_concordant is not None:
            record["multilocus_concordant"] = self.multilocus_concordant
            record["conditions"] = self.conditions and self.conditions.record()
        return record

    def _blocks(self) -> list[Block]:
        rooting = (
            "rooted by the clock" if self.clock else "rooted by the outgroup" if self.rooted else "unrooted"
        )
        data = f"{self.distance} distances" if self.distance else "times" if self.clock else "distances"
        concordant = self.multilocus_concordant
        facts = {
            "method": f"{self.method} on least {data}" if self.glass else INTERNODE_METHOD,
            "tree": rooting,
            "species": len(self.species),
            "loci": self.num_loci,
            "multilocus concordant": None if concordant is None else "yes" if concordant else "no",
        }
        other = (
            f"Internode tree, {'rooted by the outgroup' if self.internode.rooted else 'unrooted'}, with its "
            f"support in percent. It is not GLASS but {INTERNODE_METHOD}:\n"
            f"{self.internode.newick(lengths=False, percent=True)}"
        )
        if not self.glass:
            return [other, Fields(facts), self.internode.block("of the internode tree")]
        is_borne_out = not self.is_doubtful and not self.glass.contradicted
        trees_agree = self.tree.splits().keys() == self.internode_tree.splits().keys()
        return [
            self.newick(),
            Fields(facts),
            self.glass.block("of GLASS's tree"),
            None if (is_borne_out and trees_agree) or len(self.species) <= 3 else other,
            self.conditions.block() if self.conditions else None,
            self._pairs_block() if self.lists_pairs else None,
            *(self.comparison.blocks() if self.comparison else ()),
        ]

    def _pairs_block(self) -> Block:
        rows = [
            [f"{one.value:.10g}" + " (near zero)" * one.near_zero, *one.species, one.locus, one.origin]
            for one in sorted(self.minima, key=lambda minimum: minimum.value)
        ]
        return Columns(
            ["least time" if self.clock else "least distance", "between", "and", "locus", "found in"], rows
        )
