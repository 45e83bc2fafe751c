"""Theorems 2 and 3 when the size changes. Each state's value is then a function of time.

Such a value costs dozens of numbers, so the states are few, and are simply listed with their moves.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from exactgt.arithmetic import Floats
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.curves import Curves, wide_numbers
from exactgt.coalescent.counting.evaluation import RecursionSize
from exactgt.coalescent.timing import TimeGrid
from exactgt.exact.alleles.filling import branches
from exactgt.exact.alleles.levels import rough_level_size, series_length
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.progress import progress

AlleleCounts = tuple[int, ...]

# The states of one task gather about 10 MB from the states before them, which stays in the cache.
_NUMBERS_AT_ONCE = 1e6
# Listing one move takes as long as this many turns of a loop around array operations.
_STEPS_A_MOVE = 0.015
# The series over changes of allele stops at this share of its sum, or at the precision of balls.
_FLOAT_BITS = 45


class Moves(NamedTuple):
    """The moves of one kind out of some states, in the order of those states."""

    owners: np.ndarray
    earlier: np.ndarray
    """The states that they lead to, as rows."""
    which: np.ndarray
    """The size of a merger, or the place of a mutation's chance in ``chances``."""
    ways: np.ndarray


class StateList:
    """All rows of counts up to these bounds and of at most n lineages, in order of their lineages."""

    def __init__(self, bounds: Sequence[int], n: int, falling: bool) -> None:
        # A trie: a prefix with one more count is numbered ``first_children[column][prefix] + count``.
        self._first_children, rows = [], np.zeros((1, 0), np.int32)
        for column, bound in enumerate(bounds):
            most = (n - rows.sum(axis=1)).clip(
                max=rows[:, -1].clip(max=bound) if falling and column else bound
            )
            owners, counts = branches(most + 1)
            self._first_children.append(np.flatnonzero(counts == 0))
            rows = np.column_stack([rows[owners], counts.astype(np.int32)])
        order = np.argsort(lineages := rows.sum(axis=1), kind="stable")
        self.rows, self._places = rows[order], np.argsort(order)
        self.starts = np.searchsorted(lineages[order], np.arange(n + 2))
        """Where the states with each number of lineages begin."""

    def places(self, rows: np.ndarray) -> np.ndarray:
        prefixes = np.zeros(len(rows), np.int64)
        for first_children, counts in zip(self._first_children, rows.T, strict=True):
            prefixes = first_children[prefixes] + counts
        return self._places[prefixes]


@dataclass
class AlleleStates:
    """The states from which some samples of one size can be reached."""

    chain: LineageChain
    """Its mutation rate is that of all the mutations in ``moves``, silent ones included."""
    samples: np.ndarray
    listing: Callable[[], StateList]
    moves: Callable[[np.ndarray], Sequence[Moves]]
    """The mergers, the mutations that remove a lineage from the sample, and any that change its allele."""
    chances: Sequence[Fraction]
    ancestors: Sequence[Fraction]
    """The value of a state with one lineage, by the column that holds it."""

    @cached_property
    def _listed(self) -> tuple[StateList, list[list[np.ndarray]]]:
        """The states, and for each number of lineages from 2 up a table of moves for each kind of event."""
        states, tables = self.listing(), []
        for level in np.split(states.rows, states.starts[2:-1])[1:]:
            check_deadline()
            tables.append([_padded(moves, states, len(level)) for moves in self.moves(level)])
        return states, tables

    def solve(self, grid: TimeGrid) -> Any:
        """The samples' values at the present."""
        (states, tables), numbers = self._listed, wide_numbers(grid)
        jumps, starts, values = self.chain.jumps(numbers), states.starts, Curves.zeros(grid, len(states.rows))
        mutating = numbers.array(self.chances) * numbers.number(self.chain.model.rate)
        negligible = numbers.number(Fraction(1, 2 ** getattr(numbers, "bits", _FLOAT_BITS)))
        roots = np.s_[starts[1] : starts[2]]
        values[roots] = Curves.constant(
            grid, numbers.array(self.ancestors)[states.rows[roots].argmax(axis=1)]
        )
        with progress("allele recursion", starts[-1]) as advance:
            for m, (mergers, losses, *changes) in enumerate(tables, 2):
                values, level = values.during(m), np.s_[starts[m] : starts[m + 1]]
                merging = jumps[m] / (m + 1 - np.arange(jumps.shape[1])).clip(1)
                merged = _inflow(values, mergers, merging, m).merging()
                total = term = (merged + _inflow(values, losses, mutating, m)).waited(m)
                while changes and np.logical_not(term.units <= total.units * negligible).any():
                    values[level] = term
                    term = _inflow(values, changes[0], mutating, m).waited(m)
                    total += term
                values[level] = total
                advance(starts[m + 1] - starts[m])
        return values[states.places(self.samples)].present()


def _padded(moves: Moves, states: StateList, owners: int) -> np.ndarray:
    """The earlier state's place, ``which`` and ``ways``, by move and owner. The padding has no ways."""
    _, number = branches(np.bincount(moves.owners))
    table = np.zeros((3, number.max(initial=-1) + 1, owners), np.int32)
    table[:, number, moves.owners] = states.places(moves.earlier), moves.which, moves.ways
    return table


def _inflow(values: Curves, table: np.ndarray, rates: Any, m: int) -> Curves:
    """What one kind of event brings to each state with m lineages."""
    _, moves, states = table.shape
    inflow = Curves.zeros(values.grid, states).during(m)
    each = math.ceil(_NUMBERS_AT_ONCE / max(moves, 1) / values.shapes.shape[-1])
    for first in range(0, states if moves else 0, each):
        check_deadline()
        places, which, ways = table[..., first : first + each]
        inflow[first : first + each] = (values[places] * (rates[which] * ways)).sum()
    return inflow


def size_in_time(
    chain: LineageChain, states: float, moves_a_state: float, repeats: float = 1
) -> RecursionSize:
    """The size at each point of time. A state's share of the operator ``wait`` is about ten terms.

    The tables of moves do not depend on time, and count as if they were spread over 32 points.
    """
    terms, steps = states * (moves_a_state + 10) * repeats, _STEPS_A_MOVE * states * moves_a_state
    return RecursionSize(states * (1.5 + moves_a_state / 32), terms, 1, steps + 60 * chain.n * repeats)


def _with_more(rows: np.ndarray, columns: np.ndarray, more: Any) -> np.ndarray:
    """Add to one column of each row, in place."""
    rows[np.arange(len(rows)), columns] += more
    return rows


def _mergers(rows: np.ndarray, owners: np.ndarray, columns: np.ndarray, reach: int) -> tuple[Any, ...]:
    """Every merger within these counts: the index of its count, the earlier state, and its size."""
    source, extra = branches(rows[owners, columns].clip(max=reach) - 1)
    return source, _with_more(rows[owners[source]], columns[source], -1 - extra), extra + 2


def partition_states(chain: LineageChain, partitions: Sequence[AlleleCounts]) -> AlleleStates:
    """Möhle's recursion for the values h of ``partitions.py``. A state is its parts, and then zeros."""
    width = max(map(len, partitions))
    samples = np.array([parts + (0,) * (width - len(parts)) for parts in partitions])

    def moves(rows: np.ndarray) -> list[Moves]:
        owners, columns = np.nonzero(np.diff(rows, append=0))  # The last of equal parts stands for them all.
        parts = rows[owners, columns]
        copies, lone = (rows[owners] == parts[:, None]).sum(axis=1), parts == 1
        source, merged, sizes = _mergers(rows, owners, columns, chain.largest_merger)
        lost = _with_more(rows[owners[lone]], columns[lone], -1)
        return [
            Moves(owners[source], -np.sort(-merged), sizes, (parts * copies)[source]),
            Moves(owners[lone], lost, np.zeros(len(lost), int), rows[0].sum() * copies[lone]),
        ]

    listing = partial(StateList, samples.max(axis=0), chain.n, falling=True)
    return AlleleStates(chain, samples, listing, moves, [Fraction(1)], [Fraction(1)])


def count_states(
    chain: LineageChain, samples: Sequence[AlleleCounts], matrix: MutationMatrix
) -> AlleleStates:
    """Equation (25), with the matrix split as in ``finite.py``."""
    shared, remainder = matrix.shares()
    parents, mutants = np.nonzero(np.array(remainder, bool))

    def moves(rows: np.ndarray) -> list[Moves]:
        owners, alleles = np.nonzero(rows)
        source, merged, sizes = _mergers(rows, owners, alleles, chain.largest_merger)
        mergers = Moves(owners[source], merged, sizes, rows[owners, alleles][source] - sizes + 1)
        owners, alleles = np.nonzero(rows * np.array(shared, bool))
        losses = Moves(owners, _with_more(rows[owners], alleles, -1), alleles, rows[owners].sum(axis=1))
        owners, change = np.nonzero(rows[:, mutants])
        changed = _with_more(_with_more(rows[owners], mutants[change], -1), parents[change], 1)
        changes = Moves(
            owners, changed, len(matrix) + change, changed[np.arange(len(owners)), parents[change]]
        )
        return [mergers, losses, changes] if len(parents) else [mergers, losses]

    bounds = [chain.n] * len(matrix) if len(parents) else np.max(samples, axis=0)
    return AlleleStates(
        chain.with_rate(chain.model.rate * matrix.effective_share),
        np.array(samples),
        partial(StateList, bounds, chain.n, falling=False),
        moves,
        [*shared, *(remainder[parent][mutant] for parent, mutant in zip(parents, mutants, strict=True))],
        matrix.stationary,
    )


def count_states_size(
    chain: LineageChain, matrix: MutationMatrix, sample: AlleleCounts | None = None
) -> RecursionSize:
    """The size of ``count_states`` for one sample, or for all of them."""
    n, alleles, fastest = chain.n, len(matrix), float(max(map(sum, matrix.remainder)))
    mergers = min(n / 2, alleles * chain.largest_merger)
    if sample and not fastest:
        return size_in_time(chain, math.prod(count + 1.0 for count in sample), mergers + alleles)
    states = rough_level_size(alleles + 1, n)
    # The series is longest where mergers are slowest. Take a pair of lineages in the largest epoch.
    rate, slowest = float(chain.model.rate), chain.model.sizes.pieces.speeds.min() * chain.pair_rate(Floats())
    length = series_length(
        2 * rate * fastest / (slowest + 2 * rate * float(sum(matrix.shared))), alleles, Floats()
    )
    return size_in_time(chain, states, mergers / length + alleles**2, length / 2 if fastest else 1)
