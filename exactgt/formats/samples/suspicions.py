"""Signs that a file is not a sample of single haplotypes, although it reads as one."""

from typing import TYPE_CHECKING

from exactgt.errors import InputError, plural
from exactgt.genetree import AnyGenetree, Genetree

if TYPE_CHECKING:
    from exactgt.alignment.sequences import Alignment

# Smaller samples often look like a list by chance. From this size on, under 1% of Kingman's do, at any θ.
_SMALLEST_LIST = 8


def haplotype_list_notes(tree: AnyGenetree) -> list[str]:
    """Haplotypes that lie one mutation apart are young, so a true sample would hold some of them twice."""
    rooted = tree if isinstance(tree, Genetree) else tree.reference
    if tree.n < _SMALLEST_LIST or max(tree.multiplicities) > 1:
        return []
    close: set[int] = set()
    for vertex, parent in enumerate(rooted.parents[1:], 1):
        if rooted.lengths[vertex] == 1 and rooted.counts[vertex] and rooted.counts[parent]:
            close |= {vertex, parent}
    if 2 * len(close) <= tree.n:
        return []
    return [
        f"The file looks like a list of haplotypes: all {tree.n} sequences are distinct, although "
        f"{len(close)} are one mutation from another. Without their counts, any sample looks like multiple "
        "mergers; give every individual, or a table with counts."
    ]


def refuse_unphased_diploids(alignment: "Alignment") -> None:
    """Stop if the codes for two bases, such as R, stand for heterozygotes.

    Among diploids nearly every variable site has a heterozygote, because a rare allele is seldom carried
    twice. Uncertain calls touch few of the variable sites, or come from a few poor reads. So the codes must
    occur at most variable sites, and in a tenth of the records and three at least.
    """
    import numpy as np

    from exactgt.alignment.sequences import MISSING

    codes = alignment.codes
    # Only the columns with more than one base matter, and in long alignments they are few.
    columns = np.flatnonzero(np.bitwise_count(np.bitwise_or.reduce(codes, axis=0) & (MISSING - 1)) > 1)
    codes = codes.take(columns, axis=1)
    bases = np.bitwise_count(codes)
    is_pair = bases == 2
    variable = np.bitwise_count(np.bitwise_or.reduce(codes * (bases <= 2), axis=0) & (MISSING - 1)) > 1
    records, sites = int(is_pair.any(axis=1).sum()), int(is_pair.any(axis=0).sum())
    if 2 * sites > variable.sum() and records >= max(3, len(codes) / 10):
        row, column = np.argwhere(is_pair)[0]
        raise InputError(
            f"these look like unphased diploids: {records:,} of {len(codes):,} sequences have codes for "
            f"heterozygotes, at {sites:,} of {plural(int(variable.sum()), 'variable site')}, first "
            f"{alignment.name_of(row)} at site {alignment.sites[columns[column]]}. Their haplotypes "
            "are unknown. Phase the file; or, if the organism is haploid, give --ploidy 1 to read the codes "
            "as uncertain calls"
        )
