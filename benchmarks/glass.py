"""GLASS: simulation beside msprime, inference beside ape (``--peer Rscript=PATH``), and exact values."""

import math
import os
import random
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement, run_command, run_program, time_call

SIX_SPECIES = {
    "comb": "(((((A:1,B:1):0.1,C:1.1):0.1,D:1.2):0.1,E:1.3):0.1,F:1.4);",
    "three cherries": "(((A:1,B:1):0.1,(C:1,D:1):0.1):0.1,(E:1,F:1):0.2);",
    "three and two, then one": "((((A:1,B:1):0.1,C:1.1):0.1,(D:1,E:1):0.2):0.1,F:1.3);",
}
THREE_SPECIES = "((A:0.2,B:0.2):0.1,C:0.3);"
OUR_TREES, THEIR_TREES = 200_000, 2000
GENERATIONS = "(((A:40000,B:40000):5000,C:45000):15000,D:60000);"
SIZE, RATE, SITES, LOCI, THEIR_STUDIES = 10_000, 1e-7, 1000, 20, 500
APE = "library(ape); cat(write.tree(speciesTree(read.tree(commandArgs(TRUE)))))"
APE_SECONDS = 7.6  # Scaled from 1,000 trees, for when ape is not at hand.


def random_species_tree(species: int, seed: int = 1) -> str:
    generator, height = random.Random(species * seed), 0.5
    clades = [(f"s{number}", 0.0) for number in range(species)]
    while len(clades) > 1:
        height += generator.randint(1, 30) / 100
        pair = [clades.pop(generator.randrange(len(clades))) for _ in range(2)]
        clades.append(("(" + ",".join(f"{text}:{height - below:.2f}" for text, below in pair) + ")", height))
    return clades[0][0] + ";"


def comb(depth: int, clock: bool) -> str:
    rungs = (f",t{level}:{level if clock else 1 + level % 7}):1" for level in range(1, depth + 1))
    return "(" * depth + "t0:1" + "".join(rungs) + ";\n"


def simulation(species: int) -> Iterator[Measurement]:
    """Each side runs on one thread, and returns the matrix of least times for every replicate."""
    import msprime

    tree = random_species_tree(species)
    demography = msprime.Demography.from_species_tree(tree, initial_size=1)
    samples = {f"s{number}": 1 for number in range(species)}

    def gene_trees() -> Iterator[Any]:
        return msprime.sim_ancestry(
            samples,
            demography=demography,
            ploidy=1,
            num_replicates=THEIR_TREES,
            random_seed=1,
            record_provenance=False,
        )

    def theirs(loci: int) -> np.ndarray:
        distances = [one.divergence_matrix(mode="branch") for one in gene_trees()]
        return np.reshape(distances, (-1, loci, species, species)).min(axis=1) / 2

    bare_rate = THEIR_TREES / time_call(lambda: deque(gene_trees(), maxlen=0))
    for loci in (1, 10, 100):
        ours = partial(gt.glass.simulate_minima, tree, loci, num_replicates=OUR_TREES // loci, random_seed=1)
        with patch.dict(os.environ, EXACTGT_THREADS="1"):
            rate = OUR_TREES / time_call(ours, 3)
        their_rate = THEIR_TREES / time_call(partial(theirs, loci))
        beside = f"{rate:,.0f} trees a second; msprime {their_rate:,.0f}, or {bare_rate:,.0f} without minima"
        case = f"minima of {species} species, k = {loci}, over msprime"
        yield Measurement(case, rate / their_rate, "×", 100, True, beside)


def inference(folder: Path, rscript: Path | None) -> Iterator[Measurement]:
    small, usual, large = (folder / f"{name}.tre" for name in ("small", "usual", "large"))
    trees = gt.glass.simulate_gene_trees(random_species_tree(50), 10_000, random_seed=1)
    lines = [tree.newick() + "\n" for tree in trees]
    small.write_text("".join(lines[:100]))
    usual.write_text("".join(lines))
    large.write_text("".join(lines) * 10)
    yield Measurement("`glass infer`, 100 trees of 50 species", run_command("glass", "infer", small).seconds)
    ours = run_command("glass", "infer", usual)
    ape = run_program(rscript, "-e", APE, usual).seconds if rscript else APE_SECONDS
    beside = f"{ours.cpu_seconds:.1f} s of CPU; ape {ape:.1f} s" + ("" if rscript else ", not timed here")
    yield Measurement("`glass infer`, 10,000 trees of 50 species", ours.seconds, "s", ape / 2, beside=beside)
    less, more = 1000 * ours.gigabytes, 1000 * run_command("glass", "infer", large, repeats=1).gigabytes
    beside = f"{more:.0f} and {less:.0f} MB"
    yield Measurement("its memory at 100,000 trees over 10,000", more / less, "×", 1.1, beside=beside)
    yield Measurement(
        "`glass.infer`, 10,000 trees of 50 species", time_call(lambda: gt.glass.infer(usual), 1)
    )
    for clock in (True, False):
        small.write_text(comb(5000, clock))
        deep = run_command("glass", "infer", small, repeats=1)
        case = f"`glass infer`, 5,001 species 5,000 levels deep, {'with' if clock else 'without'} a clock"
        yield Measurement(case, deep.seconds, beside=f"{deep.gigabytes:.2f} GB")


def write_alignments(folder: Path, newick: str, size: float, rate: float, loci: int, seed: int) -> list[Path]:
    """One FASTA file from msprime for each locus."""
    import msprime

    demography = msprime.Demography.from_species_tree(newick, initial_size=size)
    names = gt.glass.species_tree(newick).names
    samples = [msprime.SampleSet(1, name, ploidy=1) for name in names]
    runs = msprime.sim_ancestry(
        samples, demography=demography, sequence_length=SITES, num_replicates=loci, random_seed=seed
    )
    paths, generator = [folder / f"{locus}.fasta" for locus in range(loci)], np.random.default_rng(seed)
    for path, run in zip(paths, runs, strict=True):
        mutated = msprime.sim_mutations(run, rate, random_seed=generator.integers(1, 2**31))
        bases = generator.integers(4, size=(SITES, 1)).repeat(len(names), axis=1)
        bases[mutated.sites_position.astype(int)] = mutated.genotype_matrix(alleles=tuple("ACGT"))
        rows = np.frombuffer(b"ACGT", np.uint8)[bases.T]
        path.write_text(
            "".join(f">{name}\n{row.tobytes().decode()}\n" for name, row in zip(names, rows, strict=True))
        )
    return paths


def sequences(folder: Path) -> Iterator[Measurement]:
    paths = write_alignments(folder, random_species_tree(50), 0.5, 0.005, 1000, seed=1)
    run = run_command("glass", "infer", *paths)
    case = "`glass infer`, 1,000 alignments of 50 sequences by 1,000 bases"
    yield Measurement(case, run.seconds, target=5, beside=f"{run.cpu_seconds:.1f} s of CPU")

    tree = gt.glass.species_tree(GENERATIONS, population_sizes=SIZE, mutation_rates=RATE)
    ours = partial(gt.glass.power, tree, LOCI, sites=SITES, random_seed=1)
    result, started = ours(num_replicates=100_000), time.process_time()
    ours(num_replicates=20_000)
    our_seconds, started = (time.process_time() - started) / 20_000, time.process_time()
    studies = (
        write_alignments(folder, GENERATIONS, SIZE, RATE, LOCI, seed + 1) for seed in range(THEIR_STUDIES)
    )
    right = np.mean([gt.glass.infer(paths).is_concordant(tree) for paths in studies])
    their_seconds = (time.process_time() - started) / THEIR_STUDIES
    z = abs(right - result.simulated) / math.sqrt(result.simulated * (1 - result.simulated) / THEIR_STUDIES)
    beside = f"right in {result.simulated:.3f}; msprime and `infer`, {right:.3f} of {THEIR_STUDIES}"
    yield Measurement("`power --sites`, its distance from msprime", z, "s.e.", 3, beside=beside)
    beside = f"{1e6 * our_seconds:.0f} µs and {1e3 * their_seconds:.0f} ms of CPU for a study"
    yield Measurement(
        "its speed over msprime and `infer`", their_seconds / our_seconds, "×", 50, True, beside
    )


def exact() -> Iterator[Measurement]:
    def timed(case: str, tree: str, *options: object, target: float | None = None) -> Measurement:
        run = run_command("glass", "power", tree, *options, "--json")
        if '"exact": null' in run.output:
            raise RuntimeError(f"{case}: no exact probability")
        return Measurement(f"`glass power`, {case}", run.seconds, target=target)

    for shape, tree in SIX_SPECIES.items():
        yield timed(f"six species ({shape}), 10 loci", tree, "--loci", 10, target=10)
    yield timed("the last to 30 digits", tree, "--loci", 10, "--arithmetic", "mp")
    yield timed("three species, five alleles, 3 loci", THREE_SPECIES, "--loci", 3, "--alleles", 5, target=10)
    yield timed("three species, 20 alleles, 10 loci", THREE_SPECIES, "--loci", 10, "--alleles", 20)
    yield Measurement(
        "`glass.power`, six species, 1 to 20 loci", time_call(lambda: gt.glass.power(tree, range(1, 21)))
    )


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        yield from inference(Path(folder), peers.get("Rscript"))
        yield from sequences(Path(folder))
    yield from exact()
    for species in (5, 20):
        yield from simulation(species)
