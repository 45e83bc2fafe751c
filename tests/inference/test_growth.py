"""Fits and surfaces with a size history."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import exactgt as gt
from tests import support

FALL = 3.841458820694124 / 2
EIGHT = support.tree_file("eight_alleles")
STAR = gt.Genetree.from_paths([(site, 0) for site in range(1, 6)])


@pytest.fixture(scope="module")
def loci():
    return list(gt.simulate.genetrees(5, theta=6, growth=5, num_replicates=6, random_seed=2))


def test_growth_and_its_interval_against_nested_searches(loci):
    result, evaluators = gt.fit(loci, growth="fit"), [gt.Evaluator(tree) for tree in loci]

    def height(growth, log_theta):
        return sum(each.log_likelihood(theta=math.exp(log_theta), growth=growth) for each in evaluators)

    def profile(growth):
        return -minimize_scalar(lambda at: -height(growth, at), bounds=(0, 6), options={"xatol": 1e-3}).fun

    top = result.log_likelihood
    assert height(result.growth, math.log(result.theta)) == pytest.approx(top, abs=1e-7)
    assert max(profile(0.9 * result.growth), profile(1.1 * result.growth)) < top
    assert [top - profile(end) for end in result.intervals["growth"]] == pytest.approx([FALL] * 2, abs=5e-3)
    assert gt.likelihood(loci, result.model, theta=result.theta).log_likelihood == pytest.approx(top)
    assert result.likelihood_ratio == pytest.approx(2 * (top - gt.fit(loci).log_likelihood))


def test_a_star_leaves_growth_open(run, tmp_path):
    gt.write(STAR, tmp_path / "star.tree")
    outcome = run("fit", tmp_path / "star.tree", "--growth", "fit")
    assert outcome.out.count("and above (open)") == 3
    assert "only the lower ends" in outcome.out
    record = run("fit", tmp_path / "star.tree", "--growth", "fit", "--bounds", "0:50", "--json").json
    assert (record["growth"], record["intervals"]["growth"][1], record["on_boundary"]) == (50, 50, True)
    assert record["intervals"]["theta"][1] < math.inf


def test_the_null_has_the_models_sizes_unless_another_is_named(run):
    tree = support.random_tree(1, 5, 3)
    both = gt.fit(tree, "beta", growth="fit")
    assert list(both.intervals) == ["alpha", "growth", "theta", "rate"]
    assert both.kingman.family == "kingman+growth"
    assert both.log_likelihood > max(both.kingman.log_likelihood, gt.fit(tree, "beta").log_likelihood) - 1e-7
    assert gt.fit(tree, "beta", epochs="0.2:0.1").kingman.family == "kingman+epochs:0.2:0.1"
    against_growth = gt.fit(STAR, "beta", null="kingman+growth", bootstrap=2, random_seed=1)
    lead = against_growth.log_likelihood - against_growth.kingman.log_likelihood
    assert against_growth.likelihood_ratio == pytest.approx(2 * lead)
    assert len(set(against_growth.bootstrap.ratios) - {None}) == 2
    assert not any("compare" in note for note in against_growth.notes)


def test_surfaces_take_a_growth_axis_or_a_fixed_history(run, tmp_path):
    tree = support.random_tree(1, 5, 3)
    grid = gt.surface(tree, alpha=[1.2, 2], growth="0,3", theta=[1, 2, 4])
    assert grid.log_likelihood.shape == (2, 2, 3)
    for point in grid.points()[::5]:
        expected = gt.likelihood(tree, gt.Beta(point["alpha"]), growth=point["growth"], theta=point["theta"])
        assert point["log_likelihood"] == pytest.approx(expected.log_likelihood)
    assert grid.to_csv().startswith("alpha,growth,rate,")
    assert grid.plot().axes[0].get_ylabel() == "growth rate g"
    curve = gt.surface(tree, growth=3, theta=[1, 2, 4])
    assert np.allclose(curve.log_likelihood, grid.log_likelihood[1, 1])
    point = run("surface", EIGHT, "--epochs", "0.2:0.1", "--theta", 2, "--json").json["maximum"]
    assert point["log_likelihood"] == pytest.approx(
        run("likelihood", EIGHT, "--epochs", "0.2:0.1", "--theta", 2, "--json").json["log_likelihood"]
    )
