"""Finite sequences on simulated gene trees, reduced to what ``infer`` takes from alignments.

A sequence is packed at two bits a site. Under the model of Jukes and Cantor a mutation changes a base to one
of the other three, which is an exclusive or with 1, 2 or 3. So the root's sequence may as well be all zeros.
"""

import numpy as np

from exactgt.glass.simulation.kernels import draw_locus
from exactgt.glass.trees.clocks import locus_fits_clock, means_fit_clock
from exactgt.runtime.jit import kernel

SITES_IN_A_WORD = 32
_ONE, _TWO, _FOUR, _LAST_BYTE = np.uint64(1), np.uint64(2), np.uint64(4), np.uint64(56)
_LOW_BITS, _LOW_PAIRS = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
_LOW_HALVES, _EACH_BYTE = np.uint64(0x0F0F0F0F0F0F0F0F), np.uint64(0x0101010101010101)


@kernel(inline="always")
def _differences(first: np.ndarray, second: np.ndarray) -> float:
    """Mark each site that differs with one bit, and add the bits in ever wider groups."""
    total = np.uint64(0)
    for word in range(len(first)):
        marks = first[word] ^ second[word]
        marks = (marks | marks >> _ONE) & _LOW_BITS
        marks = (marks & _LOW_PAIRS) + (marks >> _TWO & _LOW_PAIRS)
        total += ((marks + (marks >> _FOUR)) & _LOW_HALVES) * _EACH_BYTE >> _LAST_BYTE
    return float(total)


@kernel()
def _mutate(sequence: np.ndarray, length: float, sites: int, generator: np.random.Generator) -> None:
    """Mutations fall along the sequence with exponential gaps, ``length`` of them to a site on average."""
    place = generator.standard_exponential()
    while place < length * sites:
        site, change = min(int(place / length), sites - 1), int(3 * generator.random())
        place += generator.standard_exponential()
        sequence[site // SITES_IN_A_WORD] ^= np.uint64(change + 1) << np.uint64(2 * (site % SITES_IN_A_WORD))


@kernel(inline="always")
def _evolve(
    merged: np.ndarray,
    levels: np.ndarray,
    leaf_levels: np.ndarray,
    sites: int,
    generator: np.random.Generator,
    reached: np.ndarray,
    sequences: np.ndarray,
) -> None:
    """Go down from the root. ``reached`` is the level down to which each lineage has been mutated."""
    reached[merged[-1, 0]] = levels[-1]
    for word in range(sequences.shape[1]):
        sequences[merged[-1, 0], word] = 0
    for event in range(len(levels) - 1, -1, -1):
        kept, ended = merged[event, 0], merged[event, 1]
        _mutate(sequences[kept], reached[kept] - levels[event], sites, generator)
        for word in range(sequences.shape[1]):
            sequences[ended, word] = sequences[kept, word]
        reached[kept] = reached[ended] = levels[event]
    for allele in range(len(sequences)):
        _mutate(sequences[allele], reached[allele] - leaf_levels[allele], sites, generator)


@kernel()
def least_differences(
    branches: np.ndarray,
    sample: np.ndarray,
    species: np.ndarray,
    leaf_levels: np.ndarray,
    sites: int,
    generator: np.random.Generator,
    loci: np.ndarray,
    least: np.ndarray,
    has_clock: np.ndarray,
) -> None:
    """Fill in, by replicate and stage, the least share of sites at which two species differ.

    Stage i adds ``loci[i]`` loci. ``has_clock`` gets whether the loci so far pass both tests of a clock.
    """
    alleles, count = len(species), least.shape[2]
    lineages, firsts = np.empty(alleles, np.int64), np.empty(len(sample), np.int64)
    merged, levels, reached = np.empty((alleles - 1, 2), np.int64), np.empty(alleles - 1), np.empty(alleles)
    sequences = np.empty((alleles, -(-sites // SITES_IN_A_WORD)), np.uint64)
    differing, shared = np.empty((alleles, alleles)), np.empty((alleles, alleles))
    pairs, totals, best = np.empty((count, count)), np.empty((count, count)), np.empty((count, count))
    sums, squares, loci_seen = np.empty((count, count)), np.empty((count, count)), np.empty((count, count))
    shared[:], pairs[:] = float(sites), 0.0
    for first in range(alleles):
        for second in range(alleles):
            pairs[species[first], species[second]] += 1
    for replicate in range(len(least)):
        every_locus_fits, best[:] = True, np.inf
        sums[:] = squares[:] = loci_seen[:] = 0.0
        for stage in range(len(loci)):
            for _ in range(loci[stage]):
                draw_locus(branches, sample, generator, lineages, firsts, merged, levels)
                _evolve(merged, levels, leaf_levels, sites, generator, reached, sequences)
                totals[:] = 0.0
                for first in range(alleles):
                    for second in range(first):
                        share = differing[first, second] = (
                            _differences(sequences[first], sequences[second]) / sites
                        )
                        r, s = max(species[first], species[second]), min(species[first], species[second])
                        best[r, s] = best[s, r] = min(best[r, s], share)
                        totals[r, s] += share
                for r in range(count):
                    for s in range(r):
                        sums[r, s] += totals[r, s] / pairs[r, s]
                        squares[r, s] += (totals[r, s] / pairs[r, s]) ** 2
                        loci_seen[r, s] += 1
                every_locus_fits = every_locus_fits and locus_fits_clock(differing, shared)
            for r in range(count):
                for s in range(count):
                    least[replicate, stage, r, s] = 0 if r == s else best[r, s]
            has_clock[replicate, stage] = every_locus_fits and means_fit_clock(sums, squares, loci_seen)
