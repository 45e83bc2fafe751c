"""Kernels of the multispecies coalescent.

``branches`` has a row for each branch, children first: its length in coalescent units, the level at its
foot, and the levels that one coalescent unit climbs. A level is a time, or without a clock a molecular
distance. ``sample`` holds each branch's alleles, which is 0 for inner branches.
"""

import numpy as np

from exactgt.runtime.jit import kernel


@kernel(inline="always")
def draw_locus(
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
        draw_locus(branches, sample, generator, lineages, firsts, merged[locus], levels[locus])


@kernel()
def lower_minima(
    branches: np.ndarray,
    sample: np.ndarray,
    species: np.ndarray,
    noise: float,
    generator: np.random.Generator,
    loci: np.ndarray,
    minima: np.ndarray,
) -> None:
    """Lower the matrices ``minima[replicate, stage, layer]`` by the loci of that stage and of all before it.

    Stage i adds ``loci[i]`` loci. Layer 0 holds true levels, and layer 1, if there is one, those with an
    independent uniform error for every pair of alleles. ``species`` gives each allele's species.
    """
    alleles, count = len(species), minima.shape[3]
    lineages, firsts = np.empty(alleles, np.int64), np.empty(len(sample), np.int64)
    merged, levels = np.empty((alleles - 1, 2), np.int64), np.empty(alleles - 1)
    members, copies = np.empty((alleles, count), np.uint32), np.empty((alleles, count), np.uint32)
    sizes, placed, times = np.empty(alleles, np.int64), np.empty(count, np.uint32), np.zeros((count, count))
    cells, time_cells = minima.reshape(len(minima), len(loci), -1), times.reshape(-1)
    for replicate in range(len(minima)):
        for stage in range(len(loci)):
            best = cells[replicate, stage]
            if stage:
                _lower(best, cells[replicate, stage - 1])
            for _ in range(loci[stage]):
                draw_locus(branches, sample, generator, lineages, firsts, merged, levels)
                if alleles == count and not noise:
                    _fill_times(merged, levels, species, placed, times)
                    _lower(best, time_cells)
                else:
                    _lower_by_species_lists(
                        merged,
                        levels,
                        species,
                        noise,
                        generator,
                        members,
                        copies,
                        sizes,
                        minima[replicate, stage],
                    )


@kernel(inline="always")
def _lower(least: np.ndarray, offered: np.ndarray) -> None:
    for cell in range(len(least)):
        least[cell] = min(least[cell], offered[cell])


@kernel(inline="always")
def _fill_times(
    merged: np.ndarray, levels: np.ndarray, species: np.ndarray, placed: np.ndarray, times: np.ndarray
) -> None:
    """With one allele a species, go down from the root: a new lineage is as far from others as its parent.

    Every tree takes the same steps, so the processor predicts them all.
    """
    placed[0] = species[merged[-1, 0]]
    for step in range(1, len(species)):
        event = len(levels) - step
        kept, ended = species[np.uint64(merged[event, 0])], species[np.uint64(merged[event, 1])]
        for earlier in range(step):
            other = placed[earlier]
            times[ended, other] = times[other, ended] = times[kept, other]
        times[kept, ended] = times[ended, kept] = levels[event]
        placed[step] = ended


@kernel(inline="always")
def _lower_by_species_lists(
    merged: np.ndarray,
    levels: np.ndarray,
    species: np.ndarray,
    noise: float,
    generator: np.random.Generator,
    members: np.ndarray,
    copies: np.ndarray,
    sizes: np.ndarray,
    best: np.ndarray,
) -> None:
    """Go up from the leaves. Each lineage lists the species below it, with their numbers of alleles."""
    for allele in range(len(species)):
        members[allele, 0] = species[allele]
        sizes[allele] = copies[allele, 0] = 1
    for event in range(len(levels)):
        kept, ended = np.uint64(merged[event, 0]), np.uint64(merged[event, 1])
        level, before, gained = levels[event], sizes[kept], sizes[ended]
        for j in range(gained):
            for i in range(before):
                r, s = members[ended, j], members[kept, i]
                if level < best[0, r, s]:
                    best[0, r, s] = best[0, s, r] = level
                if noise and level - noise < best[1, r, s]:
                    pairs, draw = float(copies[ended, j]) * copies[kept, i], generator.random()
                    greatest = draw if pairs == 1 else draw ** (1 / pairs)
                    best[1, r, s] = best[1, s, r] = min(best[1, r, s], level + noise * (1 - 2 * greatest))
        sizes[kept] = _fold(members, copies, kept, ended, before, gained)


@kernel(inline="always")
def _fold(members: np.ndarray, copies: np.ndarray, kept: int, ended: int, before: int, gained: int) -> int:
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
