"""Simulated DNA with repeat mutations, for which the true genetree is known."""

from pathlib import Path
from typing import NamedTuple

import msprime
import numpy as np

import exactgt as gt

KAPPA = 20


class SimulatedLocus(NamedTuple):
    """Kingman's coalescent with HKY mutations. Time is in coalescent units, and θ and ρ are for the locus."""

    n: int = 50
    bases: int = 360
    theta: float = 10
    shape: float | None = 0.26
    """Of the gamma distribution of the sites' rates; None for equal rates."""
    missing: float = 0
    rho: float = 0
    outgroup: float = 0
    """How long ago an outgroup split from the sample's population; 0 for none."""


class Truth(NamedTuple):
    tree: gt.Genetree | None
    """With a site for every mutation. None under recombination."""
    tmrca: float


def simulate(locus: SimulatedLocus, seed: int, path: Path) -> Truth:
    """Save a FASTA file, in which an outgroup is the record ``out``."""
    random = np.random.default_rng(seed)
    demography = msprime.Demography.isolated_model([1, 1])
    demography.add_mass_migration(locus.outgroup, source=1, dest=0, proportion=1)
    ancestry = msprime.sim_ancestry(
        {0: locus.n, 1: int(locus.outgroup > 0)},
        demography=demography,
        ploidy=1,
        sequence_length=locus.bases,
        recombination_rate=locus.rho / 2 / locus.bases,
        random_seed=seed + 1,
    )
    rates = random.gamma(locus.shape, size=locus.bases) if locus.shape else np.ones(locus.bases)
    rate_map = msprime.RateMap(
        position=np.arange(locus.bases + 1), rate=rates / rates.sum() * locus.theta / 2
    )
    mutated = msprime.sim_mutations(ancestry, rate=rate_map, model=msprime.HKY(KAPPA), random_seed=seed + 1)
    letters = np.tile(random.choice(list("ACGT"), locus.bases), (mutated.num_samples, 1))
    for variant in mutated.variants():
        letters[:, int(variant.site.position)] = np.array(variant.alleles)[variant.genotypes]
    letters[random.random(letters.shape) < locus.missing] = "N"
    names = [*(f"s{row}" for row in range(locus.n)), "out"]
    rows = (row.astype("S1").tobytes().decode() for row in letters)
    path.write_text("".join(f">{name}\n{row}\n" for name, row in zip(names, rows, strict=False)))

    genealogy = mutated.first()
    tmrca = genealogy.tmrca(*range(locus.n))
    if locus.rho:
        return Truth(None, tmrca)
    carriers = np.zeros((mutated.num_samples, mutated.num_mutations), bool)
    for column, node in enumerate(mutated.mutations_node):
        carriers[list(genealogy.samples(node)), column] = True
    return Truth(gt.Genetree.from_matrix(carriers[: locus.n]), tmrca)
