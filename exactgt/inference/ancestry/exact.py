"""Exact moments of times, as derivatives of log p0 in a rate of killing.

Killing at rate ε c multiplies p0 by E[exp(−ε ∫ c dt) | data]. The time to the common ancestor has c = 1, and
the tree's length has c = the number of lineages.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import total_rates
from exactgt.engines import Chooser, Task
from exactgt.genetree import AnyGenetree
from exactgt.inference.ancestry.results import Duration
from exactgt.montecarlo.driving import Point
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import Limits

# Central differences of sixth order.
_OFFSETS = np.array([-3, -2, -1, 1, 2, 3])
_SLOPE = np.array([-1, 9, -45, 45, -9, 1]) / 60
_CURVATURE = np.array([2, -27, 270, 270, -27, 2]) / 180
_RELATIVE_STEP = 0.06

SWEEPS_A_DURATION = len(_OFFSETS)


def killing_rates(tree: AnyGenetree, point: Point, per_unit: np.ndarray | float = 1.0) -> np.ndarray:
    """The values of ε at which to sweep, when each number of lineages is killed at ``per_unit`` times ε.

    The transform has a pole where a total rate reaches 0, and each mutation can raise the pole's order.
    """
    pole = (total_rates(*point, tree.n) / np.maximum(per_unit, 1))[2:].min()
    return _OFFSETS * _RELATIVE_STEP * pole / math.sqrt(4 + tree.sites)


def duration(rates: np.ndarray, log_ratios: Iterable[float]) -> Duration:
    """The mean and sd, from log p0 at each of ``killing_rates`` less log p0 without killing."""
    values, step = np.fromiter(log_ratios, float), rates[-1] / _OFFSETS[-1]
    return Duration(float(-_SLOPE @ values / step), math.sqrt(max(_CURVATURE @ values, 0)) / float(step))


class ExactTimes:
    """The durations whose killing depends on the number of lineages alone."""

    def __init__(self, tree: AnyGenetree, point: Point, limits: Limits) -> None:
        self._point, self._limits = point, limits
        self.task = Task(tree, Model(*point), 2 * SWEEPS_A_DURATION + 2, needs_killing=True)

    def cost(self) -> Cost:
        """Of the time to the common ancestor, the length, and each root's likelihood if there are any."""
        cost, rootings = Chooser().quote(self.task).cost, len(getattr(self.task.tree, "roots", ()))
        return replace(
            cost, work=cost.work + Chooser().quote(replace(self.task, points=1)).cost.work * rootings
        )

    def tmrca(self, advance: Callable[[float], None] = lambda sweeps: None) -> Duration:
        return self._integral(1.0, advance)

    def tree_length(self, advance: Callable[[float], None]) -> Duration:
        return self._integral(np.arange(self.task.tree.n + 1.0), advance)

    def _integral(self, per_unit: np.ndarray | float, advance: Callable[[float], None]) -> Duration:
        if self.task.tree.n == 1:
            return Duration(0.0, 0.0)
        rates = killing_rates(self.task.tree, self._point, per_unit)
        prepared = Chooser().quote(self.task).prepare(self._limits, 0)
        logs = prepared.log_killed(self.task.model, [0.0, *(rate * per_unit for rate in rates)])
        advance(len(rates))
        return duration(rates, logs[1:] - logs[0])
