"""One tree's state graphs, built once and filled at many parameters."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Unpack

from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.engines import Plan, Prepared, Task, engine_kind, is_impossible
from exactgt.exact.likelihood import planned_likelihood
from exactgt.exact.result import Likelihood
from exactgt.exact.tasks import exact_chooser, exact_task, log_p0
from exactgt.genetree import AnyGenetree, checked_tree
from exactgt.runtime.deadline import deadline
from exactgt.runtime.limits import Limits


class Evaluator:
    """Exact likelihoods of one genetree, rooted or not, at many parameters. The limits are for each call.

    >>> from exactgt import Genetree
    >>> evaluator = Evaluator(Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1]))
    >>> [round(evaluator.log_likelihood(theta=theta), 4) for theta in (1, 2)]
    [-3.8498, -3.6407]
    """

    def __init__(
        self, tree: AnyGenetree, *, max_memory: float | str | None = None, max_time: float | str | None = None
    ) -> None:
        self.tree, self.limits = checked_tree(tree, dated=True), Limits.of(max_memory, max_time)
        self._float_plans: dict[Hashable, Plan] = {}
        self._prepared: dict[Hashable, Prepared] = {}

    def likelihood(
        self,
        model: Any = None,
        *,
        theta: Any = None,
        rate: Any = None,
        convention: str = "ordered",
        arithmetic: str = "float",
        digits: int | None = None,
        **sizes: Unpack[SizeOptions],
    ) -> Likelihood:
        """The same as ``exactgt.likelihood`` of this tree."""
        evaluation = Evaluation.of(arithmetic, digits)
        whole = Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic, **sizes)
        with deadline(self.limits.max_time):
            plan = self._plan(exact_task(self.tree, whole, evaluation))
            return planned_likelihood([plan], self._prepare, evaluation, convention)

    def log_likelihood(
        self, model: Any = None, *, theta: Any = None, rate: Any = None, **sizes: Unpack[SizeOptions]
    ) -> float:
        """Return log p0 as a float."""
        task = Task(self.tree, Model.of(model, theta=theta, rate=rate, **sizes))
        with deadline(self.limits.max_time):
            return log_p0(self._plan(task), self._prepare, task.model).estimate

    def forget(self) -> None:
        """Free the state graphs. They are built again when they are needed."""
        self._prepared.clear()

    def _plan(self, task: Task) -> Plan:
        """In floats, models of one kind cost the same. Exact numbers grow with the parameters' digits."""
        if task.arithmetic != "float" or is_impossible(self.tree, task.model):
            return exact_chooser(self.limits).choose(task)
        if (kind := engine_kind(task.model)) not in self._float_plans:
            self._float_plans[kind] = exact_chooser(self.limits).choose(task)
        return replace(self._float_plans[kind], task=task)

    def _prepare(self, plan: Plan) -> Prepared:
        # Whether mp goes by way of fractions depends on the parameters, so its plans are not alike.
        if plan.task.arithmetic == "mp":
            return plan.prepare(self.limits, 0)
        key = plan.engine.name, engine_kind(plan.task.model), plan.task.arithmetic
        if key not in self._prepared:
            self._prepared[key] = plan.prepare(self.limits, 0)
        return self._prepared[key]
