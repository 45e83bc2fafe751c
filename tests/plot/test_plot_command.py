import pytest

from tests import support

TREE, OTHER = support.tree_file("eight_alleles"), support.tree_file("beta_n20")


@pytest.mark.parametrize(
    ("name", "signature", "options"),
    [
        ("tree.PNG", b"\x89PNG", []),
        ("tree.pdf", b"%PDF", ["--unrooted", "--no-names", "--no-groups", "--no-site-labels"]),
        ("tree.svg", b"<?xml", [OTHER, "--locus", 2]),
    ],
)
def test_formats(run, tmp_path, name, signature, options):
    assert run("plot", TREE, *options, "--output", tmp_path / name).status == 0
    assert (tmp_path / name).read_bytes().startswith(signature)


def test_spectrum_of_two_loci_under_two_models(run, tmp_path):
    options = [
        "--kind",
        "spectrum",
        "--model",
        "kingman",
        "--model",
        "beta:1.5",
        "--theta",
        "2",
        "--unrooted",
    ]
    assert run("plot", TREE, OTHER, *options, "-o", tmp_path / "s.svg").status == 0
    picture = (tmp_path / "s.svg").read_text("utf-8")
    assert all(words in picture for words in ("2 loci", "minor allele", "Kingman, θ = 2", "Beta:1.5"))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("x.jpg", [], ".png, .svg, .pdf"),
        ("missing/x.png", [], "folder"),
        ("x.png", [OTHER], "--locus"),
        ("x.png", ["--locus", 2], "no locus 2"),
        ("x.png", ["--kind", "pie"], "genetree, spectrum"),
        ("x.png", ["--theta", 2], "--kind spectrum"),
        ("x.png", ["--kind", "spectrum", "--theta", -1], "-1"),
    ],
)
def test_mistakes_are_named_and_write_nothing(run, tmp_path, name, options, cause):
    outcome = run("plot", TREE, *options, "--output", tmp_path / name)
    assert outcome.status == 2
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())


def test_an_input_is_not_overwritten(run, tmp_path):
    sample = tmp_path / "sample.svg"
    sample.write_text(TREE.read_text())
    assert "is an input" in run("plot", sample, "--output", sample).err
    assert sample.read_text() == TREE.read_text()
