"""Likelihoods by importance sampling."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import CONSTANT_SIZE, SizeOptions
from exactgt.engines import Chooser, Task, engine_named
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, as_loci
from exactgt.genetree.conventions import checked_convention, convention_divisor
from exactgt.montecarlo.driving import Reach, as_models, balance, evident_answer
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.result import Estimate
from exactgt.montecarlo.sources import METHODS, HistorySource, require_tables
from exactgt.montecarlo.weighing import examples_among, log_bases, weigher_for
from exactgt.montecarlo.weights import Summary, summarise
from exactgt.runtime.choices import chosen_seed
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits, format_seconds

# An estimate that is not reliable points to the exact value if that takes no longer than this.
_CHEAP_SECONDS = 60.0


def estimate(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    method: str = "clock",
    samples: int | None = None,
    target_se: float | None = None,
    driving: Iterable[Any] | None = None,
    random_seed: int | None = None,
    convention: str = "ordered",
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Estimate:
    """Estimate the probability of a genetree, or of several independent ones, as ``likelihood`` defines it.

    ``method`` is ``"clock"``, ``"griffiths-tavare"`` or ``"stephens-donnelly"``. It draws ``samples``
    histories of each locus, or else as many as bring the standard error of the log to ``target_se`` (0.01).
    ``driving`` lists pairs of model and rate r = θ/2 at which to draw them, if not at the parameters
    themselves. When a few histories dominate, ``reliable`` is false and ``standard_error`` is None.

    >>> from exactgt import Genetree
    >>> tree = Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    >>> result = estimate(tree, theta=1, random_seed=1)
    >>> round(result.probability, 3), result.reliable
    (0.021, True)
    """
    return estimate_many(
        tree,
        [Model.of(model, theta=theta, rate=rate, **sizes)],
        method=method,
        samples=samples,
        target_se=target_se,
        driving=driving,
        random_seed=random_seed,
        convention=convention,
        max_memory=max_memory,
        max_time=max_time,
    )[0]


@obeys_max_time
def estimate_many(
    tree: AnyGenetree | Iterable[AnyGenetree],
    points: Iterable[Any],
    *,
    method: str = "clock",
    samples: int | None = None,
    target_se: float | None = None,
    driving: Iterable[Any] | None = None,
    random_seed: int | None = None,
    convention: str = "ordered",
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> list[Estimate]:
    """Estimates under models, or pairs of model and rate r = θ/2, from one set of histories (Corollary 4).

    The driving values share the histories equally; unless given, they are the points themselves.
    """
    trees, targets = as_loci(tree, dated=True), as_models(points, **sizes)
    drivers = targets if driving is None else as_models(driving, "driving values")
    if not targets or not drivers:
        raise InputError("the parameters and the driving values each need at least one (model, rate) pair")
    if driving is not None and len(histories := {target.sizes for target in targets}) == 1:
        drivers = [
            replace(d, sizes=next(iter(histories))) if d.sizes is CONSTANT_SIZE else d for d in drivers
        ]
    method = method.strip().lower() if str(method).strip().lower() in METHODS else engine_named(method).name
    convention, seed = checked_convention(convention), chosen_seed(random_seed)
    goal = Goal.of(Limits.of(max_memory, max_time), samples, target_se)
    goal = replace(goal, target_se=goal.target_se / math.sqrt(len(trees)))

    def locus(index: int, each: AnyGenetree) -> list[Estimate]:
        seeds = np.random.SeedSequence(seed, spawn_key=(index,))
        found = _summaries(
            each, list(dict.fromkeys(targets)), list(dict.fromkeys(drivers)), method, goal, seeds
        )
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
                driving=tuple(used),
                trees=(each,),
                own_notes=_notes(
                    each, target, summary, goal, own_histories=target not in drivers and target in used
                ),
            )
            for target in targets
            for summary, used in [found[target]]
        ]

    by_locus = [locus(index, each) for index, each in enumerate(trees)]
    return [Estimate.joint(loci) for loci in zip(*by_locus, strict=True)]


def _summaries(
    tree: AnyGenetree,
    targets: list[Model],
    drivers: list[Model],
    method: str,
    goal: Goal,
    seed: np.random.SeedSequence,
) -> dict[Model, tuple[Summary, list[Model]]]:
    """Each target's estimate, with the driving values behind it. One that they cannot serve joins them."""
    found = {target: (answer, drivers) for target in targets if (answer := evident_answer(tree, target))}
    if not (unknown := [target for target in targets if target not in found]):
        return found
    if method not in METHODS:
        summaries = _from_engine(tree, unknown, method, goal, seed)
    else:
        require_tables(tree, targets + drivers, goal.limits)
        reach = Reach(tree)
        for target in unknown:
            reach.require_cover(drivers, target)
        for target in unknown:
            drivers = drivers if reach.serves(drivers, target) else [*drivers, target]
        possible = [driver for driver in drivers if not evident_answer(tree, driver)]
        summaries = goal.pursue(_SharedHistories(tree, unknown, possible, method, goal, seed), len(unknown))
    return found | {target: (summary, drivers) for target, summary in zip(unknown, summaries, strict=True)}


def _from_engine(
    tree: AnyGenetree, targets: list[Model], method: str, goal: Goal, seed: np.random.SeedSequence
) -> list[Summary]:
    """Any other engine places its own driving values, and keeps its histories to itself."""
    if goal.samples is not None:
        raise InputError(f"the method {method} takes target_se (--target-se), not a number of samples")
    plan = Chooser.of(method, goal.limits.memory, goal.limits.max_time).choose(
        Task(tree, targets[0], len(targets))
    )
    prepared = plan.prepare(goal.limits, int(seed.generate_state(1)[0]))
    prepared.refine(targets, goal.target_se)
    values = prepared.log_likelihoods(targets)
    return [Summary(value.estimate, value.error or 0.0, 0.0, 0, math.nan, value.reliable) for value in values]


class _SharedHistories:
    """Equally many histories from each driving value, of which only the weights are kept."""

    def __init__(
        self,
        tree: AnyGenetree,
        targets: list[Model],
        drivers: list[Model],
        method: str,
        goal: Goal,
        seed: np.random.SeedSequence,
    ) -> None:
        if goal.samples is not None and goal.samples < len(drivers):
            raise InputError(
                f"{len(drivers)} driving values need at least as many samples, not {goal.samples}"
            )
        columns = list(dict.fromkeys(drivers + targets))
        self._columns = [columns.index(target) for target in targets]
        self._sources = [HistorySource(tree, driver, method, seed.spawn(1)[0], goal) for driver in drivers]
        self._weigher = None
        if len(columns) > 1:
            self._weigher = weigher_for(tree, columns, self._sources[0].draw(16, examples_among)[0])
        self._weights = [np.empty((0, len(columns))) for _ in drivers]
        work = sum((source.proposal.work for source in self._sources), Work()) * (1 / len(drivers))
        # The memory is that of the weights, and of copies made on the way.
        self._cost = Cost(method, 0, 8 * (6 + 4 * len(columns)), work)

    def summaries(self, indices: Sequence[int]) -> list[Summary]:
        if not self.drawn_for(0):
            return [Summary.unknown() for _ in indices]
        offsets = balance([part[:, : len(self._sources)] for part in self._weights])
        pairs = list(zip(self._weights, offsets, strict=True))
        return [summarise(*(part[:, self._columns[i]] + offset for part, offset in pairs)) for i in indices]

    def drawn_for(self, index: int) -> int:
        return sum(map(len, self._weights))

    def cost_of_history(self, index: int) -> Cost:
        return self._cost

    def draw_for(self, index: int, count: int) -> None:
        count = max(count, len(self._sources))
        for d, source in enumerate(self._sources):
            drawn = source.draw((count + d) // len(self._sources), partial(self._weigh, d))
            self._weights[d] = np.concatenate([self._weights[d], *drawn])

    def _weigh(self, driver: int, histories: Histories) -> np.ndarray:
        if self._weigher is None:
            return histories.log_weights[:, None]
        log_timings = self._weigher(histories.weighed)
        return log_timings + log_bases(histories, log_timings[:, driver])[:, None]


def _notes(
    tree: AnyGenetree, model: Model, summary: Summary, goal: Goal, own_histories: bool
) -> tuple[str, ...]:
    notes = [
        f"the driving values are too far from {model}, so histories were drawn there too"
    ] * own_histories
    if not summary.samples and summary.log_likelihood == -math.inf:
        notes.append("these parameters cannot produce this sample, so its probability is exactly 0")
    elif not summary.reliable:
        notes.append(f"there is no standard error, because {summary.doubt}")
        exact = Chooser().quote(Task(tree, model), goal.limits.memory_bytes()).cost
        if exact.seconds <= _CHEAP_SECONDS and not goal.limits.excess(exact):
            notes.append(
                f"`likelihood` gives the exact value in about {format_seconds(max(exact.seconds, 1))}"
            )
    elif (shortfall := goal.shortfall(summary)) > 1:
        notes.append(
            f"a standard error of {goal.target_se:.2g} needs about {summary.samples * shortfall:.1e} "
            "histories, which would pass the limit of time (--max-time) or memory (--max-memory)"
        )
    return tuple(notes)
