import json
from collections import Counter

import msprime
import numpy as np
import pytest

import exactgt as gt
from exactgt.formats.samples.paths import parse_paths
from exactgt.validation.simulators.frequencies import Frequency, FrequencyTest
from tests.validation.msprime_samples import from_msprime


def test_msprime_passes_and_a_factor_of_two_in_theta_is_named():
    trees = [gt.read(each) for each in from_msprime(msprime.StandardCoalescent(), 150, n=4, theta=1)]
    assert gt.validate_simulator(trees, theta=1).passed
    result = gt.validate_simulator(trees, theta=2)
    assert (result.verdict, result.off[0].label) == ("fail", "4 : 0")
    assert result.theta_from_sites == pytest.approx(1, rel=0.25)


def test_tree_sequences_go_in_as_they_come():
    assert gt.validate_simulator(
        from_msprime(msprime.BetaCoalescent(alpha=1.5), 200, 3, 1), "beta:1.5", theta=1
    ).passed


def test_two_values_of_alpha_are_told_apart():
    trees = list(gt.simulate.genetrees(8, "beta:1.3", theta=1, num_replicates=4000, random_seed=1))
    assert [gt.validate_simulator(trees, f"beta:{alpha}", theta=1).verdict for alpha in (1.3, 1.5)] == [
        "pass",
        "fail",
    ]


def test_the_command_without_roots_and_with_growth(run, tmp_path):
    gt.write(
        gt.simulate.genetrees(4, theta=2, growth=3, num_replicates=400, random_seed=1), tmp_path / "s.ms"
    )
    arguments = "validate", tmp_path / "s.ms", "--simulated", "--theta", 2, "--unrooted"
    record = run(*arguments, "--growth", 3, "--json").json
    assert (record["verdict"], record["replicates"], record["off"]) == ("pass", 400, [])
    for test in record["tests"]:
        assert sum(group["observed"] for group in test["frequencies"]) == 400
        assert sum(group["expected"] for group in test["frequencies"]) == pytest.approx(400)
        assert min(group["expected"] for group in test["frequencies"]) >= 10
    assert run(*arguments).status == 1


def test_a_class_that_is_never_made_and_one_made_in_its_place_are_named():
    missing, instead = parse_paths("2 : 1 0 | 2 : 2 0"), parse_paths("2 : 0 | 2 : 2 1 0")
    trees = gt.simulate.genetrees(4, theta=2, num_replicates=6000, random_seed=1)
    result = gt.validate_simulator([instead if tree.equivalent(missing) else tree for tree in trees], theta=2)
    assert {parse_paths(each.label).digest for each in result.off} == {missing.digest, instead.digest}


def test_one_impossible_sample_fails():
    trees = list(gt.simulate.genetrees(4, "star", theta=1, num_replicates=500, random_seed=1))
    assert gt.validate_simulator(trees, "star", theta=1).passed
    (off,) = gt.validate_simulator([*trees, parse_paths("2 : 0 | 2 : 1 0")], "star", theta=1).off
    assert (off.observed, off.expected) == (1, 0)


def test_classes_beyond_the_list_are_computed():
    trees = gt.simulate.genetrees(60, theta=0.3, num_replicates=2000, random_seed=1)
    result = gt.validate_simulator(trees, theta=0.3)
    assert result.passed and len(result.tests[0].frequencies) > len(result.common) > 15
    assert result.common[0].label == "60 : 0" and not result.notes


def test_samples_too_varied_to_test_their_shapes_say_so_first(tmp_path):
    gt.write(gt.simulate.genetrees(12, theta=20, num_replicates=60, random_seed=1), tmp_path / "s.ms")
    result = gt.validate_simulator(gt.read_loci(tmp_path / "s.ms"), theta=20)
    assert not result.common and str(result.report()).startswith("Note: No genetree is common enough")


def test_too_few_or_unlike_replicates(run, tmp_path):
    (path := tmp_path / "few.tree").write_text("2 : 0\n//\n1 : 0\n1 : 1 0\n")
    outcome = run("validate", path, "--simulated", "--theta", 1, "--strict", "--json")
    assert (outcome.status, json.loads(outcome.out)["verdict"]) == (1, "inconclusive")
    path.write_text("2 : 0\n//\n3 : 0\n")
    assert (
        "few.tree#2: the replicates must be alike" in run("validate", path, "--simulated", "--theta", 1).err
    )
    path.write_text("ms 4 1 -t 1\n\n//\nsegsites: 2\npositions: 0.1 0.2\n00\n01\n10\n11\n")
    assert "Simulate infinite sites" in run("validate", path, "--simulated", "--theta", 1).err


def test_the_stated_resolution_has_the_stated_power():
    chances, generator = np.full(10, 0.1), np.random.default_rng(1)

    def test(truth):
        counts = generator.multinomial(10_000, truth).tolist()
        return FrequencyTest.of("", [Frequency.of("", count, 0.1, 10_000, 0) for count in counts], 0.001)

    shifted = chances + test(chances).resolution / 5 * np.repeat([1, -1], 5)
    assert Counter(test(shifted).rejects for _ in range(400))[True] == pytest.approx(360, abs=20)
    assert Counter(test(chances).rejects for _ in range(400))[True] <= 2
