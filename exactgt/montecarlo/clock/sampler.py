"""The clock sampler for one sample at one driving value."""

import math

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.forecast import affordable_forest
from exactgt.montecarlo.clock.hubs import HubPlan
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.mixed import Prospects
from exactgt.montecarlo.clock.paths import usual_points
from exactgt.montecarlo.clock.proposal import Setting, table_cost
from exactgt.montecarlo.clock.tuning import Tuner
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.places import largest_merger
from exactgt.runtime.progress import progress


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
        largest = largest_merger(tree, model)
        forest, points = affordable_forest(tree, largest, goal), usual_points(tree.complexity)
        goal.require(table_cost(forest.rows, forest.work, points))
        field, rng = MeanField(model, tree.n, largest), np.random.default_rng(seed)
        with progress("Tuning the sampler", math.inf):
            examples = field.prior_histories(tree.sites, rng) if start is None else start
            path, plan = field.path(examples, rng), HubPlan.guessed(forest)
            setting = Setting(tree, field, forest, goal, Prospects.guessed(path, forest.hubs), plan)
            self._scheme = Tuner(setting, examples, rng).tune(path, is_guessed=start is None)
        self.work, self.memory = self._scheme.work, sum(part.memory for part in self._scheme.parts)

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        return self._scheme.draw(count, np.random.default_rng(seed))[0]
