"""The notebooks run at reduced size, and their stored copies can be read without running them."""

import os

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tests.support import ROOT

FOLDER = ROOT / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def execute():
    """Run notebooks in one kernel, which imports the libraries once but keeps no names between them."""
    manager, connection = start_new_kernel(cwd=FOLDER, env=os.environ | {"EXACTGT_QUICK": "1"})

    def run_cells(*cells):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("%reset -f"), *cells])
        client = NotebookClient(notebook, km=manager, timeout=300)
        try:
            return client.execute()
        finally:
            client.kc.stop_channels()

    yield run_cells
    connection.stop_channels()
    manager.shutdown_kernel()


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def count_figures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@each_notebook
def test_runs_and_draws_every_stored_figure(path, execute):
    executed = execute(*nbformat.read(path, as_version=4).cells)
    assert count_figures(executed) == count_figures(nbformat.read(path, as_version=4))
    assert not [output for output in outputs(executed) if "Warning" in output.get("text", "")]


def test_a_name_left_by_another_notebook_fails(execute):
    execute(nbformat.v4.new_code_cell("left_over = 1"))
    with pytest.raises(CellExecutionError, match="left_over"):
        execute(nbformat.v4.new_code_cell("left_over"))


@each_notebook
def test_stored_copy_is_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert count_figures(notebook) > 0
    assert not [out for out in outputs(notebook) if out.output_type == "error" or out.get("name") == "stderr"]
    assert notebook.metadata.kernelspec.name == "python3"


def test_the_six_are_listed_and_small():
    listing = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert [f"({path.name})" in listing for path in NOTEBOOKS] == [True] * 6
    assert sum(path.stat().st_size for path in NOTEBOOKS) < 1_500_000
