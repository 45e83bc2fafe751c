"""The product table as an engine: plain, with Kingman's shared coalescences, or with shared mutations."""

import dataclasses
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.arithmetic.contexts import Rationals
from exactgt.coalescent.model import Model
from exactgt.engines import Plan, Prepared, Task
from exactgt.exact.table.blocks import needs_blocks
from exactgt.exact.table.branches import Sharing
from exactgt.exact.table.costs import FillCost, FillCosts
from exactgt.exact.table.cut import Cut, best_cut
from exactgt.exact.table.floats import Killing
from exactgt.exact.table.probabilities import killed_log_probabilities, log_probabilities, probabilities
from exactgt.exact.table.product_table import ProductTable
from exactgt.exact.table.residues import most_losses
from exactgt.report import Value
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import PROCESS_BYTES, Limits

SAMPLING_ADVICE = "`exactgt estimate` samples it, with a standard error."

# States are counted, by building the table, if that takes no longer than a prompt refusal may.
_SECONDS_TO_COUNT = 0.8
# An estimate that passes a limit by more than this factor is not worth checking against the true count.
_LOOSEST_ESTIMATE = 10
# Under a changing size a cell already fills the vector registers, and a low band stays in the cache.
_BAND_HEIGHT_IN_TIME = 4


@dataclasses.dataclass(frozen=True)
class TableEngine:
    name: str
    sharing: Sharing
    is_exact = True

    def plan(self, task: Task) -> Plan | None:
        measure = task.model.measure
        if self.sharing == Sharing.COALESCENCES and not measure.is_kingman:
            return None
        if self.sharing == Sharing.MUTATIONS and not _may_share_mutations(task):
            return None
        costs, largest_merger = FillCosts(task), measure.largest_merger(task.tree.n)
        cut = best_cut(
            task.tree,
            self.sharing,
            largest_merger,
            lambda cut: costs.roughly(cut).work,
            task.points,
        )
        return self.plan_for(cut, task, costs)

    def plan_for(self, cut: Cut, task: Task, costs: FillCosts | None = None) -> Plan:
        """The plan with a given cut."""
        fill = (costs or FillCosts(task)).of(cut)
        memory = cut.live_cells * fill.bytes_a_cell + cut.graph_bytes + fill.other_bytes
        work = cut.graph_work + fill.work * task.points + Work(fresh_byte=memory)
        prepare = partial(PreparedTable, cut, task, fill)
        recount = partial(self._recounted, cut, task)
        return Plan(self, task, Cost(self.name, cut.cells, memory, work), prepare, recount)

    def _recounted(self, cut: Cut, task: Task, limits: Limits) -> Plan:
        plan = self.plan_for(cut, task)
        memory = max(plan.cost.memory / _LOOSEST_ESTIMATE, cut.graph_bytes, PROCESS_BYTES)
        at_best = dataclasses.replace(plan.cost, memory=memory, work=plan.cost.work * (1 / _LOOSEST_ESTIMATE))
        if cut.graph_work.seconds > _SECONDS_TO_COUNT or limits.excess(at_best):
            return plan
        table = _table_of(cut, task, limits)
        return self.plan_for(dataclasses.replace(cut, counted=(table.cells, table.cells_in_memory)), task)


PRODUCT_TABLE = TableEngine("product-table", Sharing.NOTHING)
SHARED_COALESCENCES = TableEngine("kingman-pool", Sharing.COALESCENCES)
SHARED_MUTATIONS = TableEngine("shared-mutations", Sharing.MUTATIONS)


def _may_share_mutations(task: Task) -> bool:
    """Whether the job is in floats, and the states that sharing saves outnumber the passes that it takes."""
    tree = task.tree.reference
    if task.arithmetic != "float" or needs_blocks(task.model.measure, tree.n):
        return False
    lengths = [tree.lengths[v] for v in tree.types if v and tree.counts[v] == 1 and not tree.children[v]]
    log_saving = sum(math.log((length + 1) / 2) for length in lengths)  # An edge keeps two of its states.
    passes = 1 + sum(length - 1 for length in lengths)
    return log_saving > math.log(2 * passes)


def _table_of(cut: Cut, task: Task, limits: Limits) -> ProductTable:
    options: dict[str, Any] = {} if task.model.sizes.is_constant else {"band_height": _BAND_HEIGHT_IN_TIME}
    if needs_blocks(task.model.measure, task.tree.n):
        options["cells_worth_reusing"] = math.inf
    return ProductTable.of(cut, limits, **options)


class PreparedTable(Prepared):
    """One tree's state graphs, built once and filled at many parameters."""

    def __init__(self, cut: Cut, task: Task, fill: FillCost, limits: Limits, seed: int) -> None:
        self._tree, self._in_fractions = task.tree, fill.in_fractions
        self.table = _table_of(cut, task, limits)
        # The plan could only estimate how many rows are live at once.
        memory = self.table.cells_in_memory * fill.bytes_a_cell
        limits.require(Cost("", self.table.cells, memory, Work()), SAMPLING_ADVICE)

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        found = (log_probabilities(self.table, model) for model in models)
        return [Value(float(logs[0]), numerical_error=error) for logs, error in found]

    def log_killed(self, model: Model, killings: Sequence[np.ndarray | float]) -> np.ndarray:
        return killed_log_probabilities(self.table, model, [Killing(rates) for rates in killings])

    def probability(self, model: Model, numbers: Numbers) -> Any:
        context = Rationals() if self._in_fractions else numbers
        (value,) = probabilities(self.table, model, context, most_losses(self._tree))
        return value if context.name == numbers.name else numbers.number(context.export(value))
