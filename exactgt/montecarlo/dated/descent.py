"""Draw the events of dated histories with their times, from the root down.

Going down from a state, the step into it came when the state's log weight has fallen by an exponential wait.
Each draw records its own density, with any number of events in one cell of the grid.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.grid import ARITHMETIC, IMPOSSIBLE
from exactgt.montecarlo.clock.reach import last_row
from exactgt.montecarlo.clock.vertex import LEAST_GAP, LEAST_HAZARD, choose
from exactgt.montecarlo.dated.groups import MEAN_WEIGHT, OWN_HAZARD, OWN_WEIGHT, group_row
from exactgt.montecarlo.dated.table import DatedTable
from exactgt.runtime.jit import kernel

# A step this far below its state's own log weight has no chance that a float could add to the others.
_NEGLIGIBLE = -100.0


class _Scratch(NamedTuple):
    steps: np.ndarray
    """The steps of the history so far: their sizes, and their indices into the forest's places."""
    positions: np.ndarray
    """Their cells, plus their fractions of them."""
    pending: np.ndarray
    """The members that have arrived and whose own histories are still to be drawn, and their steps."""
    shares: np.ndarray
    left: np.ndarray
    """For each group, how many of its members are still to be drawn."""
    order: np.ndarray
    """The members, with each group's ``left`` first."""
    excess: np.ndarray
    """The log weight of the members that are left in mixed groups, over that of their stand-ins."""


@kernel(fastmath=ARITHMETIC)
def draw_dated(
    table: DatedTable, roots: np.ndarray, rng: np.random.Generator, events: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Draw a history from each root, and return the logs of L(h) over the density of the draw.

    ``events[:, h, e]`` gets the size and the index into the forest's places, youngest first.
    A draw that runs into a dead end has no events, and the log −inf.
    """
    most, points, members = events.shape[2], len(table.times), table.members
    scratch = _Scratch(
        np.empty((most, 2), np.int32), np.empty(most), np.empty((most, 2), np.int64),
        np.empty(2 * len(table.log_factorials)), np.empty(len(table.groups), np.int64),
        np.arange(len(members)), np.zeros(points),
    )  # fmt: skip
    logs, steps, positions = np.empty(len(roots)), scratch.steps, scratch.positions
    for h in range(len(roots)):
        log, drawn, stacked = _draw_vertex(table, scratch, roots[h], points - 2, 1.0, 0, 0, rng)
        while stacked and log > -np.inf:
            stacked -= 1
            member, position = members[scratch.pending[stacked, 0]], positions[scratch.pending[stacked, 1]]
            node, p, f = table.nodes[member["node"]], int(position), position % 1
            for mutations in range(member["mutations"] - 1, 0, -1):
                p, f, log_density = _draw_time(
                    table, scratch.excess, False, node["edge_row"] + mutations, p, f, rng
                )
                log -= log_density
                if p < 0:
                    break
                steps[drawn, 0], steps[drawn, 1], positions[drawn] = 1, node["place"] + mutations, p + f
                drawn += 1
            if p < 0 or table.unsampled[table.types[member["node"]], p]:
                log = -np.inf
            elif node["blocks"] * node["width"] > 1:
                more, drawn, stacked = _draw_vertex(table, scratch, member["node"], p, f, drawn, stacked, rng)
                log += more
        logs[h] = log
        for e, step in enumerate(np.argsort(positions[: drawn if log > -np.inf else 0])):
            p, f = int(positions[step]), positions[step] % 1
            events[0, h, e], events[1, h, e] = steps[step, 0], steps[step, 1]
            start, end = table.times[p], table.times[p + 1]
            times[h, e] = min(start + f * (end - start), np.nextafter(end, start))
    return logs


@kernel(fastmath=ARITHMETIC, inline="always")
def _rise(logs: np.ndarray, excess: np.ndarray, is_hub: bool, row: int, p: int) -> float:
    rise = logs[row, p + 1] - logs[row, p]
    return max(rise + excess[p + 1] - excess[p], LEAST_HAZARD * rise) if is_hub else rise


@kernel(fastmath=ARITHMETIC, inline="always")
def _draw_time(
    table: DatedTable, excess: np.ndarray, is_hub: bool, row: int, p: int, f: float, rng: np.random.Generator
) -> tuple[int, float, float]:
    """The cell and fraction of the step into a state, and that time's log density. A dead end is cell −1.

    Across a cell, the state's weight rises from ``low`` to 1 along a parabola.
    """
    logs, wait, latest = table.logs, rng.standard_exponential(), f
    rise = _rise(logs, excess, is_hub, row, p)
    low, tilt = math.exp(-rise), float(table.tilts[row, p])
    level = (low + (1 - low) * f * (1 + tilt * (f - 1))) * math.exp(-wait)
    if level <= low:
        rest, p, latest = math.log(low / level), p - 1, 1.0
        while p >= 0:
            rise = _rise(logs, excess, is_hub, row, p)
            if rise > rest:
                break
            p, rest = p - 1, rest - rise
        if p < 0:
            return -1, 0.0, 0.0
        low, tilt, level = math.exp(-rise), float(table.tilts[row, p]), math.exp(-rest)
    share = (level - low) / (1 - low)
    slope = math.sqrt((1 - tilt) ** 2 + 4 * tilt * share)
    f, span = min(2 * share / (1 - tilt + slope), latest - LEAST_GAP), table.times[p + 1] - table.times[p]
    if not (f > LEAST_GAP and span > 0):
        return -1, 0.0, 0.0
    return p, f, math.log((1 - low) * slope / (level * span)) - wait


@kernel(fastmath=ARITHMETIC, inline="always")
def _between(left: float, right: float, f: float) -> float:
    """Interpolate between two logs, on the linear scale."""
    at_left = math.exp(min(left, 300.0)) if left > _NEGLIGIBLE else 0.0
    return at_left + f * ((math.exp(min(right, 300.0)) if right > _NEGLIGIBLE else 0.0) - at_left)


@kernel(fastmath=ARITHMETIC)
def _draw_vertex(
    table: DatedTable, scratch: _Scratch, index: int, p: int, f: float, drawn: int, stacked: int,
    rng: np.random.Generator,
) -> tuple[float, int, int]:  # fmt: skip
    """Draw the mergers and arrivals at a node. Give their log ratio, and the new ends of the two lists."""
    logs, groups, factorials, node = table.logs, table.groups, table.log_factorials, table.nodes[index]
    shares, left, order, excess = scratch.shares, scratch.left, scratch.order, scratch.excess
    (row, short), width, is_hub = last_row(node, groups), node["width"], node["hub"] >= 0
    lineages, lost, log = 1, width - 1, 0.0
    for g in range(node["first"], node["end"]):
        left[g] = groups[g]["size"]
    if is_hub:
        excess[: p + 2] = 0.0
    if short >= 0:
        absent = groups[short]["first"]
        while order[absent] != node["absent"]:
            absent += 1
        _take_member(logs, scratch, groups[short], absent, left[short], p)
        left[short], lost = left[short] - 1, lost - 1
    while row != node["row"]:
        p, f, log_density = _draw_time(table, excess, is_hub, row, p, f, rng)
        if p < 0 or logs[row, p + 1] < IMPOSSIBLE / 2:
            return -np.inf, 0, 0
        # The shares are of the mergers by size, and then of the children that are left.
        after, weights = (
            lineages - table.unsampled[table.types[index], p],
            table.merger_weights[int(not drawn)],
        )
        at_right = math.log(table.times[p + 1] - table.times[p]) - logs[row, p + 1]
        at_left = at_right + (excess[p] - excess[p + 1] if is_hub else 0.0)
        mergers = used = min(lost, len(weights) - 2) if after > 0 else 0
        for i in range(mergers):
            ways = factorials[after + i + 1] - factorials[i + 2] - factorials[after - 1]
            shares[i] = _between(
                at_left + ways + weights[i + 2, p] + logs[row - i - 1, p],
                at_right + ways + weights[i + 2, p + 1] + logs[row - i - 1, p + 1],
                f,
            )
        for g in range(node["first"], node["end"] if after > 1 or (after == 1 and lost == 0) else 0):
            group = groups[g]
            if not left[g]:
                continue
            source = row - group["stride"] * width
            to_left, to_right = at_left + logs[source, p], at_right + logs[source, p + 1]
            is_mixed = group["mixed_row"] >= 0
            if is_mixed:
                mean = group_row(group, MEAN_WEIGHT, left[g])
                to_left += logs[mean, p] - (logs[mean - 1, p] if left[g] > 1 else 0.0)
                to_right += logs[mean, p + 1] - (logs[mean - 1, p + 1] if left[g] > 1 else 0.0)
            for member in order[group["first"] : group["first"] + left[g]]:
                own = group_row(group, OWN_HAZARD, member) if is_mixed else table.members[member]["row"]
                shares[used] = _between(to_left + logs[own, p], to_right + logs[own, p + 1], f)
                used += 1
        i, total = choose(shares, 0, used, rng)
        if i < 0:
            return -np.inf, 0, 0
        log -= log_density + math.log(shares[i] / total)
        if i < mergers:
            log += factorials[after + i + 1] - factorials[i + 2] - factorials[after - 1]
            size, place = i + 2, node["place"]
            row, lineages, lost = row - i - 1, lineages + i + 1, lost - i - 1
        else:
            g, i = node["first"], i - mergers
            while i >= left[g]:
                g, i = g + 1, i - left[g]
            member = order[groups[g]["first"] + i]
            _take_member(logs, scratch, groups[g], groups[g]["first"] + i, left[g], p)
            scratch.pending[stacked, 0], scratch.pending[stacked, 1] = member, drawn
            child = table.members[member]
            size, place, stacked = 1, table.nodes[child["node"]]["place"] + child["mutations"], stacked + 1
            left[g], row, lineages = left[g] - 1, row - groups[g]["stride"] * width, lineages - 1
        scratch.steps[drawn, 0], scratch.steps[drawn, 1], scratch.positions[drawn] = size, place, p + f
        drawn += 1
    return log, drawn, stacked


@kernel(fastmath=ARITHMETIC)
def _take_member(logs: np.ndarray, scratch: _Scratch, group: np.void, index: int, left: int, p: int) -> None:
    """Move a member behind the ``left`` of its group, and take it out of the excess up to cell ``p``."""
    order, excess, last = scratch.order, scratch.excess, group["first"] + left - 1
    order[index], order[last] = order[last], order[index]
    if group["mixed_row"] >= 0:
        own, mean = group_row(group, OWN_WEIGHT, order[last]), group_row(group, MEAN_WEIGHT, left)
        for point in range(p + 2):
            excess[point] += (
                logs[mean, point] - logs[own, point] - (logs[mean - 1, point] if left > 1 else 0.0)
            )
