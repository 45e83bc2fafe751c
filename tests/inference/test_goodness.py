import msprime
import numpy as np
import pytest

import exactgt as gt
from exactgt.inference.fitting.goodness import Goodness
from exactgt.inference.fitting.statistics import spectrum_of, tajimas_d


def test_the_summaries_agree_with_tskits():
    genealogy = msprime.sim_ancestry(12, ploidy=1, sequence_length=1, random_seed=3)
    sample = msprime.sim_mutations(genealogy, rate=3, discrete_genome=False, random_seed=3)
    tree = gt.read(sample)
    assert tajimas_d(tree) == tajimas_d(tree.unrooted()) == pytest.approx(sample.Tajimas_D())
    expected = sample.allele_frequency_spectrum(polarised=True, span_normalise=False)[1:-1]
    assert spectrum_of([tree], folded=False).tolist() == expected.tolist()


def test_the_true_model_passes_and_a_wrong_one_does_not():
    def poor_share(truth, theta):
        trees = gt.simulate.genetrees(30, truth, theta=theta, num_replicates=6, random_seed=1)
        return np.mean([Goodness.of([tree], gt.Model.of(theta=5), seed=2).is_poor for tree in trees])

    assert poor_share("kingman", 5) < 0.2
    assert poor_share("kingman+growth:1000", 400) > 0.8


def test_a_fit_says_what_it_cannot_reproduce(run, tmp_path):
    gt.write(
        gt.Genetree.from_paths([(0,), *((site, 0) for site in range(1, 13))], [18] + [1] * 12),
        tmp_path / "a.tree",
    )
    record = run("fit", tmp_path / "a.tree", "--goodness-of-fit", "--seed", 1, "--json").json
    check = record["goodness_of_fit"]
    assert (check["haplotypes"]["observed"], check["commonest_haplotype"]["observed"]) == (13, 18)
    assert check["tajimas_d"]["observed"] < check["tajimas_d"]["low"]
    assert check["p_value"] < 0.05
    assert "fits poorly" in record["notes"][0]
    assert "Tajima's D" in record["notes"][0]
