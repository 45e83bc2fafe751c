"""Fits, comparisons, surfaces and ancestries, with ten times the sequences and ten times the loci."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import exactgt as gt
from benchmarks.scaling import Forecast, Job, simulated_file
from exactgt.runtime.deadline import STOPWATCH


def jobs(folder: Path, scale: int, seed: int) -> Iterator[Job]:
    one = [str(simulated_file(folder, 20 * scale, "beta:1.4", 5, seed))]
    many = [str(simulated_file(folder, 12, "beta:1.5", 4, 1000 * seed + i)) for i in range(10 * scale)]
    grid = "--alpha 1.1:1.9:5 --theta 3:7:5", "alpha='1.1:1.9:5', theta='3:7:5'"
    for files, size in (one, f"{20 * scale} sequences"), (many, f"{len(many)} loci of 12"):
        for command, options, keywords in (
            ("fit", "--model beta", "'beta'"),
            ("surface", *grid),
            ("ancestry", "", "None"),
            *([("compare", "", "None")] if files is one else []),
        ):
            trees = f"[exactgt.read(file) for file in {files!r}]"
            yield Job(
                f"`{command} {options}`, {size}",
                [command, *files, *options.split(), "--seed", 1],
                f"exactgt.{command}({trees}, {keywords}, random_seed=1)",
            )


def forecasts(seed: int) -> Iterator[Forecast]:
    def sample(n: int | None, model: str, theta: float, loci: int = 1, **options: Any) -> list[gt.Genetree]:
        return list(
            gt.simulate.genetrees(n, model, theta=theta, num_replicates=loci, random_seed=seed, **options)
        )

    star, small = sample(300, "beta:1.2", 3), sample(40, "beta:1.5", 8)
    dated = sample(None, "kingman", 10, ages={0: 20, 0.3: 20, 0.8: 20})
    calls: dict[str, Callable[..., Any]] = {
        "Beta fit, a star of 300": partial(gt.fit, star, "beta"),
        "growth fit, 100 sequences": partial(gt.fit, sample(100, "kingman+growth:30", 40), growth="fit"),
        "Dirac fit, 40 sequences": partial(gt.fit, small, "dirac"),
        "Beta fit, 15 loci of 40": partial(gt.fit, sample(40, "beta:1.5", 8, 15), "beta"),
        "Beta fit with growth, 60 dated sequences": partial(gt.fit, dated, "beta+growth"),
        "20 bootstrap replicates": partial(gt.fit, small, "beta", bootstrap=20),
        "compare, 40 sequences": partial(gt.compare, small),
        "surface, 8 × 8": partial(gt.surface, sample(120, "beta:1.5", 8), alpha="1.1:1.9:8", theta="3:15:8"),
        "ancestry, Beta, a star of 300": partial(gt.ancestry, star, "beta"),
        "ancestry with growth, 40 sequences": partial(gt.ancestry, small, growth="fit"),
        "ancestry at a given θ, 3 loci of 60": partial(gt.ancestry, sample(60, "kingman", 20, 3), theta=20),
    }
    for case, call in calls.items():
        yield Forecast(case, _quoted_seconds(call), partial(call, random_seed=1))


def _quoted_seconds(call: Callable[..., Any]) -> float:
    """The figure in a refusal. The stopwatch is paused, so that the tiny limit cannot stop the planning."""
    STOPWATCH.pause()
    try:
        call(max_time=1e-3)
    except gt.TooLargeError as refusal:
        amount, unit = re.findall(r"needs? ([\d.]+) (s|min)", str(refusal))[0]
        return float(amount) * (60 if unit == "min" else 1)
    finally:
        STOPWATCH.resume()
    raise RuntimeError("the job was not refused")
