"""msprime as an outside simulator, on our scale of time."""

import msprime

import exactgt as gt

POPULATION_SIZE = 10_000


def from_msprime(model, replicates, n, theta, growth=0):
    """Tree sequences of n haploids under one of msprime's models, with our θ and growth rate."""
    scale = gt.simulate.from_msprime(model, POPULATION_SIZE, ploidy=1)
    demography = msprime.Demography.isolated_model([POPULATION_SIZE], growth_rate=[growth / scale.growth(1)])
    options = {"ploidy": 1, "discrete_genome": False, "sequence_length": 1, "random_seed": 1}
    ancestries = msprime.sim_ancestry(
        n, model=model, demography=demography, num_replicates=replicates, **options
    )
    for seed, ancestry in enumerate(ancestries, 1):
        yield msprime.sim_mutations(
            ancestry, theta / 2 / scale.generations, discrete_genome=False, random_seed=seed
        )
