"""Exact moments of times, as derivatives of log p0 in a rate of killing.

Killing at rate ε c multiplies p0 by E[exp(−ε ∫ c dt) | data]. The time to the common ancestor has c = 1, and
the tree's length has c = the number of lineages.
"""

import math
from collections.abc import Iterable

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import total_rates
from exactgt.engines import Prepared, Task
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.inference.ancestry.quantities import Duration

# These are central differences of sixth order.
_OFFSETS = np.array([-3, -2, -1, 1, 2, 3])
_SLOPE = np.array([-1, 9, -45, 45, -9, 1]) / 60
_CURVATURE = np.array([2, -27, 270, 270, -27, 2]) / 180
# At this share of the distance to the nearest pole, truncation and rounding both stay under 1e-7.
_RELATIVE_STEP = 0.06

PASSES_A_DURATION = len(_OFFSETS)


def killing_rates(tree: AnyGenetree, model: Model, per_unit: np.ndarray | float = 1.0) -> np.ndarray:
    """The values of ε to try, when each number of lineages is killed at ``per_unit`` times ε.

    The transform has a pole where a total rate reaches 0, and each mutation can raise the pole's order.
    Mergers are at their slowest when the population is at its largest.
    """
    merging = total_rates(model.measure, 0, tree.n) * model.sizes.pieces.speeds.min()
    pole = ((merging + float(model.rate) * np.arange(tree.n + 1)) / np.maximum(per_unit, 1))[2:].min()
    return _OFFSETS * _RELATIVE_STEP * pole / math.sqrt(4 + tree.sites)


def duration(rates: np.ndarray, log_ratios: Iterable[float]) -> Duration:
    """The mean and sd, from log p0 at each of ``killing_rates`` less log p0 without killing."""
    values, step = np.fromiter(log_ratios, float), rates[-1] / _OFFSETS[-1]
    return Duration(float(-_SLOPE @ values / step), math.sqrt(max(_CURVATURE @ values, 0)) / float(step))


def times_task(tree: AnyGenetree, model: Model) -> Task:
    """The likelihoods that the two totals need, with one more for each root that is in question."""
    rootings = 0 if isinstance(tree, Genetree) else len(tree.allowed_roots)
    return Task(tree, model, 2 * PASSES_A_DURATION + 1 + rootings, needs_killing=True)


def exact_totals(engine: Prepared, tree: AnyGenetree, model: Model) -> tuple[Duration, Duration]:
    """The time to the common ancestor, and the tree's length."""
    if tree.n == 1:
        return Duration(0.0, 0.0), Duration(0.0, 0.0)
    lineages = np.arange(tree.n + 1.0)
    of_time, of_length = killing_rates(tree, model), killing_rates(tree, model, lineages)
    logs = engine.log_killed(model, [0.0, *of_time, *np.outer(of_length, lineages)])
    time_ratios, length_ratios = np.split(logs[1:] - logs[0], 2)
    return duration(of_time, time_ratios), duration(of_length, length_ratios)
