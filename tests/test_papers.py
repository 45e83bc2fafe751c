"""The calls and the tests that docs/papers.md names exist, and no numbered result is left out."""

import re
from operator import attrgetter

import exactgt as gt
from tests.support import ROOT

PAGE = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8")
ROWS = [line.split(" | ") for line in PAGE.splitlines() if line.startswith("| ") and "The call" not in line]


def test_each_row_names_a_call_and_a_test_that_exist():
    for result, _, calls, test in ROWS:
        names = re.findall(r"`gt\.([\w.]+)`", calls)
        assert names and all(attrgetter(name)(gt) for name in names), result
        file, name = test.strip("`| ").split("::")
        assert f"def {name}(" in (ROOT / "tests" / file).read_text(encoding="utf-8"), test


def test_every_equation_of_birkner_and_blath_has_a_row():
    results = " ".join(re.findall(r"(?m)^\|([^|]*)", PAGE.partition("## Mossel")[0]))
    spans = re.findall(r"\((\d+)\)(?: to \((\d+)\))?", results)
    assert {n for first, last in spans for n in range(int(first), int(last or first) + 1)} == set(
        range(1, 45)
    )
