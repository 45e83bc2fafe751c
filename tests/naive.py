"""Corollary 1 of Birkner and Blath (2008) on the paper's own paths, as the oracle for every engine."""

from fractions import Fraction
from functools import cache
from math import comb, factorial, prod


def beta_rates(alpha):
    """λ(n,k) = B(k−α, n−k+α) / B(2−α, α), written out in rising factorials."""
    alpha = Fraction(alpha)
    return cache(
        lambda n, k: (
            prod(2 - alpha + i for i in range(k - 2))
            * prod(alpha + i for i in range(n - k))
            / Fraction(factorial(n - 1))
        )
    )


def dirac_rates(psi):
    psi = Fraction(psi)
    return lambda n, k: psi ** (k - 2) * (1 - psi) ** (n - k)


RATES = {
    "kingman": dirac_rates(0),
    "beta:3/2": beta_rates("3/2"),
    "beta:1": beta_rates(1),
    "beta:1/2": beta_rates("1/2"),
    "dirac:3/10": dirac_rates("3/10"),
    "star": dirac_rates(1),
    "eldon-wakeley:1,2,1/2": lambda n, k: (k == 2) + 2 * dirac_rates("1/2")(n, k),
    "durrett-schweinsberg:1,3": lambda n, k: (
        (k == 2) + Fraction(3 * factorial(k - 1) * factorial(n - k), factorial(n))
    ),
}


def moves(types, merger_rate, r):
    """Yield each term of (17): the event's size, its rate times its whole factors, and the earlier state."""
    n, counts = sum(count for _, count in types), dict(types)
    for path, count in types:
        others = {other: copies for other, copies in types if other != path}
        for k in range(2, count + 1):
            if weight := comb(n, k) * merger_rate(n, k) * Fraction(count - k + 1, n - k + 1):
                yield k, weight, frozenset({**others, path: count - k + 1}.items())
        if count == 1 and not any(path[0] in other for other in others):
            joined = counts.get(path[1:], 0) + 1
            yield 1, r * joined, frozenset({**others, path[1:]: joined}.items())


def merging(n, merger_rate):
    return sum(comb(n, k) * merger_rate(n, k) for k in range(2, n + 1))


def starts(tree):
    rootings = tree.rootings() if hasattr(tree, "rootings") else [tree]
    return [frozenset(zip(t.paths, t.multiplicities, strict=True)) for t in rootings]


def p0(tree, merger_rate, r):
    """Equation (17) for a rooted tree, and (22) for an unrooted one."""

    @cache
    def solve(types):
        n = sum(count for _, count in types)
        if n == 1:
            return 1
        total = sum(weight * solve(earlier) for _, weight, earlier in moves(types, merger_rate, r))
        return total / (n * r + merging(n, merger_rate))

    return sum(map(solve, starts(tree)))
