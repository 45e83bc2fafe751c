"""The sampler for sequences of different ages, against the exact engine."""

import math
from dataclasses import replace

import numpy as np
import pytest

import exactgt as gt
from exactgt.coalescent import Model
from exactgt.coalescent.molecular_clock import MolecularClock
from exactgt.errors import InputError
from exactgt.genetree.ages import YEARS
from exactgt.montecarlo.dated.sampler import DatedSampler
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.pool import HistoryPool
from exactgt.montecarlo.weights import summarise
from exactgt.runtime.limits import Limits

AGES = [0.1, 0.1, 0.1, 0.3, 0.3, 0.6, 1.4]
STAR = gt.Genetree.from_paths(
    [(0,), (0,), (1, 0), (2, 0), (4, 3, 0), (5, 0), (6, 0)],
    [2, 1, 1, 1, 1, 2, 1],
    ages=[0, 0.5, 0, 0.2, 0.2, 0.7, 0.2],
)
MODELS = [
    Model.of("kingman", theta=2),
    Model.of("beta:1.2", theta=3, growth=1.5),
    Model.of("dirac:0.4", theta=1),
    Model.of("beta:1.7", theta=2, epochs="0.2:0.2,0.5:3"),
]


def exact(tree, model):
    return gt.likelihood(tree, model).log_likelihood


def test_estimates_have_honest_errors():
    scores = []
    for index, model in enumerate(MODELS):
        for rooted in gt.simulate.genetrees(None, model, ages=AGES, num_replicates=2, random_seed=index):
            for tree in (rooted, rooted.unrooted()):
                found = gt.estimate(tree, model, samples=4000, random_seed=len(scores))
                scores.append((found.log_likelihood - exact(tree, model)) / found.standard_error)
    assert abs(np.mean(scores)) < 0.75
    assert np.std(scores) < 1.6


def test_a_shift_of_one_age_would_be_noticed():
    shifted = gt.Genetree.from_paths([(0,), (1, 0)], [2, 1], ages=[0, 0.55])
    found = gt.estimate(gt.Genetree.from_paths([(0,), (1, 0)], [2, 1], ages=[0, 0.5]), theta=2, random_seed=1)
    assert abs(found.log_likelihood - exact(shifted, MODELS[0])) > 4 * found.standard_error


@pytest.mark.parametrize("tree", [STAR, STAR.unrooted()], ids=["rooted", "unrooted"])
@pytest.mark.parametrize("model", MODELS[:2], ids=str)
def test_children_of_different_ages_can_share_a_group(tree, model):
    sampler = DatedSampler(
        tree, model, np.random.SeedSequence(1), Goal.of(Limits()), None, seconds_a_vertex=0
    )
    found = summarise(sampler.draw(10_000, np.random.SeedSequence(2)).log_weights)
    assert found.standard_error < 0.03
    assert abs(found.log_likelihood - exact(tree, model)) < 4 * found.standard_error


def test_one_set_of_histories_serves_other_parameters_and_clock_rates():
    in_years = STAR.with_ages(replace(STAR.ages, unit=YEARS))
    driver = replace(Model.of("beta:1.5", theta=3, growth=1), clock=MolecularClock(1.5))
    pool = HistoryPool(in_years, random_seed=1)
    pool.add(driver, samples=20_000)
    for change in ({"theta": 5}, {"alpha": 2}, {"growth": 0}, {"growth": 2}, {"locus_clock_rate": 1.1}):
        target = driver.replace(**change)
        found, tree = pool.evaluate(target), in_years.in_coalescent_units(target.time_scale)
        assert found.standard_error < 0.02
        assert abs(found.log_likelihood - exact(tree, replace(target, clock=None))) < 4 * found.standard_error


def test_nearly_equal_ages_give_the_undated_value():
    paths, counts = [(0,), (1, 0), (3, 2, 0)], [3, 2, 2]
    dated, plain = (
        gt.Genetree.from_paths(paths, counts, ages=[0, 1e-9, 0]),
        gt.Genetree.from_paths(paths, counts),
    )
    found = gt.estimate(dated, MODELS[1], convention="labelled", random_seed=1)
    expected = exact(plain, MODELS[1]) - math.log(plain.labellings)
    assert abs(found.log_likelihood - expected) < 4 * found.standard_error


def test_a_sample_with_no_sites_is_certain_without_mutations():
    tree = gt.Genetree.from_paths([(0,), (0,)], [2, 2], ages=[0, 2])
    assert gt.estimate(tree, theta=0, random_seed=1).log_likelihood == pytest.approx(0, abs=0.04)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(InputError, match="cannot take sequences of different ages"):
        gt.estimate(STAR, theta=1, method="griffiths-tavare")
    with pytest.raises(InputError, match="--time-scale"):
        HistoryPool(STAR.with_ages(replace(STAR.ages, unit=YEARS))).add(theta=1)
