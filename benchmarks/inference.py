"""Surfaces and fits. The paper drew 10⁷ histories at each point of a surface; no public program fits a Λ."""

import csv
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import exactgt as gt
from benchmarks.harness import EXACTGT, Measurement, Run, run_command, run_program, time_call, tree_file

PAPER_TREES = ("n100_a", "n100_b", "n100_c", "n100_d")
GRID = "--alpha", "1:2:25", "--rate", "0.5:3.5:25"


def _once(*arguments: Any) -> Run:
    return run_program(EXACTGT, *arguments)


def _surfaces(folder: Path) -> Iterator[Measurement]:
    for name in PAPER_TREES:
        run = _once("surface", tree_file(name), *GRID, "--seed", 1, "--output", folder / "surface.csv")
        rows = list(csv.DictReader((folder / "surface.csv").read_text().splitlines()))
        logs, errors = np.array(
            [[float(row["log_likelihood"]), float(row["standard_error"])] for row in rows]
        ).T
        exact = sum(row["method"] == "exact" for row in rows)
        yield Measurement(
            f"surface, 25 × 25, `{name}`", run.seconds, target=60, beside=f"{exact} points exact"
        )
        worst = np.nan_to_num(errors, nan=np.inf)[logs > logs.max() - 10].max()
        yield Measurement("its largest standard error within 10 of the top", worst, "", 0.05)


def _beta_fits(name: str, *sample: Any) -> Iterator[Measurement]:
    runs = [_once("fit", *sample, "--model", "beta", "--json", "--seed", seed) for seed in (1, 2, 3)]
    alphas = [json.loads(run.output)["alpha"] for run in runs]
    yield Measurement(f"Beta fit, `{name}`, slowest of 3 seeds", max(run.seconds for run in runs), target=30)
    yield Measurement("the range of its α", np.ptp(alphas), "", 0.02, beside=f"α = {np.mean(alphas):.3f}")


def _many_loci(folder: Path, theta: float, *options: str) -> Measurement:
    trees = gt.simulate.genetrees(15, gt.Beta(1.5), theta=theta, num_replicates=100, random_seed=1)
    files = [folder / f"{index}.tree" for index in range(len(trees))]
    for tree, file in zip(trees, files, strict=True):
        gt.write(tree, file)
    run = _once("fit", *files, *options, "--model", "beta", "--json", "--seed", 1)
    case = f"Beta fit, 100 loci of n = 15, θ = {theta}" + ", unrooted" * bool(options)
    return Measurement(case, run.seconds, target=20, beside=json.loads(run.output)["method"])


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    _once("fit", tree_file("eight_alleles"), "--model", "beta", "--method", "monte-carlo")  # Compiles.
    _once("surface", tree_file("nuu_chah_nulth"), "--alpha", "1,2", "--rate", 1)
    yield Measurement(
        "Kingman fit, `nuu_chah_nulth`", run_command("fit", tree_file("nuu_chah_nulth")).seconds, target=4
    )
    with tempfile.TemporaryDirectory() as name:
        yield from _surfaces(Path(name))
        yield _many_loci(Path(name), 4)
        yield _many_loci(Path(name), 10, "--unrooted")
    yield from _beta_fits("n100_a", tree_file("n100_a"))
    if data := os.environ.get("EXACTGT_TEST_DATA"):
        alignment = Path(data, "samples", "tb_Roetzer2013.fasta")
        yield from _beta_fits(alignment.stem, alignment, "--ancestor", "node73")
    small = gt.read(tree_file("eight_alleles"))
    yield Measurement("`fit`, Beta, `eight_alleles`", time_call(lambda: gt.fit(small, gt.Beta)))
    seconds = time_call(lambda: gt.fit(small, gt.Beta, bootstrap=50, random_seed=1), repeats=1)
    yield Measurement("the same, with 50 bootstrap replicates", seconds)
    seconds = time_call(lambda: gt.surface(small, alpha=GRID[1], rate=GRID[3]))
    yield Measurement("`surface`, 25 × 25, `eight_alleles`", seconds)
