"""Quartet support, the internode tree, the warnings that they lead to, and the paper's conditions."""

import itertools
import math
import random
from contextlib import ExitStack

import numpy as np
import pytest

import exactgt as gt
from exactgt.glass.inference.internodes import mean_internode_distances
from exactgt.glass.inference.quartets import quartet_support
from exactgt.glass.inference.stream import LocusStream
from exactgt.glass.loci.sequences import SequenceDistances
from exactgt.glass.reading.inputs import LocusInputs
from exactgt.glass.reading.species_maps import as_allele_map
from exactgt.glass.reading.species_trees import as_plain_tree
from tests.glass import naive_glass as naive
from tests.glass.test_glass_infer import messy_gene_trees, texts

infer = gt.glass.infer
FOUR = "(((A:1,B:1):1,C:2):1,D:3);"


def topologies(trees, species):
    with ExitStack() as cleanup:
        inputs = LocusInputs(texts(trees), None, cleanup)
        loci = LocusStream(inputs, as_allele_map(species), SequenceDistances(None, None), 0, cleanup)
        list(loci.read(clock=False))
        return list(loci.topologies())


@pytest.mark.parametrize("seed", range(6))
def test_quartets_and_internode_distances_are_those_listed_one_by_one(seed):
    trees, species = messy_gene_trees(seed, clock=True)
    generator = random.Random(seed)
    for node in [node for tree in trees for node in tree.internal_nodes()[1:] if seed % 2]:
        if generator.random() < 0.4:
            node.edge.collapse()
    batches, counted = topologies(trees, species), {}
    alike = "((A,B,(C,D)),E,F,G);", "((A,B,(C,D)),(E,F),G);"  # They share one branch, and another's split.
    for newick in (naive.random_species_tree(seed, 7), *alike, "((A,G,C),(D,(E,F),B));"):
        tree = as_plain_tree(newick)
        found = quartet_support(batches, tree, counted)
        assert len(found) == len(naive.splits(newick))
        for node, support in found.items():
            ends = naive.branch_ends(newick, frozenset(tree.clade(node)))
            assert support == naive.quartet_counts(trees, ends, species.get)
    means = mean_internode_distances(batches, 7)
    assert mean_internode_distances(batches, 7, most_for_a_product=0) == pytest.approx(means)
    for pair, expected in naive.internode_distances(trees, species.get).items():
        assert means[tuple(map("ABCDEFG".index, pair))] == pytest.approx(expected)


def test_support_is_that_of_the_coalescent_over_several_batches():
    tree = "((((A:1,B:1):1.5,C:2.5):0.7,D:3.2):9,E:12.2);"
    result = infer(gt.glass.simulate_gene_trees(tree, 8000, random_seed=1))
    expected = {frozenset("AB"): 1 - 2 / 3 * math.exp(-1.5), frozenset("ABC"): 1 - 2 / 3 * math.exp(-0.7)}
    assert result.support == pytest.approx(expected, abs=0.015)
    assert [row["quartets"] for row in result.to_dict()["support"]] == [16_000, 16_000]
    assert not result.notes
    assert "Internode" not in str(result.report())
    assert naive.splits(result.to_dict()["internode_tree"]) == naive.splits(tree)


def test_one_bad_locus_is_said_first_and_the_other_method_is_given(run, tmp_path):
    (tmp_path / "genes").write_text(FOUR * 30 + "(((A:0.5,C:0.5):2,B:2.5):1,D:3.5);")
    printed = run("glass", "infer", tmp_path / "genes", "--plot", tmp_path / "tree.svg").out
    assert printed.startswith("Note: Most loci contradict")
    assert "do not trust" in printed.splitlines()[0]
    assert "It is not GLASS" in printed
    assert "found in" not in printed
    assert "found in" in run("glass", "infer", tmp_path / "genes", "--pairs").out
    assert (tmp_path / "tree.svg").stat().st_size
    found = run("glass", "infer", tmp_path / "genes", "--json").json
    assert found == infer(tmp_path / "genes").to_dict()
    assert found["support"] == [{"clade": ["A", "C"], "support": 1 / 31, "quartets": 31}]
    assert found["newick_with_support"] == "(((A:0.5,C:0.5)0.0323:0.5,B:1):2,D:3);"
    assert naive.splits(found["internode_tree"]) == naive.splits(FOUR)
    assert found["internode_support"][0]["support"] == 30 / 31


@pytest.mark.parametrize(
    ("loci", "opening"), [(30, "The loci neither confirm"), (2000, "GLASS's tree has short")]
)
def test_short_true_branches_are_not_called_wrong(loci, opening):
    result = infer(gt.glass.simulate_gene_trees("(((A:1,B:1):0.1,C:1.1):0.1,D:1.2);", loci, random_seed=1))
    assert result.notes[0].startswith(opening)
    assert not result.is_doubtful
    assert "Internode tree" in str(result.report())


def test_a_branch_near_a_third_is_doubted_if_a_rival_has_clearly_more():
    wrong, third = "(((A:0.5,C:0.5):2,B:2.5):1,D:3.5);", "(((B:1.5,C:1.5):1,A:2.5):1,D:3.5);"
    result = infer([FOUR] * 50 + [wrong] * 30 + [third] * 20)
    assert result.is_doubtful
    assert "only 30% agree with (A, C). Another grouping has 50%" in result.notes[0]
    assert not infer([FOUR] * 5 + [wrong] * 3 + [third] * 2).is_doubtful


def test_a_collapsed_tree_is_said_first_and_drawn_beside_the_other():
    result = infer([FOUR, FOUR, "(((A:0,C:0):0,B:0):1,D:1);"])
    assert result.notes[0].startswith("GLASS's tree is collapsed: it lacks 1 of the 2")
    assert "skip-near-zero" not in str(result.report())
    first, second = result.plot().axes
    assert [text.get_text() for text in second.texts] == ["100"]
    assert [label.get_text() for label in first.get_yticklabels()] == list("ABCD")
    clear = infer(FOUR)
    assert clear.plot(ax=first) is first.figure


def test_branches_near_length_zero_resolve_nothing():
    ladder = "((((A:1,C:1):0,D:1):1e-6,B:1):1,E:2);"
    trees = [ladder, ladder, "(((A:0.5,B:0.5):1,(C:0.6,D:0.6):0.9):1,E:2.5);"]
    assert min(infer(trees).support.values()) < 1
    result = infer(trees, near_zero=1e-5)
    assert result.support == {frozenset("AB"): 1, frozenset("CD"): 1}
    assert not result.is_doubtful
    assert infer("((A:0,B:0):0,(C:0,D:0):0);").internode_tree.splits()


def test_topologies_alone_give_the_internode_tree():
    result = infer(["((A,B),(C,(D,E)));", "(A,B,(C,(D,E)));", "((A,C),(B,(D,E)));"], outgroup="E")
    assert (result.to_dict()["newick"], result.to_dict()["internode_tree"]) == (None, "((((A,B),C),D),E);")
    assert "no branch lengths" in result.notes[0]
    with pytest.raises(gt.InputError, match="only the internode tree"):
        result.newick()
    with pytest.raises(gt.InputError, match="never share a locus: C and D"):
        infer(["(A,B,C);", "(A,B,D);"])


@pytest.mark.parametrize("seed", range(12))
def test_conditions_on_the_data_are_those_of_the_paper(seed):
    tree = naive.random_species_tree(seed, 5)
    genes = [gene.newick() for gene in gt.glass.simulate_gene_trees(tree, 2 + 3 * seed, random_seed=seed)]
    found = infer(genes, species_tree=tree, noise=0.02).to_dict()["conditions"]
    heights, times = naive.heights(tree), naive.minima(map(naive.read, genes))
    for (prefix, noise), (form, only) in itertools.product(
        [("", 0), ("noisy_", 0.02)], [("siblings", True), ("all_pairs", False)]
    ):
        assert found[f"{prefix}star_{form}"]["holds"] == naive.star(heights, times, noise, only)
    paths = naive.half_distances(naive.read(tree))
    assert found["largest_distance_error"] == pytest.approx(
        max(2 * (times[pair] - paths[pair]) for pair in paths)
    )


def test_conditions_name_the_clades_at_which_they_fail(run, tmp_path):
    (tmp_path / "genes").write_text("((A:1.9,B:1.9):2,(C:3.5,D:3.5):0.4);(((A:2.5,C:2.5):1,B:3.5):1,D:4.5);")
    arguments = "glass", "infer", tmp_path / "genes", "--species-tree", FOUR, "--noise", 0.1
    found = run(*arguments, "--json").json["conditions"]
    assert found["star_siblings"] == {"holds": True, "fails_at": []}
    assert found["star_all_pairs"] == {"holds": False, "fails_at": [["A", "B", "C"]]}
    assert found["noisy_star_siblings"]["fails_at"] == [["A", "B"]]
    assert (found["noise_tolerated"], found["m_prime"]) == (pytest.approx(0.05), 1)
    assert "fails at (A, B, C)" in run(*arguments).out
    too_early = infer("(((A:0.5,B:0.5):1.5,C:2):1,D:3);", species_tree=FOUR).conditions
    assert too_early.star(siblings=True).fails_at == [("A", "B")]


def test_conditions_without_a_clock_in_other_units_or_without_lengths():
    uneven = "((A:1,B:4):1,(C:1,D:3):1);"
    for length, holds in [(1.24, True), (1.26, False)]:
        result = infer(uneven.replace("A:1", f"A:{length}"), species_tree=uneven)
        assert result.conditions.results["quarter_condition"].holds == holds
        assert result.conditions.star(siblings=True) is None
    generations = "(((A:1000,B:1000):1000,C:2000):1000,D:3000);"
    assert "same units" in infer(FOUR, species_tree=generations).notes[-1]
    scaled = infer(FOUR, species_tree=generations, mutation_rate=1e-3).conditions
    assert all(result.holds for result in scaled.results.values() if result)
    bare = infer(FOUR, species_tree="(((A,B),C),D);")
    assert (bare.multilocus_concordant, bare.conditions) == (True, None)


def test_the_bound_of_section_7():
    newick = "((A:4,B:4)ab:2,(C:3,D:3)cd:3)root;"
    rates = {"A": 1, "B": 3, "C": 2, "D": 1, "ab": 1, "cd": 2, "root": 4}
    tree = gt.glass.species_tree(newick, population_sizes=0.5, mutation_rates=rates)
    result = gt.glass.power(tree, [40, 80], noise=0.05, epsilon=0.05, num_replicates=4000, random_seed=1)
    assert result.m_prime == 2
    for row in result.rows:
        misses = np.exp(-row.loci * (2 / 8 - 0.05) / np.array([1, 2, 4])) @ [1, 1, 4]
        assert row.bounds.section_7_bound == pytest.approx(1 - misses)
        assert row.bounds.section_7_bound < row.quarter_condition <= row.simulated
    assert result.loci_needed.simulated < result.loci_needed.by_bound == 88
    # Without noise, one pair meets in time with just the chance that the bound assumes.
    pair = gt.glass.species_tree("(A[&rate=1]:1,B[&rate=2]:1)[&rate=0.5];")
    (row,) = gt.glass.power(pair, 3, random_seed=1).rows
    assert row.quarter_condition == pytest.approx(row.bounds.section_7_bound, abs=0.015)


def test_the_primates(data):
    path = data / "gene_trees" / "song_primates.424.gene.tre"
    for skip in (False, True):
        result = infer(path, skip_near_zero=skip)
        assert result.notes[0].startswith("Most loci contradict" if skip else "GLASS's tree is collapsed")
        apes = {frozenset(["Human", "Chimpanzee"]), frozenset(["Human", "Chimpanzee", "Gorilla"])}
        assert apes < result.internode_tree.clades()
        assert len(str(result.report()).splitlines()) < 26


def test_three_species_are_doubted_if_most_loci_have_another_closest_pair():
    result = gt.glass.infer(["((A:1,B:1):2,C:3);", "(A:3,B:3,C:3);", *["((A:2,C:2):1,B:3);"] * 30])
    assert result.newick() == "((A:1,B:1):1,C:2);" and result.is_doubtful
    assert "(A, B) is the closest pair in 1 of 31, and (A, C) in 30. That is too few" in result.notes[0]
    assert not gt.glass.infer(["((A:1,B:1):2,C:3);", "((A:2,C:2):1,B:3);"]).is_doubtful
