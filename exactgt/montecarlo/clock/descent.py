"""Draw the events of histories with their times, from the root down.

Going down from a state, the next event comes when the state's log weight has fallen by an exponential wait,
and is chosen among the steps that lead into the state. Each function returns the log of the weight of what it
drew, over its density and over the table's entry that stood for it. An exact table would make that 0.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.grid import ARITHMETIC, interpolated, value_at
from exactgt.montecarlo.clock.mixed import remove_member, share_arrivals
from exactgt.montecarlo.clock.reach import SMALL_MERGERS, ReachTable, last_row
from exactgt.runtime.jit import kernel

# A step this far below its state's own log weight has no chance that a float could add to the others.
_NEGLIGIBLE = -50.0
# Events of one node lie at least this share of a cell apart, so that sorting keeps their order.
_LEAST_GAP = 1e-11
# The correction for mixed groups leaves at least this share of the chain's own hazard.
_LEAST_HAZARD = 0.01

# The rows of the tallies that a hub keeps by cell, for ``Prospects.observed``.
MERGED, WAITED = range(2)


class DrawSpace(NamedTuple):
    steps: np.ndarray
    """Two tries at a vertex. A step is a merger's row of the event weights, or −1 − the member that
    arrived."""
    positions: np.ndarray
    shares: np.ndarray
    left: np.ndarray
    """For each group, how many of its members are still to be drawn."""
    waiting: np.ndarray
    """The members, with each group's ``left`` first."""
    excess: np.ndarray
    """The log weight of the members that are left in mixed groups, over that of their stand-ins."""

    @classmethod
    def of(cls, reach: ReachTable) -> "DrawSpace":
        longest, members = 2 * int(reach.nodes["width"].max()) + 2, len(reach.members)
        arrays = np.empty((2, longest), np.int64), np.empty((2, longest)), np.empty(longest)
        return cls(
            *arrays, np.empty(len(reach.groups), np.int64), np.arange(members), np.empty(reach.table.shape[1])
        )


@kernel(fastmath=ARITHMETIC)
def descend(
    reach: ReachTable, space: DrawSpace, roots: np.ndarray, tries: np.ndarray, times: np.ndarray,
    rng: np.random.Generator, events: np.ndarray, positions: np.ndarray, log_ratios: np.ndarray,
    hub_moments: np.ndarray, tallies: np.ndarray,
) -> None:  # fmt: skip
    """Draw a history from each root. A hub is drawn ``tries`` times, and one try is kept by its weight.

    ``events[:, h, e]`` gets the row of the event weights and the index into the forest's places, youngest
    first. ``hub_moments`` sums the powers 0, 1 and 2 of the log ratios of each hub's tries.
    """
    table, nodes, members, most = reach.table, reach.nodes, reach.members, events.shape[2]
    pending, pending_positions = np.empty((len(nodes), 2), np.int64), np.empty(len(nodes))
    drawn, drawn_positions = np.empty((most, 2), np.int32), np.empty(most)
    order, starts = np.empty(most, np.int64), np.empty(table.shape[1] + 1, np.int64)
    for h in range(len(roots)):
        pending[0, 0], pending[0, 1], pending_positions[0] = roots[h], 0, table.shape[1] - 1 - _LEAST_GAP
        stacked, event, log_ratio, ratio = 1, 0, 0.0, 1.0
        while stacked and log_ratio > -math.inf:
            stacked -= 1
            node, position = nodes[pending[stacked, 0]], pending_positions[stacked]
            p = max(int(position), 0)
            f = position - p
            for mutations in range(pending[stacked, 1], 0, -1):
                row = node["edge_row"] + mutations
                p, f, level, rise = _wait(table, row, p, f, rng.standard_exponential())
                log_ratio += value_at(reach.event_weights, 1, p, f) + value_at(table, row - 1, p, f) - level
                ratio *= reach.spans[p] / rise
                drawn[event, 0], drawn[event, 1], drawn_positions[event] = 1, node["place"] + mutations, p + f
                event += 1
                if not 1e-50 < ratio < 1e50:
                    log_ratio, ratio = log_ratio + math.log(ratio), 1.0
            if node["blocks"] * node["width"] == 1:  # A single sequence has no events of its own.
                continue
            hub, kept, count, total = node["hub"], 1, 0, -math.inf
            for _ in range(tries[hub] if hub >= 0 else 1):
                steps, log_try = _draw_vertex(reach, space, node, 1 - kept, p, f, times, rng, tallies)
                if total == -math.inf:
                    kept, count, total = 1 - kept, steps, log_try
                else:
                    total = np.logaddexp(total, log_try)
                    if rng.random() < math.exp(log_try - total):
                        kept, count = 1 - kept, steps
                for power in range(3 if hub >= 0 and log_try > -math.inf else 0):
                    hub_moments[power, hub] += log_try**power
            log_ratio += total - math.log(tries[hub]) if hub >= 0 else total
            for i in range(count):
                step, place = space.steps[kept, i], node["place"]
                if step < 0:
                    member = members[-1 - step]
                    pending[stacked, 0], pending[stacked, 1] = member["node"], member["mutations"] - 1
                    pending_positions[stacked] = space.positions[kept, i]
                    step, place, stacked = (
                        1,
                        nodes[member["node"]]["place"] + member["mutations"],
                        stacked + 1,
                    )
                drawn[event, 0], drawn[event, 1], drawn_positions[event] = (
                    step,
                    place,
                    space.positions[kept, i],
                )
                event += 1
        log_ratios[h] = log_ratio + math.log(ratio)
        event = event if log_ratio > -math.inf else 0
        _sort_by_position(order, drawn_positions, event, starts)
        for e in range(event):
            events[0, h, e], events[1, h, e] = drawn[order[e], 0], drawn[order[e], 1]
            positions[h, e] = drawn_positions[order[e]]


@kernel(fastmath=ARITHMETIC)
def _wait(table: np.ndarray, row: int, p: int, f: float, wait: float) -> tuple[int, float, float, float]:
    """Where a row has fallen by the wait, its value there, and its rise over that cell."""
    latest, level = p + f, value_at(table, row, p, f) - wait
    while p > 0 and table[row, p] > level:
        p -= 1
    rise = table[row, p + 1] - table[row, p]
    return p, min((level - table[row, p]) / rise, latest - p - _LEAST_GAP), level, rise


@kernel(fastmath=ARITHMETIC)
def _corrected_wait(
    table: np.ndarray, excess: np.ndarray, row: int, p: int, f: float, wait: float
) -> tuple[int, float, float]:
    """Spend the wait at the hazard of the members that are really left, and give that hazard too."""
    while True:
        rise = table[row, p + 1] - table[row, p]
        hazard = max(rise + excess[p + 1] - excess[p], _LEAST_HAZARD * rise) if rise else 0.0
        if p == 0 or hazard * f > wait:
            return p, f - max(wait / hazard, _LEAST_GAP), hazard
        p, f, wait = p - 1, 1.0, wait - hazard * f


@kernel(fastmath=ARITHMETIC, _nrt=False)
def _draw_vertex(
    reach: ReachTable, space: DrawSpace, node: np.void, slot: int, p: int, f: float, times: np.ndarray,
    rng: np.random.Generator, tallies: np.ndarray,
) -> tuple[int, float]:  # fmt: skip
    """Draw the mergers and arrivals at a vertex into one of the workspace's tries. Also give their number."""
    table, groups, weights = reach.table, reach.groups, reach.event_weights
    shares, left, waiting, excess = space.shares, space.left, space.waiting, space.excess
    (row, short), width, hub = last_row(node, groups), node["width"], node["hub"]
    lineages, lost, count, ratio = 1, width - 1, 0, 1.0
    log_ratio = value_at(table, row, p, f) - value_at(table, node["edge_row"], p, f) if node["edge"] else 0.0
    for g in range(node["first"], node["end"]):
        left[g] = groups[g]["size"]
    for point in range(p + 2 if hub >= 0 else 0):
        excess[point] = 0.0
    if short >= 0:
        index = groups[short]["first"]
        while waiting[index] != node["absent"]:
            index += 1
        _take_member(table, groups[short], waiting, excess, index, left[short], p)
        left[short], lost = left[short] - 1, lost - 1
    involved = -1.0  # A lineage's chance to take part in the later event; negative if that was the last.
    while row != node["row"]:
        # When was the step into this state?
        latest, wait = p + f, rng.standard_exponential()
        if hub >= 0:
            log_ratio += wait - value_at(table, row, p, f)
            p, f, rise = _corrected_wait(table, excess, row, p, f, wait)
            level = value_at(table, row, p, f)
            log_ratio += level
        else:
            p, f, level, rise = _wait(table, row, p, f, wait)
        # Which step was it? The shares are of the mergers by size, and then of the children that are left.
        offset = 0 if count or node["edge"] else len(weights) // 2
        largest = min(lost + 1, len(weights) // 2 - 1)
        has_tail = largest > SMALL_MERGERS and not offset
        used = (SMALL_MERGERS if has_tail else largest) - 1
        _share_mergers(shares, reach, offset, 2, used + 1, row, lineages, p, f, level)
        if has_tail:
            shares[used], used = math.exp(value_at(reach.tails, row, p, max(f, 0.0))), used + 1
        mergers, arrival = used, value_at(weights, 1, p, f) - level
        for g in range(node["first"], node["end"] if lineages > 1 or lost == 0 else 0):
            if left[g]:
                group, mixed = groups[g], groups[g]["mixed_row"] >= 0
                child = group["mixed_row"] + left[g] - 1 if mixed else reach.members[group["first"]]["row"]
                source = value_at(table, row - group["stride"] * width, p, f)
                term = math.exp(arrival + source + value_at(table, child, p, f))
                if mixed:
                    share_arrivals(shares, used, table, group, waiting, left[g], term, reach.spans[p], p, f)
                for i in range(used, used if mixed else used + left[g]):
                    shares[i] = term
                used += left[g]
        i, total = _choose(shares, 0, used, rng)
        ratio *= total * reach.spans[p] / rise
        if has_tail and i == mergers - 1:
            ratio /= shares[i]
            _share_mergers(shares, reach, offset, i + 2, largest, row, lineages, p, f, level)
            i, total = _choose(shares, i, largest - 1, rng)
            ratio, mergers = ratio * total, largest - 1
        if i < 0:
            return 0, -math.inf
        if i < mergers:
            involved = (i + 2) / (lineages + i + 1) if count else -1.0
            step, row, lineages, lost = offset + i + 2, row - i - 1, lineages + i + 1, lost - i - 1
        else:
            g, index = node["first"], i - mergers
            while index >= left[g]:
                g, index = g + 1, index - left[g]
            group, member = groups[g], waiting[groups[g]["first"] + index]
            step, row, lineages = -1 - member, row - group["stride"] * width, lineages - 1
            if group["mixed_row"] >= 0:
                child = value_at(table, reach.members[member]["row"], p, f)
                log_ratio += arrival + value_at(table, row, p, f) + child - math.log(shares[i])
                if involved >= 0:
                    tallies[MERGED, hub, p] += involved
                    tallies[WAITED, hub, p] += interpolated(times, latest) - interpolated(
                        times, max(p + f, 0.0)
                    )
            _take_member(table, group, waiting, excess, group["first"] + index, left[g], p)
            left[g], involved = left[g] - 1, 0.0
        space.steps[slot, count], space.positions[slot, count] = step, p + f
        count += 1
        if not 1e-50 < ratio < 1e50:
            log_ratio, ratio = log_ratio + math.log(ratio), 1.0
    return count, log_ratio + math.log(ratio)


@kernel(fastmath=ARITHMETIC, _nrt=False)
def _share_mergers(
    shares: np.ndarray, reach: ReachTable, offset: int, smallest: int, largest: int, row: int, lineages: int,
    p: int, f: float, level: float,
) -> None:  # fmt: skip
    """Set ``shares[k − 2]`` to the hazard of the k-merger that leads into a row, which is at this level."""
    log_factorials = reach.log_factorials
    for k in range(smallest, largest + 1):
        term = log_factorials[lineages + k - 1] - log_factorials[k] - log_factorials[lineages - 1] - level
        term += value_at(reach.event_weights, offset + k, p, f) + value_at(reach.table, row - k + 1, p, f)
        shares[k - 2] = math.exp(term) if term > _NEGLIGIBLE else 0.0


@kernel(fastmath=ARITHMETIC, _nrt=False)
def _choose(shares: np.ndarray, first: int, end: int, rng: np.random.Generator) -> tuple[int, float]:
    """An index in proportion to its share, or −1 if there is none, and the sum of the shares."""
    total = 0.0
    for i in range(first, end):
        total += shares[i]
    if not 0 < total < 1e200:
        return -1, total
    choice, index = rng.random() * total * (1 - 1e-12) - shares[first], first
    while choice >= 0:
        index += 1
        choice -= shares[index]
    return index, total


@kernel(fastmath=ARITHMETIC)
def _take_member(
    table: np.ndarray, group: np.void, waiting: np.ndarray, excess: np.ndarray, index: int, left: int, p: int
) -> None:
    member, last = waiting[index], group["first"] + left - 1
    waiting[index], waiting[last] = waiting[last], member
    if group["mixed_row"] >= 0:
        remove_member(excess, table, group, member, left, p + 2)


@kernel()
def _sort_by_position(order: np.ndarray, positions: np.ndarray, events: int, starts: np.ndarray) -> None:
    """A counting sort by cell, then an insertion sort, which has little left to do."""
    for p in range(len(starts)):
        starts[p] = 0
    for e in range(events):
        starts[max(int(positions[e]), 0) + 1] += 1
    for p in range(1, len(starts)):
        starts[p] += starts[p - 1]
    for e in range(events - 1, -1, -1):
        cell = max(int(positions[e]), 0)
        order[starts[cell]] = e
        starts[cell] += 1
    for e in range(1, events):
        moved, i = order[e], e
        while i and positions[order[i - 1]] > positions[moved]:
            order[i] = order[i - 1]
            i -= 1
        order[i] = moved
