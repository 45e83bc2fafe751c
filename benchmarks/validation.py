"""The Markov samplers beside Griffiths' program (``--peer is=PATH``), and the validator."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement, run_command, run_program, time_call, tree_file

THETA = 4.8


def griffiths_program(program: Path, histories: int = 500_000) -> tuple[float, float]:
    """CPU microseconds for one history, and the relative variance of one weight, on nuu_chah_nulth."""
    # The program takes only short file names, and writes into its working folder.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(tree_file("nuu_chah_nulth"), Path(folder, "sample"))
        run = run_program(program.resolve(), "sample", THETA, histories, 1, cwd=folder)
    mean, error = map(float, re.findall(r"(?:likelihood|Standard error) = ([\d.e+-]+)", run.output)[:2])
    return 1e6 * run.cpu_seconds / histories, histories * (error / mean) ** 2


def _cpu_microseconds(method: str, model: str, histories: int = 1_000_000) -> float:
    """For one history of nuu_chah_nulth, drawn and weighed, summed over all threads."""
    tree = gt.read(tree_file("nuu_chah_nulth"))
    gt.estimate(tree, model, theta=THETA, method=method, samples=histories // 10)
    started = time.process_time()
    gt.estimate(tree, model, theta=THETA, method=method, samples=histories)
    return 1e6 * (time.process_time() - started) / histories


def _samplers(peers: dict[str, Path]) -> Iterator[Measurement]:
    costs = {}
    for method in ("stephens-donnelly", "griffiths-tavare"):
        for model in ("kingman", "beta:1.5"):
            costs[method, model] = cost = _cpu_microseconds(method, model)
            yield Measurement(f"{method}, nuu_chah_nulth, {model}: CPU time a history", cost, "µs")
    if "is" in peers:
        theirs, _ = griffiths_program(peers["is"])
        yield Measurement(
            "stephens-donnelly: histories a CPU second, over Griffiths' program",
            theirs / costs["stephens-donnelly", "kingman"],
            "×",
            target=2,
            at_least=True,
            beside=f"{theirs:.2g} µs a history, with the ages that it always draws",
        )


def _validator() -> Iterator[Measurement]:
    for name, model, theta in (("eight_alleles", "kingman", 2), ("beta_n30", "beta:1.5", 4)):
        run = run_command("validate", tree_file(name), "--model", model, "--theta", theta, "--seed", 1)
        yield Measurement(f"validate {name}: three methods, exact variances", run.seconds)
    tree = gt.read(tree_file("eight_alleles"))
    yield Measurement("gt.validate eight_alleles", time_call(lambda: gt.validate(tree, theta=2)))
    exact = gt.likelihood(tree, theta=2).log_likelihood
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1_000, 100_000):
            path = Path(folder, "runs.csv")
            path.write_text("".join(f"{exact + (-1) ** row * 1e-3},0.001\n" for row in range(rows)))
            run = run_command("validate", tree_file("eight_alleles"), "--theta", 2, "--estimates", path)
            yield Measurement(f"validate --estimates, {rows:,} rows", run.seconds)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    yield from _samplers(peers)
    yield from _validator()
