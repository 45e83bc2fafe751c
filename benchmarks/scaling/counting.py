"""``alleles``, ``blocks`` and ``simulate``."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import exactgt as gt
from benchmarks.scaling import Forecast, Job, longest_forecast
from exactgt.cli import options, simulate

BETA = "beta:1.5"
MATRIX = [[0, 0.75, 0.25], [0.5, 0.25, 0.25], [0.1, 0.9, 0]]


def _job(case: str, command: list[Any], python: str, **keywords: Any) -> Job:
    """The keywords become options of the command, and fill the braces in the Python."""
    flags = [part for name, value in keywords.items() for part in (f"--{name}", value)]
    spelled = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
    return Job(case, [*command, *flags], python.format(spelled))


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    theta = round(np.random.default_rng(seed).uniform(2, 6), 1)
    beta = {"model": BETA, "theta": theta}
    for name, n, keywords in (
        ("Beta", 200 * scale, {}),
        ("Beta with growth", 80 * scale, {"growth": 5}),
        ("Beta, mp", 20 * scale, {"arithmetic": "mp"}),
        ("Beta, fractions", 10 * scale, {"arithmetic": "rational"}),
    ):
        python = f"exactgt.BlockCounting({n}, {{}}).branch_lengths()"
        command = ["blocks", "--size", n, "--spectrum"]
        yield _job(f"`blocks --spectrum`, {name}, n = {n:,}", command, python, model=BETA, **keywords)
    n = 1000 * scale
    python = f"exactgt.BlockCounting({n}, {{}}).mean_tmrca()"
    yield _job(f"`blocks`, Beta, n = {n:,}", ["blocks", "--size", n], python, model=BETA)
    n = 30 * scale
    python = f"exactgt.BlockCounting({n}, {{}}).segregating_sites(100, theta={theta})"
    command = ["blocks", "--size", n, "--max-sites", 100, "--theta", theta]
    yield _job(f"`blocks --max-sites 100`, growth, n = {n}", command, python, growth=5)

    for name, n, keywords in (
        ("Beta", 150 * scale, beta),
        ("growth", 50 * scale, {"theta": theta, "growth": 5}),
    ):
        python = f"exactgt.allele_number_distribution({n}, {{}})"
        yield _job(
            f"the number of alleles, {name}, n = {n:,}",
            ["alleles", "--number-of-alleles", n],
            python,
            **keywords,
        )
    for name, common, keywords in (
        ("Beta", 200, {}),
        ("Beta with growth", 30, {"growth": 5}),
        ("Beta, fractions", 8, {"arithmetic": "rational"}),
    ):
        counts = [common * scale, 3, 2, 1, 1]
        python = f"exactgt.allele_likelihood({counts}, {{}})"
        yield _job(
            f"`alleles`, {name}, n = {sum(counts):,}", ["alleles", *counts], python, **beta, **keywords
        )
    counts = [count * scale for count in (20, 10, 5, 2)] + [3, 2, 1, 1]
    python = f"exactgt.allele_estimate({counts}, {{}}, random_seed={seed})"
    command = ["alleles", *counts, "--method", "monte-carlo", "--seed", seed]
    yield _job(f"`alleles`, sampled, Beta, n = {sum(counts)}", command, python, **beta)

    for format, function, n, count, keywords in (
        ("tree", "genetrees", 100, 2000 * scale, {}),
        ("ms", "genetrees", 100, 1000 * scale, {"growth": 5}),
        ("fasta", "genetrees", 1000 * scale, 20, {}),
        ("alleles", "alleles", 100, 20_000 * scale, {}),
        ("genealogy", "genealogies", 5000 * scale, 5, {"growth": 5}),
    ):
        drawn = f"exactgt.simulate.{function}({n}, {{}}, num_replicates={count}, random_seed={seed})"
        python = f"for replicate in {drawn}: pass"
        command = ["simulate", "--size", n, "--replicates", count, "--format", format, "--seed", seed]
        yield _job(f"`simulate`, {count:,} samples of {n:,} as {format}", command, python, **beta, **keywords)


def _written(format: str, size: int | None, replicates: int, theta: float, ages: str | None = None) -> None:
    settings = (
        options.ModelOptions(theta=str(theta), model=BETA),
        options.SizeHistoryOptions(),
        options.LimitOptions(),
    )
    shared: dict[str, Any] = dict(zip(("parameters", "sizes", "limits"), settings, strict=True))
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        simulate.command(size=size, ages=ages, replicates=replicates, seed=1, format=format, **shared)


def forecasts(seed: int) -> Iterator[Forecast]:
    theta = round(np.random.default_rng(seed).uniform(2, 6), 1)
    one, numbers, blocks = (
        partial(gt.allele_likelihood, model=BETA, theta=theta),
        partial(gt.allele_number_distribution, theta=theta),
        gt.BlockCounting,
    )
    for case, call in {
        "mean times, n = 9,000": lambda: blocks(9000, "dirac:0.2").mean_tmrca(),
        "spectrum with growth, n = 900": lambda: blocks(900, BETA, growth=2).branch_lengths(),
        "sites with growth, n = 250": lambda: blocks(250, growth=2).segregating_sites(120, theta=theta),
        "number of alleles, n = 1,800": partial(numbers, 1800, BETA),
        "number of alleles with growth, n = 180": partial(numbers, 180, BETA, growth=2),
        "12 alleles of 104": partial(one, [30, 20, 14, 10, 8, 6, 5, 4, 3, 2, 1, 1]),
        "alleles with growth": partial(one, [35, 12, 7, 4, 3, 2, 1, 1], growth=2),
        "alleles in fractions": partial(one, [18, 9, 5, 4, 2, 1, 1], arithmetic="rational"),
        "three alleles of 250": partial(one, [120, 80, 50], matrix=MATRIX),
        "3,000 runs of the allele sampler": partial(
            gt.allele_estimate, [70, 40, 20, 9, 3, 1, 1], BETA, theta=theta, samples=3000, random_seed=seed
        ),
        "200,000 genetrees": partial(gt.simulate.genetrees, 200, BETA, theta=theta, num_replicates=200_000),
        "simulate as tree": partial(_written, "tree", 300, 5000, theta),
        "simulate as tree, with ages": partial(_written, "tree", None, 3000, theta, "20@0,20@0.5"),
        "simulate as ms": partial(_written, "ms", 2000, 300, theta),
        "simulate as genealogy": partial(_written, "genealogy", 50, 10_000, theta),
        "simulate as alleles": partial(_written, "alleles", 20, 400_000, theta),
    }.items():
        yield Forecast(case, longest_forecast(call), call)
