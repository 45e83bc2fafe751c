"""Draw the events of histories with their times, from the root down."""

import math

import numpy as np

from exactgt.runtime.jit import kernel

# A step this far below its state's own log weight has no chance that a float could add to the others.
_NEGLIGIBLE = -50.0


@kernel(fastmath={"contract", "reassoc", "arcp"})
def descend(
    table: np.ndarray,
    nodes: np.ndarray,
    groups: np.ndarray,
    members: np.ndarray,
    clocks: np.ndarray,
    log_factorials: np.ndarray,
    log_times: np.ndarray,
    roots: np.ndarray,
    waits: np.ndarray,
    choices: np.ndarray,
    kinds: np.ndarray,
    places: np.ndarray,
    cells: np.ndarray,
    log_ratios: np.ndarray,
) -> None:
    """Draw a history from each root, with one exponential wait and one uniform choice for each event.

    Fills in each event's row of the clocks, index into the forest's places, and cell of the grid, youngest
    first. ``log_ratios`` gets the history's weight under the clocks over its density and its root's entry.
    """
    points, largest, events = table.shape[1], len(clocks) // 2 - 1, kinds.shape[1]
    pending, pending_times = np.empty((len(nodes), 3), np.int64), np.empty(len(nodes))
    drawn, times = np.empty((events, 3), np.int32), np.empty(events)
    order, starts = np.empty(events, np.int64), np.empty(points + 1, np.int64)
    shares = np.empty(largest + len(members) + 2)
    arrived, unused = np.empty(len(groups), np.int64), np.arange(len(members))
    for h in range(len(roots)):
        pending[0, 0], pending[0, 1], pending[0, 2], pending_times[0] = roots[h], 0, points - 2, 1.0
        waiting, event, log_ratio, ratio = 1, 0, 0.0, 1.0
        while waiting:
            waiting -= 1
            node, mutations = nodes[pending[waiting, 0]], pending[waiting, 1]
            p, f = pending[waiting, 2], pending_times[waiting]
            width, first, end = node["width"], node["first"], node["end"]
            row, lineages, lost = node["row"] + node["codes"] * width - 1 + mutations, 1, width - 1
            for g in range(first, end):
                arrived[g] = groups[g]["size"]
            while row != node["row"]:
                level = _at(table, row, p, f) - waits[h, event]
                latest = p + f
                while p > 0 and table[row, p] > level:
                    p -= 1
                rise = table[row, p + 1] - table[row, p]
                f = min((level - table[row, p]) / rise, latest - p - 1e-11)
                ratio *= (log_times[p + 1] - log_times[p]) / rise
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
                    shares[1], step = 0.0, sizes
                    if lineages > 1 or lost == 0:
                        for g in range(first, end):
                            if arrived[g]:
                                group = groups[g]
                                mixed = group["slots"] >= 0
                                child = (
                                    group["slots"] + arrived[g] - 1
                                    if mixed
                                    else members[group["first"]]["row"]
                                )
                                term = _at(table, row - group["stride"] * width, p, f) - level
                                term += _at(clocks, 1, p, f) + _at(table, child, p, f)
                                total += math.exp(term) * (1 if mixed else arrived[g])
                            step += 1
                            shares[step] = total
                    if not 0 < total < 1e300:
                        log_ratio, waiting, event = -math.inf, 0, 0
                        break
                    ratio *= total
                    choice, step = choices[h, event] * total * (1 - 1e-15), 2
                    while shares[step] <= choice:
                        step += 1
                    if step <= sizes:
                        kind, row = offset + step, row - step + 1
                        lineages, lost = lineages + step - 1, lost - step + 1
                    else:
                        g = first + step - sizes - 1
                        group, left = groups[g], arrived[g]
                        choice = (choice - shares[step - 1]) / (shares[step] - shares[step - 1])
                        start = group["first"]
                        pick = start + min(int(choice * left), left - 1)
                        if group["slots"] >= 0:
                            hazards = group["slots"] + group["size"] - start
                            pick, log_chance = _last_to_arrive(
                                table, hazards, unused, start, left, p, f, choice, shares
                            )
                            log_ratio += _at(table, members[unused[pick]]["row"], p, f) - log_chance
                            log_ratio -= _at(table, group["slots"] + left - 1, p, f)
                        member = members[unused[pick]]
                        unused[pick], unused[start + left - 1] = unused[start + left - 1], unused[pick]
                        pending[waiting, 0], pending[waiting, 1] = member["node"], member["mutations"] - 1
                        pending[waiting, 2], pending_times[waiting] = p, f
                        place = nodes[member["node"]]["place"] + member["mutations"]
                        row, lineages, waiting = row - group["stride"] * width, lineages - 1, waiting + 1
                        arrived[g] -= 1
                drawn[event, 0], drawn[event, 1], drawn[event, 2], times[event] = kind, place, p, p + f
                event += 1
                if not 1e-100 < ratio < 1e100:
                    log_ratio, ratio = log_ratio + math.log(ratio), 1.0
        log_ratios[h] = log_ratio + math.log(ratio)
        _sort_by_time(order, drawn, times, event, starts)
        for e in range(event):
            kinds[h, e], places[h, e], cells[h, e] = (
                drawn[order[e], 0],
                drawn[order[e], 1],
                drawn[order[e], 2],
            )


@kernel(inline="always")
def _at(table: np.ndarray, row: int, cell: int, fraction: float) -> float:
    r, p = np.uint64(row), np.uint64(cell)
    return table[r, p] + fraction * (table[r, p + np.uint64(1)] - table[r, p])


@kernel()
def _last_to_arrive(
    table: np.ndarray,
    hazards: int,
    unused: np.ndarray,
    start: int,
    left: int,
    p: int,
    f: float,
    choice: float,
    shares: np.ndarray,
) -> tuple[int, float]:
    """Pick one of a mixed group's unused members by its hazard, and give the log of its chance."""
    top, total = -math.inf, 0.0
    for i in range(left):
        shares[i] = _at(table, hazards + unused[start + i], p, f)
        top = max(top, shares[i])
    for i in range(left):
        shares[i] = math.exp(shares[i] - top)
        total += shares[i]
    pick, choice = 0, choice * total
    while pick < left - 1 and choice >= shares[pick]:
        pick, choice = pick + 1, choice - shares[pick]
    return start + pick, math.log(max(shares[pick] / total, 1e-300))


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
