"""A new family and a new engine, each in one file, serve every command with no other change."""

import math
from fractions import Fraction

import pytest

import exactgt as gt
from exactgt import engines
from exactgt.coalescent.parsing import register_family
from tests import naive
from tests.extending import toy_engine, toy_family

TREE = gt.Genetree.from_paths([(0,), (1, 0), (3, 2, 0)], [1, 1, 3])


def expected(share, size, theta):
    def merger_rate(n, k):
        return (1 - share) * (k == 2) + share * naive.dirac_rates(size)(n, k)

    return math.log(naive.p0(TREE, merger_rate, Fraction(theta) / 2))


@pytest.fixture
def engine():
    register_family(toy_family.FAMILY)
    engines.register(engine := toy_engine.PlainEngine())
    yield engine
    engines.unregister(engine)


@pytest.fixture
def path(tmp_path):
    gt.write(TREE, tmp_path / "sample.tree")
    return tmp_path / "sample.tree"


def test_likelihood_and_estimate(run, engine, path):
    model = "--model", "bursts:0.5,0.25", "--theta", 2, "--json"
    exact = run("likelihood", path, *model).json
    assert (exact["method"], exact["log_likelihood"]) == ("plain", pytest.approx(expected(0.5, 0.25, 2)))
    by_the_toy = run("estimate", path, *model, "--method", "plain").json
    assert (by_the_toy["log_likelihood"], engine.evaluations > 1) == (exact["log_likelihood"], True)
    sampled = run("estimate", path, *model, "--seed", 1).json
    assert abs(sampled["log_likelihood"] - exact["log_likelihood"]) < 4 * sampled["standard_error"] < 0.05


def test_surface(run, engine, path):
    axes = "--axis", "share=0.2,0.5", "--axis", "size=0.25:0.75:3", "--theta", "1,2"
    points = run("surface", path, "--model", "bursts", *axes, "--json").json["points"]
    heights = [expected(point["share"], point["size"], point["theta"]) for point in points]
    assert [point["log_likelihood"] for point in points] == pytest.approx(heights)
    assert len(set(heights)) == engine.evaluations == 12


def test_fit(run, engine, path):
    fit = run("fit", path, "--model", "bursts", "--json").json
    assert engine.evaluations > 100
    assert fit["log_likelihood"] == pytest.approx(expected(fit["share"], fit["size"], fit["theta"]))
    assert list(fit["intervals"]) == ["share", "size", "theta", "rate"]
    low, high = fit["intervals"]["theta"]
    axes = {"share": "0:0.9:4", "size": "0.1:0.9:5", "theta": [low, fit["theta"], high]}
    falls = fit["log_likelihood"] - gt.surface(TREE, "bursts", **axes).log_likelihood.max(axis=(0, 1))
    assert all(-1e-3 < excess < 0.2 for excess in falls - [1.9207, 0, 1.9207])  # The grid is coarse.
