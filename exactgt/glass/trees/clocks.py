"""Whether distances fit a molecular clock.

With a clock, heights are ultrametric: the two greatest among any three leaves are equal. Single linkage gives
the greatest ultrametric below a matrix. So one lies between a lower and an upper matrix exactly when the
single-linkage heights of the upper one are nowhere below the lower one (Farach, Kannan and Warnow 1995).
"""

import math

import numpy as np

from exactgt.glass.trees.clustering import linkage_heights
from exactgt.runtime.jit import kernel

# Lengths are within rounding of a clock if the leaves' depths differ by at most this share of the greatest.
# STEM's own example trees are 1% off.
CLOCK_TOLERANCE = 0.02

# Sequences reject a clock only if no ultrametric lies within this many standard errors of every distance.
# The test of single loci is repeated for each of them, so it has the wider margin.
_ERRORS_AT_ONE_LOCUS = 4.0
_ERRORS_OF_THE_MEANS = 3.0
_FEWEST_LOCI_FOR_A_MEAN = 10  # With fewer, the variance between loci is too poorly known.


@kernel()
def clock_shortfall(lower: np.ndarray, upper: np.ndarray) -> float:
    """How far the best ultrametric under ``upper`` falls below ``lower``. Infinite entries are unknown."""
    joined, shortfall = np.empty(upper.shape), 0.0
    linkage_heights(upper, joined)
    for first in range(len(upper)):
        for second in range(first):
            if upper[first, second] < np.inf:
                shortfall = max(shortfall, lower[first, second] - joined[first, second])
    return shortfall


@kernel()
def locus_fits_clock(differing: np.ndarray, sites: np.ndarray) -> bool:
    """Test the share of sites at which two sequences differ, among the ``sites`` that both have.

    The square root of that share has a standard error of at most 1 / (2 √sites), and is ultrametric if the
    distances are.
    """
    lower, upper = np.empty(sites.shape), np.empty(sites.shape)
    for first in range(len(differing)):
        for second in range(first):
            upper[first, second] = upper[second, first] = np.inf
            if sites[first, second]:
                root = math.sqrt(differing[first, second])
                margin = _ERRORS_AT_ONE_LOCUS / (2 * math.sqrt(sites[first, second]))
                lower[first, second] = root - margin
                upper[first, second] = upper[second, first] = root + margin
    return clock_shortfall(lower, upper) == 0


@kernel()
def means_fit_clock(sums: np.ndarray, squares: np.ndarray, loci: np.ndarray) -> bool:
    """Test the mean over loci of the share of sites at which two species differ.

    This finds differences of rate that are too small to show at any one locus.
    """
    lower, upper = np.empty(sums.shape), np.empty(sums.shape)
    for first in range(len(sums)):
        for second in range(first):
            upper[first, second] = upper[second, first] = np.inf
            count = loci[first, second]
            if count >= _FEWEST_LOCI_FOR_A_MEAN:
                mean = sums[first, second] / count
                variance = max(squares[first, second] / count - mean**2, 0.0) / (count - 1)
                margin = _ERRORS_OF_THE_MEANS * math.sqrt(variance) + mean * CLOCK_TOLERANCE / 4
                lower[first, second] = mean - margin
                upper[first, second] = upper[second, first] = mean + margin
    return clock_shortfall(lower, upper) == 0
