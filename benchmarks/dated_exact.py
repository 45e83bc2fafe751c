"""Exact likelihoods of samples taken at different times, and how far they reach."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import exactgt as gt
from benchmarks.harness import ROOT, Measurement, run_command, time_call

THETA, AGES, SAMPLES = 4, np.linspace(0, 1, 5), 21


def _samples(n: int) -> list[gt.Genetree]:
    """Kingman samples spread evenly over the ages, from the cheapest to the costliest."""
    drawn = gt.simulate.genetrees(ages=np.resize(AGES, n), theta=THETA, num_replicates=SAMPLES, random_seed=1)
    return sorted(drawn, key=lambda tree: gt.cost(tree, theta=THETA).seconds)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    tree = ROOT / "benchmarks" / "trees" / "dated_n14.tree"
    for options in ("--model", "kingman"), ("--model", "beta:1.5", "--growth", 1):
        seconds = run_command("likelihood", tree, "--rate", 2, *options).seconds
        yield Measurement(f"`dated_n14`, {' '.join(map(str, options[1:]))}", seconds, target=1)
    n = 10
    while statistics.median(gt.cost(each, theta=THETA).seconds for each in _samples(n + 2)) <= 60:
        n += 2
    middling = _samples(n)[SAMPLES // 2]
    cost, seconds = gt.cost(middling, theta=THETA), time_call(lambda: gt.likelihood(middling, theta=THETA), 1)
    beside = f"{middling.sites} sites took {seconds:.0f} s, forecast {cost.seconds:.0f} s"
    yield Measurement("the median sample within a minute, five ages, θ = 4", n, "sequences", beside=beside)
