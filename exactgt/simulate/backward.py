"""Lineages followed back from the sample: whole genealogies, or only until their first mutation."""

from typing import Any

import numpy as np

from exactgt.coalescent.size_kernels import time_at
from exactgt.runtime.jit import kernel
from exactgt.simulate.chains import ChainTables, merger_size, pick
from exactgt.simulate.samples import Batch, with_room
from exactgt.simulate.schedule import SamplingTimes


@kernel()
def _take(generator: Any, lineages: np.ndarray, size: int) -> int:
    """Remove one of the first ``size`` entries at random, and close the gap."""
    place = int(generator.random() * size)
    taken, lineages[place] = lineages[place], lineages[size - 1]
    return taken


@kernel()
def draw_genealogies(
    generator: Any, count: int, n: int, chain: ChainTables, schedule: SamplingTimes
) -> Batch:
    """A record holds (parent, time, mutations above) for each node; the leaves come first."""
    records, starts = np.zeros(count * 3 * (2 * n - 1)), np.zeros(count + 1, np.int64)
    leaves, ages, arrivals = schedule
    for replicate in range(count):
        record, lineages = records[starts[replicate] :], np.empty(n, np.int64)
        size, node, piece = 0, n, 0
        for sampled in range(n):
            lineages[size], record[3 * leaves[sampled] + 1] = leaves[sampled], ages[sampled]
            size, elapsed, until = size + 1, arrivals[sampled], arrivals[sampled + 1]
            while size > 1 and elapsed < until:
                elapsed += generator.standard_exponential() / chain.totals[size]
                merging = merger_size(generator, chain, size, size)
                if merging < 2 or elapsed >= until:  # With the next sequence, the wait starts afresh.
                    continue
                time, piece = time_at(chain.pieces, piece, elapsed)
                for _ in range(merging):
                    child = _take(generator, lineages, size)
                    record[3 * child] = node
                    record[3 * child + 2] = generator.poisson(
                        chain.rate * max(time - record[3 * child + 1], 0.0)
                    )
                    size -= 1
                lineages[size], record[3 * node + 1] = node, time
                size, node = size + 1, node + 1
        record[3 * node - 3] = -1
        starts[replicate + 1] = starts[replicate] + 3 * node
    return records[: starts[count]].copy(), starts


@kernel()
def _families(generator: Any, n: int, chain: ChainTables) -> np.ndarray:
    """The sizes of the groups of sequences that share their youngest mutation, or have none."""
    carried, families = np.ones(n, np.int32), np.empty(n, np.int32)
    size, found, elapsed, time, piece = n, 0, 0.0, 0.0, 0
    while size > 1:
        size_before = size
        if chain.pieces.shape[1]:
            elapsed += generator.standard_exponential() / chain.totals[size]
            end, piece = time_at(chain.pieces, piece, elapsed)
            mutations_due = chain.rate * (end - time)
            while size > 1:
                mutations_due -= generator.standard_exponential() / size
                if mutations_due <= 0:
                    break
                families[found] = _take(generator, carried, size)
                size, found = size - 1, found + 1
            time = end
        elif generator.random() < chain.mutating[size]:
            families[found] = _take(generator, carried, size)
            size, found = size - 1, found + 1
            continue
        merging = merger_size(generator, chain, size, size_before)
        if merging > 1:
            merged = 0
            for _ in range(merging):
                merged += _take(generator, carried, size)
                size -= 1
            carried[size] = merged
            size += 1
    families[found] = carried[0]
    return families[: found + 1]


@kernel()
def draw_families(generator: Any, count: int, n: int, chain: ChainTables) -> Batch:
    records, starts = np.empty(count, np.int32), np.zeros(count + 1, np.int64)
    for replicate in range(count):
        families, start = _families(generator, n, chain), starts[replicate]
        starts[replicate + 1] = start + len(families)
        records = with_room(records, starts[replicate + 1])
        for place in range(len(families)):
            records[start + place] = families[place]
    return records[: starts[count]].copy(), starts


@kernel()
def draw_independent_alleles(
    generator: Any, count: int, n: int, chain: ChainTables, stationary: np.ndarray
) -> Batch:
    """Parent-independent mutation: each family draws its allele from the stationary distribution."""
    width = len(stationary)
    records = np.zeros(count * width, np.int32)
    for replicate in range(count):
        for family in _families(generator, n, chain):
            records[replicate * width + pick(generator, stationary, 0)] += family
    return records, np.arange(0, (count + 1) * width, width)
