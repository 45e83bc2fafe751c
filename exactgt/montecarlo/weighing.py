"""T(h), the part of a history's weight that depends on the model, for many histories and models."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import Growth
from exactgt.coalescent.timing import ConstantTiming, TimeGrid, Timing, VaryingTiming
from exactgt.coalescent.timing.histories import most_mutations, sum_over_events
from exactgt.coalescent.timing.mesh import COARSEST_LEVEL
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.dated.waits import DatedWeigher
from exactgt.montecarlo.histories import Histories
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel

# Models are weighed together in batches, whose tables of steps should stay in the cache.
_TABLE_CELLS, _MOST_MODELS = 4_000_000, 32
_EXAMPLES = 16


@lru_cache(maxsize=8)
def timing_of(model: Model, n: int) -> Timing:
    """The model's timing, with the tables that earlier callers made."""
    return model.timing(n)


def model_batches(models: Sequence[Model], n: int) -> Iterator[Sequence[Model]]:
    width = max((model.measure.largest_merger(n) for model in models), default=1) + 1
    size = int(np.clip(_TABLE_CELLS // (n * width), 1, _MOST_MODELS))
    return (models[start : start + size] for start in range(0, len(models), size))


class Weigher:
    """Gives log T(h) under each of some models, for histories of a sample of n."""

    def __init__(self, models: Sequence[Model], n: int, examples: np.ndarray) -> None:
        """``examples`` are the event sizes of a few histories, on which the grids of time are tried."""
        self._timings = [timing_of(model, n) for model in models]
        self._grids = [_grid(timing, examples) for timing in self._timings]

    @property
    def work(self) -> Work:
        """What one event takes."""
        constant = sum(isinstance(timing, ConstantTiming) for timing in self._timings)
        return Work(weighed_event=constant, weighed_event_in_time=len(self._timings) - constant)

    @cached_property
    def _steps(self) -> np.ndarray:
        """The log steps by (n, k, model), for the models of constant size."""
        tables = [timing.log_steps for timing in self._timings if isinstance(timing, ConstantTiming)]
        stacked = np.full((len(tables[0]), max(table.shape[1] for table in tables), len(tables)), -np.inf)
        for index, table in enumerate(tables):
            stacked[:, : table.shape[1], index] = table
        return stacked

    def __call__(self, sizes: np.ndarray) -> np.ndarray:
        """By history and model. The sizes may be plain, or have their mutations in runs."""
        is_constant = np.array([isinstance(timing, ConstantTiming) for timing in self._timings])
        if is_constant.all():
            return sum_over_events(sizes, self._steps)
        logs = np.zeros((len(sizes), len(self._timings)))
        if is_constant.any():
            logs[:, is_constant] = sum_over_events(sizes, self._steps)
        for index, timing in enumerate(self._timings):
            if isinstance(timing, VaryingTiming) and len(sizes):
                logs[:, index] = timing.log_weights(sizes, self._grids[index])
        return logs


def weigher_for(tree: AnyGenetree, models: Sequence[Model], examples: np.ndarray) -> Weigher | DatedWeigher:
    """It takes the ``weighed`` part of the tree's histories."""
    return DatedWeigher(models, tree) if tree.is_dated else Weigher(models, tree.n, examples)


def _grid(timing: Timing, examples: np.ndarray) -> TimeGrid | None:
    """Plain growth needs no trial, since on random trees the coarsest grid was right to about 1e-6."""
    if isinstance(timing, ConstantTiming):
        return None
    is_growth = isinstance(timing.sizes, Growth)
    grid = timing.grid(most_mutations(examples), COARSEST_LEVEL) if is_growth else timing.grid_for(examples)
    _ = grid.operators  # They are made now, and not by every thread that weighs a chunk.
    return grid


def examples_among(histories: Histories) -> np.ndarray:
    """The event sizes of the heaviest histories."""
    return histories.sizes[np.argsort(-histories.log_weights)[:_EXAMPLES]]


def log_bases(histories: Histories, log_timings: np.ndarray) -> np.ndarray:
    """The log weights without T(h), given its log at their driving value."""
    drawn = histories.log_weights > -math.inf
    return np.subtract(histories.log_weights, log_timings, out=np.full(len(drawn), -math.inf), where=drawn)


def with_runs(sizes: np.ndarray) -> np.ndarray:
    """The sizes with each run of m mutations written as −m, which makes long edges cheap."""
    runs = np.zeros_like(sizes)
    return runs[:, : _write_runs(sizes, runs)].copy()


def without_runs(runs: np.ndarray, events: int) -> np.ndarray:
    sizes = np.zeros((len(runs), events), np.int32)
    for row, history in zip(sizes, runs, strict=True):
        plain = np.repeat(history.clip(1), np.where(history < 0, -history, history > 0))
        row[: len(plain)] = plain
    return sizes


@kernel()
def _write_runs(sizes: np.ndarray, runs: np.ndarray) -> int:
    longest = 0
    for h in range(len(sizes)):
        used = 0
        for size in sizes[h]:
            if size == 1 and used and runs[h, used - 1] < 0:
                runs[h, used - 1] -= 1
            elif size:
                runs[h, used] = size if size > 1 else -1
                used += 1
        longest = max(longest, used)
    return longest
