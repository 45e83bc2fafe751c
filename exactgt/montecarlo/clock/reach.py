"""The weight of reaching each state of each node by each time.

The table only steers the draws, which record their own density, so its errors cost variance and never bias.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.grid import IMPOSSIBLE, integrate, lane_exp, lane_log
from exactgt.montecarlo.clock.mixed import mixed_group_rows, remove_member
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.runtime.jit import kernel

# Scaled values lie within this log of 1, so that a product of two is a normal float. Smaller ones are 0.
_LOG_RANGE = 330.0
# A tail keeps at least this log hazard, so that what scaling has lost can still be drawn.
_LEAST_TAIL = -12.0

SMALL_MERGERS = 8
"""Larger mergers are seldom drawn, so a draw looks at their sum first and at each of them only if it must."""


class ReachTable(NamedTuple):
    """All that the kernels need to fill the table and to draw from it."""

    table: np.ndarray
    tails: np.ndarray
    """For the rows that they lead into, the log hazard of the mergers of more than ``SMALL_MERGERS``."""
    nodes: np.ndarray
    groups: np.ndarray
    members: np.ndarray
    event_weights: np.ndarray
    """Their logs at each point, as densities in log time. Row 1 is a mutation and row k a k-merger. The
    second half has the same for the merger that ends a history."""
    log_factorials: np.ndarray
    spans: np.ndarray


def filled_reach(
    forest: Forest,
    event_weights: np.ndarray,
    log_factorials: np.ndarray,
    spans: np.ndarray,
    prospects: np.ndarray,
) -> ReachTable:
    """``prospects`` has a row for each hub, as in ``mixed.Prospects``."""
    table, nodes = np.empty((forest.rows, len(spans) + 1)), forest.nodes
    reach = ReachTable(
        table,
        np.empty(table.shape, np.float32),
        nodes,
        forest.groups,
        forest.members,
        event_weights,
        log_factorials,
        spans,
    )
    # The kernel stops before each hub, whose groups need rows first, and often enough to check the deadline.
    sizes = np.cumsum(nodes["blocks"] * nodes["width"] ** 2 + nodes["edge"]) * len(spans) // 10**8
    starts = np.flatnonzero((nodes["hub"] >= 0) & forest.fills[:, 0] | (np.diff(sizes, prepend=-1) > 0))
    for start, end in zip(starts, [*starts[1:], len(nodes)], strict=True):
        node = nodes[start]
        for group in forest.groups[node["first"] : node["end"]] if forest.fills[start, 0] else ():
            if group["mixed_row"] >= 0:
                members = forest.members[group["first"] : group["first"] + group["size"]]
                rows = mixed_group_rows(
                    table[members["row"]], event_weights[1] + prospects[node["hub"]], spans
                )
                table[group["mixed_row"] : group["mixed_row"] + len(rows)] = rows
        _fill_nodes(reach, forest.fills, start, end)
    return reach


@kernel()
def last_row(node: np.void, groups: np.ndarray) -> tuple[int, int]:
    """The row in which a node has one lineage and no child to come, and its absent member's group."""
    row = node["row"] + node["blocks"] * node["width"] - 1
    for g in range(node["first"], node["end"]):
        if 0 <= node["absent"] - groups[g]["first"] < groups[g]["size"]:
            return row - groups[g]["stride"] * node["width"] - 1, g
    return row, -1


@kernel(fastmath=True)
def _fill_nodes(reach: ReachTable, fills: np.ndarray, start: int, end: int) -> None:
    table, points = reach.table, reach.table.shape[1]
    scratch, density = np.empty((4, points)), np.empty(points)
    for index in range(start, end):
        node = reach.nodes[index]
        if fills[index, 0]:
            _fill_chain(reach, node, density, scratch)
        if fills[index, 1]:
            (row, g), first = last_row(node, reach.groups), node["edge_row"]
            for p in range(points):
                table[first, p] = table[row, p]
            if g >= 0 and reach.groups[g]["mixed_row"] >= 0:
                remove_member(
                    table[first], table, reach.groups[g], node["absent"], reach.groups[g]["size"], points
                )
            for row in range(first + 1, first + node["edge"]):
                for p in range(points):
                    density[p] = reach.event_weights[1, p] + table[row - 1, p]
                integrate(table[row], density, reach.spans, scratch)


@kernel(fastmath=True)
def _fill_chain(reach: ReachTable, node: np.void, density: np.ndarray, scratch: np.ndarray) -> None:
    """Sum the steps into each state. Mergers of three or more are a convolution, done on scaled floats."""
    table, groups, weights, log_factorials = (
        reach.table,
        reach.groups,
        reach.event_weights,
        reach.log_factorials,
    )
    points, width, largest = table.shape[1], node["width"], min(len(weights) // 2 - 1, node["width"])
    last, zeros = node["row"] + node["blocks"] * width - 1, table[node["row"]]
    terms = np.empty((largest + 2 + node["end"] - node["first"], points))
    mergers, states = np.empty((largest + 1, points)), np.empty((width if largest > 2 else 0, points))
    scales = np.empty((3, points))
    if largest > 2:
        _scale_mergers(mergers, scales, weights, log_factorials)
    for p in range(points):
        zeros[p] = 0.0
    for block in range(0 if node["count"] else 1, node["blocks"]):
        present = node["count"]
        for g in range(node["first"], node["end"]):
            present += block // groups[g]["stride"] % (groups[g]["size"] + 1)
        for lost in range(present):
            row, lineages, used, tail = node["row"] + block * width + lost, present - lost, 0, 0
            ends_history = row == last and node["edge"] == 0
            offset = len(weights) // 2 if ends_history else 0
            for k in range(2, min(lost + 1, largest if ends_history else 2) + 1):
                ways = log_factorials[lineages + k - 1] - log_factorials[k] - log_factorials[lineages - 1]
                _add_rows(terms[used], ways, weights[offset + k], table[row - k + 1], zeros)
                used += 1
            if largest > 2 and lost > 1 and not ends_history:
                _convolve(
                    terms[used], mergers, states, scales, lost, 3, SMALL_MERGERS, log_factorials[lineages - 1]
                )
                used += 1
            has_tail = min(lost + 1, largest) > SMALL_MERGERS and not ends_history
            if has_tail:
                _convolve(
                    terms[used],
                    mergers,
                    states,
                    scales,
                    lost,
                    SMALL_MERGERS + 1,
                    largest,
                    log_factorials[lineages - 1],
                )
                tail, used = used, used + 1
            for g in range(node["first"], node["end"] if lineages > 1 or lost == 0 else 0):
                group = groups[g]
                arrived = block // group["stride"] % (group["size"] + 1)
                if arrived:
                    mixed = group["mixed_row"] >= 0
                    child = (
                        group["mixed_row"] + arrived - 1 if mixed else reach.members[group["first"]]["row"]
                    )
                    ways, source = 0.0 if mixed else math.log(arrived), row - group["stride"] * width
                    _add_rows(terms[used], ways, weights[1], table[source], table[child])
                    used += 1
            if used:
                log_sum_of_rows(density, terms, used, scratch[0])
                integrate(table[row], density, reach.spans, scratch)
            for p in range(points if has_tail else 0):
                reach.tails[row, p] = max(terms[tail, p] - table[row, p], _LEAST_TAIL)
            if largest > 2 and lineages > 2:
                _scale_state(states, scales, lost, table[row], log_factorials[lineages], scratch[0])


@kernel(fastmath=True)
def _scale_mergers(
    mergers: np.ndarray, scales: np.ndarray, weights: np.ndarray, log_factorials: np.ndarray
) -> None:
    """Tilt the weights of the mergers, over k!, so that the smallest and the largest are equal.

    ``scales`` gets the tilt for each lineage that is lost, and the log unit. Its last row is the states'
    unit.
    """
    largest, (tilts, units) = len(mergers) - 1, (scales[0], scales[1])
    has_ends = largest > 3 and min(weights[3, 0], weights[largest, 0]) > IMPOSSIBLE / 2
    for p in range(len(tilts)):
        rise = weights[largest, p] - log_factorials[largest] - weights[3, p] + log_factorials[3]
        tilts[p], units[p] = rise / (largest - 3) if has_ends else 0.0, IMPOSSIBLE
    for k in range(3, largest + 1):
        for p in range(len(tilts)):
            mergers[k, p] = weights[k, p] - log_factorials[k] - (k - 1) * tilts[p]
            units[p] = max(units[p], mergers[k, p])
    for k in range(3, largest + 1):
        for p in range(len(tilts)):
            mergers[k, p] = _scaled(mergers[k, p] - units[p])


@kernel(fastmath=True)
def _scale_state(
    states: np.ndarray, scales: np.ndarray, lost: int, logs: np.ndarray, log_orders: float, gaps: np.ndarray
) -> None:
    """Add a state to those of its block, with the same tilt. If it would overflow, the unit rises."""
    tilts, units, overflows = scales[0], scales[2], 0
    for p in range(len(logs) if lost == 0 else 0):
        units[p] = max(logs[p], IMPOSSIBLE / 4) + log_orders
    for p in range(len(logs)):
        gaps[p] = logs[p] + log_orders - lost * tilts[p] - units[p]
        overflows += gaps[p] > _LOG_RANGE
    if overflows:
        for p in range(len(logs)):
            units[p], states[lost, p] = units[p] + max(gaps[p], 0.0), _scaled(-max(gaps[p], 0.0))
            gaps[p] = min(gaps[p], 0.0)
        for earlier in range(lost):
            for p in range(len(logs)):
                value = states[earlier, p] * states[lost, p]
                states[earlier, p] = value if value > math.exp(-_LOG_RANGE) else 0.0
    for p in range(len(logs)):
        states[lost, p] = _scaled(gaps[p])


@kernel(fastmath=True)
def _scaled(log: float) -> float:
    return lane_exp(log) if log > -_LOG_RANGE else 0.0


@kernel(fastmath=True)
def _convolve(
    out: np.ndarray,
    mergers: np.ndarray,
    states: np.ndarray,
    scales: np.ndarray,
    lost: int,
    k: int,
    largest: int,
    log_divisor: float,
) -> None:
    """Set ``out`` to the log of the sum over the mergers of these sizes that end with this many lost."""
    largest = min(largest, lost + 1, len(mergers) - 1)
    for p in range(len(out)):
        out[p] = 0.0
    while k + 3 <= largest:  # Four sizes to a pass.
        s = lost - k + 1
        for p in range(len(out)):
            near = mergers[k, p] * states[s, p] + mergers[k + 1, p] * states[s - 1, p]
            out[p] += near + mergers[k + 2, p] * states[s - 2, p] + mergers[k + 3, p] * states[s - 3, p]
        k += 4
    for size in range(k, largest + 1):
        for p in range(len(out)):
            out[p] += mergers[size, p] * states[lost - size + 1, p]
    for p in range(len(out)):
        log = lane_log(out[p] + 1e-300) + lost * scales[0, p] + scales[1, p] + scales[2, p] - log_divisor
        out[p] = log if out[p] > 0 else IMPOSSIBLE


@kernel(fastmath=True)
def _add_rows(out: np.ndarray, constant: float, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for p in range(len(out)):
        out[p] = constant + a[p] + b[p] + c[p]


@kernel(fastmath=True)
def log_sum_of_rows(out: np.ndarray, terms: np.ndarray, used: int, total: np.ndarray) -> None:
    """The log of the sum of the first ``used`` terms, which are rows of logs."""
    for p in range(len(out)):
        out[p], total[p] = terms[0, p], 0.0
    if used > 1:
        for term in range(1, used):
            for p in range(len(out)):
                out[p] = max(out[p], terms[term, p])
        for term in range(used):
            for p in range(len(out)):
                total[p] += lane_exp(terms[term, p] - out[p])
        for p in range(len(out)):
            out[p] += lane_log(total[p])
