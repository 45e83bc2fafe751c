"""Replicates drawn in seeded batches, and kept as flat arrays until one is looked at."""

import itertools
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from exactgt.coalescent.jobs import Job, checked_count
from exactgt.errors import TooLargeError
from exactgt.runtime.jit import Kernel, kernel, numba_is_loaded
from exactgt.runtime.limits import Cost
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

Sample = TypeVar("Sample")
# Records laid end to end, and the place where each starts, followed by the end of the last.
Batch = tuple[np.ndarray, np.ndarray]

MAX_REPLICATES = 10**10
_EVENTS_A_BATCH = 200_000
_EVENTS_WORTH_COMPILING = 200_000
_SECONDS_AN_EVENT = 3e-8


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


@dataclass(frozen=True)
class Plan:
    """How many replicates to draw, and from which seed."""

    job: Job
    count: int
    seed: int

    @classmethod
    def of(cls, job: Job, num_replicates: int, random_seed: int | None) -> "Plan":
        seed = secrets.randbits(32) if random_seed is None else random_seed
        plan = cls(
            job,
            checked_count(num_replicates, "the number of replicates", 1, MAX_REPLICATES),
            checked_count(seed, "the seed", 0, 2**128),
        )
        plan.require(job.n, 8)
        return plan

    def require(self, events: float, size: float) -> None:
        """Refuse a job that passes the limits, given the mean events and bytes of one replicate."""
        memory = self.count * size + 400 * events + 24 * self.job.rate_count
        seconds = (self.count * events + 4 * self.job.rate_count) * _SECONDS_AN_EVENT
        if excess := self.job.limits.excess(Cost("simulation", self.count, memory, seconds)):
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
        """Call ``sampler(generator, count, *arguments)`` for each batch.

        Each batch has its own stream, and their size depends on the model alone. So a seed gives the same
        replicates on any number of threads, and more replicates only extend the sequence.
        """
        self.require(events, size)
        each = max(1, int(_EVENTS_A_BATCH / (events + 20)))
        small = self.count * events < _EVENTS_WORTH_COMPILING and not numba_is_loaded()
        run = sampler.interpreted if small else sampler.compiled

        def batch(first: int) -> Batch:
            generator = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(first // each,)))
            return run(generator, min(each, self.count - first), *arguments)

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
def pick(generator: Any, cumulative: np.ndarray) -> int:
    """Draw an index from a cumulative distribution that ends in exactly 1."""
    u, index = generator.random(), 0
    while cumulative[index] <= u:
        index += 1
    return index


@kernel()
def shuffle(generator: Any, values: np.ndarray) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = int(generator.random() * (last + 1))
        values[last], values[other] = values[other], values[last]
