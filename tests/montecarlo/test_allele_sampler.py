"""Monte Carlo and fits for allele counts, against the exact recursions."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

import exactgt as gt
from exactgt.montecarlo.alleles.store import AlleleRuns
from exactgt.runtime.limits import Limits
from tests.simulate.test_simulate import GENERAL, INDEPENDENT
from tests.support import ROOT

PARTS = [9, 5, 3, 1, 1]


@pytest.mark.parametrize(
    "model", ["beta:1.2", "dirac:0.8", "kingman+growth:5", "beta:1.5+epochs:0.2:0.1,0.3:2"]
)
@pytest.mark.parametrize("counts, matrix", [(PARTS, None), ([6, 0, 3], GENERAL), ([6, 1, 3], INDEPENDENT)])
def test_estimates_are_within_their_errors_and_tell_a_wrong_rate(counts, matrix, model):
    options = {"matrix": matrix, "convention": "labelled"}
    found = gt.allele_estimate(counts, model, rate=1, samples=400, random_seed=1, **options)
    right, wrong = (gt.allele_likelihood(counts, model, rate=r, **options).log_likelihood for r in (1, 0.02))
    assert abs(found.log_likelihood - right) < 3.5 * found.standard_error < abs(found.log_likelihood - wrong)


@pytest.mark.parametrize(
    "counts, model, options",
    [
        ([40, 9, 1], "kingman", {"rate": 2}),
        ([1], "beta:1.5", {"rate": 2}),
        ([3, 2], "star", {"rate": 2}),
        ([3, 1], "beta:1.5", {"rate": 0}),
        ([0, 4, 0], "beta:1.5", {"rate": 0, "matrix": GENERAL}),
        ([2, 1, 1], "beta:1.5", {"rate": 1, "matrix": [[0, 1, 0], [1, 0, 0], [0, 1, 0]]}),
    ],
)
def test_cases_with_no_sampling_error(counts, model, options):
    found = gt.allele_estimate(counts, model, random_seed=1, **options)
    assert found.log_likelihood == pytest.approx(
        gt.allele_likelihood(counts, model, **options).log_likelihood
    )
    assert found.standard_error < 1e-9


@pytest.mark.parametrize("family", ["beta:{}", "kingman+growth:{}"])
def test_runs_are_weighed_again_for_other_parameters(family):
    runs, (low, middle, high) = (
        AlleleRuns(PARTS, None, 1, Limits()),
        (gt.Model.of(family.format(x), rate=x) for x in (1.2, 1.4, 1.6)),
    )
    runs.refine([low, high], 0.05)
    (value,) = runs.log_likelihoods([middle])
    assert abs(value.estimate - gt.allele_likelihood(PARTS, middle).log_likelihood) < 3.5 * value.error < 0.1
    assert math.sqrt(runs.variances([middle], np.ones((1, 1)))[0]) == pytest.approx(value.error, rel=0.01)


def test_kingmans_runs_do_not_stand_for_multiple_mergers():
    runs = AlleleRuns(PARTS, None, 1, Limits())
    runs.refine([gt.Model.of(rate=1)], 0.05)
    assert not runs.log_likelihoods([gt.Model.of("beta:1.9", rate=1)])[0].reliable


def test_the_command_is_repeated_by_its_seed_on_any_threads(run, monkeypatch):
    def estimate(threads):
        monkeypatch.setenv("EXACTGT_THREADS", threads)
        return run(
            "alleles",
            "9,5,3,1,1",
            "--model",
            "beta:1",
            "--theta",
            2,
            "--method",
            "monte-carlo",
            "--seed",
            2,
            "--json",
        ).json

    record = estimate("1")
    assert record == estimate("3") and record["reliable"] and 0 < record["standard_error"] <= 0.01
    assert "monte-carlo" in run("alleles", ",".join(["40"] * 9), "--model", "beta:1", "--theta", 2).err


def test_kingmans_fit_to_counts_solves_ewens_equation(run):
    theta = brentq(lambda theta: sum(theta / (theta + i) for i in range(19)) - 5, 0.1, 10)
    record = run("fit", "9,5,3,1,1", "--json").json
    assert record["theta"] == pytest.approx(theta, rel=1e-4)
    assert record["log_likelihood"] == pytest.approx(gt.allele_likelihood(PARTS, theta=theta).log_likelihood)
    assert (record["n"], record["sites"], record["loci"][0]["counts"]) == (19, None, PARTS)


def test_a_sampled_fit_agrees_with_the_exact_one():
    counts = [14, 2, 1, 1, 1, 1]
    exact, sampled = (
        gt.fit(counts, "beta", bounds="1:2", method=method, target_se=0.05, random_seed=1)
        for method in ("exact", "monte-carlo")
    )
    assert sampled.reliable and sampled.log_likelihood == pytest.approx(exact.log_likelihood, abs=0.05)
    assert (sampled.alpha, *sampled.intervals["alpha"]) == pytest.approx(
        (exact.alpha, *exact.intervals["alpha"]), abs=0.06
    )


def test_fits_with_no_upper_end(run):
    record = run("fit", "4,4,4", "--matrix", ROOT / "examples" / "three_alleles.csv", "--json").json
    assert record["intervals"]["theta"][1] == math.inf
    assert "without end" in run("fit", "1,1,1").err
