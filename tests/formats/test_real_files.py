"""Other people's files, against Biopython and the figures that come with them."""

import itertools

import pytest
from Bio import AlignIO

import exactgt as gt
from tests import support


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("damselfish_cr.nex", "nexus"),
        ("drosophila_acp29.fasta", "fasta"),
        ("macoma_cox1f.fasta", "fasta"),
        ("macoma_cox1f.phy", "phylip-relaxed"),
        ("woodmouse.fasta", "fasta"),
    ],
)
def test_conflicting_alignments_against_a_naive_reading(data, name, format):
    path = data / "samples" / name
    records = AlignIO.read(path, format)
    columns = dict(enumerate(zip(*(str(record.seq).upper() for record in records), strict=True), 1))
    complete = {site: column for site, column in columns.items() if set(column) <= set("ACGT")}
    binary = [site for site, column in complete.items() if len(set(column)) == 2]
    pairs = itertools.combinations(binary, 2)
    conflicts = [(i, j) for i, j in pairs if len(set(zip(columns[i], columns[j], strict=True))) == 4]

    with pytest.raises(gt.InputError, match=f"{len(conflicts)} conflicting pairs"):
        gt.read(path, parsimony=False)
    (locus,) = gt.read_loci(path, drop_conflicts=True)
    assert list(locus.report.pairs) == conflicts
    assert locus.report.left_out == len(columns) - len(complete)
    assert list(locus.report.multiallelic) == [site for site in complete if len(set(complete[site])) > 2]
    assert set(locus.tree.reference.labels) == set(binary) - set(locus.report.dropped)
    assert sorted(itertools.chain(*locus.tree.reference.names)) == sorted(record.id for record in records)


def test_tuberculosis_outbreaks_have_the_reference_likelihoods(data):
    rows = [row for row in support.reference_rows() if "tb_" in row["file"] and row["model"] == "beta:1"]
    assert len(rows) == 5
    for row in rows:
        path = data / "samples" / row["file"].rpartition("/")[2]
        tree = gt.read(path, ancestor=path.read_text().split()[0][1:])
        assert (tree.n, tree.sites) == (int(row["n"]), int(row["sites"]))
        found = gt.likelihood(tree, row["model"], rate=row["rate"]).log_likelihood
        assert found == pytest.approx(float(row["log_likelihood"]), abs=1e-8)


def test_matrices_paths_and_replicates(data):
    folder = data / "samples"
    assert gt.read(folder / "ward1991.matrix.dat").equivalent(support.named_tree("nuu_chah_nulth"))
    assert gt.read(folder / "gt1995_example.matrix.dat").multiplicities == (3, 4, 4, 11, 1, 2, 2, 3)
    assert gt.read(folder / "eclt_test.dat").labels == ("0.0", "0.2", "0.4", "0.6", "0.8")
    assert str(gt.read(folder / "ptree_specimen.dat")) == "2 : 2 1 0\n3 : 4 0\n1 : 6 4 0\n1 : 5 3 0"
    replicates = gt.read_loci(folder / "hudson_ms.out")
    assert [(locus.tree.n, locus.tree.sites) for locus in replicates] == [(20, s) for s in (15, 7, 6, 13, 15)]


def test_haploids_written_as_diploid(data):
    path = data / "samples" / "tb_lee2015_12samples.vcf"
    with pytest.raises(gt.InputError, match="G22566 is an unphased heterozygote at site 4663"):
        gt.read(path)
    assert gt.read(path, ploidy=1).n == 12


@pytest.mark.parametrize(
    ("name", "n", "groups"),
    [("mandenka_hvr1.arp", 119, 1), ("vigilant_dloop.meg", 70, 4), ("pmen1_gubbins.vcf", 11, 0)],
)
def test_the_files_of_other_programs(data, name, n, groups):
    (locus,) = gt.read_loci(data / "samples" / name, drop_conflicts=True)
    assert (locus.tree.n, len(locus.to_dict().get("groups", ()))) == (n, groups)


def test_bpps_loci_hold_unphased_diploids(data):
    path = data / "samples" / "bpp_frogs.phy"
    with pytest.raises(gt.InputError, match="unphased diploids"):
        gt.read_loci(path)
    assert [locus.tree.n for locus in gt.read_loci(path, ploidy=1, drop_conflicts=True)] == [
        21,
        28,
        28,
        24,
        30,
    ]


def test_a_cluster_is_chosen_from_metadata(data):
    metadata, path = data / "samples" / "tb_lee2015.metadata.tsv", data / "samples" / "tb_lee2015_sites.fasta"
    members = {line.split()[0] for line in metadata.read_text().splitlines() if line.endswith("\tMj-V.a")}
    tree = gt.read(path, metadata=metadata, population="Mj-V.a", ignore_dates=True, drop_conflicts=True)
    assert set(itertools.chain(*tree.reference.names)) == members
