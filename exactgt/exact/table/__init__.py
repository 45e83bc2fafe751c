"""The product table: the recursion of Corollary 1 over pairs of states, one from each side of a cut.

``engine`` is the way in. docs/methods/exact.md explains the method.
"""
