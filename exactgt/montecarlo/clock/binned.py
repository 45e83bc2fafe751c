"""Histories whose times are integrated out. This takes event weights that are constant within bins of time.

It removes all the noise of the times, at a cost that grows as the square of the number of events.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.grid import ReachGrid
from exactgt.montecarlo.clock.orders import log_order_integrals
from exactgt.montecarlo.clock.paths import MeanPath, bin_edges
from exactgt.montecarlo.clock.proposal import ClockProposal, Draws, Setting
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.weighing import Weigher
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel

# A table's own noise falls as the square of the cells in a bin, from about this relative variance at one.
_NOISE_OF_ONE_CELL, _FEWEST_CELLS, _MOST_CELLS = 3.0, 2, 8
# The first bin has this many times the cells of the others, and at least so many, since it reaches down to 0.
_FACTOR_OF_FIRST_BIN, _FEWEST_IN_FIRST_BIN = 3, 12


class Bins(NamedTuple):
    edges: np.ndarray
    """In the model's time."""
    crowd: int
    """The most events that one bin may hold."""
    event_weights: np.ndarray
    """Their logs by kind and bin, where each bin has length 1."""

    @classmethod
    def along(cls, setting: Setting, path: MeanPath) -> "Bins":
        edges, crowd = bin_edges(path, setting.tree.complexity - 1)
        widths = np.diff(edges)
        log_speeds = np.log(np.diff(setting.field.model.sizes.elapsed(edges)) / widths)
        return cls(
            edges,
            crowd,
            setting.field.event_weights(path, edges[1:] - widths / 2, log_speeds) + np.log(widths),
        )

    def work(self, events: int) -> Work:
        return Work(order_term=events * (len(self.edges) - 1) * (self.crowd + 8))


class BinnedProposal:
    def __init__(self, setting: Setting, bins: Bins, weigher: Weigher) -> None:
        self.bins, self._setting, self._weigher = bins, setting, weigher
        count = len(bins.edges) - 1
        # These cells make the least work in two tables and in the draws that their noise adds.
        drawing, filling = (
            setting.goal.usual_histories * self.work.seconds,
            count * setting.forest.work.seconds,
        )
        cells = round(np.clip(np.cbrt(_NOISE_OF_ONE_CELL * drawing / filling), _FEWEST_CELLS, _MOST_CELLS))
        first = np.linspace(0.15, 1, max(_FACTOR_OF_FIRST_BIN * cells, _FEWEST_IN_FIRST_BIN) + 1) ** 3
        coordinates = np.append(first, np.arange(1, count)[:, None] + np.linspace(0, 1, cells + 1))
        self._owners = np.repeat(np.arange(count), [len(first)] + [cells + 1] * (count - 1))
        grid = ReachGrid(np.log(coordinates), np.interp(coordinates, np.arange(count + 1), bins.edges))
        self.parts = [ClockProposal(setting, grid, bins.event_weights[:, self._owners])]

    @property
    def work(self) -> Work:
        events = self._setting.tree.complexity
        return self._setting.descent_work + self.bins.work(events) + events * self._weigher.work

    def bins_of(self, draws: Draws) -> np.ndarray:
        return self._owners.take(draws.positions.astype(np.intp), mode="clip")

    def crowds(self, draws: Draws) -> np.ndarray:
        """The most events that each history has in one bin."""
        return _crowds(draws.kinds, draws.positions, self._owners)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Histories, Draws]:
        draws, field, bins = self.parts[0].draw(count, rng), self._setting.field, self.bins
        sizes = field.sizes(draws.kinds)
        # The integral leaves out crowded bins, so a draw that has one must count for nothing.
        counts = (self.crowds(draws) <= bins.crowd) & (draws.log_ratios > -math.inf)
        integrals = log_order_integrals(draws.kinds, self.bins_of(draws), bins.event_weights, bins.crowd)
        # From p to p0, and less the factors C(n, k) / (n − k + 1) of the steps, which make n! / ∏k!.
        factors = (
            self._setting.log_labellings + field.log_factorials[sizes].sum(axis=1) - field.log_factorials[-1]
        )
        log_weights = np.full(count, -math.inf)
        log_weights[counts] = (draws.log_ratios - integrals + factors)[counts]
        log_weights[counts] += self._weigher(sizes[counts])[:, 0]
        return Histories(sizes, log_weights, draws.places, draws.roots), draws


@kernel()
def _crowds(kinds: np.ndarray, positions: np.ndarray, owners: np.ndarray) -> np.ndarray:
    crowds = np.zeros(len(kinds), np.int64)
    for h in range(len(kinds)):
        current, crowd = -1, 0
        for e in range(kinds.shape[1]):
            owner = owners[max(int(positions[h, e]), 0)]
            current, crowd = owner, (crowd if owner == current else 0) + (kinds[h, e] > 0)
            crowds[h] = max(crowds[h], crowd)
    return crowds
