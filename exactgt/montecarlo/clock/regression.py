"""Improve the event weights by regressing a pilot's log weights on the gradient of the log proposal."""

import numpy as np

from exactgt.montecarlo.clock.binned import Bins
from exactgt.montecarlo.clock.orders import expected_traits
from exactgt.montecarlo.weights import tempered

# A correction is piecewise linear in time and in the log of a merger's size, between this many knots.
_TIME_KNOTS, _SIZE_KNOTS = 10, 8
# The pilot's weights are flattened until this share of it counts.
_LEAST_EFFECTIVE_SHARE = 0.4
# The fit is linear, so a step may change the log weights by at most this standard deviation. The ridge holds
# back coefficients that the pilot hardly determines.
_LARGEST_STEP, _RIDGE = 2.5, 0.003


def correction(
    setting: Bins, kinds: np.ndarray, likely_bins: np.ndarray, log_weights: np.ndarray
) -> np.ndarray:
    """One bounded Gauss–Newton step of the log event weights towards equal weights."""
    possible = np.isfinite(log_weights)
    kinds, log_weights = kinds[possible], log_weights[possible]
    timed, untimed = traits(len(setting.event_weights) // 2 - 1)
    bins = setting.event_weights.shape[1]
    by_time = hats(np.arange(bins), np.linspace(0, bins - 1, _TIME_KNOTS))
    by_bin = expected_traits(kinds, likely_bins[possible], setting.event_weights, setting.crowd, timed)
    features = np.hstack([(by_bin @ by_time).reshape(len(kinds), -1), untimed[kinds].sum(axis=1)])
    step = bounded_step(features, log_weights)
    in_time, in_size = np.split(step, [timed.shape[1] * by_time.shape[1]])
    by_trait = np.einsum("tk,bk->tb", in_time.reshape(timed.shape[1], -1), by_time)
    return np.einsum("rt,tb->rb", timed, by_trait) + (untimed * in_size).sum(axis=1, keepdims=True)


def bounded_step(features: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """The coefficients of the log weights on the features, which have a row for each history."""
    weights = tempered(log_weights, _LEAST_EFFECTIVE_SHARE * len(log_weights))
    x, y = np.nan_to_num(features - weights @ features), log_weights - weights @ log_weights
    step = np.linalg.solve((x.T * weights) @ x + _RIDGE * np.eye(x.shape[1]), (x.T * weights) @ y)
    step *= min(1, _LARGEST_STEP / max((x @ step).std(), 1e-9))
    return step.round(4)  # The last digits of linear algebra depend on its threads, and a run must not.


def traits(largest: int) -> tuple[np.ndarray, np.ndarray]:
    """For each kind of event, the traits whose effect may vary with time, and those whose may not."""
    k, last = np.tile(np.arange(largest + 1), 2), np.repeat([False, True], largest + 1)
    log_losses = np.log((k - 1).clip(1))
    timed = [k == 1, k >= 2, last]
    if largest == 2:
        return np.stack(timed, axis=1) * 1.0, np.zeros((len(k), 0))
    by_size = (
        hats(log_losses, np.linspace(0, log_losses.max(), min(_SIZE_KNOTS, largest - 1))) * (k >= 2)[:, None]
    )
    timed += [(k - 1).clip(0) / 3, log_losses]
    return np.stack(timed, axis=1), np.hstack([by_size, by_size * last[:, None]])


def hats(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The piecewise linear basis on rising knots, by value and knot. It is constant beyond the ends."""
    return np.transpose([np.interp(values, knots, row) for row in np.eye(len(knots))])
