"""Every cut, engine and type of number against Corollary 1 as the paper writes it."""

import math
import time
from fractions import Fraction

import numpy as np
import pytest

import exactgt as gt
from exactgt.arithmetic.contexts import Balls, Rationals
from exactgt.coalescent.model import Model
from exactgt.engines import Task
from exactgt.exact.table import cut
from exactgt.exact.table.blocks import in_blocks
from exactgt.exact.table.branches import Sharing
from exactgt.exact.table.engine import PRODUCT_TABLE, SHARED_MUTATIONS
from exactgt.exact.table.float_steps import FloatSteps
from exactgt.exact.table.floats import Killing, in_floats, in_wide_floats
from exactgt.exact.table.operations import Weights
from exactgt.exact.table.probabilities import interpreted
from exactgt.exact.table.product_table import Filling, ProductTable
from exactgt.exact.table.residues import in_residues, most_losses
from exactgt.exact.table.schedule import Schedule
from exactgt.exact.table.state_graph import StateGraph
from exactgt.formats.samples.paths import parse_paths
from exactgt.runtime.limits import Limits
from tests import naive
from tests.support import named_tree, random_tree

RATE = Fraction(2, 3)
NOTHING, MUTATIONS, COALESCENCES = Sharing
ENGINES = [("kingman", COALESCENCES), ("kingman", NOTHING), ("beta:3/2", NOTHING), ("star", NOTHING)]


@pytest.mark.parametrize("unrooted", [False, True])
@pytest.mark.parametrize(("name", "shared"), ENGINES)
def test_every_cut_in_every_type_of_number(name, shared, unrooted):
    model, numbers = Model.of(name, rate=RATE), Rationals()
    for seed in range(16):
        tree = random_tree(seed, 2 + seed % 9, 3 * seed % 8)
        tree = tree.unrooted() if unrooted else tree
        expected = naive.p0(tree, naive.RATES[name], RATE)
        logs, steps = FloatSteps.constant(model.timing(tree.n)), model.timing(tree.n).steps(numbers)
        for candidate in cut.candidate_cuts(tree, shared, model.measure.largest_merger(tree.n)):
            table = ProductTable.of(candidate, cells_worth_reusing=0)
            assert math.exp(in_wide_floats(table, logs)[0]) == pytest.approx(expected, rel=1e-12, abs=0)
            assert math.exp(in_floats(table, logs)[0]) == pytest.approx(expected, rel=1e-12, abs=0)
            in_lanes = seed % 3 > 0
            assert (
                numbers.export(in_residues(table, steps, most_losses(tree), in_lanes=in_lanes)[0]) == expected
            )
            interpreted = table.fill([Filling(Weights(steps, numbers.array((0, 1))))], compiled=False)
            assert numbers.export(interpreted[0]) == expected


@pytest.mark.parametrize("unrooted", [False, True])
@pytest.mark.parametrize("name", ["kingman", "beta:3/2", "star"])
def test_shared_mutations_with_every_cut(name, unrooted):
    model, shared = Model.of(name, rate=RATE), 0
    for seed in range(20):
        tree = random_tree(seed, 2 + seed % 5, 5 + seed % 7)
        tree = tree.unrooted() if unrooted else tree
        expected, logs = naive.p0(tree, naive.RATES[name], RATE), FloatSteps.constant(model.timing(tree.n))
        for candidate in cut.candidate_cuts(tree, MUTATIONS, model.measure.largest_merger(tree.n)):
            table, shared = ProductTable.of(candidate), shared + sum(candidate.claims)
            for fill in (in_floats, in_wide_floats):
                assert math.exp(fill(table, logs)[0]) == pytest.approx(expected, rel=1e-12, abs=0)
    assert shared > 100


@pytest.mark.parametrize(("model", "length"), [("beta:1.3", 12), ("kingman+growth:5", 6), ("dirac:0.4", 70)])
def test_long_edges_of_single_sequences_are_shared(model, length, monkeypatch):
    """The longest edges take the values out of the range of plain floats."""
    monkeypatch.setenv("EXACTGT_THREADS", "3")
    sites = iter(range(2, 1000))
    singles = [
        (*(next(sites) for _ in range(length + i)), *[1] * (i % 2), 0) for i in range(3 + 20 // length)
    ]
    tree = gt.Genetree.from_paths([*singles, (1, 0)], [1] * len(singles) + [3]).unrooted()
    task = Task(tree, Model.of(model, theta=length))
    shared, plain = (engine.plan(task) for engine in (SHARED_MUTATIONS, PRODUCT_TABLE))
    assert shared.cost.states < plain.cost.states / 100
    found, expected = (plan.prepare(Limits(), 0).log_likelihoods([task.model])[0] for plan in (shared, plain))
    assert found.estimate == pytest.approx(expected.estimate, abs=1e-9)


def test_shared_mutations_agree_with_bolthausen_sznitmans_engine_on_real_genomes(data):
    task = Task(gt.read(data / "samples" / "pmen1_gubbins.vcf"), Model.of("beta:1", theta=40))
    (found,) = SHARED_MUTATIONS.plan(task).prepare(Limits(), 0).log_likelihoods([task.model])
    other = gt.likelihood(task.tree, task.model)
    assert other.method == "bolthausen-sznitman"
    assert found.estimate == pytest.approx(other.log_likelihood, abs=1e-9)
    assert gt.cost(task.tree, "beta:1.5").method == "shared-mutations"


@pytest.mark.parametrize("seed", range(12))
def test_cuts_and_shared_events_agree_on_larger_trees(seed):
    tree = random_tree(seed, 26, 11)
    tree = tree.unrooted() if seed % 2 else tree
    steps = FloatSteps.constant(Model.of(rate=RATE).timing(tree.n))
    cuts = [each for shared in Sharing for each in cut.candidate_cuts(tree, shared, 2)]
    values = [in_floats(ProductTable.of(candidate), steps)[0] for candidate in cuts]
    assert values == pytest.approx([values[0]] * len(values), abs=1e-11)


@pytest.mark.parametrize(
    ("name", "model", "arithmetic"),
    [
        ("nuu_chah_nulth", "kingman", "float"),
        ("beta_n40", "beta:1.4", "float"),
        ("kingman_n100", "kingman+growth:1", "float"),
        ("beta_n20", "beta:1.5", "rational"),
    ],
)
def test_threads_give_the_same_bits(name, model, arithmetic, monkeypatch):
    values, tree = set(), named_tree(name).unrooted()
    for threads in "13":
        monkeypatch.setenv("EXACTGT_THREADS", threads)
        values.add(gt.likelihood(tree, model, rate=2, arithmetic=arithmetic).probability)
    assert len(values) == 1


@pytest.mark.parametrize("fails_at", [None, 7])
def test_two_passes_at_once_keep_their_order(fails_at, monkeypatch):
    monkeypatch.setenv("EXACTGT_THREADS", "3")
    schedule, reached = Schedule(np.arange(8), np.full(8, 1e6)), {-1: 8, 0: 8}

    def fill(passes, bands):
        this = passes[0]
        assert fails_at or (reached[this - 2] == 8 and reached[this - 1] >= bands[1])
        assert bands[0] >= 3 or bands[1] <= 3
        time.sleep(0.002 * (this % 2))  # The odd passes are slow, so the others would overtake them.
        reached[this] = bands[1]
        return this != fails_at

    shares = list(schedule.run(fill, passes=10, threads=3, slowness=1, split=3))
    assert shares.count(None) == bool(fails_at)
    assert reached[10] == 8


@pytest.mark.parametrize("seed", range(20))
def test_the_state_graph_has_each_class_once_and_stays_within_its_count(seed):
    tree = random_tree(seed, 8, 7)
    classes, pending = {tree.digest}, [tree]
    while pending:
        paths = [
            path
            for t in [pending.pop()]
            for path, n in zip(t.paths, t.multiplicities, strict=True)
            for _ in range(n)
        ]
        for i, path in enumerate(paths):
            others = paths[:i] + paths[i + 1 :]
            if others and (path in others or not any(path[0] in other for other in others)):
                earlier = gt.Genetree.from_paths(others if path in others else [*others, path[1:]])
                if earlier.digest not in classes:
                    classes.add(earlier.digest)
                    pending.append(earlier)
    graph = StateGraph.of(tree)
    assert len(graph.lineages) == len(classes)
    assert len(classes) <= gt.cost(tree, "beta:1.5").states


@pytest.mark.parametrize(
    "paths",
    ["1 : 1 0 | 1 : 3 2 0 | 3 : 5 4 0 | 2 : 7 6 0 | 4 : 8 0", "2 : 0 | 1 : 2 1 0 | 2 : 3 1 0 | 2 : 6 5 4 0"],
)
@pytest.mark.parametrize("shared", Sharing)
def test_states_are_counted_exactly_where_only_leaves_have_equal_edges(paths, shared):
    whole = cut.uncut(parse_paths(paths), shared, 2)
    built = ProductTable.of(whole).cells
    assert built <= whole.cells <= built * (1.2 if shared else 1)


@pytest.mark.parametrize("seed", range(6))
def test_the_cells_of_a_cut_are_close_to_their_estimate(seed):
    tree = random_tree(seed, 26, 18)
    for shared in Sharing:
        best = cut.best_cut(tree.unrooted() if seed % 2 else tree, shared, 2)
        assert 0.5 < best.cells / ProductTable.of(best).cells < 2


@pytest.mark.parametrize("unrooted", [False, True])
def test_a_common_haplotype_with_unlisted_mergers_and_steps_in_blocks(unrooted):
    tree = parse_paths("70 : 1 0 | 1 : 2 1 0 | 2 : 0")
    tree, timing = tree.unrooted() if unrooted else tree, Model.of("beta:3/2", rate=RATE).timing(73)
    expected = math.log(naive.p0(tree, lambda n, k: float(naive.RATES["beta:3/2"](n, k)), float(RATE)))
    tables = [
        ProductTable.of(each, cells_worth_reusing=math.inf) for each in cut.candidate_cuts(tree, NOTHING, 73)
    ]
    assert any(table.layout.columns.unlisted.any() for table in tables)
    for table in tables:
        assert in_floats(table, FloatSteps.constant(timing))[0] == pytest.approx(expected, abs=1e-11)
        assert in_blocks(table, timing, Killing(), most_steps=500)[0] == pytest.approx(expected, abs=1e-11)
    killed = in_floats(table, FloatSteps.constant(timing), FloatSteps.constant(timing, 0.3), 1)
    assert in_blocks(table, timing, Killing(0.3, 1), most_steps=500) == pytest.approx(killed, abs=1e-11)


@pytest.mark.parametrize("name", ["beta:3/2+growth:2", "dirac:0.9999999999+epochs:0.3:0.2"])
def test_steps_in_blocks_under_a_changing_size(name):
    """The point mass has steps too small for plain floats."""
    timing = Model.of(name, rate=RATE).timing(43)
    table = ProductTable.of(cut.best_cut(parse_paths("40 : 1 0 | 1 : 2 1 0 | 2 : 0"), NOTHING, 43))
    grid = timing.grid(2)
    whole, killed = FloatSteps.on_grid(timing, grid), FloatSteps.on_grid(timing, grid, 0.3)
    for killing, expected in [
        (Killing(), [whole]),
        (Killing(0.3), [killed]),
        (Killing(0.3, 1), [whole, killed, 1]),
    ]:
        found = in_blocks(table, timing, killing, grid, most_steps=700)
        assert found == pytest.approx(in_wide_floats(table, *expected), abs=1e-10)


def test_steps_in_blocks_in_fractions_and_in_balls():
    tree = parse_paths("7 : 1 0 | 1 : 2 1 0 | 1 : 0")
    table, model = ProductTable.of(cut.best_cut(tree, NOTHING, 9)), Model.of("beta:3/2", rate=RATE)
    (value,) = interpreted(table, model.timing(9), Rationals(), most_steps=20)
    assert Rationals().export(value) == naive.p0(tree, naive.RATES["beta:3/2"], RATE)
    growing, balls = Model.of(model, growth=1), Balls(80, 8)
    with balls.precision():
        (value,) = interpreted(table, timing := growing.timing(9), balls, timing.grid(2, -1, balls), 20)
    assert float(value) == pytest.approx(gt.likelihood(tree, growing).probability, rel=1e-7)


@pytest.mark.parametrize("options", [{}, {"growth": 1}, {"arithmetic": "mp"}])
def test_memory_does_not_grow_with_the_square_of_a_common_haplotype(options):
    costs = [gt.cost(parse_paths(f"{n} : 0 | 1 : 1 0"), "beta:1.5", **options) for n in (2000, 20000)]
    assert costs[1].memory < 10 * costs[0].memory
    assert costs[1].memory < 1e9


def test_one_table_serves_many_samples():
    trees = [random_tree(seed, 2 + seed % 6, seed % 5) for seed in range(30)]
    branches = cut.Branches(NOTHING, unrooted=False, largest_merger=7)
    table = ProductTable.shared_by(branches, [branches.add_subtrees(tree)[0] for tree in trees])
    values = in_residues(table, Model.of("beta:1.5", rate=RATE).timing(table.n).steps(Rationals()))
    assert list(map(Rationals().export, values)) == [
        naive.p0(t, naive.RATES["beta:3/2"], RATE) for t in trees
    ]
