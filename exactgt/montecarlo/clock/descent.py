"""Draw the events of histories with their times, from the root down.

A time is a cell of the grid and a fraction of it. Going down from a state, the next event comes when the
state's log weight has fallen by an exponential wait, and is chosen among the steps that lead into the state.
"""

import math

import numpy as np

from exactgt.runtime.jit import kernel

# A step this far below its state's own log weight has no chance that a float could add to the others.
_NEGLIGIBLE = -50.0
_LEAST_GAP = 1e-11
_ARITHMETIC = {"contract", "reassoc", "arcp"}


@kernel(fastmath=_ARITHMETIC)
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
                latest, level = p + f, _at(table, row, p, f) - waits[h, event]
                can_arrive = lineages > 1 or lost == 0
                if mixed and not mutations:
                    p, f, rise = _mixed_wait(
                        table, groups, arrived, unused, first, end, row, p, f, waits[h, event]
                    )  # fmt: skip
                    log_ratio += _at(table, row, p, f) - level
                    level = _at(table, row, p, f)
                else:
                    while p > 0 and table[row, p] > level:
                        p -= 1
                    rise = table[row, p + 1] - table[row, p]
                    f = (level - table[row, p]) / rise
                f = min(f, latest - p - _LEAST_GAP)
                ratio *= spans[p] / rise
                kind, place = 1, node["place"]
                if mutations:
                    row, place, mutations = row - 1, place + mutations, mutations - 1
                    log_ratio += _at(clocks, 1, p, f) + _at(table, row, p, f) - level
                else:
                    offset, sizes, total = 0 if event else largest + 1, min(lost + 1, largest), 0.0
                    scale = level + log_factorials[lineages - 1]
                    for k in range(2, sizes + 1):
                        term = log_factorials[lineages + k - 1] - log_factorials[k] - scale
                        term += _at(clocks, offset + k, p, f) + _at(table, row - k + 1, p, f)
                        if term > _NEGLIGIBLE:
                            total += math.exp(term)
                        shares[k] = total
                    for g in range(first, end if can_arrive else first):
                        group, left = groups[g], arrived[g]
                        if left:
                            child = (
                                group["slots"] + left - 1
                                if group["slots"] >= 0
                                else members[group["first"]]["row"]
                            )
                            term = _at(table, row - group["stride"] * width, p, f) - level
                            term = math.exp(term + _at(clocks, 1, p, f) + _at(table, child, p, f))
                            ways[g] = left
                            if group["slots"] >= 0:
                                part = min(
                                    1.0, _joint_rise(table, group, left, p) / (spans[p] * term + 1e-300)
                                )
                                ways[g] = 1 + part * (_hazard_ratio(table, group, unused, left, p, f) - 1)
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
                            pick, correction = _mixed_pick(table, group, members, unused, left, p, f, choice)
                            log_ratio, mixed = log_ratio + correction - math.log(ways[g]), mixed - 1
                            if involved >= 0:
                                follow_ups[0, node["hub"], p] += involved
                                follow_ups[1, node["hub"], p] += _time(log_times, latest) - _time(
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


@kernel(fastmath=_ARITHMETIC)
def _at(table: np.ndarray, row: int, cell: int, fraction: float) -> float:
    r, p = np.uint64(row), np.uint64(cell)  # Unsigned indices spare the test for negative ones.
    return table[r, p] + fraction * (table[r, p + np.uint64(1)] - table[r, p])


@kernel(fastmath=_ARITHMETIC)
def _time(log_times: np.ndarray, position: float) -> float:
    p = min(max(int(position), 0), len(log_times) - 2)
    return math.exp(log_times[p] + (position - p) * (log_times[p + 1] - log_times[p]))


@kernel(fastmath=_ARITHMETIC)
def _hazard_ratio(
    table: np.ndarray, group: np.void, unused: np.ndarray, left: int, p: int, f: float
) -> float:
    """The hazard of a mixed group's unused members together, over that of their stand-in."""
    total, hazards = 0.0, group["slots"] + 2 * group["size"] - group["first"]
    for i in range(group["first"], group["first"] + left):
        total += _at(table, hazards + unused[i], p, max(f, 0.0))
    return total / _at(table, group["slots"] + group["size"] + left - 1, p, max(f, 0.0))


@kernel(fastmath=_ARITHMETIC)
def _joint_rise(table: np.ndarray, group: np.void, left: int, p: int) -> float:
    row = group["slots"] + 3 * group["size"] + left - 1
    return table[row, p + 1] - table[row, p]


@kernel(fastmath=_ARITHMETIC)
def _mixed_wait(
    table: np.ndarray,
    groups: np.ndarray,
    arrived: np.ndarray,
    unused: np.ndarray,
    first: int,
    end: int,
    row: int,
    p: int,
    f: float,
    wait: float,
) -> tuple[int, float, float]:
    """Spend the wait cell by cell, with the arrivals' part of the hazard rescaled. Also give that hazard."""
    while True:
        rise, arriving, rescaled = table[row, p + 1] - table[row, p], 0.0, 0.0
        for g in range(first, end):
            if groups[g]["slots"] >= 0 and arrived[g] and rise:
                part = _joint_rise(table, groups[g], arrived[g], p)
                arriving += part
                rescaled += part * _hazard_ratio(table, groups[g], unused, arrived[g], p, 0.5)
        hazard = rise + (rescaled - arriving) * min(1.0, 0.99 * rise / (arriving + 1e-300))
        if p == 0 or hazard * f > wait:
            return p, f - wait / hazard, hazard
        p, f, wait = p - 1, 1.0, wait - hazard * f


@kernel(fastmath=_ARITHMETIC)
def _mixed_pick(
    table: np.ndarray,
    group: np.void,
    members: np.ndarray,
    unused: np.ndarray,
    left: int,
    p: int,
    f: float,
    choice: float,
) -> tuple[int, float]:
    """Pick an unused member by its hazard. Also give the log of what it weighs beyond its chance."""
    stand_in, hazards = group["slots"] + left - 1, group["slots"] + 2 * group["size"] - group["first"]
    unit = _at(table, stand_in + group["size"], p, max(f, 0.0))
    total = _hazard_ratio(table, group, unused, left, p, f) * unit
    choice *= total
    pick, hazard = group["first"] - 1, 0.0
    while choice >= 0 and pick < group["first"] + left - 1:
        pick += 1
        hazard = _at(table, hazards + unused[pick], p, max(f, 0.0))
        choice -= hazard
    weight = _at(table, members[unused[pick]]["row"], p, f) - _at(table, stand_in, p, f)
    return pick, weight + math.log(total / hazard)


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
