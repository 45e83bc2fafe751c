"""How far another seed would move the estimates and the ends of their intervals: the delta method."""

import itertools

import numpy as np

from exactgt.inference.fitting.objective import Objective, Place

_STEP = 1e-3


def peak_errors(objective: Objective, peak: Place) -> tuple[float, float]:
    """The errors of the parameter and of log r: the noise in the slopes, through the inverse curvature."""
    value, log_rate = peak
    room = min(_STEP, (value - objective.family.low) / 2, (objective.family.high - value) / 2)
    places = [(value + i * room, log_rate + j * _STEP) for i, j in itertools.product((-1, 0, 1), repeat=2)]
    same, slope, bend = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]])
    slopes = np.array([np.kron(slope, same), np.kron(same, slope)])
    bends = np.array(
        [[np.kron(bend, same), np.kron(slope, slope)], [np.kron(slope, slope), np.kron(same, bend)]]
    )
    free = slice(0 if room else 1, 2)  # On a boundary only the rate moves.
    errors, curvature = np.zeros(2), bends @ objective(places)
    errors[free] = objective.contrast_errors(places, np.linalg.pinv(curvature[free, free]) @ slopes[free])
    return float(errors[0] * room), float(errors[1] * _STEP)


def end_error(objective: Objective, peak: Place, end: Place, axis: int) -> float:
    """The error of an end along axis 0 or 1: the noise in the fall from the peak, over the slope."""
    if axis == 0 and end[0] in (objective.family.low, objective.family.high):
        return 0.0
    step = _STEP * (peak[axis] - end[axis])
    inner = (end[0] + step * (axis == 0), end[1] + step * (axis == 1))
    slope = np.diff(objective([end, inner]))[0] / step
    return float(objective.contrast_errors([peak, end], np.array([[1.0, -1.0]]))[0] / abs(slope))
