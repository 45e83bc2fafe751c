import csv
import json
from functools import partial

import pytest

import exactgt as gt
from tests.validation.planted import MISTAKES, sampler

QUICK = {"samples": 400, "num_replicates": 16, "random_seed": 1}
# The first case that each mistake changes. The last two mistakes need weights that vary.
SMALLEST = dict(zip(MISTAKES, [1, 2, 3, 4, 5, 5, 3, 7, 10, 16, None, None], strict=True))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_planted_mistake_fails_at_the_smallest_case_that_has_it(mistake):
    result = gt.validate_suite(partial(sampler, mistake=mistake), **QUICK)
    assert result.verdict == "fail"
    assert SMALLEST[mistake] in (int(result.smallest_failure.case.name[4:]), None)
    assert result.matching_convention == ("unordered" if mistake == "symmetry" else None)


def test_the_assertion():
    gt.assert_unbiased(sampler, **QUICK)
    gt.assert_unbiased(partial(sampler, mistake="five"), "kingman", **QUICK)
    with pytest.raises(AssertionError, match=r"smallest case that fails is case10:\ntree +6 : 0\n"):
        gt.assert_unbiased(partial(sampler, mistake="five"), **QUICK)


def test_one_of_our_samplers_passes_without_a_root(run):
    options = "--unrooted", "--method", "stephens-donnelly", "--replicates", 8, "--seed", 1
    record = run("validate", "--suite", *options, "--model", "beta:1.3", "--json").json
    assert (record["verdict"], record["smallest_failure"], len(record["cases"])) == ("pass", None, 16)
    assert {(case["model"], case["tree"][-8:]) for case in record["cases"]} == {("beta:1.3", "unrooted")}


def test_a_function_in_a_file(run, tmp_path):
    (script := tmp_path / "mine.py").write_text(
        "import exactgt as gt\n"
        "def right(tree, model, theta): return gt.likelihood(tree, model, theta=theta).probability\n"
        "def broken(tree, model, theta, seed): return 0.5 / (tree.n - 3) ** 2\n"
    )
    assert run("validate", "--suite", "--replicates", 2, "--estimator", f"{script}:right").status == 0
    outcome = run("validate", "--suite", "--estimator", f"{script}:broken")
    assert (outcome.status, "line 3: ZeroDivision" in outcome.err, "in case03" in outcome.err) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize(("mistake", "status"), [(None, 0), ("misprint", 1)])
def test_another_program_answers_in_the_folder(run, tmp_path, mistake, status):
    assert run("validate", "--suite", "--write-cases", tmp_path / "cases").status == 0
    *cases, last = csv.DictReader((tmp_path / "cases" / "cases.csv").read_text().splitlines())

    def answers(case):
        tree, model = gt.read(tmp_path / "cases" / case["file"]), gt.Model.template(case["model"]).measure
        return [
            "{},{}\n".format(*sampler(tree, model, float(case["theta"]), 400, seed, mistake))
            for seed in range(12)
        ]

    lines = [f"{case['case']},{line}" for case in cases for line in answers(case)]
    (tmp_path / "cases" / "answers.csv").write_text("".join(["case,probability,se\n", *lines]))
    arguments = "validate", "--suite", "--estimates", tmp_path / "cases", "--strict", "--json"
    assert run(*arguments).status == 1
    assert json.loads(run(*arguments).out)["notes"] == ["There are no answers for case16."]
    (tmp_path / "cases" / "case16.csv").write_text("".join(answers(last)))
    assert run(*arguments).status == status
    assert "differs" in run("validate", "--write-cases", tmp_path / "cases", "--model", "kingman").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--suite --theta 1", "--suite takes no --theta"),
        ("--suite x.tree", "--suite takes no FILE"),
        ("--suite --estimates nowhere", "expected a folder"),
        ("x.ms --simulated --theta 1 --seed 1", "--simulated takes no --seed"),
        ("--theta 1", "give a FILE"),
    ],
)
def test_options_that_would_be_ignored_are_refused(run, arguments, message):
    outcome = run("validate", *arguments.split())
    assert (outcome.status, message in outcome.err) == (2, True)


def test_two_cases_cannot_share_a_name(tmp_path):
    gt.write_suite(tmp_path)
    with (tmp_path / "cases.csv").open("a") as file:
        file.write("Case01,case02.tree,kingman,1\n")
    with pytest.raises(gt.InputError, match="line 18: an earlier case is also called 'case01'"):
        gt.validate_suite(estimates=tmp_path)
