"""Recursions over the number of lineages at constant size, in any arithmetic."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.coalescent.counting.chain import LineageChain, mergers_into
from exactgt.runtime.progress import progress

_ROWS_AT_ONCE = 64
"""With this many rows, a product of matrices runs near the processor's full speed."""


def last_row(chain: LineageChain) -> int:
    """A table has a row for each number of lineages up to this. If that is 0, its one row is the newest."""
    return 0 if chain.merges_only_pairs else chain.n


def _batches(jumps: Any, n: int, numbers: Numbers) -> Iterator[tuple[range, Any]]:
    """Some numbers of lineages at a time, with the rates from each (rows) to each smaller number (columns).

    The rows of a table before a batch can then enter it through one product, which holds nearly all the work.
    """
    for first in range(2, n + 1, _ROWS_AT_ONCE):
        batch = range(first, min(first + _ROWS_AT_ONCE, n + 1))
        weights = numbers.zeros((len(batch), batch.stop))
        for row, m in enumerate(batch):
            rates, fewer = mergers_into(jumps[m], m)
            weights[row, fewer] = rates
        yield batch, weights


def holding_times(chain: LineageChain, numbers: Numbers) -> Any:
    """g(n,m) at index m, for 2 <= m <= n. It solves (43) and (44) by the last jump into m."""
    n, times = chain.n, numbers.zeros(chain.n + 1)
    if chain.merges_only_pairs:
        times[2:] = numbers.array([1]) / chain.jumps(numbers)[2:, 2]
        return times
    inflow = numbers.zeros(n + 1)
    inflow[n] = numbers.number(1)
    with progress("times with each number of lineages", n**2) as advance:
        for m, row in zip(range(n, 1, -1), chain.jump_rows(numbers), strict=True):
            rates, fewer = mergers_into(row, m)
            times[m] = inflow[m] / rates.sum()
            inflow[fewer] += rates * times[m]
            advance(2 * m - 1)
    return times


def site_probabilities(chain: LineageChain, most: int, numbers: Numbers) -> Any:
    """P(S = s) for s <= most. While there are m lineages, the number of mutations is geometric."""
    n, jumps, rate = chain.n, chain.jumps(numbers), numbers.number(chain.model.rate)
    last = last_row(chain)
    table = numbers.zeros((last + 1, most + 1))
    table[min(1, last), 0] = numbers.number(1)
    with progress("segregating sites", n) as advance:
        for m in range(2, n + 1):
            rates, fewer = mergers_into(jumps[m], m)
            total = rates.sum() + rate * m
            row, mutating, shift = (rates / total) @ (table[fewer] if last else table), rate * m / total, 1
            while shift <= most:  # 1/(1−x) = (1+x)(1+x²)(1+x⁴)...
                row[shift:] += row[:-shift] * mutating
                mutating, shift = mutating * mutating, 2 * shift
            table[min(m, last)] = row
            advance(1)
    return table[last]


def allele_number_probabilities(chain: LineageChain, numbers: Numbers) -> Any:
    """P(K = 1), ..., P(K = n) for the number of alleles. A mutation sets its lineage aside as one allele."""
    n, jumps, rate = chain.n, chain.jumps(numbers), numbers.number(chain.model.rate)
    last = last_row(chain)
    table = numbers.zeros((last + 1, n + 1))
    table[min(1, last), 1] = numbers.number(1)

    def fill(m: int, merged: Any) -> None:
        """``merged`` is the sum of the rows that a merger leads to, each times the merger's rate."""
        total = jumps[m].sum() + rate * m
        merged[1:] += table[min(m - 1, last), :m] * (rate * m)
        table[min(m, last), : m + 1] = merged / total
        advance(3 * m**2)

    with progress("number of alleles", n**3) as advance:
        if chain.merges_only_pairs:
            for m in range(2, n + 1):
                fill(m, table[0, : m + 1] * jumps[m, 2])
            return table[0, 1:]
        for batch, weights in _batches(jumps, n, numbers):
            first = batch.start
            earlier = weights[:, :first] @ table[:first, :first]
            for row, m in enumerate(batch):
                merged = weights[row, first:m] @ table[first:m, : m + 1]
                merged[:first] += earlier[row]
                fill(m, merged)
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
        for batch, rates in _batches(jumps, n, numbers):
            first, weights = batch.start, rates / np.arange(batch.stop).clip(1)
            earlier = [weights[:, :first] @ table[:first, : first * lanes] for table in (inside, outside)]
            for row, m in enumerate(batch):
                kept = [weights[row, first:m] @ table[first:m, : m * lanes] for table in (inside, outside)]
                for recent, old in zip(kept, earlier, strict=True):
                    recent[: first * lanes] += old[row]
                lengths = wait(m, kept[0].reshape(m, lanes)[1:] + kept[1].reshape(m, lanes)[:0:-1])
                leaves = np.arange(1, m)[:, None]
                inside[m, lanes : m * lanes] = (lengths * (m - leaves)).reshape(-1)
                outside[m, lanes : m * lanes] = (lengths * leaves)[::-1].reshape(-1)
            advance(batch[-1] ** 3 - (first - 1) ** 3)
    return lengths
