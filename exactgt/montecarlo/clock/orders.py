"""The integral of the event weights over all times that put a history's events in their order.

They are constant within a bin, so m events there weigh the product of theirs over m!. Let F(b, e) be
the weight of placing the first e events in the bins up to b, with at most ``crowd`` in each. Only ratios of
F are kept, so nothing overflows. Histories lie along the last axis, which fills the vector lanes.
"""

import numpy as np

from exactgt.runtime.jit import kernel

# Histories are taken this many at a time, or fewer if their stored ratios would pass this many cells.
_LANES, _MOST_CELLS = 64, 4_000_000
# One column of weights spans at most this log, so that products of two stay within floats.
_LOG_RANGE = 250.0


def log_order_integrals(
    kinds: np.ndarray, bins: np.ndarray, event_weights: np.ndarray, crowd: int
) -> np.ndarray:
    """The log integral for each history.

    ``kinds`` holds rows of ``event_weights``, padded with 0. ``bins`` has a likely bin for each event.
    """
    kinds, scales, by_bin = _scaled(kinds, bins, event_weights)
    logs = np.empty(len(kinds))
    for start in range(0, len(kinds), _LANES):
        lanes = _as_lanes(kinds[start : start + _LANES])
        growth = _forward(lanes, by_bin, crowd, np.empty((1, 2, len(lanes) + 1, lanes.shape[1])))
        logs[start : start + _LANES] = np.sum(np.log(growth) + scales[lanes], axis=0, where=lanes > 0)
    return logs


def expected_traits(
    kinds: np.ndarray, bins: np.ndarray, event_weights: np.ndarray, crowd: int, traits: np.ndarray
) -> np.ndarray:
    """For each history, trait and bin: the expected sum of ``traits[kind]`` over the events in that bin.

    These are the derivatives of the log integral when the log event weights of a bin move along a trait.
    """
    rows, _, by_bin = _scaled(kinds, bins, event_weights)
    width = int(np.clip(_MOST_CELLS // (len(by_bin) * kinds.shape[1]), 4, _LANES))
    sums = []
    for start in range(0, len(kinds), width):
        lanes = _as_lanes(rows[start : start + width])
        ratios = np.empty((len(by_bin), 2, len(lanes) + 1, lanes.shape[1]))
        _forward(lanes, by_bin, crowd, ratios)
        placed = _backward(np.count_nonzero(lanes, axis=0), crowd, ratios)
        sums.append(placed @ np.cumsum(traits[kinds[start : start + width, : len(lanes)]], axis=1))
    return np.diff(np.concatenate(sums), axis=1, prepend=0).transpose(0, 2, 1)


def _scaled(kinds: np.ndarray, bins: np.ndarray, event_weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each event's column of a table of weights by bin, the log scale of each column, and that table.

    A weight that spans more than floats do gets several columns, and an event takes the one in which its
    likely bin is near 1. Its integrand is then negligible wherever that column is cut off.
    """
    scales = event_weights.max(axis=1)
    if (scales - event_weights.min(axis=1) > _LOG_RANGE).any():
        bands = ((scales[:, None] - event_weights) // _LOG_RANGE).astype(np.int64)
        keys = bands[kinds, bins] * len(scales) + kinds
        used = np.union1d(keys, [0])
        bands, rows = np.divmod(used, len(scales))
        kinds = np.searchsorted(used, keys).astype(np.int32)
        event_weights, scales = event_weights[rows], scales[rows] - bands * _LOG_RANGE
    return kinds, scales, np.ascontiguousarray(np.exp((event_weights.T - scales).clip(max=_LOG_RANGE)))


def _as_lanes(kinds: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(kinds.T[: max(np.count_nonzero(kinds.any(axis=0)), 1)])


@kernel(fastmath=True)
def _forward(kinds: np.ndarray, by_bin: np.ndarray, crowd: int, ratios: np.ndarray) -> np.ndarray:
    """Return F(b, e) / F(b, e − 1) at the last bin.

    ``ratios`` gets F(b − 1, e) / F(b, e) and the weight over that growth, for as many bins as it can hold.
    """
    events, lanes = kinds.shape
    growth, total = np.full((events, lanes), 1e-300), np.empty(lanes)
    for b in range(len(by_bin)):
        earlier, paces, weights = ratios[b % len(ratios), 0], ratios[b % len(ratios), 1], by_bin[b]
        for lane in range(lanes):
            earlier[0, lane], paces[0, lane] = 1.0, 0.0
        for e in range(min(events, crowd * (b + 1))):
            for lane in range(lanes):
                total[lane] = 0.0
            j = min(e + 1, crowd)
            while j >= 4:  # Horner's rule, four terms to a pass.
                i, c0, c1, c2, c3 = e + 1 - j, 1 / (j + 1), 1 / j, 1 / (j - 1), 1 / (j - 2)
                r0, r1, r2, r3 = earlier[i], earlier[i + 1], earlier[i + 2], earlier[i + 3]
                p0, p1, p2, p3 = paces[i], paces[i + 1], paces[i + 2], paces[i + 3]
                for lane in range(lanes):
                    value = r1[lane] + c1 * p1[lane] * (r0[lane] + c0 * p0[lane] * total[lane])
                    total[lane] = r3[lane] + c3 * p3[lane] * (r2[lane] + c2 * p2[lane] * value)
                j -= 4
            while j:
                r0, p0, c0 = earlier[e + 1 - j], paces[e + 1 - j], 1 / (j + 1)
                for lane in range(lanes):
                    total[lane] = r0[lane] + c0 * p0[lane] * total[lane]
                j -= 1
            r0, r1, p1, grown, kind = earlier[e], earlier[e + 1], paces[e + 1], growth[e], kinds[e]
            for lane in range(lanes):
                p1[lane] = weights[np.uint32(kind[lane])]
            for lane in range(lanes):
                before = r0[lane] * grown[lane]
                grown[lane] = before + p1[lane] * total[lane] + 1e-300
                inverse = 1 / grown[lane]
                r1[lane] = before * inverse
                p1[lane] *= inverse
    return growth


@kernel(fastmath=True)
def _backward(lengths: np.ndarray, crowd: int, ratios: np.ndarray) -> np.ndarray:
    """By history, bin and event: the chance that this event is the last one in the bins up to that one."""
    bins, _, stops, lanes = ratios.shape
    placed, chance, total = np.zeros((lanes, bins, stops - 1)), np.zeros((stops, lanes)), np.empty(lanes)
    for lane in range(lanes):
        chance[lengths[lane], lane] = 1.0
    for b in range(bins - 1, -1, -1):
        top = min(stops - 1, crowd * (b + 1))
        for lane in range(lanes):
            for e in range(top):
                placed[lane, b, e] = chance[e + 1, lane]
        for e in range(min(top, crowd * b) + 1):
            for lane in range(lanes):
                total[lane] = 0.0
            for j in range(min(crowd, top - e), 0, -1):
                later, pace, inverse = chance[e + j], ratios[b, 1, e + j], 1 / j
                for lane in range(lanes):
                    total[lane] = (later[lane] + total[lane]) * pace[lane] * inverse
            for lane in range(lanes):
                chance[e, lane] = (chance[e, lane] + total[lane]) * ratios[b, 0, e, lane]
    return placed
