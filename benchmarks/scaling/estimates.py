"""Estimates by importance sampling."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import exactgt as gt
from benchmarks.scaling import Forecast, Job, simulated_file
from exactgt.coalescent.model import Model
from exactgt.engines import Task, engine_named
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.sources import HistorySource
from exactgt.runtime.limits import Limits


def _ages(n: int) -> str:
    return ",".join(f"{n // 5}@{0.2 * each:.1f}" for each in range(5))


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    for case, n, model, theta, loci in (
        (f"{200 * scale:,} sequences", 200 * scale, "kingman", 20, 1),
        (f"{100 * scale:,} sequences, star-like", 100 * scale, "beta:1.3", 10, 1),
        (f"theta = {50 * scale}", 50, "beta:1.5", 50 * scale, 1),
        (f"{50 * scale} sequences", 50 * scale, "kingman+growth:10", 40, 1),
        (f"{10 * scale} loci", 20, "beta:1.5", 4, 10 * scale),
    ):
        files = [str(simulated_file(folder, n, model, theta, seed + locus)) for locus in range(loci)]
        yield Job(
            f"`estimate` to 0.05, {model}, {case}",
            ["estimate", *files, "--model", model, "--theta", theta, "--target-se", 0.05, "--seed", seed],
            f"exactgt.estimate(map(exactgt.read, {files}), {model!r}, theta={theta}, target_se=0.05, "
            f"random_seed={seed})",
        )


def _to_a_target(case: str, tree: AnyGenetree, model: Model, target_se: float, seed: int) -> Forecast:
    plan = engine_named("clock").plan(Task(tree, model, target_se=target_se))
    assert plan
    call = partial(gt.estimate, tree, model, target_se=target_se, random_seed=seed)
    return Forecast(f"{case}, {model.name}, to {target_se}", plan.seconds, call)


def forecasts(seed: int) -> Iterator[Forecast]:
    for n, text, theta, target_se in (
        (30, "kingman", 5, 0.0005),
        (3000, "kingman", 30, 0.05),
        (100, "kingman", 1000, 0.005),
        (100, "beta:1.7", 10, 0.003),
        (300, "beta:1.1", 10, 0.01),
        (1000, "beta:1.4", 10, 0.05),
        (2000, "beta:1.05", 2, 0.1),
        (30, "dirac:0.5", 8, 0.005),
        (150, "dirac:0.2", 10, 0.05),
        (300, "kingman+growth:30", 100, 0.01),
        (100, "beta:1.5+growth:3", 20, 0.005),
    ):
        model = Model.of(text, theta=theta)
        tree = gt.simulate.genetrees(n, model, random_seed=seed)[0]
        yield _to_a_target(f"n = {n:,}, {tree.sites:,} sites", tree, model, target_se, seed)
    model = Model.of("beta:1.5", theta=30)
    tree = gt.simulate.genetrees(200, model, random_seed=seed)[0]
    yield _to_a_target("n = 200, unrooted", tree.unrooted(), model, 0.02, seed)
    ladder = gt.Genetree.from_paths([range(depth, -1, -1) for depth in range(300)])
    yield _to_a_target("a ladder of 300", ladder, model, 0.01, seed)
    for n, text, target_se in ((50, "kingman", 0.003), (100, "beta:1.5", 0.02), (400, "kingman", 0.03)):
        model = Model.of(text, theta=8)
        tree = gt.simulate.genetrees(model=model, ages=_ages(n), random_seed=seed)[0]
        yield _to_a_target(f"n = {n}, dated", tree, model, target_se, seed)
    # The weights of the Markov samplers degenerate, so they are forecast for a given number of histories.
    for method in ("griffiths-tavare", "stephens-donnelly"):
        for n, text, theta, samples in ((30, "kingman", 5, 1_000_000), (1000, "beta:1.5", 30, 10_000)):
            model = Model.of(text, theta=theta)
            tree = gt.simulate.genetrees(n, model, random_seed=seed)[0]
            work = HistorySource(
                tree, model, method, np.random.SeedSequence(seed), Goal(Limits())
            ).proposal.work
            call = partial(gt.estimate, tree, model, method=method, samples=samples, random_seed=seed)
            yield Forecast(f"{samples:,} histories of {method}, n = {n:,}", samples * work.seconds, call)
