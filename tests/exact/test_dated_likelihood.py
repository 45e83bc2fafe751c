"""Exact likelihoods of dated samples, against the forward equations, simulation and undated values."""

import math
import random
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy.linalg import expm

import exactgt as gt
from exactgt.engines import Chooser, Task
from exactgt.exact.dated.engine import DatedStates
from exactgt.exact.dated.states import count_states, list_layers
from exactgt.runtime.limits import Limits
from tests.simulate.test_simulate import FITS, MISFITS, p_value
from tests.support import named_tree, random_tree


def dated(tree, ages):
    rows = [path for path, count in zip(tree.paths, tree.multiplicities, strict=True) for _ in range(count)]
    return gt.Genetree.from_paths(rows, ages=ages)


def naive_labelled(tree, measure, r, epochs):
    """The chance of a set of lineages moves forwards by a matrix exponential between ages and epochs.

    A lineage is its path of mutations, and a state is the sorted paths of the sampled lineages.
    """
    rate, sequences = (
        cache(measure.merger_rate),
        [
            (age, path)
            for own, path in zip(tree.ages.by_type, tree.paths, strict=True)
            for age, count in own
            for _ in range(count)
        ],
    )

    def moves(state, later):
        for path, count in Counter(state).items():
            others = [other for other in state if other != path]
            for k in range(2, count + 1):
                yield math.comb(count, k) * rate(len(state), k), True, (*others, *[path] * (count - k + 1))
            if count == 1 and path != (0,) and not any(path[0] in other for other in others + later):
                yield r, False, (*others, path[1:])

    times, chances = sorted({*(age for age, _ in sequences), *epochs}), {(): 1.0}
    for start, end in zip(times, [*times[1:], times[-1] + 300], strict=True):
        new, later = (
            [path for age, path in sequences if age == start],
            [path for age, path in sequences if age > start],
        )
        states, speed = (
            [tuple(sorted((*state, *new))) for state in chances],
            1 / epochs.get(max((t for t in epochs if t <= start), default=None), 1),
        )
        entries = Counter()
        for row, state in enumerate(states):
            if state == ((0,),) and not later:
                continue
            merging = sum(math.comb(len(state), k) * rate(len(state), k) for k in range(2, len(state) + 1))
            entries[row, row] -= len(state) * r + speed * merging
            for weight, is_merger, earlier in moves(state, later):
                states += [] if (earlier := tuple(sorted(earlier))) in states else [earlier]
                entries[row, states.index(earlier)] += weight * (speed if is_merger else 1)
        generator = np.zeros((len(states), len(states)))
        generator[tuple(zip(*entries, strict=True)) or (0, 0)] = list(entries.values()) or 0
        chances = dict(
            zip(states, list(chances.values()) @ expm(generator * (end - start))[: len(chances)], strict=True)
        )
    return chances.get(((0,),), 0)


@pytest.mark.parametrize("seed", range(20))
def test_random_trees_against_the_forward_equations(seed):
    draw = random.Random(seed)
    n, model = (
        draw.randint(2, 7),
        gt.Model.of(["kingman", "beta:1.3", "dirac:0.7", "star"][seed % 4], rate=draw.choice([0.2, 2])),
    )
    tree = dated(
        random_tree(seed, n, draw.randint(0, 4)), [0.1, 0.5, *draw.choices([0.1, 0.2, 0.5, 1.3], k=n - 2)]
    )
    epochs = draw.choice([{}, {0.2: 0.1, 0.35: 3}, {0.05: 2, 1.3: 0.3, 1.7: 1.5}])
    found = gt.likelihood(tree, model, epochs=epochs or None, convention="labelled").probability
    assert found == pytest.approx(
        naive_labelled(tree, model.measure, float(model.rate), epochs), rel=1e-8, abs=1e-25
    )
    assert count_states(tree) == list_layers(tree, n)[-1].first + 1


@pytest.mark.parametrize(
    "name, options, expected",
    [
        ("dated_n8", {"rate": 1}, -23.851172542),
        ("dated_n8", {"model": "beta:1.5", "rate": 1, "growth": 2}, -34.817913694),
        ("dated_n14", {"rate": 2}, -22.785034261),
        ("dated_n14", {"model": "beta:1.5", "rate": 2, "growth": 1}, -21.331434495),
    ],
)
def test_reference_values(name, options, expected):
    assert gt.likelihood(named_tree(name), convention="labelled", **options).log_likelihood == pytest.approx(
        expected, abs=1e-8
    )


@pytest.mark.parametrize("options", [{"rate": 1}, {"model": "beta:1.5", "rate": "1e-60", "growth": 3}])
def test_nearly_equal_ages_give_the_undated_value_rooted_or_not(options):
    plain = random_tree(3, 7, 6)
    nearly = dated(plain, [0, 1e-11] * 3 + [0])
    for first, second in (plain, nearly), (plain.unrooted(), nearly.unrooted()):
        logs = [
            gt.likelihood(tree, convention="labelled", **options).log_likelihood for tree in (first, second)
        ]
        assert logs[0] == pytest.approx(logs[1], abs=1e-7)


def test_unordered_probabilities_are_the_frequencies_of_simulated_classes():
    options = {"model": "beta:1.4", "growth": 1}
    drawn = gt.simulate.genetrees(ages="2@0,2@0.4", rate=0.4, num_replicates=4000, random_seed=1, **options)
    seen = Counter(tree.canonical() if tree.sites <= 2 else None for tree in drawn)

    def fit(rate):
        return p_value(
            seen,
            {
                tree: gt.likelihood(tree, rate=rate, convention="unordered", **options).probability
                for tree in seen
                if tree
            },
        )

    assert fit(0.4) > FITS and fit(0.5) < MISFITS


def test_killing_gives_the_mean_age_of_the_ancestor():
    """With no site, the two lineages meet a time of mean 1/(1 + 2r) after the older one is sampled."""
    pair = gt.Genetree.from_paths([(0,), (0,)], ages=[0.2, 0.7])
    low, high = DatedStates(pair, Limits()).log_killed(gt.Model.of(rate=1), [-1e-5, 1e-5])
    assert (low - high) / 2e-5 == pytest.approx(0.7 + 1 / 3, rel=1e-7)


def test_what_is_out_of_reach_is_refused():
    (large,) = gt.simulate.genetrees(ages=np.linspace(0, 1, 200), theta=20, random_seed=1)
    with pytest.raises(gt.TooLargeError, match="estimate"):
        gt.likelihood(large, theta=20)
    with pytest.raises(gt.InputError, match="in floats"):
        gt.likelihood(named_tree("dated_n8"), theta=2, arithmetic="rational")
    with pytest.raises(gt.InputError, match="all but vanished"):
        gt.likelihood(named_tree("dated_n8"), theta=2, growth=1000)


def test_a_model_far_from_the_planned_one_is_refused_before_its_panels_are_laid():
    tree = gt.Genetree.from_paths([(1, 0), (0,)], [2, 1], ages=[0, 1])
    engine = Chooser().choose(Task(tree, gt.Model.of(theta=1))).prepare(Limits(memory=1e9), 0)
    with pytest.raises(gt.TooLargeError, match="panels of time"):
        engine.log_likelihoods([gt.Model.of(theta=1e9)])
