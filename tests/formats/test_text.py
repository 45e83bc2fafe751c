"""The opener, splitter and lexer that all readers share."""

import gzip
import io

import pytest

import exactgt as gt
from exactgt.formats.mutation_matrix import read_mutation_matrix
from exactgt.formats.text.cells import find_separator, split_cells, table_lines
from exactgt.formats.text.statements import statements, unmask
from exactgt.formats.trees.files import read_tree
from exactgt.glass.reading.species_maps import read_species_map


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("((A:1,B:1):1,C:2);", lambda path: gt.glass.infer(path).newick()),
        ("((A:1,B:1):1,C:2);", gt.glass.species_tree),
        ("a1 A\na2 A\n", read_species_map),
        ("0,1\n0.25,0.75\n", read_mutation_matrix),
    ],
)
def test_readers_take_gzip(saved, text, read):
    plain, packed = read(saved(text)), gzip.compress(text.encode())
    assert read(saved(packed)) == plain
    with pytest.raises(gt.InputError, match="gzip file is truncated"):
        read(saved(packed[:-9]))


@pytest.mark.parametrize(
    "text",
    ["a|1,x\nb,y", "a|1;x\nb;y", "a|1\tx\nb\ty", "a|1  x\nb y,,", '"a|1","x"\n\n,\nb, y', '"a|1" | x\nb | y'],
)
def test_separators(text):
    lines = [line for _, line in table_lines(text.split("\n"))]
    assert [split_cells(line, find_separator(lines)) for line in lines] == [["a|1", "x"], ["b", "y"]]


def test_a_stray_quote_swallows_no_rows():
    assert [number for number, _ in table_lines(['"a,1', "b,2", '"c",3'])] == [1, 2, 3]


def test_comments_nest_to_any_depth():
    found = statements(io.StringIO("a [[[;]\n]] 'b;''c';\nd;"), "text", lambda _: False)
    assert [(line, list(map(unmask, text.split()))) for line, text in found] == [
        (1, ["a", "b;'c"]),
        (2, ["d"]),
        (3, []),
    ]


def test_one_tree_from_nexus(saved):
    tree = read_tree(saved("#NEXUS\nbegin trees; translate 1 A, 2 'B b'; tree t = [&U] (1:1,2:2)1:0; end;"))
    assert tree == ([-1, 0, 0], ["1", "A", "B b"], [0, 1, 2], [False, True, True])
