"""Draw the events of histories with their times, from the root down.

Each history gets the log of the weight of what was drawn, over its density and over the table's entry for its
root. An exact table would make that 0.
"""

import math

import numpy as np

from exactgt.montecarlo.clock.grid import ARITHMETIC, value_at
from exactgt.montecarlo.clock.reach import ReachTable
from exactgt.montecarlo.clock.vertex import LEAST_GAP, Tries, advance_try, begin_try, copy_try, wait_in_row
from exactgt.runtime.jit import kernel

STAGES = 10
"""A hub is drawn in stages, which end after 2, 4, 8, ... steps. The last one takes all that is left."""
# Tries that are far into a wide hub have reached different times, which makes their weights hard to compare.
# So no stage ends after this share of the hub's width, unless it is within this many steps.
_SHARE_IN_STAGES, _STEPS_IN_STAGES = 0.25, 32

# The rows of the sums that a hub keeps by stage: its tries, their steps, and their log weights' changes.
TRIES, STEPS, CHANGES, SQUARES = range(4)
# A larger fall of a log weight adds no more to the variance of the weight itself.
_LARGEST_CHANGE = 3.0


@kernel(fastmath=ARITHMETIC)
def descend(
    reach: ReachTable, tries: Tries, roots: np.ndarray, hub_tries: np.ndarray, times: np.ndarray,
    rng: np.random.Generator, events: np.ndarray, positions: np.ndarray, log_ratios: np.ndarray,
    stage_sums: np.ndarray, tallies: np.ndarray,
) -> None:  # fmt: skip
    """Draw a history from each root.

    ``events[:, h, e]`` gets the row of the event weights and the index into the forest's places, youngest
    first. ``hub_tries`` and ``stage_sums`` are by hub, and as in ``_draw_hub``.
    """
    table, nodes, members, most = reach.table, reach.nodes, reach.members, events.shape[2]
    pending, pending_positions = np.empty((len(nodes), 2), np.int64), np.empty(len(nodes))
    drawn, drawn_positions = np.empty((most, 2), np.int32), np.empty(most)
    order, starts = np.empty(most, np.int64), np.empty(table.shape[1] + 1, np.int64)
    chances = np.empty(len(tries.states))
    for h in range(len(roots)):
        pending[0, 0], pending[0, 1], pending_positions[0] = roots[h], 0, table.shape[1] - 1 - LEAST_GAP
        stacked, event, log_ratio, ratio = 1, 0, 0.0, 1.0
        while stacked and log_ratio > -math.inf:
            stacked -= 1
            node, position = nodes[pending[stacked, 0]], pending_positions[stacked]
            p = max(int(position), 0)
            f = position - p
            for mutations in range(pending[stacked, 1], 0, -1):
                row = node["edge_row"] + mutations
                p, f, level, rise = wait_in_row(table, row, p, f, rng.standard_exponential())
                log_ratio += value_at(reach.event_weights, 1, p, f) + value_at(table, row - 1, p, f) - level
                ratio *= reach.spans[p] / rise
                drawn[event, 0], drawn[event, 1], drawn_positions[event] = 1, node["place"] + mutations, p + f
                event += 1
                if not 1e-50 < ratio < 1e50:
                    log_ratio, ratio = log_ratio + math.log(ratio), 1.0
            if node["blocks"] * node["width"] == 1:  # A single sequence has no events of its own.
                continue
            begin_try(reach, tries, node, p, f)
            if node["hub"] >= 0:
                counts, sums = hub_tries[node["hub"]], stage_sums[node["hub"]]
                log_ratio += _draw_hub(reach, tries, node, counts, times, rng, sums, tallies, chances)
            else:
                advance_try(reach, tries, node, 0, most, times, rng, tallies)
                log_ratio += tries.states[0]["log_ratio"]
            for i in range(tries.states[0]["steps"]):
                step, place, position = tries.steps[0, i], node["place"], tries.positions[0, i]
                if step < 0:
                    child, mutations = members[-1 - step]["node"], members[-1 - step]["mutations"]
                    pending[stacked, 0], pending[stacked, 1] = child, mutations - 1
                    pending_positions[stacked], stacked = position, stacked + 1
                    step, place = 1, nodes[child]["place"] + mutations
                drawn[event, 0], drawn[event, 1], drawn_positions[event] = step, place, position
                event += 1
        log_ratios[h] = log_ratio + math.log(ratio)
        event = event if log_ratio > -math.inf else 0
        _sort_by_position(order, drawn_positions, event, starts)
        for e in range(event):
            events[0, h, e], events[1, h, e] = drawn[order[e], 0], drawn[order[e], 1]
            positions[h, e] = drawn_positions[order[e]]


@kernel(fastmath=ARITHMETIC, _nrt=False)
def _draw_hub(
    reach: ReachTable, tries: Tries, node: np.void, counts: np.ndarray, times: np.ndarray,
    rng: np.random.Generator, sums: np.ndarray, tallies: np.ndarray, chances: np.ndarray,
) -> float:  # fmt: skip
    """Draw a hub by a particle filter, with ``counts`` tries in each stage. The first try is left complete.

    After a stage, the next one's tries are copied from these by their weights, and all take the mean weight.
    Most of a hub's noise comes from its oldest few steps, so many tries there and few later cost little.
    """
    count, log_ratio = counts[0], tries.states[0]["log_ratio"] + _log_excess(tries, node, 0)
    tries.states[0]["log_ratio"] -= log_ratio
    for slot in range(1, count):
        copy_try(tries, reach.groups, node, 0, slot)
    for stage in range(STAGES):
        last_step, top, is_complete = 2 << stage, -math.inf, True
        if stage == STAGES - 1 or last_step > max(_SHARE_IN_STAGES * node["width"], _STEPS_IN_STAGES):
            last_step = len(tries.shares)
        for slot in range(count):
            state = tries.states[slot]
            sums[STEPS, stage] -= state["steps"]
            advance_try(reach, tries, node, slot, last_step, times, rng, tallies)
            chances[slot] = state["log_ratio"] + _log_excess(tries, node, slot)
            top, is_complete = max(top, chances[slot]), is_complete and state["row"] == node["row"]
            change = min(max(chances[slot], -_LARGEST_CHANGE), _LARGEST_CHANGE)
            sums[TRIES, stage] += 1
            sums[STEPS, stage] += state["steps"]
            sums[CHANGES, stage] += change
            sums[SQUARES, stage] += change**2
        if not top > -math.inf:
            return -math.inf
        total = 0.0
        for slot in range(count):
            chances[slot] = math.exp(chances[slot] - top)
            total += chances[slot]
        log_ratio, kept = log_ratio + top + math.log(total / count), 1 if is_complete else counts[stage + 1]
        _resample(reach, tries, node, chances, count, kept, total, rng.random())
        if is_complete:
            break
        count = kept
    return log_ratio


@kernel(fastmath=ARITHMETIC, _nrt=False)
def _log_excess(tries: Tries, node: np.void, slot: int) -> float:
    """What the members that a try has left are expected to add to its log ratio."""
    state = tries.states[slot]
    if state["row"] == node["row"]:
        return 0.0
    return value_at(tries.excess, slot, state["cell"], state["fraction"])


@kernel(_nrt=False)
def _resample(
    reach: ReachTable, tries: Tries, node: np.void, chances: np.ndarray, count: int, kept: int, total: float,
    start: float,
) -> None:  # fmt: skip
    """Fill the first ``kept`` slots by systematic resampling, with tries of weight 1.

    ``chances`` becomes each try's number of copies. One that has any keeps its slot, if that is among them.
    """
    running, given = 0.0, 0
    for slot in range(count):
        running += chances[slot]
        due = int(running / total * kept + start) if running < total else kept
        chances[slot], given = due - given, due
        tries.states[slot]["log_ratio"] = -_log_excess(tries, node, slot)
    free = 0
    for slot in range(count):
        for _ in range(int(slot < kept), int(chances[slot])):
            while chances[free]:
                free += 1
            copy_try(tries, reach.groups, node, slot, free)
            free += 1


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
