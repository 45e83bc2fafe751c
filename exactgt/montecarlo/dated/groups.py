"""Mixed groups of children, as in ``clock.mixed``, when a child cannot arrive before its sequences are taken.

If the children arrived independently, child i would have come by time t with a weight G_i(t). The chain
counts arrivals with stand-ins for the first to come, the second, and so on. They give a of the children the
weight exp M_a(t), and a draw multiplies that by ∏ G_i / exp M_a over the a children that are really left.
"""

import numpy as np

from exactgt.montecarlo.clock.grid import IMPOSSIBLE
from exactgt.runtime.jit import kernel

# The sections of a group's rows: the stand-ins, M_a for a from 1, log G_i, and each member's row over G_i.
STAND_IN, MEAN_WEIGHT, OWN_WEIGHT, OWN_HAZARD = range(4)

# A member has come from the start, and is still to come at the end, with this log share of its weight.
# That keeps all odds finite, and wastes no draw that a float could count.
_LOG_FLOOR = -60.0


@kernel(inline="always")
def group_row(group: np.void, section: int, index: int) -> int:
    """The index is a number of arrivals in the first two sections, and a member in the others."""
    return (
        group["mixed_row"] + section * group["size"] + index - (1 if section < OWN_WEIGHT else group["first"])
    )


def _pieces(densities: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The log of the integral over each cell."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(densities[..., 1:], densities[..., :-1]) + np.log(np.diff(times) / 2)


def guessed_prospect(pair_weights: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Before any pilot, an arrival's prospect is taken to be the weight of all later pair mergers."""
    later = np.logaddexp.accumulate(_pieces(pair_weights, times)[::-1])[::-1]
    return np.append(later, later[-1])


def dated_group_rows(ready: np.ndarray, prospect: np.ndarray, times: np.ndarray) -> np.ndarray:
    """``ready`` has each member's row. The prospect is the log weight of what awaits an arrival."""
    densities = ready + prospect
    within = _pieces(densities, times)
    totals = np.logaddexp.reduce(within, axis=1, keepdims=True)
    before = np.logaddexp.accumulate(np.hstack([totals + _LOG_FLOOR, within]), axis=1)
    after = np.logaddexp.accumulate(np.hstack([totals + _LOG_FLOOR, within[:, ::-1]]), axis=1)[:, ::-1]

    # By the number of arrivals: the summed odds of the sets, the flow into them, and the odds of those that
    # were complete one point earlier.
    sets, flows, earlier = np.full((3, len(ready) + 1, len(times)), -np.inf)
    sets[0] = earlier[0] = 0.0
    for a, (odds, flow, old_odds) in enumerate(
        zip(before - after, densities - after, np.roll(before, 1, axis=1) - after, strict=True), 1
    ):
        new = np.logaddexp(flows[:a] + odds, sets[:a] + flow)
        flows[1 : a + 1] = np.logaddexp(flows[1 : a + 1], new)
        sets[1 : a + 1] = np.logaddexp(sets[1 : a + 1], sets[:a] + odds)
        earlier[1 : a + 1] = np.logaddexp(earlier[1 : a + 1], earlier[:a] + old_odds)
    means = np.cumsum(np.pad((sets - earlier)[:, 1:], ((0, 0), (1, 0))), axis=1)
    means += np.arange(len(means))[:, None] * totals.mean() - means[:, -1:]
    stand_ins = (flows - sets)[1:] + np.diff(means, axis=0) - prospect
    return np.vstack([stand_ins, means[1:], before, ready - before]).clip(IMPOSSIBLE)
