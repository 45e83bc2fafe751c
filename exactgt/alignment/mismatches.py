"""How far one set of calls lies from each of many related sequences."""

import numpy as np


class MismatchCounter:
    """Counts the sites at which each sequence has an allele that the calls do not allow.

    Related sequences differ from their consensus at few sites. So each one's distance from the consensus is
    kept, and is corrected only at the sites where the calls are not the consensus.

    >>> sequences = np.array([[1, 1, 1], [4, 1, 1], [4, 2, 8]], np.uint8)
    >>> MismatchCounter(sequences, sequences[0]).count(np.array([4, 15, 1], np.uint8)).tolist()
    [1, 0, 1]
    """

    def __init__(self, sequences: np.ndarray, consensus: np.ndarray) -> None:
        self._consensus, self._by_site = consensus, sequences.T.copy()
        self._distances = np.count_nonzero(sequences != consensus, axis=1)

    def count(self, calls: np.ndarray) -> np.ndarray:
        sites = np.flatnonzero(calls != self._consensus)
        alleles = self._by_site[sites]
        mismatched, counted = alleles & calls[sites, None] == 0, alleles != self._consensus[sites, None]
        corrections = mismatched.view(np.int8) - counted.view(np.int8)
        return self._distances + corrections.sum(axis=0, dtype=np.int32)

    def update(self, row: int, sequence: np.ndarray) -> None:
        self._by_site[:, row] = sequence
        self._distances[row] = np.count_nonzero(sequence != self._consensus)
