"""How many likelihoods and driving values a search takes, and the refusal of a job that takes too long."""

import math
from collections.abc import Iterable
from enum import Enum, auto

from exactgt.engines import Task
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.objective import Objective, scans_of
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits

# One driving value serves a wide range of parameters for a small tree, and a narrow one for a large tree.
# Each parameter besides θ needs from the first to the second number of them, and one for this many events.
_FEWEST_DRIVING_VALUES, _MOST_DRIVING_VALUES, _EVENTS_A_DRIVING_VALUE = 0.7, 6, 130
_USUAL_GLANCES, _COST_OF_A_GLANCE = 11, 0.25
"""A sampled scan stops after about this many values, each of which costs this share of a driving value."""
_EVALUATIONS_A_CREST = 5
"""A crest of a scan takes one or two parabolas of three places."""


class Scope(Enum):
    """How much of a likelihood a search looks at."""

    NEAREST_PEAK = auto()
    HIGHEST_PEAK = auto()
    INTERVALS = auto()


_SHARE_OF_DRIVING_VALUES = {Scope.NEAREST_PEAK: 0.0, Scope.HIGHEST_PEAK: 0.3, Scope.INTERVALS: 1.0}


def evaluations(data: Dataset, space: ModelSpace, scope: Scope) -> int:
    """With d parameters a climb takes about 4d(d + 1) evaluations, and all the ends about 6d³."""
    size, crests = len(space.ranges) + 1, _crests(data, space, scope)
    of_ends = 6 * size**3 if scope is Scope.INTERVALS else 0
    return 4 * size * (size + 1) + _EVALUATIONS_A_CREST * crests + of_ends


def search_tasks(data: Dataset, space: ModelSpace, scope: Scope, target_se: float) -> list[Task]:
    """What a search asks of each distinct locus."""
    model, points, crests = space.typical, evaluations(data, space, scope), _crests(data, space, scope)
    # Many loci leave a narrow region, which few driving values serve.
    breadth = _SHARE_OF_DRIVING_VALUES[scope] * len(space.ranges) / math.sqrt(len(data.copies))

    def driving_values(tree: AnyGenetree) -> float:
        events = min(tree.complexity, 2 * tree.n)  # The sites of a long edge act as one event.
        each = min(_FEWEST_DRIVING_VALUES + events / _EVENTS_A_DRIVING_VALUE, _MOST_DRIVING_VALUES)
        return 1 + _COST_OF_A_GLANCE * min(crests, _USUAL_GLANCES) + breadth * each

    return [Task(tree, model, points, driving_values(tree), target_se=target_se) for tree in data.copies]


def require_time(limits: Limits, objectives: Iterable[Objective], other_work: Work) -> None:
    """Refuse a job whose searches and other work together would pass the limit of time."""
    work = sum((objective.work for objective in objectives), other_work)
    limits.require(Cost("", 0, 0, work), "Raise the limit, or ask for less.", purpose="a job")


def _crests(data: Dataset, space: ModelSpace, scope: Scope) -> int:
    scans = {} if scope is Scope.NEAREST_PEAK else scans_of(space, data.largest_sample)
    return sum(map(len, scans.values()))
