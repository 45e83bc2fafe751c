import csv
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import exactgt as gt
from exactgt.runtime.limits import PROCESS_BYTES
from tests import support

EIGHT = support.tree_file("eight_alleles")


def z_scores(sampled, exact):
    return ((sampled.log_likelihood - exact.log_likelihood) / sampled.standard_error).ravel()


@pytest.mark.parametrize(
    ("family", "axis", "model"),
    [
        (None, {"alpha": [0.5, 1, 2]}, gt.Beta),
        (None, {"psi": "0:1:3"}, gt.Dirac),
        (
            "eldon-wakeley",
            {"psi": [0, 0.5]},
            lambda psi: gt.EldonWakeley(2 / (2 + psi**2), psi**2 / (2 + psi**2), psi),
        ),
        ("eldon-wakeley:1,2", {"psi": 0.3}, lambda psi: gt.EldonWakeley(1, 2, psi)),
        (gt.DurrettSchweinsberg, {"sweeps": "0,1/4,1"}, lambda s: gt.DurrettSchweinsberg(1 - s, 2 * s)),
    ],
)
def test_exact_surfaces_are_the_likelihoods_of_their_points(family, axis, model):
    loci = [
        support.random_tree(1, 6, 3),
        support.random_tree(2, 9, 4).unrooted(),
        support.random_tree(1, 6, 3),
    ]
    result = gt.surface(loci, family, theta=[0, 1, 3], convention="unordered", **axis)
    for point in result.points():
        expected = gt.likelihood(
            loci, model(point[result.parameter]), rate=point["rate"], convention="unordered"
        )
        assert point["log_likelihood"] == pytest.approx(expected.log_likelihood, abs=1e-9)
        assert (point["method"], point["standard_error"]) == ("exact", 0)


def test_sampled_surfaces_agree_with_exact_ones_within_their_errors():
    loci = [support.named_tree("beta_n20").unrooted(), *[support.named_tree("eight_alleles")] * 2]
    grid = {"alpha": "1:2:6", "rate": "1:3:4"}
    sampled, exact = gt.surface(loci, method="monte-carlo", random_seed=1, **grid), gt.surface(loci, **grid)
    z = z_scores(sampled, exact)
    assert set(sampled.method.flat) == {"monte-carlo"}
    assert abs(z).max() < 4
    assert 0.4 < np.sqrt(np.mean(z**2)) < 1.7
    assert abs(z_scores(sampled, gt.surface(loci, alpha="1:2:6", rate="1.02:3.06:4"))).max() > 4


def test_sampled_edges_agree_with_exact_ones_at_100_sequences():
    tree, grid = support.named_tree("n100_d"), {"alpha": [1, 2], "rate": "0.8:2:3"}
    sampled, exact = gt.surface(tree, method="monte-carlo", random_seed=1, **grid), gt.surface(tree, **grid)
    assert set(exact.method.flat) == {"exact"}
    assert abs(z_scores(sampled, exact)).max() < 4
    assert sampled.standard_error.max() <= 0.02


def test_each_point_says_how_it_was_computed():
    large, small = support.named_tree("n100_c"), support.named_tree("eight_alleles")
    result = gt.surface([large, small], alpha=[1, 1.75], rate=2, random_seed=1)
    assert result.method.ravel().tolist() == ["exact", "mixed"]
    references = [-94.81599135, -74.7959] + gt.surface(small, alpha=[1, 1.75], rate=2).log_likelihood[:, 0]
    assert result.log_likelihood[0, 0] == pytest.approx(references[0], abs=1e-7)
    assert result.log_likelihood[1, 0] == pytest.approx(references[1], abs=0.04)


def test_degenerate_weights_are_never_passed_off():
    result = gt.surface(
        support.named_tree("n100_a"), "beta:1.5", rate=2, method="griffiths-tavare", random_seed=1
    )
    assert result.to_csv().endswith(",nan,unreliable\n")
    assert result.maximum["standard_error"] is None
    assert "unreliable" in result.notes[0]


def test_a_seed_gives_the_same_numbers_on_any_threads_or_executor(monkeypatch):
    def table(**options):
        tree = support.named_tree("eight_alleles")
        return gt.surface(tree, alpha=[1.2, 1.8], rate=[1, 2], method="monte-carlo", **options).to_csv()

    monkeypatch.setenv("EXACTGT_THREADS", "1")
    alone = table(random_seed=5)
    monkeypatch.setenv("EXACTGT_THREADS", "3")
    with ThreadPoolExecutor(2) as executor:
        assert table(random_seed=5, executor=executor) == alone != table(random_seed=6)


def test_the_command_writes_the_table_and_the_plot(run, tmp_path):
    table, picture = tmp_path / "s.csv", tmp_path / "s.svg"
    outcome = run(
        "surface", EIGHT, "--alpha", "1:2:5", "--rate", "1:4:4", "--output", table, "--plot", picture
    )
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert list(rows[0]) == ["alpha", "rate", "log_likelihood", "standard_error", "method"]
    assert (len(rows), rows[8]["alpha"], rows[8]["rate"], rows[8]["standard_error"]) == (
        20,
        "1.5",
        "1.0",
        "0",
    )
    assert math.exp(float(rows[8]["log_likelihood"])) == pytest.approx(9.89493474594946e-07, rel=1e-9, abs=0)
    assert "alpha = 2, theta = 4" in outcome.out
    assert "95%" in picture.read_text()
    assert sorted(tmp_path.iterdir()) == [table, picture]


def test_an_interrupted_command_resumes_and_refuses_another_job(run, tmp_path, interrupted_keys):
    arguments = ["surface", EIGHT, "--alpha", "1.2:1.8:3", "--method", "monte-carlo", "--rate"]
    table = tmp_path / "s.csv"
    stopped = run(*arguments, 1, "--output", table)
    assert (stopped.status, table.exists()) == (130, False)
    assert "s.csv.resume" in stopped.err
    assert "differs in grid" in run(*arguments, 2, "--output", table).err
    seed = run(*arguments, 1, "--output", table, "--json").json["seed"]
    assert (len(interrupted_keys), list(tmp_path.iterdir())) == (4, [table])
    assert run(*arguments, 1, "--seed", seed).out == table.read_text()


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--alpha 1:2 --rate 1", 2, "first:last:points"),
        ("--alpha 1:3:3 --rate 1", 2, "0 < alpha <= 2"),
        ("--alpha 1:2:3", 2, "give the mutation rate"),
        ("--theta 1 --rate 1", 2, "not both"),
        ("--rate -1:1:3", 2, "negative"),
        ("--rate 1,x", 2, "must be a number"),
        ("--model beta --rate 1", 2, "values of alpha"),
        ("--model dirac --alpha 1.5 --rate 1", 2, "its parameter is psi"),
        ("--rate 1 --plot s.gif", 2, ".png"),
        (f"--rate 1 --output {EIGHT}", 2, "this is an input"),
        ("--alpha 1:2:2000 --rate 1:2:2000", 3, "1,000,000 points"),
    ],
)
def test_bad_requests_name_their_cause(run, options, status, cause):
    outcome = run("surface", EIGHT, *options.split())
    assert outcome.status == status
    assert cause in outcome.err


def test_forcing_exact_refuses_what_is_too_large():
    with pytest.raises(gt.TooLargeError, match="is sampled"):
        gt.surface(support.named_tree("n100_a"), alpha=1.5, rate=2, method="exact")


def test_an_unknown_keyword_is_named():
    with pytest.raises(TypeError, match="'seed'; the seed is random_seed"):
        gt.surface(support.named_tree("eight_alleles"), seed=1, alpha=1.5, rate=1)


def test_forcing_exact_counts_the_states_before_it_refuses():
    tree, options = support.random_tree(56, 50, 18), {"rate": 2, "max_memory": "400MB"}
    assert gt.cost(tree, "beta:1.5").memory + PROCESS_BYTES > 400e6
    result = gt.surface(tree, alpha=1.5, method="exact", **options)
    assert result.log_likelihood[0, 0] == pytest.approx(
        gt.likelihood(tree, "beta:1.5", rate=2).log_likelihood
    )
    assert gt.ancestry(tree, "beta:1.5", method="exact", ages=False, **options).method == "exact"
