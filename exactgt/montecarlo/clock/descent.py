"""Draw the events of histories with their times, from the root down.

A time is a cell of the grid and a fraction of it. Going down from a state, the next event comes when the
state's log weight has fallen by an exponential wait, and is chosen among the steps that lead into the state.
"""

import math

import numpy as np

from exactgt.montecarlo.clock.grid import ARITHMETIC, time_at, value_at
from exactgt.montecarlo.clock.mixed_descent import hazard_ratio, joint_rise, mixed_pick, mixed_wait
from exactgt.runtime.jit import kernel

# A step this far below its state's own log weight has no chance that a float could add to the others.
_NEGLIGIBLE = -50.0
_LEAST_GAP = 1e-11


@kernel(fastmath=ARITHMETIC)
def descend(
    table: np.ndarray,
    nodes: np.ndarray,
    groups: np.ndarray,
    members: np.ndarray,
    clocks: np.ndarray,
    log_factorials: np.ndarray,
    log_times: np.ndarray,
    spans: np.ndarray,
    roots: np.ndarray,
    waits: np.ndarray,
    choices: np.ndarray,
    events: np.ndarray,
    log_ratios: np.ndarray,
    follow_ups: np.ndarray,
) -> None:
    """Draw a history from each root, with one exponential wait and one uniform choice for each event.

    ``events[:, h, e]`` gets the row of the clocks, the index into the forest's places, and the cell, youngest
    first. ``log_ratios`` gets the history's weight under the clocks, over its density and its root's entry.
    By hub and cell, ``follow_ups`` sums each arrival's chance to be in the next event there, and the wait.
    """
    points, largest, most = table.shape[1], len(clocks) // 2 - 1, events.shape[2]
    pending, pending_fractions = np.empty((len(nodes), 3), np.int64), np.empty(len(nodes))
    drawn, times = np.empty((most, 3), np.int32), np.empty(most)
    order, starts = np.empty(most, np.int64), np.empty(points + 1, np.int64)
    shares, ways = np.zeros(largest + len(groups) + 2), np.empty(len(groups))
    arrived, unused = np.empty(len(groups), np.int64), np.arange(len(members))
    for h in range(len(roots)):
        pending[0, 0], pending[0, 1], pending[0, 2], pending_fractions[0] = roots[h], 0, points - 2, 1.0
        waiting, event, log_ratio, ratio = 1, 0, 0.0, 1.0
        while waiting:
            waiting -= 1
            node, mutations = nodes[pending[waiting, 0]], pending[waiting, 1]
            p, f = pending[waiting, 2], pending_fractions[waiting]
            width, first, end = node["width"], node["first"], node["end"]
            row, lineages, lost, mixed = node["row"] + node["codes"] * width - 1 + mutations, 1, width - 1, 0
            involved = -1.0  # A lineage's chance to be in the later event; negative if that was the last.
            for g in range(first, end):
                arrived[g] = groups[g]["size"]
                mixed += arrived[g] if groups[g]["slots"] >= 0 else 0
            while row != node["row"]:
                # When was the step into this state?
                latest, level = p + f, value_at(table, row, p, f) - waits[h, event]
                can_arrive = lineages > 1 or lost == 0
                if mixed and not mutations:
                    p, f, rise = mixed_wait(
                        table, groups, arrived, unused, first, end, row, p, f, waits[h, event]
                    )  # fmt: skip
                    log_ratio += value_at(table, row, p, f) - level
                    level = value_at(table, row, p, f)
                else:
                    while p > 0 and table[row, p] > level:
                        p -= 1
                    rise = table[row, p + 1] - table[row, p]
                    f = (level - table[row, p]) / rise
                f = min(f, latest - p - _LEAST_GAP)
                ratio *= spans[p] / rise
                # Which step was it?
                kind, place = 1, node["place"]
                if mutations:
                    row, place, mutations = row - 1, place + mutations, mutations - 1
                    log_ratio += value_at(clocks, 1, p, f) + value_at(table, row, p, f) - level
                else:
                    offset, sizes = 0 if event else largest + 1, min(lost + 1, largest)
                    total = _share_mergers(
                        shares, table, clocks, log_factorials, offset, sizes, row, lineages, p, f, level
                    )  # fmt: skip
                    for g in range(first, end if can_arrive else first):
                        if arrived[g]:
                            source = row - groups[g]["stride"] * width
                            term, ways[g] = _arrival(
                                table, clocks, spans, groups[g], members, unused,
                                arrived[g], source, p, f, level,
                            )  # fmt: skip
                            total += ways[g] * term
                        shares[sizes + 1 + g - first] = total
                    if not 0 < total < 1e200:
                        log_ratio, waiting, event = -math.inf, 0, 0
                        break
                    ratio *= total
                    choice, step = choices[h, event] * total * (1 - 1e-15), 2
                    while shares[step] <= choice:
                        step += 1
                    if step <= sizes:
                        inner = row != node["row"] + node["codes"] * width - 1
                        involved = step / (lineages + step - 1) if inner else -1.0
                        kind, row = offset + step, row - step + 1
                        lineages, lost = lineages + step - 1, lost - step + 1
                    else:
                        g = first + step - sizes - 1
                        group, left = groups[g], arrived[g]
                        choice = (choice - shares[step - 1]) / (shares[step] - shares[step - 1])
                        pick, last = (
                            group["first"] + min(int(choice * left), left - 1),
                            group["first"] + left - 1,
                        )
                        if group["slots"] >= 0:
                            pick, correction = mixed_pick(table, group, members, unused, left, p, f, choice)
                            log_ratio, mixed = log_ratio + correction - math.log(ways[g]), mixed - 1
                            if involved >= 0:
                                follow_ups[0, node["hub"], p] += involved
                                follow_ups[1, node["hub"], p] += time_at(log_times, latest) - time_at(
                                    log_times, p + f
                                )
                        member, involved = members[unused[pick]], 0.0
                        unused[pick], unused[last] = unused[last], unused[pick]
                        pending[waiting, 0], pending[waiting, 1] = member["node"], member["mutations"] - 1
                        pending[waiting, 2], pending_fractions[waiting] = p, f
                        place = nodes[member["node"]]["place"] + member["mutations"]
                        row, lineages, waiting = row - group["stride"] * width, lineages - 1, waiting + 1
                        arrived[g] -= 1
                drawn[event, 0], drawn[event, 1], drawn[event, 2], times[event] = kind, place, p, p + f
                event += 1
                if not 1e-50 < ratio < 1e50:
                    log_ratio, ratio = log_ratio + math.log(ratio), 1.0
        log_ratios[h] = log_ratio + math.log(ratio)
        _sort_by_time(order, drawn, times, event, starts)
        for field in range(3):
            for e in range(event):
                events[field, h, e] = drawn[order[e], field]


@kernel(fastmath=ARITHMETIC)
def _share_mergers(
    shares: np.ndarray, table: np.ndarray, clocks: np.ndarray, log_factorials: np.ndarray,
    offset: int, sizes: int, row: int, lineages: int, p: int, f: float, level: float,
) -> float:  # fmt: skip
    """Fill ``shares`` with running sums of the mergers that lead into a row, relative to its level."""
    scale, total = level + log_factorials[lineages - 1], 0.0
    for k in range(2, sizes + 1):
        term = log_factorials[lineages + k - 1] - log_factorials[k] - scale
        term += value_at(clocks, offset + k, p, f) + value_at(table, row - k + 1, p, f)
        if term > _NEGLIGIBLE:
            total += math.exp(term)
        shares[k] = total
    return total


@kernel(fastmath=ARITHMETIC)
def _arrival(
    table: np.ndarray, clocks: np.ndarray, spans: np.ndarray, group: np.void, members: np.ndarray,
    unused: np.ndarray, left: int, source: int, p: int, f: float, level: float,
) -> tuple[float, float]:  # fmt: skip
    """The weight of an arrival from a group, relative to the level, and the factor that its choice gets."""
    child = group["slots"] + left - 1 if group["slots"] >= 0 else members[group["first"]]["row"]
    term = math.exp(
        value_at(table, source, p, f) + value_at(clocks, 1, p, f) + value_at(table, child, p, f) - level
    )
    if group["slots"] < 0:
        return term, left
    part = min(1.0, joint_rise(table, group, left, p) / (spans[p] * term + 1e-300))
    return term, 1 + part * (hazard_ratio(table, group, unused, left, p, f) - 1)


@kernel()
def _sort_by_time(
    order: np.ndarray, drawn: np.ndarray, times: np.ndarray, events: int, starts: np.ndarray
) -> None:
    """A counting sort by cell, then an insertion sort, which has little left to do."""
    for p in range(len(starts)):
        starts[p] = 0
    for e in range(events):
        starts[drawn[e, 2] + 1] += 1
    total = 0
    for p in range(len(starts)):
        total += starts[p]
        starts[p] = total
    for e in range(events - 1, -1, -1):
        order[starts[drawn[e, 2]]] = e
        starts[drawn[e, 2]] += 1
    for e in range(1, events):
        moved, i = order[e], e
        while i and times[order[i - 1]] > times[moved]:
            order[i] = order[i - 1]
            i -= 1
        order[i] = moved
