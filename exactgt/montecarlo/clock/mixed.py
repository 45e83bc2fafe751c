"""Children of different shapes that share a group, because a state for each subset would be too many.

The node's chain counts their arrivals with a stand-in for the first to come, the second, and so on. A draw
then rescales the stand-in's hazard by that of the children which are really left. Both hazards are those of
independent arrival times, so their ratio corrects the chain while the chain keeps the mergers right.
"""

from collections.abc import Iterator

import numpy as np

from exactgt.montecarlo.clock.grid import IMPOSSIBLE, running_integral

_WIDEST_HAZARD_RATIO = 200.0
_SMOOTHING, _PRIOR_WAIT = 50.0, 0.1


def guessed_merging(pair_clock: np.ndarray) -> np.ndarray:
    """The rate at which a new arrival merges in each bin, if what awaits it goes as the pair clock's rest."""
    if pair_clock[0] <= IMPOSSIBLE:
        return np.zeros(len(pair_clock))
    rates = -np.diff(np.logaddexp.accumulate(pair_clock[::-1])[::-1])
    return np.append(rates, rates[-1])


def observed_merging(follow_ups: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The same rates from a pilot, smoothed over the bins. The guess remains where there were no arrivals."""
    bins = np.arange(guess.shape[1])
    window = np.exp(-abs(bins[:, None] - bins) * _SMOOTHING / len(bins))
    merged, waited = np.einsum("fhb,bc->fhc", follow_ups.sum(axis=0), window)
    return (merged + guess * _PRIOR_WAIT) / (waited + _PRIOR_WAIT)


def mixed_group_rows(ready: np.ndarray, arrival: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Rows for the stand-ins, their hazards, the members' hazards, and the stand-ins' joint weights.

    The hazards are not logarithms, and share an arbitrary unit at each time.
    ``ready`` has each member's row, and ``arrival`` the log weight of an arrival with what awaits it.
    """
    size = len(ready)
    if ready.min() <= IMPOSSIBLE:
        return np.repeat([IMPOSSIBLE, 1.0, 1.0, 0.0], size)[:, None]
    densities = ready + arrival
    before = np.array([running_integral(density, spans) for density in densities])
    after = np.array([running_integral(density[::-1], spans[::-1])[::-1] for density in densities])
    hazards = densities - before
    unit = hazards.max(axis=0)
    hazards = np.exp((hazards - unit).clip(-_WIDEST_HAZARD_RATIO))
    growth, joint_hazards, joint = np.diff(before), np.empty_like(ready), np.zeros((size + 1, len(arrival)))
    for count, chances in enumerate(_chances_of_having_arrived(before - after), 1):
        joint_hazards[count - 1] = (chances * hazards).sum(axis=0)
        joint[count, 1:] = np.cumsum((growth * (chances[:, 1:] + chances[:, :-1])).sum(axis=0) / 2)
    joint[size] += before[:, 0].sum()
    stand_ins = np.log(joint_hazards) + unit + np.diff(joint, axis=0) - arrival
    return np.vstack([stand_ins, joint_hazards, hazards, joint[1:]])


def _chances_of_having_arrived(log_odds: np.ndarray) -> Iterator[np.ndarray]:
    """Each member's chance at each time, about, given that 1, 2, ... and at last all of them have."""
    ranked = np.sort(log_odds, axis=0)[::-1]
    slack, tilt = np.log(2 * len(ranked)), -ranked[0]
    for count in range(1, len(ranked)):
        middle = -(ranked[count - 1] + ranked[count]) / 2
        tilt = tilt.clip(middle - slack, middle + slack)
        for _ in range(5):  # Newton's method, on a common factor of the odds.
            chances = (1 + np.tanh((log_odds + tilt) / 2)) / 2
            excess, spread = chances.sum(axis=0) - count, (chances * (1 - chances)).sum(axis=0)
            tilt -= (excess / (spread + 1e-9)).clip(-2, 2)
        yield chances
    yield np.ones_like(log_odds)
