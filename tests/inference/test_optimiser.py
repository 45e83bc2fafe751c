"""The optimiser on plain functions, whose peaks and intervals are known."""

import math

import numpy as np
import pytest

from exactgt.inference.optimiser.landscape import Landscape
from exactgt.inference.optimiser.survey import Survey

DROP = 2.0


class Plain(Landscape):
    def __init__(self, function, low, high, scans=None):
        super().__init__(low, high, scans or {})
        self.function, self.evaluations = function, 0

    def compute(self, places):
        self.evaluations += len(places)
        return np.array([self.function(*place) for place in places])


def surveyed(landscape):
    survey = Survey(landscape, landscape.inside(np.zeros(len(landscape.low))))
    survey.settle(DROP)
    return survey, np.array([[end.value for end in ends] for ends in survey.intervals])


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_correlated_normal_takes_few_evaluations(size):
    generator = np.random.default_rng(size)
    root, mean = generator.normal(size=(size, size + 2)) / 4, generator.normal(size=size)
    precision = np.linalg.inv(root @ root.T)
    landscape = Plain(lambda *at: -(at - mean) @ precision @ (at - mean) / 2, [-9] * size, [9] * size)
    survey, intervals = surveyed(landscape)
    assert survey.top.place == pytest.approx(mean, abs=1e-6)
    spreads = np.sqrt(2 * DROP * np.diag(root @ root.T))
    assert intervals == pytest.approx(mean[:, None] + np.outer(spreads, [-1, 1]), abs=1e-3)
    assert landscape.evaluations < 12 * size + 8 * size**2


def test_a_bent_ridge_that_ends_on_a_bound():
    landscape = Plain(lambda x, y: x - 8 * (y - x**2) ** 2, [-5, -20], [1, 20])
    survey, intervals = surveyed(landscape)
    assert survey.top.place == pytest.approx((1, 1), abs=1e-5)
    xs = np.linspace(-1, 1, 20001)
    assert intervals[0] == pytest.approx([-1, 1], abs=0.01)
    assert intervals[1] == pytest.approx([(xs**2 - np.sqrt((xs + 1) / 8)).min(), 1.5], abs=2e-3)


def test_a_cliff_at_a_bound():
    landscape = Plain(
        lambda x, y: (20 * math.log(1 - x) if x < 1 else -math.inf) + 100 * x - y**2, [0, -9], [1, 9]
    )
    survey, intervals = surveyed(landscape)
    assert survey.top.place[0] == pytest.approx(0.8, abs=1e-4)
    falls = [survey.top.height - landscape.function(x, 0) for x in intervals[0]]
    assert falls == pytest.approx([DROP, DROP], abs=5e-3)


def test_a_scan_finds_a_second_piece():
    def two_hills(x, y):
        return max(-8 * (x - 0.5) ** 2 - 1, -8 * (x - 3.3) ** 2) - (y - x / 4) ** 2

    survey, intervals = surveyed(Plain(two_hills, [0, -9], [4, 9], {0: np.linspace(0, 4, 11).tolist()}))
    assert [peak.place[0] for peak in survey.peaks] == pytest.approx([3.3, 0.5], abs=1e-4)
    assert intervals[0] == pytest.approx([0.5 - math.sqrt(1 / 8), 3.8], abs=1e-3)
    assert survey.pieces(DROP) == 2
