"""The search for good clocks, on pilot histories that no estimate uses."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.meanfield import Clocks, MeanField
from exactgt.montecarlo.clock.mixed import guessed_merging, observed_merging
from exactgt.montecarlo.clock.proposal import Blend, ClockProposal, Draws, joined
from exactgt.montecarlo.clock.regression import correction, tempered
from exactgt.montecarlo.weights import effective_size, log_mean
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

PILOT = 768

_CHUNKS, _HEAVIEST = 4, 10
_SCOUTS, _MOST_SWEEPS = 256, 3
_MOST_REFITS, _MOST_ROUNDS, _MOST_PROPOSALS = 6, 20, 8
_TILTS = (0.6, 1.5)
# Relative variances: below the first, tuning costs more than it saves; above the second, it tries harder.
_GOOD_ENOUGH, _ROUGH = 0.06, 1.5
_MERGING_STEP = 1.12
# The number of pilots is not known ahead, so each fills this share of what is left of the bar.
_PROGRESS_A_PILOT = 0.1


class _Pilot(NamedTuple):
    proposal: ClockProposal
    draws: Draws
    log_weights: np.ndarray
    score: float
    """The mean log weight: the log-likelihood, less the proposal's divergence from the posterior."""
    variance: float


def _better(*pilots: _Pilot) -> _Pilot:
    return max(pilots, key=lambda pilot: pilot.score)


def _relative_variance(log_weights: np.ndarray) -> float:
    return len(log_weights) / effective_size(log_weights) - 1


class Tuner:
    """``build`` makes a proposal. ``weigh`` gives log weights, from the kinds of events and ``log_ratios``.

    ``scout`` gives the sizes and log weights of histories from a proposal that has nothing in common with
    the clocks, and so may find what they miss.
    """

    def __init__(
        self,
        field: MeanField,
        sites: int,
        hubs: int,
        build: Callable[[Clocks, np.ndarray], ClockProposal],
        weigh: Callable[[np.ndarray, np.ndarray], np.ndarray],
        scout: Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]],
        rng: np.random.Generator,
        deadline: float,
        good_enough: float,
    ) -> None:
        self._good_enough = min(good_enough, _ROUGH / 2)
        self._stop_at = (time.monotonic() + deadline) / 2  # The other half is for the draws.
        self._field, self._sites, self._hubs, self._rng = field, sites, hubs, rng
        self._build, self._weigh, self._scout = build, weigh, scout
        self._kept: list[ClockProposal] = []
        self._to_go = 1.0

    def tune(self, clocks: Clocks) -> Blend:
        with progress("Tuning the clocks", 1) as self._advance:
            return self._tuned(clocks)

    def _is_done(self, best: _Pilot, variance: float = _GOOD_ENOUGH) -> bool:
        return best.variance < max(variance, self._good_enough) or time.monotonic() > self._stop_at

    def _tuned(self, clocks: Clocks) -> Blend:
        """Improve the first guess. If the weights may stay uneven, add proposals for the heaviest ones."""
        best = self._regressed(self._informed(self._refitted(self._first_pilot(clocks))))
        if self._hubs and best.variance > _ROUGH:
            best = self._regressed(self._informed(best))
        self._kept = [best.proposal]
        if not self._field.is_uneven or best.score == -math.inf:
            return Blend(self._kept, np.ones(1))
        aligned = self._first_pilot(self._fitted(best.draws.kinds, best.log_weights, True))
        self._kept.append(self._regressed(aligned).proposal)
        self._kept += [self._tilted(best, tilt) for tilt in _TILTS]
        return self._widened()

    def _tilted(self, best: _Pilot, tilt: float) -> ClockProposal:
        """The same clocks with smaller sweeps, which tuned clocks draw too seldom."""
        clocks, half = best.proposal.clocks, self._field.sizes(best.draws.kinds).max(axis=1).mean() / 2
        excess = (self._field.sizes(np.arange(len(clocks.logs))) - half).clip(0)
        return self._build(clocks._replace(logs=clocks.logs - tilt * excess[:, None]), best.proposal.merging)

    def _widened(self) -> Blend:
        """Fit further proposals to the histories that add most to the variance, among the scouts too."""
        scouts, scouted = self._scouts()
        while True:
            batches = [self._draw(self._kept, index) for index in range(len(self._kept))]
            own = np.array([self._weigh(batch.kinds, batch.log_ratios) for batch in batches])
            log_chances = Blend.even(self._kept).log_chances(scouts, self._field.mean_times(scouts))
            squares = np.append(2 * own - math.log(len(own)), scouted + self._weigh(scouts, -log_chances))
            moments = map(log_mean, (2 * own, *squares[own.size :].reshape(-1, _SCOUTS)))
            log_moment = max(moments) - 2 * log_mean(own)
            if len(self._kept) == _MOST_PROPOSALS or log_moment < math.log1p(_ROUGH):
                break
            heavy = np.argsort(squares)[-_HEAVIEST:]
            kinds = np.concatenate([*(batch.kinds for batch in batches), scouts])[heavy]
            pilot = self._first_pilot(self._fitted(kinds, squares[heavy], True))
            self._kept.append(self._regressed(pilot).proposal)
        needs = np.exp([(log_mean(2 * row) - log_mean(2 * own)) / 2 for row in own])
        return Blend(self._kept, (needs / needs.sum() + 0.5 / len(needs)) / 1.5)

    def _scouts(self) -> tuple[np.ndarray, np.ndarray]:
        """Histories drawn in other ways and resampled by weight, each with the log mean weight of its set.

        Tuning settles on one number of sweeps, so some sets come from clocks fitted to each small number.
        """
        sizes, log_weights = self._scout(self._rng)
        sets = [(self._field.kinds(sizes), log_weights)]
        for free in range(_MOST_SWEEPS):
            clocks = self._field.fit(
                self._field.prior_histories(self._sites, self._rng, free), self._rng, aligned=True
            )
            draws = self._draw([self._build(clocks, self._guessed_merging(clocks))], 0)
            sets.append((draws.kinds, self._weigh(draws.kinds, draws.log_ratios)))
        sets = [(kinds, logs) for kinds, logs in sets if logs.max() > -math.inf]
        chances = [np.exp(logs - logs.max()) for _, logs in sets]
        chosen = [
            self._rng.choice(kinds, _SCOUTS, p=p / p.sum())
            for (kinds, _), p in zip(sets, chances, strict=True)
        ]
        return np.concatenate(chosen), np.repeat([log_mean(logs) for _, logs in sets], _SCOUTS)

    def _guessed_merging(self, clocks: Clocks) -> np.ndarray:
        return np.tile(guessed_merging(clocks.logs[2]), (self._hubs, 1))

    def _draw(self, proposals: Sequence[ClockProposal], index: int) -> Draws:
        blend, chunks = Blend.even(proposals), self._rng.spawn(_CHUNKS)
        return joined(thread_map(lambda rng: blend.draw_from(index, PILOT // _CHUNKS, rng), chunks))

    def _pilot(self, clocks: Clocks, merging: np.ndarray) -> _Pilot:
        """Try the clocks, beside the proposals that are already kept."""
        proposal = self._build(clocks, merging)
        draws = self._draw([proposal, *self._kept], 0)
        self._advance(self._to_go * _PROGRESS_A_PILOT)
        self._to_go *= 1 - _PROGRESS_A_PILOT
        if (draws.crowds > clocks.crowd).mean() > 0.02:
            return self._pilot(clocks._replace(crowd=int(draws.crowds.max()) + 1), merging)
        log_weights = self._weigh(draws.kinds, draws.log_ratios)
        finite = log_weights[np.isfinite(log_weights)]
        if not len(finite):
            return _Pilot(proposal, draws, log_weights, -math.inf, 0.0)
        score = finite.mean() + math.log(len(finite) / PILOT)
        return _Pilot(proposal, draws, log_weights, score, max(finite.var(), _relative_variance(log_weights)))

    def _first_pilot(self, clocks: Clocks) -> _Pilot:
        return self._pilot(clocks, self._guessed_merging(clocks))

    def _fitted(self, kinds: np.ndarray, log_weights: np.ndarray, aligned: bool) -> Clocks:
        chosen = self._rng.choice(kinds, PILOT, p=tempered(log_weights))
        return self._field.fit(self._field.sizes(chosen), self._rng, aligned=aligned)

    def _refitted(self, best: _Pilot) -> _Pilot:
        """Fit the mean field to the histories that it draws, for as long as that gains much."""
        for _ in range(_MOST_REFITS):
            if self._is_done(best):
                break
            pilot = self._first_pilot(self._fitted(best.draws.kinds, best.log_weights, False))
            gain, best = pilot.score - best.score, _better(best, pilot)
            if gain < 0.5:
                break
        return best

    def _informed(self, best: _Pilot) -> _Pilot:
        """Try the rates at which arrivals in mixed groups were seen to merge, then multiples of the best."""
        if not self._hubs or self._is_done(best):
            return best
        clocks, seen = best.proposal.clocks, observed_merging(best.draws.follow_ups, best.proposal.merging)
        best = _better(best, self._pilot(clocks, seen))
        for factor in (_MERGING_STEP, 1 / _MERGING_STEP):
            while not self._is_done(best, _ROUGH):
                pilot = self._pilot(clocks, factor * best.proposal.merging)
                if pilot.score < best.score + 0.05:
                    break
                best = pilot
        return best

    def _regressed(self, best: _Pilot) -> _Pilot:
        """Take steps of the regression, shorter after one that fails, until several gain nothing."""
        change, length, stalls = None, 1.0, 0
        for _ in range(_MOST_ROUNDS):
            if self._is_done(best) or stalls > min(best.variance, 2):
                break
            clocks = best.proposal.clocks
            if change is None:
                change = correction(clocks, best.draws, best.log_weights)
            pilot = self._pilot(clocks._replace(logs=clocks.logs + length * change), best.proposal.merging)
            noise = math.sqrt(2 * min(best.variance, 10) / PILOT)
            stalls = 0 if pilot.score > best.score + max(2 * noise, 0.03) else stalls + 1
            if pilot.score > best.score - noise:
                best, change, length = pilot, None, min(1.5 * length, 1)
            else:
                length /= 3
        return best
