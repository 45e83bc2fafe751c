"""The Markov samplers beside Griffiths' program (``--peer is=PATH``), and the validator."""

import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import exactgt as gt
from benchmarks.harness import Measurement, run_command, run_program, time_call, tree_file
from tests.validation.msprime_samples import from_msprime
from tests.validation.planted import MISTAKES, sampler

THETA = 4.8


def griffiths_program(
    program: Path, histories: int = 500_000, theta: float = THETA, *options: object
) -> tuple[float, float]:
    """CPU microseconds for one history, and the relative variance of one weight, on nuu_chah_nulth."""
    # The program takes only short file names, and writes into its working folder.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(tree_file("nuu_chah_nulth"), Path(folder, "sample"))
        run = run_program(program.resolve(), "sample", theta, histories, 1, *options, cwd=folder)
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


def suite(runs: int = 200) -> Iterator[Measurement]:
    """How often the suite, with its defaults, catches planted mistakes and fails a correct sampler."""
    results = {name: gt.validate_suite(partial(sampler, mistake=name), random_seed=1) for name in MISTAKES}
    caught = {name: result.smallest_failure for name, result in results.items() if result.smallest_failure}
    first = ", ".join(f"{name} at {failure.case.name}" for name, failure in caught.items())
    yield Measurement(f"suite: mistakes caught, of {len(MISTAKES)}", len(caught), "", 10, True, first)
    verdicts = Counter(gt.validate_suite(sampler, random_seed=seed).verdict for seed in range(runs))
    share = 100 * (1 - verdicts["pass"] / runs)
    yield Measurement(
        f"suite: a correct sampler does not pass, {runs} runs", share, "%", 1, beside=str(dict(verdicts))
    )
    ours = gt.validate_suite(random_seed=1)
    yield Measurement(
        "suite: our three samplers' cases that do not pass",
        sum(each.check.verdict != "pass" for each in ours.cases),
        "",
        0,
    )


def simulators(replicates: int = 4000, runs: int = 200) -> Iterator[Measurement]:
    """msprime under each model, a wrong α, and how often a correct simulator fails."""
    import msprime

    for name, theirs, growth, model, verdict in (
        ("Kingman", msprime.StandardCoalescent(), 0, "kingman", "pass"),
        ("Beta(1.5)", msprime.BetaCoalescent(alpha=1.5), 0, "beta:1.5", "pass"),
        ("growth 3", msprime.StandardCoalescent(), 3, "kingman+growth:3", "pass"),
        ("Beta(1.5) with growth 3", msprime.BetaCoalescent(alpha=1.5), 3, "beta:1.5+growth:3", "pass"),
        ("Beta(1.3) as Beta(1.5)", msprime.BetaCoalescent(alpha=1.3), 0, "beta:1.5", "fail"),
    ):
        result = gt.validate_simulator(from_msprime(theirs, replicates, 8, 2, growth), model, theta=2)
        beside = (
            f"{result.verdict}; classes p = {result.tests[0].p_value:.2g}, resolving {result.resolution:.1%}"
        )
        yield Measurement(
            f"msprime, {name}: wrong verdicts", int(result.verdict != verdict), "", 0, beside=beside
        )
    draw = partial(gt.simulate.genetrees, 6, "beta:1.5", theta=1.5, num_replicates=replicates // 4)
    failures = sum(
        not gt.validate_simulator(draw(random_seed=seed), "beta:1.5", theta=1.5).passed
        for seed in range(runs)
    )
    yield Measurement(f"a correct simulator does not pass, {runs} runs", 100 * failures / runs, "%", 0.5)


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    yield from _samplers(peers)
    yield from _validator()
    yield from suite()
    yield from simulators()
