"""The simulators, beside msprime."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msprime
import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement, run_command, time_call
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import CONSTANT_SIZE
from exactgt.glass.simulation.kernels import draw_loci
from exactgt.simulate.backward import draw_genealogies
from exactgt.simulate.chains import ALL_SIZES_UP_TO, ChainTables
from exactgt.simulate.schedule import SamplingTimes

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


def _other_chains(model: gt.Coalescent) -> Iterator[Measurement]:
    """Why the simulators do not take their mergers from ``LineageChain``, nor GLASS from them."""
    n, full = 10_000, Model.of(model, rate=1)
    sizes = (ALL_SIZES_UP_TO, n)
    few, every = (time_call(partial(ChainTables.of, full, n, size)) for size in sizes)
    held = " and ".join(f"{ChainTables.of(full, n, size).mergers.nbytes / 1e6:.0f} MB" for size in sizes)
    case = "Tabulating every row of rates for a simulation, n = 10,000"
    yield Measurement(case, every / few, "× as long", beside=f"{few:.2g} s and {every:.2g} s; {held}")

    n, loci, generator = 20, 200_000, np.random.default_rng(1)
    one_population = np.array([[np.inf, 0, 1]]), np.array([n])
    outputs = np.empty((loci, n - 1, 2), np.int64), np.empty((loci, n - 1))
    own = time_call(lambda: draw_loci(*one_population, generator, *outputs))
    tables = ChainTables.of(Model.of(rate=0), n), SamplingTimes.of(np.zeros(n), CONSTANT_SIZE)
    general = time_call(lambda: [draw_genealogies(generator, loci // 200, n, *tables) for _ in range(200)])
    case = "One population of 20 by the general simulator, beside GLASS's"
    yield Measurement(case, general / own, "× as long", beside=f"{own:.2g} s and {general:.2g} s")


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
    yield from _other_chains(model)
