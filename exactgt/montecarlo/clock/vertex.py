"""Draw the mergers and arrivals at one vertex, from its last event down.

Going down from a state, the next event comes when the state's log weight has fallen by an exponential wait,
and is chosen among the steps that lead into the state. A try keeps the log of the weight of what it drew,
over its density and over the table's entries that stood for it. An exact table would make that 0.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.convolution import SMALL_MERGERS
from exactgt.montecarlo.clock.grid import ARITHMETIC, interpolated, value_at
from exactgt.montecarlo.clock.mixed import remove_member, share_arrivals
from exactgt.montecarlo.clock.reach import ReachTable, last_row
from exactgt.runtime.jit import kernel

LEAST_GAP = 1e-11
"""Events of one node lie at least this share of a cell apart, so that sorting keeps their order."""
LEAST_HAZARD = 0.01
"""The correction for mixed groups leaves at least this share of the chain's own hazard."""
# A step this far below its state's own log weight has no chance that a float could add to the others.
_NEGLIGIBLE = -50.0

# The rows of the tallies that a hub keeps by cell, for ``Prospects.observed``.
MERGED, WAITED = range(2)

_COUNTS, _NUMBERS = ("row", "lineages", "lost", "steps", "cell"), ("fraction", "involved", "log_ratio")
_STATE = np.dtype([*((name, np.int64) for name in _COUNTS), *((name, float) for name in _NUMBERS)])


class Tries(NamedTuple):
    """Draws of one vertex that are under way. All arrays but the last have a row for each."""

    states: np.ndarray
    """Where each has got to. ``involved`` is a lineage's chance to take part in the step that was drawn last,
    and is negative if that step ends the vertex."""
    steps: np.ndarray
    """A step is a merger's row of the event weights, or −1 − the member that arrived."""
    positions: np.ndarray
    left: np.ndarray
    """For each group, how many of its members are still to be drawn."""
    waiting: np.ndarray
    """The members, with each group's ``left`` first."""
    excess: np.ndarray
    """The log weight of the members that are left in mixed groups, over that of their stand-ins."""
    shares: np.ndarray
    """Room for the hazards of the steps into a state."""

    @classmethod
    def of(cls, reach: ReachTable, count: int) -> "Tries":
        longest = 2 * int(reach.nodes["width"].max()) + 2
        return cls(
            states=np.zeros(count, _STATE),
            steps=np.empty((count, longest), np.int64),
            positions=np.empty((count, longest)),
            left=np.empty((count, len(reach.groups)), np.int64),
            waiting=np.tile(np.arange(len(reach.members)), (count, 1)),
            excess=np.zeros((count, reach.table.shape[1])),
            shares=np.empty(longest),
        )


@kernel(fastmath=ARITHMETIC, _nrt=False)
def begin_try(reach: ReachTable, tries: Tries, node: np.void, p: int, f: float) -> None:
    """Start the first try, for a node that has one lineage by this time."""
    table, groups, state = reach.table, reach.groups, tries.states[0]
    left, waiting, excess = tries.left[0], tries.waiting[0], tries.excess[0]
    row, short = last_row(node, groups)
    state["row"], state["lineages"], state["lost"], state["steps"] = row, 1, node["width"] - 1, 0
    state["cell"], state["fraction"], state["involved"], state["log_ratio"] = p, f, -1.0, 0.0
    for g in range(node["first"], node["end"]):
        left[g] = groups[g]["size"]
    for point in range(p + 2 if node["hub"] >= 0 else 0):
        excess[point] = 0.0
    if short >= 0:
        index = groups[short]["first"]
        while waiting[index] != node["absent"]:
            index += 1
        _take_member(table, groups[short], waiting, excess, index, left[short], p)
        left[short], state["lost"] = left[short] - 1, state["lost"] - 1
        state["log_ratio"] = value_at(table, row, p, f) - value_at(table, node["edge_row"], p, f)


@kernel(_nrt=False)
def copy_try(tries: Tries, groups: np.ndarray, node: np.void, source: int, slot: int) -> None:
    tries.states[slot] = tries.states[source]
    for i in range(tries.states[source]["steps"]):
        tries.steps[slot, i], tries.positions[slot, i] = tries.steps[source, i], tries.positions[source, i]
    for g in range(node["first"], node["end"]):
        tries.left[slot, g] = tries.left[source, g]
        for i in range(groups[g]["first"], groups[g]["first"] + groups[g]["size"]):
            tries.waiting[slot, i] = tries.waiting[source, i]
    for point in range(tries.states[source]["cell"] + 2):
        tries.excess[slot, point] = tries.excess[source, point]


@kernel(fastmath=ARITHMETIC, _nrt=False)
def advance_try(
    reach: ReachTable, tries: Tries, node: np.void, slot: int, last_step: int, times: np.ndarray,
    rng: np.random.Generator, tallies: np.ndarray,
) -> None:  # fmt: skip
    """Draw until the try has this many steps or is complete. A dead end completes it with weight 0."""
    table, groups, weights, state = reach.table, reach.groups, reach.event_weights, tries.states[slot]
    shares, left, waiting, excess = tries.shares, tries.left[slot], tries.waiting[slot], tries.excess[slot]
    row, lineages, lost, count = state["row"], state["lineages"], state["lost"], state["steps"]
    p, f, involved, log_ratio = state["cell"], state["fraction"], state["involved"], state["log_ratio"]
    width, hub, ratio = node["width"], node["hub"], 1.0
    while row != node["row"] and count < last_step:
        # When was the step into this state?
        latest, wait = p + f, rng.standard_exponential()
        if hub >= 0:
            log_ratio += wait - value_at(table, row, p, f)
            p, f, rise = _corrected_wait(table, excess, row, p, f, wait)
            level = value_at(table, row, p, f)
            log_ratio += level
        else:
            p, f, level, rise = wait_in_row(table, row, p, f, wait)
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
        i, total = choose(shares, 0, used, rng)
        ratio *= total * reach.spans[p] / rise
        if has_tail and i == mergers - 1:
            ratio /= shares[i]
            _share_mergers(shares, reach, offset, i + 2, largest, row, lineages, p, f, level)
            i, total = choose(shares, i, largest - 1, rng)
            ratio, mergers = ratio * total, largest - 1
        if i < 0:
            row, log_ratio, ratio = node["row"], -math.inf, 1.0
            break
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
                    waited = interpolated(times, latest) - interpolated(times, max(p + f, 0.0))
                    tallies[WAITED, hub, p] += waited
            _take_member(table, group, waiting, excess, group["first"] + index, left[g], p)
            left[g], involved = left[g] - 1, 0.0
        tries.steps[slot, count], tries.positions[slot, count] = step, p + f
        count += 1
        if not 1e-50 < ratio < 1e50:
            log_ratio, ratio = log_ratio + math.log(ratio), 1.0
    state["row"], state["lineages"], state["lost"], state["steps"] = row, lineages, lost, count
    state["cell"], state["fraction"], state["involved"] = p, f, involved
    state["log_ratio"] = log_ratio + math.log(ratio)


@kernel(fastmath=ARITHMETIC)
def wait_in_row(
    table: np.ndarray, row: int, p: int, f: float, wait: float
) -> tuple[int, float, float, float]:
    """Where a row has fallen by the wait, its value there, and its rise over that cell."""
    latest, level = p + f, value_at(table, row, p, f) - wait
    while p > 0 and table[row, p] > level:
        p -= 1
    rise = table[row, p + 1] - table[row, p]
    return p, min((level - table[row, p]) / rise, latest - p - LEAST_GAP), level, rise


@kernel(fastmath=ARITHMETIC)
def _corrected_wait(
    table: np.ndarray, excess: np.ndarray, row: int, p: int, f: float, wait: float
) -> tuple[int, float, float]:
    """Spend the wait at the hazard of the members that are really left, and give that hazard too."""
    while True:
        rise = table[row, p + 1] - table[row, p]
        hazard = max(rise + excess[p + 1] - excess[p], LEAST_HAZARD * rise) if rise else 0.0
        if p == 0 or hazard * f > wait:
            return p, f - max(wait / hazard, LEAST_GAP), hazard
        p, f, wait = p - 1, 1.0, wait - hazard * f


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
def choose(shares: np.ndarray, first: int, end: int, rng: np.random.Generator) -> tuple[int, float]:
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
        remove_member(excess, table, group, member, left, 0, p + 2)
