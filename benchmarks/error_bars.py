"""A search for false error bars, on seeded trees whose exact values are known.

``python -m benchmarks.error_bars FIRST LAST`` runs some of the cases alone, and prints the worst.
"""

import math
import random
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement
from exactgt.coalescent.model import Model
from exactgt.engines import Chooser, Task
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.pool import HistoryPool
from tests.support import random_tree

TREES = 1000
# A tenth of the probability, if it were missed, would be seven of these standard errors.
_TARGET_SE = 0.015
# A goal this rough gets less tuning and fewer histories.
_ROUGH_SE = 0.3
_EXACT_SECONDS = 0.05


class Trial(NamedTuple):
    seed: int
    z: float
    """It is NaN if the estimate was not reliable."""
    seconds: float


def _lopsided_tree(generator: random.Random) -> gt.Genetree:
    """A few types with edges of very different lengths, some of them nested."""
    paths, counts, used = [(0,)], [generator.choice([0, 0, 1, 3, 12])], 0
    for _ in range(generator.choice([2, 2, 2, 3, 3, 4, 6])):
        length = generator.choice([1, 1, 2, 3, 5, 10, 20, 30, 50])
        above = generator.choice(paths) if len(paths) > 2 and generator.random() < 0.4 else (0,)
        paths.append((*range(used + length, used, -1), *above))
        counts.append(generator.choice([1, 1, 2, 2, 3, 4, 6, 10, 18, 30]))
        used += length
    return gt.Genetree.from_paths(
        *zip(*(pair for pair in zip(paths, counts, strict=True) if pair[1]), strict=True)
    )


def _measure(generator: random.Random) -> Any:
    """Two thirds have large mergers."""
    psi, power = (
        generator.choice([0.3, 0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99, 0.99]),
        generator.choice([5, 30]),
    )
    weight = generator.choice([0.01, 0.1, 1, 10])
    return generator.choice(
        [
            *[f"dirac:{psi}"] * 5,
            *[f"eldon-wakeley:1,{weight},{psi}"] * 2,
            gt.Density(lambda x: (power + 1) * x**power),
            generator.choice([f"kingman+{weight}*star", f"durrett-schweinsberg:1,{weight}"]),
            *[f"beta:{generator.choice([0.05, 0.3, 0.7, 1.2, 1.6, 1.95])}"] * 2,
            generator.choice(["kingman", "dirac:0.05", "dirac:0.15"]),
        ]
    )


def case(seed: int) -> tuple[AnyGenetree, Model]:
    """A tree with a cheap exact value, and a model that need not fit it."""
    generator = random.Random(seed)
    while True:
        model = Model.of(_measure(generator), theta=round(math.exp(generator.uniform(-1, 4.2)), 2))
        n, shape, tree_seed = generator.randint(6, 40), generator.random(), generator.randrange(10**6)
        if shape < 0.6:
            tree = _lopsided_tree(generator)
        elif shape < 0.8:
            tree = random_tree(tree_seed, n, generator.randint(1, 14))
        else:
            source = generator.choice(["kingman", "beta:1.2", "dirac:0.7"])
            (tree,) = gt.simulate.genetrees(n, source, theta=generator.uniform(1, 6), random_seed=tree_seed)
        if generator.random() < 0.1:
            model = Model.of(model, growth=generator.choice([0.3, 3, 30]))
        sample = tree.unrooted() if generator.random() < 0.3 else tree
        if tree.n > 2 and tree.sites and Chooser().quote(Task(sample, model)).seconds < _EXACT_SECONDS:
            return sample, model


def _far_model(model: Model, generator: random.Random) -> Model:
    """The same family with other parameters, or sometimes a Beta coalescent."""
    model = model.replace(theta=float(model.theta) * math.exp(generator.uniform(-2, 2)))
    if generator.random() < 0.3:
        return Model.of(f"beta:{generator.choice([0.5, 1, 1.5, 1.9])}", theta=model.theta, sizes=model.sizes)
    shapes = {"alpha": generator.uniform(0.1, 1.99), "psi": generator.uniform(0.05, 0.99)}
    changed = {
        name: value for name, value in shapes.items() if name in model.ranges and generator.random() < 0.5
    }
    return model.replace(**changed)


def trial(seed: int, *, far: bool = False, target_se: float = _TARGET_SE) -> Trial:
    """One estimate, or with ``far`` a pool's estimate from a distant driving value."""
    tree, model = case(seed)
    exact, started = gt.likelihood(tree, model).log_likelihood, time.process_time()
    if far:
        pool = HistoryPool(tree, random_seed=seed)
        pool.add(_far_model(model, random.Random(-seed)), samples=2000)
        result: Any = pool.evaluate(model)
    else:
        result = gt.estimate(tree, model, target_se=target_se, random_seed=seed)
    z = (result.log_likelihood - exact) / result.standard_error if result.reliable else math.nan
    return Trial(seed, z, time.process_time() - started)


def _measurements(name: str, trials: Iterable[Trial], least_reliable: float | None) -> Iterator[Measurement]:
    seeds, scores, seconds = np.transpose(list(trials))
    reliable, name = np.isfinite(scores), f"{len(seeds):,} {name}"
    worst = np.nanargmax(abs(scores))
    yield Measurement(f"{name}: largest |z|", abs(scores[worst]), "", 4.5, beside=f"seed {seeds[worst]:.0f}")
    yield Measurement(
        f"{name}: sd of z", np.nanstd(scores), "", 1.15, beside=f"mean {np.nanmean(scores):.3f}"
    )
    yield Measurement(f"{name}: reliable", 100 * reliable.mean(), "%", least_reliable, at_least=True)
    beside = f"seed {seeds[seconds.argmax()]:.0f}; {seconds.sum():.0f} s in all"
    yield Measurement(f"{name}: longest CPU time", seconds.max(), beside=beside)


def cases(peers: dict[str, Path], seeds: range = range(TREES)) -> Iterator[Measurement]:
    yield from _measurements("trees with exact values", map(trial, seeds), 90)
    yield from _measurements("far driving values", (trial(seed, far=True) for seed in seeds[::2]), None)
    yield from _measurements("rough goals", (trial(seed, target_se=_ROUGH_SE) for seed in seeds[1::2]), None)


if __name__ == "__main__":
    for measurement in cases({}, range(*map(int, sys.argv[1:3]))):
        print(measurement)
