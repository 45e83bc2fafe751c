"""One sample of 40 in two populations, as each program that counts haplotypes writes it."""

import io

import pandas as pd
import pytest

import exactgt as gt
from exactgt.genetree.descriptions import sample_notes
from tests.formats.spellings import vcf

HAPLOTYPES = {"H1": ("AAAA", 20, 14), "H2": ("GAAA", 3, 0), "H3": ("AGAA", 0, 2), "H4": ("AAGG", 1, 0)}


def each(row, skip_zero=None):
    return "".join(
        row.format(name=name, bases=bases, north=north, south=south, total=north + south)
        for name, (bases, north, south) in HAPLOTYPES.items()
        if skip_zero is None or (north, south)[skip_zero]
    )


def individuals(row):
    return "".join(
        row.format(name=f"{name}{group[0]}{copy}", bases=bases, group=group)
        for name, (bases, *counts) in HAPLOTYPES.items()
        for group, count in zip(("North", "South"), counts, strict=True)
        for copy in range(count)
    )


def nexus(before="", after="", rows=None, taxa=4):
    matrix = rows or each("{name} {bases}\n")
    return f"#NEXUS\n{before}begin data; dimensions ntax={taxa} nchar=4;\nmatrix\n{matrix};\nend;\n{after}"


def arlequin(row, profile="", haplotypes=""):
    samples = [
        f'SampleName="{name}" # a comment\nSampleSize={size}\nSampleData={{\n'
        + each(row.replace("COUNT", f"{{{name.lower()}}}"), skip_zero=index)
        + "}\n"
        for index, (name, size) in enumerate([("North", 24), ("South", 16)])
    ]
    head = f'[Profile]\nTitle="No. #1 {{x}}"\nNbSamples=2\nDataType=DNA\n{profile}[Data]\n{haplotypes}'
    return head + "[[Samples]]\n" + "".join(samples) + '[[Structure]]\nGroup={\n"North"\n"South"\n}\n'


TRAITS = "begin traits; dimensions ntraits=2; format labels=yes separator=Comma;\ntraitlabels North South;\n"
DNASP = "[Hap#  Freq. Sequences]\n" + each("[{name}:  {total}    1-2]\n")
WITH_GROUPS = {
    "PopART": nexus(after=TRAITS + "matrix\n" + each("{name} {north},{south}\n") + ";\nend;\n"),
    "PopART, with commas and blanks": nexus(
        after=TRAITS.replace("North South", "North, South")
        + "matrix\n"
        + each("{name} {north}.0,{south}\n").replace(",0", ",")
        + ";\nend;\n"
    ),
    "PopART, with its own missing symbol": nexus(
        after=TRAITS.replace("labels=yes", "missing=-")
        + "matrix\n"
        + each("{name} {north},{south}\n").replace(",0", ",-")
        + ";\nend;\n"
    ),
    "PopART, with names that differ in case": nexus(
        after=TRAITS + "matrix\n" + each("{name} {north},{south}\n") + ";\nend;\n"
    ).replace("H2", "h1"),
    "PopART and DnaSP": nexus(DNASP + TRAITS + "matrix\n" + each("{name} {north} {south}\n") + ";\nend;\n"),
    "sets of taxa": nexus(
        rows=individuals("{name} {bases}\n"),
        taxa=40,
        after="begin sets; taxset North = 1-20 35-37 H4N0; taxset South = 21 - 34 38 39; taxset a=1-.; end;",
    ),
    "Arlequin": arlequin("{name} COUNT {bases}\n"),
    "Arlequin with a list": arlequin(
        "{name} COUNT\n", haplotypes="HaplList={\n" + each("{name} {bases}\n") + "}\n"
    ),
    "MEGA": "#MEGA\n!Title it's a title;\n!Format DataType=DNA [a comment] NSeqs=40;\n"
    + individuals("#{name}_{{{group}}}\n{bases}\n"),
    "Arlequin with quoted names, spelled out once": arlequin('"{name} x" COUNT {bases}\n').replace(
        "14 AAAA", "14"
    ),
    "MEGA with a space": "#MEGA\n" + individuals("#{name} {{{group}}} {bases}\n"),
    "MEGA, interleaved": '#mega\nTITLE: old\n"a comment"\n'
    + individuals("#{name}{{year=2001|population={group}}} {bases[0]}{bases[1]}\n")
    + "!Domain=second;\n"
    + individuals("#{name} {bases[2]} {bases[3]}\n"),
    "a column for each": "haplotype,sequence,North,South\n" + each("{name},{bases},{north},{south}\n"),
    "blanks and a total": "id;sequence;North;South;N\n"
    + each("{name};{bases};{north};{south};{total}\n").replace(";0;", ";;"),
    "floats from pandas": "id,sequence,North,South\n" + each("{name},{bases},{north}.0,{south:.1e}\n"),
    "a column of groups": "name\tpopulation\tsequence\n" + individuals("{name}\t{group}\t{bases}\n"),
}
WITHOUT_GROUPS = {
    "DnaSP": nexus(DNASP),
    "traits that are no counts": nexus(
        rows=individuals("{name} {bases}\n"),
        taxa=40,
        after=TRAITS + "matrix\n" + individuals("{name} 1,1\n").replace("1,1", "0,?", 1) + "; end;",
    ),
    "GEOTAGS": nexus(after="begin geotags; matrix\n" + each("{name} 54.1,-3.5,{total}\n") + "; end;"),
    "DnaSP in one comment": nexus("[Hap#  Freq. Sequences\n" + each("{name}  {total}  1-2\n") + "]\n"),
    "DnaSP in MEGA": "#MEGA\n!Title haplotypes;\n" + DNASP + each("#{name} {bases}\n"),
    "sizes in NEXUS": nexus(rows=each("'{name};size={total}' {bases}\n")),
    "sizes in PHYLIP": "4 4\n" + each("{name};size={total} {bases}\n"),
    "sizes in MEGA": "#MEGA\n" + each("#{name};size={total} {bases}\n"),
    "counts by hand": each(">{name} (n={total})\n{bases}\n"),
    "sizes by hand": each(">{name}|size={total}\n{bases}\n"),
    "OBITools 4": each('>{name} {{"count":{total}}}\n{bases}\n'),
    "VSEARCH": each(">{name};size={total};\n{bases}\n"),
    "OBITools": each(">{name} count={total}; direction=forward;\n{bases}\n"),
}
FASTA = individuals(">{name} from the field\n{bases}\n")


def copies(tree):
    return sorted(tree.multiplicities)


@pytest.mark.parametrize("spelling", WITH_GROUPS | WITHOUT_GROUPS)
def test_counts_are_read(locus, spelling):
    tree = locus((WITH_GROUPS | WITHOUT_GROUPS)[spelling]).tree
    assert tree.equivalent(locus(FASTA).tree) and copies(tree) == [1, 2, 3, 34]


@pytest.mark.parametrize("spelling", WITH_GROUPS)
def test_a_population_is_chosen_from_the_files_own_groups(locus, spelling):
    text = WITH_GROUPS[spelling]
    assert locus(text).to_dict()["groups"] == {"North": 24, "South": 16}
    assert copies(locus(text, population="south").tree) == [2, 14]
    assert locus(text, population="South,North").tree.n == 40
    with pytest.raises(gt.InputError, match=r"no sequence belongs to 'East'.*North, South"):
        locus(text, population="East")


@pytest.mark.parametrize(
    "text",
    [
        ">a size=31\nAA\n>b size=1\nAA\n>c size=2\nAG\n",
        ">a size=4\nAAAA\n>b size=3\nAAG-\n>c size=4\nGAAA\n",
        ">a n=2\nAAA\n>b n=2\nAAG\n>c n=2\nGAA\n",
        ">a insert_size=1\nAAA\n>b insert_size=2\nAAG\n>c insert_size=2\nGAA\n",
    ],
)
def test_other_numbers_in_titles_are_no_counts(locus, text):
    assert locus(text).tree.n == 3


def test_metadata_may_be_a_data_frame(locus):
    frame = pd.read_csv(io.StringIO("name,region\n" + individuals("{name},{group}\n")))
    for metadata in frame, frame.set_index("name"):
        assert locus(FASTA, metadata=metadata, population="North").tree.n == 24


@pytest.mark.parametrize(
    ("commands", "labels"),
    [
        ("exclude 1; exclude 3 /only;", (1, 2, 4)),
        ("include 2-3 /only;", (2, 3)),
        ("charset gene = other.fasta: 1-9; exclude uninf 2;", (1, 3, 4)),
    ],
)
def test_paups_ways_to_exclude_sites(locus, commands, labels):
    assert locus(nexus(after=f"begin paup; {commands} end;")).tree.reference.labels == labels


def test_a_group_in_another_letter_case_is_the_same(locus):
    text = WITH_GROUPS["MEGA"].replace("{North}", "{NORTH}", 1)
    assert locus(text).to_dict()["groups"] == {"North": 24, "South": 16}


def test_a_population_may_be_called_na(locus, saved):
    metadata = saved("name,region\n" + individuals("{name},{group}\n").replace("North", "NA"), "metadata")
    assert locus(FASTA, metadata=metadata, population="NA").tree.n == 24


def test_a_column_titled_n_may_be_one_population(locus):
    rows = each("{name},{bases},{north},{south}\n")
    assert locus("id,sequence,N,S\n" + rows).tree.n == 40
    with pytest.raises(gt.InputError, match="--counts N or --counts 'N,Bay'"):
        locus("id,sequence,N,Bay\n" + rows)
    assert [locus("id,sequence,N,Bay\n" + rows, counts=titles).tree.n for titles in ("N", "N,Bay")] == [
        24,
        40,
    ]
    assert locus("id,sequence,N,Age\n" + rows).tree.n == 24


def test_other_numbers_are_not_taken_for_populations(locus):
    with pytest.raises(gt.InputError, match=r"could each hold the counts.*--counts 'infected,eggs'"):
        locus("id,sequence,infected,eggs\na,AA,0,3\nb,AA,1,0\nc,AG,1,5\n")


def test_arlequins_other_forms(locus, saved):
    saved(each("{name} {bases}\n"), "list.hap")
    assert (
        locus(arlequin("{name} COUNT\n", haplotypes='HaplList = EXTERN "C:\\work\\list.hap"\n')).tree.n == 40
    )
    head = "[Profile]\nDataType=DNA\n{}\n[Data]\nSampleSize=4\nSampleData={{\n{}}}\n"
    assert copies(locus(head.format("Frequency=REL", "a 0.75 AA\nb 0.25 AG\n")).tree) == [1, 3]
    diploids = "a 3 AA\nAA\nb 1 AA\nGG\n"
    assert copies(locus(head.format("GenotypicData=1", diploids)).tree) == [1, 7]
    with pytest.raises(gt.InputError, match="line 10: 'b' is an unphased heterozygote"):
        locus(head.format("GenotypicData=1\nGameticPhase=0", diploids))


def test_populations_in_the_formats_without_names(locus):
    paths = "0 10 : 0\n1 6 : 0\n0 3 : 1 0\n1 2 : 2 1 0\n1 1 : 3 0\n"
    assert (locus(paths).tree.n, locus(paths).tree.sites) == (22, 3)
    assert str(locus(paths, population="0").tree) == "10 : 0\n3 : 1 0"
    ms = "ms 3 1 -t 1 -I 2 1 2 0.5\n\n//\nsegsites: 1\npositions: 0.5\n0\n0\n1\n"
    assert copies(locus(ms, population="2").tree) == [1, 1]


@pytest.mark.parametrize(
    "metadata",
    [
        "strain\tdate\tregion\n" + individuals("{name}\t2020-XX-XX\t{group}\n"),
        "#name,date,country\n" + individuals("{name},2020.5,{group}\n"),
        "Our samples;;\n\nNo;Site;Sample ID\n" + individuals("7;{group};{name}\n").lower(),
        "name, date, bay\n" + individuals("{name}, 2020, {group}\n"),
        '"pop" "date"\n' + individuals('"{name}" "{group}" 2020\n'),
        individuals("{name}  {group}\n"),
        "virus,code,bay\n" + individuals("flu,{name},{group}\n"),
        "strain\tauthors\tcountry\n" + individuals('{name}\t"Li\t{group}\n'),
        "Tube,Depth,Bay\n" + individuals("{name},5,{group}\n"),
    ],
)
def test_a_population_is_chosen_from_metadata(locus, saved, metadata):
    assert copies(locus(FASTA, metadata=saved(metadata, "metadata"), population="South").tree) == [2, 14]


def test_metadata_that_leave_a_doubt(locus, saved):
    def read(rows, **options):
        return locus(
            ">a\nAA\n>b\nAG\n>c\nGA\n", metadata=saved("name,state,city\n" + rows, "table"), **options
        )

    rows = "a,York,York\nb,York,Troy\n"
    with pytest.raises(gt.InputError, match="'state=York' or 'city=York'"):
        read(rows, population="York")
    assert read(rows, population="York", group_by="city").tree.n == 1
    assert "No population is given for 'c'" in " ".join(read(rows, population="state=York").notes)
    with pytest.raises(gt.InputError, match=r"line 4: .* 'Troy', but 'York' on line 2"):
        read(rows + "a,York,Troy\n", population="city=Troy")
    with pytest.raises(gt.InputError, match=r"none of its names \(x\)"):
        read("x,York,York\n")


def test_sequences_are_excluded(locus, saved):
    assert copies(locus(FASTA, exclude="H4N0,h3s0").tree) == [1, 3, 34]
    assert copies(locus(FASTA, exclude=["H1*"]).tree) == [1, 2, 3]
    assert locus(FASTA, exclude=saved("H4N0  # contaminated\nH3S1\nelsewhere\n", "names")).tree.n == 38
    assert "Left out 34 sequences (--exclude): H1." in locus(WITH_GROUPS["PopART"], exclude="H1").notes
    with pytest.raises(gt.InputError, match="no record is named 'H5'"):
        locus(FASTA, exclude="H4N0,H5")
    loci = gt.read_loci([saved(FASTA, "one"), saved(">x\nAA\n>y\nAG\n", "other")], exclude="H4N0")
    assert [found.tree.n for found in loci] == [39, 2]


def test_the_root_is_kept_whatever_is_chosen(locus):
    tree = locus(WITH_GROUPS["MEGA"], population="South", ancestor="H2N0").tree
    assert (tree.n, tree.fixed_sites) == (16, (1,))


def test_samples_of_a_vcf_are_chosen_before_their_phase_matters(locus, saved):
    text = vcf("a b c", "5 A G . 0|1 0/1 0|0")
    assert locus(text, exclude="b").tree.n == 4
    assert locus(text, metadata=saved("a x\nb y\nc x\n", "map"), population="x").to_dict()["groups"] == {
        "x": 4
    }


def test_a_list_of_haplotypes_is_remarked_on(locus):
    def is_remarked(rows):
        return "list of haplotypes" in " ".join(
            locus("".join(f">s{i}\n{row}\n" for i, row in enumerate(rows))).notes
        )

    star = ["A" * i + "G" + "A" * (8 - i) for i in range(9)] + ["A" * 9]
    assert is_remarked(star)
    assert not is_remarked([*star, star[-1]])
    assert not is_remarked([row * 3 for row in star])


def test_the_commands_take_the_choices(run, saved):
    metadata = saved("name,region\n" + individuals("{name},{group}\n"), "metadata")
    choices = "--metadata", metadata, "--population", "North", "--exclude", "H4N0", "--exclude", "H2N0"
    assert run("convert", saved(FASTA), *choices).out == "# unrooted\n20 : 0\n2 : 1 0\n"


@pytest.mark.parametrize(
    "titles", [("MN908947.3 Wuhan", "MT000001.1"), ("MN908947|EPI_1|2020", "MT000001|EPI_2")]
)
def test_metadata_may_name_a_record_more_briefly(locus, saved, titles):
    metadata = saved("accession,country\nMN908947,China\nMT000001,Peru\n", "metadata")
    assert locus(">{}\nAA\n>{}\nAG\n".format(*titles), metadata=metadata, population="Peru").tree.n == 1


def test_a_note_that_many_loci_share_is_given_once(saved):
    trees = [found.tree for found in gt.read_loci(saved(">a\nAA\n>b\nAG\n//\n" * 5))]
    (note,) = sample_notes(trees)
    assert "sample#1 and 4 more: No ancestor is known" in note and len(sample_notes(trees[:2])) == 2
