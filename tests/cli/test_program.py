"""What every command shares."""

import io
import json
import math
import os
import subprocess
import sys

import pandas
import pytest

from exactgt.cli.app import COMMANDS_BY_JOB
from exactgt.cli.output import print_json
from tests.support import tree_file

TREE = tree_file("eight_alleles")


@pytest.mark.parametrize(
    "arguments",
    [
        ["likelihood", TREE, "--theta", 1, "--theta=2"],
        ["fit", TREE, "--model", "beta", "--model", "dirac"],
        ["plot", TREE, "-o", "a.png", "--output", "b.png"],
        ["plot", TREE, "-o", "a.png", "--names", "--no-names"],
        ["glass", "power", "((A:1,B:1):1,C:2);", "--seed", 1, "--seed", 2],
    ],
)
def test_an_option_given_twice_is_refused(run, arguments):
    outcome = run(*arguments)
    assert outcome.status == 2 and "given 2 times" in outcome.err


def test_a_commands_own_options_come_before_the_shared_ones(run):
    text = run("plot", "--help").out
    own, shared = text.split("Reading the sample:")
    assert "Usage: exactgt plot [OPTIONS] FILE...\n" in own
    assert "[required]" in own and "[default: genetree]" in own and "--outgroup" not in own
    assert shared.index("--outgroup") < shared.index("Limits:") < shared.index("--max-time")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare x --growth fit", "compare has no option --growth; give --model with growth"),
        ("alleles 2 --clock-rate 1", "alleles has no option --clock-rate. See 'exactgt alleles --help'."),
        ("glass power x --epsilom 1", "power has no option --epsilom, but it has --epsilon"),
        ("fit x --seed a", "Invalid value for '--seed'"),
        ("fit", "Missing argument"),
    ],
)
def test_a_wrong_argument_is_reported_like_any_wrong_input(run, arguments, cause):
    outcome = run(*arguments.split())
    assert outcome.status == 2 and outcome.err.startswith(f"exactgt: {cause}")


def test_help_is_whole_and_grouped_in_any_encoding():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "COLUMNS": "60"}
    text = subprocess.check_output([sys.executable, "-m", "exactgt", "--help"], env=environment).decode()
    places = [
        text.index(word) for job, names in COMMANDS_BY_JOB.items() for word in (job, f"\n  {names[0]} ")
    ]
    assert places == sorted(places) and "Λ" in text and "..." not in text.partition("\n")[2]


def test_json_holds_no_integer_past_64_bits(capsys):
    record = {
        "large": -math.factorial(22),
        "small": 2**63 - 1,
        "text": "9" * 30,
        "part": 1.2345678901234567e-4,
    }
    print_json(record)
    printed = capsys.readouterr().out
    assert json.loads(printed) == record | {"large": float(record["large"])}
    assert pandas.read_json(io.StringIO(printed), typ="series")["large"] == pytest.approx(record["large"])
    print_json([10**5000])
    assert json.loads(capsys.readouterr().out) == [math.inf]
