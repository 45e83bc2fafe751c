"""The whole search: scans, climbs and intervals, repeated until more histories change nothing."""

import itertools
from collections.abc import Sequence

import numpy as np

from exactgt.inference.optimiser.intervals import Intervals, Region
from exactgt.inference.optimiser.landscape import GLANCE_SE, ROUGH_SE, Landscape, Place
from exactgt.inference.optimiser.peaks import climb, negligible_gain
from exactgt.inference.optimiser.quadratic import Quadratic
from exactgt.inference.optimiser.scans import WORTH_CLIMBING, Crest, scan, summits

_MOST_ROUNDS = 4
_END_SE_OVER_PEAK_SE = 4
"""An end is seldom quoted as precisely as the estimate, and the slope there shrinks its error."""
_CONTENDING_FALL = 3 * ROUGH_SE
"""A roughly sampled peak that is lower by no more than this may yet be the highest."""
_SAME_PEAK = 0.3
"""Climbs that end within this many standard errors of each other found the same peak."""
# Heights that differ by less than the first are equal. The second is more than a finished climb can miss.
_TIE, _CLEARLY_HIGHER = 1e-7, 3e-3


class Survey:
    """The peaks of a landscape, highest first, and the intervals around them."""

    def __init__(self, landscape: Landscape, start: Place) -> None:
        """Find the peaks roughly. Scans go through the start, and then through the best place so far."""
        self.landscape = landscape
        self.peaks: list[Quadratic] = []
        self.intervals: Intervals = []
        self._scans: dict[int, list[Crest]] = {}
        self._landmarks: list[Crest] = []
        # With one axis besides the last, a scan covers everything. With more, it depends on the others.
        for axis in list(landscape.scans) * (1 if len(landscape.low) == 2 else 2):
            self._scans[axis] = scan(
                landscape.scout or landscape, self.top.place if self.peaks else start, axis
            )
            self._climb_from(summits(self._scans[axis]))
        if not landscape.scans:
            self._climb_from([climb(landscape.scout, start).place if landscape.scout else start])
        landscape.scout = None

    @property
    def top(self) -> Quadratic:
        return self.peaks[0]

    def consider(self, place: Place, height: float) -> None:
        """Take in a place whose height is known from elsewhere, such as the maximum of a simpler model."""
        self._landmarks.append(Crest(place, height, 0.0))
        lead = height - self.top.height
        if not self.landscape.target_se and abs(lead) <= _TIE:  # The simpler model wins a tie.
            self.peaks[0] = Quadratic.around(self.landscape, place)
        elif lead > 0:
            self._climb_from([place])

    def settle(self, drop: float | None = None) -> None:
        """Bring the top to the target standard error, with the intervals that reach ``drop`` below it."""
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            if drop is not None:
                self._find_intervals(drop)
            if not rounds_left or not self._refine(drop or 0.0):
                return
            self.climb_again()

    def climb_again(self) -> None:
        """Bring the peaks up to date after more histories have been drawn.

        Each climb starts where the last took its slopes, since only the new histories need weighing there.
        """
        places, self.peaks = [peak.stencil[0] for peak in self.peaks], []
        self._climb_from(places)

    def is_reliable(self, drop: float) -> bool:
        """Whether the sampler can be trusted at the ends, and at each peak within ``drop`` of the top."""
        peaks = [peak.place for peak in self.peaks if peak.height >= self.top.height - drop]
        return self.landscape.is_reliable([*peaks, *self._ends])

    def near_the_top(self, drop: float) -> list[Place]:
        """The crests of the scans that come near the level ``drop`` below the top."""
        return [each.place for each in self._crests if each.height > self.top.height - drop - WORTH_CLIMBING]

    def pieces(self, drop: float) -> int:
        """The most separate parts in which a scan meets the confidence region."""
        counts, level = [1], self.top.height - drop
        doubt = 2 * GLANCE_SE if self.landscape.target_se else 0.0  # A crest this near the level is left out.
        for axis, crests in self._scans.items():
            line = sorted((each.place[axis], each.height) for group in (crests, self.peaks) for each in group)
            runs = itertools.groupby(height > level for _, height in line if abs(height - level) >= doubt)
            counts.append(sum(is_above for is_above, _ in runs))
        return max(counts)

    @property
    def _crests(self) -> list[Crest]:
        return [each for crests in self._scans.values() for each in crests]

    @property
    def _ends(self) -> list[Place]:
        return [end.place for pair in self.intervals for end in pair]

    def _refine(self, drop: float) -> bool:
        """The ends come first, since their histories serve the top as well."""
        if not self.landscape.is_reliable([self.top.place]):
            self.landscape.refine([self.top.place], ROUGH_SE)
            return self.landscape.is_reliable([self.top.place])
        contenders = [peak.place for peak in self.peaks if peak.height > self.top.height - _CONTENDING_FALL]
        rivals = [peak.place for peak in self.peaks[1:] if peak.height >= self.top.height - drop]
        at_ends = self.landscape.refine(
            [*self._ends, *rivals], _END_SE_OVER_PEAK_SE * self.landscape.target_se
        )
        return self.landscape.refine(contenders, self.landscape.target_se) or at_ends

    def _find_intervals(self, drop: float) -> None:
        """The search for the ends ranges widely. If it sees a place above the top, the climb starts again."""
        for _ in range(_MOST_ROUNDS):
            region = Region(self.landscape, self.peaks, self._crests + self._landmarks, drop)
            self.intervals = region.intervals(self.intervals)
            seen = self.landscape.highest_seen()
            if self.landscape.height(seen) < self.top.height + max(
                _CLEARLY_HIGHER, negligible_gain(self.landscape)
            ):
                return
            self._climb_from([seen])

    def _climb_from(self, starts: Sequence[Place]) -> None:
        peaks = [*self.peaks, *(climb(self.landscape, start) for start in starts)]
        # A later climb may have drawn histories, which changes the heights of the earlier peaks.
        peaks = [
            peak if self.landscape.height(peak.place) == peak.height else climb(self.landscape, peak.place)
            for peak in peaks
        ]
        peaks.sort(key=lambda peak: -peak.height)
        self.peaks = []
        for peak in peaks:
            is_new = all(_distance(other, peak.place) > _SAME_PEAK for other in self.peaks)
            if is_new and peak.height > peaks[0].height - 2 * WORTH_CLIMBING:
                self.peaks.append(peak)


def _distance(peak: Quadratic, place: Place) -> float:
    return float(np.linalg.norm(np.linalg.solve(peak.frame, np.subtract(place, peak.place))))
