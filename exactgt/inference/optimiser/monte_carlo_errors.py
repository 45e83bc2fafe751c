"""How far another seed would move the estimates and the ends of their intervals, by the delta method."""

import numpy as np

from exactgt.inference.optimiser.intervals import Intervals
from exactgt.inference.optimiser.landscape import Landscape
from exactgt.inference.optimiser.quadratic import Quadratic, coordinate


def peak_errors(landscape: Landscape, peak: Quadratic) -> np.ndarray:
    """The error of each coordinate of a peak: the noise in the slopes, through the inverse curvature."""
    gradients = np.array(
        [coordinate(landscape, axis).gradient(peak.place) for axis in range(len(peak.place))]
    )
    return landscape.contrast_errors(peak.stencil, gradients @ peak.free_covariance @ peak.slope_weights)


def end_errors(landscape: Landscape, peak: Quadratic, intervals: Intervals) -> np.ndarray:
    """The errors of both ends of each interval: the noise in the fall from the peak, over the slope."""
    ends = [end for pair in intervals for end in pair]
    falls = np.column_stack([np.ones(len(ends)), -np.eye(len(ends))])
    noise = landscape.contrast_errors([peak.place, *(end.place for end in ends)], falls)
    return (noise * [1 / abs(end.slope) if end.slope else 0 for end in ends]).reshape(-1, 2)
