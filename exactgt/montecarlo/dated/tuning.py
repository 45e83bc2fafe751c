"""The search for a good dated proposal, on pilot histories that no estimate uses."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.mixed import smoothed
from exactgt.montecarlo.clock.regression import TIME_KNOTS, fitted_change, hats, traits
from exactgt.montecarlo.dated.groups import guessed_prospect
from exactgt.montecarlo.dated.meanfield import Changes, DatedField
from exactgt.montecarlo.dated.proposal import DatedDraws, DatedProposal, DatedSetting
from exactgt.montecarlo.weights import effective_size, log_mean, tempered
from exactgt.runtime.deadline import check_deadline

PILOT = 256
"""The histories of a pilot that gives a mean field."""
# The histories of a first guess, and of a pilot that fits the regression's 70 coefficients.
_GUESSES, _LARGE_PILOT = 32, 768
# Tuning ends when the goal would take no more histories than tuning costs, with the weights' relative
# variance held within bounds. Each stage also ends when a few pilots have gained nothing.
_HISTORIES_WORTH_TUNING, _GOOD_VARIANCE, _ROUGH_VARIANCE = 1500, 0.6, 2.5
_WORTH_REGRESSING, _MOST_STALLS, _MOST_PILOTS = 2, 2, 12
# In a hub's rates of merging, the guess counts as this many mergers.
_GUESSED_MERGERS = 0.01


class _DatedPilot(NamedTuple):
    proposal: DatedProposal
    draws: DatedDraws
    weights: np.ndarray
    """They are flattened, and sum to 1."""
    score: float
    """A lower bound on the log-likelihood, which is tight when the weights are even."""
    variance: float

    @property
    def noise(self) -> float:
        """About three standard errors of the score."""
        return 3 * math.sqrt(min(self.variance, 5) / len(self.weights))


class DatedTuner:
    def __init__(self, setting: DatedSetting, field: DatedField, rng: np.random.Generator) -> None:
        self._setting, self._field, self._rng = setting, field, rng
        worth = _HISTORIES_WORTH_TUNING / setting.goal.histories_per_variance
        self._enough = min(max(worth, _GOOD_VARIANCE), _ROUGH_VARIANCE)

    def tune(self, start: np.ndarray | None) -> DatedProposal:
        if start is None:
            changes = self._field.prior_changes(_GUESSES, self._rng)
        else:
            changes = Changes.of(start, np.full(len(start), 1 / len(start)), self._setting.rates)
        best = self._refitted(self._pilot(self._mean_field(changes, None), PILOT))
        if best.score > -math.inf and best.variance > _WORTH_REGRESSING * self._enough:
            best = self._regressed(self._pilot(best.proposal, _LARGE_PILOT))
        return best.proposal

    def _pilot(self, proposal: DatedProposal, count: int) -> _DatedPilot:
        check_deadline()
        draws = proposal.draw(count, self._rng)
        if (logs := draws.histories.log_weights).max() == -math.inf:
            return _DatedPilot(proposal, draws, np.zeros(count), -math.inf, math.inf)
        weights, variance = tempered(logs), count / effective_size(logs) - 1
        return _DatedPilot(proposal, draws, weights, 4 * log_mean(logs / 4), variance)

    def _refitted(self, pilot: _DatedPilot) -> _DatedPilot:
        """Fit the mean field to the histories that it draws."""
        best, stalls = pilot, 0
        for _ in range(_MOST_PILOTS):
            if pilot.score == -math.inf or best.variance < self._enough or stalls >= _MOST_STALLS:
                break
            drawn = pilot.weights > 0
            changes = Changes.of(
                pilot.draws.histories.weighed[drawn], pilot.weights[drawn], self._setting.rates
            )
            pilot = self._pilot(self._mean_field(changes, pilot), PILOT)
            stalls += pilot.score < best.score + best.noise
            best = max(best, pilot, key=lambda each: each.score)
        return best

    def _regressed(self, best: _DatedPilot) -> _DatedPilot:
        """Take steps of the regression, shorter after one that fails."""
        length, stalls = 1.0, 0
        for _ in range(_MOST_PILOTS):
            if best.variance < self._enough or stalls >= _MOST_STALLS:
                break
            table = best.proposal.table
            weights = table.merger_weights + length * _correction(best)
            prospects = self._prospects(table.times, weights, best)
            pilot = self._pilot(DatedProposal(self._setting, table.times, weights, prospects), _LARGE_PILOT)
            stalls = 0 if pilot.score > best.score + best.noise else stalls + 1
            best, length = (pilot, 1.0) if pilot.score > best.score else (best, length / 3)
        return best

    def _mean_field(self, changes: Changes, pilot: _DatedPilot | None) -> DatedProposal:
        times = self._field.grid(changes)
        weights = self._field.merger_weights(changes, times)
        return DatedProposal(self._setting, times, weights, self._prospects(times, weights, pilot))

    def _prospects(self, times: np.ndarray, weights: np.ndarray, pilot: _DatedPilot | None) -> np.ndarray:
        """An arrival's prospect falls at the rate at which the lineages at its hub merge."""
        setting, spans, guess = self._setting, np.diff(times), guessed_prospect(weights[0, 2], times)
        prospects, nodes = np.tile(guess, (setting.forest.hubs, 1)), setting.forest.nodes
        if pilot is None or not len(prospects):
            return prospects
        guessed_waits = _GUESSED_MERGERS * spans / (-np.diff(guess)).clip(1e-6)
        unsampled, joined = setting.unsampled(times), _joined_places(setting)[pilot.draws.indices]
        for hub, place in dict(zip(nodes["hub"], setting.node_places, strict=True)).items():
            if hub >= 0:
                own = unsampled[setting.types[place]]
                count = nodes["count"][nodes["hub"] == hub][0]
                merged, lineages = _at_a_hub(pilot, joined == place, times)
                waited = (lineages + count - own[:-1]).clip(0) * spans + guessed_waits
                merged, waited = smoothed(merged + _GUESSED_MERGERS * (spans > 0)), smoothed(waited)
                prospects[hub] = -np.append(0, np.cumsum(merged / waited * spans))
        return prospects


def _joined_places(setting: DatedSetting) -> np.ndarray:
    """For each index into the forest's places, the sequence at which it merges or arrives; else −1."""
    forest, joined = setting.forest, np.full(len(setting.forest.places), -1)
    joined[forest.nodes["place"]] = setting.node_places
    for node, place in zip(forest.nodes, setting.node_places, strict=True):
        for group in forest.groups[node["first"] : node["end"]]:
            members = forest.members[group["first"] : group["first"] + group["size"]]
            joined[forest.nodes["place"][members["node"]] + members["mutations"]] = place
    return joined


def _at_a_hub(pilot: _DatedPilot, is_there: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By cell, the mean number of lineages that merge, and the mean net gain of lineages up to its middle."""
    rows, events = np.nonzero(is_there & (pilot.draws.histories.sizes > 0))
    sizes, weights = pilot.draws.histories.sizes[rows, events], pilot.weights[rows]
    cells = (np.searchsorted(times, pilot.draws.times[rows, events], "right") - 1).clip(0, len(times) - 2)
    is_last = np.append(rows[1:] != rows[:-1], True)  # The one lineage that is left then waits for no other.
    gains = np.bincount(cells, weights * (np.where(sizes > 1, 1 - sizes, 1) - is_last), len(times) - 1)
    return np.bincount(cells, weights * sizes * (sizes > 1), len(times) - 1), np.cumsum(gains) - gains / 2


def _correction(pilot: _DatedPilot) -> np.ndarray:
    """The change of the log merger weights that best explains the pilot's log weights."""
    histories, table = pilot.draws.histories, pilot.proposal.table
    drawn, kinds_a_half = histories.log_weights > -math.inf, table.merger_weights.shape[1]
    rows, events = np.nonzero(histories.sizes[drawn] > 1)
    times, is_last = pilot.draws.times[drawn][rows, events], np.append(rows[1:] != rows[:-1], True)
    kinds = histories.sizes[drawn][rows, events] + kinds_a_half * is_last
    knots = np.unique(np.quantile(times, np.linspace(0, 1, TIME_KNOTS)))
    timed, untimed = traits(kinds_a_half - 1)
    by_merger = (timed[kinds, :, None] * hats(times, knots)[:, None]).reshape(len(kinds), -1)
    firsts = np.flatnonzero(np.append(True, is_last[:-1]))
    in_time, in_size = (np.add.reduceat(each, firsts) for each in (by_merger, untimed[kinds]))
    change = fitted_change(
        in_time, in_size, histories.log_weights[drawn], timed, untimed, hats(table.times, knots)
    )
    return change.reshape(table.merger_weights.shape)
