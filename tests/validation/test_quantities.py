import gzip
import math
from collections import Counter

import numpy as np
import pytest

import exactgt as gt
from exactgt.validation.means import judge_mean
from exactgt.validation.replicates import Replicates

NOISE = np.random.default_rng(1).normal(1, 0.01, 40)
SPECIES = "((A:1,B:1):0.1,C:1.1);"


@pytest.mark.parametrize(
    ("arguments", "title", "exact"),
    [
        # Given one mutation between two sequences at theta = 1, the time has a Gamma(2, 2) distribution.
        ("PAIR --theta 1 --quantity tmrca", "time", 1),
        ("PAIR --theta 1 --quantity tree-length", "tree_length", 2),
        ("PAIR --theta 1 --quantity age:7", "age", 0.5),
        ("--size 10 --quantity tmrca", "TMRCA", 1.8),
        ("3,2,1,1 --theta 2 --quantity alleles", "probability", 1 / 6),
        (f"{SPECIES} --loci 10 --quantity glass", "share", 1 - 2 / 3 * math.exp(-1)),
    ],
)
@pytest.mark.parametrize(("factor", "status"), [(1, 0), (1.02, 1), (0.98, 1)])
def test_each_quantity_passes_when_right_and_fails_when_2_percent_off(
    run, tmp_path, arguments, title, exact, factor, status
):
    (tmp_path / "pair.tree").write_text("1 : 0\n1 : 7 0\n")
    rows = "".join(
        f"{number},{factor * exact * noise},{0.01 * exact}\n" for number, noise in enumerate(NOISE)
    )
    (tmp_path / "runs.csv.gz").write_bytes(gzip.compress(f"run,{title},se\n{rows}".encode()))
    words = arguments.replace("PAIR", str(tmp_path / "pair.tree")).split()
    assert run("validate", *words, "--estimates", tmp_path / "runs.csv.gz", "--strict").status == status


def test_our_sampler_of_allele_counts_passes(run):
    options = "--model", "beta:1.5", "--theta", 2, "--samples", 200, "--replicates", 10, "--seed", 1, "--json"
    record = run("validate", "6,3,1,1", "--quantity", "alleles", *options).json
    assert (record["verdict"], record["convention"]) == ("pass", "unordered")
    assert record["estimators"][0]["method"] == "monte-carlo"


def test_our_sampler_of_ages_passes():
    tree = gt.Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    result = gt.validate(
        tree, "beta:1.5", theta=2, quantity="age:3", samples=600, num_replicates=10, random_seed=1
    )
    assert (result.verdict, result.log_likelihood, result.estimators[0].intervals) == ("pass", None, 10)
    assert result.plot().axes[0].get_ylabel() == "estimate over exact value"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{} {} {}"),
        ("1,2,3\n", "{},{},{}"),
        ("name,xi2,xi3,xi1\n", "a,{1},{2},{0}"),
        ("a;b;c;d;e\n", "0;{};{};{};0"),
    ],
)
def test_a_spectrum_names_the_count_that_is_off(run, tmp_path, header, row):
    spectra = np.random.default_rng(1).poisson([2, 1.3, 2 / 3], (2000, 3))
    (tmp_path / "sfs.txt").write_text(header + "\n".join(row.format(*spectrum) for spectrum in spectra))
    outcome = run(
        "validate", "--quantity", "spectrum", "--size", 4, "--theta", 2, "--estimates", tmp_path / "sfs.txt"
    )
    assert outcome.status == 1
    assert [line.split()[-1] for line in outcome.out.splitlines() if "2000" in line] == [
        "pass",
        "fail",
        "pass",
    ]
    folded = np.column_stack([spectra[:, 0] + spectra[:, 2], spectra[:, 1] / 1.3])
    assert gt.validate(4, theta=2, quantity="spectrum", folded=True, estimates=folded).passed


@pytest.mark.parametrize(
    ("draw", "exact"),
    [
        (lambda generator: generator.exponential(1, 20), 1),
        (lambda generator: generator.geometric(0.9, 50) - 1, 1 / 9),
        (lambda generator: generator.binomial(1, 0.99, 50), 0.99),
        (lambda generator: generator.binomial(1000, 0.9998, 50) / 1000, 0.9998),
    ],
)
def test_skewed_draws_fail_no_more_often_than_the_level(draw, exact):
    generator, verdicts = np.random.default_rng(1), Counter()
    for _ in range(500):
        with np.errstate(divide="ignore"):
            logs = np.log(draw(generator))
        replicates = Replicates("test", logs, np.full(len(logs), np.nan), "linear")
        verdicts[judge_mean(replicates, exact, is_share=exact < 1, level=0.01).verdict] += 1
    assert verdicts["fail"] <= 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantity": "age:9"}, "age:SITE, with one of the tree's sites: 1"),
        ({"quantity": "spectrum"}, "give your estimates"),
        ({"scale": "log10"}, "describe your own estimates"),
        ({"quantity": "tmrca", "convention": "ordered"}, "--convention does not apply"),
        (
            {"quantity": "spectrum", "estimates": [[1, 2], [1, 2]]},
            "replicate 1: expected the numbers of sites",
        ),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(gt.InputError, match=message):
        gt.validate(gt.Genetree.from_paths([(0,), (1, 0)]), theta=1, **options)


def test_a_spectrum_with_a_missing_value_is_not_passed_over(tmp_path):
    (tmp_path / "sfs.csv").write_text("a,b\nNA,1\n2,0\n3,1\n")
    with pytest.raises(gt.InputError, match="line 2: a value is missing"):
        gt.validate(3, theta=1, quantity="spectrum", estimates=tmp_path / "sfs.csv")


def test_numbered_successes_are_not_decimals(tmp_path):
    (tmp_path / "runs.csv").write_text(
        "run,success\n" + "".join(f"{run},{min(run % 4, 1)}\n" for run in range(400))
    )
    result = gt.validate(SPECIES, quantity="glass", loci=10, estimates=tmp_path / "runs.csv")
    assert (result.verdict, result.estimators[0].mean) == ("pass", 0.75)


def test_one_site_fails_where_none_can_be():
    spectra = [[2, 0], [4, 0], [3, 1], [3, 0]]
    result = gt.validate(3, "star", theta=2, quantity="spectrum", estimates=spectra)
    assert [(check.exact, check.verdict) for check in result.estimators][1] == (0, "fail")


def test_plain_draws_are_judged_as_any_others_and_a_fault_among_them_is_named():
    draws = np.random.default_rng(1).exponential(size=50)
    plain, paired = (
        gt.validate(2, quantity="tmrca", estimates=given).estimators[0]
        for given in (draws, [(draw, None) for draw in draws])
    )
    assert plain.log_estimates == pytest.approx(paired.log_estimates)
    assert (plain.z_score, plain.reason) == (pytest.approx(paired.z_score), paired.reason)
    with pytest.raises(gt.InputError, match=r"replicate 51: .* cannot be negative"):
        gt.validate(2, quantity="tmrca", estimates=[*draws, -1.0])
