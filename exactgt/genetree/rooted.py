"""Rooted genetrees (Birkner and Blath 2008, section 2.1)."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from exactgt.errors import InputError
from exactgt.genetree.ages import AgeCounts, SampleAges, age_text
from exactgt.genetree.construction import ages_of_rows, joined_rows, older_mutations, vertices_of
from exactgt.genetree.labels import Label, site_order
from exactgt.genetree.origin import Origin
from exactgt.genetree.shapes import automorphisms, subtree_digests

if TYPE_CHECKING:
    import numpy as np

    from exactgt.genetree.unrooted import UnrootedGenetree

MAX_SAMPLE_SIZE = 10_000_000


@dataclass(frozen=True, repr=False)
class Genetree:
    """An immutable sample of sequences under infinite sites, with known ancestral alleles.

    Build one with ``from_paths`` or ``from_matrix``. It is stored as vertices: the root (vertex 0), the
    sampled types, and the unsampled types where the tree branches. Parents come before their children.
    ``==`` compares labels and the order of types too; ``similar`` is ∼ and ``equivalent`` is ≈.

    >>> tree = Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    >>> tree.n, tree.sites, tree.complexity
    (3, 3, 6)
    """

    parents: tuple[int, ...]
    """Each vertex's parent; −1 for the root."""
    mutations: tuple[tuple[Label, ...], ...]
    """The mutations on the edge above each vertex, oldest first."""
    counts: tuple[int, ...]
    """The number of sequences at each vertex."""
    types: tuple[int, ...]
    """The sampled vertices, in the order of the paths."""
    names: tuple[tuple[str, ...], ...] = field(default=(), compare=False)
    """The sample names of each type, in the order of ``types``; empty if unknown."""
    fixed_sites: tuple[Label, ...] = field(default=(), compare=False)
    """Mutations that the whole sample carries. They are not segregating, so they are not in the tree."""
    origin: Origin = field(default=Origin(), compare=False)
    """Where the sample came from, and what was left out or assumed on the way."""
    ages: SampleAges | None = None
    """When the sequences were sampled, or None if that was at one time."""

    @classmethod
    def from_paths(
        cls,
        paths: Iterable[Sequence[Label]],
        multiplicities: Iterable[int] | None = None,
        *,
        names: Iterable[Sequence[str]] | None = None,
        ages: Iterable[float] | None = None,
    ) -> "Genetree":
        """Build from paths of mutations, youngest first and ending in the root 0. Equal paths are joined.

        ``ages`` gives the age of each path's sequences, in coalescent units.
        """
        rows = [tuple(path) for path in paths]
        youngest = [path[0] for path in rows if path]
        return cls.from_ancestry(older_mutations(rows), youngest, multiplicities, names=names, ages=ages)

    @classmethod
    def from_ancestry(
        cls,
        older: dict[Label, Label],
        youngest: Sequence[Label],
        multiplicities: Iterable[int] | None = None,
        *,
        names: Iterable[Sequence[str]] | None = None,
        ages: Iterable[float] | None = None,
    ) -> "Genetree":
        """Build from the next older mutation of each mutation, and each row's youngest; 0 is the root."""
        given = [1] * len(youngest) if multiplicities is None else list(multiplicities)
        groups = None if names is None else [[own] if isinstance(own, str) else own for own in names]
        counts, named = joined_rows(youngest, given, groups)
        if sum(counts.values()) > MAX_SAMPLE_SIZE:
            raise InputError(f"the sample has more than the limit of {MAX_SAMPLE_SIZE:,} sequences")
        parents, edges = vertices_of(older, counts)
        vertex_of = {edge[-1]: vertex for vertex, edge in enumerate(edges)}
        tree = cls(
            parents=tuple(parents),
            mutations=((), *edges[1:]),
            counts=tuple(counts.get(label, 0) for label in vertex_of),
            types=tuple(vertex_of[label] for label in counts),
            names=tuple(tuple(group) for group in named.values()),
            fixed_sites=edges[0][1:],
        )
        return tree if ages is None else tree.with_ages(ages_of_rows(youngest, given, groups, list(ages)))

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        multiplicities: Iterable[int] | None = None,
        *,
        sites: Sequence[Label] | None = None,
        names: Iterable[Sequence[str]] | None = None,
        ages: Iterable[float] | None = None,
    ) -> "Genetree":
        """Build from rows of 0 (ancestral) and 1 (derived). ``sites`` labels the columns, else 1, 2, ..."""
        from exactgt.genetree.matrices import binary_matrix, perfect_phylogeny

        return cls.from_ancestry(
            *perfect_phylogeny(*binary_matrix(matrix, sites)), multiplicities, names=names, ages=ages
        )

    @cached_property
    def n(self) -> int:
        """The sample size."""
        return sum(self.counts)

    @cached_property
    def sites(self) -> int:
        """The number of segregating sites."""
        return sum(self.lengths)

    @property
    def complexity(self) -> int:
        """Equation (27): the sample size plus the number of segregating sites."""
        return self.n + self.sites

    @property
    def is_dated(self) -> bool:
        """Whether the sequences were sampled at different times."""
        return self.ages is not None

    @cached_property
    def counts_by_age(self) -> tuple[AgeCounts, ...]:
        """For each vertex, the ages of its sequences with their numbers. Without dates every age is 0."""
        if self.ages is None:
            return tuple(((0.0, count),) if count else () for count in self.counts)
        by_vertex = dict(zip(self.types, self.ages.by_type, strict=True))
        return tuple(by_vertex.get(vertex, ()) for vertex in range(len(self.counts)))

    def with_ages(self, ages: SampleAges | None) -> "Genetree":
        """The same sample with these ages, or with none if they are all equal."""
        if ages and tuple(sum(count for _, count in own) for own in ages.by_type) != self.multiplicities:
            raise InputError("the ages do not match the numbers of sequences of the types")
        return replace(self, ages=ages if ages and len(ages.totals) > 1 else None)

    def in_coalescent_units(self, time_scale: float) -> "Genetree":
        """Convert ages in years or generations, given how many of them make one coalescent unit."""
        return self.with_ages(self.ages.in_coalescent_units(time_scale)) if self.ages else self

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        """The number of mutations on the edge above each vertex."""
        return tuple(map(len, self.mutations))

    @cached_property
    def children(self) -> tuple[tuple[int, ...], ...]:
        below: list[list[int]] = [[] for _ in self.parents]
        for vertex, parent in enumerate(self.parents[1:], 1):
            below[parent].append(vertex)
        return tuple(map(tuple, below))

    @cached_property
    def clade_sizes(self) -> tuple[int, ...]:
        """The number of sequences at or below each vertex."""
        sizes = list(self.counts)
        for vertex in range(len(sizes) - 1, 0, -1):
            sizes[self.parents[vertex]] += sizes[vertex]
        return tuple(sizes)

    @property
    def multiplicities(self) -> tuple[int, ...]:
        return tuple(self.counts[vertex] for vertex in self.types)

    @property
    def paths(self) -> tuple[tuple[Label, ...], ...]:
        """Each type's mutations, youngest first, ending in the root 0."""
        paths: list[tuple[Label, ...]] = [(0,)]
        for parent, edge in zip(self.parents[1:], self.mutations[1:], strict=True):
            paths.append(edge[::-1] + paths[parent])
        return tuple(paths[vertex] for vertex in self.types)

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The segregating sites in the order of ``to_matrix``'s columns: numbers rising, then other names."""
        return tuple(sorted(itertools.chain(*self.mutations), key=site_order))

    def to_matrix(self) -> "np.ndarray":
        """One row of 0 and 1 for each type, and one column for each of ``labels``."""
        import numpy as np

        column = {label: index for index, label in enumerate(self.labels)}
        rows = np.zeros((len(self.parents), self.sites), np.uint8)
        for vertex in range(1, len(rows)):
            rows[vertex] = rows[self.parents[vertex]]
            rows[vertex, [column[label] for label in self.mutations[vertex]]] = 1
        return rows[list(self.types)]

    def to_networkx(self) -> Any:
        """A DiGraph from the root, vertex 0. Nodes have ``count`` and ``names``, edges ``mutations``."""
        import networkx as nx

        graph, names = nx.DiGraph(), dict(zip(self.types, self.names, strict=False))
        for vertex, parent in enumerate(self.parents):
            graph.add_node(vertex, count=self.counts[vertex], names=names.get(vertex, ()))
            if vertex:
                graph.add_edge(parent, vertex, mutations=self.mutations[vertex], weight=self.lengths[vertex])
        return graph

    @cached_property
    def shapes(self) -> list[bytes]:
        """For each vertex, a digest that is equal just when the subtrees, with their edges, are ≈."""
        ages = [f"{own} {self.ages.unit}" for own in self.counts_by_age] if self.ages else ()
        return subtree_digests(self.children, self.lengths, self.counts, ages)

    @property
    def digest(self) -> str:
        """A hash of the ≈ class, the same in every process."""
        return self.shapes[0].hex()

    @cached_property
    def symmetries(self) -> int:
        """a(t, n): the number of permutations of the types that leave the tree unchanged."""
        return automorphisms(self.children, self.shapes)

    @cached_property
    def labellings(self) -> int:
        """n!/∏n_i!, the factor from the labelled probability p to p0.

        Only sequences of one age are exchangeable, so a dated sample has such a factor for each age.
        """
        from flint import fmpz

        ways, placed = fmpz(1), dict[float, int]()
        for age, count in itertools.chain(*self.counts_by_age):
            placed[age] = placed.get(age, 0) + count
            ways *= fmpz.bin_uiui(placed[age], count)
        return int(ways)

    def canonical(self) -> "Genetree":
        """The one representative of the ≈ class: types in depth-first order, mutations numbered from 1."""
        older: dict[Label, Label] = {}
        youngest, vertices, pending = [], [], [(0, 0)]
        while pending:
            vertex, label = pending.pop()
            for _ in self.mutations[vertex]:
                older[len(older) + 1], label = label, len(older) + 1
            if self.counts[vertex]:
                youngest.append(label)
                vertices.append(vertex)
            order = sorted(
                self.children[vertex], key=lambda v: (self.clade_sizes[v], self.lengths[v], self.shapes[v])
            )
            pending.extend((child, label) for child in reversed(order))
        tree = Genetree.from_ancestry(older, youngest, [self.counts[vertex] for vertex in vertices])
        if self.ages is None:
            return tree
        index = {vertex: place for place, vertex in enumerate(self.types)}
        return replace(tree, ages=self.ages.of_types(map(index.__getitem__, vertices)))

    def similar(self, other: "Genetree") -> bool:
        """The relation ∼ of (7): equal multiplicities, and equal paths once the mutations are relabelled."""
        # Vertices are numbered by the order of the types alone, so the labels drop out.
        return all(
            getattr(self, part) == getattr(other, part)
            for part in ("parents", "lengths", "counts", "types", "ages")
        )

    def equivalent(self, other: "Genetree") -> bool:
        """The relation ≈ of (8): equal once the mutations are relabelled and the types reordered."""
        return isinstance(other, Genetree) and self.digest == other.digest

    def with_origin(self, origin: Origin) -> "Genetree":
        return replace(self, origin=origin)

    @property
    def reference(self) -> "Genetree":
        """The tree itself. So ``tree.reference`` has the vertices of a rooted or an unrooted tree alike."""
        return self

    def unrooted(self) -> "UnrootedGenetree":
        from exactgt.genetree.unrooted import UnrootedGenetree

        return UnrootedGenetree(self)

    def __hash__(self) -> int:
        return int.from_bytes(self.shapes[0][:7])

    def __str__(self) -> str:
        """The ``count : path 0`` format, or ``count @ age : path 0`` for a dated sample."""
        return "\n".join(f"{sample} : {' '.join(map(str, path))}" for sample, path in self.written_rows())

    def written_rows(self) -> list[tuple[str, tuple[Label, ...]]]:
        """What stands before the colon on each line of the tree format, with that line's path."""
        if self.ages is None:
            return list(zip(map(str, self.multiplicities), self.paths, strict=True))
        rows = zip(self.ages.by_type, self.paths, strict=True)
        return [(f"{count} @ {age_text(age)}", path) for own, path in rows for age, count in own]

    def __repr__(self) -> str:
        ages = f", {len(self.ages.totals)} ages" if self.ages else ""
        return f"<Genetree: {self.n} sequences, {len(self.types)} types, {self.sites} sites{ages}>"

    def _repr_png_(self) -> bytes:
        """Draw the tree inline in Jupyter."""
        from exactgt.plot.genetrees import inline_png

        return inline_png(self)
