"""The simulators, beside msprime."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msprime

import exactgt as gt
from benchmarks.harness import Measurement, run_command, time_call

SIZE, ALPHA, MEAN_SITES, REPLICATES = 100, 1.5, 30, 100_000
PEER_REPLICATES = 3000


def _msprime_samples(rate: float) -> float:
    """Draw samples with their mutations, and return their mean number of sites."""
    model, population = msprime.BetaCoalescent(alpha=ALPHA), 10_000
    chance = gt.simulate.from_msprime(model, population, ploidy=1).mutation_probability(rate=rate)
    ancestries = msprime.sim_ancestry(
        SIZE, ploidy=1, population_size=population, model=model, num_replicates=PEER_REPLICATES, random_seed=1
    )
    mutated = (
        msprime.sim_mutations(ancestry, chance, discrete_genome=False, random_seed=seed)
        for seed, ancestry in enumerate(ancestries, 1)
    )
    return sum(sample.num_sites for sample in mutated) / PEER_REPLICATES


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    model = gt.Beta(ALPHA)
    rate = gt.BlockCounting(SIZE, model).watterson_rate(MEAN_SITES)
    options = {"rate": rate, "num_replicates": REPLICATES, "random_seed": 1}
    sites: list[float] = []
    peer = PEER_REPLICATES / time_call(lambda: sites.append(_msprime_samples(rate)))

    def beside_msprime(case: str, draw: Callable[[], object], target: float | None = None) -> Measurement:
        ours = REPLICATES / time_call(draw)
        beside = f"{ours:,.0f} a second; msprime {peer:,.0f}, with {sites[0]:.1f} sites"
        return Measurement(case, ours / peer, "× msprime", target, True, beside)

    yield beside_msprime(
        "Beta samples, n = 100, 30 sites, in one process",
        lambda: gt.simulate.genetrees(SIZE, model, **options),
        25,
    )
    yield beside_msprime(
        "the same, with every Genetree built",
        lambda: sum(tree.sites for tree in gt.simulate.genetrees(SIZE, model, **options)),
    )
    for name, simulator in (("genealogies", gt.simulate.genealogies), ("alleles", gt.simulate.alleles)):
        seconds = time_call(lambda simulator=simulator: simulator(SIZE, model, **options))
        yield Measurement(f"`simulate.{name}`, n = 100", REPLICATES / seconds, "a second")
    for size, replicates, format in (
        (10, 1, "tree"),
        (SIZE, 20_000, "tree"),
        (SIZE, 20_000, "ms"),
        (5000, 100, "tree"),
    ):
        arguments = "--size", size, "--replicates", replicates, "--format", format, "--seed", 1
        run = run_command("simulate", "--model", model, "--rate", rate, *arguments)
        yield Measurement(f"simulate, n = {size:,}, {replicates:,} as {format}", run.seconds)
