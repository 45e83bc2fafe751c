"""One pass over an alignment: which columns vary, and where calls are missing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactgt.alignment.sequences import ANY, MISSING, Alignment, is_certain, possible_alleles

# Columns are read in blocks of 4 MB, so that the temporary arrays stay small beside the alignment.
_CELLS_A_BLOCK = 1 << 22


@dataclass(frozen=True)
class ColumnScan:
    """Each array has an entry for each column, except the last."""

    shared: np.ndarray
    """The alleles that every sequence allows. A column varies if there are none."""
    uncertain: np.ndarray
    """The number of sequences whose call is missing or ambiguous."""
    is_called: np.ndarray
    """Whether two sequences have a call, without which a column cannot show a mutation."""
    missing_by_row: np.ndarray
    """For each row, the called columns in which it has no call."""

    @classmethod
    def of(cls, alignment: Alignment) -> "ColumnScan":
        codes, counts = alignment.codes, alignment.row_counts
        shared = np.bitwise_or.reduce(codes, axis=0)
        mixed = np.flatnonzero(~is_certain(shared))  # The other columns hold one base throughout.
        uncertain, is_called = np.zeros(len(shared), int), np.ones(len(shared), bool)
        missing_by_row = np.zeros(len(codes), int)
        width = max(_CELLS_A_BLOCK // len(codes), 64)
        for start in range(0, len(mixed), width):
            columns = mixed[start : start + width]
            block = codes.take(columns, axis=1)
            shared[columns] = np.bitwise_and.reduce(possible_alleles(block), axis=0, initial=ANY)
            if (doubtful := ~is_certain(block)).any():
                uncertain[columns] = np.einsum("r,rc->c", counts, doubtful)
                is_called[columns] = np.einsum("r,rc->c", counts, block != MISSING) >= min(counts.sum(), 2)
                missing_by_row += np.count_nonzero((block == MISSING) & is_called[columns], axis=1)
        return cls(shared, uncertain, is_called, missing_by_row)

    @cached_property
    def varies(self) -> np.ndarray:
        return self.shared == 0


def holds_only_variants(alignment: Alignment) -> bool:
    """Whether the columns that do not vary were left out of the file, so that its width is not a length.

    No real locus varies at most of its bases, while a list of variable sites may hold some that no longer do.
    """
    if alignment.lists_variants or not alignment.has_bases:
        return True
    alleles = np.bitwise_or.reduce(alignment.codes, axis=0) | (
        0 if alignment.root is None else alignment.root
    )
    return 2 * int(np.count_nonzero(np.bitwise_count(alleles & ANY) > 1)) > len(alleles)
