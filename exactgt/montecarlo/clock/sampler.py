"""The clock sampler for one sample at one driving value."""

import math

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.nodes import build_forest, vertex_widths
from exactgt.montecarlo.clock.proposal import Setting
from exactgt.montecarlo.clock.tuning import Tuner
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories
from exactgt.runtime.costs import Work
from exactgt.runtime.progress import progress

# A vertex may have this many rows before its children share mixed groups. A precise estimate repays a larger
# table, with a row for each history that a unit of variance would cost.
_FEWEST_ROWS, _MOST_ROWS = 1000, 20_000


class ClockSampler:
    """Histories of a sample that the driving value makes possible, drawn nearly from their posterior."""

    def __init__(
        self,
        tree: AnyGenetree,
        model: Model,
        seed: np.random.SeedSequence,
        goal: Goal,
        start: np.ndarray | None,
    ) -> None:
        largest = min(model.measure.largest_merger(tree.n), int(vertex_widths(tree).max()))
        rows = min(max(goal.histories_per_variance / 2, _FEWEST_ROWS), _MOST_ROWS)
        forest = build_forest(tree, largest, rows)
        setting = Setting(
            tree, MeanField(model, tree.n, largest), forest, goal.limits, None, np.ones(forest.hubs, np.int64)
        )
        with progress("Tuning the sampler", math.inf):
            self._scheme = Tuner(setting, goal, np.random.default_rng(seed)).tune(start)

    @property
    def work(self) -> Work:
        return self._scheme.work

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        return self._scheme.draw(count, np.random.default_rng(seed))[0]
