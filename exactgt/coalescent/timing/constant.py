"""T(h) in a population of constant size, where it is a product with one factor for each event."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactgt.arithmetic import Numbers, Parameter
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.steps import log_step_weights, step_weights, total_rates
from exactgt.coalescent.timing.histories import sum_over_events


@dataclass(frozen=True, eq=False)
class ConstantTiming:
    measure: Coalescent
    rate: Parameter
    n: int

    @cached_property
    def log_steps(self) -> np.ndarray:
        """The log of an event's factor, by the number of lineages and its size. See ``coalescent.steps``."""
        return log_step_weights(self.measure, self.rate, self.n)

    @cached_property
    def total_rates(self) -> np.ndarray:
        """r_m for m = 0, ..., n."""
        return total_rates(self.measure, self.rate, self.n)

    def steps(self, numbers: Numbers) -> np.ndarray:
        """The factors themselves, in any arithmetic."""
        return step_weights(self.measure, self.rate, self.n, numbers)

    def log_weights(self, sizes: np.ndarray) -> np.ndarray:
        """log T of each row of event sizes. The youngest event comes first, and zeros pad the end."""
        return sum_over_events(sizes, self.log_steps[:, :, None])[:, 0]
