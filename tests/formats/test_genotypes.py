"""VCF and tree sequences."""

import cyvcf2
import msprime
import pytest

import exactgt as gt
from tests.formats.spellings import SPELLINGS, TREE, vcf


def test_an_unphased_heterozygote_is_named(locus):
    text = vcf("ann bob cyd", "5 A G . 0/0 1/1 1/1", "9 C T . 0/0 0/1 1/1")
    with pytest.raises(gt.InputError, match="line 5: sample bob is an unphased heterozygote at site 9"):
        locus(text)
    haploid = locus(text, ploidy=1, drop_missing=True)
    assert (haploid.tree.n, haploid.tree.sites, haploid.to_dict()["columns_left_out"]) == (3, 1, 1)


@pytest.mark.parametrize("bar", "/|")
def test_a_haploid_written_as_diploid_is_not_counted_twice(locus, bar):
    text = vcf("ann bob cyd", "5 A G . 0/0 1/1 1/1".replace("/", bar))
    with pytest.raises(gt.InputError, match="haploid organism is written as diploid"):
        locus(text)
    assert [locus(text, ploidy=ploidy).tree.n for ploidy in (1, 2)] == [3, 6]


def test_samples_may_differ_in_ploidy(locus):
    tree = locus(vcf("she he", "5 A G AA=A 0|1 1", "7 A G AA=A 0|0 ./.", "9 C T AA=C 0|0 1")).tree
    assert (tree.names, tree.labels) == ((("she_1",), ("she_2",), ("he",)), (5, 9))


def test_phase_sets_must_not_change(locus):
    text = vcf("ann", "5 A G . 0|1:5", "9 C T . 1|0:9").replace("\tGT\t", "\tGT:PS\t")
    assert locus(text.replace(":9", ":5")).tree.sites == 2
    with pytest.raises(gt.InputError, match=r"ann starts a new phase set \(PS\) at site 9"):
        locus(text)


def test_the_root_comes_only_from_aa_or_an_ancestor(locus):
    text = vcf("a b c", "5 A G . 0 1 1", "9 C T AA=. 0 0 1")
    assert isinstance(locus(text).tree, gt.UnrootedGenetree)
    assert locus(text, ancestor="REF").tree.paths == ((0,), (5, 0), (9, 5, 0))
    partly = text.replace("AA=.", "AA=T")
    assert locus(partly, drop_missing=True).tree.paths == ((9, 0), (0,))
    assert "1 unknown only in the ancestor" in locus(partly, drop_missing=True).notes[0]
    assert locus(partly, unrooted=True).tree.sites == 2
    outgroup = vcf("out a", "5 A G . 1/1 0|1", "9 C T . 0/1 0|1")
    assert locus(outgroup, ancestor="out", drop_missing=True).tree.paths == ((5, 0), (0,))


def test_records_become_sites(locus):
    records = "3 A AT . 0 1 1", "5 ACG TCA . 0 1 1", "8 A G,* . 0 1 2", "9 C T . 0 1 0", "9 C G . 0 0 1"
    text = vcf("a b c", *records, "12 C T,CA . 0 0 1") + "mt\t20\t.\tA\tG\t.\tq10\t.\tGT\t0\t1\t0\n"
    found = locus(text, drop_conflicts=True)
    assert (found.tree.reference.labels, found.report.multiallelic) == ((5, 7, 12), (9,))
    assert found.notes[3:5] == [
        "Left out 1 record of insertions or deletions.",
        "Left out 1 record that failed a FILTER.",
    ]


def test_contigs_are_not_joined_or_split_unasked(saved):
    path = saved(vcf("a b", "5 A G AA=A 0 1") + vcf("a b", "5 A G AA=A 1 0", contig="Y").splitlines()[-1])
    with pytest.raises(gt.InputError, match="2 contigs"):
        gt.read(path)
    assert gt.read(path, contigs="linked").labels == ("Y:5", "mt:5")
    assert [found.name for found in gt.read_loci(path, contigs="independent")] == [f"{path}#mt", f"{path}#Y"]


@pytest.mark.parametrize(
    ("record", "message"),
    [("9 C T . 0", "ragged or truncated"), ("9 C T . 0 2", "ALT lacks"), ("9 C T . 0 x", "damaged")],
)
def test_a_bad_record_is_located(locus, record, message):
    with pytest.raises(gt.InputError, match=f"line 5: .*{message}"):
        locus(vcf("a b", "5 A G . 0 1", record))


def test_an_empty_genotype_is_located(locus):
    with pytest.raises(gt.InputError, match=r"line 4: .*empty field"):
        locus(vcf("a b", "5 A G . x 0|1").replace("x", ""))


def test_bcf(saved, tmp_path):
    header = '##contig=<ID=mt>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n#CHROM'
    reader = cyvcf2.VCF(str(saved(SPELLINGS["vcf, phased"][0].replace("#CHROM", header))))
    writer = cyvcf2.Writer(str(tmp_path / "out.bcf"), reader, mode="wb")
    for record in reader:
        writer.write_record(record)
    writer.close()
    assert gt.read(tmp_path / "out.bcf").equivalent(TREE)


def simulated(**options):
    ancestry = msprime.sim_ancestry(6, sequence_length=1e6, random_seed=3, **options)
    return msprime.sim_mutations(ancestry, rate=2e-6, random_seed=4)


def test_a_tree_sequence_agrees_with_its_own_exports(tmp_path, locus):
    sequence = simulated()
    sequence.dump(tmp_path / "sample")
    tree = gt.read(tmp_path / "sample")
    assert tree.sites == sequence.num_sites > 5
    assert tree.labels == tuple(sequence.sites_position)
    assert tree.equivalent(gt.Genetree.from_matrix(sequence.genotype_matrix().T))
    assert locus(sequence.as_vcf(), ancestor="REF").tree.equivalent(tree)


@pytest.mark.parametrize("model", [msprime.BinaryMutationModel(), msprime.JC69()], ids=["0/1", "bases"])
def test_simulated_sites_stay_apart_when_their_positions_are_rounded(locus, model):
    ancestry = msprime.sim_ancestry(6, sequence_length=3, random_seed=3)
    sequence = msprime.sim_mutations(ancestry, rate=1, model=model, discrete_genome=False, random_seed=4)
    tree = locus(sequence.as_vcf(allow_position_zero=True), ancestor="ref").tree
    assert tree.sites == sequence.num_sites > 5
    assert tree.equivalent(gt.Genetree.from_matrix(sequence.genotype_matrix().T))


def test_a_file_cut_within_its_last_genotype_is_refused(locus):
    with pytest.raises(gt.InputError, match=r"line 5: .*truncated"):
        locus(vcf("a b", "5 A G . 0|1 1|1", "9 C T . 0|0 0|1")[:-3])


def test_recombined_and_truncated_tree_sequences_are_refused(tmp_path, locus):
    simulated(recombination_rate=2e-6).dump(tmp_path / "many")
    with pytest.raises(gt.InputError, match="recombination"):
        gt.read(tmp_path / "many")
    with pytest.raises(gt.InputError, match="truncated"):
        locus((tmp_path / "many").read_bytes()[:900])
