"""Histories that are weighed with the times at which they were drawn.

The event weights then vary smoothly, and a history costs only its own events. With times, the model gives a
history L(h) r^S ∏ λ ν exp(−∫ r_n dt).
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.coalescent.size_kernels import speed_at
from exactgt.coalescent.sizes import SizeHistory
from exactgt.montecarlo.clock.grid import ARITHMETIC, ReachGrid, interpolated, value_at
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.paths import MeanPath, timed_grid
from exactgt.montecarlo.clock.proposal import ClockProposal, Draws, Setting
from exactgt.montecarlo.histories import Histories
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel


class TimedRates(NamedTuple):
    """A model as kernels need it."""

    rate: float
    merging: np.ndarray
    log_rates: np.ndarray
    pieces: np.ndarray
    """The size history's ``Pieces.table``."""

    @classmethod
    def of(cls, field: MeanField) -> "TimedRates":
        return cls(field.rate, field.merging, field.log_rates, field.model.sizes.pieces.table)


def log_speeds_on(grid: ReachGrid, history: SizeHistory) -> np.ndarray:
    younger_side = np.append(grid.spans == 0, False)
    return np.log(history.speed(np.where(younger_side, np.nextafter(grid.times, 0), grid.times)))


class TimedProposal:
    def __init__(self, setting: Setting, path: MeanPath) -> None:
        self._setting, self._rates, history = setting, TimedRates.of(setting.field), setting.field.model.sizes
        grid = timed_grid([path], history)
        weights = setting.field.event_weights(path, grid.times, log_speeds_on(grid, history))
        self.parts = [ClockProposal(setting, grid, weights)]

    @property
    def work(self) -> Work:
        return self._setting.descent_work

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Histories, Draws]:
        (part,) = self.parts
        draws = part.draw(count, rng)
        sizes = self._setting.field.sizes(draws.kinds)
        log_weights = draws.log_ratios - log_products(draws.kinds, draws.positions, part.event_weights)
        log_weights += log_model_densities(sizes, draws.positions, part.grid.log_times, self._rates)
        return Histories(sizes, log_weights + self._setting.log_constant, draws.places, draws.roots), draws


@kernel(fastmath=ARITHMETIC)
def log_products(kinds: np.ndarray, positions: np.ndarray, event_weights: np.ndarray) -> np.ndarray:
    """The log of the product of each history's event weights, among which a mutation's is 1."""
    logs = np.zeros(len(kinds))
    for h in range(len(kinds)):
        for e in range(kinds.shape[1]):
            if kinds[h, e] > 1:
                p = min(max(int(positions[h, e]), 0), event_weights.shape[1] - 2)
                logs[h] += value_at(event_weights, kinds[h, e], p, positions[h, e] - p)
    return logs


@kernel(fastmath=ARITHMETIC)
def log_model_densities(
    sizes: np.ndarray, positions: np.ndarray, log_times: np.ndarray, rates: TimedRates
) -> np.ndarray:
    """The log of ∏ λ ν exp(−∫ r_n dt) for each history."""
    logs = np.zeros(len(sizes))
    for h in range(len(sizes)):
        lineages, before, elapsed_before = len(rates.merging) - 1, 0.0, 0.0
        for e in range(sizes.shape[1]):
            if sizes[h, e] > 1:
                time = math.exp(interpolated(log_times, positions[h, e]))
                _, log_speed, elapsed = speed_at(rates.pieces, time)
                logs[h] += rates.log_rates[lineages, sizes[h, e]] + log_speed
                logs[h] -= lineages * rates.rate * (time - before)
                logs[h] -= rates.merging[lineages] * (elapsed - elapsed_before)
                lineages, before, elapsed_before = lineages - sizes[h, e] + 1, time, elapsed
    return logs
