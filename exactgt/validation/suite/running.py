"""Running an estimator over the suite."""

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError, listing
from exactgt.genetree.conventions import CONVENTIONS, checked_convention
from exactgt.genetree.descriptions import tree_line
from exactgt.runtime.choices import chosen_seed, derived_seed
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.validation.checks import LEVEL
from exactgt.validation.estimators import (
    DEFAULT_SAMPLES,
    checked_samples,
    chosen_methods,
    judged,
    replicate_seeds,
    run_estimator,
)
from exactgt.validation.likelihoods import judge_likelihood
from exactgt.validation.quantities import Quantity, Sampler, tree_likelihood
from exactgt.validation.replicates import Replicates, checked_scale
from exactgt.validation.results import worst_verdict
from exactgt.validation.suite.cases import SuiteCase, suite_cases
from exactgt.validation.suite.folder import read_answers, read_cases
from exactgt.validation.suite.result import CaseCheck, SuiteValidation


@obeys_max_time
def validate_suite(
    estimator: Callable[..., Any] | None = None,
    model: Any = None,
    *,
    method: str | Sequence[str] | None = None,
    estimates: str | os.PathLike[str] | None = None,
    rooted: bool = True,
    convention: str = "ordered",
    scale: str | None = None,
    column: str | None = None,
    samples: int | None = None,
    num_replicates: int = 30,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> SuiteValidation:
    """Run an estimator of the likelihood over small cases that are chosen to expose different mistakes.

    ``estimator(tree, model, theta, samples, seed)`` returns what it would for ``validate``, and may leave out
    its last two parameters. Its model is a ``Coalescent``, or the whole ``Model`` if the size changes.
    ``model`` is one model or a list to use in place of the suite's own. ``estimates`` is a folder from
    ``write_suite`` that holds a program's answers, and ``method`` names our own samplers.

    >>> from exactgt import likelihood
    >>> result = validate_suite(lambda tree, model, theta: likelihood(tree, theta=theta), num_replicates=2)
    >>> result.verdict, result.smallest_failure.case.model.name
    ('fail', 'beta:1.5')
    """
    seed, scale, convention = chosen_seed(random_seed), checked_scale(scale), checked_convention(convention)
    count = checked_samples(samples) or DEFAULT_SAMPLES
    if estimates is not None and (model or not rooted or any(sizes.values())):
        raise InputError("the folder's list gives the models and the roots; leave those options out")
    cases = suite_cases(model, rooted=rooted, **sizes) if estimates is None else read_cases(Path(estimates))
    limits = Limits.of(max_memory, max_time)
    exact = {case.name: tree_likelihood(case.tree, case.model, convention, limits) for case in cases}
    logs = {name: quantity.values[0] for name, quantity in exact.items()}
    answers = {} if estimates is None else read_answers(Path(estimates), logs, column, scale)
    ours = chosen_methods(exact[cases[0].name], method, estimator is not None or estimates is not None)
    theirs = estimator and _with_five_parameters(estimator)
    their_name = getattr(estimator, "__name__", "estimator")

    gathered: list[tuple[SuiteCase, Replicates]] = []
    with progress("Running the suite", len(cases)) as advance:
        for index, case in enumerate(cases):
            quantity, seeds = exact[case.name], replicate_seeds(derived_seed(seed, index), num_replicates)
            runs = [run_estimator(name, quantity.samplers[name], count, seeds, quantity)[0] for name in ours]
            if theirs:
                with _naming(case):
                    runs += run_estimator(their_name, _given(theirs, case), count, seeds, quantity, scale)
                scale = runs[-1].scale  # The smallest case shows the scale, and a fault may hide it later.
            gathered += [(case, each) for each in (*runs, *answers.get(case.name, ()))]
            advance(1)

    level = LEVEL / len(gathered)
    checks = [
        CaseCheck(case, logs[case.name], *judged([runs], exact[case.name], level)) for case, runs in gathered
    ]
    unanswered = [case.name for case in cases if estimates is not None and case.name not in answers]
    verdict = worst_verdict([*(each.check.verdict for each in checks), *["inconclusive"] * bool(unanswered)])
    matching = _matching_convention(gathered, exact, level) if verdict == "fail" else None
    notes = (*cases[0].model.notes, *[f"There are no answers for {listing(unanswered)}."] * bool(unanswered))
    used_seed = seed if ours or theirs else None
    return SuiteValidation(verdict, tuple(checks), convention, matching, used_seed, notes)


def assert_unbiased(
    estimator: Callable[..., Any], model: Any = None, *, random_seed: int = 1, **options: Any
) -> None:
    """For a test: raise AssertionError, with the report, unless the estimator passes every case of the suite.

    The options are those of ``validate_suite``. The seed is fixed, so that the test repeats.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    result = validate_suite(estimator, model, random_seed=random_seed, **options)
    if not result.passed:
        raise AssertionError(str(result.report()))


def _with_five_parameters(estimator: Callable[..., Any]) -> Callable[..., Any]:
    """An estimator that takes only four takes the seed as its last, unless it calls that ``samples``."""
    signature = inspect.signature(estimator) if callable(estimator) else inspect.Signature()
    fourth = 3 if list(signature.parameters)[3:4] == ["samples"] else 4
    for places in (range(5), (0, 1, 2, fourth), range(3)):
        with suppress(TypeError):
            signature.bind(*places)
            return lambda *arguments, places=places: estimator(*(arguments[place] for place in places))
    raise InputError("the suite's estimator must be callable as estimator(tree, model, theta, samples, seed)")


def _given(estimator: Callable[..., Any], case: SuiteCase) -> Sampler:
    model = case.model.measure if case.model.sizes.is_constant else case.model
    return partial(estimator, case.tree, model, float(case.model.theta))


@contextmanager
def _naming(case: SuiteCase) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This was in {case.name}: the tree {tree_line(case.tree)} under {case.model}.")
        raise


def _matching_convention(
    gathered: Sequence[tuple[SuiteCase, Replicates]], exact: dict[str, Quantity], level: float
) -> str | None:
    for convention in sorted(exact[gathered[0][0].name].other_conventions.keys() & CONVENTIONS):
        checks = (
            judge_likelihood(runs, exact[case.name].other_conventions[convention], {}, level=level)
            for case, runs in gathered
        )
        if all(check.verdict != "fail" for check in checks):
            return convention
    return None
