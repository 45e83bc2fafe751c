"""Likelihoods with a killing that stops at a given mutation, from which the mutation's age follows.

The tree is cut so that one edge, with what lies below it, is the table's row side. A row's number of sites
then tells which of the edge's mutations are yet to be reached, and only those rows are filled with killing.
"""

from collections.abc import Sequence

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.engines import Plan, Task
from exactgt.exact.table.branches import Branches
from exactgt.exact.table.cut import Cut
from exactgt.exact.table.engine import PRODUCT_TABLE, SHARED_COALESCENCES, PreparedTable, TableEngine
from exactgt.exact.table.floats import Killing
from exactgt.exact.table.probabilities import killed_log_probabilities
from exactgt.genetree import Genetree
from exactgt.runtime.limits import Limits


class EdgeKilling:
    """The edge above one vertex of a rooted tree. ``cost`` is that of ``passes`` killings."""

    def __init__(
        self, tree: Genetree, model: Model, vertex: int, passes: int = 1, engine: TableEngine | None = None
    ) -> None:
        task = Task(tree, model, passes, needs_killing=True)
        engines = [engine] if engine else [SHARED_COALESCENCES] * model.measure.is_kingman + [PRODUCT_TABLE]
        self._plan = min((_plan(each, task, tree, vertex) for each in engines), key=lambda p: p.seconds)
        self.cost = self._plan.cost

    def log_killed(self, killings: Sequence[tuple[int, float]], limits: Limits) -> np.ndarray:
        """log p0 for each place and rate, killing at that rate from the present back to that mutation.

        Place 1 is the edge's oldest mutation.
        """
        prepared = self._plan.prepare(limits, 0)
        assert isinstance(prepared, PreparedTable)
        stopped = [Killing(rate, int(place)) for place, rate in killings]
        return killed_log_probabilities(prepared.table, self._plan.task.model, stopped)


def _plan(engine: TableEngine, task: Task, tree: Genetree, vertex: int) -> Plan:
    branches = Branches(engine.sharing, False, task.model.measure.largest_merger(tree.n))
    below, parent = branches.add_subtrees(tree), tree.parents[vertex]
    rest = branches.around(tree, below, parent)
    rest.remove(below[vertex])
    return engine.plan_for(Cut(branches, tree.counts[parent], (below[vertex],), tuple(rest)), task)
