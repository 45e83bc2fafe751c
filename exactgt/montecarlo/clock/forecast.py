"""What the clock method costs on a tree, from counts alone."""

from functools import lru_cache

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.hubs import HubPlan
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.nodes import Forest, build_forest
from exactgt.montecarlo.clock.paths import usual_points
from exactgt.montecarlo.clock.proposal import table_cost
from exactgt.montecarlo.clock.tuning import PILOT, annealing_moves
from exactgt.montecarlo.goal import Forecast, Goal
from exactgt.montecarlo.places import largest_merger
from exactgt.runtime.costs import Cost, Work

# Filling one vertex's rows may take about as long as drawing the histories, but is held to these bounds,
# which keep the smallest vertices exact and the largest ones near 100 MB.
_LEAST_SECONDS, _MOST_SECONDS = 0.005, 0.125
# Where several vertices each take all that time, they get this share of it.
_SHARE_AMONG_SEVERAL = 0.25

# Beyond this many sequences, finding out whether the rates are uneven would take too long for a forecast.
_MOST_TO_INSPECT = 1000
# The relative variance of a weight grows by about this much with each sequence, up to a bound: under Kingman
# at a constant size, and under other models. Each child in a mixed group adds more, as annealing does.
_VARIANCE_IF_KINGMAN, _VARIANCE_A_SEQUENCE, _MOST_VARIANCE = 0.0003, 0.001, 0.5
_VARIANCE_A_MIXED_CHILD, _VARIANCE_IF_ANNEALED = 0.012, 0.4
# Tuning draws about this many histories, and annealing takes this many times the tables and pilots.
_PILOT_HISTORIES, _ROUNDS_IF_ANNEALED = 4 * PILOT, 5


def affordable_forest(tree: AnyGenetree, largest: int, goal: Goal) -> Forest:
    """The layout whose table costs about as much as the goal's histories."""
    drawing = (goal.usual_histories * Work(clock_event=tree.complexity, hub_step=tree.n)).seconds
    return _forest(tree, largest, min(max(drawing, _LEAST_SECONDS), _MOST_SECONDS))


@lru_cache(maxsize=8)
def _forest(tree: AnyGenetree, largest: int, seconds: float) -> Forest:
    """A coarser layout makes the draws noisier, so it is taken only if it halves a large table."""
    points = usual_points(tree.complexity)
    forest = build_forest(tree, largest, seconds / points)
    if forest.work.seconds * points < 2 * _MOST_SECONDS:
        return forest
    coarser = build_forest(tree, largest, _SHARE_AMONG_SEVERAL * seconds / points)
    return coarser if 2 * coarser.work.seconds < forest.work.seconds else forest


def clock_forecast(tree: AnyGenetree, model: Model, goal: Goal) -> Forecast:
    largest = largest_merger(tree, model)
    forest, events = affordable_forest(tree, largest, goal), tree.sites + _mergers(tree, model, largest)
    tables = table_cost(forest.rows, forest.work, usual_points(events) / (2 if forest.hubs else 1))
    # Integrating the times out triples the cost of a history. It is not done where long edges add events.
    drawing = Work(clock_event=events + 2 * min(events, 3 * tree.n)) + 2 * HubPlan.guessed(forest).work
    drawing += Work(weighed_event_in_time=0 if model.sizes.is_constant else events)
    is_plain = largest == 2 and model.sizes.is_constant
    variance = min(tree.n * (_VARIANCE_IF_KINGMAN if is_plain else _VARIANCE_A_SEQUENCE), _MOST_VARIANCE)
    variance += _VARIANCE_A_MIXED_CHILD * forest.mixed_children
    rounds = 1
    if largest > 2 and tree.n <= _MOST_TO_INSPECT and MeanField(model, tree.n, largest).is_uneven:
        drawing = 4 * drawing + Work(metropolis_move=annealing_moves(tree.n) * (1 + tree.n / 40))
        rounds, variance = _ROUNDS_IF_ANNEALED, _VARIANCE_IF_ANNEALED
    tuning = rounds * (tables.work + Work(mean_path=2) + _PILOT_HISTORIES * drawing)
    return Forecast(Cost(tables.method, 0, tables.memory, tuning), drawing, variance)


def _mergers(tree: AnyGenetree, model: Model, largest: int) -> float:
    """About how many a history has, if all are like the first of the mergers that the tree allows."""
    if largest <= 2:
        return tree.n
    logs = next(model.measure.log_jump_rows(tree.n))[2 : largest + 1]
    if logs.max() == -np.inf:
        return 1
    return tree.n / np.average(np.arange(1, largest), weights=np.exp(logs - logs.max()))
