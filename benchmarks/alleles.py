"""The allele recursions and block counting."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import exactgt as gt
from benchmarks.harness import ROOT, Measurement, run_command, time_call
from exactgt.exact.alleles import allele_distribution

# Of the partitions of 100 into 15 parts, the one with the most states that a local search found.
HARD_PARTITION = (23, 16, 12, 10, 8, 6, 5, 4, 4, 3, 3, 2, 2, 1, 1)
LARGE_SAMPLE = "60,40,30,20,15,10,8,6,4,3,2,1,1"
FOUR_ALLELES = "0,0.2,0.7,0.1\n0.15,0.05,0.2,0.6\n0.5,0.3,0,0.2\n0.1,0.8,0.1,0\n"
BETA = "--model", "beta:1.5", "--theta", 1


def _command(case: str, *arguments: object, target: float | None = None, repeats: int = 2) -> Measurement:
    return Measurement(case, run_command(*arguments, repeats=repeats).seconds, target=target)


def _against_phasegen() -> Measurement:
    import phasegen

    def theirs(n: int) -> np.ndarray:
        model = phasegen.BetaCoalescent(alpha=1.5, scale_time=False)
        return phasegen.Coalescent(n=n, model=model).sfs.mean.polymorphic

    theirs(4)
    started = time.perf_counter()
    expected = theirs(30)
    peer = time.perf_counter() - started
    np.testing.assert_allclose(gt.BlockCounting(30, "beta:1.5").branch_lengths(), expected, rtol=1e-6)
    ours = time_call(lambda: gt.BlockCounting(30, "beta:1.5").branch_lengths(), repeats=5)
    beside = f"PhaseGen {peer:.2f} s; exactgt {1000 * ours:.2f} ms"
    return Measurement(
        "expected spectrum, Beta, n = 30, in one process", peer / ours, "× PhaseGen", 100, True, beside
    )


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    yield _command("alleles 3,2,1,1, Beta", "alleles", "3,2,1,1", *BETA)
    yield _command("one partition of 100 into 15 alleles, Beta", "alleles", *HARD_PARTITION, *BETA, target=3)
    yield Measurement(
        "the same, `allele_likelihood`",
        time_call(lambda: gt.allele_likelihood(HARD_PARTITION, "beta:1.5", theta=1)),
    )
    yield _command("all partitions of 60, Beta, printed", "alleles", "--all", 60, *BETA, target=30, repeats=1)
    yield Measurement(
        "the same, `allele_distribution`", time_call(lambda: allele_distribution(60, "beta:1.5", theta=1), 1)
    )
    yield _command(
        "number of alleles, n = 1,000, Beta", "alleles", "--number-of-alleles", 1000, *BETA, repeats=1
    )
    with tempfile.TemporaryDirectory() as folder:
        matrix = Path(folder) / "four.csv"
        matrix.write_text(FOUR_ALLELES)
        arguments = "alleles", "40,30,20,10", "--matrix", matrix, *BETA
        yield _command("four alleles, n = 100, a general matrix, Beta", *arguments, target=10)
    arguments = "alleles", "5,4,3", "--matrix", ROOT / "examples" / "three_alleles.csv", *BETA
    yield _command("three alleles, n = 12, rational", *arguments, "--arithmetic", "rational", target=10)
    for theta in (1, 4, 10):
        sampled = "--model", "beta:1.5", "--theta", theta, "--method", "monte-carlo", "--seed", 1
        yield _command(
            f"13 alleles of 200, Beta, θ = {theta}, to 0.01", "alleles", LARGE_SAMPLE, *sampled, target=3
        )
    yield _command("Beta fit of the same", "fit", LARGE_SAMPLE, "--model", "beta", "--seed", 1, repeats=1)
    yield _command(
        "expected spectrum, Beta with growth, n = 400",
        "blocks",
        "--size",
        400,
        "--spectrum",
        "--growth",
        10,
        *BETA,
    )
    yield _command("blocks, n = 10, with the spectrum", "blocks", "--size", 10, "--spectrum", *BETA)
    yield _command(
        "expected spectrum, Beta, n = 1,000", "blocks", "--size", 1000, "--spectrum", *BETA, target=10
    )
    yield _against_phasegen()
