"""Histories from several driving values, kept so that they can be weighed under any model."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.montecarlo.driving import balance
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.weighing import Weigher, model_batches, with_runs, without_runs
from exactgt.runtime.threads import thread_map

# The weights of the latest models are remembered, since a fit asks for them again, up to this many in all.
_REMEMBERED_WEIGHTS = 4_000_000


class HistoryStore:
    """Histories are numbered in the order in which they were added."""

    def __init__(self, n: int, events: int, detailed: bool) -> None:
        self._n, self._events, self._detailed = n, events, detailed
        self.drivers: list[Model] = []
        self.chunks: list[Histories] = []
        self.owners = np.empty(0, np.int32)
        """Each history's index among the driving values."""
        self._known: dict[Model, list[np.ndarray]] = {}  # The log weights of the first few chunks.
        self._offsets: np.ndarray | None = None

    @property
    def bytes_of_history(self) -> float:
        """Its events, and its weights under a batch of models."""
        return 400 + (8 if self._detailed else 4) * self._events

    def packed(self, histories: Histories) -> Histories:
        """What is kept of a chunk."""
        if self._detailed:
            return histories
        return replace(histories, sizes=with_runs(histories.sizes), places=None, roots=None)

    def add(self, driver: Model, chunks: list[Histories]) -> None:
        if driver not in self.drivers:
            self.drivers.append(driver)
        self.chunks += chunks
        count = sum(len(chunk.sizes) for chunk in chunks)
        self.owners = np.append(self.owners, np.full(count, self.drivers.index(driver), np.int32))
        self._offsets = None

    def drawn_at(self, driver: Model) -> np.ndarray:
        """Whether each history was drawn at this driving value."""
        return self.owners == (self.drivers.index(driver) if driver in self.drivers else -1)

    def strata(self, values: np.ndarray) -> list[np.ndarray]:
        """The values of each driving value's histories."""
        return [values[self.owners == index] for index in range(len(self.drivers))]

    def plain_sizes(self, rows: np.ndarray) -> np.ndarray:
        starts = np.cumsum([0, *(len(chunk.sizes) for chunk in self.chunks)])
        chunks = np.searchsorted(starts, rows, "right") - 1
        picked = [self.chunks[c].sizes[rows[chunks == c] - starts[c]] for c in np.unique(chunks)]
        return np.concatenate([without_runs(each, self._events) for each in picked])

    def log_weights(self, models: Sequence[Model]) -> Iterator[np.ndarray]:
        """For each model, the log weights whose mean over all the histories estimates p0."""
        if self._offsets is None:
            at_drivers = np.transpose(list(self.own_log_weights(self.drivers)))
            self._offsets = np.empty(len(self.owners))
            self._offsets[np.argsort(self.owners, kind="stable")] = np.concatenate(
                balance(self.strata(at_drivers))
            )
        return (weights + self._offsets for weights in self.own_log_weights(models))

    def own_log_weights(self, models: Sequence[Model]) -> Iterator[np.ndarray]:
        """For each model, the log weight of each history against its own driving value alone."""
        for batch in model_batches(models, self._n):
            known = {model: self._known.pop(model, []) for model in dict.fromkeys(batch)}
            for done in {len(parts) for parts in known.values()} - {len(self.chunks)}:
                behind = [model for model, parts in known.items() if len(parts) == done]
                for chunk, timings in zip(self.chunks[done:], self._weighed(behind, done), strict=True):
                    for model, column in zip(behind, timings.T, strict=True):
                        known[model].append(column + chunk.log_base)
            self._known |= known
            self._forget_oldest()
            yield from (np.concatenate(known[model]) for model in batch)

    def _weighed(self, models: list[Model], first_chunk: int) -> Iterator[np.ndarray]:
        weigh, chunks = Weigher(models, self._n), self.chunks[first_chunk:]
        groups = [chunks[start : start + 8] for start in range(0, len(chunks), 8)]
        by_group = thread_map(lambda group: [weigh(chunk.sizes) for chunk in group], groups)
        return itertools.chain.from_iterable(by_group)

    def _forget_oldest(self) -> None:
        if (spare := len(self._known) - _REMEMBERED_WEIGHTS // len(self.owners)) > 0:
            for model in [model for model in self._known if model not in self.drivers][:spare]:
                del self._known[model]
