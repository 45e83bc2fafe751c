"""The GLASS species tree of gene trees or of matrices of times."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from exactgt.errors import InputError
from exactgt.glass.inference.comparison import Comparison, compare_methods
from exactgt.glass.inference.minima import Minima, find_minima
from exactgt.glass.loci.stream import Loci, listing, name_key
from exactgt.glass.reading.species_maps import SpeciesMap
from exactgt.glass.reading.species_trees import as_topology
from exactgt.glass.trees.building import TreeBuilder, unmet_pairs
from exactgt.glass.trees.clustering import Link, groups, links
from exactgt.glass.trees.species import SpeciesTree, exact_number
from exactgt.glass.trees.tree import Tree

MAX_SPECIES_FOR_ALL_PAIRS = 300
_NOTABLE_UNEVENNESS = 0.005


@dataclass(frozen=True)
class Minimum:
    """The least time of two species, or without a clock their least distance, and the locus that has it."""

    species: tuple[str, str]
    value: float
    locus: int
    origin: str
    near_zero: bool


@dataclass(frozen=True, repr=False)
class GlassTree:
    tree: Tree
    rooted: bool
    notes: tuple[str, ...]
    comparison: Comparison | None
    _minima: Minima = field(compare=False)
    _steps: list[Link] = field(compare=False)

    def newick(self) -> str:
        return self.tree.newick()

    def __repr__(self) -> str:
        return f"<GlassTree: {len(self.species)} species, {self.num_loci} loci, {self.method}>"

    @property
    def species(self) -> tuple[str, ...]:
        return self.tree.names

    @property
    def num_loci(self) -> int:
        return self._minima.locus_count

    @property
    def clock(self) -> bool:
        return self._minima.clock

    @property
    def method(self) -> str:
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
        """Of every pair that shares a locus. With over 300 species, only of the pairs that link clusters."""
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
        other = as_topology(species_tree)
        if differing := {*map(name_key, other.names)} ^ {*map(name_key, self.species)}:
            raise InputError(f"only one of the two species trees has {listing(sorted(differing))}")
        first, second = (
            Tree.from_labels(tree.parents, dict(enumerate(map(name_key, tree.names))))[0]
            for tree in (self.tree, other)
        )
        if not self.rooted:
            first, second = first.unrooted(), second.unrooted()
        return first.newick(lengths=False) == second.newick(lengths=False)

    def to_dict(self) -> dict[str, Any]:
        def record(minimum: Minimum) -> dict[str, Any]:
            return {
                "species": list(minimum.species),
                "time" if self.clock else "distance": minimum.value,
                "locus": minimum.locus,
                "origin": minimum.origin,
                "near_zero": minimum.near_zero,
            }

        return {
            "newick": self.newick(),
            "method": self.method,
            "clock": self.clock,
            "rooted": self.rooted,
            "species": list(self.species),
            "num_loci": self.num_loci,
            "splits": list(map(record, self.splits)),
            "minima": list(map(record, self.minima)),
            **({"comparison": self.comparison.to_dict()} if self.comparison else {}),
            "notes": list(self.notes),
        }


def infer(
    gene_trees: Any,
    species_map: SpeciesMap | None = None,
    *,
    names: Sequence[str] | None = None,
    partial_map: bool = False,
    allow_unshared: bool = False,
    clock: bool | None = None,
    outgroup: str | Iterable[str] | None = None,
    near_zero: Any = None,
    skip_near_zero: bool = False,
    compare: bool = False,
) -> GlassTree:
    """Cluster species by their least coalescence time over all alleles and loci.

    ``gene_trees`` is a file, Newick text, a ``Tree``, or an iterable of those. It may also be one matrix of
    times or one for each locus, with NaN for missing alleles, labelled by ``names`` or as data frames.

    Trees within rounding of a clock get single linkage, and others neighbour joining on least distances,
    unless ``clock`` decides. Minima up to ``near_zero`` count as zero; ``skip_near_zero`` leaves out their
    loci for the pairs concerned. ``compare`` adds majority vote and shallowest divergence. Two species that
    share no locus are an error, unless there is a clock and ``allow_unshared``.

    >>> infer(["((A:3,C:3):1,B:4);", "((A:1,B:1):4,C:5);"]).newick()
    '((A:1,B:1):2,C:3);'
    """
    zero = None if near_zero is None else float(exact_number(near_zero, "near_zero"))
    with ExitStack() as cleanup:
        loci = Loci(gene_trees, species_map, names, cleanup)
        minima = find_minima(loci, clock, zero, skip_near_zero)
        notes = loci.species.check(partial_map)
        builder = TreeBuilder(minima.clock, minima.resolution, _outgroup(outgroup, minima.names))
        steps = links(minima.heights)
        tree = builder.build(minima.names, minima.heights, steps)
        if unmet := unmet_pairs(minima.names, minima.heights):
            if not allow_unshared:
                raise InputError(
                    f"these species never share a locus: {unmet}. GLASS cannot tell how close they are; "
                    "--allow-unshared places them through the other species."
                )
            notes.append(f"These species never share a locus, and are placed through others: {unmet}.")
        if builder.outgroup:
            notes += _check_outgroup(tree, builder)
        if loci.rescaled:
            notes.append("Branch lengths were divided by the [rate] before each tree.")
        notes += _notes(minima, steps, skip_near_zero)
        comparison = compare_methods(loci, builder, tree, skip_near_zero) if compare else None
    return GlassTree(tree, minima.clock or bool(builder.outgroup), tuple(notes), comparison, minima, steps)


def _outgroup(given: str | Iterable[str] | None, names: tuple[str, ...]) -> frozenset[str]:
    by_key = {name_key(name): name for name in names}
    if isinstance(given, str):
        given = [given] if name_key(given) in by_key else [name.strip() for name in given.split(",")]
    wanted = list(given or ())
    if unknown := [name for name in wanted if name_key(name) not in by_key]:
        raise InputError(f"the outgroup {listing(unknown)} is not among the species: {listing(names)}")
    outgroup = frozenset(by_key[name_key(name)] for name in wanted)
    if len(outgroup) == len(names):
        raise InputError("the outgroup holds every species")
    return outgroup


def _check_outgroup(tree: Tree, builder: TreeBuilder) -> list[str]:
    named, rerooted = listing(sorted(builder.outgroup)), tree.rooted_at(builder.outgroup)
    if rerooted and rerooted.newick(lengths=False) == tree.newick(lengths=False):
        return []
    if builder.clock:
        return [f"The clock puts the root elsewhere than at {named}. To root there, use --no-clock."]
    raise InputError(f"no branch parts the outgroup {named} from the other species; name one species instead")


def _notes(minima: Minima, steps: list[Link], skipped: bool) -> list[str]:
    notes, names = [], minima.names
    if minima.off_clock:
        outcome = "node heights are only rough" if minima.clock else "distances take the place of times"
        notes.append(f"The gene trees have no clock (furthest from one: {minima.off_clock}), so {outcome}.")
    if minima.clock and minima.unevenness > _NOTABLE_UNEVENNESS:
        notes.append(
            f"Root-to-leaf paths differ by up to {minima.unevenness:.1%}, which is taken for rounding. "
            "If it is not, use --no-clock."
        )
    near = [pair for height, *pair in steps if height <= minima.resolution.near_zero]
    if near:
        sets = (f"({listing(names[i] for i in group)})" for group in groups(len(names), near) if group[1:])
        advice = "They are so at every shared locus." if skipped else "--skip-near-zero leaves such loci out."
        notes.append(f"Species near distance zero are joined without order: {listing(sets)}. {advice}")
    return notes
