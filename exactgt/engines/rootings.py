"""An unrooted tree that is dated, or whose outgroup allows only some roots, as the sum over its rootings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.coalescent.model import Model
from exactgt.engines.interface import Engine, Plan, Prepared, Task
from exactgt.genetree import UnrootedGenetree
from exactgt.report import Value
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

# An hour for one rooting is more than the quickest of them could make up for.
_HOPELESS_SECONDS = 3600
# Building and costing rootings with more sites than this, all together, takes over a second.
_MOST_SITES_TO_COST = 100_000


def exact_plan(engine: Engine, task: Task) -> Plan | None:
    """The engine's plan. An exact engine sees only rooted trees, and undated ones that allow every root.

    It sees a dated tree only if it has the attribute ``honours_ages``.
    """
    if task.tree.is_dated and not getattr(engine, "honours_ages", False):
        return None
    if not isinstance(task.tree, UnrootedGenetree) or (
        task.tree.outgroup_roots is None and not task.tree.is_dated
    ):
        return engine.plan(task)
    roots = task.tree.allowed_roots
    if not (first := engine.plan(replace(task, tree=task.tree.rooted_at(roots[0])))):
        return None
    if first.seconds > _HOPELESS_SECONDS or len(roots) * task.tree.sites > _MOST_SITES_TO_COST:
        one, count = first.cost, len(roots)
        cost = Cost(engine.name, count * one.states, count * one.memory, count * one.work)
        return Plan(engine, task, cost, lambda *how: _summed_plan(engine, task).prepare(*how))
    return _summed_plan(engine, task)


def _summed_plan(engine: Engine, task: Task) -> Plan:
    copies = Counter(rooted.canonical() for rooted in task.tree.unrooted().rootings())
    plans = [plan for rooted in copies if (plan := engine.plan(replace(task, tree=rooted)))]
    costs = [plan.cost for plan in plans]
    states, memory = sum(cost.states for cost in costs), sum(cost.memory for cost in costs)
    cost = Cost(engine.name, states, memory, sum((cost.work for cost in costs), Work()))
    return Plan(engine, task, cost, partial(_SumOverRoots, plans, list(copies.values())))


class _SumOverRoots(Prepared):
    def __init__(self, plans: Sequence[Plan], copies: Sequence[int], limits: Limits, seed: int) -> None:
        self._rootings, self._copies = [plan.prepare(limits, seed) for plan in plans], copies

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        by_root = [rooting.log_likelihoods(models) for rooting in self._rootings]
        logs = self._log_sum([[value.estimate for value in values] for values in by_root])
        errors = np.max([[value.numerical_error for value in values] for values in by_root], axis=0)
        return [
            Value(float(log), numerical_error=float(error)) for log, error in zip(logs, errors, strict=True)
        ]

    def log_killed(self, model: Model, killings: Sequence[np.ndarray | float]) -> np.ndarray:
        return self._log_sum([rooting.log_killed(model, killings) for rooting in self._rootings])

    def probability(self, model: Model, numbers: Numbers) -> Any:
        pairs = zip(self._rootings, self._copies, strict=True)
        return sum(rooting.probability(model, numbers) * copies for rooting, copies in pairs)

    def _log_sum(self, by_root: Sequence[Any]) -> np.ndarray:
        return np.logaddexp.reduce(np.add(by_root, np.log(self._copies)[:, None]), axis=0)
