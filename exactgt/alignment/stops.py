"""The data on which a most parsimonious genetree would mislead. docs/methods/parsimony.md sets the rules."""

import numpy as np

from exactgt.alignment.columns import ColumnScan
from exactgt.alignment.haplotypes import Haplotypes
from exactgt.alignment.recombination import distance_trend
from exactgt.alignment.reports import Stop
from exactgt.alignment.sequences import Alignment
from exactgt.errors import listing, plural

_MOST_MISSING_IN_A_SEQUENCE = 0.7
"""A sequence that lacks more of its calls fits many haplotypes, so its place would be a guess."""
_MOST_UNCERTAIN_CALLS = 0.25
"""With this share of the calls missing, θ comes out about 10% too low."""

_LEAST_REPEATS = 0.05
"""Where fewer of the mutations are repeats, one tree fits nearly all sites, whatever caused the rest."""
# Without recombination, the test of distances alone would stop this share of the samples that reach it.
_RECOMBINATION_LEVEL = 0.02
_LEAST_CORRELATION = 0.15
"""Recombination with ρ ≥ θ nearly always passes this, and the clustered hot spots of mtDNA do not."""
_CERTAIN_DEVIATIONS = 5
"""A weak trend still counts if it is this clear, as with short recombinant tracts in a long alignment."""

_LOSS_OF_THETA = {0.2: "about a third", 0.07: "15 to 30%", 0.03: "5 to 15%"}
"""From each of these values of ``_saturation`` on, θ came out this much too low in simulations."""
_SATURATION_TO_STOP = 0.25
_LEAST_SATURATING_REPEATS = 10
"""Fewer repeats than this arise by chance where there are few sites."""


def missing_data(alignment: Alignment, scan: ColumnScan) -> Stop | None:
    if not scan.uncertain.any():
        return None
    shares = scan.missing_by_row / max(np.count_nonzero(scan.is_called), 1)
    worst = np.argsort(-shares, kind="stable").tolist()
    overall = scan.uncertain[scan.varies].sum() / max(scan.varies.sum() * alignment.row_counts.sum(), 1)
    if sparse := [row for row in worst if shares[row] > _MOST_MISSING_IN_A_SEQUENCE]:
        cause = f"{plural(len(sparse), 'sequence')} {'is' if len(sparse) == 1 else 'are'} mostly missing:"
    elif overall > _MOST_UNCERTAIN_CALLS:
        sparse = [row for row in worst if shares[row]]
        cause = f"{overall:.0%} of the calls at variable sites are uncertain; the least complete are"
    else:
        return None
    named = listing([f"{alignment.name_of(row)} ({shares[row]:.0%})" for row in sparse], 10)
    return Stop(
        "missing data",
        f"{cause} {named}. Filled calls hide mutations, and inflate the common haplotypes",
        "Leave out such sequences with --exclude, or the incomplete columns with --drop-missing.",
    )


def recombination(haplotypes: Haplotypes, repeats: int) -> Stop | None:
    """``repeats`` counts the repeat mutations, or the sites that were dropped in their place."""
    if repeats <= _LEAST_REPEATS * (len(haplotypes.columns) + repeats):
        return None
    trend = distance_trend(haplotypes)
    is_strong = trend.correlation >= _LEAST_CORRELATION or trend.deviations >= _CERTAIN_DEVIATIONS
    if trend.p_value > _RECOMBINATION_LEVEL or not is_strong:
        return None
    return Stop(
        "recombination",
        f"the data show recombination: sites conflict more the farther apart they lie "
        f"(p ≤ {trend.p_value:.3f}). No one tree fits them, and the best can look like multiple mergers",
        "Use a stretch without recombination, or mask recombinant tracts first, as Gubbins does.",
    )


def _saturation(n: int, mutations: int, variable_sites: int) -> float:
    """The repeats at a variable site, for each unit of 1 + 1/2 + ... + 1/(n − 1), the tree's length.

    A larger sample shows more repeats and hides no more, so the plain ratio would not serve all sizes.
    """
    if (repeats := mutations - variable_sites) < _LEAST_SATURATING_REPEATS:
        return 0.0
    return repeats / variable_sites / float(np.sum(1 / np.arange(1, n)))


def saturation_notes(n: int, mutations: int, variable_sites: int) -> list[str]:
    level = _saturation(n, mutations, variable_sites)
    losses = [loss for least, loss in _LOSS_OF_THETA.items() if least <= level <= _SATURATION_TO_STOP]
    return [
        f"Parsimony probably missed further mutations: in simulations with repeats this common, θ came out "
        f"{loss} too low."
        for loss in losses[:1]
    ]


def saturation(n: int, mutations: int, variable_sites: int) -> Stop | None:
    if _saturation(n, mutations, variable_sites) <= _SATURATION_TO_STOP:
        return None
    return Stop(
        "saturation",
        f"the sites are saturated: the shortest tree needs {mutations:,} mutations at "
        f"{plural(variable_sites, 'variable site')}. Parsimony then misses many more, so θ comes out too low",
        "Check the alignment, use more closely related sequences (--population, --exclude), or use a program "
        "with a finite-sites model.",
    )
