"""The clock sampler for a dated sample at one driving value."""

import math

import numpy as np

from exactgt.coalescent import Model
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.montecarlo.clock.nodes import build_forest
from exactgt.montecarlo.dated.meanfield import DatedField
from exactgt.montecarlo.dated.proposal import BYTES_A_CELL, DatedSetting
from exactgt.montecarlo.dated.tuning import PILOT, DatedTuner
from exactgt.montecarlo.dated.waits import DatedRates
from exactgt.montecarlo.goal import Forecast, Goal
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.places import largest_merger, vertex_widths
from exactgt.report import SAMPLED
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.progress import progress

# A vertex may take this many seconds at each point of the grid before its children share mixed groups.
_VERTEX_BUDGET = 6e-5
# For a forecast: the rows of a vertex with many children, and the points besides those for the sequences.
_USUAL_ROWS, _USUAL_POINTS = 6000, 150
# The pilots that tuning takes, and the relative variance that it leaves, both grow with the sequences.
_FEWEST_PILOTS, _SEQUENCES_A_PILOT, _LEAST_VARIANCE, _SEQUENCES_A_VARIANCE = 1.5, 120, 0.3, 170


def dated_forecast(tree: AnyGenetree, model: Model) -> Forecast:
    widths = vertex_widths(tree).astype(float)
    largest = largest_merger(tree, model)
    blocks = np.minimum(2.0 ** np.minimum(widths - tree.reference.counts, 20), _USUAL_ROWS / widths + 1)
    rows = blocks @ widths + tree.sites * (1 if isinstance(tree, Genetree) else 10)
    points = _USUAL_POINTS + tree.n + 2 * len(tree.ages.totals if tree.ages else ())
    drawing = Work(dated_event=tree.complexity + widths.max() * largest / 30)
    terms = (blocks * widths) @ np.minimum(widths / 2, largest)
    pilots = _FEWEST_PILOTS + tree.n / _SEQUENCES_A_PILOT
    tuning = pilots * (points * Work(dated_cell=rows + terms / 10) + Work(mean_path=3) + PILOT * drawing)
    variance = _LEAST_VARIANCE + tree.n / _SEQUENCES_A_VARIANCE
    return Forecast(Cost(SAMPLED, 0, BYTES_A_CELL * rows * points, tuning), drawing, variance)


class DatedSampler:
    """Histories of a dated sample, drawn nearly from their posterior.

    ``start`` may hold the waits of histories that are about right for the model.
    """

    def __init__(
        self,
        tree: AnyGenetree,
        model: Model,
        seed: np.random.SeedSequence,
        goal: Goal,
        start: np.ndarray | None,
        seconds_a_vertex: float = _VERTEX_BUDGET,
    ) -> None:
        rates, (tuning, self.work, _) = DatedRates.of(tree, model), dated_forecast(tree, model)
        goal.require(tuning)
        largest = largest_merger(tree, model)
        forest = build_forest(tree, largest, seconds_a_vertex, rates.rate / model.time_scale)
        setting, field = (
            DatedSetting(tree, forest, rates, goal),
            DatedField(model, rates, tree.sites, largest),
        )
        tuner = DatedTuner(setting, field, np.random.default_rng(seed))
        # Parameters far from the data can overflow. The weights are then 0, and the estimate says so.
        with progress("Tuning the sampler", math.inf), np.errstate(all="ignore"):
            self._proposal = tuner.tune(start)
        self.memory = self._proposal.table.logs.nbytes + self._proposal.table.tilts.nbytes

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        return self._proposal.draw(count, np.random.default_rng(seed)).histories
