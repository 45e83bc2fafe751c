"""The least height of every two species over all loci, in memory that does not grow with the loci."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from exactgt.glass.inference.stream import LocusStream
from exactgt.glass.loci.heights import GrowingMatrices, LocusHeights
from exactgt.glass.reading.inputs import GENE_TREES
from exactgt.glass.trees.clocks import CLOCK_TOLERANCE
from exactgt.glass.trees.clustering import NEAR_ZERO, RELATIVE_ROUNDING, Resolution, near_zero_at

_LEFT_OUT = np.finfo(float).max  # This loses to every true height, but shows that the pair shares a locus.


@dataclass(frozen=True)
class LeastHeights:
    """Matrices over the species, which are sorted by name. A pair that shares no locus is infinitely high."""

    names: tuple[str, ...]
    heights: np.ndarray
    loci: np.ndarray
    """The first locus, counted from 1, that attains each minimum."""
    origins: dict[int, str]
    clock: bool
    off_clock: str | None
    """What shows that the loci have no molecular clock, if anything does."""
    unevenness: float
    """Among the loci within rounding of a clock, the greatest share by which root-to-leaf paths differ."""
    resolution: Resolution
    closest_pairs: dict[tuple[str, ...], int]
    """Among the loci of just three species, in how many each pair is the closest."""


class _MinimaPass:
    """One pass over the loci."""

    def __init__(self, skip_below: float | None) -> None:
        self.table, self.origins = GrowingMatrices(np.inf, np.int32(0)), dict[int, str]()
        self.skip_below, self.count = skip_below, 0
        self.depth = self.rounding = self.departure = self.unevenness = 0.0
        self.off_clock: str | None = None
        self.closest_pairs = Counter[tuple[int, ...]]()

    def add(self, locus: LocusHeights) -> None:
        self.count += 1
        self.depth = max(self.depth, locus.depth)
        if locus.spread <= CLOCK_TOLERANCE * locus.depth:
            self.rounding = max(self.rounding, locus.spread)
            self.unevenness = max(self.unevenness, locus.spread and locus.spread / locus.depth)
        elif locus.spread > self.departure:
            self.departure, self.off_clock = locus.spread, locus.origin
        heights = locus.heights
        if len(heights) == 3:
            self._count_closest_pair(locus)
        if self.skip_below is not None:
            heights = np.where(heights <= self.skip_below, _LEFT_OUT, heights)
        with self.table.parts(locus.species) as (least, loci):
            if (lower := heights < least).any():
                np.copyto(least, heights, where=lower)
                loci[lower] = self.count
                self.origins[self.count] = locus.origin
        # Now and then, forget the loci that no longer hold any minimum.
        if len(self.origins) > 100 + (witnesses := self.table.matrices[1]).size:
            self.origins = {
                number: self.origins[number] for number in np.unique(witnesses).tolist() if number
            }

    def _count_closest_pair(self, locus: LocusHeights) -> None:
        """A locus with a tie or an unknown height has no say."""
        species, heights = locus.species.tolist(), locus.heights.tolist()
        (least, pair), (second, _), (last, _) = sorted(
            (heights[i][j], (species[i], species[j])) for i, j in combinations(range(3), 2)
        )
        if last < np.inf and second - least > RELATIVE_ROUNDING * last:
            self.closest_pairs[pair] += 1


def find_minima(
    loci: LocusStream, clock: bool | None, near_zero: float | None, skip_near_zero: bool
) -> LeastHeights:
    """Assume a clock and a usual scale, and start again if the loci turn out otherwise.

    Only the heights of gene trees depend on the clock, so other loci need no second pass for it.
    """
    assume_clock, zero = clock is not False, NEAR_ZERO if near_zero is None else near_zero
    may_restart = clock is None and loci.inputs.kind == GENE_TREES
    while True:
        seen, assumed_zero = _MinimaPass(zero if skip_near_zero else None), zero
        for locus in loci.read(assume_clock):
            seen.add(locus)
            if may_restart and seen.departure > zero:
                break
        else:
            if near_zero is None:
                zero = near_zero_at(seen.depth)
        if may_restart and seen.departure > zero:
            assume_clock = may_restart = False
        elif not skip_near_zero or zero == assumed_zero:
            break
    off_clock = f"the worst is {seen.off_clock}" if seen.departure > zero else None
    if not off_clock and not loci.distances.means_fit_clock():
        off_clock = "their mean distances show unequal rates"
    has_clock = not off_clock if clock is None else clock
    names = loci.species.names
    heights, witnesses = seen.table.by_name(names)
    if skip_near_zero:
        heights[heights == _LEFT_OUT] = 0
    np.fill_diagonal(heights, 0)
    resolution = Resolution(zero, seen.rounding if has_clock else 0.0)
    return LeastHeights(
        tuple(sorted(names)),
        heights,
        witnesses,
        seen.origins,
        has_clock,
        off_clock,
        seen.unevenness,
        resolution,
        {tuple(sorted(names[i] for i in pair)): count for pair, count in seen.closest_pairs.items()},
    )
