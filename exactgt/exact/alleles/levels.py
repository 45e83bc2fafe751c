"""The allele counts of m lineages, and the linear system that (25) sets among them.

With q the total merger rate, the system is  (q + leaving) p − arriving(p) = b,  where b comes from fewer
lineages. It is solved by a series, by an elimination, or by exact linear algebra.
"""

import math
from collections.abc import Iterator
from typing import Any

import flint
import numpy as np

from exactgt.arithmetic import Balls, Numbers
from exactgt.arithmetic.logs import LogFloats, held_as
from exactgt.exact.alleles.filling import branches, plus, times
from exactgt.runtime.costs import Work
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.jit import kernel, worth_compiling

_UNDERFLOW = 1e-300  # Subnormal terms may never shrink.
_FLOAT_BITS = 60  # A series in floats is summed a little past their 53 bits.


class Level:
    """``counts[j]`` is the number of copies of allele j in each state.

    The order of the states does not change when a copy of one allele is added to all. So ``added[j]``,
    the states that hold allele j, lines up with the states of the level below. ``removed[j]`` is its
    inverse, and −1 where a state lacks the allele.
    """

    def __init__(self, counts: np.ndarray) -> None:
        self.counts, self.size = counts, counts.shape[1]
        held = counts > 0
        self.added = np.stack([np.flatnonzero(row) for row in held])
        # A last column of weight zero stands in where a state lacks the allele.
        self._sources = np.pad(self.added, ((0, 0), (0, 1)))
        self._copies = np.pad(counts[held].reshape(self.added.shape), ((0, 0), (0, 1)))
        self.removed = np.where(held, np.cumsum(held, axis=1) - 1, -1)

    def leaving(self, rates: Any) -> Any:
        """The rate at which mutations change each state. ``rates[i, j]`` is r P_ij off the diagonal."""
        return (rates.sum(axis=1)[:, None] * self.counts).sum(axis=0)

    def arriving(self, values: Any, rates: Any) -> Any:
        flows = rates.T @ (values[self._sources] * self._copies)
        total = flows[0][self.removed[0]]
        for allele in range(1, len(flows)):
            total += flows[allele][self.removed[allele]]
        return total

    def transitions(self, rates: Any, numbers: Numbers) -> Any:
        """The dense matrix of the rates from state to state."""
        matrix = numbers.zeros((self.size, self.size))
        for allele, sources in enumerate(self.added):
            matrix[sources, self.added] = rates[allele][:, None] * self._copies[allele, :-1]
        return matrix


def level_size(alleles: int, m: int) -> int:
    return math.comb(m + alleles - 1, m)


def rough_level_size(alleles: int, m: int) -> float:
    """The same as a float for forecasts, capped where sums and products of a few could overflow."""
    return float(min(level_size(alleles, m), 10**200))


def levels(alleles: int, n: int) -> Iterator[Level]:
    """The levels m = 1, ..., n. But for the last allele, each is the beginning of the next."""
    sums = np.arange(n + 1)[None]  # Row i holds the copies of alleles 0 to i.
    for _ in range(alleles - 2):
        owners, smaller = branches(sums[0] + 1)
        sums = np.vstack([smaller, sums[:, owners]])
    for m in range(1, n + 1):
        yield Level(np.diff(sums[: alleles - 1, : level_size(alleles, m)], axis=0, prepend=0, append=m))


def series_length(mutations: float, alleles: int, numbers: Numbers) -> float:
    """The terms that the series needs, given a bound on the mean number of mutations before a merger."""
    bits = numbers.bits if isinstance(numbers, Balls) else _FLOAT_BITS
    return alleles + bits * math.log(2) / math.log1p(1 / min(max(mutations, 1e-300), 1e300))


def solve_by_series(
    level: Level, rates: Any, merging: Any, inflow: Any, balls: Numbers, length: float
) -> Any:
    """Sum over the number of mutations before the merger, and widen the balls by a bound on the rest."""
    holding = balls.array([1]) / (level.leaving(rates) + merging)
    total = term = inflow * holding
    for _ in range(math.ceil(length)):
        term = level.arriving(term, rates) * holding
        total = total + term
    # The rest solves the same system for what arrives next, and summing its equations bounds it.
    return total + flint.arb(0, (level.arriving(term, rates).sum() / merging).abs_upper())


@kernel()
def _relax(
    logs: bool | None,
    term: np.ndarray,
    inflow: np.ndarray,
    holding: np.ndarray,
    weights: np.ndarray,
    parents: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    added: np.ndarray,
    removed: np.ndarray,
) -> None:
    """``weights[change, c]`` is the rate of a change that leaves c copies of its parent, listed by mutant."""
    for state in range(len(term)):
        total = inflow[state]
        for mutant in range(len(removed)):
            below = removed[mutant, state]
            if below >= 0:
                for change in range(starts[mutant], starts[mutant + 1]):
                    parent = parents[change]
                    weight = weights[change, np.uint64(counts[parent, state])]
                    source = term[np.uint64(added[parent, np.uint64(below)])]
                    total = plus(total, times(weight, source, logs), logs)
        term[state] = times(total, holding[state], logs)


def solve_by_relaxation(
    level: Level, rates: Any, merging: Any, inflow: Any, numbers: Numbers, length: float
) -> Any:
    """The series in floats, with the terms of Gauss and Seidel: each holds every path to later states."""
    holding = numbers.array([1]) / (level.leaving(rates) + merging)
    mutants, parents = np.array(np.nonzero(~(rates.T <= 0)), np.uint64)
    weights = rates[parents, mutants][:, None] * np.arange(1, level.counts.max() + 2)
    starts = np.searchsorted(mutants, np.arange(len(rates) + 1)).astype(np.uint64)
    interpreted = Work(interpreted_allele_term=length * level.size * len(parents))
    run = _relax.compiled if worth_compiling(interpreted.seconds) else _relax.interpreted
    tables = parents, starts, level.counts, level.added, level.removed
    logs, floor = (True, 0.0) if isinstance(numbers, LogFloats) else (None, _UNDERFLOW)
    term, total, nothing = (numbers.zeros(level.size) for _ in range(3))
    while True:
        check_deadline()
        run(logs, *map(held_as, (term, inflow, holding, weights)), *tables)
        total, inflow = total + term, nothing
        if (term <= total * (1e-15 / length) + floor).all() or not np.isfinite(held_as(total).max()):
            return total


def solve_by_elimination(level: Level, rates: Any, merging: Any, inflow: Any, numbers: Numbers) -> Any:
    """Remove states one by one within the band, with pivots that are sums (Grassmann, Taksar and Heyman)."""
    matrix, band = level.transitions(rates, numbers), int(np.ptp(level.added, axis=0).max())
    exits = numbers.zeros(level.size) + merging
    for state in range(level.size - 1, -1, -1):
        near = slice(max(state - band, 0), state)
        pivot = exits[state] + matrix[state, near].sum()
        inflow[state], entering = inflow[state] / pivot, matrix[near, state] / pivot
        matrix[near, near] += entering[:, None] * matrix[state, near]
        exits[near] += entering * exits[state]
        inflow[near] += matrix[state, near] * inflow[state]
        matrix[near, state] = entering
    for state in range(1, level.size):
        near = slice(max(state - band, 0), state)
        inflow[state] += (inflow[near] * matrix[near, state]).sum()
    return inflow


def generator(level: Level, changes: Any, rationals: Numbers) -> Any:
    """The matrix of ``arriving − leaving`` at r = 1, in flint's fractions."""
    matrix = level.transitions(changes, rationals).T
    np.fill_diagonal(matrix, -level.leaving(changes))
    return flint.fmpq_mat(matrix.tolist())


def solve_in_fractions(generator: Any, rate: Any, merging: Any, inflow: np.ndarray) -> np.ndarray:
    system = generator * -rate
    for state in range(len(inflow)):
        system[state, state] += merging
    return np.array(system.solve(flint.fmpq_mat(len(inflow), 1, inflow.tolist())).entries(), object)


def solve_in_symbols(
    level: Level, generator: Any, rates: Any, rate: Any, merging: Any, inflow: Any, numbers: Numbers
) -> Any:
    """Invert q − r K through the minimal polynomial of K, by Horner's rule, with a single division."""
    leaving, total, horner = level.leaving(rates), numbers.zeros(level.size), numbers.number(1)
    for power, coefficient in enumerate(generator.minpoly().coeffs()[-2::-1], 1):
        total = level.arriving(total, rates) - leaving * total + inflow * horner
        horner = horner * merging + rate**power * int(coefficient.p) / int(coefficient.q)
    return total * (1 / horner)
