"""Exact moments of times, as derivatives of log p0 in a rate of killing.

Killing at rate ε c multiplies p0 by E[exp(−ε ∫ c dt) | data]. The time to the common ancestor has c = 1, and
the tree's length has c = the number of lineages.
"""

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from exactgt.coalescent.steps import total_rates
from exactgt.exact.evaluator import Evaluator
from exactgt.exact.planning import Question
from exactgt.exact.table.cut import Cut
from exactgt.genetree import AnyGenetree
from exactgt.inference.ancestry.results import Duration
from exactgt.montecarlo.driving import Point
from exactgt.runtime.costs import Cost

# Central differences of sixth order.
_OFFSETS = np.array([-3, -2, -1, 1, 2, 3])
_SLOPE = np.array([-1, 9, -45, 45, -9, 1]) / 60
_CURVATURE = np.array([2, -27, 270, 270, -27, 2]) / 180
_RELATIVE_STEP = 0.06
_SECONDS_TO_START_A_SWEEP = 5e-4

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


def sweeps_cost(cut: Cut, sweeps: int) -> float:
    """Seconds on one core, so that the choice of method does not depend on the number of threads."""
    return cut.graph_seconds + sweeps * (cut.sweep_seconds + _SECONDS_TO_START_A_SWEEP)


class ExactTimes:
    """The durations whose killing depends on the number of lineages alone."""

    def __init__(self, evaluator: Evaluator, point: Point) -> None:
        self._evaluator, self._point = evaluator, point

    def cost(self) -> Cost:
        """Of the time to the common ancestor, the length, and each root's likelihood if there are any."""
        tree = self._evaluator.tree
        plan = self._evaluator.plan(Question(*self._point), needs_table=True)
        assert plan.cut is not None
        rootings = len(getattr(tree, "roots", ()))
        seconds = sweeps_cost(plan.cut, 2 * SWEEPS_A_DURATION + 1) + rootings * sweeps_cost(plan.cut, 1)
        return Cost(plan.cost.method, plan.cost.states, plan.cost.memory, seconds)

    def tmrca(self, advance: Callable[[float], None] = lambda sweeps: None) -> Duration:
        return self._integral(1.0, advance)

    def tree_length(self, advance: Callable[[float], None]) -> Duration:
        return self._integral(np.arange(self._evaluator.tree.n + 1.0), advance)

    def _integral(self, per_unit: np.ndarray | float, advance: Callable[[float], None]) -> Duration:
        if self._evaluator.tree.n == 1:
            return Duration(0.0, 0.0)
        rates = killing_rates(self._evaluator.tree, self._point, per_unit)
        values = []
        for rate in rates:
            values.append(self._log_p0(rate * per_unit) - self._unkilled)
            advance(1)
        return duration(rates, values)

    @cached_property
    def _unkilled(self) -> float:
        return self._log_p0(0.0)

    def _log_p0(self, killing: np.ndarray | float) -> float:
        return self._evaluator.log_likelihood(self._point.model, rate=self._point.rate, killing=killing)
