"""What the exact functions share: reading their options into a task, and carrying out its plan."""

from collections.abc import Callable
from typing import Any

from exactgt.arithmetic import Numbers
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.coalescent.timing.varying import no_closed_form
from exactgt.engines import EXACT, Chooser, Plan, Prepared, Task, evident_log_likelihood
from exactgt.errors import InputError
from exactgt.exact.table.engine import SAMPLING_ADVICE
from exactgt.genetree import AnyGenetree
from exactgt.report import Value
from exactgt.runtime.limits import Limits

Preparer = Callable[[Plan], Prepared]


def exact_task(tree: AnyGenetree, model: Model, evaluation: Evaluation) -> Task:
    if tree.is_dated and not evaluation.in_floats:
        raise InputError(
            f"a dated sample is integrated over time in floats, not in {evaluation.arithmetic} arithmetic"
        )
    if evaluation.arithmetic in ("rational", "symbolic") and not model.sizes.is_constant:
        raise no_closed_form(evaluation.arithmetic)
    return Task(tree, model, arithmetic=evaluation.arithmetic, digits=evaluation.digits)


def exact_chooser(limits: Limits) -> Chooser:
    return Chooser(EXACT, limits, advice=SAMPLING_ADVICE)


def afresh(limits: Limits) -> Preparer:
    """Prepare each plan when it is needed and keep nothing, so that one table is in memory at a time."""
    return lambda plan: plan.prepare(limits, 0)


def log_p0(plan: Plan, prepare: Preparer, model: Model) -> Value:
    evident = evident_log_likelihood(plan.task.tree, model)
    return prepare(plan).log_likelihoods([model])[0] if evident is None else Value(evident)


def p0(plan: Plan, prepare: Preparer, numbers: Numbers) -> Any:
    """p0 in fractions, balls or symbols."""
    evident = evident_log_likelihood(plan.task.tree, plan.task.model)
    if evident is None:
        return prepare(plan).probability(plan.task.model, numbers)
    return numbers.number(int(evident == 0))
