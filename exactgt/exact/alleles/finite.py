"""Theorem 2 for any mutation matrix: one linear system for each number of lineages.

The part of the matrix that all parents share acts as in ``parent_independent``: it leads to the level below,
like a merger. Only the remainder stays in the system, which keeps it well conditioned at any rate.
"""

import math
from collections import deque
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.arithmetic.contexts import Rationals
from exactgt.arithmetic.logs import LogFloats
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation, RecursionSize
from exactgt.exact.alleles.levels import (
    Level,
    generator,
    level_size,
    levels,
    rough_level_size,
    series_length,
    solve_by_elimination,
    solve_by_relaxation,
    solve_by_series,
    solve_in_fractions,
    solve_in_symbols,
)
from exactgt.runtime.progress import progress

# An elimination holds the square of a level's states, which at this many is 300 MB.
_LARGEST_DENSE_LEVEL = 6000
# One turn of a Python loop around array operations takes as long as this many terms in floats.
_FLOAT_TERMS_A_STEP = 6000


class FiniteAlleles:
    """The recursion for an irreducible matrix. ``listed`` says that all results become Python objects."""

    def __init__(
        self,
        chain: LineageChain,
        matrix: MutationMatrix,
        evaluation: Evaluation,
        listed: bool = False,
        largest_dense_level: int = _LARGEST_DENSE_LEVEL,
    ) -> None:
        self.chain, self.matrix, self.evaluation, self.rate = chain, matrix, evaluation, chain.model.rate
        self.alleles, self.listed = len(matrix), listed
        self._largest_dense_level = largest_dense_level
        self._possible_changes = sum(p > 0 for row in matrix.remainder for p in row)

    def size(self) -> RecursionSize:
        """What any solver needs; ``whole_size`` adds the linear systems once this much is known to fit.

        In floats, a state of the top level also has ten entries of tables for each allele and 80 floats' room
        when it is listed, and building a state's tables costs about 37 terms for each allele.
        """
        n, d, reach = self.chain.n, self.alleles, self.chain.largest_merger
        top = rough_level_size(d, n)
        states = top * (n + d) / d
        floats = self.evaluation.in_floats  # Only beside floats do the tables of states count.
        held = d * min(states, reach * top) + top * (10 * d + 80 * self.listed) * floats
        degree = n if self.evaluation.arithmetic in ("float", "mp") else states / 4
        return RecursionSize(
            held, d * states * (3 + 37 * floats + min(reach, n / (d + 1))), degree, n * reach / 6
        )

    def whole_size(self, numbers: Numbers) -> tuple[RecursionSize, dict[int, tuple[float, float | None]]]:
        """The size with the linear systems, and the plan for each. Ask only if ``size`` fits."""
        base = self.size()
        plans = {m: self._plan(m, mutations, numbers) for m, mutations in self._mutations(numbers).items()}
        terms = sum(plan[0] for plan in plans.values())
        dense = max((level_size(self.alleles, m) ** 2 for m in plans if plans[m][1] is None), default=0)
        held = base.states + dense / (1 if self.evaluation.in_floats else 10 + base.degree)
        return RecursionSize(held, base.terms + terms, base.degree, base.steps), plans

    def solve(self, numbers: Numbers) -> tuple[np.ndarray, Any]:
        """The allele counts of every sample of size n, one in each column, and their probabilities."""
        chain, (size, plans) = self.chain, self.whole_size(numbers)
        self.evaluation.require(chain, size, numbers)
        terms = sum(plan[0] for plan in plans.values())

        jumps, rate = chain.jumps(numbers), numbers.number(self.rate)
        rates, below = self._changes(numbers) * rate, levels(self.alleles, chain.n)
        shared = numbers.array(self.matrix.shared) * rate
        level, values = next(below), numbers.array(self.matrix.stationary[::-1])
        # ``orders[j]`` lists the states by falling count of j, so a merger in j maps a level onto a prefix.
        orders = np.argsort(-level.counts, axis=1, kind="stable")
        earlier: deque[Any] = deque(maxlen=jumps.shape[1] - 2)
        with progress("allele recursion", terms) as advance:
            for m, above in enumerate(below, 2):
                earlier.appendleft(values[orders] * np.take_along_axis(level.counts, orders, axis=1))
                level, sums = above, numbers.zeros(orders.shape)
                for k, weighted in enumerate(earlier, 2):
                    sums[:, : weighted.shape[1]] += weighted * (jumps[m, k] / (m - k + 1))
                sums += values[orders] * (shared * m)[:, None]
                moved, inflow = np.take_along_axis(level.added, orders, axis=1), numbers.zeros(level.size)
                for allele, states in enumerate(moved):
                    inflow[states] += sums[allele]
                orders = np.hstack([moved, np.nonzero(level.counts == 0)[1].reshape(self.alleles, -1)])
                merging = jumps[m].sum() + shared.sum() * m
                values = self._solve_level(level, rates, merging, inflow, numbers, plans[m][1])
                advance(plans[m][0])
        return level.counts, values

    def _changes(self, numbers: Numbers) -> Any:
        changes = numbers.zeros((self.alleles, self.alleles))
        for i, row in enumerate(self.matrix.remainder):
            changes[i] = numbers.array(row)
        return changes

    def _mutations(self, numbers: Numbers) -> dict[int, float]:
        """For each level, a bound on the mean number of changes before a merger. Exact solvers need none."""
        sizes = np.arange(2, self.chain.n + 1)
        if numbers.name in ("rational", "symbolic"):
            return dict.fromkeys(sizes.tolist(), math.inf)
        logs = LogFloats()
        with np.errstate(all="ignore"):
            mutating = logs.number(self.rate) * sizes
            merging = self.chain.jumps(logs)[sizes].sum(axis=1) + mutating * logs.number(
                sum(self.matrix.shared)
            )
            means = np.exp((mutating * logs.number(max(map(sum, self.matrix.remainder))) / merging).log)
        return dict(zip(sizes.tolist(), means.tolist(), strict=True))

    def _plan(self, m: int, mutations: float, numbers: Numbers) -> tuple[float, float | None]:
        """The terms of the cheapest solver for a level, and the length of the series if that is it.

        The divisors say how much quicker the libraries' terms are than those of the recursion around them.
        """
        d, size = self.alleles, level_size(self.alleles, m)
        if numbers.name == "rational":
            return size**2 * (1 + size / 300) / 8, None
        if numbers.name == "symbolic":
            return size**2 * d * d, None
        length = series_length(mutations, d, numbers)
        if numbers.name == "mp":
            series, elimination = (
                length * (16 + size * d * d / 2),
                size * (16 + level_size(d - 1, m) ** 2 / 2),
            )
        else:
            step = _FLOAT_TERMS_A_STEP / (3 if numbers.name == "log" else 1)
            series = length * (step + size * (d + self._possible_changes * m / (m + d - 1)) / 2) / 2
            elimination = size * (2 * step + level_size(d - 1, m) ** 2 + size)
        return (
            (elimination, None)
            if size <= self._largest_dense_level and elimination < series
            else (series, length)
        )

    def _solve_level(
        self, level: Level, rates: Any, merging: Any, inflow: Any, numbers: Numbers, length: float | None
    ) -> Any:
        if length is not None:
            series = solve_by_series if numbers.name == "mp" else solve_by_relaxation
            return series(level, rates, merging, inflow, numbers, length)
        if numbers.name not in ("rational", "symbolic"):
            return solve_by_elimination(level, rates, merging, inflow, numbers)
        exact, rate = generator(level, self._changes(Rationals()), Rationals()), numbers.number(self.rate)
        if numbers.name == "rational":
            return solve_in_fractions(exact, rate, merging, inflow)
        return solve_in_symbols(level, exact, rates, rate, merging, inflow, numbers)
