"""Climbing to a local maximum."""

from dataclasses import replace

import numpy as np

from exactgt.inference.optimiser.landscape import ROUGH_SE, Landscape, Place
from exactgt.inference.optimiser.quadratic import Quadratic, coordinate, height_above, maximise

# The climb ends when Newton's method expects less gain than this. Its last step then about squares the miss,
# which leaves a millionth of a standard error in an exact estimate. A sampled one keeps about a tenth of its
# Monte Carlo error, with the second number as a share of the target.
_EXACT_GAIN, _SHARE_OF_TARGET = 1e-6, 0.25
# Newton's step is taken as it is if it promises less than the first number, and gains this share of that.
_NEAR_THE_TOP, _KEPT_PROMISE = 0.3, 0.75
_MOST_ROUNDS = 12
_PROFILE_GAIN = 1e-4
"""A point of an exact profile may be too low by about this much, and a sampled one by its target."""


def negligible_gain(landscape: Landscape) -> float:
    return max(_EXACT_GAIN, _SHARE_OF_TARGET * landscape.target_se)


def climb(landscape: Landscape, start: Place) -> Quadratic:
    """The peak above a place.

    A sampled function is too low far from where it was sampled, so each round stops short, and the next one
    samples there (Geyer and Thompson 1992).
    """
    place, tolerance = start, negligible_gain(landscape)
    for _ in range(_MOST_ROUNDS):
        landscape.refine([place], max(ROUGH_SE, landscape.target_se), insist=False)
        near = Quadratic.around(landscape, place)
        promise, stop = near.slopes @ near.newton_step / 2, _bound_in_the_way(landscape, near)
        # However little it gains, a top that lies on a bound must be found there, and not just short of it.
        if stop and promise < _NEAR_THE_TOP and landscape.height(stop) > near.height:
            place = stop
            continue
        if promise < tolerance:
            break
        # Along a line Newton's step will do, which spares a small fit the time to import scipy. With more
        # parameters it will once the top is near.
        place = landscape.inside(place + near.newton_step)
        least_gain = 0 if len(place) == 1 else _KEPT_PROMISE * promise
        is_near = len(place) == 1 or promise < _NEAR_THE_TOP
        if not is_near or landscape.height(place) <= near.height + least_gain:
            place = maximise(landscape, height_above(landscape, near), near.place, near.frame, tolerance)
        if landscape.height(place) <= near.height:
            break
    last = landscape.inside(near.place + near.newton_step)
    height = landscape.height(last)
    return replace(near, place=last, height=height) if height > near.height else near


def _bound_in_the_way(landscape: Landscape, near: Quadratic) -> Place | None:
    """Where Newton's step first meets a bound, if it does."""
    step = near.newton_step
    room = np.where(step > 0, landscape.high, landscape.low) - near.place
    passes = (abs(step) > abs(room)) & (room != 0)
    return landscape.inside(near.place + step * min(room[passes] / step[passes])) if passes.any() else None


def climb_with_held(landscape: Landscape, peak: Quadratic, axis: int, value: float, start: Place) -> Place:
    """The highest place at which one coordinate has the value: a point of that coordinate's profile."""
    tolerance = max(_PROFILE_GAIN, landscape.target_se)
    gap = coordinate(landscape, axis, origin=value)
    direction = peak.frame @ peak.frame.T @ gap.gradient(start)
    place = landscape.inside(start - direction * gap.value(start) / (direction @ gap.gradient(start)))
    place = landscape.inside(place - gap.value(place) * np.eye(len(place))[axis])
    landscape.refine([place], ROUGH_SE, insist=False)
    for _ in range(_MOST_ROUNDS if len(place) > 1 else 0):
        place = maximise(landscape, height_above(landscape, peak), place, peak.frame, tolerance, zero=gap)
        if not landscape.refine([place], ROUGH_SE, insist=False) or not landscape.is_reliable([place]):
            break
    return place
