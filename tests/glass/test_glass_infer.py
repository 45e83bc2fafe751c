import io
import os
import random
import threading
import tracemalloc

import dendropy
import numpy as np
import pytest

import exactgt as gt
from exactgt.glass.trees.joining import join_neighbours
from tests.glass import naive_glass as naive

infer = gt.glass.infer


def messy_gene_trees(seed, clock):
    """Trees with several alleles, some left out, and without a clock uneven rates."""
    generator, tree = random.Random(seed), naive.random_species_tree(seed, 7)
    trees = [
        naive.read(one.newick()) for one in gt.glass.simulate_gene_trees(tree, 6, alleles=2, random_seed=seed)
    ]
    for one in trees[1:]:
        one.prune_taxa(generator.sample(list(one.taxon_namespace), generator.randrange(9)))
    for edge in (edge for one in trees for edge in one.edges() if edge.length and not clock):
        edge.length *= generator.uniform(0.5, 2)
    return trees, gt.glass.allele_species(tree, 2)


def texts(trees):
    return [tree.as_string("newick", suppress_rooting=True, unquoted_underscores=True) for tree in trees]


def dendropy_joining(names, distances):
    rows = [
        "," + ",".join(names),
        *(f"{name}," + ",".join(map(str, row)) for name, row in zip(names, distances, strict=True)),
    ]
    return dendropy.PhylogeneticDistanceMatrix.from_csv(io.StringIO("\n".join(rows))).nj_tree()


@pytest.mark.parametrize("seed", range(8))
def test_figure_1(seed):
    trees, species = messy_gene_trees(seed, clock=True)
    result, expected = infer(texts(trees), species), naive.glass(naive.minima(trees, species.get))
    found = {clade: height for clade, height in naive.heights(result.newick()).items() if len(clade) > 1}
    assert (result.clock, result.rooted) == (True, True)
    assert found == pytest.approx(expected)
    assert [split.value for split in result.splits] == pytest.approx(sorted(expected.values()))
    for minimum in result.minima:
        alone = naive.minima([trees[minimum.locus - 1]], species.get)
        assert alone[frozenset(minimum.species)] == pytest.approx(minimum.value)


@pytest.mark.parametrize("seed", range(6))
def test_least_distances_without_a_clock(seed):
    trees, species = messy_gene_trees(seed, clock=False)
    result = infer(texts(trees), species)
    assert (result.clock, result.rooted, result.method) == (False, False, "neighbour joining")
    halves = {frozenset(minimum.species): minimum.value / 2 for minimum in result.minima}
    assert halves == pytest.approx(dict(naive.minima(trees, species.get)))


@pytest.mark.parametrize("size", [3, 4, 9, 90])
def test_neighbour_joining_agrees_with_dendropy(size):
    points = np.random.default_rng(size).random((size, 12))
    distances, names = np.linalg.norm(points[:, None] - points, axis=2), [f"t{row}" for row in range(size)]
    ours, theirs = infer(distances / 2, names=names, clock=False).newick(), dendropy_joining(names, distances)
    assert naive.splits(ours) == naive.splits(texts([theirs])[0])
    assert naive.half_distances(naive.read(ours)) == pytest.approx(naive.half_distances(theirs))


@pytest.mark.parametrize("clock", [True, False])
def test_order_of_loci_and_children_never_matters(clock):
    for seed in range(5):
        trees, species = messy_gene_trees(seed, clock)
        for node in (node for tree in trees for node in tree if seed % 2 and node.edge.length):
            node.edge.length = round(node.edge.length, 1)  # This makes ties.
        expected, generator = infer(texts(trees), species, clock=clock, compare=True), random.Random(seed)
        generator.shuffle(trees)
        for node in (node for tree in trees for node in tree.internal_nodes()):
            node.set_child_nodes(generator.sample(node.child_nodes(), len(node.child_nodes())))
        found = infer(texts(trees), species, clock=clock, compare=True)
        assert found.newick() == expected.newick()
        assert np.array_equal(found.matrix, expected.matrix)
        assert list(found.comparison.votes.items()) == list(expected.comparison.votes.items())


@pytest.mark.parametrize(
    ("trees", "expected"),
    [
        (["((A:1,B:1):2,C:3);", "((A:1,C:1):2,B:3);"], "(A,B,C);"),
        (["(((A:0.1,B:0.1):0.2,C:0.3):1,D:1.3);", "((D:0.3,A:0.3):1,B:1.3);"], "((A,B),C,D);"),
        (["((A:0.3333,B:0.3333):0,C:0.3334);"], "(A,B,C);"),
        (["(((A:1e-6,B:1e-6):2e-6,C:3e-6):1,D:1);"], "((A,B,C),D);"),
        (["(((A:1e-6,B:1e-6):2e-6,C:3e-6):1e-6,D:4e-6);"], "(((A,B),C),D);"),
        (["((A:1,B:1):0.0001,C:1.0001);"], "((A,B),C);"),
        (["(A:0,B:0,C:0);"], "(A,B,C);"),
        (["(A:1,B:2,C:3,(D:1,E:5,F:2):2);"], "(A,B,C,(D,E,F));"),
        (["((A:1,B:2):1,(C:3,D:4):1);", "((A:1,C:3):1,(B:2,D:4):1);"], "(A,B,C,D);"),
        (["(((A:1e-6,B:1e-6):1e-6,C:1e-6):1,D:3,E:2);"], "(A,B,C,(D,E));"),
        (["((A:0,B:0):1,(C:0,D:0):3);"], "(A,B,(C,D));"),
        (["((A:0,B:0):1,C:3);"], "(A,B,C);"),
        (["(A:1,B:3);"], "(A,B);"),
    ],
)
def test_ties_and_near_zero_minima_become_polytomies(trees, expected):
    assert infer(trees).tree.newick(lengths=False) == expected


def test_skipping_leaves_out_a_locus_for_the_pairs_concerned():
    trees = ["(((a1:0,c:0):1,a2:1):4,b:5);", "((a1:2,b:2):5,c:7);", "((b:0,d:0):9,(c:8,a1:8):1);"]
    species = {"A": ["a1", "a2"], "B": ["b"], "C": ["c"], "D": ["d"]}
    kept, skipped = infer(trees, species), infer(trees, species, skip_near_zero=True)
    assert kept.newick() == "((A:0,C:0):2,(B:0,D:0):2);"
    assert [(split.species, split.locus) for split in kept.splits if split.near_zero] == [
        (("A", "C"), 1),
        (("B", "D"), 3),
    ]
    assert skipped.newick() == "((A:2,(B:0,D:0):2):3,C:5);"
    assert skipped.matrix[0, 2] == 7
    assert "(B, D)" in skipped.notes[0]


def test_outgroups():
    tree = "((A:1,B:2):1,(C:3,(D:1,E:1):2):1);"
    assert infer(tree).newick() == "(A:1,B:2,(C:3,(D:1,E:1):2):2);"
    assert infer(tree, outgroup="C").newick() == "(((A:1,B:2):2,(D:1,E:1):2):1.5,C:1.5);"
    assert infer(tree, outgroup="A,B").newick() == "((A:1,B:2):1,(C:3,(D:1,E:1):2):1);"
    assert infer("(A:1,B:2,C:3,D:4,E:5);", outgroup=["A", "B"]).newick() == "(A:1,B:2,C:3,D:4,E:5);"
    assert "--no-clock" in infer("((A:1,B:1):1,C:2);", outgroup="A").notes[0]
    assert not infer("((A:1,B:1):1,C:2);", outgroup="C").notes
    for outgroup, message in [
        ("A,D", "no branch parts"),
        ("Z", "Z is not among"),
        ("A,B,C,D,E", "every species"),
    ]:
        with pytest.raises(gt.InputError, match=message):
            infer(tree, outgroup=outgroup)


def test_one_late_tree_without_a_clock_decides_even_in_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    text = "((A:1,B:1):1,(C:1,D:1):1);\n" * 3 + "((A:9,B:7):1,(C:3,D:4):1);\n"
    threading.Thread(target=pipe.write_text, args=[text], daemon=True).start()
    result = infer(pipe)
    assert (result.newick(), result.num_loci) == ("(A:1,B:1,(C:1,D:1):2);", 4)
    assert "line 4" in result.notes[0]


def test_species_that_never_share_a_locus():
    trees = ["((A:1,B:1):1,C:2);", "((A:1,B:1):2,D:3);"]
    with pytest.raises(gt.InputError, match="never share a locus: C and D"):
        infer(trees)
    allowed = infer(trees, allow_unshared=True)
    assert allowed.newick() == "(((A:1,B:1):1,C:2):1,D:3);"
    assert "C and D" in allowed.notes[-1]
    with pytest.raises(gt.InputError, match="never share a locus: B and C"):
        infer(["(A:1,B:3);", "(A:2,C:2);"])
    with pytest.raises(gt.InputError, match=r"never share a locus: \(A, B\) and \(C, D\)"):
        infer(["(A:1,B:1);", "(C:2,D:2);"])


def test_matrices_of_times():
    nan = np.nan
    first = [[0, 1, 4, 6], [1, 0, 5, 6], [4, 5, 0, 6], [6, 6, 6, 0]]
    second = [[0, nan, 3, nan], [nan] * 4, [3, nan, 0, nan], [nan] * 4]
    names, species = ["a1", "a2", "b", "c"], {"a1": "A", "a2": "A", "b": "B", "c": "C"}
    result = infer([first, second], species, names=names, clock=True, compare=True)
    assert result.newick() == "((A:3,B:3):3,C:6);"
    assert [split.origin for split in result.splits] == ["matrix 2", "matrix 1"]
    assert result.comparison.collapsed_gene_trees == ("((A,B),C);", "(A,B);")
    assert infer(np.array(first), clock=True).newick() == "(((1:1,2:1):3,3:4):2,4:6);"
    for matrix, message in [
        ([[0, 1], [2, 0]], "not symmetric"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, 1]], "shape"),
    ]:
        with pytest.raises(gt.InputError, match=message):
            infer(matrix)


def test_matrices_without_a_clock_get_neighbour_joining():
    uneven = [[0, 1.1, 0.3, 1.2], [1.1, 0, 1.2, 2.1], [0.3, 1.2, 0, 1.1], [1.2, 2.1, 1.1, 0]]
    result = infer(uneven, names="ABCD")
    assert (result.clock, result.tree.newick(lengths=False)) == (False, "(A,B,(C,D));")
    assert "matrix 1" in result.notes[0]
    assert infer([[0, 1, 3.001, 3], [1, 0, 3, 3], [3.001, 3, 0, 2], [3, 3, 2, 0]]).clock


def test_data_frames_carry_their_own_names():
    pandas = pytest.importorskip("pandas")
    first = pandas.DataFrame([[0, 4, 4], [4, 0, 3], [4, 3, 0]], columns=list("CAB"))
    second = pandas.DataFrame([[0, 1], [1, 0]], columns=list("CA"))
    assert infer(first).newick() == "((A:3,B:3):1,C:4);"
    assert infer([first, second]).newick() == "((A:1,C:1):2,B:3);"


def test_names_may_be_numbers_and_a_locus_may_hold_one_leaf():
    assert infer(["((1:1,2:1):2,3:3);", "(3:1);"], {1: 7, 2: 7, 3: 8}).newick() == "(7:3,8:3);"
    with pytest.raises(gt.InputError, match="not NoneType"):
        infer(None)


def test_a_clock_that_is_only_rough_is_reported():
    assert "differ by up to 1.0%" in infer("((A:1,B:0.98):1,C:2);").notes[0]
    assert not infer("((A:1,B:0.9999):1,C:2);").notes


def test_the_methods_for_comparison():
    trees = [
        "((A:1,B:1):8,C:9);",
        "((A:2,C:2):1,B:3);",
        "((A:2,C:2):1,B:3);",
        "((B:2,C:2):8,A:10);",
        "(B:2,C:2);",
    ]
    result = infer(trees, compare=True)
    assert result.tree.newick(lengths=False) == "((A,B),C);"
    assert result.comparison.majority_vote == "((A,C),B);"
    assert result.comparison.shallowest_divergence.newick() == "(A:4.25,(B:3.8,C:3.8):0.45);"
    assert result.comparison.collapsed_gene_trees[3:] == ("(A,(B,C));", "(B,C);")
    assert result.comparison.concordant_loci == 1
    assert result.is_concordant("(C,(B,A));")
    assert not result.is_concordant("(A,(B,C));")
    assert infer(trees[:2], compare=True).comparison.majority_vote is None


def test_the_methods_for_comparison_resolve_matrices_without_a_clock():
    uneven = [[0, 1.1, 0.3, 1.2], [1.1, 0, 1.2, 2.1], [0.3, 1.2, 0, 1.1], [1.2, 2.1, 1.1, 0]]
    comparison = infer([uneven, uneven], names="ABCD", compare=True).comparison
    assert comparison.votes == {"(A,B,(C,D));": 2}
    assert comparison.shallowest_divergence.newick(lengths=False) == "(A,B,(C,D));"


@pytest.mark.parametrize("seed", range(6))
def test_neighbour_joining_is_the_same_compiled_and_interpreted_with_ties(seed):
    points = np.random.default_rng(seed).integers(3, size=(14, 3 + seed))
    distances, trees = np.abs(points[:, None] - points).sum(axis=2), []
    for join in (join_neighbours, join_neighbours.interpreted):
        parents, lengths = np.empty(26, int), np.empty(26)
        nodes = join(distances.astype(float), parents, lengths)
        trees.append([*parents[:nodes], *lengths[:nodes]])
    assert trees[0] == pytest.approx(trees[1])


@pytest.mark.parametrize("clock", [True, False])
def test_five_thousand_levels(clock):
    rungs = (f",t{level}:{level if clock else 1}):1" for level in range(1, 5001))
    tree = "(" * 5000 + "t0:1" + "".join(rungs) + ";"
    result = infer(tree, {f"t{level}": f"s{level // 1000}" for level in range(5001)})
    assert result.clock == clock
    # Without a clock, the nearest alleles of the six groups lie along one path.
    assert result.is_concordant("(((((s0,s1),s2),s3),s4),s5);")
    assert not result.is_concordant("(((((s0,s2),s1),s3),s4),s5);")
    assert result.matrix[0, 5] == (5000 if clock else 4003)


def test_a_species_tree_deeper_than_the_stack():
    """Its table of nodes by species is also too large for one block."""
    tree = "(" * 2100 + "t0:1" + "".join(f",t{level}:{level}):1" for level in range(1, 2101)) + ";"
    assert infer(tree).is_concordant(tree)


def test_only_the_loci_behind_minima_are_remembered():
    result = infer([f"((A:{time},B:{time}):{900 - time},C:900);" for time in range(800, 0, -1)])
    assert [split.origin[-8:] for split in result.splits] == ["line 800", ", line 1"]
    assert len(result._minima.origins) < 120


def test_memory_does_not_grow_with_the_loci(tmp_path):
    trees = gt.glass.simulate_gene_trees(naive.random_species_tree(1, 26), 100, random_seed=1)
    text, peaks = "".join(tree.newick() + "\n" for tree in trees), []
    for count in (100, 700, 2800):
        (tmp_path / "trees").write_text(text * (count // 100))
        tracemalloc.start()
        assert infer(tmp_path / "trees").num_loci == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
