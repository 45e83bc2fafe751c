"""Fits and comparisons at real sample sizes. Most need the folder that ``EXACTGT_TEST_DATA`` names."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import EXACTGT, ROOT, Measurement, Run, run_program, tree_file

ANCESTORS = {
    "tb_Bainomugisa2018.fasta.gz": "node132",
    "tb_Eldholm2015.fasta.gz": "node350",
    "tb_Lee2015_2012_cladeA.fasta": "node77",
    "tb_Roetzer2013.fasta": "node73",
    "tb_Stucki2016.fasta.gz": "node233",
}
ROETZER = "tb_Roetzer2013.fasta"
# The known maxima on that sample.
MAXIMA = {"kingman": -99.35, "kingman+growth": -90.05, "beta": -84.25}


class Case(NamedTuple):
    file: str
    options: str
    seconds: float
    gigabytes: float | None = None


BETA = "--model beta"
BOTH_TREES = (
    Case("trematode_230.fasta.gz", BETA, 5),
    Case("tb_Bainomugisa2018.fasta.gz", BETA, 5),
    Case("crab_coi_413.fasta.gz", BETA, 20, 1.5),
    Case("tb_Eldholm2015.fasta.gz", BETA, 20, 1.5),
    Case("goby_605.fasta.gz", BETA, 40, 2),
    Case("tb_Stucki2016.fasta.gz", BETA, 120),
)
"""These break infinite sites, so each is fitted on its inferred genetree and again with conflicts dropped."""
CASES = (
    Case("far_reference_1100.fasta", BETA, 3),
    Case("large_star.tree", BETA, 20),
    Case(ROETZER, f"{BETA} --plot fit.png", 4),
    Case(ROETZER, "--growth fit", 8),
    Case(ROETZER, f"{BETA} --growth fit", 20),
    Case("tb_Lee2015_2012_cladeA.fasta", "--model dirac --plot fit.png", 10),
    *(case._replace(options=f"{BETA}{more}") for case in BOTH_TREES for more in ("", " --drop-conflicts")),
    Case(ROETZER, f"{BETA} --bootstrap 999", 180),
)


def _sample(file: str) -> list[Any]:
    """The command's arguments for a file, or none if it is not at hand."""
    folders = ROOT / "benchmarks" / "trees", Path(os.environ.get("EXACTGT_TEST_DATA", ROOT), "samples")
    paths = [(folder / file).resolve() for folder in folders if (folder / file).exists()]
    return [paths[0], *(("--ancestor", ANCESTORS[file]) if file in ANCESTORS else ())] if paths else []


def _run(*arguments: Any) -> tuple[Run, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        run = run_program(EXACTGT, *arguments, "--seed", 1, "--json", cwd=folder)
    return run, json.loads(run.output[run.output.index("{") :])


def _fit(case: Case) -> Iterator[Measurement]:
    run, record = _run("fit", *_sample(case.file), *case.options.split())
    beside = f"{run.cpu_seconds:.1f} s of CPU, {run.gigabytes:.2f} GB; {record['model']}, {record['method']}"
    yield Measurement(f"`fit {case.file} {case.options}`", run.seconds, target=case.seconds, beside=beside)
    if case.gigabytes:
        yield Measurement("its memory", run.gigabytes, "GB", case.gigabytes)
    errors = {"the log-likelihood": (record["standard_error"], 0.05)}
    if "alpha" in record:
        errors["α"] = record["monte_carlo_errors"]["alpha"], 0.01
    for name, (error, target) in errors.items():
        yield Measurement(
            f"its Monte Carlo error in {name}", float("inf") if error is None else error, "", target
        )


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    for method in ("exact", "monte-carlo"):  # These compile the kernels.
        _run("compare", tree_file("eight_alleles"), "--model", "dirac,kingman+growth", "--method", method)
    if sample := _sample(ROETZER):
        run, record = _run("compare", *sample)
        yield Measurement(
            f"`compare {ROETZER}`", run.seconds, target=30, beside=f"{run.cpu_seconds:.1f} s of CPU"
        )
        misses = [abs(fit["log_likelihood"] - MAXIMA[fit["model"]]) for fit in record["fits"][:3]]
        yield Measurement("its largest miss of the three known maxima", max(misses), "", 0.1)
    for case in CASES:
        if _sample(case.file):
            yield from _fit(case)
