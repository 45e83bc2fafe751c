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
    [("9 C T . 0", "ragged or truncated"), ("9 C T . 0 2", "ALT lacks"), ("9 C T . 0 x", "cannot be read")],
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


def with_format(keys, *records):
    return vcf(*records).replace("\tGT\t", f"\t{keys}\t")


def sizes(loci):
    return [(found.tree.n, found.tree.sites) for found in loci]


def test_contigs_without_a_variant_are_loci(saved):
    text = vcf("a b", "5 A G AA=A 0 1").replace("#CHROM", "##contig=<ID=Z>\n#CHROM")
    path = saved(text + "Y\t5\t.\tC\t.\t.\tPASS\t.\tGT\t0\t0\n")
    loci = gt.read_loci(path, contigs="independent")
    assert sizes(loci) == [(2, 1), (2, 0)]
    assert "only the header names (Z)" in " ".join(loci[0].notes)
    assert sizes(gt.read_loci(path, contigs="declared")) == [(2, 0), (2, 1), (2, 0)]


def test_each_contig_has_its_own_phase_sets(saved):
    text = with_format("GT:PS", "a", "5 A G . 0|1:5") + "Y\t7\t.\tC\tT\t.\tPASS\t.\tGT:PS\t0|1:7\n"
    assert sizes(gt.read_loci(saved(text), contigs="independent")) == [(2, 1), (2, 1)]
    with pytest.raises(gt.InputError, match="new phase set"):
        gt.read(saved(text), contigs="linked")


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (vcf("a b c", "5 A T MID=1 1 0 0", "5 A T MID=2 0 1 0"), (3, 2)),
        (vcf("a b c", "5 0 1 . 1 0 0", "6 2 3 . 0 1 0", "7 9 10 . 0 0 1"), (3, 3)),
        (vcf("a b", "5 A G . |0|1 |0|0", "9 C T . |0|1 |1|0"), (4, 2)),
        (vcf("a b c", "5 A T . ~ 1 0", "9 A T . ~ 0 1"), (2, 2)),
        (vcf("a b c", "5 A T . . 1 0", "9 A T . . 0 1"), (2, 2)),
        (vcf("a b", "5 A . . 0 0"), (2, 0)),
        (with_format("AB", "a b c", "5 A G . A G G", "9 C T . C C T"), (3, 2)),
        (with_format("GT:FT", "a b c", "5 A G . 1:lowDP 0:PASS 0:.", "9 C T . 0:PASS 1:PASS 1"), (3, 1)),
    ],
    ids=["SLiM", "numbered alleles", "leading phase", "null copy", "no call", "invariant", "Gubbins", "FT"],
)
def test_dialects(locus, text, size):
    assert sizes([locus(text)]) == [size]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_format("GT:PSL", "a", "5 A G . 0|1:x,x", "9 C T . 0|1:y,y"), "new phase set"),
        (vcf("a b", "5 A G . 0|0/1 0|0|0"), "unphased heterozygote"),
        (vcf("a b", "5 A G . 0/0|1 0|0|0"), "unphased heterozygote"),
        (vcf("a b c", "5 A G . ./. 1/1 1/1", "9 C T . ./. ./. 1/1"), "seems to stand for the reference"),
    ],
    ids=["PSL", "last copy unphased", "first copy unphased", "merged"],
)
def test_unknown_haplotypes_are_refused(locus, text, message):
    with pytest.raises(gt.InputError, match=message):
        locus(text)


def test_every_mutation_of_a_tree_sequence_is_a_site():
    sequence = msprime.sim_mutations(msprime.sim_ancestry(6, random_seed=3), rate=1, random_seed=4)
    carriers = [set(sequence.first().samples(node)) for node in sequence.mutations_node]
    assert sequence.num_sites == 1 < len(carriers)
    matrix = [[int(sample in own) for own in carriers] for sample in range(12)]
    assert gt.read(sequence).equivalent(gt.Genetree.from_matrix(matrix))


def test_a_tree_sequence_with_migrations_and_flanks():
    islands = msprime.Demography.island_model([1, 1], 1)
    options = {"demography": islands, "record_migrations": True, "sequence_length": 10, "random_seed": 1}
    tables = msprime.sim_ancestry({0: 2, 1: 3}, **options).dump_tables()
    tables.sequence_length = 20
    tables.build_index()
    assert gt.read(tables.tree_sequence()).n == 10
    assert gt.read(tables.tree_sequence(), population="pop_1").n == 6


def test_a_tree_sequence_gives_ages():
    dated = msprime.sim_ancestry([msprime.SampleSet(2), msprime.SampleSet(1, time=0.5)], random_seed=1)
    assert (gt.read(dated).ages.totals, gt.read(dated).ages.unit) == (((0, 4), (0.5, 2)), "generations")
    assert gt.read(dated, time_scale=2).ages.by_name["n5"] == 0.25
    assert not gt.read(dated, exclude="n4,n5").is_dated


def test_a_tree_sequence_with_several_roots_is_refused():
    with pytest.raises(gt.InputError, match="roots, so the samples have not all coalesced"):
        gt.read(msprime.sim_ancestry(5, end_time=0.05, random_seed=1))


def test_a_split_record_may_write_the_other_allele_as_missing(locus):
    split = vcf("a b c d", "5 A G . 0 1 . .", "5 A T . 0 . 1 1")
    assert locus(split).tree.equivalent(locus(vcf("a b c d", "5 A G,T . 0 1 2 2")).tree)


def test_gatks_phase_sets_must_not_change(locus):
    text = vcf("a b", "5 A G . 0|1:5_A_G 0|0:.", "900 C T . 0|1:900_C_T 0|0:.").replace(
        "\tGT\t", "\tGT:PID\t"
    )
    with pytest.raises(gt.InputError, match="new phase set"):
        locus(text)


def test_a_fifth_numbered_allele_is_not_taken_for_a_missing_call(locus):
    with pytest.raises(gt.InputError, match="over 4 numbered alleles"):
        locus(vcf("a b c d e", "5 0 1,2,3,4 . 0 1 2 3 4"))
