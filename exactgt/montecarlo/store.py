"""Histories from several driving values, kept so that they can be weighed under any model."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.dated.waits import WAIT
from exactgt.montecarlo.driving import balance
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.weighing import (
    examples_among,
    log_bases,
    model_batches,
    weigher_for,
    with_runs,
    without_runs,
)
from exactgt.runtime.costs import Work
from exactgt.runtime.threads import thread_map

# The weights of the latest models are remembered, since a fit asks for them again, up to this many in all.
_REMEMBERED_WEIGHTS = 4_000_000
# A thread takes about this much work at a time, which is far more than it costs to hand it over.
_TASK = Work(weighed_event=500_000)


class HistoryStore:
    """Histories are numbered in the order in which they were added."""

    def __init__(self, tree: AnyGenetree, detailed: bool) -> None:
        self._tree, self._events, self._detailed = tree, tree.complexity - 1, detailed
        self.drivers: list[Model] = []
        self.chunks: list[Histories] = []
        self.owners = np.empty(0, np.int32)
        """Each history's index among the driving values."""
        self._known: dict[Model, list[np.ndarray]] = {}  # The log weights of the first few chunks.
        self._log_bases: list[np.ndarray] = []  # The log weights without T(h).
        self._examples = np.empty((0, self._events), np.int32)
        self._offsets: np.ndarray | None = None

    @property
    def bytes_of_history(self) -> float:
        """Its events, and its weights under a batch of models."""
        waits = self._tree.n + len(self._tree.ages.totals) if self._tree.ages else 0
        return 400 + (8 if self._detailed else 4) * self._events + WAIT.itemsize * waits

    def packed(self, histories: Histories) -> Histories:
        """What is kept of a chunk."""
        if self._detailed:
            return histories
        sizes = with_runs(histories.sizes) if histories.waits is None else histories.sizes[:, :0].copy()
        return replace(histories, sizes=sizes, places=None, roots=None)

    def add(self, driver: Model, chunks: list[Histories]) -> None:
        if driver not in self.drivers:
            self.drivers.append(driver)
        if not self.chunks:
            self._examples = examples_among(chunks[0])
        timings = self._weighed([driver], chunks)
        self._log_bases += [log_bases(chunk, each[:, 0]) for chunk, each in zip(chunks, timings, strict=True)]
        if len(known := self._known.setdefault(driver, [])) == len(self.chunks):
            known += [chunk.log_weights for chunk in chunks]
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

    def unpacked(self, rows: np.ndarray) -> np.ndarray:
        """The plain sizes of these histories, or their waits if they are dated."""
        starts = np.cumsum([0, *(len(chunk.sizes) for chunk in self.chunks)])
        chunks = np.searchsorted(starts, rows, "right") - 1
        picked = [self.chunks[c].weighed[rows[chunks == c] - starts[c]] for c in np.unique(chunks)]
        if self._tree.is_dated:
            return np.concatenate(picked)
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
        for batch in model_batches(models, self._tree.n):
            known = {model: self._known.pop(model, []) for model in dict.fromkeys(batch)}
            for done in {len(parts) for parts in known.values()} - {len(self.chunks)}:
                behind = [model for model, parts in known.items() if len(parts) == done]
                by_chunk = self._weighed(behind, self.chunks[done:])
                for bases, timings in zip(self._log_bases[done:], by_chunk, strict=True):
                    for model, column in zip(behind, timings.T, strict=True):
                        known[model].append(column + bases)
            self._known |= known
            self._forget_oldest()
            yield from (np.concatenate(known[model]) for model in batch)

    def _weighed(self, models: list[Model], chunks: list[Histories]) -> Iterator[np.ndarray]:
        weigh = weigher_for(self._tree, models, self._examples)
        size = math.ceil(_TASK.seconds / (chunks[0].weighed.size * weigh.work.seconds + 1e-6))
        groups = [chunks[start : start + size] for start in range(0, len(chunks), size)]
        by_group = thread_map(lambda group: [weigh(chunk.weighed) for chunk in group], groups)
        return itertools.chain.from_iterable(by_group)

    def _forget_oldest(self) -> None:
        if (spare := len(self._known) - _REMEMBERED_WEIGHTS // len(self.owners)) > 0:
            for model in [model for model in self._known if model not in self.drivers][:spare]:
                del self._known[model]
