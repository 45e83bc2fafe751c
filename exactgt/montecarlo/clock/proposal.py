"""One setting of the clocks, as a proposal of histories."""

from collections.abc import Iterable, Sequence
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
    log_chances: np.ndarray
    """The reciprocal of that as the clocks would have it, without the errors of the grid."""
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

    def log_chances(self, kinds: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """Each history's log chance over its local weights, given a likely bin for each event."""
        return log_order_integrals(kinds, bins, self.clocks.logs, self.clocks.crowd) - self._log_total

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
        log_chances = self.log_chances(kinds, bins)
        log_ratios -= log_chances
        # The integral leaves out crowded bins, so a draw that has one must count for nothing.
        log_ratios[crowds > self.clocks.crowd] = -np.inf
        follow_ups = np.add.reduceat(follow_ups, np.searchsorted(self._grid.bins, range(bin_count)), axis=2)
        return Draws(kinds, places, bins, roots, crowds, log_ratios, log_chances, follow_ups[None])


def joined(batches: Iterable[Draws]) -> Draws:
    return Draws(*map(np.concatenate, zip(*batches, strict=True)))


class Blend(NamedTuple):
    """Several settings of the clocks, each of which draws its share of the histories."""

    proposals: Sequence[ClockProposal]
    shares: np.ndarray

    @classmethod
    def even(cls, proposals: Sequence[ClockProposal]) -> "Blend":
        return cls(proposals, np.full(len(proposals), 1 / len(proposals)))

    def log_chances(self, kinds: np.ndarray, times: np.ndarray, skipped: int = -1) -> np.ndarray:
        """As for one proposal, given a likely time for each event."""
        total = np.full(len(kinds), -np.inf)
        for index, (proposal, share) in enumerate(zip(self.proposals, self.shares, strict=True)):
            if index != skipped:
                bins = np.searchsorted(proposal.clocks.ends[:-1], times)
                total = np.logaddexp(total, proposal.log_chances(kinds, bins) + np.log(share))
        return total

    def draw_from(self, index: int, count: int, rng: np.random.Generator) -> Draws:
        """Draw from one proposal, and weigh by the chance under the whole blend."""
        draws = self.proposals[index].draw(count, rng)
        if len(self.proposals) == 1:
            return draws
        others = self.log_chances(draws.kinds, self.proposals[index].clocks.ends[draws.bins], index)
        excess = np.logaddexp(np.log(self.shares[index]), others - draws.log_chances)
        return draws._replace(log_ratios=draws.log_ratios - excess, log_chances=draws.log_chances + excess)

    def draw(self, count: int, rng: np.random.Generator) -> list[Draws]:
        """A batch from each proposal, of random size so that the histories are identically distributed."""
        sizes = rng.multinomial(count, self.shares)
        return [self.draw_from(index, size, rng) for index, size in enumerate(sizes) if size]
