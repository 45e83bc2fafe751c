"""A mixture of event weights that covers some histories, from which annealing can start.

A mean field is right only near its own path, and under large mergers it can be far out elsewhere. So each
part of the mixture is fitted by maximum likelihood, which spreads it over all the histories that it stands
for. The broad parts are never fitted: they give any order of large mergers a fair chance.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exactgt.coalescent import Beta, Kingman
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.proposal import ClockProposal
from exactgt.montecarlo.clock.regression import hats
from exactgt.montecarlo.clock.timed import log_products

# The fitted correction is piecewise linear in the size and in the position in time, between this many knots.
_SIZE_KNOTS, _TIME_KNOTS = 4, 6
# A step compares the histories with this many draws. It is at most this many standard deviations long, and
# this is added to the variances so that rare kinds of event do not swing it.
_DRAWS, _LONGEST_STEP, _RIDGE = 256, 3.0, 0.03
_STEPS = 4
# A part that stands for less than this share of the histories is dropped. Each broad part has this share.
_LEAST_SHARE, _BROAD_SHARE = 0.04, 0.08


class TimedHistories(NamedTuple):
    kinds: np.ndarray
    positions: np.ndarray
    weights: np.ndarray
    """They sum to 1."""


def broad_field(field: MeanField, n: int) -> MeanField:
    """A model that a mean field can follow, with the same rate for a pair among n lineages and among two.

    It adds the Bolthausen–Sznitman coalescent to Kingman's. So its mergers of any size are only polynomially
    rare, however many lineages look on.
    """
    pairs = min(math.exp(field.log_rates[n, 2]), field.merging[2])
    measure = pairs * Kingman() + max(field.merging[2] - pairs, pairs / n) * Beta(1)
    return MeanField(replace(field.model, measure=measure), n, field.largest)


def fitted_mixture(
    parts: list[ClockProposal],
    broad: list[ClockProposal],
    histories: TimedHistories,
    rng: np.random.Generator,
) -> tuple[list[ClockProposal], np.ndarray]:
    """Improve the parts by the EM algorithm. Returns them with the broad ones last, and their shares."""
    basis = _Basis(histories, *broad[0].event_weights.shape)
    features, shares = basis.features(*histories[:2]), np.full(len(parts), 1 / len(parts))
    lengths = np.ones(len(parts))
    parts = list(parts)
    for step in range(_STEPS):
        densities = np.array([_log_densities(part, histories) for part in parts])
        # At first the claims are softened, so that a part which starts badly can still grow.
        claims = (densities + np.log(shares.clip(1e-300))[:, None]) * (step + 1) / _STEPS
        claims = np.exp(claims - np.logaddexp.reduce(claims)) * histories.weights
        shares = claims.sum(axis=1)
        for index in np.flatnonzero(shares >= _LEAST_SHARE):
            part, weights = parts[index], claims[index] / shares[index]
            draws = part.draw(_DRAWS, rng)
            change = _newton_step(features, weights, basis.features(draws.kinds, draws.positions))
            trial = ClockProposal(
                part.setting, part.grid, part.event_weights + basis.logs(lengths[index] * change)
            )
            if weights @ (_log_densities(trial, histories) - densities[index]) > 0:
                parts[index] = trial
            else:
                lengths[index] /= 3
    kept = np.flatnonzero(shares >= _LEAST_SHARE)
    shares = np.append(
        shares[kept] / shares[kept].sum() * (1 - _BROAD_SHARE * len(broad)), [_BROAD_SHARE] * len(broad)
    )
    return [*(parts[index] for index in kept), *broad], shares


def _log_densities(part: ClockProposal, histories: TimedHistories) -> np.ndarray:
    return log_products(histories.kinds, histories.positions, part.event_weights) - part.log_total


def _newton_step(wanted: np.ndarray, weights: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """The change of coefficients that would give the draws the weighted means of the wanted features."""
    mean = weights @ wanted
    spread = (((wanted - mean).T * weights) @ (wanted - mean) + np.cov(drawn.T)) / 2
    gap = mean - drawn.mean(axis=0)
    step = np.linalg.solve(spread + _RIDGE * np.eye(len(gap)), gap)
    # The last digits of linear algebra depend on its threads, and a run must not.
    return (step * min(1, _LONGEST_STEP / np.sqrt(max(step @ gap, 1e-9)))).round(4)


class _Basis:
    """Products of hat functions in a merger's size and time, and sums of them for the last merger."""

    def __init__(self, histories: TimedHistories, kinds: int, points: int) -> None:
        half, mergers = kinds // 2, histories.kinds > 1
        by_size = hats(np.arange(half), np.unique(np.geomspace(2, half - 1, _SIZE_KNOTS).round()))
        by_size[:2] = 0
        self._by_kind = np.block(
            [[by_size, np.zeros((half, 1))], [0 * by_size, by_size.sum(axis=1)[:, None]]]
        )
        self._of_last = np.vstack([0 * by_size, by_size])
        last = histories.positions[histories.kinds > half]
        inner = histories.positions[mergers & (histories.kinds < half)]
        levels = np.linspace(0.02, 0.98, _TIME_KNOTS)
        knots = [np.quantile(each if len(each) else last, levels) for each in (inner, last)]
        self._by_time = [hats(np.arange(points), each + 1e-6 * levels) for each in knots]

    def features(self, kinds: np.ndarray, positions: np.ndarray) -> np.ndarray:
        rows, events = np.nonzero(kinds > 1)
        kind, point = kinds[rows, events], positions[rows, events].round().astype(int).clip(0)
        inner = self._by_kind[kind, :-1, None] * self._by_time[0][point, None]
        last = self._by_kind[kind, -1:] * self._by_time[1][point]
        each = np.hstack([inner.reshape(len(rows), -1), last, self._of_last[kind]])
        sums = np.vstack([np.zeros(each.shape[1]), np.cumsum(each, axis=0)])
        return np.diff(sums[np.searchsorted(rows, np.arange(len(kinds) + 1))], axis=0)

    def logs(self, coefficients: np.ndarray) -> np.ndarray:
        """The change in the log event weights."""
        sizes = self._of_last.shape[1]
        inner, last, of_last = np.split(coefficients, [sizes * _TIME_KNOTS, (sizes + 1) * _TIME_KNOTS])
        in_time = np.einsum("st,pt->sp", inner.reshape(sizes, -1), self._by_time[0])
        in_time = np.vstack([in_time, (self._by_time[1] * last).sum(axis=1)])
        return np.einsum("ks,sp->kp", self._by_kind, in_time) + (self._of_last * of_last).sum(axis=1)[:, None]
