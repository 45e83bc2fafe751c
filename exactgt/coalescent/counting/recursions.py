"""Recursions over the number of lineages at constant size, in any arithmetic."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.coalescent.counting.chain import LineageChain, mergers_into
from exactgt.runtime.progress import progress

_ROWS_AT_ONCE = 64
"""With this many rows, a product of matrices runs near the processor's full speed."""


def holding_times(chain: LineageChain, numbers: Numbers) -> Any:
    """g(n,m) at index m, for 2 <= m <= n. It solves (43) and (44) by the last jump into m."""
    n, jumps = chain.n, chain.jumps(numbers)
    inflow, times = numbers.zeros(n + 1), numbers.zeros(n + 1)
    if jumps.shape[1] == 3:  # Only pairs merge, so every number of lineages is visited.
        times[2:] = numbers.array([1]) / jumps[2:, 2]
        return times
    inflow[n] = numbers.number(1)
    for m in range(n, 1, -1):
        rates, fewer = mergers_into(jumps, m)
        times[m] = inflow[m] / rates.sum()
        inflow[fewer] += rates * times[m]
    return times


def site_probabilities(chain: LineageChain, most: int, numbers: Numbers) -> Any:
    """P(S = s) for s <= most. While there are m lineages, the number of mutations is geometric."""
    n, jumps, rate = chain.n, chain.jumps(numbers), numbers.number(chain.model.rate)
    table = numbers.zeros((n + 1, most + 1))
    table[1, 0] = numbers.number(1)
    with progress("segregating sites", n) as advance:
        for m in range(2, n + 1):
            rates, fewer = mergers_into(jumps, m)
            total = rates.sum() + rate * m
            row, mutating, shift = (rates / total) @ table[fewer], rate * m / total, 1
            while shift <= most:  # 1/(1−x) = (1+x)(1+x²)(1+x⁴)...
                row[shift:] += row[:-shift] * mutating
                mutating, shift = mutating * mutating, 2 * shift
            table[m] = row
            advance(1)
    return table[n]


def allele_number_probabilities(chain: LineageChain, numbers: Numbers) -> Any:
    """P(K = 1), ..., P(K = n) for the number of alleles. A mutation sets its lineage aside as one allele."""
    n, jumps, rate = chain.n, chain.jumps(numbers), numbers.number(chain.model.rate)
    table = numbers.zeros((n + 1, n + 1))
    table[1, 1] = numbers.number(1)
    with progress("number of alleles", n**3) as advance:
        for m in range(2, n + 1):
            rates, fewer = mergers_into(jumps, m)
            total = rates.sum() + rate * m
            table[m, :m] = (rates / total) @ table[fewer, :m]
            table[m, 1 : m + 1] += table[m - 1, :m] * (rate * m / total)
            advance(3 * m**2)
    return table[n, 1:]


def branch_lengths(chain: LineageChain, numbers: Numbers) -> Any:
    """L(n,i), the mean length of the branches above i leaves, for 1 <= i < n."""
    jumps = chain.jumps(numbers)

    def wait(m: int, merged: Any) -> Any:
        merged[0] += numbers.number(m)
        return merged / jumps[m].sum()

    return spectrum_by_lanes(jumps, chain.n, numbers, 1, wait)[:, 0]


def spectrum_by_lanes(
    jumps: Any, n: int, numbers: Numbers, lanes: int, wait: Callable[[int, Any], Any]
) -> Any:
    """L(n,i) in row i − 1, with one column for each of some points of time.

    The first merger leaves j lineages, and the merged one is any of them with equal chance. A branch
    above i of the j keeps its i leaves with probability (j−i)/j, and otherwise keeps the j−i outside it.
    ``wait(m, merged)`` gives L(m,·) from the sum of those lengths, each weighted by its merger's rate.
    """
    inside, outside = numbers.zeros((n + 1, n * lanes)), numbers.zeros((n + 1, n * lanes))
    with progress("frequency spectrum", n**3) as advance:
        for first in range(2, n + 1, _ROWS_AT_ONCE):
            sizes = range(first, min(first + _ROWS_AT_ONCE, n + 1))
            weights = numbers.zeros((len(sizes), sizes.stop))
            for row, m in enumerate(sizes):
                rates, fewer = mergers_into(jumps, m)
                weights[row, fewer] = rates / np.arange(m)[fewer]
            # The rows before this batch enter through two matrix products, which hold nearly all the work.
            earlier = [weights[:, :first] @ table[:first, : first * lanes] for table in (inside, outside)]
            for row, m in enumerate(sizes):
                kept = [weights[row, first:m] @ table[first:m, : m * lanes] for table in (inside, outside)]
                for recent, old in zip(kept, earlier, strict=True):
                    recent[: first * lanes] += old[row]
                lengths = wait(m, kept[0].reshape(m, lanes)[1:] + kept[1].reshape(m, lanes)[:0:-1])
                leaves = np.arange(1, m)[:, None]
                inside[m, lanes : m * lanes] = (lengths * (m - leaves)).reshape(-1)
                outside[m, lanes : m * lanes] = (lengths * leaves)[::-1].reshape(-1)
            advance(sizes[-1] ** 3 - (first - 1) ** 3)
    return lengths
