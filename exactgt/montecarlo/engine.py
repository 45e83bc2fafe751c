"""The three samplers as engines. Each prepares a ``HistoryPool``."""

from dataclasses import dataclass

from exactgt.engines import Plan, Task
from exactgt.montecarlo.clock.forecast import clock_forecast
from exactgt.montecarlo.dated.sampler import dated_forecast
from exactgt.montecarlo.goal import Forecast, Goal
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.montecarlo.pool import HistoryPool
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

# A fit draws about this many histories at each driving value, and meets its target only at its maximum.
_HISTORIES_A_DRIVING_VALUE = 550
# The Markov proposals have about this relative variance on the small trees that suit them.
_MARKOV_VARIANCE = 10.0


@dataclass(frozen=True)
class SamplingEngine:
    name: str
    is_exact = False

    def plan(self, task: Task) -> Plan | None:
        if task.arithmetic != "float" or task.needs_killing:
            return None
        tree, goal = task.tree, Goal(Limits(), target_se=task.target_se)
        tuning, drawing, variance = self._forecast(task, goal)
        histories = max(goal.first_batch, variance * goal.histories_per_variance)
        histories += max(task.driving_values - 1, 0) * _HISTORIES_A_DRIVING_VALUE
        # At constant size a run of mutations is weighed at once. A point sees half the histories on average.
        stored = min(tree.complexity, 2 * tree.n)
        is_constant = task.model.sizes.is_constant
        weighing = Work(weighed_event=stored) if is_constant else Work(weighed_event_in_time=tree.complexity)
        weighing = Work(weighed_wait=1.2 * tree.n) if tree.is_dated else weighing
        rates = Work(step_weight=tree.n * task.model.measure.largest_merger(tree.n), sampled_point=1)
        work = task.driving_values * tuning.work + histories * drawing
        work += task.points * (rates + histories / 2 * weighing)

        def prepare(limits: Limits, seed: int) -> HistoryPool:
            return HistoryPool(tree, method=self.name, random_seed=seed, **limits.keywords)

        return Plan(self, task, Cost(self.name, 0, tuning.memory + 4 * stored * histories, work), prepare)

    def _forecast(self, task: Task, goal: Goal) -> Forecast:
        if task.tree.is_dated:
            return dated_forecast(task.tree, task.model)
        if self.name == "clock":
            # Most of a fit's driving values have only a small first batch to pay for their tables.
            return clock_forecast(task.tree, task.model, goal if task.driving_values <= 1 else Goal(Limits()))
        history = MARKOV_PROPOSALS[self.name].work_on(task.tree)
        return Forecast(Cost(self.name, 0, 0, Work()), history, _MARKOV_VARIANCE)


CLOCK, GRIFFITHS_TAVARE, STEPHENS_DONNELLY = map(
    SamplingEngine, ("clock", "griffiths-tavare", "stephens-donnelly")
)
