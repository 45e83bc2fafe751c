"""The least height of every two species over all loci, in memory that does not grow with the loci."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactgt.errors import InputError
from exactgt.glass.loci.forests import Locus
from exactgt.glass.loci.stream import Loci
from exactgt.glass.trees.clustering import Resolution
from exactgt.glass.trees.species import CLOCK_TOLERANCE

# Fitted trees have a floor near 1e-6 under each branch, so identical sequences are a few floors apart.
NEAR_ZERO = 1e-5
_NEAR_ZERO_SHARE = 0.01  # Of the deepest gene tree, for trees in units so large that NEAR_ZERO is no floor.
_LEFT_OUT = np.finfo(float).max  # Loses to every true height, but shows that the pair shares a locus.


@dataclass(frozen=True)
class Minima:
    """Matrices over the species, which are sorted by name. A pair that shares no locus is infinitely high."""

    names: tuple[str, ...]
    heights: np.ndarray
    loci: np.ndarray
    """The first locus, counted from 1, that attains each minimum."""
    origins: dict[int, str]
    locus_count: int
    clock: bool
    off_clock: str | None
    """A gene tree that is not within rounding of a clock."""
    unevenness: float
    """Among the trees that are, the greatest share by which root-to-leaf paths differ."""
    resolution: Resolution


class Growing:
    """Square matrices over the species seen so far, each with the value that new entries take."""

    def __init__(self, *fills: Any) -> None:
        self._fills = fills
        self.matrices = [np.full((0, 0), fill) for fill in fills]

    def _grow(self, size: int) -> None:
        if (extra := size - len(self.matrices[0])) > 0:
            pairs = zip(self.matrices, self._fills, strict=True)
            self.matrices = [np.pad(matrix, (0, extra), constant_values=fill) for matrix, fill in pairs]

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
        order = np.array(sorted(range(len(names)), key=names.__getitem__))
        return [self.matrices.pop(0)[order[:, None], order] for _ in self._fills]


class _Scan:
    """One pass over the loci."""

    def __init__(self, skip_below: float | None) -> None:
        self.table, self.origins = Growing(np.inf, np.int32(0)), dict[int, str]()
        self.skip_below, self.count = skip_below, 0
        self.depth = self.rounding = self.departure = self.unevenness = 0.0
        self.off_clock: str | None = None

    def add(self, locus: Locus) -> None:
        self.count += 1
        self.depth = max(self.depth, locus.depth)
        if locus.spread <= CLOCK_TOLERANCE * locus.depth:
            self.rounding = max(self.rounding, locus.spread)
            self.unevenness = max(self.unevenness, locus.spread and locus.spread / locus.depth)
        elif locus.spread > self.departure:
            self.departure, self.off_clock = locus.spread, locus.origin
        heights = locus.heights
        if self.skip_below is not None:
            heights = np.where(heights <= self.skip_below, _LEFT_OUT, heights)
        with self.table.parts(locus.species) as (least, loci):
            if (lower := heights < least).any():
                np.copyto(least, heights, where=lower)
                loci[lower] = self.count
                self.origins[self.count] = locus.origin
        if len(self.origins) > 100 + (witnesses := self.table.matrices[1]).size:
            self.origins = {
                number: self.origins[number] for number in np.unique(witnesses).tolist() if number
            }


def find_minima(loci: Loci, clock: bool | None, near_zero: float | None, skip_near_zero: bool) -> Minima:
    """Assume a clock and a usual scale, and start again if the trees turn out otherwise."""
    assume_clock, zero = clock is not False, NEAR_ZERO if near_zero is None else near_zero
    while True:
        scan, assumed_zero = _Scan(zero if skip_near_zero else None), zero
        for locus in loci.read(assume_clock):
            scan.add(locus)
            if clock is None and assume_clock and scan.departure > zero:
                break
        else:
            if near_zero is None:
                zero = min(NEAR_ZERO, _NEAR_ZERO_SHARE * scan.depth)
        if clock is None and assume_clock and scan.departure > zero:
            assume_clock = False
        elif not skip_near_zero or zero == assumed_zero:
            break
    names = loci.species.names
    if len(names) < 2:
        raise InputError(f"a species tree needs two species or more, but there is only {names[0]}")
    heights, witnesses = scan.table.by_name(names)
    heights[heights == _LEFT_OUT] = 0
    np.fill_diagonal(heights, 0)
    off_clock = scan.off_clock if scan.departure > zero else None
    resolution = Resolution(zero, scan.rounding if assume_clock else 0.0)
    return Minima(
        tuple(sorted(names)),
        heights,
        witnesses,
        scan.origins,
        scan.count,
        assume_clock,
        off_clock,
        scan.unevenness,
        resolution,
    )
