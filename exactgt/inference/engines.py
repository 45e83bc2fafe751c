"""Which parts of a job are computed exactly, and which are sampled.

The choice rests on counts of states alone, never on a clock, the threads or the free memory. So a seed gives
the same numbers on every machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import NamedTuple

from exactgt.coalescent import Coalescent
from exactgt.errors import InputError, TooLargeError
from exactgt.exact import bolthausen_sznitman
from exactgt.exact.planning import POOL, TABLE, Plan, Planner, Question, is_impossible
from exactgt.exact.table.cut import Cut, best_cut
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.sources import METHODS
from exactgt.runtime.choices import choose
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import Limits

AUTO, EXACT, SAMPLED, MIXED = "auto", "exact", "monte-carlo", "mixed"

_ADVICE = "Without --method exact, what is too large is sampled."
_SMALLEST_TARGET = 0.0001
_MEMORY_FOR_AUTO = 2e9
_WORTH_OF_EXACTNESS = 2
"""An exact answer is preferred until it costs this many times a sampled one."""
_HISTORIES_A_DRIVING_VALUE = 9000


class Work(NamedTuple):
    """One tree at many points that the same engines serve."""

    tree: AnyGenetree
    model: Coalescent
    points: int
    driving_values: float
    """About how many the sampler would need."""

    @property
    def sampling_seconds(self) -> float:
        events = self.tree.complexity
        return self.driving_values * _HISTORIES_A_DRIVING_VALUE * events * (1.5e-7 + 1e-9 * events)


def engine_kind(model: Coalescent) -> tuple[bool, ...]:
    """Models of one kind have the same exact engines, at the same cost."""
    return model.is_kingman, model.is_bolthausen_sznitman, model.is_star


def exact_plan(tree: AnyGenetree, model: Coalescent, points: int) -> Plan:
    """The quickest way through this many points with one core. The plan's seconds are for all of them."""
    if is_impossible(tree, model, 1):
        return Plan(Cost(TABLE, 0, 0, 0), None, 0)
    largest = model.largest_merger(tree.n)
    plans = [_table_plan(best_cut(tree, pooled, largest), points) for pooled in {False, model.is_kingman}]
    if model.is_bolthausen_sznitman:
        cost = bolthausen_sznitman.cost(tree)
        plans.append(Plan(Cost(cost.method, cost.states, cost.memory, points * cost.seconds), None, 0))
    return min(plans, key=lambda plan: plan.cost.seconds)


def _table_plan(cut: Cut, points: int) -> Plan:
    memory, seconds = 8 * cut.live_cells + cut.graph_bytes, cut.graph_seconds + points * cut.sweep_seconds
    return Plan(Cost(POOL if cut.branches.pooled else TABLE, cut.cells, memory, seconds), cut, 8)


@dataclass(frozen=True)
class Engines:
    method: str
    sampler: str
    limits: Limits

    @classmethod
    def of(cls, method: str, max_memory: float | str | None, max_time: float | str | None) -> "Engines":
        """``method`` is auto, exact, monte-carlo, or the name of a sampler."""
        method, limits = (
            choose("method", method, (AUTO, EXACT, SAMPLED, *METHODS)),
            Limits.of(max_memory, max_time),
        )
        return cls(SAMPLED, method, limits) if method in METHODS else cls(method, "clock", limits)

    def assign(self, works: Sequence[Work], spare_seconds: float) -> list[Cost | None]:
        """The cost of each work that is to be exact, and None for those to be sampled.

        The cheapest are exact while they fit in ``spare_seconds``, even where sampling would be quicker.
        """
        costs: list[Cost | None] = [None] * len(works)
        if self.method != SAMPLED:
            exact = [self._exact_cost(work) for work in works]
            spare_seconds = min(spare_seconds, self.limits.seconds / 2)
            for index, cost in sorted(enumerate(exact), key=lambda pair: pair[1].seconds):
                spare_seconds -= cost.seconds
                is_quick = cost.seconds <= _WORTH_OF_EXACTNESS * works[index].sampling_seconds
                fits = cost.memory <= (self.limits.memory or _MEMORY_FOR_AUTO)
                if self.method == EXACT or (fits and (is_quick or spare_seconds >= 0)):
                    costs[index] = cost
        self._require(works, costs)
        return costs

    def _exact_cost(self, work: Work) -> Cost:
        """A bound. Before that refuses a job that must be exact, the states are counted."""
        plan = exact_plan(work.tree, work.model, work.points)
        if self.method == EXACT and self.limits.excess(plan.cost):
            planner = Planner(work.tree)
            planner.count_states(plan, self.limits)
            cut = planner.plan(Question(work.model, Fraction(1)), self.limits).cut
            plan = _table_plan(cut, work.points) if cut and cut.counted else plan
            self.limits.require(plan.cost, _ADVICE)
        return plan.cost

    def _require(self, works: Sequence[Work], costs: Sequence[Cost | None]) -> None:
        pairs, exact = zip(works, costs, strict=True), [cost for cost in costs if cost]
        total = Cost(
            self.method,
            sum(cost.states for cost in exact),
            max((cost.memory for cost in exact), default=0),
            sum(cost.seconds if cost else work.sampling_seconds for work, cost in pairs),
        )
        if self.method == EXACT:
            self.limits.require(total, _ADVICE)
        elif excess := self.limits.excess(total):
            raise TooLargeError(
                f"too large a job: it needs about {excess}. Raise the limit, or take less data."
            )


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
