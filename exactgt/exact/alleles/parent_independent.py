"""Theorem 2 when a mutant's allele does not depend on its parent's.

Summing over the parent's allele removes that lineage from the sample, so (25) is a plain recursion, with
m μ_j step[m, 1] p(n − e_j) as its mutation term. It visits only the counts below the sample's.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers, Parameter
from exactgt.arithmetic.logs import as_numbers
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import RecursionSize
from exactgt.exact.alleles.filling import fill_by_level, plus, times
from exactgt.runtime.jit import kernel


@kernel(_nrt=False)
def _fill(
    rows: np.ndarray,
    logs: bool | None,
    values: np.ndarray,
    steps_by_size: np.ndarray,
    whole: np.ndarray,
    frequencies: np.ndarray,
    counts: np.ndarray,
    strides: np.ndarray,
) -> None:
    """A row holds the states that differ only in the last allele. ``steps_by_size[k, m]`` is step[m, k]."""
    last, reach = len(counts) - 1, len(steps_by_size) - 1
    for index in rows:
        row, size = values[index], 0
        for allele in range(last):
            size += index // strides[allele] % (counts[allele] + 1)
        for allele in range(last):
            copies = index // strides[allele] % (counts[allele] + 1)
            for k in range(1, min(copies, reach) + 1):
                source, weights = values[index - max(k - 1, 1) * strides[allele]], steps_by_size[k, size:]
                for place in range(len(row)):
                    factor = (
                        whole[copies - k + 1]
                        if k > 1
                        else times(whole[size + place], frequencies[allele], logs)
                    )
                    row[place] = plus(
                        row[place], times(times(weights[place], factor, logs), source[place], logs), logs
                    )
        for copies in range(1, len(row)):
            m = size + copies
            mutating = times(times(steps_by_size[1, m], whole[m], logs), frequencies[last], logs)
            total = plus(row[copies], times(mutating, row[copies - 1], logs), logs)
            for k in range(2, min(copies, reach) + 1):
                merging = times(steps_by_size[k, m], whole[copies - k + 1], logs)
                total = plus(total, times(merging, row[copies - k + 1], logs), logs)
            row[copies] = total


def box_size(chain: LineageChain, counts: Sequence[int]) -> RecursionSize:
    states = math.prod(count + 1.0 for count in counts)
    steps = sum(1 + min(count / 2, chain.largest_merger) for count in counts)
    return RecursionSize(
        states * (1 + 3 / (max(counts) + 1)), states * steps, chain.n, chain.n, "kernel_term"
    )


def box_probability(
    chain: LineageChain,
    counts: Sequence[int],
    frequencies: Sequence[Parameter],
    numbers: Numbers,
) -> Any:
    """p0 for positive counts, as a vector of one number. It is fastest with the largest count last."""
    shape = np.array(counts) + 1
    strides, sizes = np.ones_like(shape), np.zeros(1, np.int64)
    for allele in reversed(range(len(counts) - 1)):
        strides[allele], sizes = len(sizes), np.add.outer(np.arange(shape[allele]), sizes).ravel()
    values, stationary = numbers.zeros((len(sizes), int(shape[-1]))), numbers.array(frequencies)
    values[strides[:-1], 0], values[0, 1] = stationary[:-1], stationary[-1]
    steps, whole = chain.steps(numbers), as_numbers(np.arange(chain.n + 1), numbers)
    arguments = values, steps.T.copy(), whole, stationary, shape - 1, strides
    fill_by_level(_fill, sizes, box_size(chain, counts).terms, numbers, *arguments)
    return values[-1, -1:]
