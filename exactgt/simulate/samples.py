"""Replicates drawn in seeded batches, and kept as flat arrays until one is looked at."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from exactgt.coalescent.problem import Problem
from exactgt.errors import TooLargeError
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.costs import Cost
from exactgt.runtime.jit import Kernel, kernel, worth_compiling
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map
from exactgt.simulate.chains import Chain

Sample = TypeVar("Sample")
# Records laid end to end, and the place where each starts, followed by the end of the last.
Batch = tuple[np.ndarray, np.ndarray]

MAX_REPLICATES = 10**10
_EVENTS_A_BATCH = 200_000
_SECONDS_AN_EVENT = 3e-8
_SECONDS_AN_INTERPRETED_EVENT = 2e-6
_SECONDS_A_RATE = 5e-6


class Samples(Sequence[Sample]):
    """Independent replicates, all drawn already. Each becomes a Python object when it is looked at.

    ``seed`` is the ``random_seed`` that gives them again.
    """

    def __init__(self, batches: list[Batch], decode: Callable[[np.ndarray], Sample], seed: int) -> None:
        self._batches, self._decode, self.seed = batches, decode, seed
        self._count = sum(len(starts) - 1 for _, starts in batches)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        places = range(self._count)[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        batch, place = divmod(places, len(self._batches[0][1]) - 1)
        records, starts = self._batches[batch]
        return self._decode(records[starts[place] : starts[place + 1]])

    def __iter__(self) -> Iterator[Sample]:
        for records, starts in self._batches:
            for start, end in itertools.pairwise(starts.tolist()):
                yield self._decode(records[start:end])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Samples: {self._count:,} replicates from seed {self.seed}>"


class Plan:
    """How many replicates to draw, from which seed, and the chain that they follow."""

    def __init__(self, problem: Problem, num_replicates: int, random_seed: int | None) -> None:
        self.problem, self.seed = problem, chosen_seed(random_seed)
        self.count = checked_count(num_replicates, "the number of replicates", 1, MAX_REPLICATES)
        self._require(problem.n, 8)
        self.chain = Chain.of(problem.model, problem.n)

    def _require(self, events: float, size: float) -> None:
        """Refuse a job that passes the limits, given the mean events and bytes of one replicate."""
        rates = 0 if self.problem.model.is_kingman else 2 * self.problem.n
        memory = self.count * size + 400 * events + 100 * rates
        seconds = self.count * events * _SECONDS_AN_EVENT + rates * _SECONDS_A_RATE
        if excess := self.problem.limits.excess(Cost("simulation", self.count, memory, seconds)):
            raise TooLargeError(
                f"too large to simulate: it needs {excess}. Try fewer replicates, sequences or mutations."
            )

    def draw(
        self,
        sampler: Kernel,
        arguments: tuple[Any, ...],
        decode: Callable[[np.ndarray], Sample],
        *,
        events: float,
        size: float,
    ) -> Samples[Sample]:
        """Call ``sampler(generator, count, n, chain, *arguments)`` for each batch.

        Each batch has its own stream, and their size depends on the model alone. So a seed gives the same
        replicates on any number of threads, and more replicates only extend the sequence.
        """
        self._require(events, size)
        each = max(1, int(_EVENTS_A_BATCH / (events + 20)))
        compiled = worth_compiling(self.count * events * _SECONDS_AN_INTERPRETED_EVENT)
        run = sampler.compiled if compiled else sampler.interpreted

        def batch(first: int) -> Batch:
            generator = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(first // each,)))
            return run(generator, min(each, self.count - first), self.problem.n, self.chain, *arguments)

        batches = []
        with progress("simulating", self.count) as advance:
            for drawn in thread_map(batch, range(0, self.count, each)):
                batches.append(drawn)
                advance(each)
        return Samples(batches, decode, self.seed)


@kernel()
def with_room(array: np.ndarray, size: int) -> np.ndarray:
    """The array, or a longer copy if it is shorter than ``size``."""
    if size <= len(array):
        return array
    longer = np.empty(2 * size, array.dtype)
    for index in range(len(array)):
        longer[index] = array[index]
    return longer


@kernel()
def shuffle(generator: Any, values: np.ndarray) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = int(generator.random() * (last + 1))
        values[last], values[other] = values[other], values[last]
