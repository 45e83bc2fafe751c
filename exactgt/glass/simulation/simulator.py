"""The multispecies coalescent: gene trees, and the minima that GLASS takes from them."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from exactgt.glass.compiling import form_for
from exactgt.glass.reading.species_trees import as_species_tree
from exactgt.glass.simulation.kernels import draw_loci, lower_minima
from exactgt.glass.trees.species import MAX_LOCI, Alleles, SpeciesTree
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import check_deadline, obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_count, thread_map

Summary = TypeVar("Summary")

MAX_REPLICATES = 10**12
# A chunk of replicates is long enough to hide the cost of a call, and its minima stay in the cache.
_CHUNK_SECONDS, _CHUNK_MINIMA = 0.01, 1 << 17
_CHUNKS_AT_ONCE = 256  # Only this many results wait in memory.
_LONGEST_CALL_SECONDS = 0.3  # Ctrl-C and the deadline are heard only between calls to a kernel.
# The matrix of more species leaves the cache, and its entries grow dearer, up to about fivefold.
_SPECIES_IN_CACHE, _MOST_SLOWDOWN = 400, 5
_ALLELES_DRAWN_AT_ONCE = 1 << 13


class GeneTreeSimulator:
    """A species tree and a sample, laid out for the kernels."""

    def __init__(self, tree: SpeciesTree, alleles: Alleles, noise: Any = 0) -> None:
        self.tree, self.noise, self.alleles = tree, float(tree.noise_level(noise)), tree.sample_sizes(alleles)
        # Levels differ along a branch by its molecular length, and average to 0 over the leaves.
        levels = {tree.root: Fraction()}
        for node in reversed(range(tree.root)):
            above = tree.parents[node]
            levels[node] = levels[above] - tree.rates[node] * (tree.heights[above] - tree.heights[node])
        species = len(tree.names)
        ground = sum(levels[leaf] for leaf in range(species)) / species
        self.levels = np.array([float(levels[node] - ground) for node in range(tree.root + 1)])
        rows: list[tuple[Any, ...]] = [
            (tau, self.levels[node], tau and (levels[tree.parents[node]] - levels[node]) / tau)
            for node, tau in enumerate(tree.coalescent_lengths)
        ]
        rows.append((math.inf, self.levels[-1], tree.rates[-1] * tree.sizes[-1]))
        order = np.array(tree.tree.preorder[::-1])
        sample = np.array([*self.alleles, *[0] * (species - 1)])[order]
        self.layout = np.array(rows, float)[order], sample
        """The kernels' ``branches`` and ``sample``."""
        self.species = np.repeat(order, sample).astype(np.uint32)
        """Each allele's species."""

    @cached_property
    def split_heights(self) -> np.ndarray:
        """Half the molecular distance between every two species, along the species tree."""
        shape, ground = self.tree.tree, self.levels[: len(self.alleles)]
        ancestors = np.diag(ground)
        for node in range(len(ground), len(self.levels)):
            left, right = (shape.leaf_order[slice(*shape.spans[child])] for child in shape.children[node])
            ancestors[np.ix_(left, right)] = ancestors[np.ix_(right, left)] = self.levels[node]
        return ancestors - np.add.outer(ground, ground) / 2

    def cost(self, loci: Sequence[int], replicates: int) -> Cost:
        species = len(self.alleles)
        minima = len(loci) * species**2
        each_thread = (40.0 if self.noise else 24.0) * minima + 8.0 * species * len(self.species)
        memory = 40.0 * species**2 + thread_count() * each_thread
        passes: float = min(max(self.alleles), 3)  # Further alleles mostly coalesce within their species.
        if species > _SPECIES_IN_CACHE:
            passes = min(species / _SPECIES_IN_CACHE, _MOST_SLOWDOWN)
        locus = Work(simulated_allele=len(self.species), species_pair=species**2 * passes)
        return Cost("simulation", 0, memory, (locus * loci[-1] + Work(species_pair=2 * minima)) * replicates)

    def summaries(
        self,
        summarize: Callable[[int, np.ndarray, np.ndarray], Summary],
        loci: Sequence[int],
        replicates: int,
        seed: int,
    ) -> Iterator[Summary]:
        """Yield ``summarize(start, true, noisy)`` for chunks of replicates, the same on any threads.

        Both arrays hold minima by replicate, by the ascending numbers of ``loci``, and by two species.
        """
        species = len(self.alleles)
        ground = np.add.outer(self.levels[:species], self.levels[:species]) / 2
        shape = (len(loci), 1 + bool(self.noise), species, species)
        work = self.cost(loci, 1).work
        lower = form_for(lower_minima, work * replicates)
        added, calls = np.diff(loci, prepend=0), math.ceil(work.seconds / _LONGEST_CALL_SECONDS)

        def chunk(start: int, size: int, generator: np.random.Generator) -> Summary:
            minima = np.full((size, *shape), np.inf)
            for call in range(calls):
                share = (added + call) // calls
                lower(*self.layout, self.species, self.noise, generator, share, minima)
            if not self.tree.has_clock:
                minima -= ground
            if self.noise:
                np.maximum(minima, 0, out=minima)
            minima.reshape(-1, species**2)[:, :: species + 1] = 0
            return summarize(start, minima[:, :, 0], minima[:, :, -1])

        return in_chunks(chunk, replicates, seed, work, shape)

    def gene_trees(self, loci: int, seed: int) -> Iterator[Tree]:
        by_species = list(_allele_species(self.tree, self.alleles))
        drawn = np.argsort(self.species, kind="stable").tolist()
        names, by_name = zip(*sorted(zip(by_species, drawn, strict=True)), strict=True)
        leaf_of, ground = np.argsort(by_name).tolist(), self.levels[self.species[list(by_name)]].tolist()
        draw = form_for(draw_loci, Work(simulated_allele=len(names)) * loci)
        generator = np.random.default_rng(seed)
        size = max(1, _ALLELES_DRAWN_AT_ONCE // len(names))
        for start in range(0, loci, size):
            check_deadline()
            levels = np.empty((min(size, loci - start), len(names) - 1))
            merged = np.empty((*levels.shape, 2), np.int64)
            draw(*self.layout, generator, merged, levels)
            for events, heights in zip(merged.tolist(), levels.tolist(), strict=True):
                tips, parents = list(leaf_of), [-1] * (2 * len(names) - 1)
                for node, (kept, ended) in enumerate(events, len(names)):
                    parents[tips[kept]] = parents[tips[ended]] = node
                    tips[kept] = node
                yield Tree.with_heights(names, parents, ground + heights)


def in_chunks(
    simulate: Callable[[int, int, np.random.Generator], Summary],
    replicates: int,
    seed: int,
    work: Work,
    shape: tuple[int, ...],
) -> Iterator[Summary]:
    """Yield ``simulate(start, size, generator)`` for chunks of replicates, the same on any threads.

    One replicate takes this much work, and gives an array of this shape.
    """
    size = max(1, min(int(_CHUNK_SECONDS / work.seconds), _CHUNK_MINIMA // math.prod(shape)))

    def chunk(start: int) -> Summary:
        generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(start,)))
        return simulate(start, min(size, replicates - start), generator)

    # Replicates of several seconds stay on the calling thread, where Ctrl-C is heard between calls.
    each = map if work.seconds > 10 * _LONGEST_CALL_SECONDS else thread_map
    starts = range(0, replicates, size)
    with progress("Simulating", len(starts)) as advance:
        for wave in range(0, len(starts), _CHUNKS_AT_ONCE):
            for summary in each(chunk, starts[wave : wave + _CHUNKS_AT_ONCE]):
                advance(1)
                yield summary


def require_affordable(cost: Cost, limits: Limits) -> None:
    limits.require(cost, "Use fewer replicates, loci or species.", purpose="to simulate")


def _timed(species_tree: SpeciesTree | str | Path) -> SpeciesTree:
    tree = as_species_tree(species_tree)
    tree.require_times("simulating coalescence times")
    return tree


def _allele_species(tree: SpeciesTree, sample: tuple[int, ...]) -> dict[str, str]:
    return {
        f"{name}_{copy + 1}" if max(sample) > 1 else name: name
        for name, copies in zip(tree.names, sample, strict=True)
        for copy in range(copies)
    }


def allele_species(species_tree: SpeciesTree | str | Path, alleles: Alleles) -> dict[str, str]:
    """The species of each leaf of ``simulate_gene_trees``, as a map for ``infer``.

    >>> allele_species("(A:1,B:1);", {"A": 2})
    {'A_1': 'A', 'A_2': 'A', 'B_1': 'B'}
    """
    tree = as_species_tree(species_tree)
    return _allele_species(tree, tree.sample_sizes(alleles))


def simulate_gene_trees(
    species_tree: SpeciesTree | str | Path, loci: int, *, alleles: Alleles = 1, random_seed: int | None = None
) -> Iterator[Tree]:
    """Yield independent gene trees. Their lengths are times multiplied by the branches' mutation rates."""
    simulator = GeneTreeSimulator(_timed(species_tree), alleles)
    return simulator.gene_trees(checked_count(loci, "loci", 1, MAX_LOCI), chosen_seed(random_seed))


@obeys_max_time
def simulate_minima(
    species_tree: SpeciesTree | str | Path,
    loci: int = 1,
    *,
    alleles: Alleles = 1,
    noise: Any = 0,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> np.ndarray:
    """The least coalescence time over the loci, by replicate and two species in the order of their names.

    With mutation rates, half the molecular distance takes the place of time. With ``noise``, each pair of
    alleles at each locus gets an independent error, uniform within ±noise, and negative times become 0.

    >>> simulate_minima("((A:1,B:1):1,C:2);", 10, num_replicates=5, random_seed=1).shape
    (5, 3, 3)
    """
    simulator = GeneTreeSimulator(_timed(species_tree), alleles, noise)
    stages, species = [checked_count(loci, "loci", 1, MAX_LOCI)], len(simulator.alleles)
    replicates = checked_count(num_replicates, "replicates", 1, MAX_REPLICATES)
    cost = simulator.cost(stages, replicates)
    cost = replace(cost, memory=cost.memory + 8.0 * replicates * species**2)
    require_affordable(cost, Limits.of(max_memory, max_time))
    minima = np.empty((replicates, species, species))

    def keep(start: int, _: np.ndarray, noisy: np.ndarray) -> None:
        minima[start : start + len(noisy)] = noisy[:, 0]

    deque(simulator.summaries(keep, stages, replicates, chosen_seed(random_seed)), maxlen=0)
    return minima
