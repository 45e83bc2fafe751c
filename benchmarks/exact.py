"""Exact likelihoods, beside the plain recursion and Griffiths' ptree (``--peer ptree=PATH``, minutes)."""

import csv
import math
import os
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import exactgt as gt
from benchmarks.baseline import plain_p0
from benchmarks.harness import EXACTGT, ROOT, Measurement, run_command, run_program, time_call, tree_file

KINGMAN, BETA = ("--theta", 4.8), ("--theta", 4.8, "--model", "beta:1.5")
RATIONAL, SYMBOLIC = ("--arithmetic", "rational"), ("--arithmetic", "symbolic")
BETA_N30 = ("--rate", 2, "--model", "beta:3/2")

# (tree, options, seconds, gigabytes)
COMMANDS = [
    ("eight_alleles", KINGMAN, 0.5, None),
    ("nuu_chah_nulth", KINGMAN, 2.5, None),
    ("nuu_chah_nulth", BETA, 5, 2),
    ("beta_n50", ("--rate", 2, "--model", "beta:1.6"), 5, 2),
    ("beta_n40", ("--rate", 2, "--model", "beta:1.4"), 2.5, None),
    ("kingman_n1500", ("--rate", 0.75), 3, None),
    ("nuu_chah_nulth", ("--rate", 4, "--growth", 3), 3, None),
    ("nuu_chah_nulth", ("--rate", 15, "--growth", 60), 3, None),
    ("beta_n30", (*BETA_N30, "--growth", 3), 3, None),
    ("beta_n40", ("--rate", 2, "--model", "beta:1.4", "--growth", 3), 30, 2),
    ("beta_n30", (*BETA_N30, *RATIONAL), 20, None),
    ("beta_n30", (*BETA_N30, "--arithmetic", "mp", "--digits", 50), 20, None),
    ("nuu_chah_nulth", (*KINGMAN, *RATIONAL), 60, None),
    ("eight_alleles", SYMBOLIC, 3, None),
    ("eight_alleles", ("--model", "beta", *SYMBOLIC), 30, None),
]


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as empty:
        cold = os.environ | {"NUMBA_CACHE_DIR": empty}
        first = run_program(EXACTGT, "likelihood", tree_file("nuu_chah_nulth"), *BETA, env=cold)
    yield Measurement("first run, compiling", first.seconds, target=30)
    yield Measurement("`--help`", run_command("--help").seconds, target=0.5)
    for name, options, seconds, gigabytes in COMMANDS:
        case = f"`{name} {' '.join(map(str, options))}`"
        run = run_command("likelihood", tree_file(name), *options)
        yield Measurement(case, run.seconds, target=seconds)
        if gigabytes:
            yield Measurement("its memory", run.gigabytes, "GB", gigabytes)
        if options in (KINGMAN, BETA) and name == "nuu_chah_nulth":
            unrooted = run_command("likelihood", tree_file(name), *options, "--unrooted")
            yield Measurement("unrooted, over rooted", unrooted.seconds / run.seconds, "×", 3)
    refusal = run_command("likelihood", tree_file("n100_a"), "--rate", 2, "--model", "beta:1.25", status=3)
    yield Measurement("refusing `n100_a` under `beta:1.25`", refusal.seconds, target=3)
    yield from _unique_genomes()
    yield from _in_python()
    yield _changing_size_references()
    if "ptree" in peers:
        yield from _beside_ptree(peers["ptree"])


def _unique_genomes() -> Iterator[Measurement]:
    """Public samples that only shared mutations bring within a minute."""
    for name in ("pmen1_gubbins.vcf", "h3n2_na_20.fasta"):
        if (file := Path(os.environ.get("EXACTGT_TEST_DATA", ROOT), "samples", name)).exists():
            run = run_command("likelihood", file, "--theta", 40, "--model", "beta:1.5", repeats=1)
            yield Measurement(f"`{name}`, Beta", run.seconds, target=60, beside=f"{run.gigabytes:.2f} GB")


def _in_python() -> Iterator[Measurement]:
    evaluator = gt.Evaluator(gt.read(tree_file("nuu_chah_nulth")))
    further = time_call(lambda: evaluator.likelihood(theta=5), 5)
    yield Measurement("`nuu_chah_nulth`, Kingman, each further θ", further, target=0.05)
    model = gt.Beta(1.5)
    for name, rate, arithmetic, target in [
        ("beta_n30", 2.0, "float", 100),
        ("beta_n20", Fraction(2), "rational", 50),
    ]:
        tree, started = gt.read(tree_file(name)), time.perf_counter()
        expected, states = plain_p0(tree, model, rate, arithmetic)
        plain = time.perf_counter() - started

        def ours(tree: gt.Genetree = tree, arithmetic: str = arithmetic) -> float:
            return gt.likelihood(tree, model, rate=2, arithmetic=arithmetic).probability

        assert math.isclose(ours(), expected)
        seconds = time_call(ours, 5)
        beside = f"{seconds:.3f} s; plain: {plain:.2f} s for {states:,} states"
        yield Measurement(
            f"`{name}`, {arithmetic}, over the plain recursion", plain / seconds, "×", target, True, beside
        )


def _changing_size_references() -> Measurement:
    errors = []
    with open(ROOT / "benchmarks" / "trees" / "changing_size.csv") as file:
        for row in (row for row in csv.DictReader(file) if row["standard_error"] == "0"):
            tree = gt.read(tree_file(row["file"].removesuffix(".tree")))
            sizes = {name: row[name] for name in ("growth", "epochs") if row[name]}
            found = gt.likelihood(tree, row["model"], rate=row["rate"], **sizes).log_likelihood
            errors.append(abs(found - float(row["log_likelihood"])))
    return Measurement(
        f"largest error over {len(errors)} exact rows of `changing_size.csv`", max(errors), "", 1e-8
    )


def _beside_ptree(ptree: Path) -> Iterator[Measurement]:
    tree = gt.read(tree_file("nuu_chah_nulth"))
    with tempfile.TemporaryDirectory() as folder:
        gt.write(tree.canonical(), Path(folder, "sample"), format="ptree")
        peer = run_program(ptree.resolve(), "sample", 4.8, cwd=folder)
    expected = gt.likelihood(tree, theta=4.8, convention="unordered").probability
    assert math.isclose(float(peer.output.split()[-1]), expected, rel_tol=1e-5)
    ours = run_command("likelihood", tree_file("nuu_chah_nulth"), *KINGMAN).seconds
    beside = f"ptree: {peer.seconds:.0f} s, {peer.gigabytes:.1f} GB"
    yield Measurement("`nuu_chah_nulth`, Kingman, over ptree", peer.seconds / ours, "×", 100, True, beside)
