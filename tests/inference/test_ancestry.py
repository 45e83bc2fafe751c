import math

import numpy as np
import pytest

import exactgt as gt
from tests import naive, support
from tests.inference import naive_ancestry

NESTED = gt.Genetree.from_paths([(0,), (2, 1, 0), (3, 2, 1, 0), (4, 0)], [2, 2, 1, 1])
ROOT_IN_AN_EDGE = gt.Genetree.from_paths([(1, 0), (3, 2, 0), (4, 3, 2, 0)], [2, 1, 2])
MIRRORED = gt.Genetree.from_paths([(1, 0), (2, 1, 0), (3, 0), (4, 3, 0), (0,)], [1, 1, 1, 1, 2])
STAR_LIKE = gt.Genetree.from_paths([(0,), (1, 0), (3, 2, 0)], [2, 1, 1])
CASES = [
    (NESTED, "kingman"),
    (NESTED.unrooted(), "beta:3/2"),
    (ROOT_IN_AN_EDGE, "dirac:3/10"),
    (ROOT_IN_AN_EDGE.unrooted(), "kingman"),
    (MIRRORED, "beta:1"),
    (MIRRORED.unrooted(), "eldon-wakeley:1,2,1/2"),
    (STAR_LIKE, "star"),
    (STAR_LIKE.unrooted(), "star"),
]


def durations(result):
    return {"tmrca": result.tmrca, "tree_length": result.tree_length, **result.mutations}


def z_scores(sampled, exact):
    scores = []
    for name, truth in durations(exact).items():
        found = durations(sampled)[name]
        scores.append((found.mean - truth.mean) / (found.standard_error + 1e-7))
        scores.append((found.sd - truth.sd) / (found.sd_standard_error + 1e-7))
    for found, truth in ((sampled.roots, exact.roots), (sampled.ancestral, exact.ancestral)):
        scores += [
            (found[key].probability - truth[key].probability) / found[key].standard_error for key in truth
        ]
    return np.abs(scores)


def check_against_the_recursion(tree, model):
    expected, ancestral = naive_ancestry.ancestry(tree, naive.RATES[model], 0.75)
    result = gt.ancestry(tree, model, rate=0.75, method="exact")
    assert result.method == "exact"
    assert durations(result).keys() == expected.keys()
    for name, found in durations(result).items():
        assert (found.mean, found.sd) == pytest.approx(expected[name], rel=1e-7)
    if not isinstance(tree, gt.Genetree):
        assert {site: each.probability for site, each in result.ancestral.items()} == pytest.approx(ancestral)


@pytest.mark.parametrize(("tree", "model"), CASES)
def test_exact_values_match_the_recursion(tree, model):
    check_against_the_recursion(tree, model)


@pytest.mark.parametrize("seed", range(6))
def test_exact_values_match_on_random_trees(seed):
    check_against_the_recursion(support.random_tree(seed, 8, 4), ("kingman", "beta:1/2")[seed % 2])


def test_exact_ages_on_a_long_edge():
    tree = gt.Genetree.from_paths([(4, 3, 2, 1, 0), (0,)], [2, 2])
    check_against_the_recursion(tree, "beta:3/2")
    ages = list(gt.ancestry(tree, theta=1).loci[0].timeline.ages.values())
    assert np.diff(ages) == pytest.approx([ages[1] - ages[0]] * 3) and ages[0] > ages[1]


@pytest.mark.parametrize(("tree", "model"), CASES)
def test_sampled_values_agree_within_their_errors(tree, model):
    sampled = gt.ancestry(tree, model, rate=0.75, method="monte-carlo", random_seed=1)
    assert sampled.method == "monte-carlo" and sampled.reliable
    assert z_scores(sampled, gt.ancestry(tree, model, rate=0.75, method="exact")).max() < 4
    assert z_scores(sampled, gt.ancestry(tree, model, rate=0.85, method="exact")).max() > 8


def test_errors_match_the_spread_over_seeds():
    options = {"rate": 1, "method": "monte-carlo", "samples": 1000}
    ages = [gt.ancestry(NESTED, "beta:1.5", random_seed=seed, **options).mutations[1] for seed in range(30)]
    values = [(age.mean, age.sd, age.quantiles[0.75]) for age in ages]
    errors = [(age.standard_error, age.sd_standard_error, age.quantile_standard_errors[0.75]) for age in ages]
    assert np.std(values, axis=0, ddof=1) / np.mean(errors, axis=0) == pytest.approx([1, 1, 1], abs=0.4)


def test_quantiles_of_an_exponential_time():
    tmrca = gt.ancestry(
        gt.Genetree.from_paths([(0,)], [2]), theta=3, method="monte-carlo", random_seed=1
    ).tmrca
    assert (tmrca.mean, tmrca.sd) == pytest.approx((1 / 4, 1 / 4))
    for level, quantile in tmrca.quantiles.items():
        assert abs(quantile + math.log1p(-level) / 4) < 4 * tmrca.quantile_standard_errors[level] < 0.1


@pytest.mark.parametrize("method", ["exact", "monte-carlo"])
def test_without_mutation_the_prior_remains(method):
    result = gt.ancestry(gt.Genetree.from_paths([(0,)], [10]), theta=0, method=method, random_seed=1)
    assert result.tmrca.mean == pytest.approx(1.8)
    assert result.tree_length.mean == pytest.approx(2 * sum(1 / i for i in range(1, 10)))
    assert result.tree_length.sd == pytest.approx(2 * sum(1 / i**2 for i in range(1, 10)) ** 0.5)


@pytest.mark.parametrize("method", ["auto", "exact", "monte-carlo"])
def test_one_sequence_is_its_own_ancestor(method):
    result = gt.ancestry(gt.Genetree.from_paths([(0,)]).unrooted(), theta=1, method=method)
    assert (result.tmrca.mean, result.tree_length.sd, result.roots[0].probability) == (0, 0, 1)


def test_the_time_axis_is_given_the_likeliest_root():
    tree = NESTED.unrooted()
    exact, sampled = (
        gt.ancestry(tree, theta=2, method=method, random_seed=1).loci[0]
        for method in ("exact", "monte-carlo")
    )
    root = max(exact.roots, key=lambda root: exact.roots[root].probability)
    assert exact.timeline.root == sampled.timeline.root == root
    assert exact.timeline.tmrca == pytest.approx(gt.ancestry(tree.rooted_at(root), theta=2).tmrca.mean)
    assert sampled.timeline.ages == pytest.approx(exact.timeline.ages, rel=0.06)


def test_a_seed_gives_one_answer_on_any_number_of_threads(monkeypatch):
    records = []
    for threads in "13":
        monkeypatch.setenv("EXACTGT_THREADS", threads)
        records.append(gt.ancestry(NESTED.unrooted(), theta=2, method="monte-carlo", random_seed=5).to_dict())
    assert records[0] == records[1]


def test_nuu_chah_nulth(run):
    record = run("ancestry", support.tree_file("nuu_chah_nulth"), "--theta", 4.8, "--seed", 1, "--json").json
    assert record["tmrca"]["mean"] == pytest.approx(1.114795, abs=5e-7)
    assert (record["tmrca"]["method"], record["tmrca"]["standard_error"]) == ("exact", 0)
    assert (record["method"], record["seed"], len(record["mutations"])) == ("mixed", 1, 18)
    for age in record["mutations"]:
        assert age["method"] == "monte-carlo" and 0 < age["standard_error"] < age["mean"] / 40
        assert age["quantiles"]["0.025"] < age["mean"] < age["quantiles"]["0.975"]


def test_a_large_sample_agrees_with_the_bolthausen_sznitman_engine():
    """The tree's mean length is s/r less the slope of the log-likelihood in r."""
    tree = support.named_tree("n100_b")
    low, high = (gt.likelihood(tree, "beta:1", rate=rate).log_likelihood for rate in (1.999, 2.001))
    length = gt.ancestry(tree, "beta:1", rate=2, samples=3000, random_seed=1).tree_length
    assert length.method == "monte-carlo"
    assert abs(length.mean - (tree.sites / 2 - (high - low) / 0.002)) < 4 * length.standard_error < 0.3


def test_several_unrooted_loci_with_pictures(run, tmp_path):
    files = [tmp_path / "a.tree", tmp_path / "b.tree"]
    for file, tree in zip(files, (NESTED, STAR_LIKE), strict=True):
        file.write_text(str(tree))
    arguments = ("ancestry", *files, "--theta", 2, "--unrooted")
    record = run(*arguments, "--json", "--plot", tmp_path / "ages.svg").json
    assert "tmrca" not in record and record["loci"][0]["tmrca"]["quantile_method"] == "monte-carlo"
    assert record["loci"][1]["tmrca"]["mean"] == gt.ancestry(STAR_LIKE.unrooted(), theta=2).tmrca.mean
    assert sum(root["probability"] for root in record["loci"][0]["roots"]) == pytest.approx(1)
    assert sorted(path.name for path in tmp_path.glob("*.svg")) == ["ages-1.svg", "ages-2.svg"]
    assert run(*arguments).out.count("ancestral allele") == 2
    with pytest.raises(gt.InputError, match="pick one"):
        _ = gt.ancestry([NESTED, STAR_LIKE], theta=2).tmrca


def test_an_unreliable_estimate_says_so(run):
    arguments = ("ancestry", support.tree_file("eight_alleles"), "--theta", 2, "--unrooted", "--seed", 1)
    arguments += ("--method", "monte-carlo", "--samples", 30)
    record = run(*arguments, "--json").json
    assert not record["reliable"] and "not reliable" in record["notes"][0]
    for quantity in (record["tmrca"], *record["mutations"], *record["roots"]):
        assert quantity["standard_error"] is None
    assert run(*arguments).out.startswith("NOT RELIABLE")


def test_the_target_sets_the_errors(run):
    arguments = ("ancestry", support.tree_file("eight_alleles"), "--theta", 2, "--no-ages", "--seed", 1)
    for target in (0.04, 0.005):
        record = run(*arguments, "--method", "clock", "--target-se", target, "--json").json
        assert 1 <= record["effective_sample_size"] * target**2 < 1.5
        assert record["tmrca"]["standard_error"] < target * record["tmrca"]["sd"]


def test_the_result_names_its_parameters():
    result = gt.ancestry(gt.read_loci(support.tree_file("eight_alleles")), "beta:1.5", rate=1, ages=False)
    assert (result.model, result.theta, result.rate, result.notes) == (gt.Beta(1.5), 2, 1, [])
    doubtful = gt.ancestry([NESTED, MIRRORED], theta=2, method="monte-carlo", samples=5, random_seed=1)
    assert [note[:8] for note in doubtful.notes] == ["locus 1:", "locus 2:"]


def test_exact_never_samples(run):
    arguments = ("ancestry", support.tree_file("beta_n30"), "--theta", 4, "--model", "beta:1.5")
    record = run(*arguments, "--method", "exact", "--max-memory", "60MB", "--json").json
    assert (record["samples"], record["seed"], record["tmrca"]["interval"]) == (0, None, None)
    assert (record["method"], record["mutations"]) == ("exact", [])
    assert "left out" in record["notes"][0]


@pytest.mark.parametrize(
    ("name", "options", "status", "cause"),
    [
        ("n100_a", "--theta 4 --model beta:1.5 --method exact", 3, "too large for an exact answer"),
        ("eight_alleles", "--theta 2 --method monte-carlo --samples 100000000000", 3, "too large a job"),
        ("eight_alleles", "--method exact", 2, "give --theta"),
        ("eight_alleles", "--clock-rate 1e-7", 2, "give --length"),
        ("eight_alleles", "--length 99 --clock-rate 7", 2, "a site a year"),
        ("eight_alleles", "--length 99 --clock-rate 0", 2, "must be positive"),
        ("eight_alleles", "--generation-time 20", 2, "only with --clock-rate"),
        ("eight_alleles", "--theta 0", 2, "cannot produce"),
        ("eight_alleles", "--theta 2 --model star", 2, "cannot produce"),
        ("eight_alleles", "--theta 2 --method best", 2, "unknown method"),
        ("eight_alleles", "--theta 2 --method stephens-donnelly", 2, "cannot date them"),
        ("eight_alleles", "--theta 2 --samples 9 --target-se 0.1", 2, "not both"),
        ("eight_alleles", "--theta 2 --samples 0", 2, "the number of samples"),
        ("eight_alleles", "--theta 2 --plot ages.txt", 2, "must end in"),
        ("eight_alleles", "--theta 2 --plot ages.png --no-ages", 2, "--no-ages"),
    ],
)
def test_refusals(run, name, options, status, cause):
    outcome = run("ancestry", support.tree_file(name), *options.split())
    assert outcome.status == status and cause in outcome.err
