import csv
import math
from fractions import Fraction

import mpmath
import pytest
import sympy

import exactgt as gt
from exactgt.engines import Task
from exactgt.exact.table.engine import PRODUCT_TABLE
from exactgt.formats.samples.paths import parse_paths
from exactgt.runtime.limits import Limits
from tests import naive
from tests.exact.test_bolthausen_sznitman import star_by_recursion
from tests.support import named_tree, random_tree, reference_rows

EXACT_ROWS = [
    row
    for row in reference_rows()
    if row["method"] == "exact" and row["file"].endswith(".tree") and row["model"] != "beta:1"
]


def exactly(tree, model="kingman", **options):
    return gt.likelihood(tree, model, arithmetic="rational", **options).probability


def pair(first, second):
    return gt.Genetree.from_paths([range(first, -1, -1), [*range(first + second, first, -1), 0]])


@pytest.mark.parametrize("row", EXACT_ROWS, ids=lambda row: f"{row['file']}-{row['model']}-{row['rate']}")
def test_reference_values(row):
    result = gt.likelihood(named_tree(row["file"].removesuffix(".tree")), row["model"], rate=row["rate"])
    assert result.log_likelihood == pytest.approx(float(row["log_likelihood"]), abs=1e-9)


def test_the_papers_example():
    tree = named_tree("eight_alleles")
    p0 = Fraction(124345232759043649, 190583639245456128000000)
    assert exactly(tree, rate=1) == p0
    assert exactly(tree, rate=1, convention="unordered") == p0 / 2
    assert exactly(tree, rate=1, convention="labelled") == p0 / 10080
    for sample, model, expected in [
        (tree, "beta:3/2", 9.89493474594946e-07),
        (tree.unrooted(), "kingman", 2.1855069958358366e-06),
        (tree.unrooted(), "beta:3/2", 3.5865931251067194e-06),
    ]:
        assert gt.likelihood(sample, model, theta=2).probability == pytest.approx(expected, rel=1e-13, abs=0)


def test_griffiths_1989_table(data):
    with open(data / "griffiths_1989_table1.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 24
    for row in rows:
        evaluator = gt.Evaluator(parse_paths(row.pop("types")))
        for column, printed in row.items():
            value = evaluator.likelihood(
                theta=column.removeprefix("theta="), convention="unordered"
            ).probability
            assert value == pytest.approx(float(printed), abs=5.1e-7)


def test_griffiths_and_tavare_1995(data):
    evaluator = gt.Evaluator(gt.read(data / "samples" / "gt1995_example.matrix.dat"))
    values = [f"{evaluator.likelihood(theta=theta).probability:.2e}" for theta in (1, 2, 4, 6, 8, 10)]
    assert values == ["4.77e-12", "1.27e-11", "3.33e-12", "3.85e-13", "4.12e-14", "4.75e-15"]


@pytest.mark.parametrize("model", ["kingman", "beta:1/2", "dirac:3/10", "star"])
def test_equations_19_20_and_24(model):
    r = Fraction(3, 7)
    assert exactly(pair(0, 0), model, rate=r) == 1 / (1 + 2 * r)
    for first, second in [(0, 1), (1, 1), (2, 5), (4, 0)]:
        s, tree = first + second, pair(first, second)
        assert exactly(tree, model, rate=r) == 2 * math.comb(s, first) * (r / (1 + 2 * r)) ** s / (1 + 2 * r)
        assert exactly(tree.unrooted(), model, rate=r) == 2 * (2 * r / (1 + 2 * r)) ** s / (1 + 2 * r)


@pytest.mark.parametrize("name", naive.RATES)
def test_all_arithmetics_match_the_naive_recursion(name):
    for seed in range(8):
        tree = random_tree(seed, 3 + seed % 5, seed % 6)
        tree = tree.unrooted() if seed % 2 else tree
        expected, evaluator = naive.p0(tree, naive.RATES[name], Fraction(12, 5)), gt.Evaluator(tree)

        def value(arithmetic, evaluator=evaluator, **options):
            return evaluator.likelihood(name, arithmetic=arithmetic, **options).probability

        assert value("rational", theta=4.8) == expected
        assert value("float", theta=4.8) == pytest.approx(expected, rel=1e-12, abs=0)
        assert value("symbolic").subs("theta", sympy.Rational(24, 5)) == expected
        with mpmath.workdps(60):
            assert abs(value("mp", theta=4.8, digits=45) - mpmath.mpmathify(expected)) <= 1e-45 * expected


@pytest.mark.parametrize("model", ["kingman", "beta:3/2"])
def test_one_unrooted_sweep_is_the_sum_over_rootings(model):
    tree = named_tree("beta_n20").unrooted()
    assert exactly(tree, model, rate=2) == sum(exactly(rooted, model, rate=2) for rooted in tree.rootings())


def test_griffiths_closed_form():
    result = gt.likelihood(parse_paths("2 : 1 0 | 1 : 3 2 0"), arithmetic="symbolic")
    theta = sympy.Symbol("theta")
    expected = theta**3 * (43 * theta**2 + 152 * theta + 136) / (36 * (1 + theta) ** 4 * (2 + theta) ** 3)
    assert result.probability == expected == sympy.sympify(result.to_dict()["probability"])
    assert result.log_likelihood is None
    assert result.latex().startswith(r"\frac{\theta^{3}")


def test_symbols_for_the_model_are_the_users_own():
    tree, (r, x) = random_tree(3, 5, 3), sympy.symbols("r x", positive=True)
    for family, rates in [(gt.Beta, naive.beta_rates), (gt.Dirac, naive.dirac_rates)]:
        formula = gt.likelihood(tree, family(x), rate=r, arithmetic="symbolic").probability
        assert formula.subs({r: 2, x: sympy.Rational(2, 3)}) == naive.p0(tree, rates("2/3"), 2)
    left_out = gt.likelihood(tree, "beta", theta=1, arithmetic="symbolic").probability
    assert left_out.free_symbols == {sympy.Symbol("alpha")}


def test_irrational_parameters_get_every_digit():
    tree, before = random_tree(5, 5, 3), mpmath.mp.prec
    formula = gt.likelihood(tree, "beta", arithmetic="symbolic").probability
    result = gt.likelihood(tree, gt.Beta(sympy.sqrt(2)), theta=mpmath.pi, arithmetic="mp", digits=80)
    assert mpmath.mp.prec == before
    expected = formula.evalf(100, subs={"alpha": sympy.sqrt(2), "theta": sympy.pi})
    assert abs(sympy.Float(result.to_dict()["probability"], 100) / expected - 1) < 1e-79


def test_digits_through_fractions_match_digits_through_balls():
    tree = named_tree("beta_n20")
    fraction, ball = (
        gt.likelihood(tree, "beta:3/2", rate=rate, arithmetic="mp", digits=50).to_dict()["probability"]
        for rate in (2, mpmath.mpf(2))
    )
    assert fraction == ball


@pytest.mark.parametrize(
    ("model", "rate", "arithmetic", "cause"),
    [
        ("kingman", sympy.pi, "rational", "not a fraction"),
        ("kingman", mpmath.sqrt(2), "symbolic", "fractions and symbols"),
        ("beta", 1, "float", "alpha has no value"),
        ("beta", 1, "mp", "alpha has no value"),
        ("kingman", None, "float", "give the mutation rate"),
        ("kingman", -1, "float", "must not be negative"),
        ("kingman", math.nan, "float", "must be a number"),
        ("kingman", 1, "double", "the choices are"),
    ],
)
def test_what_cannot_be_represented_gets_a_message(model, rate, arithmetic, cause):
    with pytest.raises(gt.InputError, match=cause):
        gt.likelihood(named_tree("eight_alleles"), model, rate=rate, arithmetic=arithmetic)


@pytest.mark.parametrize("rate", ["1e-6", 500, "1e-200", "1e200"])
@pytest.mark.parametrize("model", ["kingman", "beta:1.5", "dirac:0.999999", "dirac:1e-30"])
def test_extreme_parameters_neither_underflow_nor_overflow(model, rate):
    evaluator = gt.Evaluator(random_tree(1, 16, 9))
    floats, balls = (evaluator.likelihood(model, rate=rate, arithmetic=a) for a in ("float", "mp"))
    assert floats.log_likelihood == pytest.approx(balls.log_likelihood, abs=1e-10)
    assert floats.probability > 0


def test_a_star_of_200_singletons():
    """Under the star coalescent each lineage needs one mutation before the one merger."""
    tree, r = gt.Genetree.from_paths([(i, 0) for i in range(1, 201)]), 2
    expected = 2 * math.lgamma(201) + 200 * math.log(r) - 201 * math.log(1 + 200 * r)
    assert gt.likelihood(tree, "star", rate=r).log_likelihood == pytest.approx(expected, abs=1e-9)
    floats, balls = (gt.likelihood(tree, rate=r, arithmetic=each) for each in ("float", "mp"))
    assert floats.log_likelihood == pytest.approx(balls.log_likelihood, abs=1e-9)
    model = gt.Model.of("beta:1", rate=r)
    table = PRODUCT_TABLE.plan(Task(tree, model)).prepare(Limits(), 0)
    assert table.log_estimates([model]) == pytest.approx([star_by_recursion(0, 200, r)], abs=1e-9)


def test_2000_mutations_deep():
    expected = math.log(2) + 2000 * math.log(2 / 5) - math.log(5)
    assert gt.likelihood(pair(2000, 0), "beta:1.5", rate=2).log_likelihood == pytest.approx(
        expected, abs=1e-9
    )
    # A ladder has one history: from the top down, each lineage loses a mutation and merges with the next.
    ladder = gt.Genetree.from_ancestry({i: i - 1 for i in range(1, 2001)}, range(2001))
    expected = math.fsum(math.log(2 * 2 * (n / 2) / (2 * n + n * (n - 1) / 2) ** 2) for n in range(2, 2002))
    assert gt.likelihood(ladder, rate=2).log_likelihood == pytest.approx(expected, abs=1e-8)


def test_a_single_haplotype():
    expected = math.fsum(math.log(j / (j + 3)) for j in range(1, 100_000))
    assert gt.likelihood(parse_paths("100000 : 0"), theta=3).log_likelihood == pytest.approx(
        expected, abs=1e-8
    )
    for arithmetic in ("float", "rational", "mp", "symbolic"):
        assert (
            gt.likelihood(parse_paths("1 : 0"), "beta:1.5", theta=3, arithmetic=arithmetic).probability == 1
        )
        assert (
            gt.likelihood(parse_paths("6 : 0"), "beta:1.5", theta=0, arithmetic=arithmetic).probability == 1
        )


@pytest.mark.parametrize("arithmetic", ["float", "rational", "mp", "symbolic"])
def test_impossible_samples_of_any_size(arithmetic):
    tree = named_tree("n100_a")
    for sample, model, rate in [(tree, "star", 1), (tree.unrooted(), "star", 1), (tree, "beta:1.5", 0)]:
        result = gt.likelihood(sample, model, rate=rate, arithmetic=arithmetic)
        assert (result.log_likelihood, result.probability) == (-math.inf, 0)


def test_loci_multiply():
    trees = [random_tree(seed, 5, 3) for seed in range(3)]
    result = gt.likelihood(trees, theta=1, arithmetic="rational")
    assert [locus.probability for locus in result.loci] == [exactly(tree, theta=1) for tree in trees]
    assert result.probability == math.prod(locus.probability for locus in result.loci)
    assert gt.likelihood(trees, theta=1).log_likelihood == pytest.approx(result.log_likelihood)


def test_a_multiple_of_a_model_changes_the_time_scale():
    tree = named_tree("n100_d")
    for model in (gt.Kingman(), gt.Beta(1)):
        scaled = gt.likelihood(tree, 3 * model, rate=6)
        assert scaled.log_likelihood == pytest.approx(
            gt.likelihood(tree, model, rate=2).log_likelihood, abs=1e-9
        )


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("n100_a", {}, r"states need .* of memory.*exactgt estimate"),
        ("nuu_chah_nulth", {"max_memory": "100MB"}, "limit is 100 MB"),
        ("nuu_chah_nulth", {"arithmetic": "symbolic"}, "Float arithmetic fits"),
        ("nuu_chah_nulth", {"arithmetic": "rational", "max_time": "1min"}, "max-time"),
        ("n100_a", {"arithmetic": "mp"}, "memory"),
    ],
)
def test_oversized_problems_are_refused(name, options, cause):
    with pytest.raises(gt.TooLargeError, match=cause):
        gt.likelihood(named_tree(name), "beta:1.25", rate=2, **options)


def test_too_high_an_estimate_does_not_refuse_a_job_that_fits():
    tree = random_tree(56, 50, 18)
    assert Limits.of("400MB").excess(gt.cost(tree, "beta:1.5"))
    assert gt.likelihood(tree, "beta:1.5", rate=2, max_memory="400MB").log_likelihood < 0


def test_the_memory_limit_counts_the_process_too():
    with pytest.raises(gt.TooLargeError, match="limit is 500 MB"):
        gt.likelihood(named_tree("nuu_chah_nulth"), "beta:1.5", rate=2, max_memory="500MB")


def test_the_time_limit_is_for_all_loci_together(frozen_time):
    tree, options = named_tree("beta_n50"), {"model": "beta:1.5", "rate": 2, "arithmetic": "rational"}
    with pytest.raises(gt.TooLargeError, match="all loci"):
        gt.likelihood([tree] * 5, max_time=2 * gt.cost(tree, **options).seconds, **options)


def test_more_threads_never_cause_a_refusal(monkeypatch):
    tree, costs = named_tree("beta_n20"), set()
    for threads in ("1", "64"):
        monkeypatch.setenv("EXACTGT_THREADS", threads)
        cost = gt.cost(tree, "beta:3/2", rate=2, arithmetic="rational")
        costs.add((cost.memory, cost.seconds, exactly(tree, "beta:3/2", rate=2, max_memory=cost.memory)))
    assert len(costs) == 1


def test_a_few_long_edges_are_cut_in_two():
    edges = [range(1000 * i + length, 1000 * i, -1) for i, length in enumerate((100, 120, 150, 200))]
    assert gt.cost(gt.Genetree.from_paths([(*edge, 0) for edge in edges])).memory < 2e8


def test_symbolic_costs_follow_the_degree():
    ladder = gt.Genetree.from_paths([range(i, -1, -1) for i in range(300)])
    assert gt.cost(ladder, arithmetic="symbolic").seconds < 10
    with pytest.raises(gt.TooLargeError):
        gt.likelihood(gt.Genetree.from_paths([(0,)], [200]), "beta", arithmetic="symbolic")


def test_rates_that_overflow_are_an_error():
    with pytest.raises(gt.InputError, match="overflow"):
        gt.likelihood(gt.Genetree.from_paths([(0,)], [10**5]), "1e300*kingman", rate=1)
