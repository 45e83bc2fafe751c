import math

import pytest

import exactgt as gt
from tests.alignment.support import FILES, fasta

TAIL = "T" * 10
SAMPLE = [row + TAIL for row in ["AAAA"] * 3 + ["GAAA"] * 2 + ["GGAA", "AAGG"]]


def test_the_mutations_of_an_outgroup_never_count_and_cost_no_site(locus):
    expected = locus(fasta(*SAMPLE, root="AAAA" + TAIL), ancestor="root").tree
    for outgroup in ("AAAA" + "CCC" + TAIL[3:], "ACAA" + "C-C-" + TAIL[4:], "ANAA" + TAIL):
        tree = locus(fasta(*SAMPLE, out=outgroup), outgroup="out").tree
        assert (tree, tree.fixed_sites, tree.origin.length) == (expected, (), 14)
    inside = locus(fasta(*SAMPLE, out="AAAG" + TAIL), outgroup="out").tree
    assert inside == locus(fasta(*SAMPLE, out="AAAG" + TAIL), ancestor="out").tree
    assert (inside.origin.bases[4], inside.origin.bases[3]) == (("G", "A"), ("A", "G"))


@pytest.mark.parametrize(
    ("relatives", "option"),
    [({"x": "NAAA"}, "outgroup"), ({"x": "AAAA", "y": "GAAA"}, "outgroup"), ({"x": "RAAA"}, "ancestor")],
)
def test_an_uncertain_root_sums_over_the_allowed_roots(locus, relatives, option):
    text = fasta(*SAMPLE, **{name: row + TAIL for name, row in relatives.items()})
    found = locus(text, **{option: ",".join(relatives)})
    assert "sum over 2 of the 5 possible roots" in found.notes[-1]
    roots = [locus(fasta(*SAMPLE, root=root + TAIL), ancestor="root").tree for root in ("AAAA", "GAAA")]
    assert {tree.digest for tree in found.tree.rootings()} == {tree.digest for tree in roots}
    total = sum(math.exp(gt.likelihood(tree, theta=2).log_likelihood) for tree in roots)
    assert gt.likelihood(found.tree, theta=2).log_likelihood == pytest.approx(math.log(total))


def test_an_outgroup_that_has_mutated_at_the_variable_sites_allows_more_roots(locus):
    star = ["A" * 8 + TAIL] * 9 + ["A" * site + "G" + "A" * (7 - site) + TAIL for site in range(8)]
    near, far = (locus(fasta(*star, out=row + TAIL), outgroup="out").tree for row in ("GAAAAAAA", "GGGAAAAA"))
    assert isinstance(near, gt.Genetree)
    assert any(rooted.counts[0] == 9 for rooted in far.rootings())


def test_roots_may_differ_between_files(saved, run):
    first = saved(fasta(*SAMPLE, chimp="AAAA" + "C" * 10), "first")
    second = saved(fasta(*SAMPLE, node="GAAA" + TAIL), "second")
    for options in (("--outgroup", "chimp,node"), ("--outgroup", "chimp", "--ancestor", "node")):
        loci = run("show", first, second, *options, "--json").json["loci"]
        assert [(each["n"], each["rooted"]) for each in loci] == [(7, True)] * 2
    assert [each.tree.n for each in gt.read_loci([first, second], ancestor=["chimp", "node"])] == [7, 7]
    for names, cause in (("chimp", "second: no record is named 'chimp'"), ("chimp,node,gorila", "'gorila'")):
        with pytest.raises(gt.InputError, match=cause):
            gt.read_loci([first, second], outgroup=names)
    with pytest.raises(gt.InputError, match="one ancestor"):
        gt.read(first, ancestor="chimp,s0")


@pytest.mark.parametrize("head", ["AAAA", "NAAA"])
def test_a_distant_ancestor_points_to_the_outgroup_option(locus, head):
    near, far = (locus(fasta(*SAMPLE, x=head + tail), ancestor="x") for tail in ("C" + TAIL[1:], "C" * 10))
    assert ["--outgroup" in " ".join(found.notes) for found in (near, far)] == [False, True]


@pytest.mark.parametrize("step", [1, -1])
def test_a_record_that_carries_most_sites_is_named(locus, step):
    records = (FILES / "far_reference_100.fasta").read_text().split(">")[1:]
    notes = locus(">" + ">".join(records[::step])).notes
    assert "alone carries 100 of the 113 sites" in notes[-1]
    assert not any("alone" in note for note in gt.read(FILES / "full.fasta").origin.notes)


def test_the_outgroup_fixes_the_ancestral_alleles_that_it_knows(locus):
    tree = locus(fasta(*["AAAA" + TAIL] * 3, *["GGGG" + TAIL] * 2, out="GNNA" + TAIL), outgroup="out").tree
    ancestral = gt.root_posterior(tree, theta=2).ancestral
    is_a = {
        site: chance if tree.origin.bases[site][0] == "A" else 1 - chance
        for site, chance in ancestral.items()
    }
    assert (is_a[1], is_a[2], is_a[4]) == pytest.approx((0, is_a[3], 1))
    assert 0.2 < is_a[2] < 0.8


def test_an_ancestor_keeps_its_place_on_a_given_tree(locus):
    text = fasta("A" + TAIL, "C" + TAIL, "C" + TAIL, root="T" + TAIL)
    trees = [
        locus(text, ancestor="root", tree=tree).tree for tree in ("((s1,s2),s0,root);", "((s0,s2),s1,root);")
    ]
    assert [(type(tree), tree.sites) for tree in trees] == [(gt.Genetree, 2), (gt.Genetree, 1)]


def test_samplers_and_ages_keep_to_the_allowed_roots(locus):
    tree = locus(fasta(*SAMPLE, out="NAAA" + TAIL), outgroup="out").tree
    exact, anywhere = (
        gt.likelihood(each, theta=2).log_likelihood for each in (tree, tree.reference.unrooted())
    )
    for method in ("clock", "griffiths-tavare", "stephens-donnelly"):
        found = gt.estimate(tree, theta=2, method=method, samples=4000, random_seed=1)
        assert abs(found.log_likelihood - exact) < 4 * found.standard_error < anywhere - exact
    weights = [math.exp(gt.likelihood(each, theta=2).log_likelihood - exact) for each in tree.rootings()]
    ages = [gt.ancestry(each, theta=2).tmrca.mean for each in tree.rootings()]
    expected = sum(weight * age for weight, age in zip(weights, ages, strict=True))
    assert gt.ancestry(tree, theta=2).tmrca.mean == pytest.approx(expected)
