import re
import shutil
import subprocess

import pytest

import exactgt as gt
from tests import support

SPECIES = "(((Homo_sapiens:1,Pan:1):0.1,Gorilla:1.1):0.1,Pongo:1.2);"


@pytest.fixture(scope="module")
def tables():
    """One table of each kind, arithmetic and layout."""
    make, thetas = gt.tables, [0.1, 0.5, 1, 1.5, 2, 2.5]
    own = {
        "Nuu-Chah-Nulth": support.named_tree("nuu_chah_nulth"),
        "pair": gt.Genetree.from_paths([(0,)], [2]),
    }
    return [
        make.genetrees(3, max_sites=2, theta=1, arithmetic="rational"),
        make.genetrees([4, 5], "beta:1.5", max_sites=4, theta="1e-3", rooted=False, convention="ordered"),
        make.genetrees(3, max_sites=2, theta=thetas, convention="labelled").wide("theta"),
        make.genetrees(3, max_sites=3, arithmetic="symbolic"),
        make.trees(own, theta=[4, 4.8]),
        make.trees(support.named_tree("eight_alleles"), "beta:1.5", theta=thetas, arithmetic="mp"),
        make.partitions(4, ["beta", "dirac"], arithmetic="symbolic"),
        make.partitions(4, ["0.5*kingman+0.5*beta:1.5", "eldon-wakeley:1,2,0.5"], theta=[1, "1/3"]),
        make.finite_alleles(3, matrix="0 1 | 1/3 2/3", theta=1, arithmetic="rational"),
        make.green(30, "beta:1.37", arithmetic="rational"),
        make.spectra(6, ["beta:1", "beta:1.5"], theta=1, folded=True).wide("alpha"),
        make.glass(SPECIES, [1, 2, 10], arithmetic="mp", digits=20),
        make.glass([SPECIES, "((A:1,B:1):0.1,C:1.1);"], 1),
    ]


def test_what_an_author_pastes_reads_back_without_its_comments(tables, tmp_path):
    for table in tables:
        (tmp_path / "t.tex").write_text(re.sub(r"(?m)^%.*\n", "", table.text("latex")))
        result = gt.tables.verify(tmp_path / "t.tex")
        assert (result.ok, result.rows, result.kind) == (True, len(table), table.about["kind"])
        assert result.values == gt.tables.verify(table).values
        assert result.notes in [
            (),
            ("Assumed convention = coalescent-units.",),
            ("Assumed convention = unordered.",),
        ]


def test_the_caption_holds_the_constant_columns_and_is_believed(tables, tmp_path):
    latex = tables[0].text("latex")
    assert r"Tree & Sites & Probability & Decimal \\" in latex
    assert "The model is Kingman.\nThroughout, $n=3$ and $\\theta=1$." in latex
    for old, new in [(r"\theta=1", r"\theta=2"), ("Kingman", "Beta$(1.5)$")]:
        (tmp_path / "t.tex").write_text(latex.replace(old, new))
        assert not gt.tables.verify(tmp_path / "t.tex").ok


def test_a_number_too_long_for_the_page_is_rounded_and_kept_in_a_comment(tmp_path):
    table = gt.tables.genetrees(6, "beta:1.37", max_sites=2, theta="4.81", arithmetic="rational")
    latex = table.text("latex")
    assert r"${\approx}0." in latex and "is rounded" in latex
    assert all(part in latex for row in table for part in row["probability"].split("/"))
    table.write(tmp_path / "t.tex")
    assert gt.tables.verify(tmp_path / "t.tex").ok


def test_two_different_tables_in_one_file_are_not_mixed(tables, tmp_path):
    (tmp_path / "t.tex").write_text(tables[0].text("latex") + tables[9].text("latex"))
    with pytest.raises(gt.InputError, match="second table"):
        gt.tables.verify(tmp_path / "t.tex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("size", [10, 12])
def test_every_table_compiles_and_fits_the_page(tables, tmp_path, size):
    body = "\\clearpage\n".join(table.text("latex") for table in tables)
    opening = rf"\documentclass[{size}pt]{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}"
    (tmp_path / "t.tex").write_text(f"{opening}\n{body}\\end{{document}}")
    subprocess.run(["pdflatex", "-interaction=batchmode", "t.tex"], cwd=tmp_path, check=True, timeout=60)
    assert not re.findall("Overfull.*|Float too large.*", (tmp_path / "t.log").read_text(errors="replace"))
