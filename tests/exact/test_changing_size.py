"""Exact likelihoods under size histories, against outside values and the forward equations."""

import csv
import math

import mpmath
import numpy as np
import pytest

import exactgt as gt
from exactgt.coalescent.model import Model
from exactgt.coalescent.size_functions import SizeFunction
from exactgt.exact.class_lists import ClassList
from exactgt.exact.edges import EdgeKilling
from exactgt.exact.table import cut
from exactgt.exact.table.branches import Sharing
from exactgt.exact.table.engine import PRODUCT_TABLE, SHARED_COALESCENCES
from exactgt.exact.table.float_steps import FloatSteps
from exactgt.exact.table.floats import in_floats
from exactgt.exact.table.product_table import ProductTable
from exactgt.formats.samples.paths import parse_paths
from exactgt.runtime.limits import Limits
from tests import naive, naive_sizes
from tests.support import ROOT, named_tree, random_tree, tree_file

with open(ROOT / "benchmarks" / "trees" / "changing_size.csv") as file:
    EXACT_ROWS = [row for row in csv.DictReader(file) if row["standard_error"] == "0"]
# The benchmark checks the two slowest rows, which are the last.
del EXACT_ROWS[-2:]


@pytest.mark.parametrize("row", EXACT_ROWS, ids=lambda row: "-".join(list(row.values())[:5]))
def test_reference_values(row, run):
    history = ("--growth", row["growth"]) if row["growth"] else ("--epochs", row["epochs"])
    file = tree_file(row["file"].removesuffix(".tree"))
    record = run("likelihood", file, "--model", row["model"], "--rate", row["rate"], *history, "--json").json
    assert record["log_likelihood"] == pytest.approx(float(row["log_likelihood"]), abs=1e-8)
    assert 0 < record["numerical_error"] <= 1e-8


def test_genetrees_and_alleles_describe_the_model_and_the_error_alike(run):
    for sample in (("likelihood", tree_file("eight_alleles")), ("alleles", "3,2,1")):
        printed = run(*sample, "--theta", 2, "--growth", 3).out
        assert "kingman+growth:3 with theta = 2\n" in printed
        assert "or less in the log, judged from two grids of time" in printed


@pytest.mark.parametrize("seed", range(12))
def test_every_cut_matches_the_forward_equations(seed):
    name, history = (
        ("kingman", "beta:3/2", "kingman", "dirac:3/10")[seed % 4],
        [*naive_sizes.HISTORIES][seed % 3],
    )
    tree = random_tree(seed, 4 + seed % 3, 2 + seed % 3)
    tree = tree.unrooted() if seed > 5 else tree
    expected, model = math.log(naive_sizes.p0(tree, naive.RATES[name], 1.5, history)), f"{name}+{history}"
    assert gt.likelihood(tree, model, rate=1.5).log_likelihood == pytest.approx(expected, abs=1e-8)
    timing = Model.of(model, rate=1.5).timing(tree.n)
    steps = FloatSteps.on_grid(timing, timing.grid(tree.sites, level=2))
    for shared in Sharing if name == "kingman" else (Sharing.NOTHING, Sharing.MUTATIONS):
        for candidate in cut.candidate_cuts(tree, shared, timing.measure.largest_merger(tree.n)):
            table = ProductTable.of(candidate, cells_worth_reusing=0, band_height=2)
            assert in_floats(table, steps)[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("history", naive_sizes.HISTORIES)
@pytest.mark.parametrize("rooted", [True, False])
def test_the_classes_add_up_to_the_chance_of_their_number_of_sites(history, rooted):
    n, most, r, rates = 5, 3, 2, naive.RATES["beta:3/2"]
    listed = ClassList([n], most, rooted)
    found = np.bincount(
        [parse_paths(text).sites for text in listed.classes.texts()],
        listed.probabilities(Model.of(f"beta:3/2+{history}", rate=r)),
    )
    for sites in range(most + 1):
        assert found[sites] == pytest.approx(naive_sizes.sites(n, sites, rates, r, history), rel=1e-8, abs=0)


def test_many_digits_agree_with_floats_and_with_a_closed_form():
    tree = random_tree(2, 4, 2)
    for model in ("kingman+growth:3", "beta:1.5+epochs:0.2:0.05,0.3:2"):
        floats, balls = (
            gt.likelihood(tree, model, rate=2, arithmetic=a, digits=d)
            for a, d in [("float", None), ("mp", 14)]
        )
        assert balls.log_likelihood == pytest.approx(floats.log_likelihood, abs=1e-9)
    # Two equal sequences merge before time 1/5, or else at speed 20.
    pair = gt.likelihood(gt.Genetree.from_paths([(0,)], [2]), theta=1, epochs="0.2:0.05", arithmetic="mp")
    with mpmath.workdps(40):
        late = mpmath.exp(-mpmath.mpf(2) / 5)
        assert abs(pair.probability - ((1 - late) / 2 + late * 20 / 21)) < 1e-30


def test_a_function_gives_the_values_of_the_history_that_it_spells():
    tree = named_tree("eight_alleles")
    steps = SizeFunction(lambda t: 100 if t <= 0.2 else 5 if t <= 0.3 else 200, (0.2, 0.3))
    assert gt.likelihood(tree, rate=1, sizes=steps).log_likelihood == pytest.approx(-18.1105809653, abs=1e-8)
    smooth = gt.likelihood(tree, rate=1, sizes=lambda t: math.exp(-t))
    assert smooth.log_likelihood == pytest.approx(-15.6583401606, abs=1e-8)


def test_a_function_may_be_infinitely_steep_at_the_present():
    """With ν = 1 + √t, ∫ν dt is t + (2/3) t^1.5."""
    found = gt.likelihood(
        gt.Genetree.from_paths([(0,)], [2]), theta=1, sizes=lambda t: 1 / (1 + math.sqrt(t))
    )
    expected = mpmath.quad(lambda t: (1 + t**0.5) * mpmath.exp(-2 * t - 2 * t**1.5 / 3), [0, 1, 30])
    assert found.log_likelihood == pytest.approx(math.log(expected), abs=1e-8)


def test_an_early_bend_is_not_lost_in_a_long_history():
    """The size rises and falls back within the first 0.1 of a history that lasts some 25 units."""
    pair = gt.Genetree.from_paths([(0,)], [2])
    found = gt.likelihood(pair, theta=0.02, sizes=lambda t: 1 / (1 - 0.5 * t * math.exp(-100 * t)))

    def density(t):
        elapsed = t - 0.5e-4 * (1 - (1 + 100 * t) * mpmath.exp(-100 * t))
        return (1 - 0.5 * t * mpmath.exp(-100 * t)) * mpmath.exp(-0.02 * t - elapsed)

    assert found.log_likelihood == pytest.approx(math.log(mpmath.quad(density, [0, 0.1, 1, 50])), abs=1e-9)


def test_a_long_edge_passes_the_range_of_floats():
    """Two sequences that merge at time t have a Poisson number of sites."""
    sites, r, g = 600, 2, 5
    tree = gt.Genetree.from_paths([range(sites, -1, -1), (0,)])

    def density(t):
        return (
            2 * mpmath.exp(g * t - mpmath.expm1(g * t) / g - 2 * r * t) * (r * t) ** sites / mpmath.fac(sites)
        )

    peak = density(1.25)
    expected = mpmath.log(peak * mpmath.quad(lambda t: density(t) / peak, np.linspace(1.1, 1.4, 13)))
    assert gt.likelihood(tree, rate=r, growth=g).log_likelihood == pytest.approx(float(expected), abs=1e-8)


@pytest.mark.parametrize("growth", [0, 4])
def test_killing_stops_at_the_mutation(growth):
    """A pair's one mutation falls uniformly before their merger."""
    tree, r, rate = gt.Genetree.from_paths([(1, 0), (0,)]), 1, 0.7

    def density(t):
        merging = mpmath.exp(growth * t - mpmath.expm1(growth * t) / growth) if growth else mpmath.exp(-t)
        return 2 * r * merging * mpmath.exp(-2 * r * t) * -mpmath.expm1(-rate * t) / rate

    edge = EdgeKilling(tree, Model.of(rate=r, growth=growth), 1)
    expected = math.log(mpmath.quad(density, [0, 0.5, 1, 2, 5, 20]))
    assert edge.log_killed([(1, rate)], Limits())[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("growth", [0, 4])
def test_both_tables_stop_the_killing_at_the_same_mutation(growth):
    tree, model, killings = random_tree(4, 7, 6), Model.of(rate=1, growth=growth), [(1, 0.0), (1, 0.5)]
    for vertex in range(1, len(tree.parents)):
        killings[1] = (tree.lengths[vertex], 0.5)
        edges = (
            EdgeKilling(tree, model, vertex, engine=each) for each in (SHARED_COALESCENCES, PRODUCT_TABLE)
        )
        shared, plain = (edge.log_killed(killings, Limits()) for edge in edges)
        assert shared == pytest.approx(plain, abs=1e-10)
        assert shared[1] < shared[0]


@pytest.mark.parametrize("arithmetic", ["rational", "symbolic"])
def test_exact_arithmetics_get_a_message(arithmetic):
    with pytest.raises(gt.InputError, match=f"{arithmetic} arithmetic needs a constant size"):
        gt.likelihood(named_tree("n100_a"), rate=1, growth=3, arithmetic=arithmetic)


def test_a_job_is_refused_at_its_own_cost():
    tree, limits = named_tree("beta_n50"), {"rate": 2, "max_time": "1s"}
    assert gt.cost(tree, "beta:1.5").seconds < 1
    with pytest.raises(gt.TooLargeError, match="exactgt estimate"):
        gt.likelihood(tree, "beta:1.5", growth=3, **limits)
