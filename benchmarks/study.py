"""A simulation study of the bias of fits and of the coverage of their 95% intervals.

``python -m benchmarks study`` runs a short one, and ``python -m benchmarks.study N`` has N datasets a design.
"""

import math
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement
from exactgt.jobs import Job, local_processes
from exactgt.runtime.threads import thread_count

REPLICATES = 100


class Design(NamedTuple):
    family: str
    alpha: float
    theta: float
    n: int
    loci: int

    def __str__(self) -> str:
        model = "Kingman" if self.family == "kingman" else f"Beta({self.alpha})"
        return f"{model}, θ = {self.theta}, {self.loci} × {self.n} sequences"


DESIGNS = (Design("kingman", 2, 3, 25, 1), Design("beta", 1.5, 2, 20, 1), Design("beta", 1.5, 2, 10, 20))


def _fitted(design: Design, seed: int) -> dict[str, tuple[float | None, float, float]]:
    options = {"theta": design.theta, "num_replicates": design.loci, "random_seed": seed}
    trees = gt.simulate.genetrees(design.n, gt.Beta(design.alpha), **options)
    estimates = gt.fit(trees, design.family, random_seed=seed).estimates
    return {name: (each.value, *each.interval) for name, each in estimates.items() if name != "rate"}


def study(replicates: int) -> Iterator[Measurement]:
    """Coverage must come within three standard errors of 95%. A sample with no sites estimates no α."""
    floor = round(95 - 300 * math.sqrt(0.95 * 0.05 / replicates), 1)
    with local_processes(thread_count()) as workers, Job("study", {}, executor=workers) as job:
        for design in DESIGNS:
            tasks = {f"{design} {seed}": partial(_fitted, design, seed) for seed in range(replicates)}
            fits = list(job.run(tasks, str(design)).values())
            for name in fits[0]:
                truth = getattr(design, name)
                values, lows, highs = np.array([fit[name] for fit in fits], float).T
                misses = values[~np.isnan(values)] - truth
                error, root_mean_square = (
                    misses.std(ddof=1) / math.sqrt(len(misses)),
                    np.sqrt(np.mean(misses**2)),
                )
                beside = f"± {error:.2g}; root mean square error {root_mean_square:.2g}"
                yield Measurement(f"{design}: bias of {name}", misses.mean(), "", beside=beside)
                coverage = 100 * np.mean((lows <= truth) & (truth <= highs))
                yield Measurement(f"coverage of {name}", coverage, "%", floor, True, f"{replicates} datasets")


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    return study(REPLICATES)


if __name__ == "__main__":
    for row in study(int(sys.argv[1]) if sys.argv[1:] else REPLICATES):
        print(f"{row.case}: {row.value:.3g}{row.unit} ({row.beside})", flush=True)
