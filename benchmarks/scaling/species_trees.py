"""GLASS: inference from gene trees and alignments, the power of a study, and simulated gene trees."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import exactgt as gt
from benchmarks.glass import random_species_tree, write_alignments
from benchmarks.scaling import Forecast, Job
from exactgt.glass.simulation.simulator import GeneTreeSimulator
from exactgt.glass.simulation.trials import SequenceTrials, TimeTrials
from exactgt.runtime.limits import Limits

_SECONDS_AIMED_AT = 2.0


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    for species, loci, alleles in (30, 1000 * scale, 1), (30 * scale, 300, 1), (10, 300, 5 * scale):
        tree, stem = random_species_tree(species, seed), folder / f"{species}_{loci}_{alleles}"
        genes, species_map = f"{stem}.tre", f"{stem}.map"
        trees = gt.glass.simulate_gene_trees(tree, loci, alleles=alleles, random_seed=seed)
        Path(genes).write_text("".join(gene_tree.newick() + "\n" for gene_tree in trees))
        rows = gt.glass.allele_species(tree, alleles).items()
        Path(species_map).write_text("".join(f"{allele} {name}\n" for allele, name in rows))
        yield Job(
            f"`glass infer`, {loci:,} trees of {species} species × {alleles}",
            ["glass", "infer", genes, "--map", species_map],
            f"exactgt.glass.infer({genes!r}, {species_map!r})",
        )
    for species, loci in (20, 50 * scale), (20 * scale, 20):
        (subfolder := folder / f"{species}_{loci}").mkdir()
        paths = write_alignments(subfolder, random_species_tree(species, seed), 0.5, 0.002, loci, seed)
        yield Job(
            f"`glass infer`, {loci} alignments of {species} sequences",
            ["glass", "infer", *paths],
            f"exactgt.glass.infer({list(map(str, paths))!r})",
        )

    tree = random_species_tree(20 * scale, seed)
    yield Job(
        f"`glass power`, {20 * scale} species, 1 to 50 loci with noise, 200 replicates",
        ["glass", "power", tree, "--loci", "1:50", "--replicates", 200, "--noise", 0.001],
        f"exactgt.glass.power({tree!r}, range(1, 51), num_replicates=200, noise=0.001)",
    )
    tree, sites = random_species_tree(6, seed), 1000 * scale
    yield Job(
        f"`glass power`, 6 species, 20 loci of {sites:,} sites",
        ["glass", "power", tree, "--loci", 20, "--sites", sites, "--mutation-rate", 0.005],
        f"exactgt.glass.power(exactgt.glass.species_tree({tree!r}, mutation_rates=0.005), 20, sites={sites})",
    )
    tree, loci = random_species_tree(30, seed), 1000 * scale
    yield Job(
        f"`glass simulate`, {loci:,} trees of 30 species",
        ["glass", "simulate", tree, "--loci", loci, "-o", folder / "simulated.tre"],
        f"[tree.newick() for tree in exactgt.glass.simulate_gene_trees({tree!r}, {loci})]",
    )


def forecasts(seed: int) -> Iterator[Forecast]:
    def simulator(species: int, alleles: int = 1, noise: float = 0, first_rate: float = 1) -> Any:
        newick = random_species_tree(species, seed).replace("s0:", f"s0[&rate={first_rate / 500}]:")
        return GeneTreeSimulator(gt.glass.species_tree(newick, mutation_rates="0.002"), alleles, noise)

    for case, trials, loci in (
        ("7 species, 1 to 80 loci", TimeTrials(simulator(7)), range(1, 81)),
        ("40 species × 4 with noise", TimeTrials(simulator(40, 4, 1e-5)), [30]),
        ("120 species with noise, 1 to 30 loci", TimeTrials(simulator(120, noise=1e-5)), range(1, 31)),
        ("800 species", TimeTrials(simulator(800)), [15]),
        ("150 species with unequal rates", TimeTrials(simulator(150, first_rate=2)), range(1, 11)),
        ("12 species × 3, 2,000 sites", SequenceTrials(simulator(12, 3), 2000, None), [25]),
    ):
        replicates = round(_SECONDS_AIMED_AT / trials.cost(loci, 1).seconds)
        run = partial(trials.run, loci, replicates, seed, Limits())
        yield Forecast(f"`glass power`, {case}", trials.cost(loci, replicates).seconds, run)

    for species, alleles, arithmetic in (6, 1, "float"), (3, 12, "float"), (5, 1, "mp"):
        tree, options = random_species_tree(species, seed), {"alleles": alleles, "arithmetic": arithmetic}
        costs = ((loci, gt.glass.exact_cost(tree, loci, **options).seconds) for loci in range(1, 200))
        loci, seconds = min(costs, key=lambda cost: abs(cost[1] - _SECONDS_AIMED_AT / 2))
        case = f"exact GLASS in {arithmetic}, {species} species × {alleles}, {loci} loci"
        yield Forecast(case, seconds, partial(gt.glass.exact_probability, tree, loci, **options))
