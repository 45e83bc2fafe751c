import errno
import gzip
import math
import subprocess
import sys

import pytest

import exactgt as gt
from exactgt.errors import DeadlineError
from exactgt.runtime.deadline import deadline
from tests.glass import naive_glass as naive

THREE = "((A:1,B:1):0.1,C:1.1);"
FIVE = "((((A:1,B:1):0.1,C:1.1):0.1,D:1.2):0.1,E:1.3);"


@pytest.fixture
def power(run):
    return lambda tree, *options: run("glass", "power", tree, *options, "--seed", 1, "--json").json


def test_power_of_a_file_or_of_text(power, tmp_path):
    (tmp_path / "species (1,2).tre").write_text(FIVE)
    found = power(tmp_path / "species (1,2).tre", "--loci", 10)
    assert found == power(FIVE, "--loci", 10)
    assert found["exact"] == pytest.approx(0.6297127610414883)
    assert abs(found["simulated"] - found["exact"]) < 4 * found["standard_error"] < 0.02
    assert found["lower_bound"] == pytest.approx((1 - math.exp(-1)) ** 4)


def test_a_reported_seed_repeats_the_run(run):
    first = run("glass", "power", THREE, "--loci", 3, "--json").json
    assert first == run("glass", "power", THREE, "--loci", 3, "--json", "--seed", first["seed"]).json


def test_exact_is_null_out_of_reach_and_with_noise(power):
    large = power(naive.random_species_tree(1, 20), "--loci", 10, "--alleles", 2, "--replicates", 100)
    assert large["exact"] is None
    assert "out of reach" in large["notes"][-1]
    noisy = power(THREE, "--loci", 10, "--noise", 0.05)
    assert noisy["exact"] is noisy["lower_bound"] is noisy["proposition_6_bound"] is None
    assert "outside Proposition 6" in noisy["notes"][-1]
    assert len(power(THREE, "--loci", 10, "--noise", 0.049)["notes"]) == 2


def test_exact_values_are_given_at_both_ends_of_a_range():
    result = gt.glass.power(FIVE, [1, 200, 300, 1000], num_replicates=10, max_memory="1MB")
    assert [value is None for value in result.exact] == [False, True, True, False]
    assert "out of reach at 200 loci" in result.notes[-1]
    assert [row.bounds for row in result.rows] == [gt.glass.bounds(FIVE, row.loci) for row in result.rows]


def test_digits_are_kept_as_text(power):
    found = power(THREE, "--loci", 10, "--arithmetic", "mp", "--digits", 25)
    assert found["exact"] == "0.7547470392190384522696508"
    assert found["inner_branch_bound"] == "0.6321205588285576784044762"


def test_a_range_gives_a_table_and_a_plot(run, power, tmp_path):
    assert [row["loci"] for row in power(THREE, "--loci", "2:8:3")["rows"]] == [2, 5, 8]
    outcome = run("glass", "power", THREE, "--loci", "1-4", "--plot", tmp_path / "power.png")
    assert [line.split()[0] for line in outcome.out.splitlines()[3:8]] == ["loci", "1", "2", "3", "4"]
    assert "prop. 3: lower bound (Proposition 3)" in outcome.out
    assert (tmp_path / "power.png").read_bytes().startswith(b"\x89PNG")
    result = gt.glass.power(THREE, range(1, 5), num_replicates=10)
    (axes,) = result.plot().axes
    assert list(axes.lines[0].get_ydata()) == [1 - value for value in result.exact]
    assert axes.get_yscale() == "log"


@pytest.mark.parametrize("epsilon", [0.05, 1e-30])
def test_loci_needed(power, epsilon):
    assert power(THREE, "--epsilon", epsilon, "--replicates", 10)["loci_needed"] == {
        "epsilon": epsilon,
        "by_bound": math.ceil(10 * math.log(2 / epsilon)),
        "by_inner_branch_bound": math.ceil(10 * math.log(1 / epsilon)),
        "exact": math.ceil(10 * math.log(2 / 3 / epsilon)),
        "simulated": None,
        "attainable": True,
        "best_loci": None,
        "best_success": None,
    }


def test_loci_needed_by_simulation(power):
    truth = power(FIVE, "--epsilon", 0.05)["loci_needed"]["exact"]
    noisy = power(FIVE, "--epsilon", 0.05, "--noise", 1e-4)["loci_needed"]
    assert noisy["exact"] is None
    assert abs(noisy["simulated"] - truth) <= 1
    assert power("((A:1,B:1):1e-7,C:1);", "--epsilon", 0.05)["loci_needed"]["by_bound"] == 36_888_795


def test_a_result_without_rows_can_be_shown():
    result = gt.glass.power("((A:1,B:1):1e-9,C:1.000000001);", epsilon=0.01, num_replicates=100)
    assert "no rows" in repr(result)
    assert f"exactly {result.loci_needed.exact}" in " ".join(str(result.report()).split())


def test_a_stopped_simulation_leaves_the_old_file(run, tmp_path, monkeypatch):
    def one_tree_and_a_full_disk(*_, **__):
        yield gt.glass.species_tree(THREE).tree
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(gt.glass, "simulate_gene_trees", one_tree_and_a_full_disk)
    (tmp_path / "genes").write_text("old")
    outcome = run("glass", "simulate", THREE, "--loci", 2, "-o", tmp_path / "genes")
    assert (outcome.status, (tmp_path / "genes").read_text()) == (2, "old")
    assert "genes" in outcome.err


def test_the_deadline_stops_a_simulation():
    with pytest.raises(DeadlineError), deadline(0.01):
        gt.glass.power(FIVE, 1000, num_replicates=100_000)


def test_an_output_named_gz_is_compressed_and_inference_has_a_deadline(run, tmp_path):
    path = tmp_path / "genes.tre.gz"
    run("glass", "simulate", "((A:1,B:1):1,C:2);", "--loci", 5, "--seed", 1, "-o", path)
    assert gzip.decompress(path.read_bytes()).count(b";\n") == 5
    assert run("glass", "infer", path, "--max-time", "1h", "--json").json["num_loci"] == 5
    assert run("glass", "infer", path, "--max-time", "1e-9").status == 3
    with pytest.raises(DeadlineError):
        gt.glass.infer(path, max_time=1e-9)


def test_gene_trees_on_standard_input():
    command = [sys.executable, "-m", "exactgt", "glass", "infer", "-", "--allow-unshared", "--pairs"]
    printed = subprocess.check_output(command, input="(A:1,B:1);\n(A:2,C:2);", text=True)
    assert "((A:1,B:1):1,C:2);" in printed.splitlines()
    assert "standard input, line 2" in printed


def test_simulate_then_infer(run, tmp_path):
    trees, species, saved = tmp_path / "genes.tre", tmp_path / "map.csv", tmp_path / "species.tre"
    options = "--loci", 200, "--alleles", "A=3,B=2", "--seed", 1, "-o", trees, "--map-output", species
    assert run("glass", "simulate", FIVE, *options).status == 0
    arguments = "glass", "infer", trees, "--map", species, "--species-tree", FIVE, "--compare"
    found = run(*arguments, "--json", "-o", saved).json
    assert (found["multilocus_concordant"], found["num_loci"], found["rooted"]) == (True, 200, True)
    assert [split["time"] for split in found["splits"]] == pytest.approx([1, 1.1, 1.2, 1.3], abs=0.02)
    assert len(found["comparison"]["collapsed_gene_trees"]) == 200
    assert saved.read_text().strip() == found["newick"] in run(*arguments).out.splitlines()
    assert "this is an input" in run(*arguments, "-o", species).err


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 2, "give the number of loci"),
        (["--loci", "0"], 2, "loci must be a whole number"),
        (["--loci", "5:1"], 2, "cannot read --loci"),
        (["--loci", "1,000"], 2, "cannot read --loci"),
        (["--loci", "1:99999"], 2, "can take a step"),
        (["--loci", "1", "--alleles", "two"], 2, "cannot read --alleles"),
        (["--loci", "1", "--noise", "-1"], 2, "noise must be zero or more"),
        (["--loci", "1", "--replicates", "0"], 2, "replicates must be"),
        (["--epsilon", "1"], 2, "below 1"),
        (["--loci", "1", "--plot", "power.txt"], 2, "must end in"),
        (["--loci", "1000000000"], 3, "too large to simulate"),
    ],
)
def test_bad_options(run, options, status, message):
    outcome = run("glass", "power", THREE, *options)
    assert outcome.status == status
    assert message in outcome.err
