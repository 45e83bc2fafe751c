"""Unrooted genetrees (Birkner and Blath 2008, section 2.2)."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from exactgt.errors import InputError
from exactgt.genetree.ages import SampleAges
from exactgt.genetree.origin import Origin
from exactgt.genetree.rooted import Genetree, Label

if TYPE_CHECKING:
    import numpy as np

MAX_DISTANCE = 1_000_000
_MARK_AGE = -1.0
"""No sequence has this age, so it tells the marks of allowed roots from the sample."""


@dataclass(frozen=True, repr=False)
class UnrootedGenetree:
    """An immutable sample whose ancestral alleles are unknown.

    It is held as one of its rootings, ``reference``, which only says which allele is written 0 at each
    site. No result depends on that choice.

    >>> len(Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1]).unrooted().rootings())
    4
    """

    reference: Genetree
    outgroup_roots: frozenset[Label] | None = None
    """Those of ``roots`` that an outgroup leaves possible, or None if nothing is known about the root."""

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        multiplicities: Iterable[int] | None = None,
        *,
        sites: Sequence[Label] | None = None,
        names: Iterable[Sequence[str]] | None = None,
        ages: Iterable[float] | None = None,
    ) -> "UnrootedGenetree":
        """Build from unpolarised rows of 0 and 1. The reference is rooted at the first row."""
        from exactgt.genetree.matrices import ConflictError, binary_matrix

        array, sites = binary_matrix(matrix, sites)
        try:
            return cls(
                Genetree.from_matrix(array ^ array[0], multiplicities, sites=sites, names=names, ages=ages)
            )
        except ConflictError as conflict:
            raise ConflictError(*conflict.sites, rooted=False) from None

    @classmethod
    def from_distances(
        cls, distances: Any, multiplicities: Iterable[int] | None = None
    ) -> "UnrootedGenetree":
        """Build the one tree whose types lie at these numbers of mutations from each other."""
        from exactgt.genetree.matrices import checked_distances, four_point_violation

        array = checked_distances(distances)
        if rows := four_point_violation(array):
            listed = ", ".join(str(row + 1) for row in sorted(set(rows)))
            raise InputError(f"rows {listed} of the distances break the four-point condition")
        shared = (array[0][:, None] + array[0] - array) / 2
        if (shared % 1).any() or array.max() > MAX_DISTANCE:
            raise InputError(
                f"the distances fit no tree with whole numbers of mutations up to {MAX_DISTANCE:,}"
            )
        paths: list[list[int]] = [[]]
        fresh = itertools.count(1)
        for row in range(1, len(array)):
            nearest = int(shared[row, :row].argmax())
            common = paths[nearest][: int(shared[row, nearest])]
            paths.append(common + list(itertools.islice(fresh, int(array[0, row]) - len(common))))
        return cls(Genetree.from_paths([(*reversed(path), 0) for path in paths], multiplicities))

    @property
    def n(self) -> int:
        return self.reference.n

    @property
    def sites(self) -> int:
        return self.reference.sites

    @property
    def complexity(self) -> int:
        return self.reference.complexity

    @property
    def multiplicities(self) -> tuple[int, ...]:
        return self.reference.multiplicities

    @property
    def labellings(self) -> int:
        return self.reference.labellings

    @property
    def origin(self) -> Origin:
        return self.reference.origin

    def with_origin(self, origin: Origin) -> "UnrootedGenetree":
        return replace(self, reference=self.reference.with_origin(origin))

    @property
    def ages(self) -> SampleAges | None:
        return self.reference.ages

    @property
    def is_dated(self) -> bool:
        return self.reference.is_dated

    def with_ages(self, ages: SampleAges | None) -> "UnrootedGenetree":
        return replace(self, reference=self.reference.with_ages(ages))

    def in_coalescent_units(self, time_scale: float) -> "UnrootedGenetree":
        return replace(self, reference=self.reference.in_coalescent_units(time_scale))

    def unrooted(self) -> "UnrootedGenetree":
        return self

    def to_matrix(self) -> "np.ndarray":
        return self.reference.to_matrix()

    def distances(self) -> "np.ndarray":
        """Equation (9): the number of mutations between each two types."""
        from exactgt.genetree.matrices import hamming_distances

        return hamming_distances(self.to_matrix())

    def to_networkx(self) -> Any:
        """An undirected view of ``reference.to_networkx()``, without a vertex for an unsampled root."""
        return self.rooted_at(self._vertex_roots[self.reference.types[0]]).to_networkx().to_undirected()

    @cached_property
    def _older(self) -> dict[Label, Label]:
        tree = self.reference
        older: dict[Label, Label] = {}
        for parent, edge in zip(tree.parents[1:], tree.mutations[1:], strict=True):
            older.update(zip(edge, (self._vertex_roots[parent], *edge), strict=False))
        return older

    @cached_property
    def _vertex_roots(self) -> list[Label]:
        return [edge[-1] if edge else 0 for edge in self.reference.mutations]

    @property
    def roots(self) -> tuple[Label, ...]:
        """The s + 1 places for the root. 0 is the reference's root; a site's label is the sequence just
        below that mutation in the reference."""
        return (0, *self.reference.labels)

    @property
    def allowed_roots(self) -> tuple[Label, ...]:
        """The roots that a likelihood sums over: all of ``roots``, unless an outgroup rules some out."""
        allowed = self.outgroup_roots
        return self.roots if allowed is None else tuple(root for root in self.roots if root in allowed)

    def flipped_sites(self, root: Label) -> Iterator[Label]:
        """The sites at which this root differs from the reference's root."""
        if root != 0 and root not in self._older:
            raise InputError(f"{root!r} is not one of the tree's roots: 0, or the label of a site")
        while root != 0:
            yield root
            root = self._older[root]

    def rooted_at(self, root: Label) -> Genetree:
        """The rooted tree for one of ``roots``. Types keep their order, and sites their labels."""
        # Each sequence is named after its youngest mutation. Along the flipped path the names shift by one.
        path = [*self.flipped_sites(root), 0]
        renamed = dict(zip(path, [0, *path], strict=False))
        older = {site: renamed.get(above, above) for site, above in self._older.items()}
        older.update((site, renamed[site]) for site in path[:-1])
        tree = self.reference
        youngest = [renamed.get(label := self._vertex_roots[vertex], label) for vertex in tree.types]
        rooted = Genetree.from_ancestry(older, youngest, tree.multiplicities, names=tree.names or None)
        return replace(rooted, ages=tree.ages) if tree.ages else rooted

    def rootings(self) -> list[Genetree]:
        """The rooted trees of (12), one for each of ``allowed_roots``."""
        return [self.rooted_at(root) for root in self.allowed_roots]

    @cached_property
    def _marked(self) -> "UnrootedGenetree":
        """The tree with n + 1 more sequences at each allowed root, so that its shape shows where they are."""
        tree, allowed = self.reference, self.allowed_roots
        youngest = [*(self._vertex_roots[vertex] for vertex in tree.types), *allowed]
        counts = [*tree.multiplicities, *[tree.n + 1] * len(allowed)]
        marked = Genetree.from_ancestry(self._older, youngest, counts)
        if tree.ages:
            by_place = dict(zip(youngest, tree.ages.by_type, strict=False))
            for place in allowed:
                by_place[place] = ((_MARK_AGE, tree.n + 1), *by_place.get(place, ()))
            marked = marked.with_ages(replace(tree.ages, by_type=tuple(by_place.values())))
        return UnrootedGenetree(marked)

    @cached_property
    def cut_at_last_roots(self) -> "UnrootedGenetree":
        """The tree's mutations, with a vertex wherever the allowed roots end. Its counts mean nothing.

        The order of an edge's mutations is unknown, but an outgroup tells those that lie beyond that place.
        """
        allowed = set(self.allowed_roots)
        steps = [allowed.intersection(step) for step in self._older.items()]
        ends = [root for step in steps if len(step) == 1 for root in step]
        sampled = [self._vertex_roots[vertex] for vertex in self.reference.types]
        return UnrootedGenetree(Genetree.from_ancestry(self._older, sampled + ends))

    @cached_property
    def _central_rootings(self) -> list[Genetree]:
        """The rootings at the one or two middle sequences of a longest path, which every symmetry keeps."""
        end = _deepest(self.reference)
        from_end = UnrootedGenetree(self.rooted_at(end))
        longest = [*from_end.flipped_sites(_deepest(from_end.reference)), 0]
        middle = {longest[(len(longest) - 1) // 2], longest[len(longest) // 2]}
        return sorted((from_end.rooted_at(root) for root in middle), key=lambda tree: tree.digest)

    @property
    def digest(self) -> str:
        """A hash of the unrooted ≈ class, the same in every process."""
        return self._marked.digest if self.outgroup_roots else self._central_rootings[0].digest

    @property
    def symmetries(self) -> int:
        """The number of permutations of the types that leave the unrooted tree unchanged."""
        if self.outgroup_roots:
            return self._marked.symmetries
        first = self._central_rootings[0]
        return first.symmetries * sum(first.equivalent(other) for other in self._central_rootings)

    def canonical(self) -> "UnrootedGenetree":
        if not self.outgroup_roots:
            return UnrootedGenetree(self._central_rootings[0].canonical())
        marked = self._marked.canonical()
        places = [marked._vertex_roots[vertex] for vertex in marked.reference.types]
        totals = dict(zip(places, marked.multiplicities, strict=True))
        counts = {place: count for place, total in totals.items() if (count := total % (self.n + 1))}
        allowed = frozenset(place for place, total in totals.items() if total > self.n)
        tree = Genetree.from_ancestry(marked._older, list(counts), counts.values())
        if marked.ages:
            unmarked = (tuple(pair for pair in own if pair[0] != _MARK_AGE) for own in marked.ages.by_type)
            tree = tree.with_ages(replace(marked.ages, by_type=tuple(filter(None, unmarked))))
        return UnrootedGenetree(tree, allowed)

    def similar(self, other: "UnrootedGenetree") -> bool:
        """The relation ∼u of (11): equal multiplicities, and equal distances between the types."""
        return (self.multiplicities, self.ages) == (other.multiplicities, other.ages) and bool(
            (self.distances() == other.distances()).all()
        )

    def equivalent(self, other: "UnrootedGenetree") -> bool:
        """The relation ≈ without a root. A rooted tree is taken as unrooted."""
        return self.digest == other.unrooted().digest

    def __hash__(self) -> int:
        return hash(self._central_rootings[0])

    def __str__(self) -> str:
        return str(self.reference)

    def __repr__(self) -> str:
        return repr(self.reference).replace("Genetree", "UnrootedGenetree")

    def _repr_png_(self) -> bytes:
        """Draw the tree inline in Jupyter."""
        from exactgt.plot.genetrees import inline_png

        return inline_png(self)


def _deepest(tree: Genetree) -> Label:
    """The youngest mutation of a type that is farthest from the root."""
    depths = [0]
    for parent, length in zip(tree.parents[1:], tree.lengths[1:], strict=True):
        depths.append(depths[parent] + length)
    edge = tree.mutations[depths.index(max(depths))]
    return edge[-1] if edge else 0
