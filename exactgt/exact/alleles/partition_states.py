"""The partitions that fit inside a given one, laid out for Möhle's recursion.

A partition is a head (its parts above ``SMALL``) and a tail (the others). The tails that go with a head
depend only on how many parts it has, and on its size through a cutoff. So each head owns one row of values,
with the tails in order of size, and a step of the head is an operation on whole rows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from exactgt.exact.alleles.filling import branches

SMALL = 3
"""Parts up to this size belong to the tail. A larger value makes longer rows, but more steps within each."""


class Heads(NamedTuple):
    """A trie in breadth-first order. Appending the part j to a head leads to ``children[head] + j``."""

    parents: np.ndarray
    last_parts: np.ndarray
    children: np.ndarray
    sizes: np.ndarray
    lengths: np.ndarray

    @classmethod
    def within(cls, shape: Sequence[int], n: int) -> "Heads":
        parents, parts, sizes, children = [np.array([0])], [np.array([n])], [np.array([0])], []
        numbered = 1
        for bound in [*(part for part in shape if part > SMALL), 0]:
            choices = (np.minimum(np.minimum(parts[-1], bound), n - sizes[-1]) - SMALL).clip(0)
            (owners, chosen), firsts = branches(choices), np.cumsum(choices) - choices
            children.append(numbered + firsts - SMALL - 1)
            parents.append(numbered - len(choices) + owners)
            parts.append(chosen + SMALL + 1)
            sizes.append(sizes[-1][owners] + parts[-1])
            numbered += len(owners)
        lengths = [np.full(len(level), length) for length, level in enumerate(parts)]
        return cls(*(np.concatenate(column) for column in (parents, parts, children, sizes, lengths)))

    def partitions(self) -> list[tuple[int, ...]]:
        found: list[tuple[int, ...]] = [()]
        for parent, part in zip(self.parents[1:].tolist(), self.last_parts[1:].tolist(), strict=True):
            found.append((*found[parent], part))
        return found


class Tails(NamedTuple):
    """The lists of tails for heads of length 0, 1, ..., end to end. Row j − 1 of a table is about parts j.

    Tables hold places within one list, which mean nothing where there is no such tail.
    """

    starts: np.ndarray
    sizes: np.ndarray
    copies: np.ndarray
    without: np.ndarray
    """The tail with one part j fewer."""
    with_added: np.ndarray
    """The tail with one part j more."""
    with_demoted: np.ndarray
    """The same, in the list for a head with one part fewer."""

    @classmethod
    def within(cls, shape: Sequence[int], n: int, longest_head: int) -> "Tails":
        parts = np.arange(1, SMALL + 1)
        at_least = [sum(part >= j for part in shape) for j in range(1, SMALL + 1)]
        # A tail's key rises with its size, and is a sum over its parts.
        digits = np.cumprod([1, *(np.array(at_least[1:]) + 2)])
        keys_of_parts = parts * digits[-1] + np.append(0, digits[:-1])
        lists, shorter = [], np.zeros(1, np.int64)
        for length in range(longest_head + 1):
            copies = _small_parts([count - length for count in at_least], n)
            copies = copies[:, np.argsort(keys_of_parts @ copies)]
            keys = keys_of_parts @ copies
            searches = ((keys, -1), (keys, 1), (shorter, 1))
            places = (
                np.searchsorted(among, keys + sign * keys_of_parts[:, None]) for among, sign in searches
            )
            lists.append((parts @ copies, copies, *places))
            shorter = keys
        starts = np.cumsum([0, *(len(tables[0]) for tables in lists)])
        return cls(
            starts,
            *(
                np.concatenate(table, axis=-1).astype(np.int32, order="C")
                for table in zip(*lists, strict=True)
            ),
        )

    def of_size(self, head_length: int, size: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each such tail's place in its list, and its parts."""
        start, stop = self.starts[head_length : head_length + 2]
        for place in np.flatnonzero(self.sizes[start:stop] == size).tolist():
            copies = self.copies[::-1, start + place]
            yield place, tuple(np.repeat(np.arange(SMALL, 0, -1), copies).tolist())


def _small_parts(at_least: list[int], n: int) -> np.ndarray:
    """The numbers of parts 1, ..., SMALL in each tail of size <= n with at most at_least[j−1] parts >= j."""
    copies = np.zeros((0, 1), np.int64)
    for part in range(SMALL, 0, -1):
        size = np.arange(part + 1, SMALL + 1) @ copies
        choices = np.minimum(at_least[part - 1] - copies.sum(axis=0), (n - size) // part) + 1
        owners, chosen = branches(choices)
        copies = np.vstack([chosen, copies[:, owners]])
    return copies


def row_starts(heads: Heads, tails: Tails, n: int) -> np.ndarray:
    """Where each head's row begins, followed by the number of states."""
    keys = np.repeat(np.arange(len(tails.starts) - 1), np.diff(tails.starts)) * (n + 1) + tails.sizes
    ends = np.searchsorted(keys, heads.lengths * (n + 1) + n - heads.sizes, side="right")
    return np.append(0, np.cumsum(ends - tails.starts[heads.lengths]))


def count_within(shape: Sequence[int]) -> float:
    """The number of partitions that fit inside this one."""
    ways = np.ones(1)  # The ways to fill the later rows, by the largest value that they may take.
    with np.errstate(over="ignore"):
        for part in reversed(shape):
            ways = np.cumsum(np.append(ways, np.full(part + 1 - len(ways), ways[-1])))
    return float(ways[-1])
