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

from exactgt.coalescent.counting.chain import typical_waits
from exactgt.coalescent.measure import Coalescent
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
    mean_depth: float
    """The same between one sequence and the root."""

    @classmethod
    def of(cls, model: Model, n: int, all_sizes_up_to: int = ALL_SIZES_UP_TO) -> "ChainTables":
        measure, rate, lineages = model.measure, float(model.rate), np.arange(max(n, 2) + 1)
        if measure.is_kingman:
            totals = lineages * (lineages - 1) / 2 * measure.merger_rate(2, 2)
            hosts, starts, mergers = lineages, np.zeros_like(lineages), np.array([0.0, 0.0, 1.0])
            losses = totals[2:]
        else:
            rows = _tabulated_rows(measure, max(n, 2), all_sizes_up_to)
            hosts, totals = np.array([len(row) - 1 for row in rows]), np.array([row.sum() for row in rows])
            host_losses = [(row * np.arange(-1, len(row) - 1)).sum() for row in rows]
            losses = np.interp(lineages[2:], hosts, host_losses)
            starts, row_of = np.cumsum(hosts + 1) - (hosts + 1), np.searchsorted(hosts, lineages)
            hosts, totals, starts = hosts[row_of], totals[row_of], starts[row_of]
            mergers = np.concatenate([cumulative(row) for row in rows])
        mutating = np.append([0.0, 0.0], rate * lineages[2:] / (rate * lineages[2:] + totals[2:]))
        pieces = np.empty((5, 0)) if model.sizes.is_constant else model.sizes.pieces.table
        waits = typical_waits(model.sizes, losses)
        sites, depth = rate * float((lineages[2:] * waits).sum()), rate * float(waits.sum())
        return cls(hosts, totals, starts, mergers, mutating, rate, pieces, sites, depth)


def _tabulated_rows(measure: Coalescent, n: int, all_sizes_up_to: int) -> list[np.ndarray]:
    """The rates of mergers by their size, for 2, 3, ... lineages and then for ..., n/4, n/2 and n."""
    logs = []
    while n > all_sizes_up_to:
        logs.append(next(measure.log_jump_rows(n)))
        n = (n + 1) // 2
    return [np.exp(row) for row in reversed([*logs, *measure.log_jump_rows(n)])]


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
