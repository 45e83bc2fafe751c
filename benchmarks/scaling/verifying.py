"""Reference tables, their check, and the verdicts on estimators and simulators."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import exactgt as gt
from benchmarks.scaling import Forecast, Job, longest_forecast, simulated_file

BETA = "beta:1.5"


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    yield from _tables(folder, scale, seed)
    yield from _verdicts(folder, scale, seed)


def _tables(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    thetas = np.random.default_rng(seed).uniform(0.5, 5, 5 * scale).round(4).tolist()
    options = ["--model", BETA, "--theta", ",".join(map(str, thetas))]
    tree = str(simulated_file(folder, 15, BETA, 3, seed))
    for kind, words, data, suffix in (
        ("genetrees", ["--size", 6, "--max-sites", 5], f"6, {BETA!r}, max_sites=5", "tex"),
        ("trees", [tree], f"exactgt.read({tree!r}), {BETA!r}", "csv"),
        ("spectra", ["--size", 500], f"500, {BETA!r}", "md"),
    ):
        case, file = f"`table {kind}`, {len(thetas)} values of θ, as .{suffix}", f"{folder / kind}.{suffix}"
        python = f"exactgt.tables.{kind}({data}, theta={thetas}).write({file!r})"
        yield Job(case, ["table", kind, *words, *options, "--output", file], python)
        yield Job("`table verify`, the same", ["table", "verify", file], f"exactgt.tables.verify({file!r})")


def _verdicts(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    tree, runs = str(simulated_file(folder, 10, BETA, 2, seed)), str(folder / "runs.csv")
    options, keywords = ["--model", BETA, "--theta", 2], f"{BETA!r}, theta=2"
    exact = gt.likelihood(gt.read(tree), BETA, theta=2).log_likelihood
    logs = np.random.default_rng(seed).normal(exact - 0.01**2 / 2, 0.01, 5000 * scale)
    Path(runs).write_text("".join(f"{log},0.01\n" for log in logs))
    yield Job(
        f"`validate --estimates`, {len(logs):,} runs",
        ["validate", tree, *options, "--estimates", runs],
        f"exactgt.validate(exactgt.read({tree!r}), {keywords}, estimates={runs!r})",
    )
    yield Job(
        f"`validate`, our three samplers, {10 * scale} runs",
        ["validate", tree, *options, "--replicates", 10 * scale, "--seed", seed],
        f"exactgt.validate(exactgt.read({tree!r}), {keywords}, num_replicates={10 * scale})",
    )
    spectra = np.random.default_rng(seed).poisson(2 / np.arange(1, 30), (2000 * scale, 29))
    np.savetxt(counts := str(folder / "spectra.csv"), spectra, "%d", ",")
    yield Job(
        f"`validate --quantity spectrum`, {len(spectra):,} spectra of 30 sequences",
        ["validate", "--quantity", "spectrum", "--size", 30, "--theta", 2, "--estimates", counts],
        f"exactgt.validate(30, theta=2, quantity='spectrum', estimates={counts!r})",
    )
    samples = gt.simulate.genetrees(8, BETA, theta=2, num_replicates=2000 * scale, random_seed=seed)
    gt.write(samples, file := str(folder / "replicates.ms"))
    yield Job(
        f"`validate --simulated`, {len(samples):,} replicates",
        ["validate", file, "--simulated", *options],
        f"exactgt.validate_simulator({file!r}, {keywords})",
    )


def forecasts(seed: int) -> Iterator[Forecast]:
    theta = round(np.random.default_rng(seed).uniform(1, 4), 1)
    genetrees, many = gt.tables.genetrees, [theta + step for step in range(100)]
    for case, make in {
        "n = 9, 7 sites": partial(genetrees, 9, BETA, max_sites=7, theta=theta),
        "n = 30, 4 sites, unrooted": partial(genetrees, 30, max_sites=4, theta=theta, rooted=False),
        "n = 7, 5 sites, 100 θ": partial(genetrees, 7, "dirac:0.3", max_sites=5, theta=many),
        "n = 8, 6 sites, growth": partial(genetrees, 8, max_sites=6, theta=theta, growth=[1, 10]),
        "n = 8, 6 sites, fractions": partial(
            genetrees, 8, BETA, max_sites=6, theta=theta, arithmetic="rational"
        ),
        "partitions of 25, 100 θ": partial(gt.tables.partitions, 25, BETA, theta=many),
        "g(n,m) up to n = 500": partial(gt.tables.green, range(2, 501), BETA),
    }.items():
        yield Forecast(f"table, {case}", longest_forecast(make), make)
