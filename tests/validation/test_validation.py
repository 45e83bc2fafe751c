import json
import math

import numpy as np
import pytest

import exactgt as gt
from exactgt.exact.table.branches import Sharing
from exactgt.exact.table.cut import uncut
from tests import naive, support
from tests.montecarlo.naive_markov import Chain

FILE = support.tree_file("eight_alleles")
TREE = support.named_tree("eight_alleles")
LOG_P0 = math.log(124345232759043649 / 190583639245456128000000)  # Kingman, r = 1
NOISE = np.random.default_rng(1).normal(0, 0.02, 40)


@pytest.fixture
def csv_file(tmp_path):
    def write(logs):
        (path := tmp_path / "runs.csv").write_text("ll,se\n" + "".join(f"{log},0.02\n" for log in logs))
        return path

    return write


@pytest.mark.parametrize("tree", [TREE, TREE.unrooted()])
@pytest.mark.parametrize("model", ["kingman", "beta:3/2"])
@pytest.mark.parametrize(("as_printed", "verdict"), [(False, "pass"), (True, "fail")])
def test_corollary_2_fails_as_printed_and_passes_corrected(tree, model, as_printed, verdict):
    chain = Chain(tree, naive.RATES[model], 1.0, as_printed=as_printed)
    result = gt.validate(
        tree, model, rate=1, estimator=chain.log_estimate, samples=100, num_replicates=20, random_seed=1
    )
    assert result.verdict == verdict
    assert result.estimators[0].matching_convention is None


def test_our_samplers_pass_and_scatter_as_their_exact_variance_says():
    options = {"samples": 2000, "num_replicates": 20, "random_seed": 1, "convention": "labelled"}
    result = gt.validate(TREE, "beta:3/2", rate=1, **options)
    assert result.passed
    assert result.log_likelihood == pytest.approx(math.log(9.89493474594946e-07 / TREE.labellings))
    clock, *markov = result.estimators
    assert (clock.method, clock.exact_relative_variance, len(markov)) == ("clock", None, 2)
    for check in markov:
        assert check.convergence[0].error == pytest.approx((check.exact_relative_variance / 2000) ** 0.5, 0.4)
        assert check.histories_needed == math.ceil(check.exact_relative_variance * 1e4)


def test_a_size_history_reaches_the_exact_value(run, csv_file):
    path = csv_file(gt.likelihood(TREE, theta=2, growth=3).log_likelihood + NOISE)
    record = run("validate", FILE, "--theta", 2, "--growth", 3, "--estimates", path, "--json").json
    assert (record["verdict"], record["model"]) == ("pass", "kingman+growth:3")
    assert record["log_likelihood"] == pytest.approx(gt.likelihood(TREE, theta=2, growth=3).log_likelihood)
    assert gt.validate(TREE, theta=2, growth=3, estimates=LOG_P0 + NOISE).verdict == "fail"
    assert gt.validate(
        TREE, theta=2, growth=3, method="clock", samples=300, num_replicates=8, random_seed=1
    ).passed


def test_a_degenerate_sampler_is_inconclusive_and_its_variance_out_of_reach(run):
    options = ["--rate", 2, "--model", "beta:1", "--method", "griffiths-tavare", "--seed", 1, "--json"]
    arguments = ["validate", support.tree_file("n100_a"), *options, "--samples", 500, "--replicates", 8]
    record = run(*arguments).json
    assert record["verdict"] == "inconclusive"
    assert record["estimators"][0]["exact_relative_variance"] is None
    assert "out of reach" in record["notes"][0]
    assert run(*arguments, "--strict").status == 1


@pytest.mark.parametrize(
    ("divisor", "convention"), [(2, "unordered"), (10080, "labelled"), (720, "random-order"), (3, None)]
)
def test_a_change_of_convention_is_named(run, csv_file, divisor, convention):
    path = csv_file(LOG_P0 - math.log(divisor) + NOISE)
    outcome = run("validate", FILE, "--rate", 1, "--estimates", path, "--json")
    assert outcome.status == 1
    assert json.loads(outcome.out)["estimators"][0]["matching_convention"] == convention


def test_a_csv_in_its_own_convention_passes_and_is_drawn(run, csv_file, tmp_path):
    path, picture = csv_file(LOG_P0 - math.log(2) + NOISE), tmp_path / "runs.svg"
    outcome = run(
        "validate", FILE, "--rate", 1, "--estimates", path, "--convention", "unordered", "--plot", picture
    )
    assert (outcome.status, outcome.out.split()[:2]) == (0, ["verdict", "pass"])
    assert "runs.csv: pass" in picture.read_text()


def test_the_command_runs_a_function_from_a_file(run, tmp_path):
    (script := tmp_path / "mine.py").write_text(
        "from random import Random\n"
        f"def mine(samples, seed): return {LOG_P0} + Random(seed).gauss(0, 0.02), 0.002\n"
        "def broken(samples, seed): return 1 / 0\n"
    )
    outcome = run("validate", FILE, "--rate", 1, "--estimator", f"{script}:mine", "--seed", 1)
    assert outcome.status == 1
    assert "mine: standard errors too small" in outcome.out
    broken = run("validate", FILE, "--rate", 1, "--estimator", f"{script}:broken")
    assert (broken.status, "mine.py, line 3: ZeroDivisionError" in broken.err) == (2, True)
    assert "defines no function 'yours'" in run("validate", FILE, "--estimator", f"{script}:yours").err


def test_estimates_can_be_named():
    result = gt.validate(TREE, rate=1, estimates={"old": LOG_P0 + NOISE + 1, "new": LOG_P0 + NOISE})
    assert repr(result) == "<Validation: old fail, new pass>"


def test_the_time_for_the_exact_variance_includes_its_sums():
    tree = support.named_tree("beta_n30")
    building = uncut(tree, Sharing.NOTHING, largest_merger=tree.n).graph_work.seconds
    options = {"method": "stephens-donnelly", "samples": 10, "num_replicates": 2, "max_time": 1.1 * building}
    assert "out of reach" in gt.validate(tree, rate=2, **options).notes[0]


def test_probabilities_and_logs_give_one_result():
    logs = LOG_P0 + NOISE
    forms = np.column_stack([logs, np.full(40, 0.02)]), [(p, 0.02 * p) for p in np.exp(logs)]
    first, second = (gt.validate(TREE, rate=1, estimates=form).estimators[0] for form in forms)
    assert (first.scale, second.scale) == ("log", "probability")
    assert (first.z_score, first.coverage) == pytest.approx((second.z_score, second.coverage))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": lambda: 1}, r"estimator\(samples, seed\)"),
        ({"estimator": lambda samples, seed: None}, "replicate 1: expected an estimate"),
        ({"estimates": [-1, math.nan]}, "replicate 2: the estimate is not a number"),
        ({"method": "gibbs"}, "unknown method"),
        ({"num_replicates": 1}, "replicates"),
        ({"model": "star"}, "probability 0"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(gt.InputError, match=message):
        gt.validate(TREE, rate=1, **options)
