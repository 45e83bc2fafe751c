"""What every proposal hands to the estimator."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from exactgt.runtime.costs import Work


@dataclass(frozen=True)
class Histories:
    """Histories that fit one sample, rooted or not.

    A history's weight under another model is its own, times T(h) under that model over T(h) where it was
    drawn.
    """

    sizes: np.ndarray
    """int32 (histories, events), youngest event first: 1 is a mutation, k a k-merger, and 0 pads the end."""
    log_weights: np.ndarray
    """The logs of unbiased estimates of p0 at the driving value. A failed draw has −inf."""
    places: np.ndarray | None = None
    """Like ``sizes``, as indices of ``(0, *labels)``: the site that a mutation hit, or the sequence in which
    a merger happened. Sequences are named as in ``UnrootedGenetree.roots``. Only from ``clock``."""
    roots: np.ndarray | None = None
    """Each history's ancestral sequence, named in the same way. Only from ``clock``."""
    waits: np.ndarray | None = None
    """For a dated sample, each history as in ``dated.waits``."""

    @property
    def weighed(self) -> np.ndarray:
        """What T(h) depends on, with a row for each history."""
        return self.sizes if self.waits is None else self.waits

    @classmethod
    def joined(cls, parts: Iterable["Histories"]) -> "Histories":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        arrays: list[Any] = [None if column[0] is None else np.concatenate(column) for column in columns]
        return cls(*arrays)


class Proposal(Protocol):
    """A way to draw histories of one tree at one driving value."""

    work: Work
    """What one history takes. It follows from sizes alone, so that a seed repeats its run."""
    memory: int
    """The bytes of its tables."""

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        """Draw on the calling thread. Safe to call from several threads, and a function of its arguments."""
        ...


def lineages_before(sizes: np.ndarray, n: int) -> np.ndarray:
    """The number of lineages while each event is awaited; 0 for padding."""
    losses = (sizes - 1).clip(0)
    return (n - np.cumsum(losses, axis=1, dtype=np.int32) + losses) * (sizes > 0)
