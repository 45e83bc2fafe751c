"""The one place that costs the engines, chooses among them, and refuses a job that is too large.

The choice rests on counts of operations and bytes. It never looks at the time or the number of threads, and
whether a tree is sampled never depends on the free memory. So a seed gives the same numbers on every machine.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

from exactgt.coalescent.model import Model
from exactgt.engines.evident import is_impossible
from exactgt.engines.interface import Plan, Task
from exactgt.engines.registry import DEFAULT_SAMPLER, engine_named, engine_names, exact_engines
from exactgt.engines.rootings import exact_plan
from exactgt.errors import InputError
from exactgt.report import EXACT, MIXED, SAMPLED
from exactgt.runtime.choices import choose
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

AUTO = "auto"

# A plan this quick is taken at once, since costing another engine would take about as long.
_NEGLIGIBLE_SECONDS = 0.002
# Unless the user sets a limit, "auto" samples a tree whose exact answer would strain a laptop.
_MEMORY_FOR_AUTO = 2e9
# An exact answer is preferred until it costs this many times as much as a sampled one.
_WORTH_OF_EXACTNESS = 2
# A smaller standard error would take some 1e8 histories for each driving value.
_SMALLEST_TARGET = 0.0001


@dataclass(frozen=True)
class Chooser:
    method: str = EXACT
    """One of auto, exact and monte-carlo."""
    limits: Limits = field(default_factory=Limits)
    sampler: str = DEFAULT_SAMPLER
    exact_engine: str | None = None
    """The exact engine that the user named, if any."""
    advice: str = "Without --method exact, what is too large is sampled."
    """What the refusal of an exact answer suggests."""

    @classmethod
    def of(
        cls, method: str, max_memory: float | str | None = None, max_time: float | str | None = None
    ) -> "Chooser":
        """``method`` is auto, exact, monte-carlo, or the name of an engine."""
        method = choose("method", method, (AUTO, EXACT, SAMPLED, *engine_names()))
        limits = Limits.of(max_memory, max_time)
        if method in (AUTO, EXACT, SAMPLED):
            return cls(method, limits)
        if engine_named(method).is_exact:
            return cls(EXACT, limits, exact_engine=method)
        return cls(SAMPLED, limits, sampler=method)

    def only(self, exact: bool) -> "Chooser":
        """The chooser for a part of a job that is already known to be exact, or to be sampled."""
        return replace(self, method=EXACT if exact else SAMPLED)

    def choose(self, task: Task) -> Plan:
        """The plan for one task. It raises ``TooLargeError`` if the plan would pass the limits."""
        return self.assign([task])[0]

    def assign(self, tasks: Sequence[Task], spare_seconds: float = 0.0) -> list[Plan]:
        """A plan for each task of a job, or ``TooLargeError`` if together they would pass the limits.

        Under "auto", the cheapest tasks are exact while they fit in ``spare_seconds``, even where sampling
        would be quicker.
        """
        if self.method == EXACT:
            return self._exact_plans(tasks)
        offers = [engine_named(self.sampler).plan(task) for task in tasks]
        if len(plans := [plan for plan in offers if plan]) < len(tasks):
            if self.method == AUTO:
                return self._exact_plans(tasks)
            raise _cannot_serve(self.sampler, tasks[offers.index(None)])
        if self.method == AUTO:
            memory = self.limits.memory or _MEMORY_FOR_AUTO
            exact = [self.quote(task, memory) for task in tasks]
            spare_seconds = min(spare_seconds, self.limits.seconds / 2)
            for index, plan in sorted(enumerate(exact), key=lambda pair: pair[1].seconds):
                spare_seconds -= plan.seconds
                is_quick = plan.seconds <= _WORTH_OF_EXACTNESS * plans[index].seconds
                if plan.cost.memory <= memory and (is_quick or spare_seconds >= 0):
                    plans[index] = plan
        total = replace(_total_cost(plans), states=0)
        self.limits.require(total, "Raise the limit, or take less data.", purpose="a job")
        return plans

    def quote(self, task: Task, memory: float = float("inf")) -> Plan:
        """The quickest exact plan that fits in this many bytes, or else the quickest. Nothing is refused."""
        return min(self._exact_offers(task), key=lambda plan: (plan.cost.memory > memory, plan.seconds))

    def _exact_offers(self, task: Task) -> list[Plan]:
        offers = []
        for engine in [engine_named(self.exact_engine)] if self.exact_engine else exact_engines():
            if plan := exact_plan(engine, task):
                if is_impossible(task.tree, task.model):
                    return [replace(plan, cost=Cost(plan.cost.method, 0, 0, Work()))]
                offers.append(plan)
                if plan.seconds <= _NEGLIGIBLE_SECONDS * task.points:
                    break
        if not offers:
            raise _cannot_serve(self.exact_engine or EXACT, task)
        return sorted(offers, key=lambda plan: plan.seconds)

    def _exact_plans(self, tasks: Sequence[Task]) -> list[Plan]:
        """A refusal quotes the quickest plans' own costs, so its figure does not change with the limits."""
        offers = [self._exact_offers(task) for task in tasks]
        plans = []
        for task, choices in zip(tasks, offers, strict=True):
            if not (plan := self._first_that_fits(choices)):
                self.limits.require(choices[0].cost, self._advice_for(task))
            plans.append(plan or choices[0])
        if self.limits.excess(_total_cost(plans)):
            quickest = _total_cost(choices[0] for choices in offers)
            for cost in (quickest, _total_cost(plans)):
                self.limits.require(cost, "That is for all loci or rootings together.")
        return plans

    def _first_that_fits(self, offers: Sequence[Plan]) -> Plan | None:
        """Where every estimate passes the limits, the true cost may still fit."""
        for plan in offers:
            if not self.limits.excess(plan.cost):
                return plan
        recounted = offers[0].recount(self.limits) if offers[0].recount else offers[0]
        return None if self.limits.excess(recounted.cost) else recounted

    def _advice_for(self, task: Task) -> str:
        if task.arithmetic != "float":
            in_floats = self.quote(replace(task, arithmetic="float", digits=None))
            if not self.limits.excess(in_floats.cost):
                return "Float arithmetic fits."
        return self.advice


def _cannot_serve(method: str, task: Task) -> InputError:
    return InputError(f"the method {method} cannot serve {task.model.name} in {task.arithmetic} arithmetic")


def _total_cost(plans: Iterable[Plan]) -> Cost:
    """The tasks of a job run one after another, so the largest of them sets the memory."""
    costs = [plan.cost for plan in plans]
    return Cost(
        "+".join(sorted({cost.method for cost in costs})),
        sum(cost.states for cost in costs),
        max((cost.memory for cost in costs), default=0),
        sum((cost.work for cost in costs), Work()),
    )


def engine_kind(model: Model) -> Hashable:
    """Models of one kind are served by the same exact engines, at about the same cost in floats."""
    measure = model.measure
    special_cases = measure.is_kingman, measure.is_bolthausen_sznitman, measure.is_star
    return type(measure), *special_cases, model.sizes.is_constant, len(model.sizes.breakpoints)


def checked_target(target_se: float | None, default: float) -> float:
    if target_se is None:
        return default
    if not isinstance(target_se, Real) or not _SMALLEST_TARGET <= target_se <= 1:
        raise InputError(
            f"the target standard error must lie from {_SMALLEST_TARGET} to 1, not at {target_se!r}"
        )
    return float(target_se)


def method_name(*, exact: bool, sampled: bool) -> str:
    return EXACT if not sampled else MIXED if exact else SAMPLED
