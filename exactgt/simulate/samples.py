"""Replicates drawn in seeded batches, and kept as flat arrays until one is looked at."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.jit import Kernel, kernel, worth_compiling
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_count, thread_map
from exactgt.simulate.chains import ChainTables

Replicate = TypeVar("Replicate")
# Records laid end to end, and the place where each starts, followed by the end of the last.
Batch = tuple[np.ndarray, np.ndarray]

MAX_REPLICATES = 10**10
# These two decide which replicates share a stream of random numbers, so changing them changes what a seed
# gives. A batch takes a few milliseconds, and setting up a replicate costs about twenty events.
_EVENTS_A_BATCH = 200_000
_EVENTS_A_START = 20
# The bytes of a sampler's working arrays for each event, and of a rate while it is a ball.
_BYTES_AN_EVENT, _BYTES_A_RATE = 400, 100


class Samples(Sequence[Replicate]):
    """Independent replicates, all drawn already. Each becomes a Python object when it is looked at.

    ``seed`` is the ``random_seed`` that gives them again, and ``notes`` say what was assumed.
    """

    def __init__(
        self,
        batches: list[Batch],
        decode: Callable[[np.ndarray], Replicate],
        seed: int,
        notes: tuple[str, ...] = (),
    ) -> None:
        self._batches, self._decode, self.seed, self.notes = batches, decode, seed, notes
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

    def __iter__(self) -> Iterator[Replicate]:
        return _decoded(self._batches, self._decode)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Samples: {self._count:,} replicates from seed {self.seed}>"


def _decoded(batches: Iterable[Batch], decode: Callable[[np.ndarray], Replicate]) -> Iterator[Replicate]:
    for records, starts in batches:
        check_deadline()
        for start, end in itertools.pairwise(starts.tolist()):
            yield decode(records[start:end])


@dataclass(frozen=True)
class Simulation:
    """How many replicates of n sequences to draw, under which model and from which seed."""

    n: int
    model: Model
    count: int
    seed: int
    limits: Limits

    @classmethod
    def of(
        cls, n: int, model: Model, num_replicates: int, random_seed: int | None, limits: Limits
    ) -> "Simulation":
        n = checked_count(n, "the sample size", 1, MAX_SAMPLE_SIZE)
        count = checked_count(num_replicates, "the number of replicates", 1, MAX_REPLICATES)
        return cls(n, model, count, chosen_seed(random_seed), limits)

    def with_rate(self, rate: Any) -> "Simulation":
        return replace(self, model=self.model.replace(rate=rate))

    @cached_property
    def chain(self) -> ChainTables:
        self.require(self.n, 0, Work())
        return ChainTables.of(self.model, self.n)

    def require(self, events: float, held_bytes: float, further_work: Work) -> None:
        """Refuse a job that passes the limits, given the mean events and further work of one replicate."""
        rates = 0 if self.model.measure.is_kingman else 2 * self.n
        memory = held_bytes + _BYTES_AN_EVENT * events + _BYTES_A_RATE * rates
        each = Work(simulated_event=events + _EVENTS_A_START) + further_work
        self.limits.require(
            Cost("simulation", 0, memory, self.count * each + Work(tabulated_rate=rates)),
            "Try fewer replicates, sequences or mutations.",
            purpose="to simulate",
        )


@dataclass(frozen=True)
class Drawing(Generic[Replicate]):
    """A simulation that is ready to call ``sampler(generator, count, n, chain, *arguments)`` for each batch.

    Each batch has its own stream, and their size depends on the model alone. So a seed gives the same
    replicates on any number of threads, and more replicates only extend the sequence.
    """

    simulation: Simulation
    sampler: Kernel
    arguments: tuple[Any, ...]
    decode: Callable[[np.ndarray], Replicate]
    events: float
    """The mean mergers and mutations of one replicate."""
    record_bytes: float
    """The mean size of its record."""

    def kept(self) -> Samples[Replicate]:
        """Draw all the replicates now."""
        simulation, batches = self.simulation, []
        simulation.require(self.events, simulation.count * self.record_bytes, Work())
        with progress("simulating", simulation.count) as advance:
            for batch in self._batches(at_once=simulation.count):
                batches.append(batch)
                advance(self._batch_size)
        return Samples(batches, self.decode, simulation.seed, simulation.model.notes)

    def streamed(self, work: Work, memory: float = 0) -> Iterator[Replicate]:
        """The same replicates, drawn as they are needed. The caller spends this much on each one."""
        at_once = min(thread_count() * self._batch_size, self.simulation.count)
        self.simulation.require(self.events, at_once * self.record_bytes + memory, work)
        return _decoded(self._batches(at_once), self.decode)

    @property
    def _batch_size(self) -> int:
        return max(1, int(_EVENTS_A_BATCH / (self.events + _EVENTS_A_START)))

    def _batches(self, at_once: int) -> Iterator[Batch]:
        """All the batches in order, drawn for this many replicates at a time."""
        simulation, each, count = self.simulation, self._batch_size, self.simulation.count
        compiled = worth_compiling(Work(interpreted_simulated_event=count * self.events).seconds)
        run = self.sampler.compiled if compiled else self.sampler.interpreted
        arguments = simulation.n, simulation.chain, *self.arguments

        def batch(first: int) -> Batch:
            seeds = np.random.SeedSequence(simulation.seed, spawn_key=(first // each,))
            return run(np.random.default_rng(seeds), min(each, count - first), *arguments)

        for first in range(0, count, at_once):
            yield from thread_map(batch, range(first, min(first + at_once, count), each))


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
