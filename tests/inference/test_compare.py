import csv
from types import SimpleNamespace

import pytest

import exactgt as gt
from exactgt.inference.comparing.verdicts import verdict
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.bootstrap import Bootstrap
from tests import support

MODELS = ("kingman", "kingman+growth", "beta", "beta+growth")
TREES = {
    "plain": support.random_tree(1, 5, 3),
    "star": gt.Genetree.from_paths([(1, 0), (2, 0), (3, 0), (4, 0)]),
}


def fits_with(*aics, is_poor=False):
    return [
        SimpleNamespace(
            family=model,
            aic=aic,
            reliable=True,
            data=SimpleNamespace(sites=1),
            goodness=SimpleNamespace(is_poor=is_poor),
            maximum=SimpleNamespace(space=ModelSpace.of(model)),
        )
        for model, aic in zip(MODELS, aics, strict=True)
        if aic is not None
    ]


@pytest.mark.parametrize(
    ("aics", "supports"),
    [
        ((3, 2, 0, 2), "kingman"),
        ((30, 10, 0, 2), "multiple mergers"),
        ((30, 0, 10, 2), "growth"),
        ((30, 3, 0, 2), "undecided"),
        ((30, 10, 10, 0), "both"),
        ((30, None, 0, None), "undecided"),
        ((30, None, 0, 2), "undecided"),
    ],
)
def test_a_verdict_needs_a_clear_lead_over_the_rival_cause(aics, supports):
    assert verdict(fits_with(*aics), {}).supports == supports
    assert "no model fits" in verdict(fits_with(*aics, is_poor=True), {}).sentence


def test_a_long_enough_bootstrap_decides():
    def supports(count, growth_observed, beta_observed):
        tests = {"kingman+growth": growth_observed, "beta": beta_observed}
        tests = {null: Bootstrap(observed, (0.0,) * count) for null, observed in tests.items()}
        return verdict(fits_with(30, 3, 0, 2), tests)

    assert supports(19, 3, -3).supports == "multiple mergers"
    assert "p ≤ 0.05 for growth, and p = 1 for" in supports(19, 3, -3).sentence
    assert supports(19, -3, 3).supports == "growth"
    assert supports(9, 3, -3).supports == "undecided"


@pytest.fixture(scope="module")
def comparison():
    return gt.compare(TREES, random_seed=1)


def test_the_fits_are_those_of_fit(comparison):
    fits = comparison.to_dict()["fits"]
    assert [(fit["dataset"], fit["model"]) for fit in fits] == [(name, m) for name in TREES for m in MODELS]
    for fit, parameters in zip(fits[:3], (1, 2, 2), strict=True):
        alone = gt.fit(TREES["plain"], fit["model"])
        assert (fit["log_likelihood"], fit["theta"]) == pytest.approx(
            (alone.log_likelihood, alone.theta), rel=1e-4
        )
        assert fit["aic"] == pytest.approx(2 * parameters - 2 * alone.log_likelihood)
    for first in (0, 4):
        assert (
            fits[first + 3]["log_likelihood"] > max(fit["log_likelihood"] for fit in fits[first:][:3]) - 1e-6
        )


def test_the_tables_and_the_figure(comparison):
    rows = list(csv.DictReader(comparison.table().splitlines()))
    assert float(rows[2]["alpha"]) == pytest.approx(comparison.fits["plain", "beta"].alpha)
    assert (rows[0]["alpha"], rows[5]["growth_high"]) == ("", "inf")
    assert "| star | kingman+growth |" in comparison.table(format="markdown")
    assert "and above, open)" in comparison.table(format="markdown")
    assert comparison.table(format="latex").count("toprule") <= 2  # It is not cut into panels.
    assert [axes.get_xlabel()[0] for axes in comparison.plot().axes] == ["Δ", "α", "g", "θ"]


def test_the_command_tests_both_ways_and_keeps_a_files_loci_together(run, tmp_path):
    simulated = run(
        "simulate", "--size", 3, "--theta", 2, "--replicates", 2, "--seed", 1, "--format", "ms"
    ).out
    (tmp_path / "two.ms").write_text(simulated)
    options = (
        "--model",
        "beta,kingman+growth",
        "--bootstrap",
        2,
        "--checkpoint",
        tmp_path / "kept",
        "--seed",
        1,
    )
    (dataset,) = run("compare", tmp_path / "two.ms", *options, "-o", tmp_path / "t.md", "--json").json[
        "datasets"
    ]
    first, second = dataset["bootstrap"]
    assert (dataset["dataset"], len(dataset["loci"])) == ("two", 2)
    assert (
        (first["null"], first["alternative"])
        == (second["alternative"], second["null"])
        == ("kingman+growth", "beta")
    )
    assert first["likelihood_ratio"] == -second["likelihood_ratio"]
    assert "| two | beta |" in (tmp_path / "t.md").read_text()
    assert run("compare", tmp_path / "two.ms", *options).out.count("The data") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model beta", "two models"),
        ("--model beta --model beta", "given twice"),
        ("--model kingman,beta --bootstrap 5", "against growth"),
        ("--output table.xlsx", ".tex"),
        ("--table json", "--json"),
    ],
)
def test_bad_requests_name_their_cause(run, options, cause):
    outcome = run("compare", support.tree_file("eight_alleles"), *options.split())
    assert (outcome.status, cause in outcome.err) == (2, True)
