"""The three samplers as engines. Each prepares a ``HistoryPool``."""

from dataclasses import dataclass

from exactgt.engines import Plan, Task
from exactgt.montecarlo.clock.forecast import clock_forecast
from exactgt.montecarlo.dated.sampler import dated_forecast
from exactgt.montecarlo.pool import HistoryPool
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

# A fit draws about this many histories at each driving value, and more at its maximum, where the weights have
# about this relative variance. The Markov proposals need many times as many.
_HISTORIES_A_DRIVING_VALUE, _VARIANCE_AT_THE_TOP, _MARKOV_FACTOR = 550, 0.25, 10


@dataclass(frozen=True)
class SamplingEngine:
    name: str
    is_exact = False

    def plan(self, task: Task) -> Plan | None:
        if task.arithmetic != "float" or task.needs_killing:
            return None
        tree = task.tree
        histories = (
            task.driving_values * _HISTORIES_A_DRIVING_VALUE + _VARIANCE_AT_THE_TOP / task.target_se**2
        )
        if tree.is_dated:
            tuning, drawing = dated_forecast(tree, task.model)
        elif self.name == "clock":
            tuning, drawing = clock_forecast(tree, task.model)
        else:
            tuning, drawing = Cost(self.name, 0, 0, Work()), Work(markov_event=tree.complexity)
            histories *= _MARKOV_FACTOR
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


CLOCK, GRIFFITHS_TAVARE, STEPHENS_DONNELLY = map(
    SamplingEngine, ("clock", "griffiths-tavare", "stephens-donnelly")
)
