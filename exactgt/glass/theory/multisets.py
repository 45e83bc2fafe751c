"""Numbering the ways to share interchangeable loci among types."""

import math
from functools import cached_property
from typing import Any

import numpy as np


def multiset_count(types: int, loci: int) -> int:
    return math.comb(loci + types - 1, loci)


class Multisets:
    """The multisets of ``loci`` types, each seen as one chosen locus and the multiset of the others.

    ``others[m, t]`` counts the loci of type t in the m-th multiset of one locus fewer, and ``plus[m, t]``
    numbers that multiset with one more of type t. A change at one locus is then a move along a row.

    >>> Multisets(types=2, loci=2).plus.tolist()
    [[1, 0], [2, 1]]
    """

    def __init__(self, types: int, loci: int) -> None:
        self.types, self.loci, self.size = types, loci, multiset_count(types, loci)
        # Stars and bars: with q loci of types up to t, bar t adds C(q + t, t + 1) to the multiset's number.
        self._steps = np.empty((types - 1, loci + 1 if types > 1 else 0), np.int64)
        for bar in range(types - 1):
            self._steps[bar] = np.cumsum(self._steps[bar - 1]) if bar else np.arange(loci + 1)
        left = np.arange(multiset_count(types, loci - 1))
        running = np.full((len(left), types), loci - 1)
        for bar in reversed(range(types - 1)):
            running[:, bar] = np.searchsorted(self._steps[bar], left, "right") - 1
            left -= self._steps[bar, running[:, bar]]
        self.others = np.diff(running, prepend=0)

    def _contributions(self, others: np.ndarray, extra: int) -> np.ndarray:
        return self._steps[np.arange(self.types - 1), others[:, :-1].cumsum(axis=1) + extra]

    @cached_property
    def plus(self) -> np.ndarray:
        without, including = (self._contributions(self.others, extra) for extra in (0, 1))
        changes = np.column_stack([including.sum(axis=1), without - including])
        return changes.cumsum(axis=1)

    def rows_in(self, target: "Multisets", new_types: np.ndarray) -> np.ndarray:
        """The row of ``target`` that each row becomes when every type t is renamed ``new_types[t]``."""
        renamed = np.zeros((target.types, len(self.others)), np.int64)
        for old, new in enumerate(new_types):
            renamed[new] += self.others[:, old]
        return target._contributions(renamed.T, 0).sum(axis=1)

    def renamed(self, target: "Multisets", new_types: np.ndarray) -> np.ndarray:
        """The number in ``target`` of each multiset, after the same renaming."""
        rows, types = self._one_view
        return target.plus[self.rows_in(target, new_types)[rows], new_types[types]]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each multiset, the sum over its loci of a value that depends on the type."""
        rows, types = self._one_view
        return (self.others @ values)[rows] + values[types]

    def log_orderings(self, log_factorials: np.ndarray) -> Any:
        """The log of the number of ways to deal each multiset to numbered loci."""
        rows, types = self._one_view
        count = self.others[rows, types]
        repeats = (
            log_factorials[self.others].sum(axis=1)[rows] + log_factorials[count + 1] - log_factorials[count]
        )
        return log_factorials[self.loci] - repeats

    @cached_property
    def _one_view(self) -> tuple[np.ndarray, np.ndarray]:
        """For each multiset, one row and type at which ``plus`` holds it."""
        places = np.empty(self.size, np.int64)
        places[self.plus.ravel()] = np.arange(self.plus.size)
        return np.divmod(places, self.types)
