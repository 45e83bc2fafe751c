"""The weight of reaching each state of each node by each time.

The table only steers the draws, which record their own density, so its errors cost variance and never bias.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.convolution import (
    SMALL_MERGERS,
    ScaledSums,
    add_state,
    large_mergers,
    scaled_sums,
    small_mergers,
)
from exactgt.montecarlo.clock.filling import fill_table
from exactgt.montecarlo.clock.grid import integrate, lane_exp, lane_log
from exactgt.montecarlo.clock.mixed import mixed_group_rows, remove_member
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.runtime.jit import kernel

# A tail keeps at least this log hazard, so that what scaling has lost can still be drawn.
_LEAST_TAIL = -12.0
# A table of more rows than this is filled in slices of about this many points, one for each thread
# at a time. Their number is even, so that two threads share them equally.
_FEW_ROWS, _POINTS_A_SLICE = 2000, 128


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
    tails = np.empty(table.shape, np.float32)
    reach = ReachTable(
        table, tails, nodes, forest.groups, forest.members, event_weights, log_factorials, spans
    )
    slices = 2 * math.ceil(len(spans) / (2 * _POINTS_A_SLICE)) if forest.rows > _FEW_ROWS else 1
    fill_table(
        table,
        forest,
        [len(spans) * each // slices for each in range(slices + 1)],
        partial(_fill_piece, reach, forest.fills),
        lambda ready, hub: mixed_group_rows(ready, event_weights[1] + prospects[hub], spans),
    )
    return reach


@kernel()
def last_row(node: np.void, groups: np.ndarray) -> tuple[int, int]:
    """The row in which a node has one lineage and no child to come, and its absent member's group."""
    row = node["row"] + node["blocks"] * node["width"] - 1
    for g in range(node["first"], node["end"]):
        if 0 <= node["absent"] - groups[g]["first"] < groups[g]["size"]:
            return row - groups[g]["stride"] * node["width"] - 1, g
    return row, -1


@kernel()
def lineages_in_block(node: np.void, groups: np.ndarray, block: int) -> int:
    """The node's own sequences, and the children that have arrived."""
    present = node["count"]
    for g in range(node["first"], node["end"]):
        present += block // groups[g]["stride"] % (groups[g]["size"] + 1)
    return present


class _Room(NamedTuple):
    """Rows over the points of one slice."""

    weights: np.ndarray
    """The event weights, by whether the event ends the history, by size and by point."""
    terms: np.ndarray
    density: np.ndarray
    zeros: np.ndarray
    scratch: np.ndarray


@kernel(fastmath=True)
def _fill_piece(reach: ReachTable, fills: np.ndarray, piece: np.ndarray, first: int, last: int) -> None:
    """Fill the blocks of a piece from one point to another, and each node's edge after its last block."""
    points, width = last - first + 1, reach.nodes["width"][piece[0, 0] : piece[-1, 0] + 1].max()
    largest, half = min(len(reach.event_weights) // 2 - 1, width), len(reach.event_weights) // 2
    weights = np.empty((2, max(largest, 1) + 1, points))
    for ends_history in range(2):
        for k in range(weights.shape[1]):
            for p in range(points):
                weights[ends_history, k, p] = reach.event_weights[ends_history * half + k, first + p]
    terms = np.empty((largest + width + 2, points))
    room = _Room(weights, terms, np.empty(points), np.zeros(points), np.empty((4, points)))
    sums = scaled_sums(weights[0, :2], reach.log_factorials)
    for index, block in piece:
        node = reach.nodes[index]
        if fills[index, 0]:
            if sums.largest != min(largest, node["width"]):
                sums = scaled_sums(weights[0, : min(largest, node["width"]) + 1], reach.log_factorials)
            _fill_block(reach, room, sums, node, block, first, last + 1)
        if fills[index, 1] and block == node["blocks"] - 1:
            _fill_edge(reach, room, node, first, last + 1)


@kernel(fastmath=True, _nrt=False)
def _fill_edge(reach: ReachTable, room: _Room, node: np.void, first: int, end: int) -> None:
    table, (row, g), edge_row = reach.table, last_row(node, reach.groups), node["edge_row"]
    start = first + (first > 0)  # The slice before has made the first point, and may be reading it.
    for p in range(start, end):
        table[edge_row, p] = table[row, p]
    if g >= 0 and reach.groups[g]["mixed_row"] >= 0:
        remove_member(
            table[edge_row], table, reach.groups[g], node["absent"], reach.groups[g]["size"], start, end
        )
    for row in range(edge_row + 1, edge_row + node["edge"]):
        _add_rows(room.density, 0.0, room.weights[0, 1], table[row - 1, first:end], room.zeros)
        integrate(table[row, first:end], room.density, reach.spans[first : end - 1], room.scratch, first > 0)


@kernel(fastmath=True, _nrt=False)
def _fill_block(
    reach: ReachTable, room: _Room, sums: ScaledSums, node: np.void, block: int, first: int, end: int
) -> None:
    """Sum the steps into each state."""
    table, groups, factorials = reach.table, reach.groups, reach.log_factorials
    weights, terms, zeros, width = room.weights, room.terms, room.zeros, node["width"]
    largest, present = sums.largest, lineages_in_block(node, groups, block)
    for p in range(first, end if block == 0 else 0):
        table[node["row"], p] = 0.0
    for lost in range(present):
        row, lineages, used, tail = node["row"] + block * width + lost, present - lost, 0, -1
        own, ends_history = table[row, first:end], node["edge"] == 0 and lost == width - 1
        for k in range(2, min(lost + 1, largest if ends_history else 2) + 1):
            ways = factorials[lineages + k - 1] - factorials[k] - factorials[lineages - 1]
            _add_rows(terms[used], ways, weights[int(ends_history), k], table[row - k + 1, first:end], zeros)
            used += 1
        most = min(lost + 1, largest)
        if most > 2 and not ends_history:
            small_mergers(terms[used], sums, lost, factorials[lineages - 1])
            used += 1
            if most > SMALL_MERGERS:
                large_mergers(terms[used], sums, lost, factorials[lineages - 1])
                tail, used = used, used + 1
        for g in range(node["first"], node["end"] if lineages > 1 or lost == 0 else 0):
            group = groups[g]
            arrived = block // group["stride"] % (group["size"] + 1)
            if arrived:
                mixed = group["mixed_row"] >= 0
                child = group["mixed_row"] + arrived - 1 if mixed else reach.members[group["first"]]["row"]
                ways, source = 0.0 if mixed else math.log(arrived), row - group["stride"] * width
                _add_rows(terms[used], ways, weights[0, 1], table[source, first:end], table[child, first:end])
                used += 1
        if used:
            log_sum_of_rows(room.density, terms, used, room.scratch[0])
            integrate(own, room.density, reach.spans[first : end - 1], room.scratch, first > 0)
        tails = reach.tails[row, first:end]
        for p in range(len(own) if tail >= 0 else 0):
            tails[p] = max(terms[tail, p] - own[p], _LEAST_TAIL)
        if largest > 2 and lineages > 2:
            add_state(sums, lost, own, factorials[lineages], room.scratch[0])


@kernel(fastmath=True, _nrt=False)
def _add_rows(out: np.ndarray, constant: float, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for p in range(len(out)):
        out[p] = constant + a[p] + b[p] + c[p]


@kernel(fastmath=True, _nrt=False)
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
