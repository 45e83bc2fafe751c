"""The states of a dated genetree, with their moves.

A state says how far each vertex has come: how many of its lineages have been lost in mergers, and then how
many of the mutations on its edge. It counts the sequences that are still to be sampled among the lineages,
so the states are the same at all times. Only the moves differ: a sequence that is not yet sampled takes part
in no merger, and keeps its vertex from losing a mutation.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from exactgt.genetree import Genetree
from exactgt.runtime.deadline import check_deadline

Rank = tuple[int, int]
"""The lineages of a state, sampled or not, and the mutations that it has left."""


class Layer(NamedTuple):
    """The states of one rank, in the order in which they become possible. Each row of a table is one move."""

    rank: Rank
    first: int
    """The place of its first state among all."""
    possible: np.ndarray
    """For each period between two ages, how many of the states can occur in it."""
    vertices: np.ndarray
    sizes: np.ndarray
    """The size of each move, which is 1 for the loss of a mutation."""
    lineages: np.ndarray
    """By move and state: the lineages at the move's vertex, or 0 where the state has no such move."""
    targets: np.ndarray
    """By move and state: the place of the state that it leads to."""


def waiting_sequences(tree: Genetree) -> tuple[list[float], np.ndarray]:
    """The ages, and by period and vertex the sequences still to be sampled. Period i begins at age i."""
    ages = sorted({age for own in tree.counts_by_age for age, _ in own})
    sampled, period = (
        np.zeros((len(ages), len(tree.counts)), np.int64),
        {age: i for i, age in enumerate(ages)},
    )
    for vertex, own in enumerate(tree.counts_by_age):
        for age, count in own:
            sampled[period[age], vertex] = count
    return ages, tree.counts - sampled.cumsum(axis=0)


def count_states(tree: Genetree) -> float:
    """The number of states, found without listing any."""
    unfinished = [0.0] * len(tree.counts)
    for vertex in reversed(range(len(unfinished))):
        by_arrivals = np.ones(1)
        with np.errstate(over="ignore", invalid="ignore"):
            for child in tree.children[vertex]:
                by_arrivals = np.convolve(by_arrivals, [unfinished[child], 1])
            lineages = (tree.counts[vertex] + np.arange(len(by_arrivals))).clip(1)
            unfinished[vertex] = float(by_arrivals @ lineages) + max(tree.lengths[vertex] - 1, 0)
        if not unfinished[vertex] < math.inf:
            return math.inf
    return unfinished[0]


class Codes:
    """Each state as one whole number, to which a move adds a fixed step.

    A vertex's code has its lost lineages as the lowest digit, and its children's codes as the others. Once
    those digits are full, each mutation that it loses adds 1. The root's code is the state's.
    """

    def __init__(self, tree: Genetree) -> None:
        self._tree, vertices = tree, range(len(tree.counts))
        self._widths = [count + len(below) for count, below in zip(tree.counts, tree.children, strict=True)]
        self._merged, self._last, self.strides = [0] * len(vertices), [0] * len(vertices), [1] * len(vertices)
        for vertex in reversed(vertices):
            self._merged[vertex] = (
                self._widths[vertex] * math.prod(self._last[c] + 1 for c in tree.children[vertex]) - 1
            )
            self._last[vertex] = self._merged[vertex] + tree.lengths[vertex]
        for vertex in vertices:
            stride = self.strides[vertex] * self._widths[vertex]
            for child in tree.children[vertex]:
                self.strides[child], stride = stride, stride * (self._last[child] + 1)

    @property
    def largest(self) -> int:
        return self._last[0]

    def read(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By vertex and state: its lineages, whether it has had an event, and whether a mutation is next."""
        own, lineages = np.zeros((2, len(self._widths), len(codes)), np.int64)
        has_begun, own[0] = np.zeros(own.shape, bool), codes
        for vertex, children in enumerate(self._tree.children):
            rest, lost = np.divmod(np.minimum(own[vertex], self._merged[vertex]), self._widths[vertex])
            lineages[vertex] = self._tree.counts[vertex] - lost
            has_begun[vertex] = (lost > 0) | (own[vertex] > self._merged[vertex])
            for child in children:
                rest, own[child] = np.divmod(rest, self._last[child] + 1)
                lineages[vertex] += own[child] == self._last[child]
        merged, last = np.array([self._merged, self._last])[..., None]
        return lineages, has_begun, (merged <= own) & (own < last)


def list_layers(tree: Genetree, largest_merger: int) -> list[Layer]:
    """All the states, from the common ancestor's layer to the sample's. Moves lead only to earlier layers."""
    codes, (ages, waiting), found = Codes(tree), waiting_sequences(tree), []
    pending: dict[Rank, list[np.ndarray]] = defaultdict(list, {(tree.n, tree.sites): [np.zeros(1, np.int64)]})
    while pending:
        check_deadline()
        rank = max(pending)
        states = np.unique(np.concatenate(pending.pop(rank)))
        lineages, has_begun, can_mutate = codes.read(states)
        # A vertex that has had an event must hold a sampled lineage. Until then, the state cannot occur.
        periods = np.max(
            [np.searchsorted(-column, -row, "right") for column, row in zip(waiting.T, lineages, strict=True)]
            * has_begun,
            axis=0,
        )
        order = np.argsort(periods, kind="stable")
        moves = []
        for vertex, row in enumerate(lineages[:, order].astype(np.int32)):
            for size in range(1, min(row.max(), largest_merger) + 1):
                is_open = can_mutate[vertex, order] if size == 1 else row >= size
                if is_open.any():
                    targets = (states[order] + codes.strides[vertex] * max(size - 1, 1)) * is_open
                    pending[earlier_rank(rank, size)].append(targets[is_open])
                    moves.append((vertex, size, row * is_open, targets))
        possible = np.searchsorted(periods[order], np.arange(len(ages)), "right")
        found.append((rank, states[order], possible, moves))

    every_code = np.concatenate([states for _, states, _, _ in reversed(found)])
    places, layers, first = np.argsort(every_code).astype(np.int32), [], 0
    every_code = every_code[places]
    while found:
        rank, states, possible, moves = found.pop()
        vertices, sizes, lineages, targets = (np.array([move[part] for move in moves]) for part in range(4))
        layers.append(
            Layer(
                rank, first, possible, vertices, sizes, lineages, places[np.searchsorted(every_code, targets)]
            )
        )
        first += len(states)
    return layers


def earlier_rank(rank: Rank, size: int) -> Rank:
    return rank[0] - size + 1, rank[1] - (size == 1)
