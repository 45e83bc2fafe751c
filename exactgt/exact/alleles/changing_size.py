"""Theorems 2 and 3 when the size changes. Each state's value is then a function of time.

Such a value costs hundreds of numbers, so the states are few, and are simply listed with their moves.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactgt.arithmetic import Floats
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.curves import Curves, wide_numbers
from exactgt.coalescent.counting.evaluation import RecursionSize
from exactgt.coalescent.timing import TimeGrid
from exactgt.exact.alleles.levels import series_length
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.progress import progress

Counts = tuple[int, ...]
MERGER, LOSS, CHANGE = range(3)
"""A mutation either removes its lineage from the sample, or changes its allele."""

# The states of one task gather about 10 MB from the states before them, which stays in the cache.
_NUMBERS_AT_ONCE = 1e6
# Listing one move in Python takes as long as this many turns of a loop around array operations.
_STEPS_A_MOVE = 0.1
# The series over changes of allele stops at this share of its sum, or at the precision of balls.
_FLOAT_BITS = 45


class Move(NamedTuple):
    event: int
    earlier: Counts
    which: int
    """The size of a merger, or the place of a mutation's chance in ``chances``."""
    ways: int


@dataclass
class AlleleStates:
    """The states from which some samples of one size can be reached."""

    chain: LineageChain
    """Its mutation rate is that of all the mutations in ``moves``, silent ones included."""
    samples: Sequence[Counts]
    moves: Callable[[Counts], Iterable[Move]]
    chances: Sequence[Fraction]
    of_ancestor: Callable[[Counts], Fraction]
    """The value of a state with one lineage."""

    @cached_property
    def _levels(self) -> list[tuple[list[Counts], list[np.ndarray]]]:
        """For each number of lineages from n down, its states, and a table of moves for each event.

        A table is indexed by field, move and state, and is padded with moves that have no ways. Its fields
        are the lineages of the earlier state, its place among theirs, ``which`` and ``ways``.
        """
        places: list[dict[Counts, int]] = [{} for _ in range(self.chain.n)]
        places.append({sample: place for place, sample in enumerate(self.samples)})
        levels = []
        for m in range(self.chain.n, 0, -1):
            states, rows = list(places[m]), [list[tuple[int, ...]]() for _ in range(3)]
            for place, state in enumerate(states if m > 1 else ()):
                check_deadline()
                counts = [0, 0, 0]
                for event, earlier, which, ways in self.moves(state):
                    size = m - (which - 1, 1, 0)[event]
                    if event == CHANGE and earlier not in places[m]:
                        states.append(earlier)
                    source = places[size].setdefault(earlier, len(places[size]))
                    rows[event].append((counts[event], place, size, source, which, ways))
                    counts[event] += 1
            levels.append((states, [_padded(listed, len(states)) for listed in rows]))
        return levels

    def solve(self, grid: TimeGrid) -> Any:
        """The samples' values at the present."""
        numbers, levels = wide_numbers(grid), self._levels[::-1]
        starts = np.cumsum([0, 0, *(len(states) for states, _ in levels)])
        jumps, values = self.chain.jumps(numbers), Curves.zeros(grid, starts[-1])
        mutating = numbers.array(self.chances) * numbers.number(self.chain.model.rate)
        values[: starts[2]] = Curves.constant(grid, numbers.array(map(self.of_ancestor, levels[0][0])))
        with progress("allele recursion", starts[-1]) as advance:
            for m, (states, (mergers, losses, changes)) in enumerate(levels[1:], 2):
                merging = jumps[m] / (m + 1 - np.arange(jumps.shape[1])).clip(1)
                inflow = _inflow(values, starts, mergers, merging).merging() + _inflow(
                    values, starts, losses, mutating
                )
                total = term = inflow.waited(m)
                negligible = numbers.number(Fraction(1, 2 ** getattr(numbers, "bits", _FLOAT_BITS)))
                while changes.size:
                    term = _inflow(term, 0 * starts, changes, mutating).waited(m)
                    total += term
                    if not np.logical_not(term.units <= total.units * negligible).any():
                        break
                values[starts[m] : starts[m + 1]] = total
                advance(len(states))
        return values[starts[-2] : starts[-2] + len(self.samples)].present()


def _padded(rows: list[tuple[int, ...]], states: int) -> np.ndarray:
    move, state, *fields = np.array(rows, np.int32).reshape(-1, 6).T
    table = np.zeros((4, move.max(initial=-1) + 1, states), np.int32)
    table[:, move, state] = fields
    return table


def _inflow(values: Curves, starts: np.ndarray, table: np.ndarray, rates: Any) -> Curves:
    sizes, places, which, ways = table
    moves, states = ways.shape
    inflow, each = (
        Curves.zeros(values.grid, states),
        math.ceil(_NUMBERS_AT_ONCE / max(moves, 1) / values.shapes.shape[-1]),
    )
    for first in range(0, states if moves else 0, each):
        check_deadline()
        some = np.s_[:, first : first + each]
        inflow[some[1]] = (
            values[starts[sizes[some]] + places[some]] * (rates[which[some]] * ways[some])
        ).sum()
    return inflow


def size_in_time(
    chain: LineageChain, states: float, moves_a_state: float, repeats: float = 1
) -> RecursionSize:
    """The size at each point of time. A state's share of the operator ``wait`` is about ten terms."""
    terms = states * (moves_a_state + 10) * repeats
    return RecursionSize(
        states * 1.5, terms, 1, _STEPS_A_MOVE * states * moves_a_state + 30 * chain.n * repeats
    )


def partition_states(chain: LineageChain, partitions: Sequence[Counts]) -> AlleleStates:
    """Möhle's recursion for the values h of ``partitions.py``."""
    reach = chain.largest_merger

    def moves(parts: Counts) -> Iterator[Move]:
        for part, copies in Counter(parts).items():
            place = parts.index(part)
            others = parts[:place] + parts[place + 1 :]
            if part == 1:
                yield Move(LOSS, others, 0, sum(parts) * copies)
            for k in range(2, min(part, reach) + 1):
                yield Move(MERGER, tuple(sorted((*others, part - k + 1), reverse=True)), k, part * copies)

    return AlleleStates(chain, partitions, moves, [Fraction(1)], lambda _: Fraction(1))


def count_states(chain: LineageChain, samples: Sequence[Counts], matrix: MutationMatrix) -> AlleleStates:
    """Equation (25), with the matrix split as in ``finite.py``."""
    alleles, reach, (shared, rows) = len(matrix), chain.largest_merger, matrix.shares()
    changes = [(parent, mutant, p) for parent, row in enumerate(rows) for mutant, p in enumerate(row) if p]

    def with_more(counts: Counts, allele: int, more: int) -> Counts:
        return (*counts[:allele], counts[allele] + more, *counts[allele + 1 :])

    def moves(counts: Counts) -> Iterator[Move]:
        for allele, count in enumerate(counts):
            if count and matrix.shared[allele]:
                yield Move(LOSS, with_more(counts, allele, -1), allele, sum(counts))
            for k in range(2, min(count, reach) + 1):
                yield Move(MERGER, with_more(counts, allele, 1 - k), k, count - k + 1)
        for which, (parent, mutant, _) in enumerate(changes, alleles):
            if counts[mutant]:
                earlier = with_more(with_more(counts, mutant, -1), parent, 1)
                yield Move(CHANGE, earlier, which, earlier[parent])

    chances = [*shared, *(change[2] for change in changes)]
    scaled = chain.with_rate(chain.model.rate * matrix.effective_share)
    return AlleleStates(scaled, samples, moves, chances, lambda counts: matrix.stationary[counts.index(1)])


def count_states_size(
    chain: LineageChain, matrix: MutationMatrix, sample: Counts | None = None
) -> RecursionSize:
    """The size of ``count_states`` for one sample, or for all of them."""
    n, alleles, fastest = chain.n, len(matrix), float(max(map(sum, matrix.remainder)))
    mergers = min(n / 2, alleles * chain.largest_merger)
    if sample and not fastest:
        return size_in_time(chain, math.prod(count + 1.0 for count in sample), mergers + alleles)
    states = math.exp(min(math.lgamma(n + alleles + 1) - math.lgamma(n + 1) - math.lgamma(alleles + 1), 600))
    # The series is longest where mergers are slowest. Take a pair of lineages in the largest epoch.
    rate, slowest = float(chain.model.rate), chain.model.sizes.pieces.speeds.min() * chain.pair_rate(Floats())
    length = series_length(
        2 * rate * fastest / (slowest + 2 * rate * float(sum(matrix.shared))), alleles, Floats()
    )
    return size_in_time(chain, states, mergers / length + alleles**2, length / 2 if fastest else 1)
