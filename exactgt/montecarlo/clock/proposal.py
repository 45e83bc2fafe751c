"""One setting of the event weights, with its table, from which histories are drawn with their times."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.descent import SQUARES, STAGES, descend
from exactgt.montecarlo.clock.grid import ReachGrid
from exactgt.montecarlo.clock.hubs import HubPlan
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.mixed import Prospects
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.montecarlo.clock.paths import usual_points
from exactgt.montecarlo.clock.reach import filled_reach
from exactgt.montecarlo.clock.vertex import Tries
from exactgt.montecarlo.goal import Goal
from exactgt.report import SAMPLED
from exactgt.runtime.costs import Cost, Work

# This is about what the smallest batch of histories takes on several hundred sequences.
_COSTLY_TABLE_SECONDS = 0.15


class Draws(NamedTuple):
    """Arrays of events are by history and event, youngest first, and padded with 0."""

    kinds: np.ndarray
    """Each event's row of the event weights."""
    places: np.ndarray
    """As in ``Histories``."""
    positions: np.ndarray
    roots: np.ndarray
    log_ratios: np.ndarray
    """The log of L(h) times the event weights at the drawn times, over the density of the draw."""
    stage_sums: np.ndarray
    tallies: np.ndarray
    """These two have a first axis of batches, and are otherwise as in ``descend``."""

    def take(self, rows: np.ndarray) -> "Draws":
        by_history = self.kinds, self.places, self.positions, self.roots, self.log_ratios
        return Draws._make([*(column[rows] for column in by_history), self.stage_sums, self.tallies])


def joined(batches: Iterable[Draws]) -> Draws:
    return Draws(*map(np.concatenate, zip(*batches, strict=True)))


@dataclass
class Setting:
    """What all the proposals for one tree and driving value share. Tuning improves the last two fields."""

    tree: AnyGenetree
    field: MeanField
    forest: Forest
    goal: Goal
    prospects: Prospects
    hub_plan: HubPlan

    @cached_property
    def log_labellings(self) -> float:
        """What turns the labelled probability p into p0."""
        return math.log(self.tree.labellings)

    @property
    def log_constant(self) -> float:
        """That, with the rate of every mutation."""
        return self.log_labellings + (self.tree.sites and self.tree.sites * math.log(self.field.rate))

    @property
    def has_costly_table(self) -> bool:
        """Whether a table costs about as much as the draws from it, which its hubs make noisy anyway."""
        seconds = self.forest.work.seconds * usual_points(self.tree.complexity)
        return self.forest.hubs > 0 and seconds > _COSTLY_TABLE_SECONDS

    @property
    def descent_work(self) -> Work:
        return Work(clock_event=self.tree.complexity) + self.hub_plan.work


def table_cost(rows: float, fill: Work, points: float) -> Cost:
    """What tuning usually takes, which is two tables. An entry has 8 bytes, and 4 for its large mergers."""
    return Cost(SAMPLED, 0, 2 * 12 * rows * points, 2 * points * fill)


class ClockProposal:
    def __init__(self, setting: Setting, grid: ReachGrid, event_weights: np.ndarray) -> None:
        """``event_weights`` are logs by kind and point, as densities in the grid's coordinate."""
        forest, points = setting.forest, len(grid.times)
        self.setting, self.grid, self.work = setting, grid, points * forest.work
        self.event_weights = event_weights
        setting.goal.require(table_cost(forest.rows, forest.work, points))
        densities = np.ascontiguousarray(event_weights + grid.log_times)
        self.prospects = setting.prospects
        prospects = self.prospects.at(grid.times)
        self._reach = filled_reach(forest, densities, setting.field.log_factorials, grid.spans, prospects)
        self.memory = self._reach.table.nbytes + self._reach.tails.nbytes
        self._root_chances, self.log_total = forest.root_chances(self._reach.table)

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        forest, shape = self.setting.forest, (count, self.setting.tree.complexity - 1)
        roots = rng.choice(forest.roots, count, p=self._root_chances)
        events, positions, log_ratios = np.zeros((2, *shape), np.int32), np.zeros(shape), np.empty(count)
        sums = np.zeros((forest.hubs, SQUARES + 1, STAGES))
        tallies, hub_tries = np.zeros((2, forest.hubs, len(self.grid.times))), self.setting.hub_plan.tries
        tries = Tries.of(self._reach, hub_tries.max(initial=1))
        descend(
            self._reach, tries, roots, hub_tries, self.grid.times, rng,
            events, positions, log_ratios, sums, tallies,
        )  # fmt: skip
        places, roots = forest.places[events[1]], forest.places[forest.nodes["place"][roots]]
        return Draws(
            events[0], places, positions, roots, log_ratios + self.log_total, sums[None], tallies[None]
        )
