"""The distinct sequences of a sample at its variable sites, in an order that depends on the data alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactgt.alignment.sequences import ALLELES, ANY

# Reversing the four bits swaps A with T and C with G, in ambiguity codes too.
_COMPLEMENT = bytes(int(f"{code & ANY:04b}"[::-1], 2) for code in range(256))


@dataclass(frozen=True)
class Haplotypes:
    """Whatever the order of a file's rows, and whichever strand it spells, ``calls`` is the same array.

    Every choice that is made from it, ties and seeded random choices included, is therefore the same too.
    """

    calls: np.ndarray
    """For each haplotype and site, the set of alleles that the call allows."""
    columns: np.ndarray
    """For each site, its column in the alignment."""
    is_reversed: bool
    """Whether the calls are the reverse complement of the file's."""
    of_row: np.ndarray
    """For each row of the alignment, its haplotype."""
    row_counts: np.ndarray
    ancestor: int | None
    """The haplotype that is the known ancestor. It has a count of 0."""

    @classmethod
    def of(
        cls, calls: np.ndarray, counts: np.ndarray, columns: np.ndarray, root: np.ndarray | None = None
    ) -> "Haplotypes":
        """Join equal rows, and sort them on the strand on which the sorted rows come first."""
        rows = [row.tobytes() for row in calls]
        totals = dict.fromkeys(rows, 0)
        for row, count in zip(rows, counts.tolist(), strict=True):
            totals[row] += count
        entries = [(-count, row) for row, count in totals.items()]
        entries += [] if root is None else [(0, root.tobytes())]
        forward = sorted((count, row, row) for count, row in entries)
        reverse = sorted((count, row[::-1].translate(_COMPLEMENT), row) for count, row in entries)
        is_reversed = [entry[:2] for entry in reverse] < [entry[:2] for entry in forward]
        spelled = reverse if is_reversed else forward
        place = {row: index for index, (count, _, row) in enumerate(spelled) if count}
        return cls(
            np.array([np.frombuffer(row, np.uint8) for _, row, _ in spelled]),
            columns[::-1] if is_reversed else columns,
            is_reversed,
            np.array([place[row] for row in rows]),
            counts,
            None if root is None else len(spelled) - 1,
        )

    def split_by(self, places: list[int]) -> "Haplotypes":
        """Keep equal rows apart if they have different places, as on a tree that the user gives."""
        pairs, of_row = np.unique(np.column_stack([self.of_row, places]), axis=0, return_inverse=True)
        if self.ancestor is None:
            return replace(self, calls=self.calls[pairs[:, 0]], of_row=of_row)
        return replace(
            self, calls=self.calls[[*pairs[:, 0], self.ancestor]], of_row=of_row, ancestor=len(pairs)
        )

    def as_in_file(self, sequences: np.ndarray) -> np.ndarray:
        """Turn rows of alleles back to the file's strand."""
        return np.frombuffer(_COMPLEMENT, np.uint8)[sequences[:, ::-1]] if self.is_reversed else sequences

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.of_row, self.row_counts, len(self.calls)).astype(int)

    @cached_property
    def doubts(self) -> np.ndarray:
        """For each haplotype, how many more alleles its calls allow than one at each site."""
        return np.bitwise_count(self.calls).sum(axis=1, dtype=int) - len(self.columns)

    @cached_property
    def allele_counts(self) -> np.ndarray:
        """For each allele and site, how many sequences certainly have it."""
        return np.array([np.einsum("h,hs->s", self.counts, self.calls == allele) for allele in ALLELES])

    @cached_property
    def consensus(self) -> np.ndarray:
        """The commonest allele at each site."""
        return np.array(ALLELES, np.uint8)[self.allele_counts.argmax(axis=0)]

    @cached_property
    def informative(self) -> np.ndarray:
        """The sites whose number of changes depends on the tree: two haplotypes or more lack each allele."""
        lacking = [np.count_nonzero(self.calls & allele == 0, axis=0) for allele in ALLELES]
        return np.flatnonzero(np.min(lacking, axis=0) > 1)

    @property
    def diversity(self) -> float:
        """The mean number of differences between two sequences, each site taken over its certain calls."""
        counts = self.allele_counts.astype(float)
        called = counts.sum(axis=0)
        return float(((called**2 - (counts**2).sum(axis=0)) / np.maximum(called * (called - 1), 1)).sum())

    @property
    def distinct_count(self) -> int:
        """The size of a set of haplotypes that certainly all differ, which takes the most complete first."""
        packed, kept = pack(self.calls), self.doubts == 0
        for haplotype in np.argsort(self.doubts, kind="stable")[np.count_nonzero(kept) :]:
            kept[haplotype] = (matches(packed[kept], packed[haplotype]) < len(self.columns)).all()
        return int(np.count_nonzero(kept))


def pack(calls: np.ndarray) -> np.ndarray:
    """Rows of calls as an array (row, allele, word), in which a word has one bit for each of 64 sites."""
    packed = np.zeros((len(calls), len(ALLELES), -(-calls.shape[1] // 64) * 8), np.uint8)
    for index, allele in enumerate(ALLELES):
        bits = np.packbits(calls & allele, axis=1, bitorder="little")
        packed[:, index, : bits.shape[1]] = bits
    return packed.view(np.uint64)


def matches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The number of sites at which packed rows have an allele in common."""
    return np.bitwise_count(np.bitwise_or.reduce(first & second, axis=-2)).sum(axis=-1, dtype=int)
