"""The product table as an engine: for any Λ, and with shared coalescences for Kingman's."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.arithmetic.contexts import Rationals
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import log_step_weights
from exactgt.engines import Plan, Prepared, Task
from exactgt.exact.evaluator import sweep_in
from exactgt.exact.table.costs import FillCost, fill_cost
from exactgt.exact.table.cut import Cut, best_cut
from exactgt.exact.table.float_sweep import in_floats, in_wide_floats
from exactgt.exact.table.modular_sweep import most_losses
from exactgt.exact.table.product_table import Table
from exactgt.report import Value
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import PROCESS_BYTES, Limits

# States are counted, by building the table, if that takes no longer than a prompt refusal may.
_SECONDS_TO_COUNT = 0.8
# In trials, no bound on the states was more than this many times their true number.
_LOOSEST_BOUND = 100


@dataclasses.dataclass(frozen=True)
class TableEngine:
    name: str
    shares_coalescences: bool
    is_exact = True

    def plan(self, task: Task) -> Plan | None:
        measure = task.model.measure
        if (self.shares_coalescences and not measure.is_kingman) or not task.model.sizes.is_constant:
            return None
        cut = best_cut(task.tree, self.shares_coalescences, measure.largest_merger(task.tree.n))
        return self.plan_for(cut, task)

    def plan_for(self, cut: Cut, task: Task) -> Plan:
        """The plan with a given cut."""
        fill = fill_cost(cut, task)
        memory = cut.live_cells * fill.bytes_a_cell + cut.graph_bytes + fill.other_bytes
        work = cut.graph_work + fill.work * task.points + Work(fresh_byte=memory)
        cost = Cost(self.name, cut.cells, memory, work)
        prepare = partial(PreparedTable, cut, task, fill, cost)
        return Plan(self, task, cost, prepare, partial(self._recounted, cut, task))

    def _recounted(self, cut: Cut, task: Task, limits: Limits) -> Plan:
        plan = self.plan_for(cut, task)
        memory = max(plan.cost.memory / _LOOSEST_BOUND, cut.graph_bytes, PROCESS_BYTES)
        at_best = dataclasses.replace(plan.cost, memory=memory, work=plan.cost.work * (1 / _LOOSEST_BOUND))
        if cut.graph_work.seconds > _SECONDS_TO_COUNT or limits.excess(at_best):
            return plan
        table = Table.of(cut)
        return self.plan_for(dataclasses.replace(cut, counted=(table.cells, table.cells_in_memory)), task)


SHARED_COALESCENCES, PRODUCT_TABLE = TableEngine("kingman-pool", True), TableEngine("product-table", False)


class PreparedTable(Prepared):
    """One tree's state graphs, built once and filled at many parameters."""

    def __init__(self, cut: Cut, task: Task, fill: FillCost, cost: Cost, limits: Limits, seed: int) -> None:
        self._tree, self._fill, self._table = task.tree, fill, Table.of(cut)
        true_cost = Cost(cost.method, cost.states, self._table.cells_in_memory * fill.bytes_a_cell, Work())
        limits.require(true_cost, "`exactgt estimate` samples it, with a standard error.")

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        return [Value(float(self.log_killed(model, [0.0])[0])) for model in models]

    def log_killed(self, model: Model, killings: Sequence[np.ndarray | float]) -> np.ndarray:
        logs = []
        for killing in killings:
            steps = log_step_weights(model.measure, model.rate, self._tree.n, killing)
            values = in_floats(self._table, steps)
            logs.append((in_wide_floats(self._table, steps) if values is None else values)[0])
        return np.array(logs)

    def probability(self, model: Model, numbers: Numbers) -> Any:
        context = Rationals() if self._fill.in_fractions else numbers
        (value,) = sweep_in(context, self._table, model.measure, model.rate, most_losses(self._tree))
        return value if context.name == numbers.name else numbers.number(context.export(value))
