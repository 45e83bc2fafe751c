"""Stored histories from several driving values, which give the likelihood at any parameters."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, checked_tree
from exactgt.genetree.conventions import convention_divisor
from exactgt.montecarlo.driving import Point, balance, evident_answer, require_cover, step_tables
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.posterior import WeightedHistories
from exactgt.montecarlo.sources import METHODS, Goal, Source, is_blind, require_tables
from exactgt.montecarlo.weights import Summary, log_step_sums, summarise
from exactgt.runtime.choices import choose, chosen_seed
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_map


@dataclass
class _Run:
    source: Source
    chunks: list[Histories]


class HistoryPool:
    """Histories of one tree, drawn at driving values that can be added at any time.

    Between two calls of ``add``, the log-likelihood is a smooth function of the parameters. Its error grows
    with the distance from the driving values, and ``reliable`` turns false where the weights degenerate.
    ``detailed`` also keeps where each event happened, for ``weighted``; it needs the clock method.

    >>> from exactgt import Genetree
    >>> pool = HistoryPool(Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1]), random_seed=1)
    >>> for alpha in (1.2, 1.8):
    ...     _ = pool.add(f"beta:{alpha}", theta=1, samples=5000)
    >>> round(pool.evaluate("kingman", theta=1).log_likelihood, 1)
    -3.8
    """

    def __init__(
        self,
        tree: AnyGenetree,
        *,
        method: str = "clock",
        random_seed: int | None = None,
        convention: str = "ordered",
        detailed: bool = False,
        max_memory: float | str | None = None,
        max_time: float | str | None = None,
    ) -> None:
        self.tree, self.seed = checked_tree(tree), chosen_seed(random_seed)
        self.method = choose("method", method, METHODS)
        if detailed and self.method != "clock":
            raise InputError("only the clock method records where events happen")
        self._log_divisor = math.log(convention_divisor(tree, convention))
        self._detailed, self._limits = detailed, Limits.of(max_memory, max_time)
        self._runs: list[_Run] = []
        self._offsets: list[np.ndarray] | None = None

    @property
    def driving(self) -> list[Point]:
        return [run.source.point for run in self._runs]

    @property
    def samples(self) -> int:
        return sum(len(chunk.sizes) for run in self._runs for chunk in run.chunks)

    def add(
        self,
        model: Coalescent | str | None = None,
        *,
        theta: Any = None,
        rate: Any = None,
        samples: int | None = None,
        target_se: float | None = None,
    ) -> Summary:
        """Draw ``samples`` more histories at a driving value, or draw until its own reach ``target_se``.

        Returns the estimate there from its own histories. A new driving value is tuned first, which costs
        as much as a few thousand histories. One at which the sample is impossible adds nothing.
        """
        point = Point.of(model, rate, theta=theta)
        goal = Goal.of(samples, target_se, self.method, self._limits)
        if answer := evident_answer(self.tree, point):
            return answer
        require_tables(self.tree, [point], self._limits)
        if point in self.driving:
            run = self._runs[self.driving.index(point)]
        else:
            seed = np.random.SeedSequence(self.seed, spawn_key=(len(self._runs),))
            run = _Run(Source(self.tree, point, self.method, seed, goal), [])
        table = next(step_tables([point], self.tree.n))

        def extend(count: int) -> list[Summary]:
            run.chunks += run.source.draw(count, self._stored)
            if point not in self.driving:
                self._runs.append(run)
            self._offsets = None
            return [summarise(_log_weights(run, table)[:, 0] - self._log_divisor)]

        memory = 400 + (8 if self._detailed else 4) * self.tree.complexity
        return self._judged(goal.pursue(extend, run.source.seconds, memory)[0], point)

    def evaluate(
        self, model: Coalescent | str | None = None, *, theta: Any = None, rate: Any = None
    ) -> Summary:
        """The estimate at one point. It raises ``InputError`` if condition (37) fails there."""
        return self.evaluate_many([Point.of(model, rate, theta=theta)])[0]

    def evaluate_many(self, points: Iterable[tuple[Coalescent | str | None, Any]]) -> list[Summary]:
        """The estimates at pairs of model and rate r = θ/2; much faster than one at a time."""
        targets = [Point.of(*point) for point in points]
        answers = [evident_answer(self.tree, target) for target in targets]
        batches = self.strata([point for point, answer in zip(targets, answers, strict=True) if not answer])
        summaries = (summary for batch in batches for summary in thread_map(lambda s: summarise(*s), batch))
        return [a or self._judged(next(summaries), point) for a, point in zip(answers, targets, strict=True)]

    def weighted(
        self, model: Coalescent | str | None = None, *, theta: Any = None, rate: Any = None
    ) -> WeightedHistories:
        """All the histories, weighted as a sample from their distribution given the data."""
        point = Point.of(model, rate, theta=theta)
        if not self._detailed:
            raise InputError("make the pool with detailed=True to get its histories")
        if evident_answer(self.tree, point):
            raise InputError(f"this sample has no events, or no history under {point}")
        strata = next(self.strata([point]))[0]
        chunks = [chunk for run in self._runs for chunk in run.chunks]
        summary = self._judged(summarise(*strata), point)
        return WeightedHistories.of(self.tree, point, chunks, np.concatenate(strata), summary)

    def _judged(self, summary: Summary, point: Point) -> Summary:
        return summary.doubted(is_blind((run.source for run in self._runs), point))

    def _stored(self, histories: Histories) -> Histories:
        return histories if self._detailed else replace(histories, places=None, roots=None)

    def strata(self, targets: list[Point]) -> Iterator[list[list[np.ndarray]]]:
        """Batches of targets, each with the log weights of each driving value's histories."""
        for target in targets:
            require_cover(self.tree, self.driving, target)
        if self._offsets is None:
            tables = np.concatenate(list(step_tables(self.driving, self.tree.n)), axis=2)
            self._offsets = balance([_log_weights(run, tables) for run in self._runs])
        for tables in step_tables(targets, self.tree.n):
            weights = [
                np.add(_log_weights(run, tables).T, offset - self._log_divisor, order="C")
                for run, offset in zip(self._runs, self._offsets, strict=True)
            ]
            yield [list(strata) for strata in zip(*weights, strict=True)]


def _log_weights(run: _Run, tables: np.ndarray) -> np.ndarray:
    def weigh(chunk: Histories) -> np.ndarray:
        return log_step_sums(chunk.sizes, tables) + chunk.log_base[:, None]

    return np.concatenate(list(thread_map(weigh, run.chunks)))
