"""The weight of reaching each state of each vertex's chain by each time, as a logarithm.

The rows are those of ``clock.nodes``, and count a vertex's sequences from the start. Only those already
sampled can merge. Between two points of the grid, the density of the step into a state is taken to be linear.
The table only steers the draws, which record their own density, so its errors cost variance and never bias.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.filling import fill_table
from exactgt.montecarlo.clock.grid import IMPOSSIBLE, lane_exp, lane_log
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.montecarlo.clock.reach import last_row, lineages_in_block, log_sum_of_rows
from exactgt.montecarlo.dated.groups import MEAN_WEIGHT, OWN_WEIGHT, dated_group_rows, group_row
from exactgt.montecarlo.rates import log_factorials
from exactgt.runtime.jit import kernel

# A cell's density stays this far from 0 at both its ends.
_MOST_TILT = 0.999


class DatedTable(NamedTuple):
    logs: np.ndarray
    """By row and point."""
    tilts: np.ndarray
    """By row and cell: the rise of the density across the cell, over the sum at its two ends."""
    nodes: np.ndarray
    groups: np.ndarray
    members: np.ndarray
    unsampled: np.ndarray
    """By sampled type and point, how many sequences are still to come. The last row is for other vertices."""
    types: np.ndarray
    """Each node's row of ``unsampled``."""
    merger_weights: np.ndarray
    """Their logs, by whether the merger ends the history, by size and by point. A mutation has weight 1."""
    log_factorials: np.ndarray
    times: np.ndarray
    """The points. Every age but the first has two: just before its sequences are taken, and just after."""


def filled_table(
    forest: Forest,
    unsampled: np.ndarray,
    types: np.ndarray,
    merger_weights: np.ndarray,
    prospects: np.ndarray,
    times: np.ndarray,
) -> DatedTable:
    nodes, shape = forest.nodes, (forest.rows, len(times))
    table = DatedTable(
        np.full(shape, IMPOSSIBLE), np.zeros(shape, np.float32), nodes, forest.groups, forest.members,
        unsampled, types, merger_weights, log_factorials(int(nodes["width"].max()) + 1), times,
    )  # fmt: skip
    fill_table(
        table.logs,
        forest,
        [0, len(times) - 1],
        lambda piece, *_: _fill_piece(table, forest.fills, piece),
        lambda ready, hub: dated_group_rows(ready, prospects[hub], times),
    )
    return table


@kernel(fastmath=True)
def _fill_piece(table: DatedTable, fills: np.ndarray, piece: np.ndarray) -> None:
    logs, points = table.logs, len(table.times)
    scratch = np.empty((4, points))
    for index, block in piece:
        node, unsampled = table.nodes[index], table.unsampled[table.types[index]]
        if fills[index, 0]:
            _fill_block(table, node, block, unsampled, scratch)
        if fills[index, 1] and block == node["blocks"] - 1:
            (row, g), first = last_row(node, table.groups), node["edge_row"]
            for p in range(points):
                logs[first, p] = IMPOSSIBLE if unsampled[p] else logs[row, p]
            if g >= 0 and table.groups[g]["mixed_row"] >= 0:
                _leave_out(logs, first, table.groups[g], node["absent"])
            for row in range(first + 1, first + node["edge"]):
                _integrate(table, row, logs[row - 1], scratch)


@kernel(fastmath=True)
def _leave_out(logs: np.ndarray, row: int, group: np.void, absent: int) -> None:
    """Turn a row for any one member of a mixed group missing into that for this member."""
    everyone, own = group_row(group, MEAN_WEIGHT, group["size"]), group_row(group, OWN_WEIGHT, absent)
    for p in range(logs.shape[1]):
        logs[row, p] += logs[everyone, p] - logs[own, p] - logs[everyone - 1, p]
        logs[row, p] = max(logs[row, p], logs[row, max(p - 1, 0)])


@kernel(fastmath=True)
def _fill_block(
    table: DatedTable, node: np.void, block: int, unsampled: np.ndarray, scratch: np.ndarray
) -> None:
    logs, groups, factorials, points = table.logs, table.groups, table.log_factorials, len(table.times)
    width, largest = node["width"], min(table.merger_weights.shape[1] - 1, node["width"])
    terms, density = np.empty((largest + node["end"] - node["first"], points)), np.empty(points)
    # The number of unsampled sequences is constant from each of these points to the next.
    changes = np.append(np.flatnonzero(np.append(1, np.diff(unsampled))), points)
    logs[node["row"]] = 0.0
    present = lineages_in_block(node, groups, block)
    for lost in range(0 if block else 1, present):
        row, used = node["row"] + block * width + lost, 0
        ends_history = node["edge"] == 0 and row == node["row"] + node["blocks"] * width - 1
        for k in range(2, min(lost + 1, largest) + 1):
            for run in range(len(changes) - 1):
                first, end = changes[run], changes[run + 1]
                after, ways = present - lost - unsampled[first], IMPOSSIBLE
                if after > 0:
                    ways = factorials[after + k - 1] - factorials[k] - factorials[after - 1]
                weights, source = table.merger_weights[int(ends_history), k], logs[row - k + 1]
                _add_rows(terms[used, first:end], ways, weights[first:end], source[first:end])
            used += 1
        for g in range(node["first"], node["end"] if present - lost > 1 or lost == 0 else 0):
            group = groups[g]
            arrived = block // group["stride"] % (group["size"] + 1)
            if arrived:
                child, ways = table.members[group["first"]]["row"], math.log(arrived)
                if group["mixed_row"] >= 0:
                    child, ways = group["mixed_row"] + arrived - 1, 0.0
                _add_rows(terms[used], ways, logs[row - group["stride"] * width], logs[child])
                used += 1
        log_sum_of_rows(density, terms, used, scratch[0])
        _integrate(table, row, density, scratch)


@kernel(fastmath=True)
def _add_rows(out: np.ndarray, constant: float, first: np.ndarray, second: np.ndarray) -> None:
    for p in range(len(out)):
        out[p] = max(constant + first[p] + second[p], IMPOSSIBLE)


@kernel(fastmath=True)
def _integrate(table: DatedTable, row: int, density: np.ndarray, scratch: np.ndarray) -> None:
    """Fill a row by the trapezoidal rule. The sum is carried in units of the highest density so far."""
    out, tilts, times, cells = table.logs[row], table.tilts[row], table.times, len(density) - 1
    units, decays, sums = scratch[0], scratch[1], scratch[2]
    highest = IMPOSSIBLE
    for p in range(cells):
        if times[p + 1] > times[p]:
            highest = max(highest, density[p], density[p + 1])
        units[p] = highest
    for p in range(cells):
        left = lane_exp(min(max(density[p] - units[p], -300.0), 0.0))
        right = lane_exp(min(max(density[p + 1] - units[p], -300.0), 0.0))
        sums[p] = (times[p + 1] - times[p]) * (left + right) / 2
        tilts[p] = _MOST_TILT * (right - left) / (right + left)
    for p in range(1, cells):
        decays[p] = lane_exp(max(units[p - 1] - units[p], -300.0))
    for p in range(1, cells):
        sums[p] += sums[p - 1] * decays[p]
    for p in range(cells):
        out[p + 1] = units[p] + lane_log(sums[p] + 1e-300)
    for p in range(cells):
        out[p + 1] = max(out[p + 1], out[p])
