"""Exact likelihoods of genetrees, and what they cost."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

from exactgt.arithmetic import Numbers, evaluate, from_log, log_of
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.engines import Chooser, Plan, for_many_loci
from exactgt.exact.result import Likelihood
from exactgt.exact.roots import root_posterior
from exactgt.exact.tasks import Preparer, afresh, exact_chooser, exact_task, log_p0, p0
from exactgt.genetree import AnyGenetree, as_loci, checked_tree
from exactgt.genetree.conventions import checked_convention, convention_divisor
from exactgt.report import Value
from exactgt.runtime.costs import Cost
from exactgt.runtime.deadline import obeys_max_time


@obeys_max_time
def likelihood(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    convention: str = "ordered",
    arithmetic: str = "float",
    digits: int | None = None,
    roots: bool = False,
    latex: bool = False,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Likelihood:
    """The exact probability of a genetree, or of several independent ones, under infinite sites.

    One pair of lineages merges at rate Λ([0,1]), and mutations fall on each lineage at ``rate`` = θ/2.
    The model is Kingman's unless given, and the size is constant unless ``growth``, ``epochs``, ``demes`` or
    ``sizes`` says otherwise. An unrooted tree gets the sum over its rootings. The sequences may have
    ages in coalescent units.

    ``convention`` is ``"ordered"`` (p0 of Birkner and Blath's Corollary 1), ``"labelled"``
    (p = p0 ∏n_i!/n!) or ``"unordered"`` (p* = p0/a(t,n), which sums to 1 over all trees).
    ``arithmetic`` is ``"float"``, ``"rational"``, ``"mp"`` (with ``digits``) or ``"symbolic"``, in which
    parameters that are left out stay as symbols. ``roots`` takes the trees as unrooted and adds the posterior
    of each root, and ``latex`` adds LaTeX to the report. A job past ``max_memory`` or ``max_time`` raises
    ``TooLargeError`` before it starts.

    >>> from exactgt import Genetree
    >>> pair = Genetree.from_paths([(0,)], [2])
    >>> likelihood(pair, theta=4.8, arithmetic="rational").probability
    Fraction(5, 29)
    >>> likelihood(pair, arithmetic="symbolic").probability
    1/(theta + 1)
    """
    evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
    whole = Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic, **sizes)
    trees = [each.unrooted() if roots else each for each in as_loci(tree, dated=True)]
    convention = checked_convention(convention)
    plans = exact_chooser(evaluation.limits).assign([exact_task(each, whole, evaluation) for each in trees])
    posteriors = [root_posterior(each, whole, **evaluation.keywords) for each in trees if roots]
    result = planned_likelihood(plans, afresh(evaluation.limits), evaluation, convention)
    if roots:
        parts = tuple(replace(part, roots=found) for part, found in zip(result.loci, posteriors, strict=True))
        result = parts[0] if len(parts) == 1 else replace(result, parts=parts)
    return replace(result, shows_latex=latex)


def planned_likelihood(
    plans: Sequence[Plan], prepare: Preparer, evaluation: Evaluation, convention: str
) -> Likelihood:
    """The product over independent loci, each of which has a plan under the same model."""
    convention, model = checked_convention(convention), plans[0].task.model
    loci = [(plan, convention_divisor(plan.task.tree, convention)) for plan in plans]
    # Both lists hold each locus, and then all of them together.
    values: list[Value | None]
    if evaluation.in_floats:
        shared = for_many_loci(model)
        logs = [log_p0(plan, prepare, shared).plus(-math.log(divisor)) for plan, divisor in loci]
        logs.append(Value.total(logs))
        values, probabilities = list(logs), [from_log(log.estimate) for log in logs]
    else:

        def algorithm(numbers: Numbers) -> list[Any]:
            parts = [p0(plan, prepare, numbers) / divisor for plan, divisor in loci]
            return [*parts, math.prod(parts)] if len(parts) > 1 else parts

        options: dict[str, Any] = {"digits": evaluation.digits, "parameters": model.parameters}
        probabilities = evaluate(algorithm, evaluation.arithmetic, **options)
        error = 0.0 if model.sizes.is_constant else 10.0**-evaluation.shown_digits
        values = [
            None if log is None else Value(log, numerical_error=error) for log in map(log_of, probabilities)
        ]

    def result(index: int, own: Sequence[Plan]) -> Likelihood:
        method = "+".join(sorted({plan.engine.name for plan in own}))
        trees = tuple(plan.task.tree for plan in own)
        return Likelihood(values[index], probabilities[index], convention, method, evaluation, model, trees)

    parts = tuple(result(index, [plan]) for index, plan in enumerate(plans))
    return parts[0] if len(parts) == 1 else replace(result(-1, plans), parts=parts)


def cost(
    tree: AnyGenetree,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    **sizes: Unpack[SizeOptions],
) -> Cost:
    """The quickest exact engine, and its rough states, memory and time on two cores."""
    evaluation = Evaluation.of(arithmetic, digits)
    if theta is None and rate is None and getattr(model, "rate", None) is None and not evaluation.is_symbolic:
        rate = 1
    whole = Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic, **sizes)
    return Chooser().quote(exact_task(checked_tree(tree, dated=True), whole, evaluation)).cost
