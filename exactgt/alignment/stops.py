"""The data on which a most parsimonious genetree would mislead. docs/methods/parsimony.md sets the rules."""

import numpy as np

from exactgt.alignment.columns import ColumnScan
from exactgt.alignment.haplotypes import Haplotypes
from exactgt.alignment.recombination import recombination_p_value
from exactgt.alignment.reports import Stop
from exactgt.alignment.sequences import Alignment
from exactgt.errors import listing, plural

MOST_MISSING_IN_A_SEQUENCE = 0.7
MOST_MISSING_IN_ALL = 0.25
RECOMBINATION_LEVEL = 0.02
LEAST_REPEATS_SHARE = 0.05
MOST_MUTATIONS_A_SITE = 2.5
LEAST_SATURATING_REPEATS = 10


def missing_data(alignment: Alignment, scan: ColumnScan) -> Stop | None:
    shares = scan.missing_by_row / max(np.count_nonzero(scan.is_called), 1)
    worst = np.argsort(-shares, kind="stable").tolist()
    overall = scan.uncertain[scan.varies].sum() / max(scan.varies.sum() * alignment.row_counts.sum(), 1)
    if sparse := [row for row in worst if shares[row] > MOST_MISSING_IN_A_SEQUENCE]:
        cause = f"{plural(len(sparse), 'sequence')} {'is' if len(sparse) == 1 else 'are'} mostly missing:"
    elif overall > MOST_MISSING_IN_ALL:
        sparse = [row for row in worst if shares[row]]
        cause = f"{overall:.0%} of the calls at variable sites are uncertain; the least complete are"
    else:
        return None
    named = listing([f"{alignment.name_of(row)} ({shares[row]:.0%})" for row in sparse], 10)
    return Stop(
        "missing data",
        f"{cause} {named}. Filled calls hide mutations, and inflate the common haplotypes",
        "Leave out such sequences with --exclude NAME,NAME, or the incomplete columns with --drop-missing.",
    )


def recombination(haplotypes: Haplotypes) -> Stop | None:
    if (p_value := recombination_p_value(haplotypes)) > RECOMBINATION_LEVEL:
        return None
    return Stop(
        "recombination",
        f"the data show recombination: sites conflict more the farther apart they lie (p = {p_value:.3f}). "
        "No one tree fits such data, and the best one looks like multiple mergers or growth",
        "Use a stretch without recombination, or mask recombinant tracts first, as Gubbins does.",
    )


def saturation(mutations: int, variable_sites: int) -> Stop | None:
    if mutations <= max(MOST_MUTATIONS_A_SITE * variable_sites, variable_sites + LEAST_SATURATING_REPEATS):
        return None
    return Stop(
        "saturation",
        f"the sites are saturated: the shortest tree needs {mutations:,} mutations at "
        f"{plural(variable_sites, 'variable site')}. Parsimony then misses many more, so θ comes out too low",
        "Check the alignment, use more closely related sequences (--population, --exclude), or use a program "
        "with a finite-sites model.",
    )
