"""A test for recombination: do the sites that conflict lie farther apart than other pairs?

Repeat mutations make conflicts at any distance, but recombination makes more of them between distant sites.
This is the idea of the PHI test (Bruen, Philippe and Bryant 2006), with the mean log distance in place of a
window, so that it needs no scale.
"""

from typing import NamedTuple

import numpy as np

from exactgt.alignment.haplotypes import Haplotypes
from exactgt.alignment.sequences import ALLELES

# With the true order, this many shuffles give the p-value in steps of 0.001.
_SHUFFLES = 999
# Sums that differ by less than this are equal but for rounding.
_ROUNDING = 1e-9
_MOST_SITES = 300
"""More informative sites are thinned evenly, which bounds the time. So many already give ample power."""


class DistanceTrend(NamedTuple):
    """How strongly conflicts grow with the distance between two sites, and how surely."""

    correlation: float = 0.0
    p_value: float = 1.0
    """The share of the orders of the sites that put the conflicting pairs at least as far apart."""
    deviations: float = 0.0
    """How far the true order lies above those orders, in their standard deviations."""


def distance_trend(haplotypes: Haplotypes) -> DistanceTrend:
    sites = haplotypes.informative[:: max(-(-len(haplotypes.informative) // _MOST_SITES), 1)]
    conflicts = _conflicts(haplotypes, sites)
    if len(sites) < 4 or (spread := np.linalg.norm(_centred(conflicts))) < _ROUNDING:
        return DistanceTrend()
    first, second = np.nonzero(np.triu(conflicts))
    places, random = np.arange(len(sites)), np.random.default_rng(0)
    distances = _centred(np.log(np.maximum(np.abs(places[:, None] - places), 1)))
    orders = (random.permutation(len(sites)) for _ in range(_SHUFFLES))
    totals = np.array([distances[order[first], order[second]].sum() for order in (places, *orders)])
    return DistanceTrend(
        correlation=float(2 * totals[0] / spread / np.linalg.norm(distances)),
        p_value=float(np.mean(totals >= totals[0] - _ROUNDING)),
        deviations=float(totals[0] / totals[1:].std()),
    )


def _conflicts(haplotypes: Haplotypes, sites: np.ndarray) -> np.ndarray:
    """Which pairs of sites show all four pairs of their two commonest alleles, among the certain calls."""
    ranks = np.argsort(-haplotypes.allele_counts[:, sites], axis=0, kind="stable")
    calls = haplotypes.calls[:, sites]
    carriers = [(calls == alleles).astype(np.float32) for alleles in np.array(ALLELES)[ranks[:2]]]
    return np.all([one.T @ other > 0 for one in carriers for other in carriers], axis=0)


def _centred(pairs: np.ndarray) -> np.ndarray:
    """Make each site's values with the others sum to 0, so that a fast site near an end is no evidence."""
    size, totals = len(pairs), pairs.sum(axis=1)
    centred = pairs - (totals[:, None] + totals) / (size - 2) + totals.sum() / (size - 1) / (size - 2)
    np.fill_diagonal(centred, 0)
    return centred
