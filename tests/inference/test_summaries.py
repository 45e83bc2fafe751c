import pytest

import exactgt as gt
from tests.support import ROOT

CONFLICTS = ROOT / "examples" / "conflicts.fasta"


def test_a_tree_has_the_summary_of_its_file(run):
    shown = run("show", CONFLICTS, "--json").json
    assert gt.summarise(CONFLICTS).to_dict() == shown
    assert (
        gt.summarise(gt.read(CONFLICTS)).to_dict() == gt.summarise(gt.read_loci(CONFLICTS)).to_dict() == shown
    )


def test_trees_built_in_python_are_summarised():
    tree = gt.Genetree.from_paths([(1, 0), (0,)], [2, 3])
    first, second = (summary.to_dict() for summary in gt.summarise([tree, tree.unrooted()]))
    assert (first["n"], first["variable_sites"], first["rooted"], second["rooted"]) == (5, 1, True, False)
    with pytest.raises(gt.InputError, match="while a file is read"):
        gt.summarise(tree, unrooted=True)
