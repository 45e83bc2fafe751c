"""Improve the event weights by regressing a pilot's log weights on the gradient of the log proposal."""

import numpy as np

from exactgt.montecarlo.clock.binned import Bins
from exactgt.montecarlo.clock.orders import expected_traits
from exactgt.montecarlo.weights import tempered

# A correction is piecewise linear in time and in the log of a merger's size, between this many knots.
TIME_KNOTS, _SIZE_KNOTS = 10, 8
# The fit is linear, so a step may change the log weights by at most this standard deviation. The ridge holds
# back coefficients that the pilot hardly determines.
_LARGEST_STEP, _RIDGE = 2.5, 0.003


def correction(bins: Bins, kinds: np.ndarray, likely_bins: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """One bounded Gauss–Newton step of the log event weights towards equal weights."""
    possible = np.isfinite(log_weights)
    kinds, log_weights = kinds[possible], log_weights[possible]
    timed, untimed = traits(len(bins.event_weights) // 2 - 1)
    count = bins.event_weights.shape[1]
    by_time = hats(np.arange(count), np.linspace(0, count - 1, TIME_KNOTS))
    by_bin = expected_traits(kinds, likely_bins[possible], bins.event_weights, bins.crowd, timed)
    in_time, in_size = (by_bin @ by_time).reshape(len(kinds), -1), untimed[kinds].sum(axis=1)
    return fitted_change(in_time, in_size, log_weights, timed, untimed, by_time)


def fitted_change(
    in_time: np.ndarray, in_size: np.ndarray, log_weights: np.ndarray, timed: np.ndarray, untimed: np.ndarray,
    by_time: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """The change in the log event weights, by kind and point, that best explains the log weights.

    For each history, ``in_time`` sums the ``timed`` traits of its events times their hats ``by_time``, and
    ``in_size`` sums the ``untimed`` ones.
    """
    features, weights = np.hstack([in_time, in_size]), tempered(log_weights)
    x, y = np.nan_to_num(features - weights @ features), log_weights - weights @ log_weights
    step = np.linalg.solve((x.T * weights) @ x + _RIDGE * np.eye(x.shape[1]), (x.T * weights) @ y)
    step *= min(1, _LARGEST_STEP / max((x @ step).std(), 1e-9))
    # The last digits of linear algebra depend on its threads, and a run must not.
    of_timed, of_untimed = np.split(step.round(4), [in_time.shape[1]])
    by_trait = np.einsum("tk,pk->tp", of_timed.reshape(timed.shape[1], -1), by_time)
    return np.einsum("rt,tp->rp", timed, by_trait) + (untimed * of_untimed).sum(axis=1, keepdims=True)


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
