"""Canonical forms of rooted trees up to ≈. A shape forgets the labels of mutations and the order of types."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from math import factorial, prod


def subtree_digests(
    children: Sequence[Sequence[int]], lengths: Sequence[int], counts: Sequence[int], ages: Sequence[str] = ()
) -> list[bytes]:
    """A 160-bit digest of the shape of each vertex's subtree, with the edge above it.

    ``ages`` describes the ages of each vertex's sequences, if the sample is dated.
    Parents must come before their children. The digests are the same in every process.
    """
    digests = [b""] * len(counts)
    for vertex in reversed(range(len(counts))):
        below = b"".join(sorted(digests[child] for child in children[vertex]))
        if ages:
            below = f"@{ages[vertex]}:".encode() + below
        digests[vertex] = blake2b(
            b"%d,%d:%b" % (lengths[vertex], counts[vertex], below), digest_size=20
        ).digest()
    return digests


def automorphisms(children: Sequence[Sequence[int]], digests: Sequence[bytes]) -> int:
    """The number of ways to permute equivalent siblings, which is a(t, n)."""
    return prod(
        factorial(copies)
        for siblings in children
        if len(siblings) > 1
        for copies in Counter(digests[child] for child in siblings).values()
    )
