"""Profile intervals: how far each coordinate reaches while the log-likelihood stays above a level."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.inference.optimiser.landscape import Landscape, Place
from exactgt.inference.optimiser.quadratic import Quadratic, Smooth, coordinate, maximise
from exactgt.inference.optimiser.scans import Crest

# About how far an end may be off, in standard errors: if it is exact, and as a share of a sampler's target.
_EXACT_TOLERANCE, _SHARE_OF_TARGET = 2e-4, 0.5
_SMOOTHING = 0.01
"""This keeps the root of the fall differentiable at the top."""
_DEEPEST_START = 1.5
"""A search starts no more than this many times as far below the top as the level is."""
_MOST_RETREATS, _MOST_NEWTON_STEPS = 30, 6
_JUST_BEYOND = 1e-3
"""A second lobe must reach this much farther than the first to be worth a search."""
_OFF_THE_LEVEL = 0.1
"""A search that ends farther from the level than this, and than its tolerance allows, has failed."""


class End(NamedTuple):
    """One end of the interval of one coordinate."""

    value: float
    place: Place
    slope: float
    """The slope of the profile there. It is 0 if the box, and not the level, ends the interval."""


Intervals = list[tuple[End, End]]


class Region:
    """The places that lie less than ``drop`` below the first of the peaks."""

    def __init__(
        self, landscape: Landscape, peaks: Sequence[Quadratic], crests: Sequence[Crest], drop: float
    ) -> None:
        self._landscape, self._top, self._drop = landscape, peaks[0].height, drop
        self._level = self._top - drop
        self._tolerance = max(_EXACT_TOLERANCE, _SHARE_OF_TARGET * landscape.target_se)
        self._peaks = [peak for peak in peaks if peak.height > self._level]
        self._crests = [each for each in crests if each.height > self._level]

    def intervals(self, earlier: Intervals | None = None) -> Intervals:
        """Both ends of each coordinate. ``earlier`` ones, from fewer histories, are good places to start."""
        found: Intervals = []
        for axis in range(len(self._peaks[0].place)):
            known = [end for pair in found for end in pair]
            low, high = (
                self._end(axis, side, known, earlier[axis][side > 0].place if earlier else None)
                for side in (-1, 1)
            )
            found.append((low, high))
        return found

    def _end(self, axis: int, side: int, known: list[End], start: Place | None) -> End:
        """Search from the peaks, and again from any place of the region that lies farther out."""
        if start:
            ends = [self._search(self._peaks[0], axis, side, start)]
        else:
            ends = [self._search(peak, axis, side, self._guess(peak, axis, side)) for peak in self._peaks]
        best = max(ends, key=lambda end: side * end.value)
        others = [each.place for group in (known, self._peaks, self._crests) for each in group]
        if axis == len(best.place) - 1:
            others += self._level_with(best, side, known)
        farthest = max(others, key=(reach := coordinate(self._landscape, axis, side).value))
        lead = reach(farthest) - side * best.value
        # Another end may have stopped a little outside the region, and then its lead means nothing.
        if lead <= 0 or lead * max(abs(best.slope), 1) <= self._fall(farthest) - self._drop + self._tolerance:
            return best
        return max(best, self._search(self._peaks[0], axis, side, farthest), key=lambda end: side * end.value)

    def _level_with(self, end: End, side: int, known: list[End]) -> list[Place]:
        """Look for a second lobe of the region, just beyond an end of the last coordinate.

        The looks go through the ends on the box, and through each crest whose parabola comes near the end.
        """
        landscape = self._landscape

        def shortfall(place: Place) -> float:
            return side * (end.value - landscape.position(place)[-1]) + _JUST_BEYOND

        through = [other.place for other in known if not other.slope] + [
            place
            for place, height, width in self._crests
            if shortfall(place) < width * (1 + math.sqrt(2 * (height - self._level)))
        ]
        looks = [landscape.inside((*place[:-1], place[-1] + side * shortfall(place))) for place in through]
        inside = [place for place in looks if self._fall(place) < self._drop]
        return [min(inside, key=self._fall)] if inside else []

    def _guess(self, peak: Quadratic, axis: int, side: int) -> Place:
        """The end if the peak were a paraboloid, drawn back if that is far too low."""
        across = coordinate(self._landscape, axis, side).gradient(peak.place) @ peak.frame
        step = peak.frame @ across * math.sqrt(2 * (peak.height - self._level) / (across @ across))
        if peak.place[axis] == self._bound(axis, side):
            return peak.place
        place = self._landscape.inside(peak.place + step)
        for _ in range(_MOST_RETREATS):
            if (excess := self._fall(place) / self._drop) < _DEEPEST_START:
                break
            place = self._landscape.inside(
                peak.place + np.subtract(place, peak.place) * max(excess**-0.5, 0.5)
            )
        return place

    def _search(self, peak: Quadratic, axis: int, side: int, start: Place) -> End:
        """Maximise the coordinate on condition that the height stays above the level."""
        landscape, place, bound = self._landscape, start, self._bound(axis, side)
        tolerance, headroom = self._tolerance, self._headroom(peak)
        if len(start) == 1 and (root := self._root_on_a_line(headroom, start, side)):
            place = root
        elif start[axis] != bound or self._fall(start) > self._drop:
            spread = np.linalg.norm(coordinate(landscape, axis).gradient(peak.place) @ peak.frame)
            # On this scale the Lagrangian of a paraboloid has the curvature 1 that the optimiser expects.
            goal = coordinate(landscape, axis, side * math.sqrt(2 * self._drop) / float(spread))
            place = maximise(landscape, goal, start, peak.frame, tolerance, not_negative=headroom)
        slack = max(_OFF_THE_LEVEL, 2 * math.sqrt(2 * self._drop * tolerance))
        if self._fall(place) > self._drop + slack:
            place = self._crossing(peak.place, place)
        value, height = float(landscape.position(place)[axis]), self._drop - self._fall(place)
        if place[axis] == bound and height >= 0:
            return End(value, place, 0.0)
        slope = float(peak.slopes_at(landscape, place)[axis])
        if abs(height) < slack and side * slope < -abs(height):  # A last step of Newton's method.
            value -= headroom.value(place) / float(headroom.gradient(place)[axis])
        return End(value, place, slope)

    def _root_on_a_line(self, headroom: Smooth, place: Place, side: int) -> Place | None:
        """Newton's method, if it settles quickly. That spares a small fit the time to import scipy."""
        for _ in range(_MOST_NEWTON_STEPS):
            room, (slope,) = headroom.value(place), headroom.gradient(place)
            if side * slope >= 0:
                break
            if room**2 < self._tolerance:
                return place
            place = self._landscape.inside([place[0] - room / slope])
        return None

    def _headroom(self, peak: Quadratic) -> Smooth:
        """The root of the fall is linear in the distance from a paraboloid's top, which speeds the search."""

        def root(fall: float) -> float:
            return math.sqrt(2 * max(fall, 0) + _SMOOTHING)

        return Smooth(
            lambda place: root(self._drop) - root(self._fall(place)),
            lambda place: peak.slopes_at(self._landscape, place) / root(self._fall(place)),
        )

    def _crossing(self, inner: Place, outer: Place) -> Place:
        """Where the line between two places meets the level. This serves when a cliff defeats the search."""
        from scipy.optimize import brentq

        def between(share: float) -> Place:
            return self._landscape.inside(inner + share * np.subtract(outer, inner))

        return between(brentq(lambda share: self._drop - self._fall(between(share)), 0, 1, xtol=1e-4))

    def _fall(self, place: Place) -> float:
        return float(self._top - self._landscape.height(place))

    def _bound(self, axis: int, side: int) -> float:
        return float((self._landscape.high if side > 0 else self._landscape.low)[axis])
