"""One setting of the merger weights, with its table, from which dated histories are drawn."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.montecarlo.dated.descent import draw_dated
from exactgt.montecarlo.dated.table import filled_table
from exactgt.montecarlo.dated.waits import WAIT, DatedRates, write_waits
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.places import vertex_places
from exactgt.report import SAMPLED
from exactgt.runtime.costs import Cost

BYTES_A_CELL = 3 * 12
"""A cell holds a log and a tilt. Tuning keeps the best table, the one on trial and the one before it."""


@dataclass(frozen=True)
class DatedSetting:
    """What all the proposals for one tree and driving value share."""

    tree: AnyGenetree
    forest: Forest
    rates: DatedRates
    goal: Goal

    @cached_property
    def log_labellings(self) -> float:
        return math.log(self.tree.labellings)

    @cached_property
    def node_places(self) -> np.ndarray:
        """Each node's sequence, as an index of ``(0, *labels)``."""
        return self.forest.places[self.forest.nodes["place"]]

    @cached_property
    def types(self) -> np.ndarray:
        """For each place, the index of its sampled type, or else the number of types."""
        sampled = np.take(vertex_places(self.tree.reference), self.tree.reference.types)
        types = np.full(self.tree.sites + 1, len(sampled))
        types[sampled] = range(len(sampled))
        return types

    def unsampled(self, times: np.ndarray) -> np.ndarray:
        """By type and point, how many sequences are still to come. A last row holds zeros."""
        ages, taken_at = self.tree.ages, np.searchsorted(times, self.rates.ages, "right") - 1
        assert ages
        point_of = {age: point for (age, _), point in zip(ages.totals, taken_at, strict=True)}
        unsampled = np.zeros((len(ages.by_type) + 1, len(times)), np.int32)
        for row, own in zip(unsampled, ages.by_type, strict=False):
            for age, count in own:
                row[: point_of[age]] += count
        return unsampled


class DatedDraws(NamedTuple):
    histories: Histories
    times: np.ndarray
    """By history and event."""
    indices: np.ndarray
    """Each event's index into the forest's places."""


class DatedProposal:
    def __init__(
        self, setting: DatedSetting, times: np.ndarray, merger_weights: np.ndarray, prospects: np.ndarray
    ) -> None:
        """``prospects`` has a row for each hub, as in ``groups``."""
        self._setting, self.prospects, forest = setting, prospects, setting.forest
        cost = Cost(SAMPLED, 0, BYTES_A_CELL * forest.rows * len(times), 3 * len(times) * forest.work)
        setting.goal.require(cost)
        types = setting.types[setting.node_places]
        self.table = filled_table(forest, setting.unsampled(times), types, merger_weights, prospects, times)
        self._root_chances, _ = forest.root_chances(self.table.logs)

    def draw(self, count: int, rng: np.random.Generator) -> DatedDraws:
        setting, chances = self._setting, self._root_chances
        tree, forest, chosen = setting.tree, setting.forest, rng.choice(len(chances), count, p=chances)
        shape, roots = (count, tree.complexity - 1), forest.roots[chosen]
        events, times = np.zeros((2, *shape), np.int32), np.zeros(shape)
        logs = draw_dated(self.table, roots, rng, events, times) - np.log(chances[chosen])
        waits = np.zeros((count, tree.n + len(setting.rates.ages) - 2), WAIT)
        logs += write_waits(events[0], times, setting.rates, waits) + setting.log_labellings
        logs[~np.isfinite(logs) | (not setting.rates.can_resolve_times)] = -math.inf
        histories = Histories(events[0], logs, forest.places[events[1]], setting.node_places[roots], waits)
        return DatedDraws(histories, times, events[1])
