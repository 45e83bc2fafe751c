"""Children of different shapes that share a group, because a state for each subset would be too many.

If the children arrived independently, child i would have come by time t with a weight G_i(t), and a set of
them with the product of those. The node's chain counts arrivals with a stand-in for the first to come, the
second, and so on, whose hazard is the mean over the sets of that size. A draw then corrects this hazard by
that of the children which are really left, while the chain keeps the mergers right.

G_i includes the weight of what awaits a lineage once it has arrived. That falls at about the rate at which
new arrivals merge, which a pilot measures.
"""

from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.grid import ARITHMETIC, IMPOSSIBLE, ReachGrid, integrate_rows, value_at
from exactgt.montecarlo.clock.nodes import MIXED_ROWS
from exactgt.montecarlo.clock.paths import MeanPath
from exactgt.runtime.jit import kernel

# A group's rows come in these sections, each with a row for each member or each number of arrivals.
STAND_IN, MEAN_HAZARD, MEAN_WEIGHT, OWN_HAZARD, OWN_WEIGHT = range(MIXED_ROWS)

# Ratios of hazards and odds are cut off at this log, so that their products stay within floats.
_WIDEST_RATIO = 150.0
# A pilot's rates are smoothed over this share of the grid. The guess counts as this many arrivals.
_SMOOTHING, _GUESSED_ARRIVALS = 0.02, 1.0
# At least this share of a group's hazard goes to all its members alike, in case their own are far out.
_COMMON_SHARE = 0.001


class Prospects(NamedTuple):
    """For each hub and time, the log weight of what awaits a lineage that has just arrived."""

    times: np.ndarray
    logs: np.ndarray

    @classmethod
    def guessed(cls, path: MeanPath, hubs: int) -> "Prospects":
        """The guess is that an arrival merges as soon as any other lineage does."""
        return cls(path.times, np.tile(-path.merging, (hubs, 1)))

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.array([np.interp(times, self.times, logs) for logs in self.logs]).reshape(-1, len(times))

    def observed(self, grid: ReachGrid, merged: np.ndarray, waited: np.ndarray) -> "Prospects":
        """Correct these by a pilot's counts, by hub and cell, of arrivals that merged and of their waits."""
        lengths = np.diff(grid.times)
        merged, waited = (np.array([smoothed(row[:-1]) for row in rows]) for rows in (merged, waited))
        guess = (-np.diff(self.at(grid.times)) / lengths.clip(1e-300)).clip(1 / grid.times[-1])
        rates = (merged + _GUESSED_ARRIVALS) / (waited + _GUESSED_ARRIVALS / guess)
        return Prospects(grid.times, -np.pad(np.cumsum(rates * lengths, axis=1), ((0, 0), (1, 0))))


def smoothed(by_cell: np.ndarray) -> np.ndarray:
    """A pilot's counts, each summed with those of the cells near it."""
    reach = int(5 * _SMOOTHING * len(by_cell)) + 1
    return np.convolve(
        by_cell, np.exp(-abs(np.arange(-reach, reach + 1)) / (_SMOOTHING * len(by_cell))), "same"
    )


def mixed_group_rows(ready: np.ndarray, arrival: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """``ready`` has each member's row, and ``arrival`` the log weight of an arrival with what awaits it.

    The hazards are not logarithms, and share an arbitrary unit at each time.
    """
    if ready.min() <= IMPOSSIBLE:
        return np.repeat([IMPOSSIBLE, 1.0, 0.0, 1.0, 0.0], len(ready))[:, None]
    densities = ready + arrival
    before = integrate_rows(densities, spans)
    log_odds = before - integrate_rows(densities[:, ::-1].copy(), spans[::-1].copy())[:, ::-1]
    unit = (densities - before).max(axis=0)
    hazards = np.exp((densities - before - unit).clip(-_WIDEST_RATIO))
    mean_hazards = _mean_over_arrived(_odds(log_odds), hazards)
    rises = _mean_over_arrived(_odds((log_odds[:, 1:] + log_odds[:, :-1]) / 2), np.diff(before))
    mean_weights = np.pad(np.cumsum(rises, axis=1), ((0, 0), (1, 0)))
    mean_weights[-1] += before[:, 0].sum()
    stand_ins = np.log(mean_hazards) + unit + np.diff(mean_weights, axis=0, prepend=0) - arrival
    return np.vstack([stand_ins, mean_hazards, mean_weights, hazards, before])


def _odds(log_odds: np.ndarray) -> np.ndarray:
    return np.exp((log_odds - log_odds.mean(axis=0)).clip(-_WIDEST_RATIO, _WIDEST_RATIO))


@kernel(fastmath=True)
def _mean_over_arrived(odds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean sum of the values of the members that have arrived, given that 1, 2, ... or all of them have.

    Members are added one by one. ``ratios[a]`` is the total odds of the sets of a + 1 over those of a.
    """
    size, points = odds.shape
    means, ratios = np.zeros((size + 1, points)), np.zeros((size, points))
    for member in range(size):
        for a in range(member, -1, -1):
            new, value, ratio, fewer, mean = odds[member], values[member], ratios[a], means[a], means[a + 1]
            for p in range(points):
                mean[p] = (ratio[p] * mean[p] + new[p] * (fewer[p] + value[p])) / (ratio[p] + new[p])
                ratio[p] += new[p]
            for p in range(points if a else 0):
                ratio[p] *= ratios[a - 1, p] / (ratios[a - 1, p] + new[p])
    return means[1:]


@kernel(fastmath=ARITHMETIC)
def section_row(group: np.void, section: int, index: int) -> int:
    return group["mixed_row"] + section * group["size"] + index


@kernel(fastmath=ARITHMETIC)
def remove_member(
    excess: np.ndarray, table: np.ndarray, group: np.void, member: int, left: int, first: int, end: int
) -> None:
    """Take one member out of ``excess``, the log weight of those left over that of their stand-ins."""
    own, mean = (
        section_row(group, OWN_WEIGHT, member - group["first"]),
        section_row(group, MEAN_WEIGHT, left - 1),
    )
    for p in range(np.uint64(first), np.uint64(end)):
        excess[p] += table[mean, p] - table[own, p]
    for p in range(np.uint64(first), np.uint64(end if left > 1 else 0)):
        excess[p] -= table[mean - 1, p]


@kernel(fastmath=ARITHMETIC)
def share_arrivals(
    shares: np.ndarray, first: int, table: np.ndarray, group: np.void, waiting: np.ndarray, left: int,
    term: float, span: float, p: int, f: float,
) -> None:  # fmt: skip
    """Divide ``term``, the chain's hazard of an arrival, among the members that are left.

    Each has its own hazard. What the chain has beyond the stand-ins' hazard is a gain that all of them share.
    """
    row, f = section_row(group, MEAN_WEIGHT, left - 1), max(f, 0.0)
    own_part = min(term, (table[row, p + 1] - table[row, p]) / span)
    scale = own_part / value_at(table, section_row(group, MEAN_HAZARD, left - 1), p, f)
    common = (term - own_part + _COMMON_SHARE * own_part) / left
    for i in range(left):
        hazard = value_at(
            table, section_row(group, OWN_HAZARD, waiting[group["first"] + i] - group["first"]), p, f
        )
        shares[first + i] = common + scale * hazard
