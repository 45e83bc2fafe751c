"""Fits, comparisons and ancestries of sequences that were taken at different times."""

from dataclasses import replace

import numpy as np
import pytest

import exactgt as gt
from exactgt.coalescent import Model
from exactgt.coalescent.molecular_clock import MolecularClock
from exactgt.errors import InputError
from exactgt.genetree.ages import YEARS
from exactgt.genetree.origin import Origin
from exactgt.inference.clocks import on_one_calendar
from exactgt.inference.dataset import Dataset, simulated_loci

SMALL = gt.Genetree.from_paths(
    [(0,), (0,), (1, 0), (3, 2, 0)], [1, 1, 1, 1], names=["a", "b", "c", "d"], ages=[0.8, 0.3, 0, 0]
)


def with_dates(tree, years_a_unit, latest=2020.0, length=1000):
    ages = replace(tree.ages.in_coalescent_units(1 / years_a_unit), unit=YEARS, latest_date=latest)
    return tree.with_ages(ages).with_origin(Origin(length=length))


@pytest.fixture(scope="module")
def outbreak():
    """A coalescent unit is 10 years, so the clock rate is 0.001."""
    ages = dict.fromkeys(np.linspace(0, 2, 5).tolist(), 4)
    (genealogy,) = gt.simulate.genealogies(None, theta=20, ages=ages, random_seed=2)
    return with_dates(genealogy.genetree(), 10), 2020 - 10 * genealogy.times[-1]


@pytest.fixture(scope="module")
def fitted(outbreak):
    return gt.fit(outbreak[0], random_seed=1)


def test_the_dates_give_the_rate_and_the_ancestor(outbreak, fitted):
    record = fitted.to_dict()
    assert record["reliable"] and record["temporal_signal"]
    for name, truth in {"clock_rate": 0.001, "theta": 20, "ancestor_date": outbreak[1]}.items():
        low, high = record["intervals"][name]
        assert low < truth < high and low < record[name] < high
    assert record["intervals"]["clock_rate"][1] < 0.002


def test_a_given_rate_is_a_time_scale(outbreak):
    result = gt.fit(outbreak[0], clock_rate=0.001, random_seed=1)
    tree = outbreak[0].in_coalescent_units(result.theta / 2)
    again = gt.estimate(tree, theta=result.theta, target_se=0.03, random_seed=2)
    assert result.log_likelihood == pytest.approx(again.log_likelihood, abs=0.15)
    assert list(result.maximum.estimates) == ["theta"] and result.clock_rate == 0.001
    assert not any("point to" in note for note in result.notes)


def test_a_given_rate_that_the_dates_contradict_is_noted(outbreak):
    result = gt.fit(outbreak[0], clock_rate=0.003, target_se=0.1, random_seed=1)
    assert any("point to a slower clock" in note for note in result.notes)


def test_dates_that_carry_no_signal_give_no_rate():
    (tree,) = gt.simulate.genetrees(None, theta=8, ages={0: 7, 1e-6: 7, 2e-6: 6}, random_seed=3)
    result = gt.ancestry(with_dates(tree, 1e6), random_seed=1, samples=500)
    record = result.fit.to_dict()
    assert (record["clock_rate"], record["ancestor_date"], record["temporal_signal"]) == (None, None, False)
    assert result.tmrca.years is None and result.ancestor_date is None
    assert all("The dates carry no signal" in " ".join(each.notes) for each in (result, result.fit))


def test_sampled_and_exact_fits_agree():
    exact, sampled = (gt.fit(SMALL, method=method, random_seed=1) for method in ("exact", "monte-carlo"))
    assert sampled.intervals["theta"] == pytest.approx(exact.intervals["theta"], rel=0.1)
    surface = gt.surface(SMALL, theta=[exact.theta], method="monte-carlo", random_seed=1)
    assert surface.log_likelihood.item() == pytest.approx(exact.log_likelihood, abs=0.08)


def test_simulated_datasets_keep_the_ages(outbreak, fitted):
    data = Dataset.of([outbreak[0].unrooted()], any_unit=True)
    (tree,) = simulated_loci(data.design, fitted.fitted, 1)
    assert (tree.ages.totals, tree.ages.unit) == (outbreak[0].ages.totals, YEARS)
    assert isinstance(tree, gt.UnrootedGenetree)


def test_loci_count_their_ages_from_one_date():
    _, older = on_one_calendar([with_dates(SMALL, 10), with_dates(SMALL, 10, latest=2015.0)])
    assert (older.ages.latest_date, older.ages.totals[0], older.ages.by_name["c"]) == (2020, (5, 2), 5)


def test_the_ancestry_agrees_with_simulations_that_match_the_data():
    tree = gt.Genetree.from_paths([(0,), (1, 0), (1, 0)], ages=[0.8, 0.3, 0])
    simulated = gt.simulate.genealogies(
        None, theta=1, growth=1, ages=[0.8, 0.3, 0], num_replicates=12_000, random_seed=1
    )
    matches = [each for each in simulated if each.sites == 1 and each.genetree().equivalent(tree)]
    result = gt.ancestry(tree, theta=1, growth=1, random_seed=1)
    lengths = [
        sum(each.times[p] - t for p, t in zip(each.parents[:-1], each.times, strict=False))
        for each in matches
    ]
    for found, values in (
        (result.tmrca, [each.times[-1] for each in matches]),
        (result.tree_length, lengths),
    ):
        assert found.mean == pytest.approx(np.mean(values), abs=4 * np.std(values) / len(values) ** 0.5)


def test_the_ancestry_has_dates(fitted):
    result = gt.ancestry(fitted, generation_time=0.1, target_se=0.04, random_seed=1)
    assert result.ancestor_date.median == pytest.approx(fitted.ancestor.date.value, abs=0.5)
    assert all(each["date"]["mean"] > result.ancestor_date.mean for each in result.to_dict()["mutations"])
    assert result.effective_size.interval[0] < 100 < result.effective_size.interval[1]


def test_genealogies_fit_the_sample_and_its_dates():
    tree = with_dates(SMALL, 10)
    model = replace(Model.of("beta:1.5", theta=2), clock=MolecularClock(1e-4, 1000))
    for genealogy in gt.genealogies(tree, model, num_replicates=30, random_seed=1):
        assert genealogy.genetree().similar(tree)
        assert dict(zip(genealogy.names, genealogy.dates, strict=False)) == {
            "a": 2012,
            "b": 2017,
            "c": 2020,
            "d": 2020,
        }
        times, parents = genealogy.times, genealogy.parents
        assert all(times[node] < times[parent] for node, parent in enumerate(parents[:-1]))
        assert all(times[each.node] < each.age < times[parents[each.node]] for each in genealogy.events)


def test_what_is_missing_is_named():
    with pytest.raises(InputError, match="needs --clock-rate too"):
        gt.ancestry(with_dates(SMALL, 10), theta=1)
    with pytest.raises(InputError, match="only for sequences with different calendar dates"):
        gt.fit(SMALL, clock_rate=1e-3)
    with pytest.raises(InputError, match="--length"):
        gt.fit(with_dates(SMALL, 10, length=None), clock_rate=1e-3)
    with pytest.raises(InputError, match="--time-scale"):
        gt.surface(with_dates(SMALL, 10), theta=[1, 2])


def test_a_sample_that_needs_no_coalescent_time_has_its_limit_as_the_maximum():
    """As θ falls, the older sequence becomes the ancestor, and its distance from the younger is Poisson."""
    pair = with_dates(gt.Genetree.from_paths([(0,), (3, 2, 1, 0)], ages=[1, 0]), 10)
    result = gt.fit(pair, random_seed=1)
    assert result.clock_rate == pytest.approx(3e-4, rel=0.01)
    assert result.log_likelihood == pytest.approx(np.log(3**3 / 6) - 3, abs=0.1)


def test_a_sample_with_no_sites_bounds_theta():
    tree = gt.Genetree.from_paths([(0,), (0,)], [2, 2], ages=[1, 0])
    result = gt.fit(tree, random_seed=1)
    at_the_end = gt.likelihood(tree, theta=result.intervals["theta"][1]).log_likelihood
    assert (result.theta, at_the_end) == (0, pytest.approx(-1.92, abs=0.01))
