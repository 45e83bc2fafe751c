"""What GLASS keeps of one locus, and the matrices over species in which loci are gathered."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from exactgt.errors import TooLargeError

MAX_SPECIES = 12_000  # One matrix over this many species takes over 1 GB, and several are needed.


class LocusHeights(NamedTuple):
    """One locus, reduced to species. A height is a coalescence time, or half a distance."""

    origin: str
    species: np.ndarray
    """The numbers of the species that the locus holds, in ascending order."""
    heights: np.ndarray
    """The least height between the alleles of two species. It is infinite where it is unknown."""
    depth: float
    """The greatest height of the locus, which is its longest path from the root to a leaf."""
    spread: float
    """How much shorter the shortest such path is. It is 0 with a perfect molecular clock."""


class GrowingMatrices:
    """Square matrices over the species seen so far, each with the value that new entries take."""

    def __init__(self, *fills: Any) -> None:
        self._fills = fills
        self.matrices = [np.full((0, 0), fill) for fill in fills]

    def _grow(self, size: int) -> None:
        for place, (matrix, fill) in enumerate(zip(self.matrices, self._fills, strict=True)):
            if size > len(matrix):
                self.matrices[place] = np.full((size, size), fill)
                self.matrices[place][: len(matrix), : len(matrix)] = matrix

    @contextmanager
    def parts(self, species: np.ndarray) -> Iterator[list[np.ndarray]]:
        """Lend the rows and columns of these species, and keep what is written to them."""
        if len(species) and species[-1] >= (size := len(self.matrices[0])):
            self._grow(max(species[-1] + 1, size + size // 64))  # Large matrices grow by many rows at once.
        if len(species) == len(self.matrices[0]):
            yield self.matrices
            return
        index = species[:, None], species
        yield (parts := [matrix[index] for matrix in self.matrices])
        for matrix, part in zip(self.matrices, parts, strict=True):
            matrix[index] = part

    def by_name(self, names: list[str]) -> list[np.ndarray]:
        """Hand over the matrices, with the species sorted."""
        self._grow(len(names))
        if len(names) == len(self.matrices[0]) and names == sorted(names):
            return self.matrices
        order = np.array(sorted(range(len(names)), key=names.__getitem__))
        return [self.matrices.pop(0)[np.ix_(order, order)] for _ in self._fills]


def require_few_species(count: int) -> None:
    if count > MAX_SPECIES:
        raise TooLargeError(
            f"the loci hold {count:,} species or more, and the limit is {MAX_SPECIES:,}. "
            "If the names are those of alleles, give a species map (--map)."
        )
