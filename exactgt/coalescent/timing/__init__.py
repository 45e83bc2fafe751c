"""T(h), the part of a history's weight that depends on the model.

A history h is weighed by L(h) T(h). The whole number L comes from the genetree. T depends only on the sizes
of the events in their order, where a mutation has size 1 and a k-merger size k. ``Model.timing(n)`` gives it.
"""

from exactgt.coalescent.timing.constant import ConstantTiming
from exactgt.coalescent.timing.grid import ORDER, TimeGrid, TimePanel
from exactgt.coalescent.timing.varying import LEAST_ERROR, TOLERANCE, VaryingTiming

Timing = ConstantTiming | VaryingTiming

__all__ = [
    "LEAST_ERROR",
    "ORDER",
    "TOLERANCE",
    "ConstantTiming",
    "TimeGrid",
    "TimePanel",
    "Timing",
    "VaryingTiming",
]
