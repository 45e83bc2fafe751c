"""A measure's merger rates as the samplers' kernels look them up."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.coalescent import Coalescent


def log_factorials(n: int) -> np.ndarray:
    return np.array([math.lgamma(m + 1) for m in range(n + 1)])


class MergerRates(NamedTuple):
    """By the number of lineages m, and by the size k up to some largest one."""

    totals: np.ndarray
    """q_m, the total rate of mergers of any size."""
    by_size: np.ndarray
    """C(m, k) λ(m, k)."""
    logs: np.ndarray
    """log λ(m, k)."""

    @classmethod
    def of(cls, measure: Coalescent, n: int, largest: int) -> "MergerRates":
        log_jumps, factorials = measure.log_jump_rates(n), log_factorials(n)
        jumps, logs = np.exp(log_jumps), log_jumps[:, : largest + 1]
        m, k = np.arange(n + 1)[:, None], np.arange(logs.shape[1])
        logs = logs - factorials[m] + factorials[k] + factorials[(m - k).clip(0)]
        return cls(jumps.sum(axis=1), jumps[:, : largest + 1], logs)
