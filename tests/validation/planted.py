"""The Griffiths–Tavaré sampler, written straight from the paper, with mistakes that can be switched on."""

import math
from functools import cache
from typing import Any

import numpy as np

import exactgt as gt

State = tuple[tuple[tuple[Any, ...], int], ...]

MISTAKES = {
    "theta": "takes θ for r",
    "joining": "leaves out n_j + 1 when a lineage joins a sampled type",
    "total": "keeps Kingman's total rate under every model",
    "symmetry": "divides by the symmetries of the tree",
    "misprint": "follows the misprint C(n_i,k) in (30)",
    "share": "leaves out (n_i − k + 1)/(n − k + 1)",
    "whole": "never merges a whole type of three or more at once",
    "edge": "removes all the mutations of an edge in one step",
    "five": "has no mergers of five or more",
    "overflow": "computes factorials in 64 bits",
    "logs": "averages the logs of the weights",
    "error": "claims a third of its standard error",
}


def _binomial(n: int, k: int, mistake: str | None) -> float:
    if mistake != "overflow":
        return math.comb(n, k)
    whole, chosen, rest = (math.factorial(m) % 2**64 for m in (n, k, n - k))
    return whole / chosen / rest


def _moves(state: State, model: gt.Coalescent, rate: float, mistake: str | None) -> list[tuple[State, float]]:
    n, moves = sum(count for _, count in state), []
    rates = {k: model.merger_rate(n, k) for k in range(2, n + 1)}
    merging = (
        math.comb(n, 2) if mistake == "total" else sum(_binomial(n, k, mistake) * rates[k] for k in rates)
    )
    for path, count in state:
        others = {other: copies for other, copies in state if other != path}
        largest = {"five": min(count, 4), "whole": max(count - 1, min(count, 2))}.get(mistake or "", count)
        for k in range(2, largest + 1):
            share = 1 if mistake == "share" else (count - k + 1) / (n - k + 1)
            ways = _binomial(count if mistake == "misprint" else n, k, mistake)
            moves.append(({**others, path: count - k + 1}, ways * rates[k] * share))
        if count == 1 and not any(path[0] in other for other in others):
            older = path[1:]
            while mistake == "edge" and not any(older[0] in other for other in others):
                older = older[1:]
            joined = others.get(older, 0) + 1
            moves.append(({**others, older: joined}, rate * (1 if mistake == "joining" else joined)))
    return [(tuple(sorted(earlier.items())), weight / (n * rate + merging)) for earlier, weight in moves]


@cache
def _chain(
    start: State, model: gt.Coalescent, rate: float, mistake: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The earlier states of each state, and the running sums of their coefficients. One lineage stays put."""
    states, numbers, rows = [start], {start: 0}, []
    for state in states:
        moves = (
            _moves(state, model, rate, mistake) if sum(count for _, count in state) > 1 else [(state, 1.0)]
        )
        for earlier, _ in moves:
            if numbers.setdefault(earlier, len(states)) == len(states):
                states.append(earlier)
        rows.append([(numbers[earlier], coefficient) for earlier, coefficient in moves])
    width = max(map(len, rows))
    table = np.array([row + [(0, 0.0)] * (width - len(row)) for row in rows])
    return table[:, :, 0].astype(int), table[:, :, 1].cumsum(axis=1)


def sampler(
    tree: gt.Genetree, model: gt.Coalescent, theta: float, samples: int, seed: int, mistake: str | None = None
) -> tuple[float, float]:
    """An estimate of p0, and its standard error."""
    start = tuple(sorted(zip(tree.paths, tree.multiplicities, strict=True)))
    targets, sums = _chain(start, model, theta if mistake == "theta" else theta / 2, mistake)
    generator, states, weights = np.random.default_rng(seed), np.zeros(samples, int), np.ones(samples)
    for _ in range(tree.complexity):
        running = sums[states]
        weights *= running[:, -1]
        states = targets[states, (running < generator.random((samples, 1)) * running[:, -1:]).sum(axis=1)]
    weights /= tree.symmetries if mistake == "symmetry" else 1
    mean = np.exp(np.log(weights).mean()) if mistake == "logs" else weights.mean()
    return float(mean), float(weights.std(ddof=1) / math.sqrt(samples) / (3 if mistake == "error" else 1))
