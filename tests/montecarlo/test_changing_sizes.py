"""Sampling when the population's size changes."""

import numpy as np
import pytest

import exactgt as gt
from exactgt.coalescent.model import Model
from exactgt.montecarlo.pool import HistoryPool
from exactgt.montecarlo.sources import METHODS
from exactgt.montecarlo.times import FINE_LEVEL, draw_times
from exactgt.montecarlo.weighing import Weigher, with_runs, without_runs
from tests import support

EIGHT = support.named_tree("eight_alleles")


@pytest.mark.parametrize(
    ("name", "model", "rate", "sizes", "exact", "error"),
    [
        ("eight_alleles", "kingman", 1, {"growth": 1000}, -60.4444427129, 0),
        ("eight_alleles", "beta:1.5", 2, {"epochs": "0.2:0.05,0.3:2"}, -15.9784871045, 0),
        ("beta_n20", "beta:1.5", 2, {"growth": 3}, -18.5950923636, 0),
        ("nuu_chah_nulth", "kingman", 15, {"growth": 60}, -47.2744327569, 0),
        ("nuu_chah_nulth", "kingman", 4, {"epochs": "0.2:0.05,0.3:2"}, -45.6735948929, 0),
        ("n100_b", "kingman", 100, {"growth": 1000}, -86.1561, 0.0072),
    ],
)
def test_reference_values(name, model, rate, sizes, exact, error):
    result = gt.estimate(support.named_tree(name), model, rate=rate, random_seed=1, **sizes)
    assert abs(result.log_likelihood - exact) < 4 * np.hypot(result.standard_error, error) < 0.05


@pytest.mark.parametrize("method", METHODS)
def test_every_method_through_the_command(run, method):
    options = "--rate", 1, "--growth", 1, "--method", method, "--target-se", 0.03, "--seed", 1, "--json"
    record = run("estimate", support.tree_file("eight_alleles"), *options).json
    assert abs(record["log_likelihood"] + 15.6583401606) < 4 * record["standard_error"]
    assert record["growth"] == record["driving"][0]["growth"] == 1


def test_a_pool_reweighs_across_growth_rates():
    pool = HistoryPool(EIGHT, random_seed=1)
    pool.add("beta:1.5", rate=2, growth=3, samples=2000)
    models = [Model.of(m, rate=r, growth=g) for m, r, g in (("beta:1.3", 1.5, 0), ("kingman", 4, 10))]
    for model, value in zip(models, pool.log_likelihoods(models), strict=True):
        assert abs(value.estimate - gt.likelihood(EIGHT, model).log_likelihood) < 4 * value.error < 0.2


@pytest.mark.parametrize("sizes", [{"growth": 4}, {"epochs": "0.2:0.05,0.3:2"}])
def test_drawn_times_match_forward_simulation(sizes):
    """Simulate three lineages, and keep the runs that have a mutation, a merger, a mutation and a merger."""
    model, rng, count = Model.of("kingman", rate=1.5, **sizes), np.random.default_rng(1), 300_000
    now, is_kept, times = np.zeros(count), np.ones(count, bool), []
    for lineages, merges in ((3, False), (3, True), (2, False), (2, True)):
        waits = rng.standard_exponential((2, count))
        merger = model.sizes.time_at(model.sizes.elapsed(now) + waits[0] / (lineages * (lineages - 1) / 2))
        mutation = now + waits[1] / (1.5 * lineages)
        is_kept &= (merger < mutation) == merges
        times.append(now := np.minimum(merger, mutation))
    simulated = np.transpose(times)[is_kept]
    drawn = draw_times(model, 3, np.tile(np.int32([1, 2, 1, 2, 0]), (20_000, 1)), rng, FINE_LEVEL)[:, :4]
    errors = simulated.std(axis=0) * np.sqrt(1 / len(simulated) + 1 / len(drawn))
    assert (abs(drawn.mean(axis=0) - simulated.mean(axis=0)) < 4 * errors).all()


def test_runs_of_mutations_weigh_the_same():
    sizes = np.int32([[1, 1, 3, 1, 2, 0], [2, 2, 1, 1, 1, 2]])
    runs = with_runs(sizes)
    assert runs.tolist() == [[-2, 3, -1, 2], [2, 2, -3, 2]] and (without_runs(runs, 6) == sizes).all()
    weigh = Weigher([Model.of("beta:1.5", rate=1, growth=growth) for growth in (0, 2)], 4, sizes)
    assert weigh(runs) == pytest.approx(weigh(sizes))
