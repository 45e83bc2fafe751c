"""Exact likelihoods of genetrees, and what they cost."""

from collections.abc import Iterable
from typing import Any

from exactgt.coalescent import Coalescent
from exactgt.exact.evaluator import Evaluator, joint_likelihood, question
from exactgt.exact.result import Likelihood
from exactgt.genetree import AnyGenetree, as_loci
from exactgt.runtime.costs import Cost


def likelihood(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    convention: str = "ordered",
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Likelihood:
    """The exact probability of a genetree, or of several independent ones, under infinite sites.

    One pair of lineages merges at rate Λ([0,1]), and mutations fall on each lineage at ``rate`` = θ/2.
    The model is Kingman's unless given. An unrooted tree gets the sum over its rootings.

    ``convention`` is ``"ordered"`` (p0 of Birkner and Blath's Corollary 1), ``"labelled"``
    (p = p0 ∏n_i!/n!) or ``"unordered"`` (p* = p0/a(t,n), which sums to 1 over all trees).
    ``arithmetic`` is ``"float"``, ``"rational"``, ``"mp"`` (with ``digits``) or ``"symbolic"``, in which
    parameters that are left out stay as symbols. A job past ``max_memory`` or ``max_time`` raises
    ``TooLargeError`` before it starts.

    >>> from exactgt import Genetree
    >>> pair = Genetree.from_paths([(0,)], [2])
    >>> likelihood(pair, theta=4.8, arithmetic="rational").probability
    Fraction(5, 29)
    >>> likelihood(pair, arithmetic="symbolic").probability
    1/(theta + 1)
    """
    asked = question(model, theta, rate, arithmetic, digits)
    evaluators = [Evaluator(each, max_memory=max_memory, max_time=max_time) for each in as_loci(tree)]
    return joint_likelihood(evaluators, asked, convention)


def cost(
    tree: AnyGenetree,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
) -> Cost:
    """The engine that ``likelihood`` would use, a bound on its states, and its rough memory and time."""
    if theta is None and rate is None and arithmetic != "symbolic":
        rate = 1
    return Evaluator(tree).plan(question(model, theta, rate, arithmetic, digits)).cost
