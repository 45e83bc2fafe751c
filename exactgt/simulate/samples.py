"""Replicates drawn in seeded batches, and kept as flat arrays until one is looked at."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.jit import Kernel, kernel, worth_compiling
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map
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
        for records, starts in self._batches:
            check_deadline()
            for start, end in itertools.pairwise(starts.tolist()):
                yield self._decode(records[start:end])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Samples: {self._count:,} replicates from seed {self.seed}>"


class Simulation:
    """How many replicates to draw, from which seed, and the chain that they follow."""

    def __init__(
        self, n: int, model: Model, num_replicates: int, random_seed: int | None, limits: Limits
    ) -> None:
        self.n, self.model = checked_count(n, "the sample size", 1, MAX_SAMPLE_SIZE), model
        self.count = checked_count(num_replicates, "the number of replicates", 1, MAX_REPLICATES)
        self.seed, self._limits = chosen_seed(random_seed), limits
        self._require(self.n, 8)
        self.chain = ChainTables.of(model, self.n)

    def _require(self, events: float, size: float) -> None:
        """Refuse a job that passes the limits, given the mean events and bytes of one replicate."""
        rates = 0 if self.model.measure.is_kingman else 2 * self.n
        memory = self.count * size + _BYTES_AN_EVENT * events + _BYTES_A_RATE * rates
        self._limits.require(
            Cost("simulation", 0, memory, Work(simulated_event=self.count * events, tabulated_rate=rates)),
            "Try fewer replicates, sequences or mutations.",
            purpose="to simulate",
        )

    def draw(
        self,
        sampler: Kernel,
        arguments: tuple[Any, ...],
        decode: Callable[[np.ndarray], Replicate],
        *,
        events: float,
        size: float,
    ) -> Samples[Replicate]:
        """Call ``sampler(generator, count, n, chain, *arguments)`` for each batch.

        Each batch has its own stream, and their size depends on the model alone. So a seed gives the same
        replicates on any number of threads, and more replicates only extend the sequence.
        """
        self._require(events, size)
        each = max(1, int(_EVENTS_A_BATCH / (events + _EVENTS_A_START)))
        compiled = worth_compiling(Work(interpreted_simulated_event=self.count * events).seconds)
        run = sampler.compiled if compiled else sampler.interpreted

        def batch(first: int) -> Batch:
            generator = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(first // each,)))
            return run(generator, min(each, self.count - first), self.n, self.chain, *arguments)

        batches = []
        with progress("simulating", self.count) as advance:
            for drawn in thread_map(batch, range(0, self.count, each)):
                batches.append(drawn)
                advance(each)
        return Samples(batches, decode, self.seed, self.model.notes)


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
