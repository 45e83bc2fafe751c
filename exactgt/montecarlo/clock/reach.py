"""The weight of reaching each state of each node by each time.

The table only steers the draws, which record their own density, so its errors cost variance and never bias.
"""

import math

import numpy as np

from exactgt.montecarlo.clock.grid import Grid, integrate_sum
from exactgt.montecarlo.clock.mixed import mixed_group_rows
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.runtime.jit import kernel


def reach_table(
    forest: Forest, grid: Grid, clocks: np.ndarray, log_factorials: np.ndarray, futures: np.ndarray
) -> np.ndarray:
    """Fill the table from the log clocks at each point, as densities in log time.

    For each hub, ``futures`` is about the log weight of what awaits a lineage that arrives at each point.
    """
    table = np.empty((forest.rows, len(grid.bins)))
    spans = np.diff(grid.log_times)
    for node in forest.distinct:
        for group in forest.groups[forest.nodes[node]["first"] : forest.nodes[node]["end"]]:
            if group["slots"] >= 0:
                members = forest.members[group["first"] : group["first"] + group["size"]]
                rows = mixed_group_rows(
                    table[members["row"]], clocks[1] + futures[forest.nodes[node]["hub"]], spans
                )
                table[group["slots"] : group["slots"] + len(rows)] = rows
        _fill_node(table, node, forest.nodes, forest.groups, forest.members, clocks, log_factorials, spans)
    return table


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
            integrate_sum(table[row], terms, used, spans, scratch)
    for row in range(last + 1, last + node["edge"]):
        _add_rows(terms[0], 0.0, clocks[1], table[row - 1], table[node["row"]])
        integrate_sum(table[row], terms, 1, spans, scratch)


@kernel(fastmath=True)
def _add_rows(out: np.ndarray, constant: float, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for p in range(len(out)):
        out[p] = constant + a[p] + b[p] + c[p]
