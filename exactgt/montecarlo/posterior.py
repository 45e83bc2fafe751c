"""Weighted histories with the place of every event, from which ages, roots and genealogies follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import total_rates
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.montecarlo.dated.waits import DatedRates, event_times
from exactgt.montecarlo.histories import Histories, lineages_before
from exactgt.montecarlo.times import FINE_LEVEL, draw_times
from exactgt.montecarlo.weights import Summary


@dataclass(frozen=True, eq=False)
class WeightedHistories:
    """A weighted sample of the histories of a tree, given the data.

    The arrays of events have a row for each history, youngest event first, and are padded at the end.
    Given a history, its waiting times are independent and exponential with ``rates``, and each merger takes
    a uniformly random set of the lineages then at its vertex.
    """

    tree: AnyGenetree
    model: Model
    summary: Summary
    weights: np.ndarray
    """They are positive, and sum to 1."""
    sizes: np.ndarray
    """1 for a mutation, k for a k-merger, and 0 for padding."""
    places: np.ndarray
    """As in ``Histories``; ``sites`` and ``vertices`` spell them out."""
    roots: np.ndarray
    """Each history's index into the ``roots`` of an unrooted tree; 0 for a rooted one."""
    rows: np.ndarray
    """Each history's number in its pool."""
    waits: np.ndarray | None = None
    """As in ``Histories``."""

    @classmethod
    def of(
        cls,
        tree: AnyGenetree,
        model: Model,
        chunks: Sequence[Histories],
        log_weights: np.ndarray,
        summary: Summary,
    ) -> "WeightedHistories":
        if not summary.effective_sample_size:
            raise InputError(f"none of the histories is possible under {model}; add a driving value there")
        weights = np.exp(log_weights - log_weights.max())
        sizes, places, roots = (
            np.concatenate([getattr(chunk, field) for chunk in chunks])[weights > 0]
            for field in ("sizes", "places", "roots")
        )
        return cls(
            tree,
            model,
            summary,
            weights[weights > 0] / weights.sum(),
            sizes,
            places,
            roots,
            np.flatnonzero(weights),
            np.concatenate([chunk.weighed for chunk in chunks])[weights > 0] if tree.is_dated else None,
        )

    def take(self, rows: slice | np.ndarray) -> "WeightedHistories":
        """These histories, with their weights as they were."""
        fields = ("weights", "sizes", "places", "roots", "rows", *["waits"] * self.tree.is_dated)
        return replace(self, **{name: getattr(self, name)[rows] for name in fields})

    def draw_times(self, rng: np.random.Generator) -> np.ndarray:
        """One draw of every event's time, given each history. Padding repeats the last time."""
        if self.waits is not None:
            return event_times(self.sizes, self.waits, DatedRates.of(self.tree, self.model), rng)
        return draw_times(self.model, self.tree.n, self.sizes, rng, FINE_LEVEL)

    @cached_property
    def lineages(self) -> np.ndarray:
        """The number of lineages while each event is awaited; 0 for padding."""
        if self.tree.is_dated:
            raise InputError("in a dated sample the lineages change between events too; use draw_times")
        return lineages_before(self.sizes, self.tree.n)

    @cached_property
    def rates(self) -> np.ndarray:
        """r_n for the wait before each event. Padding has an infinite rate, and so takes no time."""
        if not self.model.sizes.is_constant:
            raise InputError("the waits are not exponential when the size changes; use draw_times")
        totals = total_rates(self.model.measure, self.model.rate, self.tree.n)
        totals[0] = np.inf
        return totals[self.lineages]

    @cached_property
    def sites(self) -> np.ndarray:
        """The site of each mutation, as an index of the (reference) tree's ``labels``; −1 otherwise."""
        return np.where(self.sizes == 1, self.places - 1, -1)

    @cached_property
    def vertices(self) -> np.ndarray:
        """The vertex of ``rooted(root)`` where each merger happens, or below each mutation; −1 for padding.

        A lineage joins the vertex's parent when it loses the oldest mutation on the vertex's edge.
        """
        vertices = np.empty_like(self.sizes)
        for root in np.unique(self.roots):
            rooted, rows = self.rooted(root), self.roots == root
            index = {label: place for place, label in enumerate(rooted.labels, 1)}
            below = np.zeros(len(index) + 1, np.int32)
            for vertex, edge in enumerate(rooted.mutations):
                below[[index[label] for label in edge]] = vertex
            sequences = below.copy()
            if not isinstance(self.tree, Genetree):  # Along the path to the new root the names shift by one.
                path = [index[label] for label in self.tree.flipped_sites(self.tree.roots[root])]
                sequences[[*path, 0]] = below[[0, *path]]
            places = self.places[rows]
            vertices[rows] = np.where(self.sizes[rows] == 1, below[places], sequences[places])
        return np.where(self.sizes > 0, vertices, -1)

    def rooted(self, root: int) -> Genetree:
        """The rooted tree for one of the values in ``roots``."""
        return self.tree if isinstance(self.tree, Genetree) else self.tree.rooted_at(self.tree.roots[root])
