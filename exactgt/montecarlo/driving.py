"""Driving values (Corollary 4 of Birkner and Blath 2008): which may serve, and how several combine."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.counting.chain import level_speeds
from exactgt.coalescent.model import Model
from exactgt.engines import is_impossible
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.places import vertex_widths
from exactgt.montecarlo.weights import Summary, effective_size, log_mean

# Pitman's consistency lets a model's rates vanish in only three ways, and four lineages show them all.
_TELLING_SIZE = 4
# If no event is over 50 times likelier under the target, one that holds a tenth of its probability turns up
# about once in the smallest batch of histories, and so the weights show it.
_MOST_LOG_RATIO = math.log(50)
# Mergers below this size count as small. Large ones that a history has less often than this may go undrawn,
# if the data speak against them too.
_SMALL_MERGERS, _RARE = 8, 0.2


def as_models(items: Any, what: str = "parameters", **sizes: Any) -> list[Model]:
    """Read a list of models, or of pairs of a model and a rate r = θ/2."""
    listed: list[Any] = list(items) if isinstance(items, Iterable) else [None]
    pairs = [(item, None) if isinstance(item, Model) else item for item in listed]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError(f"the {what} must be a list of (model, rate) pairs, such as [('beta:1.5', 2)]")
    return [Model.of(model, rate=rate, **sizes) for model, rate in pairs]


def evident_answer(tree: AnyGenetree, model: Model) -> Summary | None:
    """The likelihood of a single sequence, or of a sample that the model cannot produce."""
    if tree.n == 1:
        return Summary.certain(0.0)
    return Summary.certain(-math.inf) if is_impossible(tree, model) else None


@lru_cache(maxsize=1024)
def _merger_kinds(measure: Coalescent, size: int) -> frozenset[str]:
    """Which of pairs, all the lineages at once, and any other number can merge."""
    rates = next(measure.log_jump_rows(size))
    return frozenset(
        "pair mergers" if k == 2 else "mergers of all the lineages" if k == size else "multiple mergers"
        for k in range(2, size + 1)
        if rates[k] > -math.inf
    )


class _Mergers(NamedTuple):
    """What the guard needs to know of a model's mergers, without its whole table of rates."""

    levels: list[int]
    """n lineages, half as many, a quarter, and so on, and then two."""
    log_rates: np.ndarray
    """The log total rates by level and size."""
    log_holds: np.ndarray
    """For each number of lineages, the log of the rate of all events over that of the mergers."""
    visits: np.ndarray
    """For each number of lineages, about its chance to occur in a run of small mergers."""


@lru_cache(maxsize=1024)
def _mergers(model: Model, n: int) -> _Mergers:
    levels = [*(n >> shift for shift in range(n.bit_length()) if n >> shift > 2), 2]
    log_jumps = model.measure.log_jump_rates(n)
    jumps = np.exp(log_jumps)
    merging, small = jumps.sum(axis=1) * level_speeds(model, log_jumps), jumps[:, 2:_SMALL_MERGERS] + 1e-300
    log_holds = np.log1p(np.arange(n + 1) * float(model.rate) / merging.clip(1e-300))
    visits = small.sum(axis=1) / (small @ np.arange(1, small.shape[1] + 1))
    return _Mergers(levels, log_jumps[levels], log_holds, visits)


class Reach:
    """Which targets the histories of a driving value can stand for, on one tree. It looks only at rates."""

    def __init__(self, tree: AnyGenetree) -> None:
        self._n, self._sites, self._widest = tree.n, tree.sites, int(vertex_widths(tree).max())

    def lacks(self, driver: Model, target: Model) -> list[str]:
        """The kinds of event that the target allows and the driving value does not."""
        size = min(self._n, _TELLING_SIZE)
        kinds = _merger_kinds(target.measure, size) - _merger_kinds(driver.measure, size)
        mergers = sorted(kinds if self._widest > 2 else kinds & {"pair mergers"})
        return ["mutations", *mergers] if self._sites and not driver.rate else mergers

    def covers(self, drivers: Iterable[Model], target: Model) -> bool:
        """Condition (37): some driving value must be able to draw every history that the target allows."""
        return any(not self.lacks(driver, target) for driver in drivers)

    def require_cover(self, drivers: Sequence[Model], target: Model) -> None:
        if not self.covers(drivers, target):
            reasons = "; ".join(f"{d} has no {' and no '.join(self.lacks(d, target))}" for d in drivers)
            raise InputError(
                f"the driving values cannot serve {target}: {reasons or 'there are none'}. "
                "Add a driving value that allows every event that the target does, "
                "which is condition (37) of Birkner and Blath (2008)"
            )

    def serves(self, drivers: Sequence[Model], target: Model) -> bool:
        """Whether some driving value is so near the target that the weights would show what it misses."""
        return target in drivers or any(
            not self.lacks(driver, target) and self._log_ratio(driver, target) <= _MOST_LOG_RATIO
            for driver in reversed(drivers)
        )

    def _log_ratio(self, driver: Model, target: Model) -> float:
        """The most that one change to a history can gain under the target over the driving value, in the log.

        The changes are another size for a merger, one merger more, and one merger in place of many.
        """
        ours, theirs, log_n = _mergers(target, self._n), _mergers(driver, self._n), math.log(self._n)
        # Each merger that a history is spared changes its weight by the difference in the holds.
        held = ours.log_holds[2:] - theirs.log_holds[2:]
        spared, gains, per_merger = np.cumsum([0, 0, *held * theirs.visits[2:]]), [abs(held).max()], []
        for m, own_row, other_row in zip(ours.levels, ours.log_rates, theirs.log_rates, strict=True):
            rates, others = own_row[2 : self._widest + 1], other_row[2 : self._widest + 1]
            if not np.isfinite(rates).any():
                continue
            chances = rates - np.logaddexp.reduce(rates)
            their_chances = np.full(len(rates), -np.inf)
            their_chances[: len(others)] = (others - np.logaddexp.reduce(others))[: len(rates)]
            # A size may be as rare as a Beta coalescent makes it, n⁻³, and still be what the data call for.
            likely = np.flatnonzero(chances > -3 * log_n)
            gains.append((chances[likely] - their_chances[likely]).max())
            smallest = np.isfinite(rates).argmax()
            per_merger.append(rates[smallest] - others[smallest] if smallest < len(others) else math.inf)
            large_mergers = m * np.exp(their_chances[likely[-1] // 2 :]).sum()
            if large_mergers < _RARE or _has_gap(rates, log_n):
                gains.append(abs(spared[m - 1] - spared[m - 1 - likely[-1]]))
        # Longer gaps between a dated sample's ages favour each event that falls in them.
        gains.append(abs(math.log(target.time_scale / driver.time_scale)))
        return max(*gains, np.ptp(per_merger))


def _has_gap(log_rates: np.ndarray, depth: float) -> bool:
    """Whether some size is far rarer than both a smaller and a larger one."""
    peaks = np.minimum(np.maximum.accumulate(log_rates), np.maximum.accumulate(log_rates[::-1])[::-1])
    return bool((log_rates < peaks - depth).any())


def balance(log_weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """What to add to the log weights of each driving value's histories, so that all can be averaged.

    ``log_weights[d][h, e]`` belongs to history h of driving value d, at driving value e. Each history is
    shared among the driving values by its posterior probability under each, times their effective sizes.
    The shares sum to 1 for any history, so the average stays unbiased.
    """
    if len(log_weights) == 1:
        return [np.zeros(len(log_weights[0]))]
    own = [weights[:, d] for d, weights in enumerate(log_weights)]
    total = sum(map(len, own))
    strengths = np.array(
        [math.log(effective_size(w)) - log_mean(w) if w.max() > -math.inf else -math.inf for w in own]
    )
    offsets = []
    for d, weights in enumerate(log_weights):
        claims = weights + strengths
        drawn = claims[:, d] > -math.inf
        top = claims[drawn].max(axis=1, keepdims=True)
        offset = np.full(len(weights), -math.inf)
        offset[drawn] = claims[drawn, d] - top[:, 0] - np.log(np.exp(claims[drawn] - top).sum(axis=1))
        offsets.append(offset + math.log(total / len(weights)))
    return offsets
