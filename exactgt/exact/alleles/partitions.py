"""Möhle's recursion (26) for infinite alleles.

The values are h = z q, where q is a partition's probability and z = ∏ j^a_j a_j! if a_j parts equal j.
Then a k-merger in a part j has the weight j a_j step[m, k], and the loss of a singleton m a_1 step[m, 1].
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import flint
import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.arithmetic.logs import as_numbers, product
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation, RecursionSize
from exactgt.exact.alleles.filling import fill_by_level, plus, times
from exactgt.exact.alleles.partition_states import SMALL, Heads, Tails, count_within, row_starts
from exactgt.runtime.jit import kernel

# Finding the row that a head's step reads costs as much as this many terms in floats.
_TERMS_A_HEAD_STEP = 25
# A head's entries in the tables, and a partition as a tuple with its text, take the room of this many floats.
_FLOATS_A_HEAD, _FLOATS_A_LISTED_PARTITION = 12, 80


@kernel(_nrt=False)
def _shrunken(children: np.ndarray, parts: np.ndarray, place: int, left: int) -> int:
    """The head in which one part has shrunk to ``left``, or has gone if that is small."""
    head = 0
    for other in range(len(parts)):
        if other != place:
            if left > parts[other]:
                head, left = children[head] + left, 0
            head = children[head] + parts[other]
    return children[head] + left if left > SMALL else head


@kernel(_nrt=False)
def _tail_steps(
    row: np.ndarray,
    logs: bool | None,
    size: int,
    first: int,
    steps: np.ndarray,
    whole: np.ndarray,
    tails: Tails,
) -> None:
    sizes, copies, without, with_added = tails.sizes, tails.copies, tails.without, tails.with_added
    for tail in range(1, len(row)):
        m, total = size + sizes[first + tail], row[tail]
        for part in range(1, SMALL + 1):
            count = copies[part - 1, first + tail]
            if count:
                rest = without[part - 1, first + tail]
                inflow = times(times(steps[m, 1], whole[m], logs), row[rest], logs) if part == 1 else whole[0]
                for k in range(2, min(part + 1, steps.shape[1])):
                    inflow = plus(
                        inflow, times(steps[m, k], row[with_added[part - k, first + rest]], logs), logs
                    )
                total = plus(total, times(inflow, whole[part * count], logs), logs)
        row[tail] = total


@kernel(_nrt=False)
def _head_steps(
    head: int,
    logs: bool | None,
    values: np.ndarray,
    weights: np.ndarray,
    whole: np.ndarray,
    heads: Heads,
    with_demoted: np.ndarray,
    first: int,
    starts: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Add the mergers within the head's parts to its row. ``weights[k]`` is each state's step[m, k]."""
    row, ancestor, copies = values[starts[head] : starts[head + 1]], head, 0
    for place in range(len(parts) - 1, -1, -1):
        parts[place], ancestor = heads.last_parts[ancestor], heads.parents[ancestor]
    for place in range(len(parts)):
        part, copies = parts[place], copies + 1
        if place + 1 < len(parts) and parts[place + 1] == part:
            continue
        factor, copies = whole[part * copies], 0
        for k in range(2, min(part + 1, len(weights))):
            left, weight = part - k + 1, weights[k]
            source = values[starts[_shrunken(heads.children, parts, place, left)] :]
            if left > SMALL:
                for tail in range(len(row)):
                    term = times(times(weight[tail], factor, logs), source[tail], logs)
                    row[tail] = plus(row[tail], term, logs)
            else:
                demoted = with_demoted[left - 1, first:]
                for tail in range(len(row)):
                    term = times(times(weight[tail], factor, logs), source[np.uint32(demoted[tail])], logs)
                    row[tail] = plus(row[tail], term, logs)


@kernel()
def _fill(
    batch: np.ndarray,
    logs: bool | None,
    values: np.ndarray,
    steps: np.ndarray,
    whole: np.ndarray,
    heads: Heads,
    tails: Tails,
    starts: np.ndarray,
) -> None:
    """Compute the rows of heads of one size. Those of one length come together and share their weights."""
    size, parts, weights = heads.sizes[batch[0]], np.empty(0, np.int64), np.empty((0, 0), values.dtype)
    for head in batch:
        row, length = values[starts[head] : starts[head + 1]], heads.lengths[head]
        first = tails.starts[length]
        if length != len(parts):
            parts = np.empty(length, np.int64)
            weights = np.empty((min(size - (length - 1) * SMALL + 1, steps.shape[1]), len(row)), values.dtype)
            for tail in range(len(row)):
                for k in range(len(weights)):
                    weights[k, tail] = steps[size + tails.sizes[first + tail], k]
        _head_steps(head, logs, values, weights, whole, heads, tails.with_demoted, first, starts, parts)
        _tail_steps(row, logs, size, first, steps, whole, tails)


def _solve(
    chain: LineageChain, shape: Sequence[int], terms: float, numbers: Numbers
) -> tuple[Any, Heads, Tails, np.ndarray]:
    """h for every partition of at most n that fits inside the shape."""
    heads = Heads.within(shape, chain.n)
    tails = Tails.within(shape, chain.n, int(heads.lengths[-1]))
    starts = row_starts(heads, tails, chain.n)
    values, whole = numbers.zeros(int(starts[-1])), as_numbers(np.arange(chain.n + 1), numbers)
    values[1] = whole[1]
    steps = chain.steps(numbers)
    fill_by_level(_fill, heads.sizes, terms, numbers, values, steps, whole, heads, tails, starts)
    return values, heads, tails, starts


def moves_a_state(chain: LineageChain, parts: Sequence[int]) -> float:
    """The tail has three steps, and in a typical state each part has shrunk to 60% of its size."""
    return 3 + 0.6 * sum(min(part, chain.largest_merger) - 1 for part in parts)


def partition_size(chain: LineageChain, parts: Sequence[int], in_floats: bool) -> RecursionSize:
    """The heads' tables count only beside floats, since exact numbers are far larger."""
    states = count_within(parts)
    heads = count_within([part - SMALL for part in parts if part > SMALL]) if in_floats else 0
    terms = (states + _TERMS_A_HEAD_STEP * heads) * moves_a_state(chain, parts)
    return RecursionSize(states + _FLOATS_A_HEAD * heads, terms, chain.n, chain.n, "kernel_term")


def partition_probability(chain: LineageChain, parts: Sequence[int], numbers: Numbers) -> Any:
    """q for one partition with falling parts, as a vector of one number."""
    values, *_ = _solve(chain, parts, partition_size(chain, parts, True).terms, numbers)
    return product(numbers, values[-1:], numbers.array([1]) / (np.array(parts) * repeats(parts)))


def repeats(parts: Sequence[int]) -> list[int]:
    """Number each part among its equals, from 1. The product is ∏ a_j!."""
    numbered: list[int] = []
    for place, part in enumerate(parts):
        numbered.append(numbered[-1] + 1 if place and parts[place - 1] == part else 1)
    return numbered


def symmetries(parts: Sequence[int]) -> int:
    """z, by which h is divided to give the partition's probability."""
    return math.prod(parts) * math.prod(repeats(parts))


def partition_count(n: int) -> float:
    """The number of partitions of n, which passes the range of floats before n = 80,000."""
    return float(flint.fmpz(n).partitions_p()) if n < 50_000 else math.inf


def partitions_of(n: int, largest: int) -> Iterator[tuple[int, ...]]:
    """Every partition of n with no part above the largest, from (n) down to (1, ..., 1)."""
    if n == 0:
        yield ()
    for first in range(min(n, largest), 0, -1):
        yield from ((first, *rest) for rest in partitions_of(n - first, first))


def all_partitions(chain: LineageChain, evaluation: Evaluation) -> dict[tuple[int, ...], Any]:
    """The probability of every partition of n, from (n) down to (1, ..., 1)."""
    n = chain.n
    listed = partition_count(n)
    states = listed * math.sqrt(n)
    terms = states * moves_a_state(chain, [n])
    held = states + listed * (_FLOATS_A_LISTED_PARTITION if evaluation.in_floats else 2)
    size = RecursionSize(held, terms, n, listed / 4, "kernel_term")
    partitions: list[tuple[int, ...]] = []

    def algorithm(numbers: Numbers) -> Any:
        values, heads, tails, starts = _solve(chain, [n // row for row in range(1, n + 1)], terms, numbers)
        endings = cache(
            lambda *kind: [(place, tail, symmetries(tail)) for place, tail in tails.of_size(*kind)][::-1]
        )
        places, divisors, partitions[:] = [], [], []
        for head, start in sorted(zip(heads.partitions(), starts.tolist(), strict=False), reverse=True):
            of_head = symmetries(head)
            for place, tail, of_tail in endings(len(head), n - sum(head)):
                partitions.append(head + tail)
                places.append(start + place)
                divisors.append(of_head * of_tail)
        return values[np.array(places)] / numbers.array(divisors)

    probabilities = evaluation.run(algorithm, chain, size)
    return dict(zip(partitions, probabilities, strict=True))
