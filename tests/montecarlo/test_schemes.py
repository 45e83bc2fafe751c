"""Each way of weighing the clock method's draws is unbiased, whatever the tuning would have chosen."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp

import exactgt as gt
from benchmarks.sampling import fan
from exactgt.coalescent.model import Model
from exactgt.genetree import UnrootedGenetree
from exactgt.montecarlo.clock import grid as logs
from exactgt.montecarlo.clock.annealing import AnnealedProposal
from exactgt.montecarlo.clock.binned import BinnedProposal, Bins
from exactgt.montecarlo.clock.hubs import HubPlan
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.mixed import Prospects
from exactgt.montecarlo.clock.nodes import build_forest
from exactgt.montecarlo.clock.proposal import Setting
from exactgt.montecarlo.clock.timed import TimedProposal
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.places import largest_merger
from exactgt.montecarlo.weighing import Weigher
from exactgt.montecarlo.weights import summarise
from exactgt.runtime.limits import Limits
from tests import support

FAN = fan([(1, 1), (1, 1), (2, 1), (4, 1), (1, 3)], 2)
EIGHT = support.named_tree("eight_alleles")
TREES = {
    "fan": FAN,
    "unrooted fan": FAN.unrooted(),
    "unsampled root": EIGHT.unrooted(),
    "outgroup": UnrootedGenetree(EIGHT, frozenset({0, 3, 6})),
}


def schemes(tree, model, most_seconds, tries, rng):
    field = MeanField(model, tree.n, largest_merger(tree, model))
    forest = build_forest(tree, field.largest, most_seconds)
    assert bool(forest.hubs) == (most_seconds == 0)
    start = field.prior_histories(tree.sites, rng)
    path = field.path(start, rng)
    prospects = Prospects.guessed(path, forest.hubs)
    plan = HubPlan.guessed(forest)
    plan.tries[:] = (tries - 2 * np.arange(plan.tries.shape[1])).clip(1)
    setting = Setting(tree, field, forest, Goal(Limits()), prospects, plan)
    yield BinnedProposal(setting, Bins.along(setting, path), Weigher([model], tree.n, start))
    yield (timed := TimedProposal(setting, path))
    if not model.measure.is_kingman:
        yield AnnealedProposal(timed.parts, np.ones(1), 60, 0.0)


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize(
    ("model", "most_seconds", "tries"),
    [
        ("kingman", 0, 1),
        ("beta:1.3", 0, 5),
        ("beta:1.3", 1, 1),
        ("beta:1.5+epochs:0.1:0.2,0.4:2:3", 1, 1),
    ],
)
def test_every_scheme_has_the_exact_mean(name, model, most_seconds, tries):
    tree, model, rng = TREES[name], Model.of(model, rate=2), np.random.default_rng(1)
    exact = gt.likelihood(tree, model).log_likelihood
    for scheme in schemes(tree, model, most_seconds, tries, rng):
        summary = summarise(scheme.draw(1500, rng)[0].log_weights)
        assert abs(summary.log_likelihood - exact) < 4 * summary.spread < 0.2


@pytest.mark.parametrize("unrooted", [False, True])
def test_a_filter_whose_tries_dwindle_has_the_exact_mean_at_a_wide_hub(unrooted):
    tree = fan([(1, 1)] * 8 + [(2, 1)] * 4 + [(5, 1), (1, 6), (3, 2)], 130)
    tree, model = tree.unrooted() if unrooted else tree, Model.of("beta:1", rate=2)
    rng = np.random.default_rng(1)
    summary = summarise(next(schemes(tree, model, 0, 9, rng)).draw(1500, rng)[0].log_weights)
    assert abs(summary.log_likelihood - gt.likelihood(tree, model).log_likelihood) < 4 * summary.spread < 0.2


def test_long_chains_forget_their_start_and_reach_the_posterior():
    """The moves alone, with no weights, must give the exact law of the root under a far model."""
    tree, model, rng = EIGHT.unrooted(), Model.of("dirac:0.6", rate=1), np.random.default_rng(1)
    *_, scheme = schemes(tree, model, 1, 1, rng)
    roots = AnnealedProposal(scheme.parts, np.ones(1), 1500, 0.999).draw(600, rng)[0].roots
    exact = np.array([gt.likelihood(rooted, model).log_likelihood for rooted in tree.rootings()])
    assert np.bincount(roots, minlength=11) / 600 == pytest.approx(np.exp(exact - logsumexp(exact)), abs=0.06)


def test_the_running_integral_is_exact_for_powers_far_past_the_range_of_floats():
    log_times = np.linspace(-20, 20, 50)
    powers = np.array([[1.0], [3.5], [400.0]])
    found = logs.integrate_rows(powers * log_times, np.diff(log_times))
    assert found == pytest.approx(powers * log_times - np.log(powers), abs=1e-4)


@pytest.mark.parametrize("model", ["beta:1.2", "dirac:0.01"])
def test_the_scaled_table_of_a_wide_vertex_matches_the_sums_that_the_draws_make(model):
    tree, rng = fan([(1, 1)] * 7, 300), np.random.default_rng(1)
    _, timed, _ = schemes(tree, Model.of(model, rate=1), 1, 1, rng)
    ratios = timed.parts[0].draw(50, rng).log_ratios - timed.parts[0].log_total
    assert abs(ratios.mean()) < 0.3 and ratios.std() < math.sqrt(0.2)
