"""Climbing to a local maximum."""

from dataclasses import replace

import numpy as np

from exactgt.inference.optimiser.landscape import ROUGH_SE, Landscape, Place
from exactgt.inference.optimiser.quadratic import Quadratic, coordinate, height_above, maximise

# The climb ends when Newton's method expects less gain than this. Its last step then about squares the miss,
# which leaves a millionth of a standard error in an exact estimate, and a thousandth in a sampled one.
_EXACT_GAIN, _SAMPLED_GAIN = 1e-6, 1e-3
_MOST_ROUNDS = 12
_EXACT_PROFILE_GAIN, _SAMPLED_PROFILE_GAIN = 1e-4, 2e-2
"""A point of a profile may be too low by about this much."""


def climb(landscape: Landscape, start: Place) -> Quadratic:
    """The peak above a place.

    A sampled function is too low far from where it was sampled, so each round stops short, and the next one
    samples there (Geyer and Thompson 1992).
    """
    place, tolerance = start, _EXACT_GAIN if landscape.is_exact else _SAMPLED_GAIN
    for _ in range(_MOST_ROUNDS):
        landscape.refine([place], ROUGH_SE, insist=False)
        near = Quadratic.around(landscape, place)
        if near.slopes @ near.newton_step / 2 < tolerance:
            break
        # Along a line Newton's step will do, which spares a small fit the time to import scipy.
        if (
            len(place) > 1
            or landscape.height(place := landscape.inside(place + near.newton_step)) <= near.height
        ):
            place = maximise(landscape, height_above(landscape, near), near.place, near.frame, tolerance)
        if landscape.height(place) <= near.height:
            break
    last = landscape.inside(near.place + near.newton_step)
    height = landscape.height(last)
    return replace(near, place=last, height=height) if height > near.height else near


def climb_with_held(landscape: Landscape, peak: Quadratic, axis: int, value: float, start: Place) -> Place:
    """The highest place at which one coordinate has the value: a point of that coordinate's profile."""
    tolerance = _EXACT_PROFILE_GAIN if landscape.is_exact else _SAMPLED_PROFILE_GAIN
    gap = coordinate(landscape, axis, origin=value)
    direction = peak.frame @ peak.frame.T @ gap.gradient(start)
    place = landscape.inside(start - direction * gap.value(start) / (direction @ gap.gradient(start)))
    place = landscape.inside(place - gap.value(place) * np.eye(len(place))[axis])
    for _ in range(_MOST_ROUNDS if len(place) > 1 else 0):
        landscape.refine([place], ROUGH_SE, insist=False)
        place = maximise(landscape, height_above(landscape, peak), place, peak.frame, tolerance, zero=gap)
        if not landscape.refine([place], ROUGH_SE, insist=False) or not landscape.is_reliable([place]):
            break
    return place
