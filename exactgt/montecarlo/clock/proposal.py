"""One setting of the clocks, as a proposal of histories."""

from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.descent import descend
from exactgt.montecarlo.clock.grid import make_grid
from exactgt.montecarlo.clock.meanfield import Clocks
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.montecarlo.clock.orders import log_order_integrals
from exactgt.montecarlo.clock.reach import reach_table


class Draws(NamedTuple):
    """Arrays of events are by history and event, youngest first, and padded with 0."""

    kinds: np.ndarray
    """Each event's row of the clocks."""
    places: np.ndarray
    bins: np.ndarray
    roots: np.ndarray
    crowds: np.ndarray
    """The most events that each history has in one bin."""
    log_ratios: np.ndarray
    """The log of each history's product of local weights C(n_i, k), over its chance."""
    follow_ups: np.ndarray
    """For each batch, hub and bin: how many arrivals in mixed groups merged next, and their total wait."""


class ClockProposal:
    def __init__(
        self, forest: Forest, clocks: Clocks, merging: np.ndarray, log_factorials: np.ndarray, events: int
    ) -> None:
        """``merging`` is the rate at which a lineage that has just arrived merges, by hub and bin."""
        self.clocks, self.merging = clocks, merging
        self._forest, self._log_factorials, self._events = forest, log_factorials, events
        self._grid = grid = make_grid(clocks.logs.shape[1])
        self._densities = np.ascontiguousarray(clocks.logs[:, grid.bins] + grid.log_times)
        falls = np.cumsum(merging[:, grid.bins[1:]] * np.diff(np.exp(grid.log_times)), axis=1)
        futures = -np.pad(falls, ((0, 0), (1, 0)))
        self._table = reach_table(forest, grid, self._densities, log_factorials, futures)
        roots = forest.nodes[forest.roots]
        totals = self._table[roots["row"] + roots["codes"] * roots["width"] - 1, -1]
        self._log_total = np.logaddexp.reduce(totals)
        self._root_chances = np.exp(totals - self._log_total)

    def draw(self, count: int, rng: np.random.Generator) -> Draws:
        forest, shape, bin_count = self._forest, (count, self._events), self.clocks.logs.shape[1]
        roots = rng.choice(forest.roots, count, p=self._root_chances / self._root_chances.sum())
        events, log_ratios = np.zeros((3, *shape), np.int32), np.empty(count)
        log_times, follow_ups = self._grid.log_times, np.zeros((2, len(self.merging), len(self._grid.bins)))
        descend(
            self._table, forest.nodes, forest.groups, forest.members, self._densities, self._log_factorials,
            log_times, np.diff(log_times), roots, rng.standard_exponential(shape), rng.random(shape),
            events, log_ratios, follow_ups,
        )  # fmt: skip
        kinds, places, bins = events[0], events[1], self._grid.bins[events[2]]
        slots = (bins + bin_count * np.arange(count)[:, None])[kinds > 0]
        crowds = np.bincount(slots, minlength=count * bin_count).reshape(count, bin_count).max(axis=1)
        log_ratios += self._log_total - log_order_integrals(kinds, bins, *self.clocks)
        # The integral leaves out crowded bins, so a draw that has one must count for nothing.
        log_ratios[crowds > self.clocks.crowd] = -np.inf
        follow_ups = np.add.reduceat(follow_ups, np.searchsorted(self._grid.bins, range(bin_count)), axis=2)
        return Draws(kinds, places, bins, roots, crowds, log_ratios, follow_ups[None])
