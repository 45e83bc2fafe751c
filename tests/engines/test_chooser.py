import math

import numpy as np
import pytest

import exactgt as gt
from exactgt.coalescent.model import Model
from exactgt.engines import Chooser, JointLikelihood, Task
from exactgt.formats.samples.paths import parse_paths
from tests import naive
from tests.support import named_tree, random_tree

BETA = Model.of("beta:3/2", rate=2)


@pytest.mark.parametrize(
    ("name", "model", "method"),
    [
        ("nuu_chah_nulth", "kingman", "kingman-pool"),
        ("beta_n30", "beta:1.5", "product-table"),
        ("n100_a", "beta:1", "bolthausen-sznitman"),
        ("n100_a", "beta:1.5", "clock"),
    ],
)
def test_the_plan_and_its_cost_ignore_the_threads(name, model, method, monkeypatch):
    chosen = set()
    for threads in ("1", "64"):
        monkeypatch.setenv("EXACTGT_THREADS", threads)
        plan = Chooser.of("auto").choose(Task(named_tree(name), Model.of(model, rate=2)))
        chosen.add((plan.engine.name, plan.cost.memory, plan.seconds))
    assert [choice[0] for choice in chosen] == [method]


def test_a_named_engine_is_used_or_says_that_it_cannot_serve():
    task = Task(random_tree(1, 6, 4), BETA)
    for name in ("product-table", "stephens-donnelly"):
        assert Chooser.of(name).choose(task).engine.name == name
    with pytest.raises(gt.InputError, match="kingman-pool cannot serve beta"):
        Chooser.of("kingman-pool").choose(task)


def test_a_refusal_quotes_the_same_figure_under_any_limit():
    task, figures = Task(random_tree(30, 30, 30), BETA, points=10**5), set()
    for limit in ("1s", "1min", "20min"):
        with pytest.raises(gt.TooLargeError) as refusal:
            Chooser.of("exact", "50GB", limit).choose(task)
        figures.add(str(refusal.value).partition("the limit")[0])
    assert len(figures) == 1


@pytest.mark.parametrize("seed", range(40))
def test_no_cost_is_negative(seed):
    """Long edges above the cut are the hard case."""
    generator, paths, site = np.random.default_rng(seed), [(0,)], 0
    for _ in range(generator.integers(1, 7)):
        length = int(generator.choice([1, 2, 30, 400]))
        paths.append((*range(site + length, site, -1), *paths[generator.integers(len(paths))]))
        site += length
    tree = gt.Genetree.from_paths(paths, generator.choice([1, 1, 2, 9], len(paths)).tolist())
    for sample in (tree, tree.unrooted()):
        for model in ("kingman", "beta:1", "beta:1.5"):
            arithmetic = ("float", "float", "rational", "mp", "symbolic")[seed % 5]
            cost = Chooser().quote(Task(sample, Model.of(model, rate=2), arithmetic=arithmetic)).cost
            assert min(cost.states, cost.memory, cost.seconds) > 0
            assert all(count >= 0 for count in cost.work.counts.values())


def test_exact_and_sampled_loci_add_up_under_every_kind_of_model():
    trees, models = [random_tree(seed, 6, 4) for seed in (1, 2)], [BETA, BETA.replace(alpha=2)]
    chooser = Chooser.of("auto")
    plans = [chooser.only(tree is trees[0]).choose(Task(tree, BETA)) for tree in trees]
    joint = JointLikelihood(plans, [3, 2], chooser.limits, 1)
    truth = np.log([[float(naive.p0(t, naive.RATES[m], 2)) for m in ("beta:3/2", "kingman")] for t in trees])
    assert joint.method == "mixed"
    assert joint.exact_part(models) == pytest.approx(3 * truth[0], abs=1e-11)
    assert joint.refine(models, 0.02)
    logs, errors = joint.sampled_part(models)
    assert (abs(logs - 2 * truth[1]) < 4 * errors).all()
    assert joint.sampled_estimates(models) == pytest.approx(logs)
    assert joint.contrast_errors(models, np.eye(2)) == pytest.approx(errors, rel=0.05)


def test_an_outgroup_limits_the_sum_to_its_roots():
    tree = gt.UnrootedGenetree(parse_paths("2 : 1 0 | 2 : 2 0 | 1 : 4 3 0"), frozenset({1, 2, 4}))
    expected = sum(naive.p0(rooted, naive.RATES["beta:3/2"], 2) for rooted in tree.rootings())
    chooser = Chooser()
    (value,) = chooser.choose(Task(tree, BETA)).prepare(chooser.limits, 0).log_likelihoods([BETA])
    assert value.estimate == pytest.approx(math.log(expected), abs=1e-12)
