"""Whether the codes for two bases, such as R, stand for heterozygotes or for uncertain calls."""

import numpy as np

from exactgt.alignment.sequences import MISSING, Alignment
from exactgt.errors import InputError, plural

# With this many heterozygotes expected, diploids have under a third of them with a chance below 0.1%.
_ENOUGH_EXPECTED, _CLEAR_FACTOR = 20, 3


def refuse_unphased_diploids(alignment: Alignment) -> None:
    """Among diploids nearly every variable site has a heterozygote, as a rare allele is seldom carried twice.

    So the run stops if such codes occur at most variable sites, unless they come from a few poor reads
    (under three records, or under a tenth of them) or are scattered like errors.
    """
    # Only the columns with more than one base matter, and in long alignments they are few.
    columns = np.flatnonzero(_bases_in_columns(alignment.codes) > 1)
    codes = alignment.codes.take(columns, axis=1)
    bases = np.bitwise_count(codes)
    is_pair = bases == 2
    records, sites = int(is_pair.any(axis=1).sum()), int(is_pair.any(axis=0).sum())
    if records < max(3, len(codes) / 10):
        return
    variable = int((_bases_in_columns(codes * (bases <= 2)) > 1).sum())
    if 2 * sites > variable and not _are_scattered(codes, is_pair, len(alignment.sites)):
        row, column = np.argwhere(is_pair)[0]
        raise InputError(
            f"these look like unphased diploids: {records:,} of {len(codes):,} sequences have codes for "
            f"heterozygotes, at {sites:,} of {plural(variable, 'variable site')}, first "
            f"{alignment.name_of(row)} at site {alignment.sites[columns[column]]}. Their haplotypes are "
            "unknown. Phase the file; or, if the organism is haploid, give --ploidy 1 to read the codes as "
            "uncertain calls"
        )


def _bases_in_columns(codes: np.ndarray) -> np.ndarray:
    return np.bitwise_count(np.bitwise_or.reduce(codes, axis=0) & (MISSING - 1))


def _are_scattered(codes: np.ndarray, is_pair: np.ndarray, columns: int) -> bool:
    """Heterozygotes gather where both alleles are common, and errors do not.

    The codes are errors if such sites have clearly fewer than Hardy and Weinberg's 2pq, and not clearly more
    than the average column. The second test keeps diploids from several populations, who also lack 2pq.
    """
    counts = np.array([(codes == 1 << base).sum(axis=0) for base in range(4)])
    called = np.maximum(counts.sum(axis=0), 1)
    is_common = called - counts.max(axis=0) >= 3
    expected = (called - (counts**2).sum(axis=0) / called)[is_common].sum()
    found, average = is_pair[:, is_common].sum(), is_pair.sum() * is_common.sum() / columns
    # Two more are allowed for chance, which matters when the average is small.
    return bool(
        expected >= _ENOUGH_EXPECTED and found < min(expected / _CLEAR_FACTOR, _CLEAR_FACTOR * average + 2)
    )
