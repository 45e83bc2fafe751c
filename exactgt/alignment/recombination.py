"""A test for recombination: do the sites that conflict lie farther apart than other pairs?

Repeat mutations make conflicts at any distance, but recombination makes more of them between distant sites.
This is the idea of the PHI test (Bruen, Philippe and Bryant 2006), with the mean log distance in place of a
window, so that it needs no scale.
"""

import numpy as np

from exactgt.alignment.haplotypes import Haplotypes
from exactgt.alignment.sequences import ALLELES

_SHUFFLES = 999
_MOST_SITES = 300
"""More informative sites are thinned evenly, which bounds the time. So many already give ample power."""


def recombination_p_value(haplotypes: Haplotypes) -> float:
    """The share of the orders of the sites that put the conflicting pairs at least as far apart."""
    sites = haplotypes.informative[:: max(-(-len(haplotypes.informative) // _MOST_SITES), 1)]
    first, second = np.nonzero(np.triu(_conflicts(haplotypes, sites)))
    if not len(first) or len(sites) < 4:
        return 1.0
    places = np.arange(len(sites))
    distances = _centred(np.log(np.maximum(np.abs(places[:, None] - places), 1)))
    observed, random = distances[first, second].sum(), np.random.default_rng(0)
    orders = (random.permutation(len(sites)) for _ in range(_SHUFFLES))
    as_far = sum(distances[order[first], order[second]].sum() >= observed - 1e-9 for order in orders)
    return float((1 + as_far) / (1 + _SHUFFLES))


def _conflicts(haplotypes: Haplotypes, sites: np.ndarray) -> np.ndarray:
    """Which pairs of sites show all four pairs of their two commonest alleles, among the certain calls."""
    ranks = np.argsort(-haplotypes.allele_counts[:, sites], axis=0, kind="stable")
    calls = haplotypes.calls[:, sites]
    carriers = [(calls == alleles).astype(np.float32) for alleles in np.array(ALLELES)[ranks[:2]]]
    return np.all([one.T @ other > 0 for one in carriers for other in carriers], axis=0)


def _centred(distances: np.ndarray) -> np.ndarray:
    """Make each site's distances to the others sum to 0, so that a fast site near an end is no evidence."""
    size, totals = len(distances), distances.sum(axis=1)
    return distances - (totals[:, None] + totals) / (size - 2) + totals.sum() / (size - 1) / (size - 2)
