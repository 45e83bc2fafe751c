import io

from exactgt.formats.rows import Latex, write_csv, write_latex, write_markdown

HEADER, ROWS = ["name", "θ"], [["=a|b_&", "-1e-05"]]


def written(writer, *arguments, **options):
    writer(file := io.StringIO(), *arguments, **options)
    return file.getvalue()


def test_text_stays_text_and_numbers_stay_numbers():
    assert written(write_csv, HEADER, ROWS) == "name,θ\n'=a|b_&,-1e-05\n"
    assert written(write_markdown, HEADER, ROWS).splitlines()[2] == r"| =a\|b\_\& | -1e-05 |"
    latex = written(write_latex, HEADER, ROWS, Latex("$x$"))
    assert r"=a\textbar{}b\_\& & $-1{\times}10^{-5}$ \\" in latex
    assert r"name & $\theta$ \\" in latex and r"\caption{$x$}" in latex


def test_a_table_wider_than_the_page_is_cut_into_panels_with_whole_numbers():
    numbers = [f"0.{digit * 30}" for digit in "12345"]
    latex = written(write_latex, ["key", *"abcde"], [["first", *numbers]], "Wide.")
    assert (latex.count(r"\begin{longtable}"), latex.count("first &")) == (3, 3)
    assert all(latex.count(f"${number}$") == 1 for number in numbers)
