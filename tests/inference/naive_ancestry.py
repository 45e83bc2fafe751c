"""Moments of times given the data, from equation (17) on labelled paths, in fractions."""

import itertools
from fractions import Fraction
from functools import cache
from math import comb

import numpy as np

import exactgt as gt


def moments(types, merger_rate, r, speed):
    """p0 times the moments 0, 1 and 2 of ∫ speed(state) dt."""

    @cache
    def solve(types):
        n = sum(count for _, count in types)
        if n == 1:
            return np.array([Fraction(1), 0, 0])
        total = np.array([Fraction(0)] * 3)
        for path, count in types:
            others = {other: copies for other, copies in types if other != path}
            for k in range(2, count + 1):
                weight = comb(n, k) * merger_rate(n, k) * Fraction(count - k + 1, n - k + 1)
                total += weight * solve(frozenset({**others, path: count - k + 1}.items()))
            if count == 1 and not any(path[0] in other for other in others):
                joined = others.get(path[1:], 0) + 1
                total += r * joined * solve(frozenset({**others, path[1:]: joined}.items()))
        rate = n * r + sum(comb(n, k) * merger_rate(n, k) for k in range(2, n + 1))
        (p, first, second), wait = total / rate, Fraction(speed(types)) / rate
        return np.array([p, first + wait * p, second + 2 * wait * first + 2 * wait**2 * p])

    return solve(frozenset(types))


def explanations(tree):
    """Each ancestral sequence with each order of the mutations that gives the sample's matrix."""
    rooted = isinstance(tree, gt.Genetree)
    labels, matrix = (tree if rooted else tree.reference).labels, tree.to_matrix()
    for ancestor in itertools.product((0,) if rooted else (0, 1), repeat=len(labels)):
        try:
            polarised = gt.Genetree.from_matrix(
                matrix ^ np.array(ancestor, np.uint8), tree.multiplicities, sites=labels
            )
        except gt.InputError:
            continue
        for orders in itertools.product(*map(itertools.permutations, polarised.mutations)):
            renamed = {0: 0} | dict(zip(sum(polarised.mutations, ()), sum(orders, ()), strict=True))
            paths = [tuple(renamed[site] for site in path) for path in polarised.paths]
            yield dict(zip(labels, ancestor, strict=True)), list(zip(paths, tree.multiplicities, strict=True))


def ancestry(tree, merger_rate, r):
    """The mean and sd by "tmrca", "tree_length" and site; and each site's chance that 0 is ancestral."""
    cases = list(explanations(tree))
    labels = list(cases[0][0])
    speeds = {"tmrca": lambda types: 1, "tree_length": lambda types: sum(count for _, count in types)}
    speeds |= {site: lambda types, site=site: any(site in path for path, _ in types) for site in labels}
    durations = {}
    for name, speed in speeds.items():
        each = [moments(types, merger_rate, Fraction(r), speed) for _, types in cases]
        p, first, second = sum(each)
        durations[name] = float(first / p), float(second / p - (first / p) ** 2) ** 0.5
    ancestral = {
        site: float(sum(m[0] for (root, _), m in zip(cases, each, strict=True) if not root[site]) / p)
        for site in labels
    }
    return durations, ancestral
