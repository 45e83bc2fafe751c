import math
from fractions import Fraction

import pytest

import exactgt as gt
from tests.support import ROOT

MATRIX = ROOT / "examples" / "three_alleles.csv"


def test_alleles_has_the_keys_of_likelihood(run):
    record = run("alleles", "3,2,1,1", "--rate", 1, "--arithmetic", "rational", "--latex", "--json").json
    assert record.keys() >= gt.likelihood(gt.Genetree.from_paths([(0,)], [2]), rate=1).to_dict().keys()
    assert (record["probability"], record["latex"], record["theta"]) == ("1/6", r"\frac{1}{6}", 2)
    assert record["log_likelihood"] == pytest.approx(-math.log(6))
    assert [locus["probability"] for locus in record["loci"]] == ["1/6"]


def test_alleles_with_a_matrix(run):
    options = "--rate", 1, "--model", "beta:3/2", "--arithmetic", "rational", "--matrix", MATRIX
    assert "341776243727/7506326953125" in run("alleles", 2, 1, 1, *options).out


def test_a_tiny_float_probability_keeps_a_floats_digits(run):
    assert run("alleles", "1,1,1", "--theta", "1e-200", "--json").json["probability"] == "5.00000000000e-401"


@pytest.mark.parametrize(
    "options", [("--all", 5), ("--number-of-alleles", 5), ("--all", 3, "--matrix", MATRIX)]
)
def test_distributions_sum_to_one(run, options):
    record = run(
        "alleles", *options, "--theta", 3, "--model", "dirac:1/3", "--arithmetic", "rational", "--json"
    ).json
    assert sum(Fraction(row["probability"]) for row in record["distribution"]) == 1


def test_blocks(run):
    tables = "--spectrum", "--green", "--rates", "--reversal", "--max-sites", 0, "--sites", 6
    record = run("blocks", "--size", 3, "--theta", 1, "--arithmetic", "rational", *tables, "--json").json
    assert (record["mean_tmrca"], record["watterson_theta"]) == ("4/3", "4/1")
    assert record["spectrum"] == [{"copies": 1, "mean_sites": "1/1"}, {"copies": 2, "mean_sites": "1/2"}]
    assert record["segregating_sites"] == [{"sites": 0, "probability": "1/3"}]
    assert record["rates"][1] == {"from": 3, "to": 2, "rate": "3/1", "probability": "1/1"}
    text = run("blocks", "--size", 3, "--theta", 1, "--lambda-star", *tables).out
    assert "1.33333333333 coalescent units" in text and "_" not in text


def test_blocks_converts_the_mutation_rate(run):
    population = "--size", 2, "--population-size", 1000, "--json"
    assert run("blocks", *population, "--mutation-probability", 0.002).json["rate"] == 2
    assert run("blocks", *population, "--theta", 4).json["mutation_probability"] == 0.002


@pytest.mark.parametrize("format, replicates", [("tree", 20), ("ms", 20), ("fasta", 20)])
@pytest.mark.parametrize("rate", [0, 1])
def test_simulated_files_read_back(run, tmp_path, format, replicates, rate):
    options = "--size", 7, "--model", "beta:1.5", "--rate", rate, "--replicates", replicates, "--seed", 1
    path = tmp_path / f"samples.{format}"
    path.write_text(run("simulate", *options, "--format", format).out)
    trees = gt.simulate.genetrees(7, "beta:1.5", rate=rate, num_replicates=replicates, random_seed=1)
    assert [locus.tree.digest for locus in gt.read_loci([path])] == [tree.digest for tree in trees]


def test_fasta_replicates_read_back_from_a_folder(run, tmp_path):
    arguments = "simulate", "--size", 6, "--rate", 1, "--replicates", 10, "--seed", 1
    as_fasta = *arguments, "--format", "fasta", "--folder", tmp_path / "samples"
    assert run(*as_fasta).status == 0
    assert "not empty" in run(*as_fasta).err
    (tmp_path / "all.tree").write_text(run(*arguments).out)
    from_fasta = run("likelihood", *(tmp_path / "samples").iterdir(), "--rate", 1, "--json").json
    from_tree = run("likelihood", tmp_path / "all.tree", "--rate", 1, "--json").json
    assert from_fasta["log_likelihood"] == pytest.approx(from_tree["log_likelihood"])


def test_replicates_are_written_without_being_held(run, monkeypatch, tmp_path):
    monkeypatch.setenv("EXACTGT_THREADS", "2")
    options = {"rate": 0.1, "num_replicates": 30_000, "random_seed": 1, "matrix": [[1 / 50] * 50] * 50}
    with pytest.raises(gt.TooLargeError):
        gt.simulate.alleles(9, max_memory="3MB", **options)
    (path := tmp_path / "matrix.csv").write_text(("1/50," * 49 + "1/50\n") * 50)
    arguments = "--size", 9, "--rate", 0.1, "--replicates", 30_000, "--seed", 1, "--matrix", path
    lines = run("simulate", *arguments, "--max-memory", "3MB").out.split()
    assert lines[::99] == [",".join(map(str, row)) for row in gt.simulate.alleles(9, **options)[::99]]


def test_the_first_two_ms_rows_are_a_sample_of_two(run):
    out = run("simulate", "--size", 20, "--theta", 3, "--replicates", 1000, "--seed", 2, "--format", "ms").out
    blocks = [block.split("\n")[3:5] for block in out.split("//")[1:] if "positions" in block]
    assert sum(first != second for first, second in blocks) / 1000 == pytest.approx(3 / 4, abs=0.05)


@pytest.mark.parametrize(
    "options", [(), ("--format", "genealogy"), ("--format", "alleles"), ("--matrix", MATRIX)]
)
def test_the_reported_seed_repeats_the_run(run, options):
    arguments = "simulate", "--size", 9, "--rate", 2, "--replicates", 5, *options
    first = run(*arguments)
    assert first.out == run(*arguments, "--seed", first.err.split()[-1]).out != ""


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("alleles --rate 1", 2, "give allele counts"),
        ("alleles 3,x --rate 1", 2, "cannot read"),
        ("alleles 3,2 --all 5 --rate 1", 2, "give allele counts"),
        ("alleles --all 5 --rate 1 --convention ordered", 2, "unordered"),
        ("alleles --all 500 --rate 1", 3, "too large"),
        ("blocks --size 5 --model beta", 2, "alpha has no value"),
        ("blocks --size 5 --max-sites 3", 2, "mutation rate"),
        ("blocks --size 5 --mutation-probability 0.1", 2, "--population-size"),
        (
            "simulate --size 9000 --rate 1 --model star --seed 1 --format ms --max-memory 50MB",
            3,
            "--format tree",
        ),
        ("simulate --size 100 --rate 1 --replicates 100000000", 3, "--max-time"),
        ("simulate --size 2000 --theta 200 --seed 1 --format ms --max-memory 5MB", 3, "to write as ms"),
        ("simulate --size 5 --rate 1 --format vcf", 2, "choices"),
        ("simulate --size 5 --rate 1 --model beta", 2, "alpha has no value"),
    ],
)
def test_errors(run, arguments, status, message):
    outcome = run(*arguments.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err
