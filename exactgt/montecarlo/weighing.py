"""T(h), the part of a history's weight that depends on the model, for many histories and models."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import log_step_weights
from exactgt.runtime.jit import kernel

# Models are weighed together in batches, whose tables of steps should stay in the cache.
_TABLE_CELLS, _MOST_MODELS = 4_000_000, 32


@lru_cache(maxsize=8)
def log_steps(model: Model, n: int) -> np.ndarray:
    """The log steps by (n, k) at constant size. Callers share the array, and must not change it."""
    return log_step_weights(model.measure, model.rate, max(n, 2))


def model_batches(models: Sequence[Model], n: int) -> Iterator[Sequence[Model]]:
    width = max((model.measure.largest_merger(n) for model in models), default=1) + 1
    size = int(np.clip(_TABLE_CELLS // (n * width), 1, _MOST_MODELS))
    return (models[start : start + size] for start in range(0, len(models), size))


class Weigher:
    """Gives log T(h) under each of some models, for histories of a sample of n."""

    def __init__(self, models: Sequence[Model], n: int) -> None:
        tables = [log_steps(model, n) for model in models]
        self._tables = np.full((n + 1, max(table.shape[1] for table in tables), len(models)), -np.inf)
        for index, table in enumerate(tables):
            self._tables[:, : table.shape[1], index] = table

    def __call__(self, sizes: np.ndarray) -> np.ndarray:
        """By history and model. The sizes may be plain, or have their mutations in runs."""
        return _log_step_sums(sizes, self._tables)


@kernel()
def _log_step_sums(sizes: np.ndarray, tables: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(sizes), tables.shape[2]))
    for h in range(len(sizes)):
        n = len(tables) - 1
        for size in sizes[h]:
            if size == 0:
                break
            if size >= tables.shape[1]:
                for model in range(tables.shape[2]):
                    sums[h, model] = -math.inf
                break
            k, repeats = max(size, 1), max(-size, 1)
            for model in range(tables.shape[2]):
                sums[h, model] += repeats * tables[n, k, model]
            n -= k - 1
    return sums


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
