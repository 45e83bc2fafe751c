"""Rooted genetrees (Birkner and Blath 2008, section 2.1)."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

from exactgt.errors import InputError
from exactgt.genetree.origin import Origin
from exactgt.genetree.shapes import automorphisms, subtree_digests

if TYPE_CHECKING:
    import numpy as np

    from exactgt.genetree.unrooted import UnrootedGenetree

Label: TypeAlias = int | str

MAX_SAMPLE_SIZE = 10_000_000


class PathError(InputError):
    """A path or count that fits no genetree. ``row`` counts from 0, so readers can name the line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"type {self.row + 1}: {self.cause}"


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

    @classmethod
    def from_paths(
        cls,
        paths: Iterable[Sequence[Label]],
        multiplicities: Iterable[int] | None = None,
        *,
        names: Iterable[Sequence[str]] | None = None,
    ) -> "Genetree":
        """Build from paths of mutations, youngest first and ending in the root 0. Equal paths are pooled."""
        rows = [tuple(path) for path in paths]
        older: dict[Label, Label] = {}
        for row, path in enumerate(rows):
            if not path or path[-1] != 0 or 0 in path[:-1]:
                raise PathError(row, "a path must end in the root 0, and hold 0 nowhere else")
            for label, above in itertools.pairwise(path):
                if older.setdefault(label, above) != above:
                    raise PathError(
                        row,
                        f"mutation {label} appears twice in one path"
                        if path.count(label) > 1
                        else f"mutation {label} lies below {above} here but below {older[label]} in an "
                        "earlier path, so the paths form no tree",
                    )
        return cls.from_ancestry(older, [path[0] for path in rows], multiplicities, names=names)

    @classmethod
    def from_ancestry(
        cls,
        older: dict[Label, Label],
        youngest: Sequence[Label],
        multiplicities: Iterable[int] | None = None,
        *,
        names: Iterable[Sequence[str]] | None = None,
    ) -> "Genetree":
        """Build from the next older mutation of each mutation, and each row's youngest; 0 is the root."""
        counts, named = _pool_rows(youngest, multiplicities, names)
        younger: dict[Label, list[Label]] = {0: []}
        for label in counts:  # Only mutations that some type carries are reached.
            path = []
            while label not in younger:
                path.append(label)
                younger[label], label = [], older[label]
            for child in path:
                younger[older[child]].append(child)
        parents: list[int] = []
        edges: list[tuple[Label, ...]] = []
        vertex_of: dict[Label, int] = {}
        pending: list[tuple[int, Label]] = [(-1, 0)]
        for parent, label in pending:
            edge = [label]
            while edge[-1] not in counts and len(younger[edge[-1]]) == 1:
                edge.append(younger[edge[-1]][0])
            vertex_of[edge[-1]] = len(parents)
            pending.extend((len(parents), child) for child in younger[edge[-1]])
            parents.append(parent)
            edges.append(tuple(edge))
        return cls(
            parents=tuple(parents),
            mutations=((), *edges[1:]),
            counts=tuple(counts.get(label, 0) for label in vertex_of),
            types=tuple(vertex_of[label] for label in counts),
            names=tuple(tuple(group) for group in named.values()),
            fixed_sites=edges[0][1:],
        )

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        multiplicities: Iterable[int] | None = None,
        *,
        sites: Sequence[Label] | None = None,
        names: Iterable[Sequence[str]] | None = None,
    ) -> "Genetree":
        """Build from rows of 0 (ancestral) and 1 (derived). ``sites`` labels the columns, else 1, 2, ..."""
        from exactgt.genetree.matrices import binary_matrix, perfect_phylogeny

        return cls.from_ancestry(
            *perfect_phylogeny(*binary_matrix(matrix, sites)), multiplicities, names=names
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
        return tuple(sorted(itertools.chain(*self.mutations), key=_site_order))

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
        return subtree_digests(self.children, self.lengths, self.counts)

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
        """n!/∏n_i!, the factor from the labelled probability p to p0."""
        from flint import fmpz

        ways, placed = fmpz(1), 0
        for count in self.counts:
            placed += count
            ways *= fmpz.bin_uiui(placed, count)
        return int(ways)

    def canonical(self) -> "Genetree":
        """The one representative of the ≈ class: types in depth-first order, mutations numbered from 1."""
        older: dict[Label, Label] = {}
        youngest, counts, pending = [], [], [(0, 0)]
        while pending:
            vertex, label = pending.pop()
            for _ in self.mutations[vertex]:
                older[len(older) + 1], label = label, len(older) + 1
            if self.counts[vertex]:
                youngest.append(label)
                counts.append(self.counts[vertex])
            order = sorted(
                self.children[vertex], key=lambda v: (self.clade_sizes[v], self.lengths[v], self.shapes[v])
            )
            pending.extend((child, label) for child in reversed(order))
        return Genetree.from_ancestry(older, youngest, counts)

    def similar(self, other: "Genetree") -> bool:
        """The relation ∼ of (7): equal multiplicities, and equal paths once the mutations are relabelled."""
        # Vertices are numbered by the order of the types alone, so the labels drop out.
        return all(
            getattr(self, part) == getattr(other, part) for part in ("parents", "lengths", "counts", "types")
        )

    def equivalent(self, other: "Genetree") -> bool:
        """The relation ≈ of (8): equal once the mutations are relabelled and the types reordered."""
        return isinstance(other, Genetree) and self.digest == other.digest

    def with_origin(self, origin: Origin) -> "Genetree":
        return replace(self, origin=origin)

    def unrooted(self) -> "UnrootedGenetree":
        from exactgt.genetree.unrooted import UnrootedGenetree

        return UnrootedGenetree(self)

    def __hash__(self) -> int:
        return int.from_bytes(self.shapes[0][:7])

    def __str__(self) -> str:
        """The ``count : path 0`` format."""
        rows = zip(self.multiplicities, self.paths, strict=True)
        return "\n".join(f"{count} : {' '.join(map(str, path))}" for count, path in rows)

    def __repr__(self) -> str:
        return f"<Genetree: {self.n} sequences, {len(self.types)} types, {self.sites} sites>"

    def _repr_png_(self) -> bytes:
        """Draw the tree inline in Jupyter."""
        from exactgt.plot.genetrees import inline_png

        return inline_png(self)


def _site_order(label: Label) -> tuple[int, float, str]:
    try:
        return 0, float(str(label).partition("_")[0]), str(label)
    except ValueError:
        return 1, 0.0, str(label)


def _pool_rows(
    youngest: Sequence[Label], multiplicities: Iterable[int] | None, names: Iterable[Sequence[str]] | None
) -> tuple[dict[Label, int], dict[Label, list[str]]]:
    """Sum the counts, and gather the names, of the rows that share a youngest mutation."""
    given = [1] * len(youngest) if multiplicities is None else list(multiplicities)
    groups = None if names is None else [[group] if isinstance(group, str) else group for group in names]
    if not youngest:
        raise InputError("a genetree needs at least one sequence")
    for what, values in (("multiplicities", given), ("groups of names", groups)):
        if values is not None and len(values) != len(youngest):
            raise InputError(f"there are {len(youngest)} types but {len(values)} {what}")
    counts: dict[Label, int] = {}
    named: dict[Label, list[str]] = {}
    for row, (label, count) in enumerate(zip(youngest, given, strict=True)):
        if not isinstance(count, int | Real) or count < 1 or count % 1 != 0:
            raise PathError(row, f"the count must be a positive whole number, not {count}")
        counts[label] = counts.get(label, 0) + int(count)
        if groups is not None:
            named.setdefault(label, []).extend(groups[row])
    if sum(counts.values()) > MAX_SAMPLE_SIZE:
        raise InputError(f"the sample has more than the limit of {MAX_SAMPLE_SIZE:,} sequences")
    return counts, named
