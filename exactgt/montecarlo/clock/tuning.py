"""The search for a good proposal, on pilot histories that no estimate uses.

The first guess is often good enough. Each further step is taken only if the histories that it may save would
cost more than the step does, so a rough estimate is hardly tuned at all.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.annealing import CANDIDATES, AnnealedProposal
from exactgt.montecarlo.clock.binned import BinnedProposal, Bins
from exactgt.montecarlo.clock.covering import TimedHistories, broad_field, fitted_mixture
from exactgt.montecarlo.clock.grid import ReachGrid
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.mixed import Prospects
from exactgt.montecarlo.clock.paths import MOST_BINS, MeanPath, timed_grid
from exactgt.montecarlo.clock.proposal import ClockProposal, Draws, Setting, joined
from exactgt.montecarlo.clock.regression import correction
from exactgt.montecarlo.clock.timed import TimedProposal, log_speeds_on
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.weighing import Weigher
from exactgt.montecarlo.weights import effective_size, log_mean, tempered
from exactgt.runtime.costs import Work
from exactgt.runtime.deadline import seconds_left
from exactgt.runtime.threads import thread_map

Scheme = BinnedProposal | TimedProposal | AnnealedProposal

# The histories of a pilot that gives a mean path, and of one that fits the regression's 70 coefficients.
PILOT, _LARGE_PILOT = 128, 768
_MOST_REFITS, _MOST_REGRESSIONS = 8, 20
# Above this variance, even a path from histories that fit the data is refitted before any regression.
_VARIANCE_FOR_A_REFIT = 10.0
# A refit that raises the mean log weight by less than this is the last.
_LEAST_GAIN = 0.7
# Above this relative variance the weights may hide a tail, so tuning goes on whatever it costs.
_RISKY_VARIANCE = 1.2
# A regression may gain nothing once for each unit of variance, or for this many if its tables are costly.
_VARIANCE_FOR_A_COSTLY_STALL = 3.0
# Below this, a step gains less than the table's own noise.
_NOISE_OF_TABLE = 0.002
# Below this variance, a pilot measures a gain better by its variance than by its score.
_SMALL_VARIANCE = 0.05
# The times are integrated out if that costs at most this many times as much as drawing a history.
_WORTH_OF_INTEGRATING = 4
# Bins may hold more events if more than this share of a pilot is lost to crowded ones.
_MOST_TOO_CROWDED = 0.02
# In choosing the tries at a hub, the rest of a history is taken to have at least this variance.
_OTHER_VARIANCE = 0.25
# A table's noise comes from a poor guess of how soon the arrivals at hubs merge if it passes this variance,
# and more for each child in a mixed group.
_USUAL_TABLE_VARIANCE, _USUAL_VARIANCE_A_CHILD = 0.5, 0.015
# Annealing makes this many moves for each sequence, and at least this many in all. The first chains start
# from mere guesses, and are this many times as long. From a fitted mixture they can start at a higher β.
_MOVES_A_SEQUENCE, _FEWEST_MOVES, _FIRST_CHAINS, _FIRST_BETA = 12, 256, 4, 0.3
_MOST_MIXTURES = 5
# For a rough goal, annealing is tuned once, on pilots of this many histories.
_ROUGH_PILOT = 32
# The second broad part has each merger's weight lowered by this log, and so draws a few large mergers.
_LOG_PENALTY = 3.0


class _Pilot(NamedTuple):
    scheme: Scheme
    histories: Histories
    draws: Draws
    score: float
    """The mean log weight: the log-likelihood, less the proposal's divergence from the posterior."""
    variance: float
    """The relative variance of the weights that an exact table would give."""
    poor_guess: float = 0.0
    """What better prospects at the hubs might take from that of the true weights."""


def annealing_moves(n: int) -> int:
    return max(_MOVES_A_SEQUENCE * n, _FEWEST_MOVES)


def _without_table_noise(histories: Histories, draws: Draws) -> np.ndarray:
    """The log weights that an exact table would give. Only their variance can be tuned away."""
    drawn = histories.log_weights > -math.inf
    return np.subtract(histories.log_weights, draws.log_ratios, out=histories.log_weights.copy(), where=drawn)


def _variance(log_weights: np.ndarray) -> float:
    """A small pilot misses its heaviest weights, but the gap between the two means shows that they exist."""
    logs = log_weights[log_weights > -1e20]
    return max(2 * (log_mean(logs) - logs.mean()), len(log_weights) / effective_size(logs) - 1)


class Tuner:
    def __init__(self, setting: Setting, examples: np.ndarray, rng: np.random.Generator) -> None:
        """``examples`` are the event sizes of some histories that are about right."""
        self._setting, self._field, self._goal, self._rng = setting, setting.field, setting.goal, rng
        self._start, self._time_for_draws = examples, seconds_left() / 2

    def tune(self, path: MeanPath, is_guessed: bool) -> Scheme:
        """A path that is not guessed comes from histories that fit the data, and seldom gains by a refit."""
        if self._field.is_uneven:
            return self._annealed(path).scheme
        best = self._pilot(self._along(path))
        is_far = best.variance > _VARIANCE_FOR_A_REFIT or best.poor_guess > _RISKY_VARIANCE
        if is_guessed or is_far or isinstance(best.scheme, TimedProposal):
            best = self._refitted(best)
        best = self._regressed(best)
        self._learn_tries(best)
        return best.scheme

    @cached_property
    def _weigher(self) -> Weigher:
        return Weigher([self._field.model], self._setting.tree.n, self._start)

    def _along(self, path: MeanPath) -> Scheme:
        bins, events = Bins.along(self._setting, path), self._setting.tree.complexity
        is_cheap = bins.work(events).seconds <= _WORTH_OF_INTEGRATING * self._setting.descent_work.seconds
        if is_cheap and len(bins.edges) <= MOST_BINS:
            return BinnedProposal(self._setting, bins, self._weigher)
        return TimedProposal(self._setting, path)

    def _pilot(self, scheme: Scheme, count: int = PILOT) -> _Pilot:
        chunks = 2 if count <= PILOT else 4
        batches = list(thread_map(lambda rng: scheme.draw(count // chunks, rng), self._rng.spawn(chunks)))
        histories, draws = Histories.joined(pair[0] for pair in batches), joined(pair[1] for pair in batches)
        if isinstance(scheme, BinnedProposal):
            crowds = scheme.crowds(draws)
            if (crowds > scheme.bins.crowd).mean() > _MOST_TOO_CROWDED:
                scheme.bins = scheme.bins._replace(crowd=int(crowds.max()) + 2)
                return self._pilot(scheme, count)
        finite = histories.log_weights[histories.log_weights > -1e20]
        if not len(finite):
            return _Pilot(scheme, histories, draws, -math.inf, 0.0)
        if isinstance(scheme, AnnealedProposal):
            # Chains that start far away get tiny weights, which do no harm.
            variance = count / effective_size(finite) - 1
            return _Pilot(scheme, histories, draws, -math.log1p(variance), variance)
        variance = _variance(_without_table_noise(histories, draws))
        at_hubs = _variance(draws.log_ratios) if self._setting.forest.hubs else 0.0
        usual = _USUAL_TABLE_VARIANCE + _USUAL_VARIANCE_A_CHILD * self._setting.forest.mixed_children
        score = finite.mean() + math.log(len(finite) / count)
        return _Pilot(scheme, histories, draws, score, variance, max(at_hubs - usual, 0) / 2)

    def _is_worth(self, best: _Pilot, pilot_size: int) -> bool:
        """Whether another step is likely to pay, if it halves the variance."""
        if best.variance < _NOISE_OF_TABLE or seconds_left() < self._time_for_draws:
            return False
        first, each = self._goal.first_batch, best.scheme.work.seconds
        # Even a first batch that meets the goal serves other models better if its weights are even.
        saved = max(self._goal.histories_per_variance * best.variance - first, first * best.variance) / 2
        # Of a given number of histories, a step is taken to be worth a quarter, whatever their variance.
        saved = max(saved, (self._goal.samples or 0) / 4)
        step = sum((part.work for part in best.scheme.parts), Work(mean_path=len(best.scheme.parts)))
        return best.variance > _RISKY_VARIANCE or saved * each > step.seconds + pilot_size * each

    def _resampled(self, pilot: _Pilot) -> np.ndarray:
        chances = tempered(pilot.histories.log_weights)
        points = (np.arange(PILOT) + self._rng.random()) / PILOT
        return pilot.histories.sizes[np.searchsorted(np.cumsum(chances)[:-1], points)]

    def _path_of(self, pilot: _Pilot) -> MeanPath:
        return self._field.path(self._resampled(pilot), self._rng)

    def _refitted(self, best: _Pilot) -> _Pilot:
        """Fit the mean field to the histories that it draws, for as long as that gains much."""
        for _ in range(_MOST_REFITS):
            if not self._is_worth(best._replace(variance=best.variance + best.poor_guess), PILOT):
                break
            path = self._path_of(best)
            if best.poor_guess > best.variance:
                self._learn_prospects(best)
            else:
                self._setting.prospects = Prospects.guessed(path, self._setting.forest.hubs)
            pilot = self._pilot(self._along(path))
            gain, best = pilot.score - best.score, max(best, pilot, key=lambda each: each.score)
            if gain < _LEAST_GAIN:
                break
        self._setting.prospects = best.scheme.parts[0].prospects
        return best

    def _learn_prospects(self, pilot: _Pilot) -> None:
        if self._setting.forest.hubs:
            part = pilot.scheme.parts[0]
            self._setting.prospects = part.prospects.observed(part.grid, *pilot.draws.tallies.sum(axis=0))

    def _learn_tries(self, pilot: _Pilot) -> None:
        plan, sums = self._setting.hub_plan, pilot.draws.stage_sums.sum(axis=0)
        # Several draws for one history multiply the cost of a try, and divide its variance.
        draws = CANDIDATES if isinstance(pilot.scheme, AnnealedProposal) else 1
        other_seconds = (pilot.scheme.work.seconds - draws * plan.work.seconds) / draws**2
        # Where the first batch is far more than the goal needs, noise at the hubs costs little.
        spare = _OTHER_VARIANCE * self._goal.first_batch / max(self._goal.histories_per_variance, 1)
        other_variance = np.clip(max(pilot.variance, spare), _OTHER_VARIANCE, 1)
        self._setting.hub_plan = plan.fitted(sums, other_seconds, other_variance)

    def _regressed(self, best: _Pilot) -> _Pilot:
        """Take steps of the regression, shorter after one that fails, until several gain nothing."""
        size = _LARGE_PILOT if self._goal.histories_per_variance > 4 * _LARGE_PILOT else _LARGE_PILOT // 2
        if (
            self._goal.is_rough
            or not isinstance(best.scheme, BinnedProposal)
            or not self._is_worth(best, 4 * size)
        ):
            return best
        best, change, length, stalls = self._pilot(best.scheme, size), None, 1.0, 0
        for _ in range(_MOST_REGRESSIONS):
            scheme = best.scheme
            assert isinstance(scheme, BinnedProposal)
            patience = best.variance / (_VARIANCE_FOR_A_COSTLY_STALL if self._setting.has_costly_table else 1)
            if not self._is_worth(best, 3 * size) or stalls > min(patience, 2):
                break
            if change is None:
                change = correction(
                    scheme.bins,
                    best.draws.kinds,
                    scheme.bins_of(best.draws),
                    _without_table_noise(best.histories, best.draws),
                )
            bins = scheme.bins._replace(event_weights=scheme.bins.event_weights + length * change)
            pilot = self._pilot(BinnedProposal(self._setting, bins, self._weigher), size)
            noise = math.sqrt(2 * min(best.variance, 10) / size)
            has_gained, is_kept = (
                pilot.score > best.score + max(2 * noise, 0.03),
                pilot.score > best.score - noise,
            )
            if best.variance < _SMALL_VARIANCE:
                has_gained, is_kept = pilot.variance < 0.75 * best.variance, pilot.variance < best.variance
            stalls = 0 if has_gained else stalls + 1
            if is_kept:
                best, change, length = pilot, None, min(1.5 * length, 1)
            else:
                length /= 3
        return best

    def _annealed(self, path: MeanPath) -> _Pilot:
        """Find the posterior by long chains from first guesses, and then fit a mixture to start from."""
        moves, size = annealing_moves(self._setting.tree.n), _ROUGH_PILOT if self._goal.is_rough else PILOT
        field = broad_field(self._field, self._setting.tree.n)
        broad_path = field.path(field.prior_histories(self._setting.tree.sites, self._rng), self._rng)
        guesses = self._guesses(path, field, broad_path)
        shares = np.full(len(guesses), 1 / len(guesses))
        best = self._pilot(AnnealedProposal(guesses, shares, _FIRST_CHAINS * moves, 0.0), size)
        if best.score == -math.inf:
            return best
        self._learn_prospects(best)
        parts = self._guesses(self._path_of(best), field, broad_path)
        broad = parts[1:]
        for _ in range(_MOST_MIXTURES):
            parts, shares = fitted_mixture(
                parts, broad, self._timed_histories(best, broad[0].grid), self._rng
            )
            scheme = AnnealedProposal(parts, shares, moves, _FIRST_BETA)
            scheme.mergers = (self._resampled(best) > 1).sum(axis=1).mean()
            best = self._pilot(scheme, size)
            self._learn_tries(best)
            if self._goal.is_rough or not self._is_worth(best, 8 * PILOT):
                break
            moves *= 2 if best.variance > 2 * _RISKY_VARIANCE else 1
        return best

    def _guesses(self, path: MeanPath, broad: MeanField, broad_path: MeanPath) -> list[ClockProposal]:
        """The model's own mean field, then the broad one, and the broad one with fewer mergers."""
        grid = timed_grid([path, broad_path], self._field.model.sizes)
        log_speeds = log_speeds_on(grid, self._field.model.sizes)
        many = broad.event_weights(broad_path, grid.times, log_speeds)
        few = many - _LOG_PENALTY * (np.arange(len(many)) > 1)[:, None]
        weights = self._field.event_weights(path, grid.times, log_speeds), many, few
        return [ClockProposal(self._setting, grid, each) for each in weights]

    def _timed_histories(self, pilot: _Pilot, grid: ReachGrid) -> TimedHistories:
        own, logs = pilot.scheme.parts[0].grid.log_times, pilot.histories.log_weights
        log_times = np.interp(pilot.draws.positions, np.arange(len(own)), own)
        positions, drawn = np.interp(log_times, grid.log_times, np.arange(len(grid.times))), logs > -math.inf
        weights = tempered(logs[drawn])
        return TimedHistories(pilot.draws.kinds[drawn], positions[drawn], weights)
