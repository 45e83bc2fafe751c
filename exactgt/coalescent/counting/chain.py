"""The block-counting chain: the number of lineages, which falls from n to 1 as they merge.

Its rates have one source, the measure's ``jump_rates`` and their logarithms. ``LineageChain`` offers them to
the recursions in any arithmetic. The samplers read the same table in floats, and share ``level_speeds``.

Two simulators keep other forms, which ``benchmarks/simulation.py`` measures. ``simulate.chains`` tabulates
only some rows: for 10,000 sequences all of them would take 400 MB for 1 MB, and 40 times as long. GLASS
merges only pairs and needs no table or mutations, so its own loop is over three times as quick as that one.
GLASS's exact chain is another process, whose state counts the lineages of every species and locus.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.arithmetic.logs import LogFloats, Logs
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeHistory
from exactgt.coalescent.steps import MOST_RATES, log_step_weights, rate_count, step_weights
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime.choices import checked_count

_SHORTEST_WAIT = 1e-100
"""In a very small population a wait can round to zero, and its speed must still be finite."""


@dataclass(frozen=True)
class LineageChain:
    """The chain's rates at the present size, in any arithmetic. Tables reach at least to k = 2."""

    n: int
    model: Model

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", checked_count(self.n, "the sample size", 1, MAX_SAMPLE_SIZE))

    @property
    def largest_merger(self) -> int:
        return self.model.measure.largest_merger(self.n)

    @property
    def merges_only_pairs(self) -> bool:
        """If so, the chain visits every number of lineages, and a recursion reads only the row before."""
        return self.largest_merger <= 2

    @property
    def rate_count(self) -> float:
        """The size of the table of merger rates."""
        return rate_count(self.model.measure, self.n)

    @property
    def is_constant(self) -> bool:
        """Whether the population's size, and so every rate, stays the same over time."""
        return self.model.sizes.is_constant

    def with_rate(self, rate: Any) -> "LineageChain":
        return replace(self, model=replace(self.model, rate=rate))

    def jumps(self, numbers: Numbers) -> Any:
        """Entry [m, k] is the total rate of k-mergers among m lineages. Such a merger leaves m − k + 1."""
        if isinstance(numbers, LogFloats):
            return Logs(self.model.measure.log_jump_rates(max(self.n, 2)))
        return self.model.measure.jump_rates(max(self.n, 2), numbers)

    def is_streamed(self, numbers: Numbers) -> bool:
        """Whether ``jump_rows`` does without the whole table."""
        is_large = self.rate_count > MOST_RATES and not self.merges_only_pairs
        return is_large and numbers.name in ("float", "log")

    def jump_rows(self, numbers: Numbers) -> Iterator[Any]:
        """The rows of ``jumps`` from n lineages down to 2."""
        if self.is_streamed(numbers):
            return map(Logs if numbers.name == "log" else np.exp, self.model.measure.log_jump_rows(self.n))
        return map(self.jumps(numbers).__getitem__, range(self.n, 1, -1))

    def pair_rate(self, numbers: Numbers) -> Any:
        """Λ([0, 1]), the rate at which two lineages merge."""
        return replace(self, n=2).jumps(numbers)[2, 2]

    def steps(self, numbers: Numbers) -> Any:
        """The weight of each next event at constant size, as ``coalescent.steps`` defines it."""
        arguments = self.model.measure, self.model.rate, max(self.n, 2)
        if numbers.name not in ("float", "log"):
            return step_weights(*arguments, numbers)
        logs = log_step_weights(*arguments)
        return Logs(logs) if isinstance(numbers, LogFloats) else np.exp(logs)


def mergers_into(row: Any, m: int) -> tuple[Any, slice]:
    """The rates in row m of ``jumps``, ordered by how many lineages they leave, and the range of those."""
    largest = min(m, len(row) - 1)
    return row[largest:1:-1], slice(m - largest + 1, m)


def typical_waits(sizes: SizeHistory, losses: np.ndarray) -> np.ndarray:
    """About the time spent with m = 2, ..., n lineages, if at the present size they are lost at these rates.

    It takes the chain to visit every m, and to wait just its mean there. So it serves only for guesses.
    """
    if sizes.is_constant:
        return 1 / losses
    ends = sizes.time_at(np.cumsum(1 / losses[::-1]))
    return np.diff(ends, prepend=0)[::-1]


def level_speeds(model: Model, log_jumps: np.ndarray) -> np.ndarray:
    """About the speed ν while there are m lineages, at index m. Samplers that know no times steer by this."""
    if model.sizes.is_constant:
        return np.ones(len(log_jumps))
    losses = np.exp(log_jumps[2:]) @ np.arange(-1, log_jumps.shape[1] - 1)
    return np.append([1, 1], 1 / losses / typical_waits(model.sizes, losses).clip(_SHORTEST_WAIT))
