import math

import mpmath
import numpy as np
import pytest

import exactgt as gt
from exactgt.arithmetic import evaluate
from exactgt.coalescent.model import Model
from tests import naive, naive_sizes

SIZES = np.array(
    [[1, 2, 1, 3, 1, 1, 2, 2, 0], [2, 2, 2, 2, 1, 1, 1, 1, 2], [1, 1, 1, 1, 6, 0, 0, 0, 0]], np.int32
)


@pytest.mark.parametrize("history", naive_sizes.HISTORIES)
def test_single_histories_match_the_forward_equations(history):
    logs = Model.of(f"beta:3/2+{history}", rate=2).timing(6).log_weights(SIZES)
    expected = [
        naive_sizes.weight_of_sizes(row[row > 0].tolist(), naive.RATES["beta:3/2"], 2, history)
        for row in SIZES
    ]
    assert logs == pytest.approx(np.log(expected), abs=1e-6)


def test_a_long_history_does_not_underflow_and_tends_to_the_constant_size():
    sizes = np.array([[2, 1, 1, 1] * 299 + [1] * 2000 + [2]], np.int32)
    constant, varying = (Model.of(rate=3, growth=g).timing(301).log_weights(sizes) for g in (0, 1e-13))
    assert constant < -5000
    assert varying == pytest.approx(constant, abs=1e-5)


def test_a_merger_that_the_model_forbids_has_no_weight():
    for growth in (0, 3):
        logs = Model.of(rate=2, growth=growth).timing(6).log_weights(SIZES)
        assert np.isfinite(logs).tolist() == [False, True, False]


def test_a_pair_in_floats_and_to_forty_digits():
    """Two sequences are equal with probability ∫ ν exp(−2rt − ∫ν) dt, an incomplete gamma function."""
    timing = Model.of(rate="3/4", growth=2).timing(2)

    def log_chance(grid):
        value = grid.wait(2, grid.speeds)[-1]
        return math.log(value) if isinstance(value, float) else value.log()

    with mpmath.workdps(50):
        half = mpmath.mpf(1) / 2
        expected = mpmath.exp(half) * half**0.75 * mpmath.gammainc(0.25, half)
        log, error = timing.settled(log_chance, 0)
        assert abs(log - mpmath.log(expected)) <= max(error, 1e-10) <= 1e-8
        found = evaluate(lambda balls: timing.settled(log_chance, 0, balls)[0].exp(), "mp", digits=40)
        assert abs(found / expected - 1) < 1e-40


def test_fractions_get_a_message():
    timing = Model.of(rate=1, growth=2).timing(2)
    with pytest.raises(gt.InputError, match="rational arithmetic needs a constant size"):
        evaluate(lambda numbers: timing.grid(0, 0, numbers), "rational")


@pytest.mark.parametrize("epochs", ["9.38:0.626", "0.00168:0.408,0.0371:0.0194,6.47:0.157"])
def test_finer_grids_stay_right_when_hundreds_of_lineages_are_left_out(epochs):
    timing, chances = Model.of(rate=1, epochs=epochs).timing(600), []
    for grid in (timing.grid(0, level) for level in (0, 7)):
        no_mutation = np.ones(len(grid.speeds))
        for m in range(2, 601):
            no_mutation = grid.wait(m, no_mutation * grid.speeds * timing.merging[m])
        chances.append(no_mutation[-1])
    assert chances[0] == pytest.approx(chances[1], rel=1e-10, abs=0)
