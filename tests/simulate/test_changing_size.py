"""Simulation with a size history, against integrals, msprime and ms."""

import math
from collections import Counter

import demes
import msprime
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import chi2_contingency, ks_2samp

import exactgt as gt
from exactgt.coalescent.model import Model

FITS, MISFITS = 1e-3, 1e-5
EPOCHS = "0.2:0.05,0.25:2:1.5,1:0.5"


@pytest.mark.parametrize(
    "sizes", [{"growth": 3}, {"epochs": EPOCHS}, {"sizes": lambda t: 2 + math.sin(5 * t)}]
)
def test_a_pair_waits_as_the_integral_says(sizes):
    speed = Model.template(**sizes).sizes.speed
    times = np.linspace(0, 12, 24_001)
    mean = np.exp(-np.cumsum(speed(times[:-1] + 2.5e-4)) * 5e-4).sum() * 5e-4 + 2.5e-4
    ages = [tree.tmrca for tree in gt.simulate.genealogies(2, num_replicates=20_000, random_seed=1, **sizes)]
    assert np.mean(ages) == pytest.approx(mean, abs=4 * np.std(ages) / math.sqrt(len(ages)))


def test_no_mutation_has_its_known_chance():
    chance = quad(lambda t: math.exp(3 * t - math.expm1(3 * t) / 3 - 4 * t), 0, 5)[0]
    drawn = gt.simulate.genetrees(2, rate=2, growth=3, num_replicates=20_000, random_seed=1)
    assert np.mean([tree.sites == 0 for tree in drawn]) == pytest.approx(chance, abs=0.012)


def same_law(first, second):
    """Pearson's test of two samples, with the rare outcomes in one cell."""
    common = [outcome for outcome, count in (first + second).items() if count >= 30]
    table = np.array([[counts[outcome] for outcome in common] for counts in (first, second)])
    rest = [first.total(), second.total()] - table.sum(axis=1)
    return chi2_contingency(np.column_stack((table, rest)) if rest.any() else table).pvalue


@pytest.mark.parametrize("model", ["kingman", "beta:1.3"])
def test_the_three_simulators_agree(model):
    options = {"rate": 2, "epochs": EPOCHS, "num_replicates": 6000}
    forward, backward = (
        Counter(gt.simulate.alleles(6, model, method=method, random_seed=seed, **options))
        for seed, method in enumerate(["forward", "backward"])
    )
    trees = (each.genetree() for each in gt.simulate.genealogies(6, model, random_seed=2, **options))
    two_steps = Counter(tuple(sorted(tree.multiplicities, reverse=True)) for tree in trees)
    assert min(same_law(forward, backward), same_law(forward, two_steps)) > FITS
    constant = Counter(gt.simulate.alleles(6, model, rate=2, num_replicates=6000, random_seed=3))
    assert same_law(forward, constant) < MISFITS


def msprime_lengths(demography, model=None, ploidy=1):
    options = {"demography": demography, "ploidy": ploidy, "model": model, "random_seed": 1}
    drawn = msprime.sim_ancestry([msprime.SampleSet(6, ploidy=1)], num_replicates=1500, **options)
    return np.array([sequence.first().total_branch_length for sequence in drawn])


def our_lengths(model, **sizes):
    drawn = gt.simulate.genealogies(6, model, num_replicates=5000, random_seed=1, **sizes)
    return np.array([genealogy.total_length for genealogy in drawn])


@pytest.mark.parametrize("sizes", [{"growth": 4}, {"epochs": EPOCHS}])
@pytest.mark.parametrize(
    "theirs",
    [msprime.StandardCoalescent(), msprime.BetaCoalescent(alpha=1.5), msprime.DiracCoalescent(psi=0.5, c=8)],
)
def test_msprime_agrees_after_the_conversion(theirs, sizes):
    scale = gt.simulate.from_msprime(theirs, 1000, ploidy=1)
    demography, changes = msprime.Demography.isolated_model([1000]), scale.size_changes(**sizes)
    for change in changes:
        demography.add_population_parameters_change(**change)
    lengths = msprime_lengths(demography, theirs) / scale.generations
    assert ks_2samp(lengths, our_lengths(scale.model, **sizes)).pvalue > FITS
    converted_back = scale.epochs(tuple(change.values()) for change in changes)
    assert our_lengths(scale.model, sizes=converted_back) == pytest.approx(our_lengths(scale.model, **sizes))
    assert ks_2samp(lengths, our_lengths(scale.model, growth=2)).pvalue < MISFITS


@pytest.mark.parametrize("sizes", [{"epochs": "0:1:4,0.5:0.3"}, {"epochs": EPOCHS}])
def test_ms_arguments_as_demes_reads_them(sizes):
    arguments = gt.simulate.ms_arguments(theta=1, **sizes).removeprefix("-t 1 ")
    demography = msprime.Demography.from_demes(demes.from_ms(arguments, N0=500))
    assert ks_2samp(msprime_lengths(demography, ploidy=2) / 1000, our_lengths(None, **sizes)).pvalue > FITS


def test_the_command_takes_a_size_history(run):
    printed = run("simulate", "--size", 2, "--format", "genealogy", "--growth", 1000, "--seed", 1).out
    (genealogy,) = gt.simulate.genealogies(2, growth=1000, random_seed=1)
    assert printed == genealogy.newick() + "\n" and genealogy.tmrca < 0.01
