"""Samples taken at different times, against msprime's serial samples."""

from collections import Counter

import msprime
import numpy as np
import pytest

import exactgt as gt
from tests.simulate.test_changing_size import FITS, MISFITS, same_law

AGES = [0.6, 0, 0, 0.2]


def classes(trees):
    return Counter(tree.digest for tree in trees)


def msprime_genetrees(theirs, scale, growth):
    generator, generations = np.random.default_rng(1), scale.generations
    demography = msprime.Demography.isolated_model([1000], growth_rate=[scale.growth_rate(growth)])
    samples = [msprime.SampleSet(1, time=age * generations) for age in AGES]
    options = {"demography": demography, "ploidy": 1, "model": theirs, "random_seed": 1}
    for sequence in msprime.sim_ancestry(samples, num_replicates=2000, **options):
        parents, times = np.full(sequence.num_nodes, -1), sequence.nodes_time / generations
        parents[sequence.edges_child], times[:4] = sequence.edges_parent, AGES
        mutations = generator.poisson(0.6 * (times[parents] - times))
        yield gt.simulate.Genealogy(tuple(parents), tuple(times), tuple(mutations)).genetree()


@pytest.mark.parametrize(
    "theirs, growth", [(msprime.StandardCoalescent(), 0), (msprime.BetaCoalescent(alpha=1.3), 2)]
)
def test_frequencies_agree_with_msprime(theirs, growth):
    scale = gt.simulate.from_msprime(theirs, 1000, ploidy=1)
    options = {"model": scale.model, "growth": growth, "ages": AGES, "num_replicates": 3000, "random_seed": 1}
    expected = classes(msprime_genetrees(theirs, scale, growth))
    assert same_law(expected, classes(gt.simulate.genetrees(rate=0.6, **options))) > FITS
    assert same_law(expected, classes(gt.simulate.genetrees(rate=1.2, **options))) < MISFITS


def test_the_command_writes_ages_that_read_back(run, tmp_path):
    (path := tmp_path / "dated.tree").write_text(
        run("simulate", "--ages", "3@0,2@0.5", "--theta", 2, "--seed", 1).out
    )
    (tree,) = gt.simulate.genetrees(ages={0: 3, 0.5: 2}, theta=2, random_seed=1)
    assert gt.read(path).digest == tree.digest and tree.ages.totals == ((0, 3), (0.5, 2))
    assert gt.simulate.genealogies(ages=AGES)[0].times[:4] == tuple(AGES)


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--ages 2@0,1@-1", "cannot be -1"),
        ("--ages 2@0 --size 3", "ages for 2"),
        ("--ages x@1", "count"),
        ("--ages 0,1 --format ms", "cannot hold ages"),
        ("", "--size"),
    ],
)
def test_mistakes(run, options, cause):
    assert cause in run("simulate", "--theta", 1, *options.split()).err
