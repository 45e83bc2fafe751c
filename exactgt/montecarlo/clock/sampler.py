"""The clock sampler, and how it tunes itself."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.arithmetic import Parameter
from exactgt.coalescent import Coalescent
from exactgt.coalescent.steps import log_step_weights
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.grid import CELLS_PER_BIN
from exactgt.montecarlo.clock.meanfield import Clocks, MeanField
from exactgt.montecarlo.clock.mixed import guessed_merging, observed_merging
from exactgt.montecarlo.clock.nodes import build_forest, vertex_widths
from exactgt.montecarlo.clock.proposal import ClockProposal, Draws
from exactgt.montecarlo.clock.tuning import correction, tempered
from exactgt.montecarlo.histories import Histories, require_room
from exactgt.montecarlo.weights import effective_size, log_step_sums
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_map

_PILOT, _PILOT_CHUNK = 768, 192
_MOST_REFITS, _MOST_ROUNDS = 6, 30
# The variance of the log weights below which tuning costs more than it saves.
_GOOD_ENOUGH = 0.06
_ROUGH, _MERGING_STEP = 1.5, 1.12


class _Pilot(NamedTuple):
    proposal: ClockProposal
    draws: Draws
    log_weights: np.ndarray
    score: float
    """The mean log weight: the log-likelihood, less the proposal's divergence from the posterior."""
    variance: float


class ClockSampler:
    """Histories of a sample that the driving values make possible, drawn nearly from their posterior.

    Building it tunes the clocks on pilot histories, which no estimate uses.
    """

    def __init__(
        self,
        tree: AnyGenetree,
        model: Coalescent,
        rate: Parameter,
        seed: np.random.SeedSequence,
        limits: Limits,
    ) -> None:
        self._tree, self._seed, self._limits, n = tree, seed, limits, tree.n
        self._largest = min(model.largest_merger(n), int(vertex_widths(tree).max()))
        self._log_factorials = np.array([math.lgamma(m + 1) for m in range(n + 1)])
        self._log_steps = log_step_weights(model, rate, n)
        self._log_labellings = math.log(tree.labellings)
        field = MeanField(model.log_jump_rates(n), float(rate), self._largest, self._log_factorials)
        rng = np.random.default_rng(seed.spawn(1)[0])
        clocks = field.fit(field.prior_histories(tree.sites, rng), rng)
        self._forest = build_forest(tree, self._largest, clocks.logs.shape[1])
        best = self._regressed(self._informed(self._refitted(self._first_pilot(clocks), field, rng)))
        if best.variance > _ROUGH and len(best.proposal.merging):
            best = self._regressed(self._informed(best))
        self._proposal = best.proposal
        self.seconds = self._seconds_a_history(self._proposal.clocks)

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        return self._histories(self._proposal.draw(count, np.random.default_rng(seed)))

    def _histories(self, draws: Draws) -> Histories:
        """The factors C(n, k) / (n − k + 1) in the steps of (17) multiply to n! / ∏k!, so take that out."""
        sizes, places = draws.kinds % (self._largest + 1), self._forest.places
        log_factors = self._log_factorials[sizes].sum(axis=1) - self._log_factorials[-1]
        return Histories(
            sizes,
            draws.log_ratios + self._log_labellings + log_factors,
            places[draws.places],
            places[self._forest.nodes["place"][draws.roots]],
        )

    def _seconds_a_history(self, clocks: Clocks) -> float:
        """A function of the sizes alone, so that a seed always leads to the same run."""
        return self._tree.complexity * (8e-8 + 1.5e-10 * clocks.logs.shape[1] * clocks.crowd)

    def _pilot(self, clocks: Clocks, merging: np.ndarray) -> _Pilot:
        points = clocks.logs.shape[1] * (CELLS_PER_BIN + 1)
        memory = 16 * self._forest.rows * points + 100 * _PILOT * self._tree.complexity
        seconds = points * (2e-9 * self._forest.steps + 2e-8 * self._forest.rows)
        seconds = 5 * (seconds + _PILOT * self._seconds_a_history(clocks))
        require_room(self._limits, "tuning the clocks", memory, seconds, "Take a subsample.")
        proposal = ClockProposal(
            self._forest, clocks, merging, self._log_factorials, self._tree.complexity - 1
        )
        seeds = self._seed.spawn(_PILOT // _PILOT_CHUNK)
        chunks = thread_map(lambda seed: proposal.draw(_PILOT_CHUNK, np.random.default_rng(seed)), seeds)
        draws = Draws(*map(np.concatenate, zip(*chunks, strict=True)))
        if (draws.crowds > clocks.crowd).mean() > 0.02:
            return self._pilot(clocks._replace(crowd=int(draws.crowds.max()) + 1), merging)
        histories = self._histories(draws)
        log_weights = histories.log_base + log_step_sums(histories.sizes, self._log_steps[:, :, None])[:, 0]
        finite = log_weights[np.isfinite(log_weights)]
        if not len(finite):
            return _Pilot(proposal, draws, log_weights, -math.inf, 0.0)
        return _Pilot(
            proposal,
            draws,
            log_weights,
            finite.mean() + math.log(len(finite) / _PILOT),
            max(finite.var(), _PILOT / effective_size(log_weights) - 1),
        )

    def _first_pilot(self, clocks: Clocks) -> _Pilot:
        hubs = self._forest.nodes["hub"].max() + 1
        return self._pilot(clocks, np.tile(guessed_merging(clocks.logs[2]), (hubs, 1)))

    def _informed(self, best: _Pilot) -> _Pilot:
        """Try the rates at which arrivals in mixed groups were seen to merge, and then multiples of the best."""
        clocks, merging = best.proposal.clocks, best.proposal.merging
        if not len(merging) or best.variance < _GOOD_ENOUGH:
            return best
        pilot = self._pilot(clocks, observed_merging(best.draws.follow_ups, merging))
        best = max(best, pilot, key=lambda each: each.score)
        for factor in (_MERGING_STEP, 1 / _MERGING_STEP):
            while best.variance > _ROUGH:
                pilot = self._pilot(clocks, factor * best.proposal.merging)
                if pilot.score < best.score + 0.05:
                    break
                best = pilot
        return best

    def _refitted(self, best: _Pilot, field: MeanField, rng: np.random.Generator) -> _Pilot:
        """Fit the mean field to the histories that it draws, for as long as that gains much."""
        for _ in range(_MOST_REFITS):
            if best.variance < _GOOD_ENOUGH:
                break
            chosen = rng.choice(_PILOT, _PILOT, p=tempered(best.log_weights))
            pilot = self._first_pilot(field.fit(best.draws.kinds[chosen] % (self._largest + 1), rng))
            gain, best = pilot.score - best.score, max(best, pilot, key=lambda each: each.score)
            if gain < 0.5:
                break
        return best

    def _regressed(self, best: _Pilot) -> _Pilot:
        """Take steps of the regression, shorter after one that fails, until several gain nothing."""
        change, length, stalls = None, 1.0, 0
        for _ in range(_MOST_ROUNDS):
            if best.variance < _GOOD_ENOUGH or stalls > min(3 * best.variance, 3):
                break
            clocks = best.proposal.clocks
            if change is None:
                change = correction(clocks, best.draws, best.log_weights)
            pilot = self._pilot(clocks._replace(logs=clocks.logs + length * change), best.proposal.merging)
            noise = math.sqrt(2 * min(best.variance, 10) / _PILOT)
            stalls = 0 if pilot.score > best.score + max(2 * noise, 0.03) else stalls + 1
            if pilot.score > best.score - noise:
                best, change, length = pilot, None, min(1.5 * length, 1)
            else:
                length /= 3
        return best
