import math

import numpy as np
import pytest

import exactgt as gt
from benchmarks.sampling import fan
from exactgt.montecarlo.estimation import estimate_many
from exactgt.montecarlo.sources import METHODS
from tests import naive, support

FILE = support.tree_file("eight_alleles")
TREE = gt.read(FILE)
SMALL = support.random_tree(2, 6, 3)


def z_score(result, tree=TREE):
    exact = gt.likelihood(tree, result.model, theta=result.theta, convention=result.convention)
    return (result.log_likelihood - exact.log_likelihood) / result.standard_error


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_gives_one_answer_on_any_number_of_threads(monkeypatch, method):
    results = []
    for threads, seed in (("1", 5), ("3", 5), ("3", 6)):
        monkeypatch.setenv("EXACTGT_THREADS", threads)
        results.append(gt.estimate(TREE, "dirac:0.5", rate=1, method=method, samples=1100, random_seed=seed))
    assert results[0] == results[1]
    assert results[0].log_likelihood != results[2].log_likelihood


def test_a_table_in_slices_is_the_same_on_any_number_of_threads(monkeypatch):
    star, results = fan([(1 + child % 6, 1 + child // 6) for child in range(30)], 60).unrooted(), []
    for threads in ("1", "3"):
        monkeypatch.setenv("EXACTGT_THREADS", threads)
        results.append(gt.estimate(star, "beta:1.3", rate=5, samples=64, random_seed=1))
    assert results[0] == results[1]


def test_a_rough_goal_draws_fewer_histories():
    rough, usual = (gt.estimate(TREE, rate=1, target_se=error, random_seed=1) for error in (0.3, 0.1))
    assert rough.reliable and rough.samples < usual.samples / 2


def test_a_fresh_seed_is_reported():
    result = gt.estimate(TREE, rate=1)
    assert result == gt.estimate(TREE, rate=1, random_seed=result.seed)


@pytest.mark.parametrize("method", METHODS)
def test_combined_driving_values_have_honest_errors(method):
    exact = math.log(naive.p0(SMALL, naive.RATES["beta:3/2"], 1.0))
    driving = [("kingman", 1), ("beta:1.2", 1.3)]
    scores, samples = [], 1501 if method == "clock" else 15_001
    for seed in range(40):
        result = gt.estimate(
            SMALL, "beta:3/2", rate=1, method=method, driving=driving, samples=samples, random_seed=seed
        )
        if result.reliable:
            scores.append((result.log_likelihood - exact) / result.standard_error)
    assert result.samples == samples and len(scores) > 35
    assert abs(np.mean(scores)) < 0.5 and 0.7 < np.std(scores) < 1.35


def test_many_points_each_reach_the_target():
    points = [("kingman", 1), ("beta:1.2", 2), ("kingman", 0)]
    *possible, impossible = estimate_many(
        TREE, points, driving=[("beta:1.6", 1)], target_se=0.02, random_seed=1
    )
    assert all(result.standard_error <= 0.02 and abs(z_score(result)) < 4 for result in possible)
    assert impossible.log_likelihood == -math.inf


@pytest.mark.parametrize(
    ("model", "driving", "cause"),
    [
        ("beta:1.5", [("kingman", 1)], "multiple mergers"),
        ("kingman", [("kingman", 0)], "no mutations"),
        ("kingman", [("star", 1)], "no pair mergers"),
        ("kingman+star", [("kingman", 1), ("star", 1)], "all the lineages"),
    ],
)
def test_condition_37(model, driving, cause):
    with pytest.raises(gt.InputError, match=rf"{cause}.*\(37\)"):
        gt.estimate(TREE, model, rate=1, driving=driving)


def test_targets_out_of_reach_get_histories_of_their_own():
    tree = gt.Genetree.from_paths([(0,), (1, 0), (2, 0)], [33, 1, 1])
    result = gt.estimate(
        tree, "kingman+star", rate=50, driving=[("beta:1.9", 0.5)], samples=5000, random_seed=1
    )
    assert result.point in result.driving and abs(z_score(result, tree)) < 4


def test_kingman_may_drive_a_sample_that_allows_only_pair_mergers():
    tree = gt.Genetree.from_paths([(0,), (1, 0), (2, 1, 0)], [1, 1, 2])
    assert (
        abs(z_score(gt.estimate(tree, "beta:1", rate=1, driving=[("kingman", 1)], random_seed=1), tree)) < 4
    )


@pytest.mark.parametrize("method", METHODS)
def test_answers_that_need_no_histories(method):
    single = gt.Genetree.from_paths([(0,)])
    for tree, model, rate, log in (
        (TREE, None, 0, -math.inf),
        (TREE, "star", 1, -math.inf),
        (single, None, 1, 0),
    ):
        result = gt.estimate(tree, model, rate=rate, method=method)
        assert (result.log_likelihood, result.standard_error, result.samples) == (log, 0, 0)


@pytest.mark.parametrize("convention", ["ordered", "labelled", "unordered"])
def test_loci_multiply(convention):
    trees = [TREE, TREE, SMALL.unrooted()]
    result = gt.estimate(trees, "beta:1.3", theta=2, target_se=0.004, convention=convention, random_seed=1)
    assert result.standard_error <= 0.004 and abs(z_score(result, trees)) < 4
    assert result.loci[0].log_likelihood != result.loci[1].log_likelihood


def test_a_target_out_of_reach_is_said_to_be(frozen_time):
    result = gt.estimate(TREE, rate=1, target_se=1e-9, max_time=0.1, random_seed=1)
    assert result.reliable and "--max-time" in result.notes[0]


def test_command_json(run):
    record = run("estimate", FILE, "--theta", 2, "--unrooted", "--seed", 1, "--json").json
    assert (
        abs(record["log_likelihood"] - math.log(2.1855069958358366e-06)) < 4 * record["standard_error"] < 0.04
    )
    assert record["reliable"] and not record["rooted"]
    assert 0 < record["effective_sample_size"] <= record["samples"]


def test_command_pairs_every_model_with_every_rate(run):
    options = (
        "--rate",
        1,
        "--rate",
        2,
        "--model",
        "kingman",
        "--model",
        "beta:1.5",
        "--driving-model",
        "beta:1.7",
    )
    record = run("estimate", FILE, FILE, *options, "--samples", 4000, "--json").json
    assert [(each["model"], each["rate"]) for each in record["estimates"]] == [
        (model, rate) for model in ("kingman", "beta:1.5") for rate in (1, 2)
    ]
    assert [(each["model"], each["rate"]) for each in record["driving"]] == [("beta:1.7", 1), ("beta:1.7", 2)]
    assert run("estimate", FILE, *options, "--samples", 4000).out.count("±") == 4


def test_degenerate_weights_are_said_first(run):
    arguments = ("estimate", support.tree_file("n100_a"), "--model", "beta:1.25", "--rate", 2, "--seed", 1)
    arguments += ("--method", "griffiths-tavare", "--samples", 10_000)
    record, text = run(*arguments, "--json").json, run(*arguments).out
    assert record["reliable"] is False and record["standard_error"] is None
    assert text.startswith("NOT RELIABLE") and "±" not in text


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ((), 2, "--theta"),
        (("--theta", 1, "--samples", 0), 2, "positive whole number"),
        (("--theta", 1, "--target-se", "nan"), 2, "positive number"),
        (("--theta", 1, "--samples", 9, "--target-se", 1), 2, "not both"),
        (("--theta", 1, "--method", "guess"), 2, "clock, griffiths-tavare"),
        (("--theta", 1, "--model", "beta"), 2, "alpha"),
        (("--theta", 1, "--samples", 10**12), 3, "fewer samples"),
    ],
)
def test_bad_options(run, options, status, cause):
    outcome = run("estimate", FILE, *options)
    assert outcome.status == status and cause in outcome.err


def test_a_sample_past_the_limits_is_refused():
    with pytest.raises(gt.TooLargeError, match="1,000,000 sequences"):
        gt.estimate(gt.Genetree.from_paths([(0,)], [10**6]), "beta:1.5", theta=1)
