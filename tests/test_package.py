"""The shape of the package: its public names, the direction of its imports, and its commands."""

import ast
import re

import pytest

import exactgt as gt
from exactgt.cli.app import COMMANDS
from tests.support import ROOT


def table_names(page, heading=""):
    """The names in backticks in the first column of the first table under a heading."""
    text = (ROOT / "docs" / page).read_text().partition(heading or "\n")[2]
    table = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0]
    return [name for row in table.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1])]


def test_the_public_names_are_those_in_the_manual():
    assert sorted(gt.__all__) == sorted(table_names("python.md", "## Public names"))
    assert all(getattr(gt, name).__doc__ for name in gt.__all__)


def test_imports_point_one_way():
    order = table_names("architecture.md")
    for file in (ROOT / "exactgt").glob("*/**/*.py"):
        package, module = file.relative_to(ROOT).parts[1], ast.parse(file.read_text())
        for node in ast.walk(module):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("exactgt."):
                imported = node.module.split(".")[1]
                draws_on_demand = imported == "plot" and node not in module.body
                assert draws_on_demand or order.index(imported) <= order.index(package), (file, node.module)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_is_in_the_manual(command, run):
    assert command in table_names("commands.md")
    assert f"exactgt {command}" in run(command, "--help").out


def test_version(run):
    assert run("--version").out == f"exactgt {gt.__version__}\n"
