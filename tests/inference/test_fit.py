import math
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import exactgt as gt
from exactgt.genetree.origin import Origin
from exactgt.inference.families import Family
from exactgt.simulate import genetrees
from tests import support

FALL = 3.841458820694124 / 2
EIGHT = support.tree_file("eight_alleles")
# Under the Dirac family this has peaks near ψ = 0.64 and ψ = 0.93, which differ by 0.08.
TWO_PEAKS = gt.Genetree.from_paths(
    [
        (1, 10, 9, 12, 8, 0),
        (13, 9, 12, 8, 0),
        (9, 12, 8, 0),
        (7, 5, 2, 11, 4, 0),
        (6, 9, 12, 8, 0),
        (3, 9, 12, 8, 0),
    ],
    [1, 1, 13, 1, 1, 1],
)


def highest(function, low, high):
    return -minimize_scalar(lambda x: -function(x), bounds=(low, high), options={"xatol": 1e-5}).fun


@pytest.fixture(scope="module")
def loci():
    trees = list(gt.simulate.genetrees(10, gt.Beta(1.3), theta=2, num_replicates=12, random_seed=1))
    return [*trees[:-1], trees[-1].unrooted()]


def test_the_nuu_chah_nulth_estimate(run):
    record = run("fit", support.tree_file("nuu_chah_nulth"), "--json").json
    assert record["theta"] == pytest.approx(4.86383, abs=1e-5)
    assert (record["method"], record["standard_error"], record["kingman"]) == ("exact", 0, None)


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
def test_two_sequences_against_the_geometric_law(confidence):
    from scipy.stats import chi2

    result = gt.fit(gt.Genetree.from_paths([(3, 2, 1, 0), (0,)], [1, 1]), confidence=confidence)
    heights = [3 * math.log(theta) - 4 * math.log1p(theta) for theta in (3, *result.intervals["theta"])]
    assert result.theta == pytest.approx(3, rel=1e-5)
    assert heights[1:] == pytest.approx([heights[0] - chi2.ppf(confidence, 1) / 2] * 2, abs=2e-3)


def test_a_small_fit_of_theta_imports_no_large_library():
    script = f"import sys, exactgt as gt; gt.fit(gt.read({str(EIGHT)!r})); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"numba", "scipy.optimize", "scipy.stats"} & set(modules.split())


def test_the_maximum_and_the_profiles_against_nested_searches(loci):
    result, evaluators = gt.fit(loci, gt.Beta), [gt.Evaluator(tree) for tree in loci]

    def height(alpha, theta):
        return sum(each.log_likelihood(gt.Beta(alpha), theta=theta) for each in evaluators)

    top = result.log_likelihood
    assert height(result.alpha, result.theta) == pytest.approx(top, abs=1e-8)
    assert highest(lambda alpha: height(alpha, result.theta), 0.1, 2) < top + 1e-6
    assert highest(lambda theta: height(result.alpha, theta), 0.1, 20) < top + 1e-6
    falls = [top - highest(lambda t, a=a: height(a, t), 0.1, 20) for a in result.intervals["alpha"]]
    falls += [top - highest(lambda a, t=t: height(a, t), 0.1, 2) for t in result.intervals["theta"]]
    assert falls == pytest.approx([FALL] * 4, abs=5e-3)
    assert result.likelihood_ratio == pytest.approx(2 * (top - gt.fit(loci).log_likelihood))
    assert not result.on_boundary


@pytest.mark.parametrize(
    ("family", "tree"),
    [
        ("dirac", TWO_PEAKS),
        ("eldon-wakeley", support.random_tree(43, 10, 3)),
        ("durrett-schweinsberg", support.random_tree(59, 5, 4)),
        ("0.5*kingman+beta", support.random_tree(3, 7, 5).unrooted()),
    ],
)
def test_no_point_of_a_grid_beats_the_fit_or_escapes_its_intervals(family, tree):
    result = gt.fit(tree, family)
    (low, high), (slowest, fastest) = result.intervals[result.parameter], result.intervals["rate"]
    values = np.linspace(0.01, 2, 15) if result.parameter == "alpha" else np.linspace(0, 1, 15)
    rates = [0.99 * slowest, *np.geomspace(result.rate / 2, 2 * result.rate, 9), 1.01 * fastest]
    falls = (
        result.log_likelihood
        - gt.surface(tree, family, rate=rates, **{result.parameter: values}).log_likelihood
    )
    assert -1e-7 < falls.min() < 0.1
    assert falls[:, [0, -1]].min() > FALL
    assert (falls[(values < low) | (values > high)] > FALL).all()


def test_the_higher_of_two_peaks_is_found_and_the_other_named():
    result, lower = gt.fit(TWO_PEAKS, gt.Dirac), gt.fit(TWO_PEAKS, gt.Dirac, bounds=(0, 0.75))
    assert (result.psi, lower.psi) == pytest.approx((0.929, 0.64), abs=0.005)
    assert result.log_likelihood > lower.log_likelihood
    assert any("Another peak is at psi = 0.64" in note for note in result.notes)


def test_boundaries_are_named(run):
    record = run("fit", EIGHT, "--model", "beta", "--json").json
    assert (record["alpha"], record["on_boundary"], record["likelihood_ratio"]) == (2, True, 0)
    assert record["theta"] == record["kingman"]["theta"]
    assert "boundary alpha = 2" in record["notes"][0]
    assert "boundary alpha = 1.5" in run("fit", EIGHT, "--model", "beta", "--bounds", "1:1.5").out


def test_no_segregating_sites():
    tree = gt.Genetree.from_paths([(0,)], [8])
    result = gt.fit(tree, "beta")
    assert (result.theta, result.alpha, result.log_likelihood, result.on_boundary) == (0, None, 0, True)
    assert "no segregating sites" in result.notes[0]
    theta = result.kingman.intervals["theta"][1]
    assert sum(math.log1p(theta / j) for j in range(1, 8)) == pytest.approx(FALL, abs=2e-3)


def test_a_fixed_model_scales_with_time():
    tree = support.named_tree("eight_alleles")
    assert gt.fit(tree, 2 * gt.Beta(1.5)).theta == pytest.approx(2 * gt.fit(tree, "beta:1.5").theta, rel=1e-5)


def test_monte_carlo_errors_match_the_misses():
    tree = support.named_tree("beta_n20")
    exact, z = gt.fit(tree, "beta", bounds="0.7:2"), []
    assert not exact.on_boundary
    for seed in range(4):
        sampled = gt.fit(tree, "beta", bounds="0.7:2", method="monte-carlo", random_seed=seed)
        z.append((sampled.log_likelihood - exact.log_likelihood) / sampled.standard_error)
        z += [
            (sampled.estimates[k].value - e.value) / sampled.estimates[k].error
            for k, e in exact.estimates.items()
        ]
        theta = sampled.estimates["theta"]
        z += list(np.subtract(theta.interval, exact.intervals["theta"]) / theta.interval_errors)
    # Errors that were three times too large or too small would fail.
    assert 0.55 < np.sqrt(np.mean(np.square(z))) < 1.65


def test_exact_and_sampled_loci_add_up():
    small = gt.simulate.genetrees(8, gt.Beta(1.3), theta=4, num_replicates=5, random_seed=1)
    large = support.named_tree("n100_c")
    mixed = gt.fit([*small, large], "beta", target_se=0.05, random_seed=1)
    assert mixed.method == "mixed"
    parts = (
        gt.likelihood(small, mixed.model, rate=mixed.rate),
        gt.estimate(large, mixed.fitted, random_seed=1),
    )
    assert mixed.log_likelihood == pytest.approx(sum(part.log_likelihood for part in parts), abs=0.15)


def test_many_sampled_loci_keep_a_small_total_error():
    loci = 12 * list(gt.simulate.genetrees(12, theta=5, num_replicates=2, random_seed=1))
    rough, result = (
        gt.fit(loci, "beta:1.2", method="monte-carlo", target_se=se, random_seed=1) for se in (0.03, None)
    )
    assert result.standard_error < 0.05 < rough.standard_error
    truth = gt.likelihood(loci, result.fitted).log_likelihood
    assert result.log_likelihood == pytest.approx(truth, abs=3 * result.standard_error)
    assert result.profile("theta", [result.theta]) == pytest.approx(result.log_likelihood, abs=1e-3)


def test_a_refusal_quotes_the_whole_job(frozen_time):
    tree = support.named_tree("n100_a")

    def seconds(function, *arguments, max_time=1e-3, **options):
        with pytest.raises(gt.TooLargeError, match="--max-time") as refusal:
            function(tree, *arguments, max_time=max_time, **options)
        return float(re.search(r"needs ([\d.]+) s", str(refusal.value))[1])

    kingman, beta = seconds(gt.fit), seconds(gt.fit, "beta")
    assert kingman < beta == seconds(gt.fit, "beta", max_time=0.01) < seconds(gt.compare)
    assert seconds(gt.fit, "beta", bootstrap=40) > 10 * beta
    assert seconds(gt.ancestry) > kingman


def test_a_family_of_ones_own(loci):
    own = gt.fit(loci, Family("mirrored", "excess", lambda excess: gt.Beta(2 - excess), 0, 1.99))
    beta = gt.fit(loci, "beta")
    assert (own.excess, own.theta) == pytest.approx((2 - beta.alpha, beta.theta), rel=1e-4)
    assert own.to_dict()["family"] == "mirrored"


def test_a_profile_meets_the_level_at_the_ends_of_its_interval(loci):
    result = gt.fit(loci, "beta")
    for name in ("alpha", "theta"):
        falls = result.log_likelihood - result.profile(name, [*result.intervals[name], getattr(result, name)])
        assert falls == pytest.approx([FALL, FALL, 0], abs=5e-3)


def test_the_readers_notes_come_first_and_theta_is_given_for_a_site(run, tmp_path):
    path = tmp_path / "sample.fasta"
    rows = ["ACGTACGTAC", "ACGTACGTAC", "ACGTTCGTAC", "ACGTTCGAAC", "NCGTACGTAC"]
    path.write_text("".join(f">s{index}\n{row}\n" for index, row in enumerate(rows)))
    tree = gt.read(path)
    result = gt.fit(tree, "beta")
    assert result.notes[: len(tree.origin.notes)] == list(tree.origin.notes) != []
    assert result.intervals["theta_per_site"] == pytest.approx(np.divide(result.intervals["theta"], 10))
    assert run("fit", path, "--model", "beta", "--json").json == result.to_dict()
    assert run("fit", path).out.startswith(f"Note: {tree.origin.notes[0]}")


def test_estimates_are_repeated_on_equally_parsimonious_genetrees():
    first, second = support.random_tree(1, 8, 4), support.random_tree(2, 8, 4)
    result = gt.fit(first.with_origin(Origin(alternatives=(second,))))
    thetas = sorted(gt.fit(tree).theta for tree in (first, second))
    assert f"theta from {thetas[0]:.3g} to {thetas[1]:.3g}" in result.notes[0]
    assert result.to_dict()["alternative_fits"] == [{"theta": pytest.approx(gt.fit(second).theta, rel=1e-5)}]


def test_an_unreliable_fit_claims_no_errors():
    result = gt.fit(
        support.named_tree("n100_a"), "beta:1.5", method="griffiths-tavare", target_se=0.1, random_seed=1
    )
    assert (result.reliable, result.standard_error, result.estimates["theta"].error) == (False, None, None)
    assert "unreliable" in result.notes[0]


def test_the_bootstrap_rejects_a_star_and_keeps_kingman():
    star = gt.Genetree.from_paths([(0,), *((site, 0) for site in range(1, 7))], [4, 1, 1, 1, 1, 1, 1])
    with ThreadPoolExecutor(2) as executor:
        rejected = gt.fit(star, "beta", bootstrap=19, random_seed=1, executor=executor)
    assert rejected.p_value == 1 / 20
    assert "≤ 0.05, from 19" in str(rejected.report())
    assert "exactgt compare" in rejected.notes[-1]
    assert 0.3 < rejected.bootstrap.ratios.count(0) / 19 < 0.9
    assert gt.fit(star, "beta", bootstrap=3, random_seed=1).bootstrap.ratios == rejected.bootstrap.ratios[:3]
    assert gt.fit(support.named_tree("eight_alleles"), "beta", bootstrap=2).p_value == 1


def test_an_interrupted_bootstrap_resumes(run, tmp_path, monkeypatch, interrupted_keys):
    arguments = ["fit", EIGHT, "--model", "beta", "--bootstrap", 4, "--json"]
    monkeypatch.chdir(tmp_path)
    assert run(*arguments).status == 130
    (kept,) = tmp_path.iterdir()
    assert "another job's" in run(*arguments, "--unrooted", "--checkpoint", kept).err
    assert run(*arguments).json["bootstrap"]["replicates"] == 4
    assert (interrupted_keys, kept.exists()) == (["0", "1", "2", "2", "3"], False)


def test_from_an_alignment_to_a_plot_in_one_command(run, data, tmp_path):
    alignment, picture = data / "samples" / "tb_Eldholm2016.fasta", tmp_path / "fit.svg"
    record = run(
        "fit", alignment, "--ancestor", "node46", "--model", "beta", "--plot", picture, "--json"
    ).json
    assert record["log_likelihood"] > -16.3897988156  # The reference value at α = 1 and r = 3.
    assert "profile log-likelihood" in picture.read_text()


def test_a_stored_sampled_fit_draws_new_histories_for_its_profile():
    tree, thetas = support.named_tree("eight_alleles"), [0.5, 3, 30]
    result = pickle.loads(pickle.dumps(gt.fit(tree, method="monte-carlo", random_seed=1)))
    assert result.profile("theta", thetas) == pytest.approx(gt.fit(tree).profile("theta", thetas), abs=0.3)


def test_a_sampled_climb_does_not_stop_just_short_of_a_bound():
    tree = next(iter(genetrees(8, "beta:1.5", theta=2, num_replicates=25, random_seed=1)))
    assert gt.fit(tree, "beta", method="monte-carlo", random_seed=1).alpha == gt.fit(tree, "beta").alpha == 2


def test_a_flat_likelihood_is_not_sampled_without_end():
    tree = gt.Genetree.from_paths([(0,), (1, 0)], [1, 5])
    sampled, exact = gt.fit(tree, "beta", method="monte-carlo", random_seed=1), gt.fit(tree, "beta")
    assert sampled.standard_error > 5e-4
    assert sampled.log_likelihood == pytest.approx(exact.log_likelihood, abs=0.01)


def test_a_fit_can_be_stored_and_drawn():
    result = pickle.loads(pickle.dumps(gt.fit(support.named_tree("eight_alleles"), "beta:1.5")))
    assert result.plot().axes[0].get_xlabel() == "θ (log scale)"
    assert not hasattr(result, "alpha")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model star", "cannot produce"),
        ("--model beta --bounds psi=0:1", "no parameter 'psi'"),
        ("--model beta --null dirac:0.5", "must be kingman"),
        ("--null kingman+growth", "nothing to test"),
        ("--bootstrap 5", "give another"),
        ("--bounds 1:2", "no free parameter"),
        ("--model beta --bounds 2:1", "low:high"),
        ("--confidence 95", "such as 0.95"),
        ("--method magic", "the choices are"),
        ("--processes 2 --scheduler tcp://127.0.0.1:1", "not both"),
    ],
)
def test_bad_requests_name_their_cause(run, options, cause):
    outcome = run("fit", EIGHT, *options.split())
    assert outcome.status == 2
    assert cause in outcome.err
