"""Likelihoods by importance sampling."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, Genetree, as_loci
from exactgt.genetree.conventions import checked_convention, convention_divisor
from exactgt.montecarlo.driving import (
    Point,
    balance,
    evident_answer,
    needs_own_histories,
    require_cover,
    step_tables,
)
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.result import Estimate
from exactgt.montecarlo.sources import METHODS, Goal, Source, is_blind, require_tables
from exactgt.montecarlo.weights import Summary, log_step_sums, summarise
from exactgt.runtime.choices import choose, chosen_seed
from exactgt.runtime.limits import Limits

Pair = tuple[Coalescent | str | None, Any]


def estimate(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    method: str = "clock",
    samples: int | None = None,
    target_se: float | None = None,
    driving: Iterable[Pair] | None = None,
    random_seed: int | None = None,
    convention: str = "ordered",
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Estimate:
    """Estimate the probability of a genetree, or of several independent ones, as ``likelihood`` defines it.

    ``method`` is ``"clock"``, ``"griffiths-tavare"`` or ``"stephens-donnelly"``. It draws ``samples``
    histories of each locus, or else as many as bring the standard error of the log to ``target_se`` (0.01).
    ``driving`` lists pairs of model and rate r = θ/2 at which to draw them, if not at the parameters
    themselves. When the weights are degenerate, ``reliable`` is false and ``standard_error`` is None.

    >>> tree = Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    >>> result = estimate(tree, theta=1, random_seed=1)
    >>> round(result.probability, 3), result.reliable
    (0.021, True)
    """
    return estimate_many(
        tree,
        [Point.of(model, rate, theta=theta)],
        method=method,
        samples=samples,
        target_se=target_se,
        driving=driving,
        random_seed=random_seed,
        convention=convention,
        max_memory=max_memory,
        max_time=max_time,
    )[0]


def estimate_many(
    tree: AnyGenetree | Iterable[AnyGenetree],
    points: Iterable[Pair],
    *,
    method: str = "clock",
    samples: int | None = None,
    target_se: float | None = None,
    driving: Iterable[Pair] | None = None,
    random_seed: int | None = None,
    convention: str = "ordered",
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> list[Estimate]:
    """Estimates at pairs of model and rate r = θ/2, all from one set of histories (Corollary 4).

    The driving values share the histories equally; unless given, they are the points themselves.
    """
    trees = as_loci(tree)
    targets = _points(points, "parameters")
    drivers = list(dict.fromkeys(targets if driving is None else _points(driving, "driving values")))
    apart = [target for target in dict.fromkeys(targets) if needs_own_histories(target, drivers)]
    method, convention = choose("method", method, METHODS), checked_convention(convention)
    seed, limits = chosen_seed(random_seed), Limits.of(max_memory, max_time)
    goal = Goal.of(samples, target_se, method, limits)
    goal = replace(goal, target_se=goal.target_se / math.sqrt(len(trees)))

    def locus(index: int, each: AnyGenetree) -> list[Estimate]:
        require_tables(each, targets + drivers, limits)
        answers = [evident_answer(each, target) for target in targets]
        unknown = [target for target, answer in zip(targets, answers, strict=True) if not answer]
        for target in unknown:
            require_cover(each, drivers, target)
        seeds = np.random.SeedSequence(seed, spawn_key=(index,))
        shared, sampled = [target for target in unknown if target not in apart], {}
        if shared:
            sampled = dict(zip(shared, _sample(each, shared, drivers, method, goal, seeds), strict=True))
        for target in filter(unknown.__contains__, apart):
            sampled[target] = _sample(each, [target], [target], method, goal, seeds)[0]
        summaries = [answer or sampled[target] for target, answer in zip(targets, answers, strict=True)]
        return [
            Estimate(
                log_likelihood=summary.log_likelihood - math.log(convention_divisor(each, convention)),
                standard_error=summary.standard_error,
                effective_sample_size=summary.effective_sample_size,
                samples=summary.samples,
                tail_shape=summary.tail_shape,
                method=method,
                seed=seed,
                convention=convention,
                point=target,
                driving=(target,) if target in apart else tuple(drivers),
                n=each.n,
                sites=each.sites,
                rooted=isinstance(each, Genetree),
                notes=_notes(summary, goal),
            )
            for target, summary in zip(targets, summaries, strict=True)
        ]

    by_locus = [locus(index, each) for index, each in enumerate(trees)]
    return [Estimate.joint(loci) for loci in zip(*by_locus, strict=True)]


def _points(pairs: Iterable[Pair], what: str) -> list[Point]:
    listed = list(pairs) if isinstance(pairs, Iterable) else []
    if not listed or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
        raise InputError(f"the {what} must be a list of (model, rate) pairs, such as [('beta:1.5', 2)]")
    return [Point.of(*pair) for pair in listed]


def _sample(
    tree: AnyGenetree,
    targets: list[Point],
    drivers: list[Point],
    method: str,
    goal: Goal,
    seed: np.random.SeedSequence,
) -> Sequence[Summary]:
    """Keep only each history's weights at the driving values and the targets."""
    drivers = [driver for driver in drivers if not evident_answer(tree, driver)]
    if goal.samples is not None and goal.samples < len(drivers):
        raise InputError(f"{len(drivers)} driving values need at least as many samples, not {goal.samples}")
    columns = list(dict.fromkeys(drivers + targets))
    tables = np.concatenate(list(step_tables(columns, tree.n)), axis=2)
    sources = [Source(tree, driver, method, seed.spawn(1)[0], goal) for driver in drivers]
    weights = [np.empty((0, len(columns))) for _ in sources]

    def weigh(histories: Histories) -> np.ndarray:
        return log_step_sums(histories.sizes, tables) + histories.log_base[:, None]

    def extend(count: int) -> list[Summary]:
        for d, source in enumerate(sources):
            weights[d] = np.concatenate([weights[d], *source.draw((count + d) // len(sources), weigh)])
        offsets = balance([part[:, : len(drivers)] for part in weights])
        return [
            summarise(*(part[:, column] + offset for part, offset in zip(weights, offsets, strict=True)))
            for column in map(columns.index, targets)
        ]

    seconds = sum(source.seconds for source in sources) / len(sources)
    summaries = goal.pursue(extend, seconds, 48 + 32 * len(columns))
    return [each.doubted(is_blind(sources, target)) for each, target in zip(summaries, targets, strict=True)]


def _notes(summary: Summary, goal: Goal) -> tuple[str, ...]:
    if not summary.samples and summary.log_likelihood == -math.inf:
        return ("these parameters cannot produce this sample, so its probability is exactly 0",)
    if not summary.reliable:
        return (f"no standard error is claimed, because {summary.doubt}",)
    if not goal.is_met(summary):
        needed = summary.samples * min(summary.spread / goal.target_se, 1e100) ** 2
        return (
            f"a standard error of {goal.target_se:.2g} needs about {needed:.1e} histories, which would pass "
            "the limit of time (--max-time) or memory (--max-memory)",
        )
    return ()
