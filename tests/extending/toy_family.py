"""A family of measures with two parameters, which the product knows nothing of."""

import exactgt as gt
from exactgt.coalescent.families import MeasureFamily
from exactgt.coalescent.ranges import Range


def bursts(share, size):
    """Λ = (1 − share) δ_0 + share δ_size."""
    return gt.EldonWakeley(1 - share, share, size)


FAMILY = MeasureFamily("bursts", bursts, {"share": Range(0.0, 0.9), "size": Range(0.1, 0.9)})
