"""The clock sampler: its efficiency, reach and calibration.

The peers are Griffiths' programs: ``--peer is=PATH``, and ``--peer exponential=PATH`` for growth.
"""

import json
import math
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement, run_command, time_call, tree_file
from benchmarks.validation import THETA, griffiths_program
from exactgt.montecarlo.pool import HistoryPool
from tests.support import random_tree, reference_rows

FAMILIES = (
    "kingman",
    "beta:1.9",
    "beta:1.5",
    "beta:1",
    "beta:0.4",
    "dirac:0.2",
    "dirac:0.7",
    "star",
    "eldon-wakeley:1,2,0.5",
    "durrett-schweinsberg:1,3",
    "0.5*kingman+star",
)
N100 = {"n100_a": "beta:1.25", "n100_b": "beta:1.5", "n100_c": "beta:1.75", "n100_d": "kingman"}


def fan(shapes: list[tuple[int, int]], count: int = 1) -> gt.Genetree:
    """A root with this count, and a child for each pair of (mutations, count)."""
    counts, used = {(0,): count} if count else {}, 0
    for mutations, copies in shapes:
        counts[*range(used + 1, used + mutations + 1), 0] = copies
        used += mutations
    return gt.Genetree.from_paths(counts, counts.values())


def z_scores(cases: range) -> np.ndarray:
    """The default estimate's error over its standard error, on small trees under each family in turn."""
    scores = []
    for seed in cases:
        generator, model = random.Random(seed), FAMILIES[seed % len(FAMILIES)]
        tree = random_tree(seed, generator.randint(4, 14), generator.randint(1, 8))
        if model == "star":  # It can produce nothing but fans of single sequences.
            tree = fan([(generator.randint(1, 4), 1) for _ in range(generator.randint(2, 6))], 2)
        sample, theta = tree.unrooted() if seed % 2 else tree, math.exp(generator.uniform(-1.5, 3))
        result = gt.estimate(sample, model, theta=theta, random_seed=seed)
        error = result.log_likelihood - gt.likelihood(sample, model, theta=theta).log_likelihood
        scores.append(error / result.standard_error)
    return np.array(scores)


def _calibration() -> Iterator[Measurement]:
    scores = z_scores(range(440))
    name, mean, deviation = f"z-scores of {len(scores)} small cases", scores.mean(), scores.std(ddof=1)
    beside = (
        f"mean {mean:.3f}, sd {deviation:.3f}, largest {abs(scores).max():.1f}; targets are 3 standard errors"
    )
    yield Measurement(f"{name}: mean, from 0", abs(mean), "", round(3 / len(scores) ** 0.5, 2), beside=beside)
    yield Measurement(f"{name}: sd, from 1", abs(deviation - 1), "", round(3 / (2 * len(scores)) ** 0.5, 2))
    scores = []
    for seed, row in enumerate(row for row in reference_rows() if row["file"].endswith(".tree")):
        tree = gt.read(tree_file(Path(row["file"]).stem))
        result = gt.estimate(tree, row["model"], rate=row["rate"], random_seed=seed)
        error = math.hypot(result.standard_error, float(row["standard_error"]))
        scores.append((result.log_likelihood - float(row["log_likelihood"])) / error)
    yield Measurement(
        f"largest absolute z against {len(scores)} reference values", max(map(abs, scores)), "", 3.5
    )


def _efficiency(peers: dict[str, Path]) -> Iterator[Measurement]:
    tree, histories = gt.read(tree_file("nuu_chah_nulth")), 200_000
    gt.estimate(tree, theta=THETA)
    started = time.process_time()
    result = gt.estimate(tree, theta=THETA, samples=histories, random_seed=1)
    each, variance = 1e6 * (time.process_time() - started) / histories, histories * result.standard_error**2
    case = "relative variance × CPU time a history, nuu_chah_nulth, tuning included"
    yield Measurement(case, each * variance, "µs", 0.45, beside=f"{variance:.3f} × {each:.1f} µs")
    if "is" in peers:
        their_time, their_variance = griffiths_program(peers["is"])
        ratio = their_time * their_variance / (each * variance)
        beside = f"{their_variance:.0f} × {their_time:.1f} µs"
        yield Measurement("the same for Griffiths' program, over ours", ratio, "×", 15_000, True, beside)


def _efficiency_with_growth(peers: dict[str, Path]) -> Iterator[Measurement]:
    tree, histories, theta, growth = gt.read(tree_file("nuu_chah_nulth")), 200_000, 8, 3
    gt.estimate(tree, theta=theta, growth=growth)
    started = time.process_time()
    result = gt.estimate(tree, theta=theta, growth=growth, samples=histories, random_seed=1)
    each, variance = 1e6 * (time.process_time() - started) / histories, histories * result.standard_error**2
    beside = f"{variance:.3f} × {each:.1f} µs"
    yield Measurement(
        f"the same cost with theta {theta} and growth {growth}", each * variance, "µs", beside=beside
    )
    if "exponential" in peers:
        their_time, their_variance = griffiths_program(peers["exponential"], histories, theta, "-e", growth)
        ratio, beside = (
            their_time * their_variance / (each * variance),
            f"{their_variance:.0f} × {their_time:.1f} µs",
        )
        yield Measurement(
            "the same for Griffiths' program with growth, over ours", ratio, "×", 5000, True, beside
        )


def _command(
    case: str, path: Path, model: str, rate: float, error: float, limit: float
) -> Iterator[Measurement]:
    options = ("--model", model, "--rate", rate, "--target-se", error, "--seed", 1, "--json")
    run = run_command("estimate", path, *options, repeats=1)
    record = json.loads(run.output[run.output.index("{") :])
    reached = record["reliable"] and record["standard_error"] <= error
    beside = f"{record['log_likelihood']:.3f} ± {record['standard_error'] or math.nan:.3f}"
    case = f"estimate {case}, {model}"
    yield Measurement(
        f"{case}, to {error}", run.seconds if reached else math.inf, target=limit, beside=beside
    )
    if limit > 5:
        yield Measurement(f"{case}: memory", run.gigabytes, "GB", 4)


def _reach() -> Iterator[Measurement]:
    yield Measurement(
        "estimate eight_alleles", run_command("estimate", tree_file("eight_alleles"), "--theta", 2).seconds
    )
    for name, model in N100.items():
        yield from _command(name, tree_file(name), model, 2, 0.01, 5)
    yield from _command("n1000", tree_file("n1000"), "beta:1.5", 0.5, 0.05, 120)
    yield from _command("kingman_n1500", tree_file("kingman_n1500"), "kingman", 0.75, 0.05, 120)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wide.tree")
        path.write_text(str(fan([(1 + child % 6, 1 + child // 6) for child in range(30)], 5)))
        for model in ("kingman", "beta:1.5"):
            yield from _command("30 different children", path, model, 5, 0.05, 120)


def _growth_and_size() -> Iterator[Measurement]:
    for name, model in N100.items():
        for growth, rate in ((10, 8), (1000, 100)):
            yield from _command(name, tree_file(name), f"{model}+growth:{growth}", rate, 0.01, 3)
    with tempfile.TemporaryDirectory() as folder:
        for n, model, theta, limit in (
            (1000, "kingman", 50, 2),
            (500, "beta:1.5", 30, 4),
            (10_000, "kingman", 50, 60),
        ):
            path = Path(folder, f"{n}.tree")
            path.write_text(str(next(iter(gt.simulate.genetrees(n, model, theta=theta, random_seed=1)))))
            yield from _command(f"n = {n:,}, theta = {theta}", path, model, theta / 2, 0.05, limit)


def _python() -> Iterator[Measurement]:
    for size, sites in ((15, 8), (150, 60)):
        tree = random_tree(1, size, sites)
        seconds = time_call(lambda tree=tree: gt.estimate(tree, "beta:1.5", theta=4, random_seed=1))
        yield Measurement(f"gt.estimate, n = {size} with {sites} sites", seconds)
    pool = HistoryPool(gt.read(tree_file("n100_b")), random_seed=1)
    pool.add("beta:1.5", rate=2, samples=20_000)
    points = [(gt.Beta(alpha), rate) for alpha in np.linspace(1, 2, 25) for rate in np.linspace(0.5, 3.5, 25)]
    yield Measurement(
        "625 points from 20,000 stored histories", time_call(lambda: pool.evaluate_many(points), 1)
    )
    exact = gt.likelihood(tree := gt.read(tree_file("n1000")), "beta:1", rate=0.5).log_likelihood
    result = gt.estimate(tree, "beta:1", rate=0.5, target_se=0.05, random_seed=1)
    z = abs(result.log_likelihood - exact) / result.standard_error
    yield Measurement(
        "absolute z against the exact engine, n1000, beta:1", z, "", 3.5, beside=f"exact {exact:.3f}"
    )


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    yield from _efficiency(peers)
    yield from _efficiency_with_growth(peers)
    yield from _growth_and_size()
    yield from _reach()
    yield from _python()
    yield from _calibration()
