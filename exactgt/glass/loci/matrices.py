"""A locus that is given as a matrix over its alleles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactgt.errors import InputError
from exactgt.glass.compiling import form_for
from exactgt.glass.loci.heights import LocusHeights
from exactgt.glass.loci.topologies import Topologies
from exactgt.glass.trees.clocks import clock_shortfall
from exactgt.glass.trees.clustering import RELATIVE_ROUNDING
from exactgt.glass.trees.joining import joined_tree
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel

_SYMMETRY_TOLERANCE = 1e-9  # Programs that add the same lengths in two orders differ by less than this share.


@dataclass(frozen=True)
class AlleleMatrix:
    origin: str
    names: tuple[str, ...]
    heights: np.ndarray
    """Times or half-distances. They are infinite where they are unknown, and on the diagonal."""

    def spread(self, depth: float) -> float:
        """The difference of root-to-leaf paths that would explain the matrix's departure from a clock."""
        shortfall = form_for(clock_shortfall, Work(species_pair=2 * self.heights.size))
        return 2 * shortfall(self.heights, self.heights)

    def shortest_branch(self, distances: np.ndarray) -> float:
        """The length up to which a branch of the locus's own tree is no evidence."""
        return RELATIVE_ROUNDING * distances.max()

    def reduced(self, species_of: np.ndarray, clock: bool) -> LocusHeights:
        """The locus over species. Its fit to a clock is worked out only if ``clock`` is still in question."""
        species, heights = by_species(np.minimum, self.heights, species_of)
        known = np.isfinite(heights).any(axis=0)
        depth = float(self.heights.max(initial=0, where=np.isfinite(self.heights)))
        spread = self.spread(depth) if clock else 0.0
        return LocusHeights(self.origin, species[known], heights[known][:, known], depth, spread)

    def topology(self, species_of: np.ndarray) -> Topologies | None:
        """The locus's gene tree by neighbour joining, of as many alleles as have all their distances."""
        kept = _complete_rows(self.heights, np.argsort(self.names))
        if (count := len(kept)) < 2:
            return None
        if count == 2:
            return Topologies(species_of[kept], *np.array([[0], [2], [-1], [0]]))
        distances = 2 * self.heights.take(kept, 0).take(kept, 1)
        np.fill_diagonal(distances, 0)
        shortest = self.shortest_branch(distances)
        parents, lengths = joined_tree(distances)
        firsts, ends = np.empty((2, len(parents)), np.int64)
        form_for(_leaf_ranges, Work(species_pair=8 * count))(parents, firsts, ends)
        species, above = species_of[kept[np.argsort(firsts[:count])]], np.maximum(parents[count:] - count, -1)
        whole = Topologies(species, firsts[count:], ends[count:], above, np.full_like(above, len(above) - 1))
        return whole.contracted(lengths[count:] <= shortest)


@kernel()
def _leaf_ranges(parents: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> None:
    """Order the leaves so that each node, which follows its children, lies above a range of them."""
    sizes = np.zeros(len(parents), np.int64)
    for node in range(len(parents) - 1):
        sizes[node] = max(sizes[node], 1)
        sizes[parents[node]] += sizes[node]
    firsts[-1] = ends[-1] = 0
    for node in range(len(parents) - 2, -1, -1):
        firsts[node] = ends[node] = ends[parents[node]]  # A node's end moves on as its children are placed.
        ends[parents[node]] += sizes[node]


def by_species(
    combine: np.ufunc, matrix: np.ndarray, species_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The species of these alleles, and the matrix with the rows and columns of each species combined."""
    order = np.argsort(species_of, kind="stable")
    species, starts = np.unique(species_of[order], return_index=True)
    for axis in (0, 1):
        matrix = matrix.take(order, axis)
        if len(species) < len(order):
            matrix = combine.reduceat(matrix, starts, axis)
    return species, matrix


def _complete_rows(heights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Drop the row with the most unknown entries until none is left but those on the diagonal."""
    unknown = np.isinf(heights[rows][:, rows])
    counts, kept = unknown.sum(axis=0) - 1, np.ones(len(rows), bool)
    while counts.max() > 0:
        worst = counts.argmax()
        counts -= unknown[worst]
        counts[worst], kept[worst] = 0, False
    return rows[kept]


def checked_matrix(origin: str, names: tuple[str, ...], values: Any) -> AlleleMatrix:
    """Take a square of heights, in which NaN marks an unknown one."""
    try:
        heights = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{origin} is not a square of numbers") from None
    if heights.shape != (len(names), len(names)):
        raise InputError(f"{origin} has shape {heights.shape}, but there are {len(names)} names")
    np.fill_diagonal(heights, np.inf)
    heights[np.isnan(heights)] = np.inf
    for cause, faulty in (
        ("is negative", heights < 0),
        ("is not symmetric", ~np.isclose(heights, heights.T, _SYMMETRY_TOLERANCE, 0)),
    ):
        if faulty.any():
            row, column = np.argwhere(faulty)[0]
            place = f"row {row + 1}, column {column + 1} ({names[row]} and {names[column]})"
            raise InputError(f"{origin}: the matrix {cause} at {place}")
    return AlleleMatrix(origin, names, np.minimum(heights, heights.T))
