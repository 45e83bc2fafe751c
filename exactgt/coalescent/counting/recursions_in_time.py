"""Recursions over the number of lineages when the size changes, so that each value is a function of time.

Where a recursion at constant size divides by the total rate, these apply the grid's operator ``wait``.
"""

from functools import partial
from typing import Any

import numpy as np

from exactgt.arithmetic.logs import as_numbers
from exactgt.coalescent.counting.chain import LineageChain, mergers_into
from exactgt.coalescent.counting.curves import Curves, wide_numbers
from exactgt.coalescent.counting.recursions import last_row, spectrum_by_lanes
from exactgt.coalescent.timing import TimeGrid, TimePanel
from exactgt.runtime.progress import progress


def holding_times(chain: LineageChain, grid: TimeGrid) -> Any:
    """g(n,m) at index m.

    One backward pass would give one m. The transposed recursion gives them all, since it carries from n
    downwards the weight that each time's inflow has in the present value.
    """
    n, numbers = chain.n, wide_numbers(grid)
    jumps, weights = chain.jumps(numbers), Curves.zeros(grid, n + 1)
    arriving = Curves.constant(grid, numbers.array([1]))
    arriving.shapes[0, :-1] *= 0
    with progress("times with each number of lineages", n) as advance:
        for m in range(n, 1, -1):
            weights[m : m + 1] = arriving.reshaped(_transposed_wait(grid, m, arriving.shapes[0])[None])
            sizes = np.arange(2, min(n - m + 2, jumps.shape[1] - 1) + 1)
            arriving = (weights[m : m + len(sizes), None] * jumps[sizes + m - 2, sizes, None]).sum().merging()
            advance(1)
    return weights.units * weights.shapes.sum(axis=1)


def _transposed_wait(grid: TimeGrid, m: int, weights: np.ndarray) -> np.ndarray:
    """The weights on the inflow that give the same sum as these weights on ``grid.wait(m, inflow)``."""
    by_panel, carried = weights.reshape(grid.panel_speeds.shape).copy(), 0
    for panel, row in zip(grid.panels[::-1], by_panel[::-1], strict=True):
        if m > panel.lineages:
            row *= 0
            continue
        row[-1] += carried
        passed = panel.operators[m] @ row
        row[:], carried = passed[:-1], passed[-1]
    return by_panel.ravel()


def site_probabilities(chain: LineageChain, most: int, grid: TimeGrid) -> Any:
    """P(S = s) for s <= most. The states with equal m + s do not read each other, so they go together."""
    n, numbers, last = chain.n, wide_numbers(grid), last_row(chain)
    jumps, rate = chain.jumps(numbers), numbers.number(chain.model.rate)
    # At s + 1, ``newest`` holds the state with s sites and the most lineages so far.
    table, newest = Curves.zeros(grid, last + 1, most + 1), Curves.zeros(grid, most + 2)
    table[min(1, last), :1] = newest[1:2] = Curves.constant(grid, numbers.array([1]))
    with progress("segregating sites", n + most) as advance:
        for diagonal in range(2, n + most + 1):
            first, stop = max(diagonal - n, 0), min(diagonal - 2, most) + 1
            sites = np.arange(first, stop)
            m = diagonal - sites
            table, newest = table.during(m[-1]), newest.during(m[-1])
            if chain.merges_only_pairs:
                merged = newest[first + 1 : stop + 1] * jumps[m, 2]
            else:
                sizes = (m + 1 - np.arange(1, m[0])[:, None]).clip(0)
                merged = (table[1 : m[0], first:stop] * jumps[m, sizes]).sum()
            states = (merged.merging() + newest[first:stop] * (rate * m)).waited(m)
            table[m.clip(max=last), sites] = newest[first + 1 : stop + 1] = states
            advance(1)
    return newest[1:].present()


def allele_number_probabilities(chain: LineageChain, grid: TimeGrid) -> Any:
    """P(K = 1), ..., P(K = n) for the number of alleles."""
    n, numbers, last = chain.n, wide_numbers(grid), last_row(chain)
    jumps, rate = chain.jumps(numbers), numbers.number(chain.model.rate)
    table = Curves.zeros(grid, last + 1, n + 1)
    table[min(1, last), 1:2] = Curves.constant(grid, numbers.array([1]))
    with progress("number of alleles", n**3) as advance:
        for m in range(2, n + 1):
            table, (rates, fewer) = table.during(m), mergers_into(jumps[m], m)
            merged = (table[fewer if last else slice(1), 1 : m + 1] * rates[:, None]).sum().merging()
            table[min(m, last), 1 : m + 1] = (merged + table[min(m - 1, last), :m] * (rate * m)).waited(m)
            advance(3 * m**2)
    return table[last, 1:].present()


def branch_lengths(chain: LineageChain, grid: TimeGrid) -> Any:
    """L(n,i) for 1 <= i < n. The panels are filled one after another from the oldest, to spare memory."""
    jumps, carried = chain.jumps(grid.numbers), dict[int, np.ndarray]()

    def wait(panel: TimePanel, m: int, merged: np.ndarray) -> np.ndarray:
        inflow = merged * panel.speeds
        inflow[0] += m
        lengths = np.hstack((inflow, carried.get(m, grid.numbers.zeros((m - 1, 1))))) @ panel.operators[m]
        carried[m] = lengths[:, -1:].copy()
        return lengths

    with progress("frequency spectrum", len(grid.panels)) as advance:
        for panel in grid.panels:
            spectrum_by_lanes(jumps, panel.lineages, grid.numbers, grid.order, partial(wait, panel))
            advance(1)
    return as_numbers(carried[chain.n][:, 0], wide_numbers(grid))


def kingman_branch_lengths(chain: LineageChain, grid: TimeGrid) -> Any:
    """One of m lineages has i of the n leaves with chance C(n−i−1, m−2) / C(n−1, m−1) (Fu 1995)."""
    n, numbers, times = chain.n, wide_numbers(grid), holding_times(chain, grid)
    lengths, chances = numbers.zeros(n - 1), as_numbers(np.ones(n - 1, int), numbers) / (n - 1)
    for m in range(2, n + 1):
        lengths[: n - m + 1] += chances * (times[m] * m)
        if m < n:
            chances = chances[:-1] * (np.arange(n - m, 0, -1) * m) / ((m - 1) * (n - m))
    return lengths
