"""The draws within a mixed group, from the rows that ``mixed`` lays out.

A group's unused members are the first ``left`` of its part of ``unused``. A time is ``p + f`` cells.
"""

import math

import numpy as np

from exactgt.montecarlo.clock.grid import ARITHMETIC, value_at
from exactgt.runtime.jit import kernel


@kernel(fastmath=ARITHMETIC)
def hazard_ratio(table: np.ndarray, group: np.void, unused: np.ndarray, left: int, p: int, f: float) -> float:
    """The hazard of a mixed group's unused members together, over that of their stand-in."""
    total, hazards = 0.0, group["slots"] + 2 * group["size"] - group["first"]
    for i in range(group["first"], group["first"] + left):
        total += value_at(table, hazards + unused[i], p, max(f, 0.0))
    return total / value_at(table, group["slots"] + group["size"] + left - 1, p, max(f, 0.0))


@kernel(fastmath=ARITHMETIC)
def joint_rise(table: np.ndarray, group: np.void, left: int, p: int) -> float:
    """The stand-ins' hazard over a cell, were arrivals independent."""
    row = group["slots"] + 3 * group["size"] + left - 1
    return table[row, p + 1] - table[row, p]


@kernel(fastmath=ARITHMETIC)
def mixed_wait(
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
                part = joint_rise(table, groups[g], arrived[g], p)
                arriving += part
                rescaled += part * hazard_ratio(table, groups[g], unused, arrived[g], p, 0.5)
        hazard = rise + (rescaled - arriving) * min(1.0, 0.99 * rise / (arriving + 1e-300))
        if p == 0 or hazard * f > wait:
            return p, f - wait / hazard, hazard
        p, f, wait = p - 1, 1.0, wait - hazard * f


@kernel(fastmath=ARITHMETIC)
def mixed_pick(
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
    unit = value_at(table, stand_in + group["size"], p, max(f, 0.0))
    total = hazard_ratio(table, group, unused, left, p, f) * unit
    choice *= total
    pick, hazard = group["first"] - 1, 0.0
    while choice >= 0 and pick < group["first"] + left - 1:
        pick += 1
        hazard = value_at(table, hazards + unused[pick], p, max(f, 0.0))
        choice -= hazard
    weight = value_at(table, members[unused[pick]]["row"], p, f) - value_at(table, stand_in, p, f)
    return pick, weight + math.log(total / hazard)
