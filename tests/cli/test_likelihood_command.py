import json
import math
import os
import signal
import subprocess
import sys
from fractions import Fraction

import pytest
import sympy

from tests.support import tree_file

EXAMPLE = tree_file("eight_alleles")


def test_the_main_job(run):
    outcome = run("likelihood", tree_file("nuu_chah_nulth"), "--theta", 4.8)
    assert "log p0 = -43.8554601351\n" in outcome.out
    assert "ordered" in outcome.out


def test_json(run):
    record = run("likelihood", EXAMPLE, "--rate", 1, "--model", "beta:3/2", "--json").json
    assert float(record["probability"]) == pytest.approx(9.89493474594946e-07, rel=1e-11, abs=0)
    assert record["log_likelihood"] == pytest.approx(math.log(9.89493474594946e-07))
    assert [record[key] for key in ("convention", "method", "n", "sites")] == [
        "ordered",
        "product-table",
        8,
        10,
    ]


def test_each_arithmetic_prints_text_that_reads_back(run):
    def probability(*options):
        return run("likelihood", EXAMPLE, "--json", "--arithmetic", *options).json["probability"]

    exact = Fraction(probability("rational", "--theta", "4.8"))
    assert exact == sympy.sympify(probability("symbolic")).subs("theta", sympy.Rational(24, 5))
    assert abs(Fraction(probability("mp", "--digits", 60, "--theta", "24/5")) / exact - 1) < 1e-59
    assert r"\frac" in run("likelihood", EXAMPLE, "--arithmetic", "symbolic", "--latex").out


def test_an_impossible_sample_is_strict_json(run):
    outcome = run("likelihood", EXAMPLE, "--theta", 1, "--model", "star", "--json")
    record = json.loads(outcome.out, parse_constant=pytest.fail)
    assert (record["log_likelihood"], record["probability"]) == (-math.inf, "0")


def test_roots_and_loci(run):
    record = run("likelihood", EXAMPLE, "--rate", 1, "--roots", "--json").json
    assert float(record["probability"]) == pytest.approx(2.1855069958358366e-06)
    assert sum(root["probability"] for root in record["roots"]) == pytest.approx(1)
    both = run("likelihood", EXAMPLE, tree_file("beta_n20"), "--rate", 1, "--json").json
    assert both["log_likelihood"] == pytest.approx(sum(locus["log_likelihood"] for locus in both["loci"]))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ((EXAMPLE, "--rate", -1), 2, "negative"),
        ((EXAMPLE, "--rate", 1, "--theta", 2), 2, "not both"),
        ((EXAMPLE, "--rate", 1, "--model", "wright"), 2, "unknown model"),
        ((EXAMPLE, "--rate", 1, "--convention", "sorted"), 2, "unknown convention"),
        (("no-such.tree", "--rate", 1), 2, "no-such.tree"),
        ((tree_file("n100_a"), "--rate", 2, "--model", "beta:1.25"), 3, "exactgt estimate"),
    ],
)
def test_errors(run, arguments, status, cause):
    outcome = run("likelihood", *arguments)
    assert (outcome.status, outcome.out) == (status, "")
    assert cause in outcome.err


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_and_stops_on_interrupt():
    reader, terminal = os.openpty()
    command = [sys.executable, "-m", "exactgt", "likelihood", tree_file("beta_n50"), "--theta", "4.8"]
    with subprocess.Popen(
        [*command, "--model", "beta:1.6", "--arithmetic", "rational"],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Summing" not in shown:
            shown += os.read(reader, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    os.close(reader)
