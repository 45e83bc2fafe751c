"""Exact likelihoods in every engine and arithmetic."""

import math
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import sympy

import exactgt as gt
from benchmarks.scaling import Forecast, Job, simulated_file

ROOT_TWO = sympy.sqrt(2)
# A tree is drawn until its forecast lies between these.
SECONDS = 1, 3
# (case, model, fewest and most sequences, least and most θ, keywords)
SHAPES: list[tuple[str, Any, tuple[int, int], tuple[float, float], dict[str, Any]]] = [
    ("product table", "beta:1.5", (20, 150), (2, 20), {}),
    ("product table, a point mass", "dirac:0.3", (20, 100), (2, 20), {}),
    ("long edges", "beta:1.3", (10, 25), (30, 100), {}),
    ("Kingman", "kingman", (30, 300), (3, 20), {}),
    ("Kingman, large", "kingman", (500, 3000), (1, 4), {}),
    ("Bolthausen–Sznitman", "beta:1", (50, 400), (2, 100), {}),
    ("growth", "beta:1.5+growth:10", (20, 100), (3, 30), {}),
    ("Kingman, growth", "kingman+growth:30", (20, 100), (10, 60), {}),
    ("Kingman, epochs", "kingman+epochs:0.1:0.2,0.3:2", (20, 100), (2, 20), {}),
    ("dated", "beta:1.5", (8, 30), (1, 8), {"ages": (0, 0.3, 1)}),
    ("fractions", "beta:1.5", (15, 60), (1, 10), {"arithmetic": "rational"}),
    ("Kingman, fractions", "kingman", (20, 200), (2, 15), {"arithmetic": "rational"}),
    ("50 digits", gt.Beta(ROOT_TWO), (10, 100), (1, 10), {"arithmetic": "mp", "digits": 50}),
    ("20 digits, growth", "kingman+growth:2", (5, 25), (1, 8), {"arithmetic": "mp", "digits": 20}),
    ("symbolic θ", "beta:1.5", (8, 30), (1, 8), {"arithmetic": "symbolic"}),
]


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    """States multiply with the haplotypes, so each case grows only in a way that its engine can follow."""

    def job(case: str, files: list[Path], **options: Any) -> Job:
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        trees = f"[exactgt.read(file) for file in {list(map(str, files))}]"
        return Job(case, ["likelihood", *files, *flags], f"exactgt.likelihood({trees}, **{options})")

    n = 100 * scale
    yield job(f"Kingman, {n:,} sequences", [simulated_file(folder, n, "kingman", 1.5, seed)], theta=1.5)
    file = simulated_file(folder, 50, "kingman", 10 * scale, seed)
    yield job(f"Bolthausen–Sznitman, θ = {10 * scale}", [file], theta=10 * scale, model="beta:1")
    loci = [simulated_file(folder, 15, "beta:1.5", 2, 1000 * seed + locus) for locus in range(30 * scale)]
    yield job(f"{len(loci)} loci", loci, theta=2, model="beta:1.5")
    yield job(f"{len(loci)} loci, growth", loci, theta=2, model="beta:1.5", growth=3)
    for copies, options in (1000, {}), (300, {"growth": 3}), (100, {"arithmetic": "mp"}):
        (file := folder / f"common{copies}.tree").write_text(f"{copies * scale} : 0\n1 : 1 0\n1 : 2 0\n")
        case = ", ".join(
            [f"{copies * scale:,} copies of one haplotype", *(f"{k} {v}" for k, v in options.items())]
        )
        yield job(case, [file], theta=1, model="beta:1.5", **options)


def forecasts(seed: int) -> Iterator[Forecast]:
    generator = random.Random(seed)
    for case, model, sizes, thetas, options in SHAPES:
        keywords, seconds = {name: value for name, value in options.items() if name != "ages"}, 0.0
        while not SECONDS[0] < seconds < SECONDS[1]:
            n, theta = (math.exp(generator.uniform(*map(math.log, span))) for span in (sizes, thetas))
            n, theta = round(n), round(theta, 1)
            ages = generator.choices(options["ages"], k=n) if "ages" in options else None
            tree_seed = generator.getrandbits(30)
            tree = gt.simulate.genetrees(n, model, theta=theta, ages=ages, random_seed=tree_seed)[0]
            is_unrooted = generator.random() < 0.5
            sample = tree.unrooted() if is_unrooted else tree
            keywords["theta"] = None if options.get("arithmetic") == "symbolic" else theta
            seconds = gt.cost(sample, model, **keywords).seconds
        described = f"{case}: n = {n}, {tree.sites} sites{', unrooted' * is_unrooted}"
        yield Forecast(described, seconds, partial(gt.likelihood, sample, model, **keywords))
