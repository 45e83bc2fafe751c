"""The block-counting chain, drawn from tables whose size is linear in the sample's.

Rates are tabulated for every small number of lineages, and above that for n, n/2, n/4, ... only. By the
coalescent's consistency, m lineages may be taken as some of N >= m: draw a merger among the N, and see
how many of the m it takes in. If that is fewer than two, nothing happens.
"""

from typing import Any, NamedTuple

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.runtime.jit import kernel

ALL_SIZES_UP_TO = 512


class Chain(NamedTuple):
    """Entry m of ``hosts``, ``totals`` and ``starts`` belongs to m lineages."""

    hosts: np.ndarray
    """N, the least tabulated size that is not below m."""
    totals: np.ndarray
    """The total merger rate of N lineages."""
    starts: np.ndarray
    """Where their row begins in ``mergers``."""
    mergers: np.ndarray
    """Cumulative distributions of the size of a merger, end to end."""
    mean_length: float
    """About the mean length of the tree, for estimates of cost."""

    @classmethod
    def of(cls, model: Coalescent, n: int) -> "Chain":
        sizes = np.arange(max(n, 2) + 1)
        if model.is_kingman:
            totals = sizes * (sizes - 1) / 2 * model.merger_rate(2, 2)
            length = float((sizes[2:] / totals[2:]).sum())
            return cls(sizes, totals, np.zeros_like(sizes), np.array([0.0, 0.0, 1.0]), length)
        logs, host = [], max(n, 2)
        while host > ALL_SIZES_UP_TO:
            logs.append(next(model.log_jump_rows(host)))
            host = (host + 1) // 2
        rows = [np.exp(row) for row in reversed([*logs, *model.log_jump_rows(host)])]
        hosts, totals = np.array([len(row) - 1 for row in rows]), np.array([row.sum() for row in rows])
        dwindling = [(row * np.arange(-1, len(row) - 1)).sum() for row in rows]
        length = float((sizes[2:] / np.interp(sizes[2:], hosts, dwindling)).sum())
        starts, row_of = np.cumsum(hosts + 1) - (hosts + 1), np.searchsorted(hosts, sizes)
        mergers = np.concatenate([cumulative(row) for row in rows])
        return cls(hosts[row_of], totals[row_of], starts[row_of], mergers, length)

    def mutation_chances(self, rate: float) -> np.ndarray:
        """The chance that one of m >= 2 lineages mutates before the next merger of their host."""
        mutating = rate * np.arange(2, len(self.totals))
        return np.append([0.0, 0.0], mutating / (mutating + self.totals[2:]))


def cumulative(weights: Any) -> np.ndarray:
    """Each row as a cumulative distribution that ends in exactly 1."""
    sums = np.cumsum(np.asarray(weights, float), axis=-1)
    return sums / sums[..., -1:]


@kernel(inline="always")
def pick(generator: Any, cumulative: np.ndarray, start: int) -> int:
    """Draw an index from the cumulative distribution that begins at ``start``."""
    u, place = generator.random(), start
    while cumulative[place] <= u:
        place += 1
    return place - start


@kernel(inline="always")
def merger_size(generator: Any, chain: Chain, size: int) -> int:
    """How many of ``size`` lineages the next merger of their host takes in. It may be none or one."""
    host, merging = chain.hosts[size], pick(generator, chain.mergers, chain.starts[size])
    taken = merging if host == size else 0
    for drawn in range(merging - taken):
        taken += generator.random() * (host - drawn) < size - taken
    return taken
