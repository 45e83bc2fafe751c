"""The mutation matrix of the finite-alleles model."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import flint
import numpy as np

from exactgt.arithmetic import as_parameter
from exactgt.errors import InputError

# The stationary distribution is found in fractions before any cost is known, in time cubic in the alleles.
MAX_ALLELES = 200
# Rows that miss 1 by no more than this were rounded when they were saved, and are rescaled.
_ROUNDING = Fraction(1, 10**8)


class RowError(InputError):
    """A fault in one row. ``row`` counts from 0, so that a reader can name the line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"row {self.row + 1} of the mutation matrix {self.cause}"


@dataclass(frozen=True)
class MutationMatrix:
    """A stochastic matrix with one stationary distribution. A mutation turns i into j with chance rows[i][j].

    >>> MutationMatrix.of([[0, 1], ["1/2", 0.5]]).stationary
    (Fraction(1, 3), Fraction(2, 3))
    """

    rows: tuple[tuple[Fraction, ...], ...]

    @classmethod
    def of(cls, matrix: Any) -> "MutationMatrix":
        """Check rows of numbers, fractions or their text."""
        if isinstance(matrix, cls):
            return matrix
        try:
            rows = [list(row) for row in (matrix.tolist() if hasattr(matrix, "tolist") else matrix)]
        except TypeError:
            rows = []
        if not rows or isinstance(matrix, str):
            raise InputError("a mutation matrix is a list of rows; read a file with read_mutation_matrix")
        if len(rows) > MAX_ALLELES:
            raise InputError(f"the mutation matrix has {len(rows):,} rows, and the limit is {MAX_ALLELES}")
        for index, row in enumerate(rows):
            if len(row) != len(rows):
                raise RowError(
                    index,
                    f"has {len(row)} entries, but the matrix has {len(rows)} rows and must be square",
                )
        entries = [_entries(index, row) for index, row in enumerate(rows)]
        for index, total in enumerate(totals := [sum(row, Fraction()) for row in entries]):
            if abs(total - 1) > _ROUNDING:
                hint = "; write rounded entries as fractions, such as 1/3" if abs(total - 1) < 0.02 else ""
                if all(abs(sum(column) - 1) <= _ROUNDING for column in zip(*entries, strict=True)):
                    hint = "; the columns do, so the matrix may be transposed"
                raise RowError(index, f"sums to {float(total):.10g}, but rows must sum to 1{hint}")
        return cls(tuple(tuple(p / total for p in row) for row, total in zip(entries, totals, strict=True)))

    def __post_init__(self) -> None:
        if len(self._closed_classes) > 1:
            first, second = (", ".join(str(i + 1) for i in group) for group in self._closed_classes[:2])
            raise InputError(
                "the mutation matrix has no unique stationary distribution: "
                f"mutations never leave the alleles {{{first}}}, nor the alleles {{{second}}}"
            )

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _closed_classes(self) -> list[tuple[int, ...]]:
        reaches = np.eye(len(self), dtype=bool) | np.array([[p > 0 for p in row] for row in self.rows])
        for via in range(len(self)):
            reaches |= np.outer(reaches[:, via], reaches[via])
        closed = reaches[(reaches <= reaches.T).all(axis=1)]
        return sorted({tuple(np.flatnonzero(row).tolist()) for row in closed})

    @property
    def recurrent(self) -> tuple[int, ...]:
        """The alleles with a positive stationary frequency. No sample holds any other."""
        return self._closed_classes[0]

    def without_transients(self) -> "MutationMatrix":
        return MutationMatrix(tuple(tuple(self.rows[i][j] for j in self.recurrent) for i in self.recurrent))

    @cached_property
    def stationary(self) -> tuple[Fraction, ...]:
        """μ, the solution of μ (I − P + all ones) = all ones."""
        system = [[1 + (i == j) - p for j, p in enumerate(row)] for i, row in enumerate(self.rows)]
        exact = flint.fmpq_mat([[flint.fmpq(p.numerator, p.denominator) for p in row] for row in system])
        solution = exact.transpose().solve(flint.fmpq_mat([[1]] * len(self)))
        return tuple(Fraction(int(p.p), int(p.q)) for p in solution.entries())

    @cached_property
    def shared(self) -> tuple[Fraction, ...]:
        """For each allele, the chance of mutating into it that every other parent has at least."""
        columns = enumerate(zip(*self.rows, strict=True))
        return tuple(min(column[:j] + column[j + 1 :], default=Fraction()) for j, column in columns)

    @cached_property
    def remainder(self) -> tuple[tuple[Fraction, ...], ...]:
        """The matrix less ``shared``. Its diagonal is zero, since silent mutations change nothing."""
        return tuple(
            tuple((p - self.shared[j]) * (i != j) for j, p in enumerate(row))
            for i, row in enumerate(self.rows)
        )

    @property
    def _fastest_change(self) -> Fraction:
        return max(sum(row, Fraction()) for row in self.remainder)

    @cached_property
    def effective_share(self) -> Fraction:
        """The share of the mutation rate that ``shares`` divides up. The other mutations are all silent."""
        return sum(self.shared, Fraction()) + self._fastest_change

    def shares(self) -> tuple[list[Fraction], list[list[Fraction]]]:
        """``shared`` and ``remainder`` as parts of ``effective_share``.

        Silent mutations on the diagonal bring every row of the remainder up to the largest one's sum, so that
        the total rate depends on the number of lineages alone.
        """
        total, fastest = self.effective_share or Fraction(1), self._fastest_change
        changes = [
            [(fastest - sum(row) if i == j else p) / total for j, p in enumerate(row)]
            for i, row in enumerate(self.remainder)
        ]
        return [p / total for p in self.shared], changes

    @property
    def parent_independent_scale(self) -> Fraction | None:
        """The c for which the matrix acts as parent-independent mutation at rate c r, if there is one."""
        return None if any(map(any, self.remainder)) else sum(self.shared, Fraction())


def _entries(index: int, row: list[Any]) -> list[Fraction]:
    entries = []
    for column, cell in enumerate(row, 1):
        try:
            entry = as_parameter(cell, f"column {column}")
        except InputError as error:
            raise RowError(index, f"has a bad entry: {error}") from None
        if not isinstance(entry, Fraction) or entry < 0:
            raise RowError(
                index, f"has {cell} in column {column}; entries are fractions or decimals from 0 to 1"
            )
        entries.append(entry)
    return entries
