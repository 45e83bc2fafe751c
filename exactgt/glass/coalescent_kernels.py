"""Kernels of the multispecies coalescent.

``branches`` has a row for each branch, children first: its length in coalescent units, the level at its
foot, and the levels that one coalescent unit climbs. A level is a time, or without a clock a molecular
distance. ``sample`` holds each branch's alleles, which is 0 for inner branches.
"""

import numpy as np

from exactgt.runtime.jit import kernel


@kernel(inline="always")
def _draw_locus(
    branches: np.ndarray,
    sample: np.ndarray,
    generator: np.random.Generator,
    lineages: np.ndarray,
    firsts: np.ndarray,
    merged: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Fill in each coalescence: the lineage that goes on, the one that ends, and the level.

    A lineage is named after one of its alleles. ``lineages`` is a stack of the populations that wait for
    their sister, and ``firsts`` is where each begins.
    """
    top = waiting = named = event = 0
    hazard = generator.standard_exponential()  # What is left at the top of a branch is exponential again.
    for branch in range(len(sample)):
        if sample[branch]:
            firsts[waiting] = top
            waiting += 1
            for _ in range(sample[branch]):
                lineages[top] = named
                top += 1
                named += 1
        else:
            waiting -= 1
        first, length, time = firsts[waiting - 1], branches[branch, 0], 0.0
        while top - first > 1:
            count = top - first
            rate = 0.5 * count * (count - 1)
            if hazard >= rate * (length - time):
                hazard -= rate * (length - time)
                break
            time += hazard / rate
            hazard = generator.standard_exponential()
            draw = generator.random() * count  # Its whole part picks one lineage, and its fraction another.
            ending = int(draw)
            top -= 1
            merged[event, 1] = lineages[first + ending]
            lineages[first + ending] = lineages[top]
            merged[event, 0] = lineages[first + int((draw - ending) * (count - 1))]
            levels[event] = branches[branch, 1] + branches[branch, 2] * time
            event += 1


@kernel()
def draw_loci(
    branches: np.ndarray,
    sample: np.ndarray,
    generator: np.random.Generator,
    merged: np.ndarray,
    levels: np.ndarray,
) -> None:
    lineages, firsts = np.empty(levels.shape[1] + 1, np.int64), np.empty(len(sample), np.int64)
    for locus in range(len(levels)):
        _draw_locus(branches, sample, generator, lineages, firsts, merged[locus], levels[locus])


@kernel()
def lower_minima(
    branches: np.ndarray,
    sample: np.ndarray,
    species: np.ndarray,
    pair_of: np.ndarray,
    noise: float,
    generator: np.random.Generator,
    loci: np.ndarray,
    minima: np.ndarray,
) -> None:
    """Lower ``minima[replicate, stage, layer, pair]`` by the loci of that stage and of all before it.

    Stage i adds ``loci[i]`` loci. Layer 0 holds true levels, and layer 1, if there is one, those with an
    independent uniform error for every pair of alleles. ``species`` gives each allele's species, and
    ``pair_of`` numbers the pairs of species, with one last number for a species and itself.
    """
    alleles, noisy, repeats = len(species), minima.shape[2] > 1, len(species) > len(pair_of)
    lineages, firsts = np.empty(alleles, np.int64), np.empty(len(sample), np.int64)
    merged, levels = np.empty((alleles - 1, 2), np.int64), np.empty(alleles - 1)
    # Each lineage lists the species below it, once each, with their numbers of alleles.
    members = np.empty((alleles, len(pair_of)), np.uint32)
    copies = np.ones((alleles, len(pair_of)), np.uint32)
    sizes = np.empty(alleles, np.int64)
    for allele in range(alleles):
        members[allele, 0] = species[allele]
    for replicate in range(len(minima)):
        for stage in range(len(loci)):
            best = minima[replicate, stage]
            if stage:
                for layer in range(best.shape[0]):
                    for pair in range(best.shape[1]):
                        best[layer, pair] = min(best[layer, pair], minima[replicate, stage - 1, layer, pair])
            for _ in range(loci[stage]):
                _draw_locus(branches, sample, generator, lineages, firsts, merged, levels)
                for allele in range(alleles):
                    sizes[allele] = copies[allele, 0] = 1
                for event in range(alleles - 1):
                    kept, ended = np.uint64(merged[event, 0]), np.uint64(merged[event, 1])
                    level, before, gained = levels[event], sizes[kept], sizes[ended]
                    for j in range(gained):
                        joining = members[ended, j]
                        for i in range(before):
                            pair = pair_of[joining, members[kept, i]]
                            best[0, pair] = min(best[0, pair], level)
                        if not repeats:
                            members[kept, before + j] = joining
                    if noisy:
                        for j in range(gained):
                            for i in range(before):
                                pair = pair_of[members[ended, j], members[kept, i]]
                                if level - noise < best[1, pair]:
                                    pairs, draw = (
                                        float(copies[ended, j]) * copies[kept, i],
                                        generator.random(),
                                    )
                                    greatest = draw if pairs == 1 else draw ** (1 / pairs)
                                    best[1, pair] = min(best[1, pair], level + noise * (1 - 2 * greatest))
                    sizes[kept] = (
                        _pool(members, copies, kept, ended, before, gained) if repeats else before + gained
                    )


@kernel(inline="always")
def _pool(members: np.ndarray, copies: np.ndarray, kept: int, ended: int, before: int, gained: int) -> int:
    """Fold the species of a lineage that ends into those of the one kept, and return their number."""
    distinct = before
    for j in range(gained):
        place = 0
        while place < before and members[kept, place] != members[ended, j]:
            place += 1
        if place < before:
            copies[kept, place] += copies[ended, j]
        else:
            members[kept, distinct], copies[kept, distinct] = members[ended, j], copies[ended, j]
            distinct += 1
    return distinct
