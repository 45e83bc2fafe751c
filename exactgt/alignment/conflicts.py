"""Which sites of a 0/1 matrix conflict under infinite sites, and the fewest whose removal ends it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactgt.alignment.cover import OutOfReachError, members, minimum_vertex_cover
from exactgt.errors import TooLargeError

MAX_SPLITS = 12_000
"""The table of their conflicts takes a byte for each pair, which makes 144 MB."""
_MAX_PRODUCTS = 2e11
"""This many multiplications in a dense matrix product take a few seconds."""
_SPARSE_PRODUCT, _SPARSE_START = 200, 1e10
"""One multiplication in a sparse product, and importing scipy, take as long as this many dense ones."""
_BLOCK = 512
"""Splits are handled this many at a time, which bounds the memory of the arrays in between."""


@dataclass(frozen=True)
class ConflictGraph:
    """The graph whose edges join conflicting sites. Sites are column numbers, counted from 0.

    Sites that split the sample alike have the same conflicts, so they share one vertex.

    Nothing here depends on the order of the rows, or on how often a row is repeated.

    >>> graph = ConflictGraph.of(np.array([[1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]]), rooted=True)
    >>> list(graph.pairs()), graph.smallest_cover()
    ([(0, 1), (1, 2)], [1])
    """

    groups: tuple[tuple[int, ...], ...]
    """The sites of each vertex."""
    neighbours: tuple[int, ...]
    """For each vertex, one bit for each vertex that it conflicts with."""
    pair_count: int

    @classmethod
    def of(cls, matrix: np.ndarray, *, rooted: bool, sparse: bool | None = None) -> "ConflictGraph":
        """Apply the four-gamete test to all pairs of sites; a known root counts as one more row.

        The test is a matrix product, which is ``sparse`` if that is quicker, unless the caller says.
        """
        groups, splits = _distinct_splits(matrix, rooted)
        conflicts = _crossing(splits, sparse)
        sizes = np.array([len(group) for group in groups], np.int64)
        rivals = np.array([sizes[row].sum() for row in conflicts], np.int64)
        # This order decides among equally small covers, so published results depend on it.
        order = np.argsort(rivals, kind="stable")[np.count_nonzero(rivals == 0) :]
        rows = (np.packbits(conflicts[vertex, order], bitorder="little") for vertex in order)
        return cls(
            groups=tuple(tuple(groups[vertex]) for vertex in order),
            neighbours=tuple(int.from_bytes(row.tobytes(), "little") for row in rows),
            pair_count=int(sizes @ rivals) // 2,
        )

    @property
    def sites(self) -> list[int]:
        """The sites that conflict with some other."""
        return sorted(itertools.chain(*self.groups))

    def pairs(self) -> Iterator[tuple[int, int]]:
        """The conflicting pairs of sites, in rising order."""
        vertex_of = {site: vertex for vertex, group in enumerate(self.groups) for site in group}
        for site in self.sites:
            rivals = (self.groups[vertex] for vertex in members(self.neighbours[vertex_of[site]]))
            yield from ((site, rival) for rival in sorted(itertools.chain(*rivals)) if rival > site)

    def smallest_cover(self) -> list[int]:
        """A smallest set of sites whose removal leaves no conflict."""
        try:
            cover = minimum_vertex_cover(self.neighbours, [len(group) for group in self.groups])
        except OutOfReachError:
            raise TooLargeError(
                f"a smallest set of sites to drop is out of reach: {len(self.sites):,} sites form "
                f"{self.pair_count:,} conflicting pairs"
            ) from None
        return sorted(site for vertex in cover for site in self.groups[vertex])


def _distinct_splits(matrix: np.ndarray, rooted: bool) -> tuple[list[list[int]], np.ndarray]:
    """The sites that make each split of the distinct rows, and the rows on its smaller side.

    A split with a single row on one side conflicts with nothing, so it is left out.
    """
    rows = dict.fromkeys(row.tobytes() for row in np.packbits(matrix, axis=1))
    if rooted:
        rows[bytes(-(-matrix.shape[1] // 8))] = None
    packed = np.frombuffer(b"".join(sorted(rows)), np.uint8).reshape(len(rows), -1)
    groups: dict[bytes, list[int]] = {}
    for start in range(0, packed.shape[1], _BLOCK):
        columns = np.unpackbits(np.ascontiguousarray(packed[:, start : start + _BLOCK].T), axis=0)
        carriers = columns.sum(axis=1, dtype=np.int64)
        flipped = 2 * carriers + columns[:, 0] > len(rows)  # Of two equal sides, take that without row 0.
        columns[flipped] ^= 1
        for site in np.flatnonzero((carriers > 1) & (carriers < len(rows) - 1)):
            groups.setdefault(np.packbits(columns[site]).tobytes(), []).append(8 * start + int(site))
    splits = np.frombuffer(b"".join(groups), np.uint8).reshape(len(groups), -(-len(rows) // 8))
    return list(groups.values()), np.unpackbits(splits, axis=1).view(bool)


def _crossing(splits: np.ndarray, sparse: bool | None) -> np.ndarray:
    """Which splits conflict. They do just when their smaller sides overlap and neither holds the other."""
    count, rows = splits.shape
    dense_cost = float(count) ** 2 * rows
    sparse_cost = _SPARSE_PRODUCT * float(np.square(splits.sum(axis=0, dtype=np.float64)).sum())
    if count > MAX_SPLITS or min(dense_cost, sparse_cost) > _MAX_PRODUCTS:
        raise TooLargeError(f"the sites split the sample in {count:,} ways, too many to compare in pairs")
    sides: Any
    if _SPARSE_START + sparse_cost < dense_cost if sparse is None else sparse:
        from scipy.sparse import csr_array

        sides = csr_array(splits).astype(np.float32)
    else:
        sides = splits.astype(np.float32)
    sizes = splits.sum(axis=1).astype(np.float32)
    conflicts = np.empty((count, count), bool)
    for start in range(0, count, _BLOCK):
        block = slice(start, start + _BLOCK)
        shared = sides[block] @ sides.T
        shared = shared if isinstance(shared, np.ndarray) else shared.toarray()
        conflicts[block] = (shared > 0) & (shared < sizes) & (shared < sizes[block, None])
    return conflicts
