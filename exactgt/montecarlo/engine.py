"""The three samplers as engines. Each prepares a ``HistoryPool``."""

from dataclasses import dataclass

from exactgt.engines import Plan, Task
from exactgt.montecarlo.pool import HistoryPool
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

_HISTORIES_A_DRIVING_VALUE = 9000


@dataclass(frozen=True)
class SamplingEngine:
    name: str
    is_exact = False

    def plan(self, task: Task) -> Plan | None:
        if task.arithmetic != "float":
            return None
        events = task.tree.complexity
        work = Work(clock_event=2 * events, order_term=6 * events**2)

        def prepare(limits: Limits, seed: int) -> HistoryPool:
            return HistoryPool(
                task.tree,
                method=self.name,
                random_seed=seed,
                max_memory=limits.memory,
                max_time=limits.max_time,
            )

        return Plan(
            self,
            task,
            Cost(self.name, 0, 0, task.driving_values * _HISTORIES_A_DRIVING_VALUE * work),
            prepare,
        )


CLOCK, GRIFFITHS_TAVARE, STEPHENS_DONNELLY = map(
    SamplingEngine, ("clock", "griffiths-tavare", "stephens-donnelly")
)
