"""The samplers as engines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.engines import SAMPLED, Plan, Prepared, Task
from exactgt.genetree import AnyGenetree
from exactgt.inference.covering import CoveringPool
from exactgt.montecarlo.driving import Point
from exactgt.report import Value
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

_HISTORIES_A_DRIVING_VALUE = 9000


@dataclass(frozen=True)
class SamplingEngine:
    name: str
    is_exact = False

    def plan(self, task: Task) -> Plan | None:
        if task.arithmetic != "float" or not task.model.sizes.is_constant:
            return None
        events = task.tree.complexity
        seconds = task.driving_values * _HISTORIES_A_DRIVING_VALUE * events * (1.5e-7 + 1e-9 * events)
        cost = Cost(self.name, 0, 0, Work(second=seconds))
        return Plan(self, task, cost, partial(PreparedSampler, task.tree, self.name))


class PreparedSampler(Prepared):
    def __init__(self, tree: AnyGenetree, method: str, limits: Limits, seed: int) -> None:
        self._pool = CoveringPool(
            tree, method=method, random_seed=seed, max_memory=limits.memory, max_time=limits.seconds
        )

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        summaries = self._pool.evaluate_many(_points(models))
        return [Value(summary.log_likelihood, summary.standard_error, SAMPLED) for summary in summaries]

    def refine(self, models: Sequence[Model], target_se: float, *, insist: bool = True) -> bool:
        return self._pool.cover(_points(models), target_se, insist=insist)

    def variances(self, models: Sequence[Model], contrasts: np.ndarray) -> np.ndarray:
        return self._pool.variances(_points(models), contrasts)


def _points(models: Sequence[Model]) -> list[Point]:
    return [Point(model.measure, model.rate) for model in models]


CLOCK, GRIFFITHS_TAVARE, STEPHENS_DONNELLY = map(
    SamplingEngine, ("clock", "griffiths-tavare", "stephens-donnelly")
)
