"""The weight of reaching each state of each node by each time, as logarithms on a grid.

The table only steers the draws, which record their own density, so its errors cost variance and never bias.
Between two points of the grid a row is taken to be a power of the time.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.nodes import Forest
from exactgt.runtime.jit import kernel

IMPOSSIBLE = -1e30
"""The logarithm of zero, kept finite so that rows can be interpolated."""

_LEAST_RISE = 1e-9
_FIRST_BIN_REFINEMENT = 3


class Grid(NamedTuple):
    """Times from 0 to the number of bins. A bin's edge is listed twice, once with the clocks of each side."""

    log_times: np.ndarray
    bins: np.ndarray


def make_grid(bins: int, cells_per_bin: int) -> Grid:
    first = np.linspace(0.15, 1, _FIRST_BIN_REFINEMENT * cells_per_bin + 1) ** 3
    later = np.arange(1, bins)[:, None] + np.linspace(0, 1, cells_per_bin + 1)
    owners = np.repeat(np.arange(bins), [len(first)] + [cells_per_bin + 1] * (bins - 1))
    return Grid(np.log(np.append(first, later)), owners)


def reach_table(
    forest: Forest, grid: Grid, clocks: np.ndarray, log_factorials: np.ndarray, future: np.ndarray
) -> np.ndarray:
    """Fill the table from the log clocks at each point, as densities in log time.

    ``future`` is about the log weight of what awaits a lineage that arrives at each point.
    """
    table = np.empty((forest.rows, len(grid.bins)))
    spans = np.diff(grid.log_times)
    for node in forest.distinct:
        for group in forest.groups[forest.nodes[node]["first"] : forest.nodes[node]["end"]]:
            if group["slots"] >= 0:
                members = forest.members[group["first"] : group["first"] + group["size"]]
                rows = _mixed_group_rows(table[members["row"]], clocks[1] + future, spans)
                table[group["slots"] : group["slots"] + len(rows)] = rows
        _fill_node(table, node, forest.nodes, forest.groups, forest.members, clocks, log_factorials, spans)
    return table


def _mixed_group_rows(ready: np.ndarray, arrival: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """A stand-in for the first, second, ... child to arrive, then each child's log hazard of being the last.

    Both treat the arrival times as independent. The stand-in grows as fast as the children do on average,
    each counted by its chance of taking that place in the order at that time.
    """
    size = len(ready)
    if ready.min() <= IMPOSSIBLE:
        return np.full((2 * size, len(arrival)), IMPOSSIBLE)
    mass = ready + arrival + np.log(np.append(spans, 0) + np.append(0, spans))
    before = np.logaddexp.accumulate(mass, axis=1)
    after = np.logaddexp.accumulate(mass[:, ::-1], axis=1)[:, ::-1]
    before, after = (side + np.log1p(-np.exp(mass - side) / 2) for side in (before, after))
    stand_ins = np.zeros_like(ready)
    odds, tilt = before - after, (after - before).min(axis=0) - 5
    for place in range(size):
        for _ in range(6 if place else 20):  # Tilt the odds until this many children are expected.
            chance = (1 + np.tanh((odds + tilt) / 2)) / 2
            excess, spread = chance.sum(axis=0) - place - 0.5, (chance * (1 - chance)).sum(axis=0)
            tilt -= (excess / (spread + 1e-9)).clip(-3, 3)
        share = ready - np.logaddexp(after, before + tilt)
        share = np.exp(share - share.max(axis=0))
        share /= share.sum(axis=0)
        stand_ins[place, 1:] = np.cumsum((np.diff(ready) * (share[:, 1:] + share[:, :-1])).sum(axis=0) / 2)
    # Their product must be the weight of all the orders, so that rootings are drawn in the right shares.
    chain = np.zeros(len(arrival))
    step = mass[0] - ready[0]
    for row in stand_ins:
        term = chain + row + step
        chain = np.logaddexp.accumulate(term)
        chain += np.log1p(-np.exp(term - chain) / 2)
    stand_ins += (before[:, -1].sum() - chain[-1]) / size
    return np.vstack([stand_ins, ready - before])


@kernel(fastmath=True)
def _fill_node(
    table: np.ndarray,
    index: int,
    nodes: np.ndarray,
    groups: np.ndarray,
    members: np.ndarray,
    clocks: np.ndarray,
    log_factorials: np.ndarray,
    spans: np.ndarray,
) -> None:
    node, points, largest = nodes[index], table.shape[1], len(clocks) // 2 - 1
    width, last = node["width"], node["row"] + node["codes"] * node["width"] - 1
    terms = np.empty((min(width, largest) + node["end"] - node["first"], points))
    scratch = np.empty((2, points))
    for p in range(points):
        table[node["row"], p] = 0.0
    for code in range(1, node["codes"]) if node["count"] == 0 else range(0, node["codes"]):
        present = node["count"]
        for g in range(node["first"], node["end"]):
            present += code // groups[g]["stride"] % (groups[g]["size"] + 1)
        for lost in range(0 if code else 1, present):
            row, lineages, used = node["row"] + code * width + lost, present - lost, 0
            offset = largest + 1 if row == last and node["edge"] == 0 else 0
            for k in range(2, min(lost + 1, largest) + 1):
                ways = log_factorials[lineages + k - 1] - log_factorials[k] - log_factorials[lineages - 1]
                _add_rows(terms[used], ways, clocks[offset + k], table[row - k + 1], table[node["row"]])
                used += 1
            for g in range(node["first"], node["end"]):
                group = groups[g]
                arrived = code // group["stride"] % (group["size"] + 1)
                if arrived and (lineages > 1 or lost == 0):
                    mixed = group["slots"] >= 0
                    child = group["slots"] + arrived - 1 if mixed else members[group["first"]]["row"]
                    ways = 0.0 if mixed else math.log(arrived)
                    _add_rows(
                        terms[used], ways, clocks[1], table[row - group["stride"] * width], table[child]
                    )
                    used += 1
            _integrate(table[row], terms, used, spans, scratch)
    for row in range(last + 1, last + node["edge"]):
        _add_rows(terms[0], 0.0, clocks[1], table[row - 1], table[node["row"]])
        _integrate(table[row], terms, 1, spans, scratch)


@kernel(fastmath=True)
def _add_rows(out: np.ndarray, constant: float, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for p in range(len(out)):
        out[p] = constant + a[p] + b[p] + c[p]


@kernel(fastmath=True)
def _integrate(out: np.ndarray, terms: np.ndarray, used: int, spans: np.ndarray, scratch: np.ndarray) -> None:
    """Set ``out`` to the log of the running integral of the sum of the exponentials of the terms."""
    density, total, points = scratch[0], scratch[1], len(out)
    for p in range(points):
        density[p], total[p] = IMPOSSIBLE, 0.0
    for term in range(used):
        for p in range(points):
            density[p] = max(density[p], terms[term, p])
    if density[0] < IMPOSSIBLE / 2:
        for p in range(points):
            out[p] = IMPOSSIBLE
        return
    if used > 1:
        for term in range(used):
            for p in range(points):
                total[p] += _rough_exp(terms[term, p] - density[p])
        for p in range(points):
            density[p] += math.log(total[p])
    for p in range(points - 1):  # The mean of the density over each cell, relative to its larger end.
        rise = abs(density[p + 1] - density[p]) + 1e-6
        total[p] = spans[p] * (1 - _rough_exp(-rise)) / rise
    out[0] = density[0] - math.log(max((density[1] - density[0]) / spans[0], 1.0))
    for p in range(points - 1):
        if spans[p] == 0:
            out[p + 1] = out[p]
        else:
            gap = max(density[p], density[p + 1]) - out[p]
            rise = math.log(1 + total[p] * math.exp(gap)) if gap < 40 else gap + math.log(total[p])
            out[p + 1] = out[p] + max(rise, _LEAST_RISE)


@kernel(fastmath=True)
def _rough_exp(x: float) -> float:
    """exp(x) for x <= 0 to about six decimals, in operations that fill vector lanes."""
    z = max(x, -30.0) / 64
    y = 1 + z * (1 + z * (1 / 2 + z * (1 / 6)))
    for _ in range(6):
        y *= y
    return y
