"""Ages when θ is not known, under a changing size, and in years."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import exactgt as gt
from exactgt.genetree.origin import Origin
from exactgt.inference.ancestry.roots import bases_by_column, root_places
from tests import support

PAIR = gt.Genetree.from_paths([(3, 2, 1, 0), (6, 5, 4, 0)]).with_origin(Origin(length=500))
SMALL = gt.Genetree.from_paths([(0,), (2, 1, 0), (3, 2, 1, 0), (4, 0)], [2, 2, 1, 1])


def test_a_pair_has_the_gamma_posterior_in_years():
    """With a flat prior on log θ, the mutations that a pair expects are Gamma(s) given the s it has."""
    years = gt.ancestry(PAIR, clock_rate=1e-6, target_se=0.007, random_seed=1).tmrca.years
    truth = stats.gamma(PAIR.sites, scale=1 / (2 * 1e-6 * 500))
    assert years.mean == pytest.approx(truth.mean(), rel=0.015)
    assert years.interval == pytest.approx(truth.interval(0.95), rel=0.04)
    # Taking the fitted θ as known is the planted error. It gives Gamma(s + 1), scaled to the same mean.
    known = gt.ancestry(PAIR, theta=6, clock_rate=1e-6, random_seed=1).tmrca.years
    assert known.sd == pytest.approx(truth.std() * math.sqrt(6 / 7))
    assert years.sd == pytest.approx(truth.std(), rel=0.03) != known.sd


def test_the_average_over_two_parameters_matches_a_fine_grid():
    alphas, thetas = np.linspace(0.01, 2, 12), np.geomspace(0.05, 40, 14)
    weights, means = np.empty((2, len(alphas), len(thetas)))
    for index in np.ndindex(weights.shape):
        model = gt.Model.of(gt.Beta(alphas[index[0]]), theta=thetas[index[1]])
        weights[index] = gt.likelihood(SMALL, model).probability
        means[index] = gt.ancestry(SMALL, model, method="exact", ages=False).tmrca.mean
    expected = np.trapezoid((weights * means).sum(axis=1)) / np.trapezoid(weights.sum(axis=1))
    fit = gt.fit(SMALL, "beta")
    found = gt.ancestry(fit, random_seed=1)
    assert found.tmrca.mean == pytest.approx(expected, rel=0.03)
    assert found.fit is fit and found.to_dict() == gt.ancestry(SMALL, fit, random_seed=1).to_dict()
    with pytest.raises(gt.InputError, match="already holds"):
        gt.ancestry(fit, theta=1)


def test_a_pair_under_growth_matches_its_density():
    def moment(power):
        density = lambda t: t ** (6 + power) * math.exp(3 * t - math.expm1(3 * t) / 3 - 4 * t)  # noqa: E731
        return integrate.quad(density, 0, 5)[0]

    mean, square = moment(1) / moment(0), moment(2) / moment(0)
    exact = gt.ancestry(PAIR, theta=4, growth=3, method="exact")
    assert (exact.tmrca.mean, exact.tmrca.sd) == pytest.approx((mean, math.sqrt(square - mean**2)), rel=1e-6)
    assert exact.mutations[1].mean == pytest.approx(mean / 2, rel=1e-6)
    drawn = gt.genealogies(PAIR, theta=4, growth=3, num_replicates=500, random_seed=1)
    assert np.mean([each.tmrca for each in drawn]) == pytest.approx(mean, rel=0.04)


@pytest.mark.parametrize("model", ["kingman+growth:20", "beta:1.5+epochs:0.2:0.05,0.3:2"])
def test_sampled_ages_under_a_size_history_agree_with_exact_ones(model):
    exact, sampled = (
        gt.ancestry(SMALL, model, theta=5, method=method, random_seed=1)
        for method in ("exact", "monte-carlo")
    )
    for truth, found in zip(
        *([r.tmrca, r.tree_length, *r.mutations.values()] for r in (exact, sampled)), strict=True
    ):
        assert abs(found.mean - truth.mean) < 4 * found.standard_error < 0.1 * truth.mean


def test_the_effective_size_states_its_ploidy(run):
    arguments = ("ancestry", support.tree_file("eight_alleles"), "--length", 1000, "--clock-rate", 1e-7)
    arguments += ("--generation-time", 20, "--seed", 1, "--json")
    haploid, diploid = run(*arguments).json, run(*arguments, "--theta", 2, "--ploidy", 2).json
    # θ = 2 · ploidy · N · (mutations a generation).
    assert diploid["effective_size"] == {"estimate": pytest.approx(250), "interval": None, "ploidy": 2}
    assert haploid["effective_size"]["interval"] == pytest.approx(
        np.multiply(haploid["fit"]["intervals"]["theta"], 250)
    )
    assert "uncertainty of theta" in haploid["notes"][0] and "ploidy of 1" in haploid["notes"][-1]


def test_ancestral_alleles_are_bases_and_the_text_fits_a_screen(run, tmp_path):
    (file := tmp_path / "a.fasta").write_text(
        "".join(f">s{i}\n{row}\n" for i, row in enumerate(["TAC"] + ["GAC"] * 9))
    )
    (site,) = run("ancestry", file, "--theta", 1, "--json").json["ancestral_alleles"]
    assert site["base"] == "G" and site["base_probability"] == pytest.approx(1 - site["probability"])
    arguments = (
        "ancestry",
        support.tree_file("n100_b"),
        "--theta",
        4,
        "--unrooted",
        "--samples",
        2000,
        "--seed",
        1,
    )
    assert len(run(*arguments).out.splitlines()) <= 32 < len(run(*arguments, "--all").out.splitlines())


def test_roots_and_bases_are_shown_as_the_data_tell_them():
    """The pair's six sites fall on either side of the root. In the other tree, column 7 mutated twice."""
    pair = gt.ancestry(PAIR.unrooted(), theta=2, method="exact").loci[0]
    assert [p.chance.probability for p in root_places(pair.tree, pair.roots)] == pytest.approx(
        [62 / 64, 1 / 64, 1 / 64]
    )
    tree = gt.Genetree.from_paths([(0,), (7, 0), ("7_2", 7, 0)], [1, 2, 6]).unrooted()
    tree = tree.with_origin(Origin(bases={7: ("A", "G"), "7_2": ("G", "T")}))
    found = gt.ancestry(tree, theta=1, method="exact")
    ((base, chance),) = bases_by_column(tree, found.ancestral).values()
    assert (base, chance.probability) == ("T", pytest.approx(found.roots["7_2"].probability))


def test_no_sites_leave_nothing_to_fit():
    with pytest.raises(gt.InputError, match="no segregating sites"):
        gt.ancestry(gt.Genetree.from_paths([(0,)], [5]))
