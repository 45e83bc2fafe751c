import itertools
import math
import random

import msprime
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import exactgt as gt
from exactgt.glass.simulation import simulator as simulation
from exactgt.glass.simulation.kernels import lower_minima
from exactgt.glass.simulation.trials import SequenceTrials, TimeTrials
from tests.glass import naive_glass as naive

FIVE = "((((A:1,B:1):0.1,C:1.1):0.1,D:1.2):0.1,E:1.3);"
TIMED = "((A:30,B:30)ab:25,(C:10,D:10)cd:45)root;"
SIZES = {"A": 10, "B": 40, "C": 5, "D": 20, "ab": 15, "cd": 60, "root": 25}
ALLELES = {"A": 3, "B": 2, "C": 1, "D": 2}
RATES = {"A": 1, "B": 3, "C": 0.5, "D": 2, "ab": 4, "cd": 1, "root": 2.5}


def agree(first, second):
    """Whether two samples of matrices pass a Kolmogorov-Smirnov test at every pair, and at a contrast."""
    pairs = np.triu_indices(first.shape[1], 1)
    columns = [[*sample[:, *pairs].T, sample[:, 0, 1] - sample[:, 2, 3]] for sample in (first, second)]
    return all(stats.ks_2samp(a, b, method="asymp").pvalue > 1e-3 for a, b in zip(*columns, strict=True))


@pytest.fixture(scope="module")
def msprime_times():
    demography = msprime.Demography.from_species_tree(TIMED, initial_size=SIZES)
    samples = [msprime.SampleSet(count, name, ploidy=1) for name, count in ALLELES.items()]
    alleles = np.split(np.arange(8), np.cumsum(list(ALLELES.values()))[:-1])
    times = np.zeros((3000, 4, 4))
    runs = msprime.sim_ancestry(samples, demography=demography, num_replicates=len(times), random_seed=1)
    for matrix, run in zip(times, runs, strict=True):
        tree = run.first()
        for r, s in itertools.combinations(range(4), 2):
            matrix[r, s] = min(tree.tmrca(a, b) for a in alleles[r] for b in alleles[s])
    return times


def minima(loci=1, sizes=SIZES, rates=None, **options):
    tree = gt.glass.species_tree(TIMED, population_sizes=sizes, mutation_rates=rates)
    return gt.glass.simulate_minima(
        tree, loci, alleles=ALLELES, num_replicates=20_000, random_seed=2, **options
    )


def test_minima_agree_with_msprime(msprime_times):
    assert agree(minima(), msprime_times)
    assert agree(minima(loci=3), msprime_times.reshape(-1, 3, 4, 4).min(axis=1))
    assert not agree(minima(sizes=SIZES | {"root": 32}), msprime_times)
    assert not agree(minima(sizes=SIZES | {"ab": 20}), msprime_times)


def test_distances_integrate_the_mutation_rates(msprime_times):
    def climbed(name, time):
        split, ancestor = (30, "ab") if name in "AB" else (10, "cd")
        inner = RATES[ancestor] * (np.minimum(time, 55) - split)
        return RATES[name] * split + inner + RATES["root"] * np.maximum(time - 55, 0)

    expected = np.zeros_like(msprime_times)
    for (r, first), (s, second) in itertools.combinations(enumerate("ABCD"), 2):
        expected[:, r, s] = (
            climbed(first, msprime_times[:, r, s]) + climbed(second, msprime_times[:, r, s])
        ) / 2
    assert agree(minima(rates=RATES), expected)
    assert not agree(minima(rates=RATES | {"root": 3.2}), expected)


def test_gene_trees_have_the_law_of_the_minima():
    """Noise is added here to every pair of alleles, as the paper has it."""
    tree, generator = (
        gt.glass.species_tree(TIMED, population_sizes=SIZES, mutation_rates=RATES),
        random.Random(1),
    )
    plain, noisy = np.full((2, 700, 4, 4), np.inf)
    for locus, gene_tree in enumerate(
        gt.glass.simulate_gene_trees(tree, 700, alleles=ALLELES, random_seed=3)
    ):
        for pair, height in naive.half_distances(naive.read(gene_tree.newick())).items():
            at = locus, *sorted("ABCD".index(allele[0]) for allele in pair)
            plain[at] = min(plain[at], height)
            noisy[at] = min(noisy[at], max(0, height + generator.uniform(-60, 60)))
    assert agree(minima(rates=RATES), plain)
    assert agree(minima(rates=RATES, noise=60), noisy)
    assert not agree(minima(rates=RATES, noise=35), noisy)


def test_one_allele_a_species_takes_a_shortcut_to_the_same_minima():
    tree = naive.random_species_tree(3, 9)
    simulator = simulation.GeneTreeSimulator(gt.glass.species_tree(tree), 1)
    layout, found = simulator.layout, np.full((1, 1, 1, 9, 9), np.inf)
    lower_minima(*layout, simulator.species, 0.0, np.random.default_rng(4), np.array([5]), found)
    trees = [naive.read(one.newick()) for one in simulator.gene_trees(5, 4)]
    for pair, time in naive.minima(trees).items():
        r, s = map(simulator.tree.names.index, pair)
        assert found[0, 0, 0, r, s] == found[0, 0, 0, s, r] == pytest.approx(time)


def test_a_seed_fixes_the_output_for_any_threads_and_interpreted(monkeypatch):
    def draw(replicates):
        return gt.glass.simulate_minima(
            FIVE, 20, alleles=2, noise=0.02, num_replicates=replicates, random_seed=5
        )

    monkeypatch.setenv("EXACTGT_THREADS", "3")
    many, few = draw(5000), draw(3)
    monkeypatch.setenv("EXACTGT_THREADS", "1")
    assert np.array_equal(many, draw(5000))
    assert len(np.unique(many[:, 0, 1])) == 5000
    monkeypatch.setattr(simulation, "form_for", lambda *_: lower_minima.interpreted)
    assert np.allclose(few, draw(3), rtol=1e-13, atol=0)


def test_a_long_replicate_is_split_into_calls_that_lose_no_locus():
    loci = [1, 5_000_000]
    simulator = simulation.GeneTreeSimulator(gt.glass.species_tree("((A:1,B:1):1,C:2);"), 1)
    ((first, last),) = next(simulator.summaries(lambda _, true, __: true, loci, 1, seed=1))
    assert 1e-3 < first[0, 1] - 1 < np.inf
    assert 0 < last[0, 1] - 1 < 10 / loci[1]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 12), st.integers(1, 10**15), st.integers(1, 10**5), st.sampled_from(["float", "mp"]))
def test_no_cost_is_negative(species, loci, alleles, arithmetic):
    tree = gt.glass.species_tree(naive.random_species_tree(loci, species), mutation_rates=1e-3)
    simulator = simulation.GeneTreeSimulator(tree, alleles)
    for cost in (
        gt.glass.exact_cost(tree, 1 + loci % 1000, alleles=alleles, arithmetic=arithmetic),
        TimeTrials(simulator).cost([loci], 10**12),
        SequenceTrials(simulator, 10**9, None).cost([loci], 10**12),
    ):
        assert all(size >= 0 for size in (cost.states, cost.memory, cost.seconds))


@pytest.mark.parametrize("seed", range(6))
def test_simulation_agrees_with_exact_and_lies_between_the_bounds(seed):
    tree = naive.random_species_tree(seed, 3 + seed % 3)
    shortest = float(min(gt.glass.species_tree(tree).coalescent_lengths))
    for alleles, noise in itertools.product((1, 2), (0, 0.2 * shortest, 0.45 * shortest)):
        result = gt.glass.power(
            tree,
            [1, 2, 3, 12],
            alleles=alleles,
            noise=noise,
            num_replicates=10_000,
            random_seed=seed,
            max_memory="3MB",
        )
        for row in result.rows:
            slack = 4 * row.standard_error
            assert row.star_all_pairs <= row.star_siblings <= row.simulated <= row.bounds.upper_bound + slack
            assert row.bounds.proposition_6_bound <= row.bounds.lower_bound <= row.bounds.inner_branch_bound
            assert row.bounds.inner_branch_bound <= row.star_siblings + 0.02
        # One locus is always within reach, and with one allele so is every row.
        compared = [row for row in result.rows if row.exact is not None]
        assert len(compared) == 0 if noise else len(compared) >= (4 if alleles == 1 else 1)
        assert all(abs(row.simulated - row.exact) < 4 * row.standard_error for row in compared)


def test_a_branch_a_tenth_too_long_is_caught():
    result = gt.glass.power("((A:1,B:1):0.11,C:1.11);", 10, num_replicates=20_000, random_seed=1)
    assert abs(result.simulated - (1 - 2 / 3 * math.exp(-1))) > 4 * result.standard_error


def test_star_as_printed_falls_below_the_bound():
    (row,) = gt.glass.power(FIVE, 10, num_replicates=200_000, random_seed=1).rows
    assert row.star_all_pairs == pytest.approx(0.086, abs=0.003)
    assert row.bounds.lower_bound == pytest.approx(0.160, abs=0.001)
    assert row.star_siblings == pytest.approx(0.48, abs=0.01)


@pytest.mark.parametrize("noisy", [False, True], ids=["Proposition 1", "Proposition 5"])
def test_star_is_sufficient_but_not_necessary(noisy):
    verdicts = []
    for seed in range(25):
        tree = naive.random_species_tree(seed, 3 + seed % 4)
        heights, names = naive.heights(tree), sorted(gt.glass.species_tree(tree).names)
        noise = noisy * 0.4 * float(min(gt.glass.species_tree(tree).coalescent_lengths))
        generator = np.random.default_rng(seed)
        for true in gt.glass.simulate_minima(
            tree, 1 + seed % 7, alleles=1 + seed % 2, num_replicates=12, random_seed=seed
        ):
            errors = np.triu(generator.choice([-noise, noise], true.shape), 1)
            right = gt.glass.infer(
                true + errors + errors.T, names=names, clock=True
            ).tree.clades() == naive.clades(tree)
            times = {
                frozenset([names[r], names[s]]): true[r, s]
                for r, s in itertools.combinations(range(len(names)), 2)
            }
            printed, siblings = (naive.star(heights, times, noise, only) for only in (False, True))
            assert printed <= siblings <= right
            verdicts.append((printed, siblings, right))
    assert len(set(verdicts)) == 4


@pytest.mark.parametrize("rates", [None, RATES])
def test_power_counts_what_infer_finds(rates):
    tree = gt.glass.species_tree(TIMED, population_sizes=200, mutation_rates=rates)
    options = {"alleles": 2, "noise": 4, "num_replicates": 150, "random_seed": 4}
    results = (
        gt.glass.infer(times, names="ABCD", clock=not rates)
        for times in gt.glass.simulate_minima(tree, 2, **options)
    )
    right = sum(result.is_concordant(tree) for result in results)
    assert 0 < right < 150
    assert gt.glass.power(tree, 2, **options).simulated == right / 150


def test_majority_vote_fails_in_the_anomaly_zone_and_glass_does_not():
    """Degnan and Rosenberg (2006): with two short branches a balanced gene tree is the likeliest."""
    tree = "(((A:1,B:1):0.05,C:1.05):0.05,D:1.1);"
    result = gt.glass.infer(gt.glass.simulate_gene_trees(tree, 3000, random_seed=1), compare=True)
    votes = result.comparison.votes
    assert result.comparison.majority_vote == "((A,B),(C,D));"
    assert votes["((A,B),(C,D));"] - votes["(((A,B),C),D);"] > 4 * math.sqrt(votes["((A,B),(C,D));"] * 2)
    assert result.is_concordant(tree)
    assert result.comparison.concordant_loci / 3000 == pytest.approx(
        gt.glass.exact_probability(tree, 1), abs=0.02
    )
