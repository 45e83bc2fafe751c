import csv
import io
import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import pytest

import exactgt as gt
from exactgt.formats.samples.paths import parse_paths
from tests import support


@pytest.fixture
def verify(tmp_path):
    def verify_text(text, *arguments, **options):
        (tmp_path / "mine.csv").write_text(text, newline="")
        return gt.tables.verify(tmp_path / "mine.csv", *arguments, **options)

    return verify_text


def test_the_144_values_of_griffiths_1989(run, data):
    stored = gt.tables.read(support.ROOT / "tables" / "genetrees_griffiths_1989.csv")
    ours = {(parse_paths(row["tree"]).digest, row["theta"]): Fraction(row["probability"]) for row in stored}
    with open(data / "griffiths_1989_table1.csv") as file:
        printed = {
            (parse_paths(row["types"]).digest, title.removeprefix("theta=")): Fraction(cell)
            for row in csv.DictReader(file)
            for title, cell in row.items()
            if title != "types"
        }
    assert len(printed) == 144
    assert printed == {key: round(value, 6) for key, value in ours.items()}
    record = run("table", "verify", data / "griffiths_1989_table1.csv", "--json").json
    assert (record["ok"], record["values"], record["differences"]) == (True, 144, [])


def test_a_wrong_last_digit_is_listed_and_sets_the_status(run, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("types,theta=1,theta=2\n2 : 0,0.5,0.3333\n\n1 : 7 0 | 1 : 0,0.25,0.2223\n3 : 0,,0.1667\n")
    outcome = run("table", "verify", path)
    assert outcome.status == 1
    assert outcome.out.splitlines()[-3].split()[::-1][:3] == ["0.222222222222", "0.2223", "theta=2"]
    assert "1 of 3 rows differ (5 values" in outcome.out
    (wrong,) = gt.tables.verify(path).differences
    assert (wrong.row, wrong.line, wrong.outcome) == (2, 4, "1 : 7 0 | 1 : 0")
    assert run("table", "verify", path, "--tolerance", "1e-3").status == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: gt.tables.genetrees(4, "beta:1.5", max_sites=2, theta=[1, 3], rooted=False),
        lambda: gt.tables.genetrees(3, max_sites=2, theta=3, convention="labelled", arithmetic="rational"),
        lambda: gt.tables.genetrees(3, "beta:1.5", max_sites=2, theta=3, arithmetic="mp", digits=16),
        lambda: gt.tables.partitions([3, 4], "dirac:0.5", theta=1, arithmetic="mp"),
        lambda: gt.tables.finite_alleles(3, matrix="0 1 | 1/3 2/3", theta=1),
        lambda: gt.tables.green(5, "beta:1.5", arithmetic="rational"),
        lambda: gt.tables.spectra(7, "beta:1.5", theta=1, folded=True),
        lambda: gt.tables.glass("((A:1,B:1):0.5,C:1.5);", [3, 4], alleles=2),
    ],
)
def test_a_planted_error_is_found_in_every_computed_column(make):
    table = make()
    assert gt.tables.verify(table).ok
    computed = {"probability", "decimal", "mean_time", "mean_sites", "sites", "lower_bound", "upper_bound"}
    for name in computed & set(table.columns):
        rows, place = list(map(list, table.rows)), table.columns.index(name)
        numerator, slash, denominator = rows[1][place].partition("/")
        sign, digits, exponent = Decimal(numerator).as_tuple()
        planted = Decimal((sign, (*digits[:-1], (digits[-1] + 2) % 10), exponent))
        rows[1][place] = f"{planted}{slash}{denominator}"
        differences = gt.tables.verify(replace(table, rows=list(map(tuple, rows)))).differences
        assert [(wrong.row, wrong.column) for wrong in differences] == [(2, name)]
        assert Fraction(differences[0].computed) == pytest.approx(
            Fraction(table.rows[1][place]), rel=1e-15, abs=0
        )


@pytest.mark.parametrize(
    ("cell", "agrees"),
    [
        ("0.3", True),
        ("0.34", False),
        ("3.33E-01", True),
        ("0.330", False),
        ("0", False),
        ("2/6", True),
        ("333333333333333333/1000000000000000000", False),
        ("0.33333333333333326", True),
        ("0.33333333334333333", False),
        ("0.3333333333333333333333333", True),
        ("0.3333333333333333333333334", False),
        ("NaN", False),
        ("", False),
    ],
)
def test_values_are_compared_to_the_digits_given(verify, cell, agrees):
    assert verify(f"tree,theta,probability\n2 : 0,2,{cell}\n").ok == agrees


@pytest.mark.parametrize("step", [-1, 1])
def test_the_twelfth_digit_of_every_row_counts(step):
    table = gt.tables.genetrees(4, "beta:1.5", max_sites=3, theta=[0.5, 2])
    cells = [Decimal(row["probability"]) for row in table]
    planted = [str(cell + step * Decimal(10) ** cell.as_tuple().exponent) for cell in cells]
    rows = [(*row[:5], cell, *row[6:]) for row, cell in zip(table.rows, planted, strict=True)]
    assert len(gt.tables.verify(replace(table, rows=rows)).differences) == len(table)


def test_right_digits_agree_below_the_range_of_floats():
    table = gt.tables.genetrees(2, max_sites=40, theta="1e-20", arithmetic="mp", digits=12)
    assert gt.tables.verify(table).ok


@pytest.mark.parametrize(
    ("options", "digits"),
    [({}, 11), ({"arithmetic": "rational"}, 9), ({"arithmetic": "mp", "digits": 16}, 15)],
)
def test_a_table_that_went_through_a_spreadsheet(verify, options, digits):
    def saved(cell):
        return f"{float(cell):.{digits}G}".replace(".", ",") if re.fullmatch(r"[-0-9.e]+", cell) else cell

    table = gt.tables.genetrees(4, "beta:1.5", max_sites=3, theta=[0.5, 2], **options)
    header, _, *rows = csv.reader(io.StringIO(table.text()))
    result = verify("\r\n".join(";".join(map(saved, row)) for row in [header, *sorted(rows)]))
    assert (result.ok, result.rows, bool(result.notes)) == (True, len(table) - 1, digits > 12)


def test_formulas_are_compared_as_functions(verify):
    table = "tree,theta,probability\n1 : 0 | 1 : 1 0,theta,{}\n"
    assert verify(table.format("1/(1+theta) - (theta^2 + 2*theta + 1)**-1")).ok
    assert not verify(table.format("theta/(1+theta)**3")).ok
    assert not verify(table.format("0.25")).ok
    with pytest.raises(gt.InputError, match="line 2: cannot read"):
        verify(table.format("exp(theta)"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy table\r\n\r\nTree;Theta;Probability\r\n1 : 0 | 1 : 1 0;0,5;0,2222\r\n;;\r\n",
        'tree,theta,probability\n"1 : 0\n1 : 1 0",0.5,0.2222\n',
        "genetree\tr\tp*\n1:1 0|1:0\t0.25\t2.222e-01\n",
        '# theta = 0.5\n"","tree","prob"\n# a remark\n"1","1 : 0 | 1 : 1 0", 2/9\n',
        "types;θ = 0,5\n1 : 0 | 1 : 1 0;0,222\nTotal;0,222\n",
        '[{"tree": "1 : 0 | 1 : 1 0", "theta": 0.5, "probability": 0.2222}]',
        "tree | theta=0.5\n--- | ---\n`1 : 0 \\| 1 : 1 0` | 0.222\n",
        "\\begin{tabular}{ll}\n"
        "tree & $\\theta=0.5$ \\\\ \\hline\n1 : 0 | 1 : 1 0 & $2.22\\times10^{-1}$\n\\end{tabular}",
    ],
)
def test_tables_as_people_save_them(verify, text):
    result = verify(text)
    assert (result.ok, result.rows, result.values) == (True, 1, 1)


def test_options_and_titles_supply_parameters(verify):
    paths = str(support.named_tree("eight_alleles")).replace("\n", " | ")
    assert verify(f"tree,p0\n{paths},9.8949347459e-07\n", "beta:1.5", rate=1).ok
    assert verify(f"tree,alpha,p\n{paths},1.5,3.58659e-06\n", theta=2, rooted=False, convention="ordered").ok
    assert not verify(f"tree,p\n{paths},9.8949347459e-07\n", "beta:1.5", rate=1).ok
    assert verify('counts,model=kingman,model=beta:3/2\n"1,2,3,1",1/6,0.140717\n', rate=1).ok
    assert verify("tree,psi,p\n3 : 0,1,0.4\n", theta=1).ok
    assert verify("partition,p0\n3 2 1 1,1/72\n", rate=1).ok
    assert verify("m,n=3,n=4\n2,1,1\n4,,0.1667\n").values == 3
    assert verify("loci,exact\n1,0.3968\n", species_tree="((A:1,B:1):0.1,C:1.1);").ok


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no header"),
        ("tree,theta,probability\n", "no rows"),
        ("tree,probability\n2 : 0,0.5\n", "no column gives theta"),
        ("tree,theta,probability\n2 : 0,1,0.5\n2 : 1,1,0.5\n", "line 3: .*root"),
        ("tree,theta,probability\n2 : 0,1,0.5\n2 : 0,x,0.5\n", "line 3: theta must be a number"),
        ("tree,theta,probability\n2 : 0,1,0.5\n3 : 0,1,half\n", "line 3: cannot read 'half'"),
        ("tree,theta,probability\n2 : 0,1,0.5\n3 : 0,1\n", "line 3: .*truncated"),
        ("tree,theta,probability\n2 : 0,1,0,5\n", "line 2: .*ragged"),
        ("tree,theta,rate,probability\n2 : 0,1,1,0.5\n", "line 2: .*twice the rate"),
        ("tree,model,theta,probability\n2 : 0,wright,1,0.5\n", "line 2: unknown model"),
        ("n,m,mean_time\n3,2,1\n3,4,1\n", "line 3: m runs from 2 to 3"),
        ("tree,theta,probability\n2 : 0,1,1/2/2027\n", "line 2: .*is a date"),
        ("tree,theta,probability\n2 : 0,1,02-Jan\n", "line 2: .*is a date"),
        ("tree;theta;probability\n2 : 0;01. Mrz;0,75\n", "line 2: .*is a date"),
        ("tree,theta,probability\n2:00:00 AM,1,0.5\n", "line 2: .*is a date or a time"),
        ("tree,theta,probability\n2 : 0 # unrooted,1,0.5\n", "line 2: this tree is unrooted"),
        ("tree,theta,p*,convention\n2 : 0,1,0.5,ordered\n", "line 2: convention is ordered in this row"),
        ("n,m,mean_time,convention\n3,2,1,generations\n", "line 2: unknown convention"),
        ('{"rows": 3}', "an object for each row"),
    ],
)
def test_a_bad_table_gets_its_line_and_cause(verify, text, message):
    with pytest.raises(gt.InputError, match=f"mine.csv.*{message}"):
        verify(text)


def test_a_few_large_trees_among_many_small_ones(verify):
    large = [str(support.random_tree(seed, 40, 3)).replace("\n", " | ") for seed in range(2)]
    rows = [(row["tree"], row["probability"]) for row in gt.tables.genetrees(5, max_sites=3, theta=1)]
    rows += [
        (tree, gt.likelihood(parse_paths(tree), theta=1, convention="unordered").probability)
        for tree in large
    ]
    text = "tree,theta=1\n1 : 0,1\n" + "".join(f"{tree},{value}\n" for tree, value in rows)
    assert verify(text, max_memory="20MB").ok


def test_an_option_cannot_contradict_a_column(verify):
    with pytest.raises(gt.InputError, match="has its own"):
        verify("tree,theta=1\n2 : 0,0.5\n", theta=2)


@pytest.mark.parametrize("title", ["mine", "", "lower_bound", "t=2"])
def test_a_column_of_numbers_that_is_not_understood_is_never_a_pass(run, tmp_path, title):
    (path := tmp_path / "t.csv").write_text(f"row,tree,theta=1,{title},remark\n1,2 : 0,0.5,0.9,fine\n")
    outcome = run("table", "verify", path)
    assert (outcome.status, "not verified" in outcome.out) == (2, True)
    assert gt.tables.verify(path).unchecked == (title,)
    assert run("table", "verify", path, "--ignore", title).status == 0


@pytest.mark.parametrize("title", ["P(theta=2)", "p0 (θ = 2)", "prob_theta=2", "theta.2", "theta_2"])
def test_other_titles_of_a_wide_table(verify, title):
    assert [verify(f"tree,{title}\n2 : 0,{cell}\n").ok for cell in ("0.333", "0.5")] == [True, False]


@pytest.mark.parametrize(
    "layout",
    [
        "{caption}\ntree,p\n1 : 1 0 | 1 : 2 0,{p}\n",
        "tree | p\n--- | ---\n1 : 1 0 \\| 1 : 2 0 | {p}\n\nTable: {caption}\n",
        "\\caption{{{caption}}}\n\\begin{{tabular}}{{ll}}\n"
        "tree & p \\\\\n1 : 1 0 | 1 : 2 0 & {p}\n\\end{{tabular}}",
    ],
)
@pytest.mark.parametrize(
    ("caption", "p"),
    [
        ("Table 1. Ordered probabilities for theta = 1 and n = 2 to 5.", "0.125"),
        ("Values in the unordered convention at theta = 1.", "0.0625"),
        ("Unrooted trees with r = 1/2. Settings: convention = labelled.", "0.125"),
        ("Ordered probabilities of unrooted trees; theta = 1.", "0.25"),
    ],
)
def test_a_caption_supplies_parameters(verify, layout, caption, p):
    assert verify(layout.format(caption=caption, p=p)).ok


def test_a_version_1_caption_counts_without_its_comments(verify):
    text = (support.ROOT / "tests" / "tables" / "version_1" / "genetrees.tex").read_text()
    pasted = re.sub(r"(?m)^%.*\n", "", text)
    assert verify(pasted).ok and verify(pasted, rooted=False, convention="unordered").ok
    assert not verify(pasted.replace("convention = unordered", "convention = labelled")).ok
    with pytest.raises(gt.InputError, match="unordered by a comment, but labelled by the caption"):
        verify(text.replace("convention = unordered", "convention = labelled"))


def test_a_size_history_comes_from_a_column_or_an_option(verify):
    p = f"{gt.likelihood(parse_paths('3 : 0'), 'beta:1.5', theta=1, growth=3).probability:.6f}"
    assert verify(f"tree,alpha,growth,p\n3 : 0,1.5,3,{p}\n", theta=1).ok
    assert verify(f"tree,alpha,p\n3 : 0,1.5,{p}\n", theta=1, growth=3).ok
    assert verify(f"tree,growth,p\n3 : 0,3,{p}\n", "beta:1.5", theta=1).ok
    assert not verify(f"tree,alpha,p\n3 : 0,1.5,{p}\n", theta=1).ok
