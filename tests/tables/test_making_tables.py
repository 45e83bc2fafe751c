import csv
import io
import json
import math
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import pytest
import sympy

import exactgt as gt
from exactgt.exact.class_lists import ClassList
from exactgt.formats.samples.paths import parse_paths
from tests import naive, support

MATRIX = "0 3/4 1/4 | 1/2 1/4 1/4 | 1/10 9/10 0"


def column(table, name, number=Fraction):
    return [number(row[name]) for row in table]


@pytest.mark.parametrize("rooted", [True, False])
@pytest.mark.parametrize("model", ["kingman", "beta:3/2", "star"])
def test_genetrees_match_the_plain_recursion(model, rooted):
    options = {"max_sites": 3, "rate": "3/4", "rooted": rooted, "arithmetic": "rational"}
    tables = [
        gt.tables.genetrees(4, model, convention=c, **options) for c in ("ordered", "unordered", "labelled")
    ]
    for p0, unordered, labelled in zip(*tables, strict=True):
        tree = parse_paths(p0["tree"].partition("#")[0])
        tree = tree if rooted else tree.unrooted()
        expected = naive.p0(tree, naive.RATES[model], Fraction(3, 4))
        assert Fraction(p0["probability"]) == expected
        assert Fraction(unordered["probability"]) == expected / tree.symmetries
        assert Fraction(labelled["probability"]) == expected / tree.labellings
        assert float(p0["decimal"]) == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize("theta", ["0", "1e-150", "2.5"])
def test_floats_and_many_digits_agree_with_fractions(theta):
    def table(**options):
        return gt.tables.genetrees([3, 5], ["kingman", "beta:1.5"], max_sites=3, theta=theta, **options)

    exact = column(table(arithmetic="rational"), "probability", lambda cell: Fraction(sympy.Rational(cell)))
    for digits, options in [(12, {}), (40, {"arithmetic": "mp", "digits": 40})]:
        for value, expected in zip(column(table(**options), "probability"), exact, strict=True):
            assert abs(value - expected) <= expected * Fraction(10) ** (1 - digits)


def test_irrational_parameters_and_formulas():
    formulas = gt.tables.genetrees(3, max_sites=3, arithmetic="symbolic")
    by_tree = {parse_paths(row["tree"]).digest: sympy.sympify(row["probability"]) for row in formulas}
    t = sympy.Symbol("theta")
    griffiths = t**3 * (43 * t**2 + 152 * t + 136) / (36 * (1 + t) ** 4 * (2 + t) ** 3)
    assert sympy.cancel(by_tree[parse_paths("2 : 1 0 | 1 : 3 2 0").digest] - griffiths) == 0
    at_pi = gt.tables.genetrees(3, max_sites=3, theta=sympy.pi, arithmetic="mp")
    expected = [formula.subs(t, sympy.pi).evalf(40) for formula in by_tree.values()]
    assert all(
        abs(sympy.Float(row["probability"], 40) / p - 1) < 1e-29
        for row, p in zip(at_pi, expected, strict=True)
    )


def test_the_other_kinds_hold_known_values():
    table = gt.tables.partitions(7, ["kingman", "beta:3/2"], rate=1, arithmetic="rational")
    assert [row["probability"] for row in table if row["partition"] == "3 2 1 1"] == [
        "1/6",
        "1010917760/7184045319",
    ]
    assert (len(table), sum(column(table, "probability"))) == (30, 2)

    table = gt.tables.finite_alleles(4, "beta:3/2", matrix=MATRIX, rate=1, arithmetic="rational")
    assert [row["probability"] for row in table if row["counts"] == "2 1 1"] == ["341776243727/7506326953125"]

    table = gt.tables.green(10, "beta:1.5")
    assert sum(int(row["m"]) * float(row["mean_time"]) for row in table) == pytest.approx(6.241347713174337)
    spectrum = column(gt.tables.spectra(10, "beta:1.5", theta=2), "mean_sites", float)
    assert spectrum[:3] == pytest.approx([2.91777263, 0.95003139, 0.56325099])
    folded = gt.tables.spectra(4, theta=1, folded=True, arithmetic="rational")
    assert column(folded, "mean_sites", str) == ["4/3", "1/2"]

    for row in gt.tables.glass("((A:1,B:1):0.1,C:1.1);", range(1, 5)):
        exact = 1 - 2 / 3 * math.exp(-0.1 * int(row["loci"]))
        assert float(row["probability"]) == pytest.approx(exact)
        assert (
            float(row["lower_bound"]) < float(row["inner_branch_bound"]) < exact < float(row["upper_bound"])
        )


def test_a_species_tree_keeps_its_population_sizes():
    tree = gt.glass.species_tree("((A:400,B:400)[&N=50]:200,C:600);", population_sizes=100)
    (row,) = gt.tables.glass(tree, 1)
    assert gt.glass.species_tree(row["species_tree"]) == tree


@pytest.mark.parametrize(
    "arguments",
    [
        "genetrees --size 3,2 --max-sites 2 --rate 1/6,1 --model beta:1,1.5 --unrooted --convention ordered",
        "genetrees --size 3 --max-sites 1 --model 2*star+dirac,eldon-wakeley:1,2,0.5 --arithmetic symbolic",
        "partitions --size 2:4 --theta 1 --theta 2 --arithmetic mp --digits 20",
        f"finite-alleles --size 3 --matrix '{MATRIX}' --theta 1",
        "trees '2 : 0 | 1 : 7 0' '1 : 0 | 1 : 1 0 # unrooted' --theta 1,2 --epochs 0.2:0.05,0.3:2",
        "genetrees --size 3 --max-sites 1 --theta 1 --model kingman,beta:1.5 --growth 0,2 --wide growth",
        "green --size 2:6:2 --model dirac:0.3",
        "spectra --size 5 --theta 1 --folded",
        "glass --species-tree '((A:1,B:1):0.1,C:1.1);' --loci 1:3 --alleles 1,2",
    ],
)
def test_the_recorded_command_makes_the_same_table(run, arguments):
    first = run("table", *shlex.split(arguments))
    assert first.status == 0, first.err
    program, *recorded = shlex.split(next(csv.DictReader(io.StringIO(first.out)))["command"])
    assert (program, run(*recorded).out) == ("exactgt", first.out)


def test_the_command_writes_one_row_for_each_class_and_parameter(run, tmp_path):
    target = tmp_path / "t.csv"
    assert (
        run(
            "table", "genetrees", "--size", 3, "--max-sites", 3, "--theta", "0.5,1", "--output", target
        ).status
        == 0
    )
    with open(target) as file:
        rows = list(csv.DictReader(file))
    assert len({(row["tree"], row["theta"]) for row in rows}) == len(rows) == 36
    assert list(tmp_path.iterdir()) == [target]
    (tmp_path / "cell.tree").write_text(rows[-1]["tree"])
    alone = run(
        "likelihood", tmp_path / "cell.tree", "--theta", 1, "--convention", "unordered", "--json"
    ).json
    assert float(alone["probability"]) == pytest.approx(float(rows[-1]["probability"]), rel=1e-11, abs=0)


def test_an_unrooted_cell_reads_back_as_unrooted(tmp_path):
    table = gt.tables.genetrees(4, max_sites=2, theta=1, rooted=False, arithmetic="rational")
    for row in table:
        (tmp_path / "cell").write_text(row["tree"])
        alone = gt.likelihood(
            gt.read(tmp_path / "cell"), theta=1, convention="unordered", arithmetic="rational"
        )
        assert alone.probability == Fraction(row["probability"])
    assert table.text().splitlines()[1].startswith('"4 : 0 # unrooted",')


def test_an_existing_output_is_replaced_only_by_a_whole_table(run, tmp_path):
    (target := tmp_path / "t.csv").write_text("older")
    arguments = "table", "genetrees", "--theta", 1, "--output", target, "--size"
    assert (run(*arguments, 30, "--max-sites", 30).status, target.read_text()) == (3, "older")
    assert len(run(*arguments, 2, "--max-sites", 1, "--json").json["rows"]) == 2
    assert target.read_text().startswith("tree,n,")


def test_an_interrupted_table_resumes(tmp_path, monkeypatch):
    options = {"max_sites": 2, "theta": [1, 2, 3], "checkpoint": tmp_path / "kept"}
    sweep, rates = ClassList.probabilities, []

    def interrupted_once(shared, model, *rest):
        rates.append(model.rate)
        if len(rates) == 3:
            raise KeyboardInterrupt
        return sweep(shared, model, *rest)

    expected = gt.tables.genetrees(4, max_sites=2, theta=[1, 2, 3])
    monkeypatch.setattr(ClassList, "probabilities", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        gt.tables.genetrees(4, **options)
    assert gt.tables.genetrees(4, **options) == expected
    assert len(rates) == 4
    with pytest.raises(gt.InputError, match="another job"):
        gt.tables.genetrees(5, **options)


def test_a_checkpoint_knows_a_function_by_its_rates(tmp_path):
    def table(name):
        return gt.tables.green(4, gt.RateFunction(naive.RATES[name]), checkpoint=tmp_path / "kept")

    assert table("beta:3/2") == table("beta:3/2")
    with pytest.raises(gt.InputError, match="other rates"):
        table("beta:1")


@pytest.mark.parametrize("arithmetic", ["float", "rational", "mp"])
def test_a_table_of_own_trees(run, tmp_path, arithmetic):
    (tmp_path / "small.tree").write_text("# unrooted\n2 : 7 0\n1 : 0\n")
    files = [support.tree_file("eight_alleles"), tmp_path / "small.tree"]
    lists = "--model", "kingman,beta:3/2", "--rate", "1,2", "--arithmetic", arithmetic
    assert run("table", "trees", *files, *lists, "-o", tmp_path / "t.csv").status == 0
    table = gt.tables.read(tmp_path / "t.csv")
    assert column(table, "name", str) == [str(file) for file in files for _ in range(4)]
    for row in table:
        tree, rates = gt.read(row["name"]), naive.RATES[row["model"].replace("1.5", "3/2")]
        expected = naive.p0(tree, rates, Fraction(row["theta"]) / 2) / tree.symmetries
        assert abs(Fraction(row["probability"]) / expected - 1) < 1e-11
    result = gt.tables.verify(table)
    assert (result.ok, result.values >= 8, result.notes) == (True, True, ())


@pytest.mark.parametrize("format", ["csv", "json", "markdown", "latex"])
@pytest.mark.parametrize(
    ("arguments", "titles"),
    [
        ("genetrees --size 3 --max-sites 1 --theta 1/3,2 --wide theta", ["theta=1/3", "theta=2"]),
        (
            "partitions --size 3 --theta 1 --model kingman,dirac:0.5 --wide model",
            ["model=kingman", "model=dirac:0.5"],
        ),
        (
            "spectra --size 4 --theta 1,2 --model beta:1,1.5 --wide alpha --arithmetic rational",
            ["alpha=1", "alpha=1.5"],
        ),
        (
            "genetrees --size 3 --max-sites 1 --theta 1 --model beta:1.5 --growth 0,2 --wide growth",
            ["growth=0", "growth=2"],
        ),
        ("green --size 2:4 --wide n", ["n=2", "n=3", "n=4"]),
        (
            "glass --species-tree '((A:1,B:1):1,C:2);' --loci 1,2 --alleles 1,2 --wide loci",
            ["loci=1", "loci=2"],
        ),
    ],
)
def test_a_wide_table_verifies_and_shows_a_planted_error(run, tmp_path, arguments, titles, format):
    path = tmp_path / "t"
    assert run("table", *shlex.split(arguments), "--format", format, "-o", path).status == 0
    table = gt.tables.read(path)
    assert [title for title in table.columns if "=" in title] == titles
    assert table.about["command"].split()[-2] == "--wide"
    assert gt.tables.verify(table).ok
    rows, place = list(map(list, table.rows)), table.columns.index(titles[-1])
    rows[-1][place] = "0.77"
    replace(table, rows=list(map(tuple, rows))).write(path, format=format)
    assert [(wrong.row, wrong.column) for wrong in gt.tables.verify(path).differences] == [
        (len(rows), titles[-1])
    ]


@pytest.mark.parametrize("format", ["csv", "latex"])
@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("genetrees --max-sites 0 --theta 1", 1 / 2 - math.exp(-2) / 2 + math.exp(-2) * 4 / 5),
        ("partitions --theta 1", 1 / 2 - math.exp(-2) / 2 + math.exp(-2) * 4 / 5),
        ("green", 1 - math.exp(-1) + math.exp(-1) / 4),
        ("spectra --theta 1", 1 - math.exp(-1) + math.exp(-1) / 4),
    ],
)
def test_two_sequences_in_a_population_that_was_a_quarter_as_large(run, tmp_path, kind, expected, format):
    path, arguments = tmp_path / "t", kind.split()
    assert (
        run("table", *arguments, "--size", 2, "--epochs", "1:1/4", "--format", format, "-o", path).status == 0
    )
    table = gt.tables.read(path)
    (cell,) = (cell for cell in table.rows[0] if cell.startswith("0."))
    assert cell == f"{expected:.8f}"
    assert gt.tables.verify(path).ok
    path.write_text(path.read_text().replace(cell, f"{expected + 1e-7:.8f}"))
    assert not gt.tables.verify(path).ok


def test_executors_give_the_same_table(run):
    options = {"max_sites": 2, "theta": [1, 2, 3]}
    with ThreadPoolExecutor(2) as pool:
        assert gt.tables.genetrees(4, executor=pool, **options) == gt.tables.genetrees(4, **options)
    arguments = "table", "genetrees", "--size", 3, "--max-sites", 2, "--theta", "1,2", "--json"
    assert run(*arguments, "--processes", 1).json == run(*arguments).json


def test_a_model_made_from_a_function_claims_no_command():
    table = gt.tables.green(4, gt.RateFunction(naive.RATES["beta:3/2"]), arithmetic="rational")
    assert "command" not in table.about
    assert column(table, "mean_time") == column(
        gt.tables.green(4, "beta:3/2", arithmetic="rational"), "mean_time"
    )
    assert json.loads(table.text("json")) == table.to_dict()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("genetrees --size 30 --max-sites 30 --theta 1", 3, "Try --max-sites"),
        ("genetrees --size 1000000 --max-sites 1 --theta 1", 3, "up to 1,000 sequences"),
        ("genetrees --size 10 --max-sites 8 --theta 1 --max-memory 100MB", 3, "--max-memory"),
        ("genetrees --size 10 --max-sites 7 --model beta --arithmetic symbolic", 3, "too large"),
        ("partitions --size 2:300 --theta 1", 3, "too large"),
        ("green --size 2:999999999999", 3, "at most 100,000"),
        ("genetrees --size 1 --max-sites 1 --theta 1", 2, "sample size"),
        ("genetrees --size 4:2 --max-sites 1 --theta 1", 2, "cannot read --size"),
        ("spectra --size 1,020 --theta 1", 2, "cannot read --size"),
        ("genetrees --size 3 --max-sites -1 --theta 1", 2, "number of sites"),
        ("genetrees --size 3 --max-sites 1", 2, "--theta"),
        ("genetrees --size 3 --max-sites 1 --theta 1 --rate 1", 2, "not both"),
        ("genetrees --size 3 --max-sites 1 --theta 1,-2", 2, "negative"),
        ("genetrees --size 3 --max-sites 1 --theta 1 --model beta", 2, "alpha has no value"),
        ("green --size 3 --wide theta", 2, "the choices are model, n"),
        ("green --size 3 --wide alpha", 2, "kingman has no parameter alpha"),
        ("green --size 3 --output t.xlsx", 2, ".csv, .json"),
        ("glass --species-tree '((A:1,B:1):1,C:2);' --loci 1 --arithmetic rational", 2, "float or mp"),
    ],
)
def test_bad_requests_are_refused(run, arguments, status, message):
    outcome = run("table", *shlex.split(arguments))
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err


def test_the_matrix_is_never_overwritten(run, tmp_path):
    (matrix := tmp_path / "m.csv").write_text("0,1\n1,0\n")
    outcome = run(
        "table", "finite-alleles", "--size", 2, "--theta", 1, "--matrix", matrix, "--output", matrix
    )
    assert (outcome.status, matrix.read_text()) == (2, "0,1\n1,0\n")


@pytest.mark.parametrize("theta", [0, 3, "1e-300"])
def test_a_spectrum_is_scaled_to_each_theta_even_below_the_range_of_floats(theta):
    cells = [row["mean_sites"] for row in gt.tables.spectra(40, "dirac:0.99", theta=theta)]
    exact = gt.BlockCounting(40, "dirac:0.99", arithmetic="rational").expected_spectrum(theta=theta)
    assert all(
        abs(Fraction(cell) - value) <= value / 10**11 for cell, value in zip(cells, exact, strict=True)
    )
