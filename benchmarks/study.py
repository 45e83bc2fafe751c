"""A simulation study of the bias of fits and of the coverage of their 95% intervals.

``python -m benchmarks study`` runs a short one. ``python -m benchmarks.study N [CHECKPOINT]`` has N datasets
a design, and can be resumed or extended.
"""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement
from exactgt.jobs import Job, local_processes
from exactgt.runtime.threads import thread_count

REPLICATES = 100


class Design(NamedTuple):
    family: str
    truth: str
    theta: float
    n: int
    loci: int

    def __str__(self) -> str:
        return f"{self.truth}, θ = {self.theta}, {self.loci} × {self.n} sequences"


DESIGNS = (
    Design("kingman", "kingman", 3, 25, 1),
    Design("beta", "beta:1.5", 2, 20, 1),
    Design("beta", "beta:1.5", 2, 10, 20),
    Design("kingman+growth", "kingman+growth:10", 20, 30, 1),
    Design("beta+growth", "beta:1.5+growth:10", 20, 30, 1),
)


def replicated(
    name: str, designs: Mapping[str, Callable[[int], Any]], replicates: int, checkpoint: str | None
) -> dict[str, list[Any]]:
    """Each design's results for the seeds from 0. The designs take turns, so a stopped study is balanced."""
    tasks = {
        f"{key} {seed}": partial(run, seed) for seed in range(replicates) for key, run in designs.items()
    }
    with (
        local_processes(thread_count()) if thread_count() > 1 else nullcontext() as workers,
        Job(name, {}, executor=workers, checkpoint=checkpoint) as job,
    ):
        results = job.run(tasks, name)
    return {key: [results[f"{key} {seed}"] for seed in range(replicates)] for key in designs}


def run_from_the_command_line(study: Callable[..., Iterator[Measurement]], replicates: int) -> None:
    for row in study(int(sys.argv[1]) if sys.argv[1:] else replicates, *sys.argv[2:3]):
        print(f"{row.case}: {row.value:.3g}{row.unit} ({row.beside})", flush=True)


def _fitted(design: Design, seed: int) -> dict[str, tuple[float | None, float, float]]:
    options = {"theta": design.theta, "num_replicates": design.loci, "random_seed": seed}
    trees = gt.simulate.genetrees(design.n, design.truth, **options)
    # Kingman's coalescent at a constant size is the quickest null, and the test plays no part here.
    null = None if design.family == "kingman" else "kingman"
    estimates = gt.fit(trees, design.family, null=null, target_se=0.05, random_seed=seed).estimates
    return {name: (each.value, *each.interval) for name, each in estimates.items() if name != "rate"}


def study(replicates: int, checkpoint: str | None = None) -> Iterator[Measurement]:
    """Coverage must come within three standard errors of 95%.

    Under growth a few estimates are vast, so the bias is that of the median. A sample with no sites estimates
    nothing but θ.
    """
    floor = round(95 - 300 * math.sqrt(0.95 * 0.05 / replicates), 1)
    results = replicated(
        "study", {str(each): partial(_fitted, each) for each in DESIGNS}, replicates, checkpoint
    )
    for design, fits in zip(DESIGNS, results.values(), strict=True):
        for name in fits[0]:
            truth = float(gt.Model.of(design.truth, theta=design.theta).values[name])
            values, lows, highs = np.array([fit[name] for fit in fits], float).T
            low, median, high = np.nanquantile(values, (0.25, 0.5, 0.75))
            beside = f"mean {np.nanmean(values):.3g}; quartiles {low:.3g} and {high:.3g}"
            yield Measurement(f"{design}: median estimate of {name}", median, "", beside=beside)
            coverage = 100 * np.mean((lows <= truth) & (truth <= highs))
            beside = f"{replicates} datasets, {np.isinf(highs).sum()} intervals open"
            yield Measurement(f"coverage of {name}", coverage, "%", floor, True, beside)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    return study(REPLICATES)


if __name__ == "__main__":
    run_from_the_command_line(study, REPLICATES)
