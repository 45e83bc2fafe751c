import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

import exactgt as gt
from exactgt.arithmetic import Balls
from exactgt.coalescent.size_functions import SizeFunction
from exactgt.coalescent.sizes import Epochs, Growth

TIMES = np.array([0.0, 0.01, 0.15, 0.25, 0.7, 1.3])
HISTORIES = [
    (Growth(3), lambda t: math.exp(-3 * t)),
    (Epochs("0.2:0.05, 0.3:2"), lambda t: 1 if t < 0.2 else 0.05 if t < 0.3 else 2),
    (Epochs([(0, 1, -2), (0.3, 4)]), lambda t: math.exp(2 * t) if t < 0.3 else 4),
    (SizeFunction(lambda t: 50 * (2 + math.sin(5 * t))), lambda t: 1 + math.sin(5 * t) / 2),
    (SizeFunction(lambda t: 4 if t <= 0.2 else 1, (0.2,)), lambda t: 1 if t < 0.2 else 0.25),
]
DEMES = """
time_units: years
generation_time: 25
demes:
  - name: A
    epochs:
      - {start_size: 2000, end_time: 10000}
      - {start_size: 100, end_size: 1000, end_time: 0%s}
"""


@pytest.mark.parametrize(("history", "size"), HISTORIES)
def test_speed_and_its_integral_follow_the_size(history, size):
    assert history.speed(TIMES) == pytest.approx([1 / size(t) for t in TIMES])
    integrals = [quad(lambda s: 1 / size(s), 0, t, points=[0.2, 0.3])[0] for t in TIMES]
    assert history.elapsed(TIMES) == pytest.approx(integrals, rel=1e-5)
    assert history.time_at(history.elapsed(TIMES)) == pytest.approx(TIMES)
    balls = Balls(100)
    with balls.precision():
        assert float(history.speed_in(balls, balls.number(Fraction(1, 4)))) == pytest.approx(1 / size(0.25))


def test_a_size_that_cycles_for_ever_is_followed():
    cycles = SizeFunction(lambda t: 2 + math.sin(20 * t))
    times = np.array([1, 10, 300, 10_000]) * math.pi / 10  # Over whole cycles, the mean speed is 2/√3.
    assert cycles.elapsed(times) == pytest.approx(times * 2 / math.sqrt(3), rel=3e-3)

    def slopes(t, chances):
        merging = 2 / cycles.function(t) * chances[0]
        return [-merging - chances[0], merging]

    merged = solve_ivp(slopes, (0, 14), [1, 0], "DOP853", rtol=1e-10, atol=1e-13).y[1, -1]
    pair = gt.Genetree.from_paths([(0,)], [2])
    assert gt.likelihood(pair, theta=1, sizes=cycles).probability == pytest.approx(merged, rel=1e-8)


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ({"growth": -1}, "never find a common ancestor"),
        ({"growth": "inf"}, "must be a number"),
        ({"growth": "fit"}, "has no value"),
        ({"epochs": "0.2:0"}, "positive size"),
        ({"epochs": "0.2:-1"}, "positive size"),
        ({"epochs": "0.2:nan"}, "must be a number"),
        ({"epochs": "0.3:2,0.2:1"}, "must rise"),
        ({"epochs": "0:2"}, "at time 0 the size is 1"),
        ({"epochs": "0.2"}, "TIME:SIZE"),
        ({"epochs": "0.2:1:-1"}, "never find a common ancestor"),
        ({"epochs": [(t, 1) for t in range(1001)]}, "up to 1,000 epochs"),
        ({"growth": 1, "epochs": "1:2"}, "one size history"),
        ({"sizes": math.exp}, "never find a common ancestor"),
        ({"sizes": lambda t: 1 + t * t}, "never find a common ancestor"),
        ({"sizes": lambda t: math.nan if t > 1 else 1}, "positive and finite"),
        ({"sizes": lambda t: 1 if t < 0.37 else 5}, "jumps near time 0.37"),
        ({"sizes": 3}, "function of time"),
    ],
)
def test_bad_histories_get_a_message(sizes, cause):
    with pytest.raises(gt.InputError, match=cause):
        gt.Model.of(theta=1, **sizes)


def test_a_demes_model_is_scaled_by_twice_its_present_size(tmp_path):
    (file := tmp_path / "model.yaml").write_text(DEMES % "")
    model = gt.Model.of(theta=1, demes=file)
    assert model.sizes.speed([0, 0.1, 0.3]) == pytest.approx([1, math.sqrt(10), 0.5])
    assert "2,000 generations" in model.notes[0]
    assert gt.Model.of(model.name, theta=1) == model
    file.write_text(DEMES % ", size_function: linear" + "metadata: {ploidy: 1}")
    assert gt.Model.of(theta=1, demes=file).sizes.speed([0.2, 0.5]) == pytest.approx([1000 / 550, 0.5])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DEMES % "" + "  - {name: B, epochs: [{start_size: 5}]}", "one population, but there are 2: A, B"),
        (DEMES % ", selfing_rate: 0.5", "selfing"),
        ("demes: [", "not a valid demes model"),
        ("just words", "not a valid demes model"),
    ],
)
def test_unusable_demes_models_are_named(tmp_path, text, cause):
    (file := tmp_path / "model.yaml").write_text(text)
    with pytest.raises(gt.InputError, match=f"model.yaml: .*{cause}"):
        gt.Model.of(theta=1, demes=file)
