import gzip
import io

import dendropy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactgt as gt
from exactgt.formats.text.statements import statements
from exactgt.glass.reading.species_maps import read_species_map, write_species_map
from tests.glass import naive_glass as naive

CLEAN = "((A:1,B:1):2,C:3);"
SPECIES = {"a1": "A", "a2": "A", "b": "B"}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "input").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "input"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "((A:1,B:1):2,C:3)",
        "(((A:1,B:1):2):-4e-16,C:3);",
        "\ufeff\r\n( ( A : 1 ,\r\n\tB:1e0 ) : 2.0 , C:+3 ) ;;\r\n\r\n",
        "# made by hand\n[&R] ((A:1,B:1)95/0.9:2,C:3)root:0.5;",
        "((A[&x={1,2}]:1,B:[&r=2]1)[it's; [nested] (odd)]:2[100],[7]('C':3):0);[the end]",
        "((\"A\":1,'B':1)'a;b[':2,C:3);",
        "[0.5]((A:0.5,B:0.5):1,C:1.5);[2] [&R] ((A:4,B:4):4,C:8);",
        "#nexus\n[a; b]\nBEGIN TREES;\nTRANSLATE 1 A, 2 'B',\n3 C;\n"
        "TREE * 't=1' [&lnP=-3] = [&R] ((1:1,2:1)2:2,3:3);\nEND;",
        "#NEXUS\nbegin taxa; taxlabels C B A; end; begin trees; utree x=((3:1,B:1):2,1:3); end;",
        "#NEXUS\nbegin trees; translate 1 A, 2 B; tree x=(1:1,2:1); end;\n"
        "begin trees; translate 1 C, 2 A, 3 B; tree x=(1:3,(2:2,3:2):1); end;",
    ],
)
def test_ways_to_write_one_tree(text, saved):
    assert gt.glass.infer(saved(text)).newick() == CLEAN
    whole, in_pieces = (
        list(statements(io.StringIO(text), "trees", lambda _: True, chunk_characters=size))
        for size in (1000, 3)
    )
    assert in_pieces == whole


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text("ab'\"[](),:; é=$", min_size=1, max_size=6), min_size=3, max_size=3, unique=True))
def test_any_name_survives_reading_and_writing(names):
    a, b, c = ("'x" + name.replace("'", "''") + "x'" for name in names)
    result = gt.glass.infer(f"(({a}:1,{b}:1):2,{c}:3);")
    assert (
        frozenset(f"x{name}x" for name in names[:2]) in naive.clades(result.newick()) == result.tree.clades()
    )


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.integers(0, len(CLEAN)), st.integers(0, 3), st.text("(),:;[]'A1 \n", max_size=3))
def test_a_mistyped_tree_gives_a_tree_or_a_message(place, removed, typed):
    try:
        result = gt.glass.infer([CLEAN, "(X:1,A:1);" + CLEAN[:place] + typed + CLEAN[place + removed :]])
    except gt.InputError as error:
        assert "line" in str(error) or "never share" in str(error)
    else:
        assert naive.clades(result.newick()) == result.tree.clades()


def test_underscores_stand_for_spaces():
    trees = ["(('a b':3,c:3):1,d:4);", "((a_b:1,d:1):4,c:5);"]
    assert gt.glass.infer(trees).newick() == gt.glass.infer(trees[::-1]).newick() == "(('a b':1,d:1):2,c:3);"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no gene trees"),
        (b"\x1f\x8b\x08", "gzip file is truncated"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (f"{CLEAN}\n((A,B),C);", "line 2: the tree has no branch lengths"),
        (f"{CLEAN}\n\n((A:1,B):2,C:3);", "line 3: the branch to B has no length"),
        ("((A:1,B:1),C:3);", "a branch above A has no length"),
        ("((A:1,B:-1):2,C:3);", "B has a negative length"),
        ("((A:1,B:nan):2,C:3);", "B has a length that is no finite number"),
        ("((A:1,A:1):2,C:3);", "two leaves are named A"),
        ("((A:1,:1):2,C:3);", "a leaf has no name"),
        (f"{CLEAN}\n((A:1,B:1):2,\nC:3", "line 3: the tree ends before"),
        (f"{CLEAN[:-1]}\n{CLEAN}", "line 2: .* the ';' that ends a tree is missing"),
        ("((A:1,B:1):2,C:3));", "a '\\)' has no"),
        ("(A:1,B:1):2,C:3;", "outside all brackets"),
        (f"{CLEAN}\n[open {CLEAN}", "line 2: a comment is never closed"),
        (f"{CLEAN}\n(('A:1,B:1):2,C:3);\n{CLEAN}", "line 2: a quote is never closed"),
        (f"\nMy trees\n{CLEAN}", "line 2: .* found 'My trees'"),
        (f"[0]{CLEAN}", "rate before a tree must be positive"),
        (
            "#NEXUS\nbegin trees; translate 1 A, 2 B;\ntree t = ((1:1,2:1):2,3:3);",
            "line 3, tree t: .* lacks 3",
        ),
        ("#NEXUS\nbegin trees; translate 1 A,\n1 B;", "line 3: expected a new key"),
        ("(A:1);", "only A"),
    ],
)
def test_faulty_trees(text, message, saved):
    with pytest.raises(gt.InputError, match=message):
        gt.glass.infer(saved(text))


def test_limits_of_size():
    with pytest.raises(gt.TooLargeError, match="species map"):
        gt.glass.infer("(" + ",".join(f"t{leaf}:1" for leaf in range(12_001)) + ");")
    with pytest.raises(gt.InputError, match="within 100 characters"):
        list(statements(io.StringIO("(" * 200), "trees", lambda _: False, longest=100))


@pytest.mark.parametrize(
    "text",
    [
        "a1 A\na2\t  A\n\nb\t\tB",
        '\ufeffa1,A\r\na2, A\r\n,\r\n"b","B"\r\n',
        "# alleles\na1;A\na2;A\nb;B\na1;A\n",
        "Species,Individual\nA,a1\nA,a2\nB,b\n",
        "Frogs: 2024\n\nsite;sample ID;population;species\nx;a1;p;A\n;a2;q;A\ny;b;p;B\n",
        "#allele\tspecies\na1\tA\na2\tA\nb\tB\n",
        "A:a1,a2\nB: b\n",
        "A 2 a1 a2\nB 1 b\n",
        "properties:\n  theta: 1\nspecies:\n  A: a1,\n     a2  # two\n  B: [b]\nfiles:\n  x: 1.0\n",
        "species:\n  A:\n  - a1\n  - a2\n  B:\n    - b\n",
    ],
)
def test_ways_to_write_one_map(text, saved):
    assert read_species_map(saved(text)).species == SPECIES


def test_written_maps_read_back_and_hold_no_formula(tmp_path):
    species = {"=1+1": "-A", "O'Brien, 2": "B b", 'say "x"': "@C"}
    write_species_map(species, tmp_path / "map.csv")
    assert read_species_map(tmp_path / "map.csv").species == species
    assert "'=1+1','-A'" in (tmp_path / "map.csv").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "names no alleles"),
        ("a1 A\na2 A\na1 B\n", "line 3: allele a1 is given to two species, A and B"),
        ("a1 A\na2\nb B\n", "line 2: .* found 'a2'"),
        ("a1 A\na2 A extra\n", "line 2: .* found 'a2 A extra'"),
        ("allele,species\na1,\n", "line 2: a1 stands without a species"),
        ("A:a1\na2 A\n", "line 2: expected 'species: allele"),
        ("a1 A\nb B\n", "no species is given for a2"),
        ("x A\ny B\n", r"none of its alleles \(x, y\)"),
    ],
)
def test_faulty_maps(text, message, saved):
    with pytest.raises(gt.InputError, match=message):
        gt.glass.infer("((a1:1,a2:1):2,b:3);", saved(text))


def test_a_map_may_list_only_the_species_with_several_alleles():
    groups = {"A": ["a1", "a2"]}
    assert gt.glass.infer("(((a1:1,a2:1):2,b:3):1,c:4);", groups).newick() == "((A:3,b:3):1,c:4);"
    assert gt.glass.infer("((a1:1,a2:1):2,b:3);", groups, partial_map=True).newick() == "(A:3,b:3);"
    assert gt.glass.infer("((x^a1:1,y^a2:1):2,z^b:3);", SPECIES).newick() == "(A:3,B:3);"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(A:1,B:1,C:1);", "the ancestor of A and B has 3 children"),
        ("((A,B),C);", "the ancestor of A and B has no length"),
        ("((A:1,A:1):1,C:2);", "A occurs twice"),
        ("((A:1,B:1):-1,C:2);", "zero or more"),
        (CLEAN + CLEAN, "found several"),
        ("((A[&N=2]:1,B:1):2,C:3);", "not above B"),
        ("((A[&N=1]:1,B[&N=1]:1)[&N=1]:2,C:9[&N=1])[&N=1];", "equally far"),
    ],
)
def test_faulty_species_trees(text, message):
    with pytest.raises(gt.InputError, match=message):
        gt.glass.species_tree(text)


def test_a_species_tree_does_not_depend_on_how_it_is_written(saved):
    nexus = "#NEXUS\nbegin trees; translate 1 A, 2 B, 3 C; tree t = [&R] (3:3,(2:1,1:1.0)0.9:2):0; end;"
    assert gt.glass.species_tree(saved(nexus)) == gt.glass.species_tree(CLEAN)


def test_stems_settings_give_each_file_its_rate(tmp_path):
    nuclear, slow, settings = (tmp_path / name for name in ("nuclear.tre", "slow.tre.gz", "settings.gz"))
    nuclear.write_text(CLEAN)
    slow.write_bytes(gzip.compress(b"((A:0.4,C:0.4):0.1,B:0.5); [0.2]((A:1,C:1):1,B:2);"))
    text = "files:\n  nuclear.tre: 1.0\n  data/slow.tre: 0.1\nspecies:\n  A: A\n  B: B\n  C: C\n"
    settings.write_bytes(gzip.compress(text.encode()))
    assert gt.glass.infer([nuclear, slow], settings).newick() == CLEAN
    assert gt.glass.infer(slow, settings).newick() == "((A:4,C:4):1,B:5);"
    with pytest.raises(gt.InputError, match="not one to this file"):
        gt.glass.infer([nuclear.rename(tmp_path / "other.tre"), slow], settings)


def test_the_segments_of_ms_are_not_rates(saved):
    text = "[900]((1:1.0,2:1.0):1.0,3:2.0);\n[5000]((1:1.9,3:1.9):1.0,2:2.9);"
    result = gt.glass.infer(saved(text))
    assert result.newick() == "((1:1,2:1):0.9,3:1.9);"
    assert "sites of a segment" in result.notes[0]
    assert gt.glass.infer(saved(text.replace("[5000]", "[5000.0]"))).is_concordant("((1,3),2);")


def test_the_whole_output_of_ms_and_its_renamed_trees(saved):
    trees = "[40]((A:1,B:1):2,C:3);\n[600]((A:2,C:2):2,B:4);\n"
    whole = f"ms 3 1 -T -t 1 -r 1 640\n1 2 3\n\n//\n{trees}segsites: 1\npositions: 0.5\n0\n1\n0\n"
    for text in trees, whole:
        assert gt.glass.infer(saved(text)).newick() == "((A:1,B:1):1,C:2);"


def test_lengths_that_look_like_generations_are_questioned():
    tree = "((A:4000,B:4000):500,C:4500);"
    assert "look like generations" in gt.glass.species_tree(tree).notes[0]
    assert not gt.glass.species_tree(tree, population_sizes=1000).notes


def test_a_matrix_with_a_rounded_zero_or_an_unknown_distance(saved):
    assert gt.glass.infer(saved("3\nA\nB -0.000001\nC 2 2\n")).newick() == "((A:0,B:0):1,C:1);"
    with pytest.raises(gt.InputError, match=r"never share a locus: A and B.*unknown or saturated"):
        gt.glass.infer(saved("3\nA\nB -1\nC 2 2\n"))


def test_a_file_of_no_known_kind_is_told_the_kinds(saved):
    with pytest.raises(gt.InputError, match="matrices under their number of rows"):
        gt.glass.infer(saved(",A,B\nA,0,1\nB,1,0\n"))


def test_the_charsets_of_an_alignment_are_remarked_on(saved):
    text = "#NEXUS\nbegin data; dimensions ntax=2 nchar=4; matrix\nA AAAA\nB AAAG\n; end;\n"
    notes = gt.glass.infer(saved(text + "begin sets; charset one = 1-2; end;")).notes
    assert any("CHARSET" in note for note in notes)


def test_astrals_tree_needs_no_leaf_lengths_for_one_allele():
    astral = "((A,B)0.9:0.4,(C,D)1:0.7);"
    result = gt.glass.power(astral, 3, random_seed=1)
    assert result.exact == pytest.approx(gt.glass.exact_probability("((A:1,B:1):0.4,(C:2,D:2):0.7);", 3))
    assert result.to_dict()["species_tree"] == "((A,B):0.4,(C,D):0.7);"
    for options in ({"alleles": 2}, {"noise": 0.1}, {"sites": 100}):
        with pytest.raises(gt.InputError, match="branch above A"):
            gt.glass.power(astral, 3, **options)


def test_beasts_dated_tree_is_read_without_its_rates():
    tree = gt.glass.species_tree(
        "((A[&rate=0.9]:1,B[&rate=1.1]:1)[&rate=1,posterior=1]:2,C[&rate=1]:3)[&x=1];"
    )
    assert tree == gt.glass.species_tree(CLEAN)
    assert "rates on the branches are not used" in tree.notes[0]


class TestRealFiles:
    @pytest.fixture
    def folder(self, data):
        return data / "gene_trees"

    def test_neolamprologus_is_apes_tree(self, folder):
        result = gt.glass.infer(folder / "neolamprologus_beast2_mcc.trees")
        assert result.is_concordant("(neogra,(neomar,(neobri,(neooli,neopul))));")
        heights = [0.7744671034, 0.8706751529, 1.01504709, 1.138583365]
        assert [split.value for split in result.splits] == pytest.approx(heights, abs=1e-9)

    def test_sistrurus_is_stems_tree_if_only_exact_zeros_are_skipped(self, folder):
        files = folder / "stem_sistrurus_genetrees.tre", folder / "stem_sistrurus_settings.yaml"
        result = gt.glass.infer(*files, near_zero=0, skip_near_zero=True)
        assert result.is_concordant("(Ac,((Smm,(Smb,Sms)),(Scc,(Sct,Sce))));")

    def test_sistrurus_is_stems_tree_without_its_splits_near_zero(self, folder):
        result = gt.glass.infer(
            folder / "stem_sistrurus_genetrees.tre", folder / "stem_sistrurus_settings.yaml"
        )
        assert result.tree.newick(lengths=False) == "(Ac,((Scc,Sce,Sct),(Smb,Smm,Sms)));"
        assert result.tree.clades() < naive.clades("(Ac,((Smm,(Smb,Sms)),(Scc,(Sct,Sce))));")

    @pytest.mark.parametrize(
        ("trees", "species_map", "expected"),
        [
            ("stem_ties_genetrees.tre", None, "((A,B,C),D);"),
            (
                "stem_missing_genetrees.tre",
                "stem_missing_settings.yaml",
                "(((ingroup,midgroup),outgroup),midgroup2);",
            ),
            ("phylonetworks_alleletips.tre", "phylonetworks_mapping.csv", "(((S1,S3),S2),(S4,S5));"),
            ("yeast_rokas_raxml.tre", None, "(Calb,((Sbay,(((Scer,Spar),Smik),Skud)),Scas),Sklu);"),
        ],
    )
    def test_topologies(self, folder, trees, species_map, expected):
        result = gt.glass.infer(folder / trees, species_map and folder / species_map)
        assert result.tree.newick(lengths=False) == expected

    @pytest.mark.parametrize(
        ("name", "schema"),
        [
            ("cetaceans_mrbayes_clock.trees", "nexus"),
            ("song_primates.424.gene.tre", "newick"),
            ("yeast_rokas_raxml.tre", "newick"),
        ],
    )
    def test_minima_are_dendropys(self, folder, name, schema):
        result = gt.glass.infer(folder / name, clock=False)
        trees = dendropy.TreeList.get(path=folder / name, schema=schema, preserve_underscores=True)
        halves = {frozenset(minimum.species): minimum.value / 2 for minimum in result.minima}
        assert result.num_loci == len(trees)
        assert halves == pytest.approx(dict(naive.minima(trees)), rel=1e-9)

    def test_the_great_apes_are_a_polytomy(self, folder):
        result = gt.glass.infer(folder / "song_primates.424.gene.tre", outgroup="Sloth")
        apes = {"Human", "Chimpanzee", "Gorilla"}
        assert [clade for clade in result.tree.clades() if clade <= apes] == [apes]
        assert [set(minimum.species) < apes for minimum in result.minima if minimum.near_zero] == [True] * 3

    def test_papionini_are_a_star_until_identical_loci_are_skipped(self, folder):
        path = folder / "papionini_vanderpool.tre"
        assert len(gt.glass.infer(path).tree.clades()) == 1
        macaques = frozenset(f"Macaca_{name}" for name in ("fascicularis", "mulatta", "nemestrina"))
        assert macaques in gt.glass.infer(path, skip_near_zero=True).tree.clades()

    def test_yeast_topologies_give_the_tree_of_rokas(self, folder):
        result = gt.glass.infer(folder / "yeast_rokas_topologies.tre", outgroup="Calb")
        expected = "(Calb,(((Sbay,(((Scer,Spar),Smik),Skud)),Scas),Sklu));"
        assert result.internode_tree.newick(lengths=False) == expected

    @pytest.mark.parametrize(
        ("name", "alleles", "allele", "species"),
        [
            ("aster_genetree.map", 5, "PODCR", "cluster2"),
            ("bpp_frogs.Imap.txt", 32, "6", "H"),
            ("astral_namemap_1kp.txt", 103, "Cycas_rumphii", "Cycas"),
        ],
    )
    def test_maps(self, folder, name, alleles, allele, species):
        found = read_species_map(folder / name).species
        assert (len(found), found[allele]) == (alleles, species)
