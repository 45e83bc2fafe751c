"""A first look along the whole of an axis, so that no peak on it is missed."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.inference.optimiser.landscape import GLANCE_SE, Landscape, Place, with_coordinate

# How far below the highest crest another may lie, in log-likelihood, and still be worth each kind of work.
_WORTH_BISECTING, WORTH_CLIMBING = 3.0, 6.0
# The standard error of log θ is about this with ten sites. A step changes θ by a factor of 4.5 at most.
_FIRST_WIDTH, _LONGEST_STEP, _MOST_STEPS = 0.3, 1.5, 30
_WIDTHS_SERVED = 2.5


class Crest(NamedTuple):
    """The highest place along the last axis, with the others held."""

    place: Place
    height: float
    width: float
    """The standard error along the last axis that the curvature there implies."""


def crest(landscape: Landscape, start: Place, width: float = _FIRST_WIDTH) -> Crest:
    """The vertex of a parabola through three places, which is moved along until they surround it."""
    at = start[-1]
    for _ in range(_MOST_STEPS):
        span = min(width, _FIRST_WIDTH)
        left, height, right = landscape.heights([(*start[:-1], at + side * span) for side in (-1, 0, 1)])
        slope, bend = (right - left) / (2 * span), (2 * height - left - right) / span**2
        step = slope / max(bend, abs(slope) / _LONGEST_STEP, 1e-9)
        at, width = at + step, 1 / math.sqrt(bend) if bend > 0 else width
        if abs(step) <= span:
            break
    return Crest(landscape.inside((*start[:-1], at)), float(height + slope * step / 2), width)


def _sampled_crest(landscape: Landscape, start: Place, width: float, target_se: float) -> Crest:
    """Histories serve a few standard errors either way, so only a crest beyond that gets its own."""
    landscape.refine([start], target_se, insist=False)
    found = crest(landscape, start, width)
    has_moved = abs(found.place[-1] - start[-1]) > _WIDTHS_SERVED * found.width
    if has_moved and landscape.refine([found.place], target_se, insist=False):
        return crest(landscape, found.place, found.width)
    return found


def crests_along(
    landscape: Landscape, through: Place, axis: int, values: Sequence[float], target_se: float
) -> list[Crest]:
    """The crest at each of the rising values. Each starts from its neighbour, going outwards from a place."""
    middle = int(np.searchsorted(values, through[axis]))
    crests: dict[float, Crest] = {}
    for outwards in (values[middle:], values[:middle][::-1]):
        start, _, width = next(iter(crests.values()), (through, 0.0, _FIRST_WIDTH))
        for value in outwards:
            start, _, width = crests[value] = _sampled_crest(
                landscape, with_coordinate(start, axis, value), width, target_se
            )
            if crests[value].height < max(each.height for each in crests.values()) - landscape.deepest_valley:
                break
    return sorted(crests.values())


def scan(landscape: Landscape, through: Place, axis: int) -> list[Crest]:
    """The crests at the landscape's values for an axis. Exact ones are also taken between the highest."""
    crests = crests_along(landscape, through, axis, landscape.scans[axis], GLANCE_SE)
    least = math.inf if landscape.target_se else max(each.height for each in crests) - _WORTH_BISECTING
    middles = [
        crest(landscape, landscape.inside(np.add(left.place, right.place) / 2), left.width)
        for left, right in itertools.pairwise(crests)
        if max(left.height, right.height) >= least
    ]
    return sorted(crests + middles)


def summits(crests: Sequence[Crest]) -> list[Place]:
    """The crests of a scan from which a climb may come near the top."""
    least, places = max(each.height for each in crests) - WORTH_CLIMBING, []
    for index, (place, height, _) in enumerate(crests):
        around = [each.height for each in crests[max(index - 1, 0) : index + 2]]
        # A concave peak cannot rise above a crest by more than about that crest's lead over a neighbour.
        if height == max(around) and 2 * height - min(around) > least:
            places.append(place)
    return places
