"""The forward equations under a changing size, handed to a general solver. They share nothing with panels."""

import itertools
import math

import numpy as np
from scipy.integrate import solve_ivp

from tests import naive

# For each size history: its speed ν(t), the times of its jumps, and a time by which the sample has merged.
HISTORIES = {
    "growth:3": (lambda t: math.exp(3 * t), (), 1.8),
    "growth:200": (lambda t: math.exp(200 * t), (), 0.05),
    "epochs:0.2:0.05,0.3:2": (lambda t: 1 if t < 0.2 else 20 if t < 0.3 else 0.5, (0.2, 0.3), 90),
}


def absorbed(start, mutations, mergers, leaving, merging, history):
    """The weight that ever reaches the last state, from these matrices of rates between states."""
    speed, jumps, end = HISTORIES[history]
    steady, scaled = mutations - np.diag(leaving), mergers - np.diag(merging)
    weights = start
    for first, last in itertools.pairwise((0, *jumps, end)):

        def slope(t, w, first=first, last=last):
            return w @ steady + speed(min(max(t, first), last * (1 - 1e-14))) * (w @ scaled)

        weights = solve_ivp(slope, (first, last), weights, "LSODA", rtol=1e-11, atol=1e-30).y[:, -1]
    return weights[-1]


def p0(tree, merger_rate, r, history):
    states = list(dict.fromkeys(naive.starts(tree)))
    terms = []
    for source, types in enumerate(states):  # The list grows as earlier states are found.
        for size, weight, earlier in naive.moves(types, merger_rate, r):
            if sum(count for _, count in earlier) > 1 and earlier not in states:
                states.append(earlier)
            terms.append((size > 1, source, states.index(earlier) if earlier in states else -1, weight))
    rates = np.zeros((2, len(states) + 1, len(states) + 1))
    for is_merger, source, target, weight in terms:
        rates[int(is_merger), source, target] += weight
    lineages = [sum(count for _, count in types) for types in states] + [0]
    start = np.array([naive.starts(tree).count(types) for types in states] + [0.0])
    merging = [float(naive.merging(n, merger_rate)) for n in lineages]
    return absorbed(start, *rates, np.multiply(lineages, r), merging, history)


def weight_of_sizes(sizes, merger_rate, r, history):
    """T(h) of one sequence of event sizes."""
    lineages = [1 + sum(size - 1 for size in sizes[event:]) for event in range(len(sizes))]
    rates = np.zeros((2, len(sizes) + 1, len(sizes) + 1))
    for event, (n, k) in enumerate(zip(lineages, sizes, strict=True)):
        rates[int(k > 1), event, event + 1] = (
            r if k == 1 else math.comb(n, k) * merger_rate(n, k) / (n - k + 1)
        )
    merging = [float(naive.merging(n, merger_rate)) for n in [*lineages, 0]]
    return absorbed(np.eye(len(sizes) + 1)[0], *rates, np.multiply([*lineages, 0], r), merging, history)


def sites(n, count, merger_rate, r, history):
    """P(S = count), from the chain of the numbers of lineages and of mutations still to come."""
    states = [(m, s) for m in range(n, 1, -1) for s in range(count, -1, -1)] + [(1, 0)]
    rates = np.zeros((2, len(states), len(states)))
    for source, (m, s) in enumerate(states[:-1]):
        for k, earlier in [(1, (m, s - 1)), *((k, (m - k + 1, s)) for k in range(2, m + 1))]:
            if earlier in states:
                rate = m * r if k == 1 else math.comb(m, k) * merger_rate(m, k)
                rates[int(k > 1), source, states.index(earlier)] = rate
    lineages = [m for m, _ in states[:-1]] + [0]
    merging = [float(naive.merging(m, merger_rate)) for m in lineages]
    return absorbed(np.eye(len(states))[0], *rates, np.multiply(lineages, r), merging, history)
