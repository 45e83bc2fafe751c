"""Sampling and fitting dated samples. The real ones need the folder that ``EXACTGT_TEST_DATA`` names."""

import csv
import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, Measurement, run_command, tree_file

# TreeTime 0.12.1 on the same influenza sample.
TREETIME = {"clock_rate": 2.70e-3, "ancestor_date": 1997.1}


def _timed(*arguments: Any, repeats: int = 2) -> tuple[float, str, dict[str, Any]]:
    run = run_command(*arguments, "--seed", 1, "--json", repeats=repeats)
    return run.seconds, f"{run.cpu_seconds:.1f} s of CPU", json.loads(run.output[run.output.index("{") :])


def _reference_rows() -> Iterator[Measurement]:
    for row in csv.DictReader((ROOT / "benchmarks" / "trees" / "dated.csv").read_text().splitlines()):
        name, options = (
            row["file"].removesuffix(".tree"),
            [f"--{key}={row[key]}" for key in ("model", "rate", "growth")],
        )
        seconds, cpu, record = _timed(
            "estimate", tree_file(name), *options, "--target-se=0.02", "--convention=labelled"
        )
        miss = record["log_likelihood"] - float(row["log_likelihood"])
        case, error = (
            f"`{name}`, {row['model']}",
            math.hypot(record["standard_error"], float(row["standard_error"])),
        )
        yield Measurement(f"{case}, standard error 0.02", seconds, target=5, beside=cpu)
        yield Measurement(f"{case}, distance from the reference", abs(miss) / error, "errors", target=3)


def _real_samples(folder: Path) -> Iterator[Measurement]:
    seconds, cpu, fit = _timed(
        "fit", folder / "h3n2_na_20.fasta", "--metadata", folder / "h3n2_na_20.metadata.csv"
    )
    yield Measurement("`fit`, `h3n2_na_20`", seconds, target=10, beside=f"{cpu}; reliable: {fit['reliable']}")
    for name, theirs in TREETIME.items():
        (low, high), ours = fit["intervals"][name], fit[name]
        share = abs(theirs - ours) / (high - ours if theirs > ours else ours - low)
        beside = f"{ours:.5g} ({low:.5g} to {high:.5g}) against {theirs}"
        yield Measurement(
            f"{name}, distance from TreeTime", share, "of the interval", target=1, beside=beside
        )
    files = folder / "tb_lee2015_sites.fasta", "--metadata", folder / "tb_lee2015.metadata.tsv"
    seconds, cpu, comparison = _timed("compare", *files, repeats=1)
    beside = f"{cpu}; {sum(each['reliable'] for each in comparison['fits'])} of 4 fits are reliable"
    yield Measurement("`compare`, `tb_lee2015_sites`", seconds, target=180, beside=beside)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    yield from _reference_rows()
    if folder := os.environ.get("EXACTGT_TEST_DATA"):
        yield from _real_samples(Path(folder) / "samples")
