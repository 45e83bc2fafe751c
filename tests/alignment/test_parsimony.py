import itertools
import random
import subprocess
import sys
from functools import cache

import pytest

import exactgt as gt
from tests.alignment.support import FILES, fasta

SETS = {"A": "A", "C": "C", "G": "G", "T": "T", "R": "AG", "Y": "CT", "N": "ACGT"}
COMPLEMENT = str.maketrans("ACGTRY", "TGCAYR")


def insertions(tree, leaf):
    yield tree, leaf
    if isinstance(tree, tuple):
        yield from ((left, tree[1]) for left in insertions(tree[0], leaf))
        yield from ((tree[0], right) for right in insertions(tree[1], leaf))


def every_tree(leaves):
    trees = [1]
    for leaf in range(2, leaves):
        trees = [larger for tree in trees for larger in insertions(tree, leaf)]
    return [(0, tree) for tree in trees]


def fewest_changes(trees, rows):
    """Sankoff's recursion on each tree."""

    @cache
    def costs(tree, site):
        if not isinstance(tree, tuple):
            return [0 if base in SETS[rows[tree][site]] else 99 for base in "ACGT"]
        below = [costs(child, site) for child in tree]
        return [sum(min(child[base], min(child) + 1) for child in below) for base in range(4)]

    return min(sum(min(costs(tree, site)) for site in range(len(rows[0]))) for tree in trees)


def random_rows(generator, count, sites):
    return ["".join(generator.choices("AGCTRYN", [12, 8, 1, 1, 1, 1, 1], k=sites)) for _ in range(count)]


def explains(tree, rows):
    """Whether the mutations lead from one sequence at the top to a sequence that fits each row."""
    drawn, bases = tree.reference, tree.origin.bases
    for site in range(len(rows[0])):
        tops = set("ACGT")
        for path, names in zip(drawn.paths, drawn.names, strict=True):
            steps = [bases[label] for label in path[-2::-1] if int(str(label).split("_")[0]) == site + 1]
            allowed = set.intersection(*(set(SETS[rows[int(name[1:])][site]]) for name in names))
            if any(one[1] != other[0] for one, other in itertools.pairwise(steps)):
                return False
            tops &= allowed if not steps else {steps[0][0]} if steps[-1][1] in allowed else set()
        if not tops:
            return False
    return True


def test_every_genetree_is_a_shortest_one_and_explains_the_data(locus):
    generator, trees = random.Random(1), every_tree(6)
    for _ in range(25):
        rows = random_rows(generator, 6, 9)
        tree = locus(fasta(*rows), force=True, ploidy=1).tree
        found = [tree, *tree.origin.alternatives]
        assert {each.sites for each in found} == {fewest_changes(trees, rows)}
        assert all(explains(each, rows) for each in found)
        assert len({each.digest for each in found}) == len(found)
    assert not explains(tree, rows[::-1])


@pytest.mark.parametrize("root", [{}, {"ancestor": "root"}, {"outgroup": "root"}])
def test_the_order_of_rows_and_the_strand_make_no_difference(locus, root):
    generator = random.Random(2)
    for _ in range(6):
        last, *rows = random_rows(generator, 12, 8)
        rows += generator.choices(rows, k=8)
        reverse = [row[::-1].translate(COMPLEMENT) for row in (last, *generator.sample(rows, len(rows)))]
        digests = []
        for text in (fasta(*rows, root=last), fasta(*reverse[1:], root=reverse[0])):
            tree = locus(text, force=True, ploidy=1, **root).tree
            digests.append([each.digest for each in (tree, *tree.origin.alternatives)])
        assert digests[0] == digests[1]
    assert gt.read(FILES / "strand_forward.fasta").equivalent(gt.read(FILES / "strand_reverse.fasta"))


def test_equally_small_sets_of_sites_are_dropped_as_in_the_first_release(locus):
    rows = ("GGAGTTTT", "AAGGTCTT", "AGGATTTT", "GGGGTTCT", "GGAGTTTT", "GGAATTCT", "GGGGTTTT")
    assert list(locus(fasta(*rows), drop_conflicts=True).report.dropped) == [4, 7]


def test_the_more_probable_genetree_is_preferred(locus):
    tree = locus(fasta(*["AAT"] * 9, *["GAT"] * 6, *["AGT"] * 2, "GGT")).tree
    assert sorted(tree.distances()[3]) == [0, 1, 2, 3]
    assert tree.distances()[3, 1] == 1
    assert tree.origin.alternatives
    for model, other in itertools.product(("kingman", "beta:1.3"), tree.origin.alternatives):
        best, rival = (gt.likelihood(each, model, theta=1).log_likelihood for each in (tree, other))
        assert best > rival


def test_an_incomplete_sequence_joins_the_commonest_haplotype_that_it_fits(locus):
    found = locus(fasta(*["AAAT"] * 2, *["GAAT"] * 3, *["GCAT"] * 9, "NAAT"))
    assert found.tree.multiplicities == (2, 4, 9)
    assert "with 1 missing call filled in" in found.notes[0]
    assert locus(fasta("AAT", "AAT", "CAT", "CAT", "CAT", "RAT")).tree.multiplicities == (3, 3)


def test_sequences_that_differ_only_in_missing_calls_keep_their_genetree(locus):
    generator, haplotypes = random.Random(4), ["AAAAAA", "GGAAAA", "GGGGAA", "AAAAGG"]
    rows = [
        row[:gap] + "N" + row[gap + 1 :] for row in haplotypes * 30 for gap in [generator.randrange(len(row))]
    ]
    assert locus(fasta(*rows)).tree.equivalent(locus(fasta(*haplotypes * 30)).tree)


def test_a_known_ancestor_is_the_root_of_the_sample(locus):
    tree = locus("10\n10\n10\n11\n11\n01\n").tree
    assert (type(tree), tree.sites, tree.fixed_sites) == (gt.Genetree, 3, ())


def test_repeat_mutations_are_counted_and_said_first(run):
    shown = run("show", FILES / "hot_spots.fasta", "--json").json
    assert (shown["sites"], shown["variable_sites"], shown["repeat_mutations"]) == (44, 36, 8)
    printed = run("likelihood", FILES / "strand_forward.fasta", "--theta", 1).out
    assert printed.startswith("Note: The genetree was inferred by parsimony, with 1 repeat mutation")


def test_a_short_read_costs_no_site_unless_columns_are_dropped():
    whole, dropped = (gt.read(FILES / "short_read.fasta", drop_missing=drop) for drop in (False, True))
    assert (whole.sites, dropped.sites) == (7, 2)
    assert gt.fit(whole).estimates["theta"].value == pytest.approx(2.15, abs=0.05)
    record = dropped.origin.record
    assert (record["haplotypes_before"], record["haplotypes_after"]) == (8, len(dropped.multiplicities))
    assert 0 < record["diversity_after"] < record["diversity_before"]


def test_diversity_is_the_mean_difference_of_a_pair(locus):
    rows = ["AAAT", "AAAT", "GAAT", "GGAT", "AGAT", "AGCT"]
    pairs = [sum(map(str.__ne__, *pair)) for pair in itertools.combinations(rows, 2)]
    record = locus(fasta(*rows), drop_conflicts=True).to_dict()
    assert record["diversity_before"] == pytest.approx(sum(pairs) / len(pairs))


def test_clean_data_are_not_inferred_and_load_no_compiler():
    program = "import sys, exactgt; print(exactgt.read(sys.argv[1]).origin.record['inferred'], *sys.modules)"
    inferred, *modules = subprocess.check_output(
        [sys.executable, "-c", program, FILES / "full.fasta"]
    ).split()
    assert (inferred, b"numba" in modules) == (b"False", False)


def test_a_given_tree_replaces_the_search(locus, saved, run):
    rows = ["AAAT", "AAAT", "GGAT", "GGCT", "AACT"]
    for text, shape in (
        ("((s0,s1),(s2,s3),(s4,other));", ((0, 1), (2, 3), 4)),
        ("((S0:1,s2:2)90,(s1,s3),s4);", ((0, 2), (1, 3), 4)),
        ("(s0,s1,s2,s3,s4);", (0, 1, 2, 3, 4)),
    ):
        tree = locus(fasta(*rows), tree=text).tree
        assert tree.sites == fewest_changes([shape], rows)
        assert explains(tree, rows)
    refused = run("convert", saved(fasta(*rows)), "--tree", saved("(s0,s1,(s2,s3));", "tree"))
    assert (refused.status, "lacks 1 sequence: s4" in refused.err) == (2, True)


def test_the_length_is_the_columns_used_or_else_given(locus):
    text = fasta("AAAA-AT", "GAAA-AT", "GANA-CT")
    assert [locus(text, drop_missing=drop).tree.origin.length for drop in (False, True)] == [6, 5]
    variants = fasta("AA", "GA", "GC")
    assert [locus(variants, length=length).tree.origin.length for length in (None, 900)] == [None, 900]
    with pytest.raises(gt.InputError, match="has 7 columns"):
        locus(text, length=3)


@pytest.mark.parametrize(
    ("name", "changes"), [("woodmouse.fasta", 68), ("macoma_cox1f.fasta", 40), ("h3n2_na_20.fasta", 179)]
)
def test_real_alignments_reach_the_best_known_scores(data, name, changes):
    assert gt.read(data / "samples" / name).sites == changes


def test_different_sequences_cannot_share_a_leaf_of_the_given_tree(locus):
    assert locus(">a\nAA\n>a\nNA\n>b\nAG\n", tree="(a,b);").tree.sites == 1
    with pytest.raises(gt.InputError, match="one leaf, a, for the different sequences"):
        locus(">a\nAA\n>a\nAG\n>b\nAG\n", tree="(a,b);")
