"""Markov chains with whole-number rates that lose a lineage at every jump, in floats or in balls."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Any

import flint
import numpy as np

from exactgt.arithmetic import Balls
from exactgt.runtime.deadline import check_deadline


@dataclass(frozen=True)
class KilledChain:
    """Jumps from ``sources`` to ``targets``. What ``outflows`` has beyond their rates kills the chain."""

    sources: np.ndarray
    targets: np.ndarray
    rates: np.ndarray
    outflows: np.ndarray
    lineages: np.ndarray

    def absorb(self, masses: np.ndarray) -> np.ndarray:
        """The distribution after infinite time."""
        masses, levels = masses.copy(), self.lineages[self.sources]
        order = np.argsort(levels.astype(np.min_scalar_type(self.lineages.max())), kind="stable")[::-1]
        for jumps in np.split(order, np.flatnonzero(np.diff(levels[order])) + 1):
            sources = self.sources[jumps]
            np.add.at(
                masses, self.targets[jumps], masses[sources] * self.rates[jumps] / self.outflows[sources]
            )
        return masses * (self.outflows == 0).astype(int)

    def run(self, masses: np.ndarray, time: Fraction, bits: int) -> np.ndarray:
        """The distribution after a time, short of at most 2^-bits of mass. Uniformization never subtracts."""
        fastest = int(self.outflows.max())
        if not fastest * time:
            return masses
        step = self._float_step(fastest) if masses.dtype == float else self._ball_step(fastest)
        result = masses * 0
        for weight in _poisson_weights(fastest * time, bits):
            check_deadline()
            result += masses * (float(weight) if masses.dtype == float else weight)
            masses = step(masses)
        return result

    def _float_step(self, fastest: int) -> Callable[[np.ndarray], np.ndarray]:
        from scipy.sparse import csr_array

        states = np.arange(len(self.outflows))
        chances = np.concatenate([self.rates, fastest - self.outflows]) / fastest
        places = np.concatenate([self.targets, states]), np.concatenate([self.sources, states])
        return csr_array((chances, places)).dot

    def _ball_step(self, fastest: int) -> Callable[[np.ndarray], np.ndarray]:
        def chances(rates: np.ndarray) -> np.ndarray:
            distinct, which = np.unique(rates, return_inverse=True)
            return np.array([flint.arb(rate) / fastest for rate in distinct.tolist()], object)[which]

        staying, jumping = chances(fastest - self.outflows), chances(self.rates)

        def step(masses: np.ndarray) -> np.ndarray:
            after = masses * staying
            np.add.at(after, self.targets, masses[self.sources] * jumping)
            return after

        return step


def ball_products(bits: int) -> float:
    """How many products of short balls one of this precision is worth. Karatsuba's method sets the power."""
    return 1 + (bits / 700) ** 1.6


def expected_steps(mean: float, bits: int) -> float:
    """About how many weights ``_poisson_weights`` returns. Bernstein's bound on the tail has this form."""
    return mean + math.sqrt(1.4 * bits * mean) + bits / 5


def _poisson_weights(mean: Fraction, bits: int) -> list[Any]:
    """Poisson probabilities as balls, until those left sum to less than 2^-bits."""
    balls, weights = Balls(bits + 40), []
    with balls.precision():
        ball, negligible = balls.number(mean), flint.arb(2) ** -bits
        weight = (-ball).exp()
        for jumps in count(1):
            weights.append(weight)
            if jumps > mean and weight * ball < negligible * (jumps - ball):
                break
            weight = weight * ball / jumps
    return weights
