"""The block-counting chain, drawn from tables whose size is linear in the sample's.

The whole table of ``LineageChain`` has n² rates, which is too many for the samples that can be simulated.
So rates are tabulated for every small number of lineages, and above that for n, n/2, n/4, ... only. By the
coalescent's consistency, m lineages may be taken as some of N >= m: draw a merger among the N, and see
how many of the m it takes in. If that is fewer than two, nothing happens.

If the population changes in size, mergers are drawn as for a constant one, and each is then moved to the
time at which the integral of the speed has run as far.
"""

from typing import Any, NamedTuple

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.runtime.jit import kernel

ALL_SIZES_UP_TO = 512
"""The rows up to here take a megabyte, and so stay in the processor's cache."""


class ChainTables(NamedTuple):
    """Entry m of ``hosts``, ``totals``, ``starts`` and ``mutating`` belongs to m lineages."""

    hosts: np.ndarray
    """N, the least tabulated size that is not below m."""
    totals: np.ndarray
    """The total merger rate of N lineages."""
    starts: np.ndarray
    """Where their row begins in ``mergers``."""
    mergers: np.ndarray
    """Cumulative distributions of the size of a merger, end to end."""
    mutating: np.ndarray
    """At constant size, the chance that one of the m lineages mutates before the next merger of the N."""
    rate: float
    """The mutation rate on each lineage."""
    pieces: np.ndarray
    """The rows of the size history's ``Pieces``. There are no columns if the size is constant."""
    mean_sites: float
    """About the mean number of mutations, for estimates of cost."""

    @classmethod
    def of(cls, model: Model, n: int, all_sizes_up_to: int = ALL_SIZES_UP_TO) -> "ChainTables":
        measure, rate, sizes = model.measure, float(model.rate), np.arange(max(n, 2) + 1)
        if measure.is_kingman:
            totals = sizes * (sizes - 1) / 2 * measure.merger_rate(2, 2)
            hosts, starts, mergers, losses = (
                sizes,
                np.zeros_like(sizes),
                np.array([0.0, 0.0, 1.0]),
                totals[2:],
            )
        else:
            logs, host = [], max(n, 2)
            while host > all_sizes_up_to:
                logs.append(next(measure.log_jump_rows(host)))
                host = (host + 1) // 2
            rows = [np.exp(row) for row in reversed([*logs, *measure.log_jump_rows(host)])]
            hosts, totals = np.array([len(row) - 1 for row in rows]), np.array([row.sum() for row in rows])
            losses = np.interp(sizes[2:], hosts, [(row * np.arange(-1, len(row) - 1)).sum() for row in rows])
            starts, row_of = np.cumsum(hosts + 1) - (hosts + 1), np.searchsorted(hosts, sizes)
            hosts, totals, starts = hosts[row_of], totals[row_of], starts[row_of]
            mergers = np.concatenate([cumulative(row) for row in rows])
        mutating = np.append([0.0, 0.0], rate * sizes[2:] / (rate * sizes[2:] + totals[2:]))
        # With m lineages, they are lost at the rate ``losses``, so about its inverse is spent there.
        if model.sizes.is_constant:
            pieces, length = np.empty((5, 0)), (sizes[2:] / losses).sum()
        else:
            ends = model.sizes.time_at(np.cumsum(1 / losses[::-1]))
            pieces, length = model.sizes.pieces.table, sizes[:1:-1] @ np.diff(ends, prepend=0)
        return cls(hosts, totals, starts, mergers, mutating, rate, pieces, rate * float(length))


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
def merger_size(generator: Any, chain: ChainTables, size: int, size_before: int) -> int:
    """How many of ``size`` lineages the next merger of their host takes in. It may be none or one.

    The host is that of ``size_before``, the number of lineages when the wait for this merger began.
    """
    host, merging = chain.hosts[size_before], pick(generator, chain.mergers, chain.starts[size_before])
    taken = merging if host == size else 0
    for drawn in range(merging - taken):
        taken += generator.random() * (host - drawn) < size - taken
    return taken
