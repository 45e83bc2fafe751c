"""The likelihood around a maximum: the profile of one parameter, and a grid that follows the ridge."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.inference.fitting.maximum import Maximum
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.optimiser.landscape import ROUGH_SE
from exactgt.inference.optimiser.peaks import climb_with_held
from exactgt.inference.optimiser.quadratic import Quadratic
from exactgt.inference.optimiser.scans import crests_along

_STRETCH = 1.9
"""A picture reaches this many times as far as the 95% interval, where a parabola has fallen by 7."""
_ROWS = 13
_WIDTHS_ACROSS = np.array([-4.4, -2.2, 0.0, 2.2, 4.4])


class RidgeGrid(NamedTuple):
    """Each row belongs to one value of a parameter, and has its own values of θ around the best one."""

    values: np.ndarray
    thetas: np.ndarray
    heights: np.ndarray


def profile(objective: Objective, top: Quadratic, name: str, values: Sequence[float]) -> np.ndarray:
    """The log-likelihood at each value, maximised over the other parameters. It is NaN where unreliable."""
    axis = [*objective.space.ranges, "theta"].index(name)
    targets = [math.log(v / 2) if name == "theta" else objective.axes[axis].coordinate(v) for v in values]
    middle, places = objective.position(top.place)[axis], {}
    below, above = sorted(t for t in targets if t < middle)[::-1], sorted(t for t in targets if t >= middle)
    for outwards in (below, above):
        place = top.place
        for target in outwards:
            place = places[target] = climb_with_held(objective, top, axis, target, place)
    found = [places[target] for target in targets]
    return np.where(np.isnan(objective.standard_errors(found)), math.nan, objective.heights(found))


def window(best: Maximum, objective: Objective, name: str, points: int) -> np.ndarray:
    """Values of a parameter that reach somewhat past its interval, evenly spaced on its own scale."""
    estimate, axis = best.estimates[name], next((a for a in objective.axes if a.name == name), None)
    low, high = estimate.interval
    if axis is None:
        if not estimate.value:
            return np.linspace(0, 2 * high if high < math.inf else 10, points)
        high = high if high < math.inf else 100 * estimate.value
        return estimate.value * np.geomspace(low / estimate.value, high / estimate.value, points) ** _STRETCH
    ends = np.clip([axis.coordinate(low), axis.coordinate(high)], axis.low, axis.high)
    middle = ends.mean() if estimate.value is None else axis.coordinate(estimate.value)
    first, last = (middle + _STRETCH * (ends - middle)).clip(axis.low, axis.high)
    return np.array([axis.value(at) for at in np.linspace(first, last, points).tolist()])


def ridge_grid(best: Maximum, objective: Objective, top: Quadratic) -> RidgeGrid:
    """For one parameter besides θ. The grid takes in every crest of a scan that comes near the top."""
    (axis,) = objective.axes
    near = [axis.coordinate(value) for value in window(best, objective, axis.name, _ROWS)]
    scanned = best.high_crests
    coordinates = {*near, *(at for at in scanned if not near[0] <= at <= near[-1])}
    values = sorted(objective.inside((at, 0.0))[0] for at in coordinates)
    crests = crests_along(objective, top.place, 0, values, ROUGH_SE)
    rows = [
        [objective.inside((place[0], place[1] + step)) for step in width * _WIDTHS_ACROSS]
        for place, _, width in crests
    ]
    return RidgeGrid(
        np.array([axis.value(each.place[0]) for each in crests]),
        2 * np.exp([[objective.position(place)[-1] for place in row] for row in rows]),
        np.array([objective.heights(row) for row in rows]),
    )
