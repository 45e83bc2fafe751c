import contextlib
import gzip
import random
import re
import subprocess
import sys

import pytest

import exactgt as gt
from exactgt.formats.text import sources
from tests import support
from tests.formats.spellings import NEXUS, SPELLINGS, TREE, each

HABITS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "lower case": lambda text: text if text.startswith("##") else text.lower(),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "trailing space": lambda text: text.replace("\n", " \t \n"),
    "no last newline": str.rstrip,
    "title": lambda text: "Mitochondrial haplotypes: survey of 1991, site 3\n\n" + text,
    "short title": lambda text: "Table 1\n" + text,
    "title as wide as the data": lambda text: "Haplotype counts in the north\n" + text,
    "accents": lambda text: text.replace("Dee", "Zoé").replace("H2", "Île 2"),
    "accents in Windows-1252": lambda text: text.replace("Dee", "Zoé").encode("cp1252"),
    "semicolons": lambda text: text if text.startswith("##") else text.replace(",", ";"),
    "tabs": lambda text: text if text.startswith("##") else text.replace(",", "\t"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_format_and_habit_gives_one_canonical_tree(locus, spelling):
    text, options = SPELLINGS[spelling]
    for habit, change in HABITS.items():
        try:
            tree = locus(change(text), **options).tree
        except gt.InputError as error:
            pytest.fail(f"{habit}: {error}")
        assert tree.canonical() == TREE.canonical(), habit


@pytest.mark.parametrize(
    "spelling", ["tree", "ptree, bare", "matrix, counts", "matrix, unspaced with counts"]
)
@pytest.mark.parametrize("separator", ["\t", ";", ", ", "   "])
def test_numbers_may_be_separated_by_anything(locus, spelling, separator):
    assert locus(SPELLINGS[spelling][0].replace(" ", separator)).tree.equivalent(TREE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (" \n\n", "the file is empty"),
        ("# nothing\n", "empty apart from comments"),
        (bytes(range(256)), "binary"),
        ("1 : 0\n".encode("utf-16"), "UTF-16"),
        (b"PK\3\4\0\0", "spreadsheet"),
        (gzip.compress(b">a\nACGT\n" * 99)[:-9], "truncated"),
        ("Dear colleague,\nhere are the data.\n", "no sample in a known format"),
        ("((a:1,b:1):1,c:2);\n", "Newick"),
        ("2 : 1 0\n1 : 3 2\n", "line 2: a path must end in the root 0"),
        ("2 : 1 0\n1 3 2 0\n", "line 2: .* has no colon"),
        ("x : 1 0\n1 : 2 0\n", "line 1: .* not 'x'"),
        ("2 1 0\n1 : 2 0\n", "line 1: '2 1 0' stands above"),
        ("0 : 1 0\n1 : 2 0\n", "line 1: the count must be a positive"),
        ("-1 : 1 0\n1 : 2 0\n", "line 1: .*positive"),
        ("2 : 0\n0 2 : 1 0\n", "line 2: .*a subpopulation and a count"),
        ("1 : 2 1 0\n1 : 1 2 0\n", "line 2: .*no tree"),
        ("/* open\n1 0 2\n", "line 1: this comment is never closed"),
        ("/* */\n2 1 0 2\n4 0 3\n5 3\n", "line 4"),
        (">a\nACGT\n>b\nACGT\n>c\nAC", "line 5: .*'c' has 2 sites where others have 4"),
        (">a\nACGT\n>b\n", "line 3: record 'b' is empty"),
        ("ACGTACGTACGTAC\n>b\nACGTACGTACGTAC\n", "line 1: .* stands above the first record"),
        (">a\nMKLV\n>b\nMKLE\n", "site 3 of record 'a' is 'L', not a DNA base"),
        (">a\nAC--\n>b\n--GT\n", "no data are left"),
        ("3 4\na ACGT\nb ACGT\n", "line 1: the header says 3 sequences, but the file holds 2"),
        ("2 4\nab ACGT\ncd ACG\n", "line 3: record 'cd' has length 3"),
        (NEXUS.format("", each("{name} {bases}\n"))[:-30], "truncated"),
        (NEXUS.format("", each("{name} {bases}\n", 0, 11)), "line 7: .*NCHAR is 12"),
        (NEXUS.format("DATATYPE=PROTEIN", each("{name} {bases}\n")), "PROTEIN"),
        ("#NEXUS\nbegin trees;\ntree t = (a,b);\nend;\n", "DATA or CHARACTERS"),
        ("0 1 0 2\n0 1 3\n1 0 0 1\n", "line 2: .*ragged"),
        ("0 1 2\n0 1 0 3\n1 0 0 1\n", "line 1: .*ragged"),
        ("0100\n010\n1000\n", "line 2: .*not aligned"),
        ("0O100\n01000\n10000\n", "line 1: site 2 .* is 'O'"),
        ("0 x 0 0 2\n0 1 0 0 3\n1 0 0 0 1\n", "line 1: site 2 .* is 'x'"),
        ("0 1 0 2\n0 2 0 3\n1 0 0 1\n", "line 2: site 2 .* is '2'"),
        ("0 1 1\n1 0 1\n0 0 1\n", "either a count or a site"),
        ("0 1 0\n1 0 2\n0 0 1\n", "line 1: .*a count cannot be 0, as here, and a site cannot be 2"),
        ("id,s1,s2,s3,n\na,0,0,1,2\nb,2,1,0,3\n", "line 3: site s1 of record 'b' is '2'"),
        ("3 0 1\n5 1 0\n9 0 0\n", "either counts or names"),
        ("0.1 0.2\n010\n100\n", "line 1: this line gives 2 positions, but the rows have 3 sites"),
        ("id,5,9,north,south\na,A,C,3,4\nb,A,T,1,2\n", "'north', column 'south' could each hold the counts"),
        ("id,5,9,freq\na,A,C,0.25\nb,A,T,0.75\n", "line 2: the count must be a positive whole number"),
        ("id,5,9,n\na,A,C,\nb,A,T,2\nc,G,T,2\n", "line 2: the count must be"),
        ("id,5,9,n\na,A,C,1\nb,,T,2\nc,G,T,2\n", "line 3: column '5' is empty"),
        ("id,5,9,n\na,.,C,1\nb,A,T,2\n", "line 2: .*the first row cannot hold it"),
        ("ms 2 2 -t 1\n\n//\nsegsites: 1\npositions: 0.5\n0\n1\n", "asks for 2 replicates"),
        ("ms 3 1 -t 1\n\n//\nsegsites: 1\npositions: 0.5\n0\n1\n", "has 2 sequences, not 3"),
        ("ms 2 1 -t 1\n\n//\nsegsites: 2\npositions: 0.5 0.6\n01\n1", "line 7: .*truncated"),
        ("001\n#DIV/0!\n100\n", "line 2: .*spreadsheet's error value"),
        ("2 : 1 0\n#N/A : 2 0\n", "line 2: .*spreadsheet's error value"),
        ("id,5,9,n\nH1,A,C,1\n#H2,A,T,2\n", "line 3: '#H2' could start either a comment or a record"),
        ("0 0 1 2\n#0 1 0 3\n1 0 0 4\n", "line 2: '#0' could start either"),
        ("id,5,9,Year\na,A,C,1999\nb,A,T,2004\n", "'Year' is ambiguous"),
        ("id,case,s1,s2\nx,0,0,1\ny,1,1,0\n", "'case' is ambiguous"),
        ("Number,5,9\n1,A,C\n2,A,T\n3,G,T\n", "either counts or names"),
        ("Mouse 12 ACGT\nMouse 15 ACGA\n", "either the counts or part of the names"),
        ("mouse,1\nm1,0\nm2,1\n", "line 1: .*either a header or a record"),
        ("snp,x1,x2,x3\nrs1,0,0,1\nrs2,0,1,0\n", "line 1: .*transpose"),
        ("name,s1,s2,n\n", "a header and no rows"),
        ("CLUSTAL W multiple sequence alignment\nx1 ACGT\nx2 ACGA\n\nx1 TTTT\nx2 TTTT\n", "CLUSTAL"),
        ("#MEGA\n!Format DataType=Distance;\n#x1\n#x2\n0.5\n", "only DNA is read"),
        ("2 1 title\n12\n1 East\nx1        ACGTACGTACGT\n1 West\nx2        ACGTACGTACGA\n", "Migrate format"),
        ("title\n2\nEast West\n(0,1):2\n1\nlocus 1 1 4 I 1\nx1        ACGT\nx2        ACGA\n", "IMa format"),
        (">a\nACRTA\n>b\nACGTW\n>c\nACRTA\n>d\nACATA\n", "unphased diploids: 3 of 4 sequences"),
        (">a\nACGT\n>b\nNNNN\n", "least complete sequences, first 'b'"),
        ("//\nsegsites: 0\n", "no ms command gives the sample size"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_files_get_a_message_that_names_the_cause(saved, content, message):
    path = saved(content)
    with pytest.raises(gt.InputError, match=message) as caught:
        gt.read(path)
    assert str(caught.value).startswith(str(path))


def test_options_settle_what_is_ambiguous(locus):
    ones = "0 1 1\n1 0 1\n0 0 1\n"
    assert locus(ones, counts="last").tree.fixed_sites == ()
    assert locus(ones, counts="none").tree.fixed_sites == (3,)
    assert locus("3 0 1\n5 1 0\n9 0 0\n", counts="first").tree.n == 17
    assert locus("3 0 1\n5 1 0\n9 0 0\n", counts="none").tree.names == (("3",), ("5",), ("9",))
    assert locus("id,5,9,north,south\na,A,C,3,0\nb,A,T,1,2\n", counts="South").tree.n == 2
    twofold = "2 3\nA C\nG C\nT A\nA A\n"
    with pytest.raises(gt.InputError, match="reads in two ways"):
        locus(twofold)
    assert locus(twofold, format="phylip-sequential").tree.reference.names == (("A",), ("T",))
    assert locus(twofold, format="phylip-interleaved").tree.reference.names == (("A",), ("G",))
    with pytest.raises(gt.InputError, match="unknown format 'excel'; the choices are tree"):
        locus(ones, format="excel")


def test_names_and_positions_survive(locus):
    table = locus(SPELLINGS["csv with dots"][0], ancestor="ANC").tree
    assert (table.labels, table.names) == ((1, 2, 11, 12), (("H1",), ("H2",), ("H3",), ("H4",)))
    fasta = locus(SPELLINGS["fasta"][0], ancestor="anc from the field").tree
    assert (fasta.labels, fasta.names[1]) == ((1, 2, 11, 12), ("Bob", "Cyd"))
    assert locus(SPELLINGS["ms"][0]).tree.labels == ("0.1", "0.2", "0.2_2", "0.9")
    assert locus(SPELLINGS["phylip, strict"][0], ancestor="anc").tree.names[1] == ("Bob B. Lee", "Cyd")


def test_bases_without_an_ancestor_are_unrooted(locus):
    found = locus(SPELLINGS["fasta"][0])
    assert isinstance(found.tree, gt.UnrootedGenetree)
    assert found.tree.n == 7
    assert locus(SPELLINGS["fasta"][0], ancestor="anc", unrooted=True).tree.equivalent(TREE.unrooted())
    with pytest.raises(gt.InputError, match=r"no record is named 'chimp'.*anc, Ann"):
        locus(SPELLINGS["fasta"][0], ancestor="chimp")
    with pytest.raises(gt.InputError, match="paths have no names"):
        locus("1 : 0", ancestor="anc")


def test_columns_left_out_and_fixed_sites_are_reported(locus):
    found = locus(
        ">root\nAAAANAA\n>x\nC-GAAAR\n>y\nCAAACAA\n>z\nCCAUCAA\n", ancestor="root", drop_missing=True
    )
    assert (found.tree.labels, found.tree.fixed_sites) == ((3, 4), (1,))
    record = found.to_dict()
    assert (record["columns_left_out"], record["variable_sites_left_out"]) == (3, [2, 5])
    assert re.search(r"Left out 3 of 7 columns.*1 unknown only in the ancestor", found.notes[0])
    assert "whole sample" in found.notes[2]


def test_dots_and_declared_symbols(locus):
    assert locus(">a\nACGT\n>b\n..A.\n").to_dict()["columns_left_out"] == 0
    assert locus(">a\nACGT\n>b\nA.AT\n").to_dict()["columns_left_out"] == 1
    nexus = "#nexus\nbegin taxa; dimensions ntax=2; end;\nbegin characters; dimensions nchar=4;\n"
    found = locus(nexus + "format matchchar=! missing=Z;\nmatrix\n'it''s; a' ACGT\nb !Z{AG}\nC\n;end;")
    assert (found.tree.reference.labels, found.tree.reference.names[0]) == ((4,), ("it's; a",))


def test_several_loci(saved):
    text = (
        "ms 2 3 -t 1 -T\n7\n\n//\n(1:1,2:1);\nsegsites: 1\npositions: 0.5\n0\n1\n" + "\n//\nsegsites: 0\n" * 2
    )
    files = [saved(text, "a"), saved("2 : 0\n//\n# unrooted\n1 : 1 0\n2 : 0\n//\n", "b")]
    loci = gt.read_loci([*files, files[1]])
    assert [(found.tree.n, found.tree.sites) for found in loci] == [
        (2, 1),
        *[(2, 0)] * 3,
        (3, 1),
        (2, 0),
        (3, 1),
    ]
    assert [type(found.tree) for found in loci[3:5]] == [gt.Genetree, gt.UnrootedGenetree]
    assert loci[1].name == f"{files[0]}#2"
    with pytest.raises(gt.InputError, match="holds 3 loci"):
        gt.read(files[0])


@pytest.mark.parametrize(
    ("text", "names"),
    [("2 4\n#1 ACGT\n#2 ACGA\n", ("#1", "#2")), ("2 4\n7 0001\n9 0100\n", ("7", "9"))],
)
def test_phylip_names_may_be_numbers(locus, text, names):
    assert locus(text, unrooted=True).tree.reference.names == tuple((name,) for name in names)


def test_simulated_fasta_replicates_read_back_as_loci(run, saved):
    def digests(format, options="--size 8 --theta 2 --replicates 4 --seed 1"):
        text = run("simulate", *options.split(), "--format", format).out
        return [found.tree.digest for found in gt.read_loci(saved(text))]

    assert digests("fasta") == digests("tree")
    assert len(digests("fasta")) == 4


def test_a_table_cell_holds_a_tree():
    assert gt.read("1 : 0 | 2 : 2 0 | 1 : 3 2 0 | 2 : 4 1 0") == TREE


@pytest.mark.parametrize(
    ("format", "matrix", "after"),
    [
        ("transpose=no labels=left", "a AAAAAA\nb GAAAGG\nc AGAAAA", "exset * UNTITLED = 5-6;"),
        ("nolabels", "AAAAAA\nGAAAGG\nAGAAAA", "exset unused = 1; exset * x (vector) = 000011;"),
        ("transpose", "1 AGA\n2 AAG\n3 AAA\n4 AAA\n5 AGA\n6 AGA", "charset end = 5 - .; exclude end;"),
        ('equate="Z=G"', "a AAAAAA\nb ZAAAGG\nc AZAAAA", "exclude all; include 1-4\\2 2;"),
    ],
)
def test_nexus_layouts_and_excluded_sites(locus, format, matrix, after):
    taxa = "#NEXUS\nbegin taxa; dimensions ntax=3; taxlabels a b c; end;\n"
    data = f"begin characters; dimensions nchar=6; format {format};\nmatrix\n{matrix}\n; end;\n"
    tree = locus(f"{taxa}{data}begin assumptions; {after} end;", ancestor="a").tree
    assert (tree.paths, tree.names) == (((1, 0), (2, 0)), (("b",), ("c",)))


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("2 4\na ACGT\nb ACGA\n\n3 2\n^a AC\n^b AC\n^c AC\n", [(2, 1), (3, 0)]),
        ("2 4\n1 1010\n2 1011\n", [(2, 1)]),
        ("./macs 2 10000 -t .001\n1234\n\n//\nsegsites: 1\npositions: 0.1\n1\n0\n", [(2, 1)]),
        ("ms 2 1 -t 1\n7\n\n//\nsegsites: 0\nms 3 1 -t 1\n8\n\n//\nsegsites: 0\n", [(2, 0), (3, 0)]),
        ('name,1,2,count\n"a\nb",0,1,2\nc d,1,0,1\nc e,0,0,3\n', [(6, 2)]),
        (">a\nACRTA\n>b\nACGTT\n>c\nCCGTA\n>d\nAAGTA\n", [(4, 3)]),
    ],
    ids=["loci in PHYLIP", "numbered rows", "MaCS", "two runs of ms", "a name on two lines", "a stray code"],
)
def test_ordinary_files_are_not_called_damaged(saved, text, sizes):
    assert [(found.tree.n, found.tree.sites) for found in gt.read_loci(saved(text))] == sizes


def test_an_oversized_file_is_refused(saved):
    with pytest.raises(gt.InputError, match="passes the limit"):
        sources.Source.open(saved(gzip.compress(b"1 : 0\n" * 1000)), max_bytes=1000)


def test_a_piped_tree_loads_no_large_library():
    program = "import sys, exactgt; print(exactgt.read('-').n, *sys.modules)"
    piped = gzip.compress(support.tree_file("eight_alleles").read_bytes())
    size, *modules = subprocess.check_output([sys.executable, "-c", program], input=piped).decode().split()
    assert size == "8"
    assert not {"Bio", "numba", "networkx", "scipy", "numpy"} & set(modules)


def damaged(text, generator):
    pieces = re.findall(r"\w+|\W", text) if generator.random() < 0.5 else list(text)
    extras = [*"01 \n\t,;:.-#>|/*[]'\"=Né²٣", "//", "/*", "9" * 30, "1e999", "count", "\n\n", ""]
    for _ in range(generator.choice([1, 1, 2, 5])):
        start = generator.randrange(len(pieces) + 1)
        end = start + generator.choice([0, 1, 1, 3, 20, 999])
        pieces[start:end] = generator.choice([[generator.choice(extras)], pieces[start:end] * 2, []])
    return "".join(pieces)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_fuzzing_finds_no_traceback(saved, spelling, rounds=60):
    text, options = SPELLINGS[spelling]
    generator, outcomes = random.Random(spelling), 0
    for _ in range(rounds):
        path = saved(damaged(text, generator))
        format = generator.choice([None] * 12 + ["tree", "ptree", "fasta", "phylip", "nexus", "ms", "table"])
        with contextlib.suppress(gt.InputError):
            loci = gt.read_loci(path, format=format, drop_conflicts=True, **options)
            outcomes += all(found.tree.n > 0 for found in loci)
    assert 0 < outcomes < rounds


@pytest.mark.parametrize("rows", [["110", "100", "001"], ["1100", "1000"], ["11", "10", "01"]])
def test_the_quick_way_for_ms_gives_what_the_builder_does(locus, rows):
    sites = len(rows[0])
    positions = " ".join(map(str, range(1, sites + 1)))
    quick = locus(f"//\nsegsites: {sites}\npositions: {positions}\n" + "\n".join(rows), length=50)
    built = locus("\n".join(rows), format="matrix", length=50)
    assert (quick.tree, quick.notes) == (built.tree, built.notes)
    assert quick.to_dict() == built.to_dict() | {"format": "ms"}
