import math

import numpy as np
import pytest

from exactgt.montecarlo.weights import effective_size, summarise, tail_shape


def pareto(shape, count, seed=1):
    return np.random.default_rng(seed).random(count) ** -shape


@pytest.mark.parametrize("shape", [0.2, 0.5, 1.0])
def test_tail_shape_of_pareto_weights(shape):
    assert tail_shape(pareto(shape, 200_000)) == pytest.approx(shape, abs=0.12)


def test_summary_of_light_weights():
    weights = np.random.default_rng(1).exponential(size=5000)
    summary = summarise(np.log(weights) - 5000)
    assert summary.log_likelihood == pytest.approx(math.log(weights.mean()) - 5000)
    assert summary.standard_error == pytest.approx(weights.std(ddof=1) / weights.mean() / math.sqrt(5000))
    assert summary.effective_sample_size == pytest.approx(effective_size(np.log(weights)))


def test_a_heavy_tail_is_not_reliable_despite_a_large_effective_size():
    summary = summarise(np.log((np.arange(0.5, 100_000) / 100_000) ** -0.75))
    assert summary.effective_sample_size > 500
    assert summary.standard_error is None and "tail" in summary.doubt


@pytest.mark.parametrize("logs", [np.zeros(1), np.zeros(20), np.full(500, -np.inf)])
def test_too_few_weights_are_not_reliable(logs):
    assert not summarise(logs).reliable


def test_a_few_nearly_equal_weights_are_enough():
    assert summarise(np.random.default_rng(1).normal(0, 0.1, 60)).reliable


def test_differences_between_strata_are_no_error():
    assert summarise(np.zeros(500), np.ones(500)).standard_error == pytest.approx(0, abs=1e-12)


def test_uneven_weights_need_a_larger_effective_size():
    assert summarise(np.repeat([0, -np.inf], 150)).reliable
    assert "200 are needed" in summarise(np.repeat([0, -np.inf], [150, 9850])).doubt
    assert not summarise(np.repeat([0, -np.inf], [150, 9850])).reliable
