"""The shape of the package: its public names, the direction of its imports, and its commands."""

import ast
import re
from collections import Counter

import networkx as nx
import pytest

import exactgt as gt
from exactgt.cli.app import COMMANDS
from tests.support import ROOT

MODULES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        file.read_text()
    )
    for file in (ROOT / "exactgt").rglob("*.py")
}


def table_names(page, heading=""):
    """The first word of each name in backticks, in the first column of the first table under a heading."""
    text = (ROOT / "docs" / page).read_text().partition(heading or "\n")[2]
    table = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0]
    return [name for row in table.splitlines() for name in re.findall(r"`(\w+)[\w ]*`", row.split("|")[1])]


def test_the_public_names_are_those_in_the_manual():
    assert sorted(gt.__all__) == sorted(table_names("python.md", "## Public names"))
    assert all(getattr(gt, name).__doc__ for name in gt.__all__)


def test_imports_point_one_way():
    order = table_names("architecture.md", "## Packages")
    for file in (ROOT / "exactgt").glob("*/**/*.py"):
        package, module = file.relative_to(ROOT).parts[1], ast.parse(file.read_text())
        for node in ast.walk(module):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("exactgt."):
                imported = node.module.split(".")[1]
                draws_on_demand = imported == "plot" and node not in module.body
                assert draws_on_demand or order.index(imported) <= order.index(package), (file, node.module)


def imported_modules(tree):
    """The modules of exactgt that a file imports when it runs, inside functions too."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        # A result draws itself, and a rooted tree gives the unrooted one that holds it.
        if isinstance(node, ast.FunctionDef) and node.name in ("plot", "_repr_png_", "unrooted"):
            continue
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)
        yield from imported_modules(node)


def test_no_import_goes_in_a_circle():
    graph = nx.DiGraph((name, other) for name, tree in MODULES.items() for other in imported_modules(tree))
    assert [sorted(part) for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


def test_each_class_name_has_one_meaning():
    """Aliases of types count too."""
    definition = r"^(?:class )?([A-Z][a-z]\w*)(?:[(:]| = (?!TypeVar|ParamSpec))"
    names = Counter(
        name for tree in MODULES.values() for name in re.findall(definition, ast.unparse(tree), re.MULTILINE)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_is_in_the_manual(command, run):
    assert command in table_names("commands.md")
    assert f"exactgt {command}" in run(command, "--help").out


def test_version(run):
    assert run("--version").out == f"exactgt {gt.__version__}\n"
