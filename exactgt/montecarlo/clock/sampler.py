"""The clock sampler for one sample at one driving value."""

import math

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.hubs import HubPlan
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.mixed import Prospects
from exactgt.montecarlo.clock.nodes import Forest, build_forest
from exactgt.montecarlo.clock.paths import usual_points
from exactgt.montecarlo.clock.proposal import Setting, table_cost
from exactgt.montecarlo.clock.tuning import Tuner
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.places import largest_merger
from exactgt.runtime.costs import Work
from exactgt.runtime.progress import progress

# Filling one vertex's rows may take about as long as drawing the histories, but is held to these bounds,
# which keep the smallest vertices exact and the largest tables near 100 MB.
_LEAST_SECONDS, _MOST_SECONDS = 0.005, 0.1
# Where several vertices each take all that time, they get this share of it.
_SHARE_AMONG_SEVERAL = 0.25


def _forest(tree: AnyGenetree, largest: int, seconds: float, points: float) -> Forest:
    """A coarser layout makes the draws noisier, so it is taken only if it halves a large table."""
    forest = build_forest(tree, largest, seconds / points)
    if forest.work.seconds * points < 2 * _MOST_SECONDS:
        return forest
    coarser = build_forest(tree, largest, _SHARE_AMONG_SEVERAL * seconds / points)
    return coarser if 2 * coarser.work.seconds < forest.work.seconds else forest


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
        drawing = (2 * goal.first_batch * Work(clock_event=tree.complexity, hub_step=tree.n)).seconds
        seconds = min(max(drawing, _LEAST_SECONDS), _MOST_SECONDS)
        points = usual_points(tree.complexity)
        forest = _forest(tree, largest, seconds, points)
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
