"""How large a simulated sample the exact engines answer within a minute. It takes several minutes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement, run_command

MINUTE = 60
TREES = 41
SERIES = [
    ("kingman", 2, (100, 1000, 3000, 10_000, 30_000)),
    ("kingman", 5, (50, 100, 200, 500, 1000, 2000)),
    ("kingman", 10, (30, 50, 70, 100, 150)),
    ("beta:1.5", 2, (50, 100, 150, 200)),
    ("beta:1.5", 5, (30, 40, 50, 60, 70)),
]


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    """At each size, time the tree of median cost. A series ends at the first that is too slow."""
    for model, theta, sizes in SERIES:
        for size in sizes:
            trees = gt.simulate.genetrees(size, model, theta=theta, num_replicates=TREES, random_seed=size)
            tree = sorted(trees, key=lambda each: gt.cost(each, model).seconds)[TREES // 2]
            if gt.cost(tree, model).seconds > 2 * MINUTE:
                break
            with tempfile.TemporaryDirectory() as folder:
                gt.write(tree, file := Path(folder, "sample.tree"))
                run = run_command("likelihood", file, "--theta", theta, "--model", model, repeats=1)
            beside = f"{tree.sites} sites, {len(tree.types)} haplotypes, {run.gigabytes:.1f} GB"
            yield Measurement(f"`{model}`, θ = {theta}, n = {size:,}", run.seconds, beside=beside)
            if run.seconds > MINUTE:
                break
