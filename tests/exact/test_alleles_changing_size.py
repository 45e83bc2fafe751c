"""Block counting and alleles under a size history, against the forward equations and simulation."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.linalg import expm

import exactgt as gt
from tests.simulate.test_simulate import FITS, GENERAL, INDEPENDENT, MISFITS, p_value

EPOCHS = [(0.2, 0.05), (0.3, 2)]
ALMOST_CONSTANT = {"epochs": "0.3:1.000000000001"}
STEPWISE = [[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]


def naive_holding_times(n, model):
    """∫ P(m lineages at t) dt, from the exponential of the generator in each epoch."""
    generator = np.zeros((n + 1, n + 1))
    for (i, j), rate in gt.BlockCounting(n, model).rates().items():
        generator[i, j], generator[i, i] = rate, generator[i, i] - rate
    now, times = np.eye(n - 1)[-1], np.zeros(n - 1)
    for length, size in (0.2, 1), (0.1, 0.05), (1e4, 2):
        rates = generator[2:, 2:] / size
        later = now @ expm(rates * length)
        now, times = later, times + (later - now) @ np.linalg.inv(rates)
    return times


@pytest.mark.parametrize("model", ["kingman", "beta:1.3", "dirac:0.6", "star"])
def test_times_and_spectra(model):
    blocks, times = gt.BlockCounting(9, model, epochs=EPOCHS), naive_holding_times(9, model)
    assert list(blocks.green().values()) == pytest.approx(times, rel=1e-8, abs=1e-14)
    assert sum(blocks.branch_lengths()) == pytest.approx(times @ np.arange(2, 10), rel=1e-8)
    chances = gt.BlockCounting(4, model, epochs=EPOCHS).segregating_sites(15, rate=0.05)
    mean = gt.BlockCounting(4, model, epochs=EPOCHS).mean_segregating_sites(rate=0.05)
    assert (sum(chances), np.arange(16) @ chances) == pytest.approx((1, mean), rel=1e-6)


def test_the_two_spectra_under_growth_agree_with_each_other_and_with_simulation():
    kingman, nearly = (gt.BlockCounting(7, model, growth=5) for model in ("kingman", "beta:1.9999999999"))
    assert kingman.branch_lengths() == pytest.approx(nearly.branch_lengths(), rel=1e-7)
    options = {"rate": 3, "growth": 5}
    trees = gt.simulate.genetrees(7, "beta:1.2", num_replicates=4000, random_seed=1, **options)
    seen = np.array([np.bincount(tree.clade_sizes[1:], tree.lengths[1:], 7)[1:] for tree in trees])
    expected = gt.BlockCounting(7, "beta:1.2", growth=5).expected_spectrum(rate=3)
    assert (abs(seen.mean(axis=0) - expected) < 4 * seen.std(axis=0) / math.sqrt(len(seen))).all()


@pytest.mark.parametrize("matrix", [None, INDEPENDENT, GENERAL, STEPWISE])
def test_alleles_reduce_to_constant_size_and_fit_simulation(matrix):
    options = {"model": "beta:1.4", "rate": 0.8, "matrix": matrix}
    constant = gt.allele_distribution(5, **options)
    assert gt.allele_distribution(5, **options, **ALMOST_CONSTANT) == pytest.approx(constant, rel=1e-8)
    grown = gt.allele_distribution(5, **options, growth=4)
    seen = Counter(gt.simulate.alleles(5, **options, growth=4, num_replicates=20_000, random_seed=1))
    assert sum(grown.values()) == pytest.approx(1, rel=1e-8)
    assert p_value(seen, grown) > FITS and p_value(seen, constant) < MISFITS
    assert gt.allele_likelihood([2, 2, 1], **options, growth=4).probability == pytest.approx(
        grown[2, 2, 1], rel=1e-8
    )


@pytest.mark.parametrize("model", ["kingman", "beta:1.7"])
def test_distributions_reduce_to_constant_size_where_old_panels_serve_few_lineages(model):
    def chances(**sizes):
        sites = gt.BlockCounting(25, model, **sizes).segregating_sites(12, rate=1)
        return [*sites, *gt.allele_number_distribution(25, model, rate=1, **sizes).values()]

    assert chances(growth=1e-12) == pytest.approx(chances(), rel=1e-7, abs=0)


def test_the_number_of_alleles_sums_the_partitions_and_does_not_underflow():
    options = {"model": "dirac:0.4", "rate": 1, "epochs": EPOCHS}
    sums = Counter()
    for parts, chance in gt.allele_distribution(6, **options).items():
        sums[len(parts)] += chance
    assert gt.allele_number_distribution(6, **options) == pytest.approx(dict(sums), rel=1e-8)
    tiny = [
        gt.allele_likelihood([1] * 6, rate="1e-90", **sizes).log_likelihood for sizes in ({}, ALMOST_CONSTANT)
    ]
    assert tiny[0] == pytest.approx(tiny[1], abs=1e-8) and tiny[0] < -1000


def test_mp_gives_the_integral_and_fractions_are_refused(run):
    import mpmath

    with mpmath.workdps(25):
        mean = mpmath.exp(mpmath.mpf(1) / 3) * mpmath.e1(mpmath.mpf(1) / 3) / 3
        assert abs(gt.BlockCounting(2, growth=3, arithmetic="mp", digits=15).mean_tmrca() - mean) < 1e-15
    record = run("blocks", "--size", 2, "--growth", 3, "--json").json
    assert (record["mean_tmrca"], record["growth"]) == pytest.approx((float(mean), 3), rel=1e-8)
    fine, rough = (
        run("alleles", "2,1", "--rate", 1, "--growth", 3, "--json", *mp).json
        for mp in (["--arithmetic", "mp", "--digits", 10], [])
    )
    assert fine["log_likelihood"] == pytest.approx(rough["log_likelihood"], abs=1e-8)
    for refused in (
        ["alleles", "2,1", "--rate", 1, "--arithmetic", "rational"],
        ["blocks", "--size", 3, "--reversal"],
    ):
        assert "constant size" in run(*refused, "--growth", 3).err
