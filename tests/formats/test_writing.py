import itertools

import dendropy
import pytest

import exactgt as gt
from exactgt.formats import format_tree
from exactgt.formats.outline import outline
from tests import support
from tests.formats.spellings import SPELLINGS, TREE


def ladder(depth):
    return gt.Genetree.from_ancestry({site + 1: site for site in range(depth)}, range(depth + 1))


@pytest.mark.parametrize("format", ["tree", "ptree", "matrix", "fasta", "ms"])
def test_a_tree_reads_back_the_same_and_as_rooted_or_not(tmp_path, format):
    trees = [support.random_tree(seed, 2 + seed % 9, seed % 8) for seed in range(40)]
    trees += [gt.Genetree.from_paths([(0,)], [count]) for count in (1, 10)]
    for tree in (*trees, *(tree.unrooted() for tree in trees)):
        gt.write(tree, tmp_path / "out", format=format)
        found = gt.read(tmp_path / "out")
        assert (type(found), found.digest) == (type(tree), tree.digest)


def test_newick_keeps_names_and_distances():
    names = [["it's"], ["a b", "x_y"], ["(é:1);"], ["H4"]]
    tree = gt.Genetree.from_paths(TREE.paths, TREE.multiplicities, names=names)
    parsed = dendropy.Tree.get(data=format_tree(tree, "newick"), schema="newick")
    taxa = [parsed.taxon_namespace.get_taxon(name) for name in ("it's", "x_y", "(é:1);", "H4.2")]
    distance = parsed.phylogenetic_distance_matrix()
    for i, j in itertools.combinations(range(4), 2):
        assert distance(taxa[i], taxa[j]) == tree.unrooted().distances()[i, j]
    assert len(parsed.leaf_nodes()) == tree.n
    assert format_tree(tree.unrooted(), "newick").startswith("[&U]")


def test_a_deep_ladder_is_written_and_drawn_within_a_page():
    tree = ladder(2000)
    assert format_tree(tree, "newick").count("(") == 2000
    lines = outline(tree).splitlines()
    assert max(map(len, lines)) <= 100
    assert sum("×1" in line for line in lines) == tree.n
    assert sum("→ part" in line for line in lines) == sum(line.startswith("part") for line in lines) > 0


def test_convert(run, saved, tmp_path):
    fasta = saved(SPELLINGS["fasta"][0])
    assert run("convert", fasta, "--ancestor", "anc").out == "1 : 0\n2 : 2 0\n1 : 11 2 0\n2 : 12 1 0\n"
    assert run("convert", fasta, "--ancestor", "anc", "-o", tmp_path / "out.fa.gz").status == 0
    assert gt.read(tmp_path / "out.fa.gz").names == gt.read(fasta, ancestor="anc").names
    assert run("convert", fasta, fasta, "-o", tmp_path / "two.ms").status == 0
    assert len(gt.read_loci(tmp_path / "two.ms")) == 2
    assert "holds one locus" in run("convert", fasta, fasta, "--to", "matrix").err
    assert "names no format" in run("convert", fasta, "-o", tmp_path / "out.xyz").err
    assert "this is an input" in run("convert", fasta, "--to", "tree", "-o", fasta).err
    assert fasta.read_text() == SPELLINGS["fasta"][0]


def test_show(run, saved):
    path = support.tree_file("eight_alleles")
    record = run("show", path, "--json").json
    assert [record[key] for key in ("n", "types", "sites", "complexity", "symmetries")] == [8, 6, 10, 18, 2]
    assert [quote["model"] for quote in record["costs"]] == ["kingman", "beta:1.5", "bolthausen-sznitman"]
    assert record["costs"][1]["states"] == gt.cost(gt.read(path), "beta:1.5").states
    large = run("show", support.tree_file("n100_a"), "--model", "beta:1.25")
    assert (large.status, "beta:1.25 needs" in large.out) == (0, True)
    star = saved("".join(f"1 : {site} 0\n" for site in range(1, 201)))
    assert "7.887e+374" in run("show", star).out
    assert len(run("show", path, path, "--json").json["loci"]) == 2


def test_the_roots_that_an_outgroup_allows_are_written(locus):
    tree = locus(">a\nAAAC\n>b\nAAAC\n>c\nGGAC\n>d\nGGTC\n>out\nNNAC\n", outgroup="out").tree
    assert 1 < len(tree.allowed_roots) < len(tree.roots)
    assert locus(format_tree(tree)).tree.digest == tree.digest != gt.UnrootedGenetree(tree.reference).digest
    assert locus(format_tree(tree), unrooted=True).tree.allowed_roots == tree.roots


def test_loci_are_written_and_what_a_format_loses_is_said(run, saved, tmp_path):
    path = saved("2 @ 0 : 1 0\n1 @ 1 : 0\n//\n1 @ 0 : 1 0\n2 @ 1 : 0\n")
    gt.write(gt.read_loci(path), tmp_path / "out.tree")
    assert (tmp_path / "out.tree").read_text() == path.read_text()
    with pytest.warns(UserWarning, match="cannot hold the ages"):
        gt.write(gt.read_loci(path), tmp_path / "out.ms")
    assert run("convert", path, "--to", "ms").err.count("cannot hold the ages") == 1
