"""Stored histories from several driving values, which give the likelihood at any parameters."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.engines import Prepared
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, checked_tree
from exactgt.genetree.conventions import convention_divisor
from exactgt.montecarlo.driving import Reach, as_models, evident_answer
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.posterior import WeightedHistories
from exactgt.montecarlo.sources import METHODS, HistorySource, require_tables
from exactgt.montecarlo.store import HistoryStore
from exactgt.montecarlo.weights import Summary, effective_size, log_mean, summarise, tempered
from exactgt.report import Value
from exactgt.runtime.choices import choose, chosen_seed
from exactgt.runtime.costs import Cost
from exactgt.runtime.deadline import deadline
from exactgt.runtime.limits import Limits

# A new driving value starts its tuning from this many of the stored histories, if enough of them suit it.
_STARTING_HISTORIES, _LEAST_EFFECTIVE_START = 128, 8
# The latest proposals keep their tables, up to this many bytes. An older one is tuned again if it is needed.
_KEPT_BYTES = 2e8
# A proposal that is at hand draws for a model if its histories keep this share of their effective size there.
_NEAR_ENOUGH = 0.75
# Every stored history is weighed again for every model, so ``refine`` soon gives up on degenerate weights.
_PATIENCE_SECONDS = 0.25


class HistoryPool(Prepared):
    """Histories of one tree, drawn at driving values that can be added at any time.

    Between two draws, the log-likelihood is a smooth function of the parameters. Its error grows with the
    distance from the driving values, and ``reliable`` turns false where they no longer serve.
    ``detailed`` also keeps where each event happened, for ``weighted``; it needs the clock method.

    >>> from exactgt import Genetree
    >>> pool = HistoryPool(Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1]), random_seed=1)
    >>> for alpha in (1.2, 1.8):
    ...     _ = pool.add(f"beta:{alpha}", theta=1, samples=5000)
    >>> round(math.exp(pool.evaluate("kingman", theta=1).log_likelihood), 3)
    0.021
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
        self.tree, self.seed = checked_tree(tree, any_unit=True), chosen_seed(random_seed)
        self.method = choose("method", method, METHODS)
        if detailed and self.method != "clock":
            raise InputError("only the clock method records where events happen")
        self._log_divisor = math.log(convention_divisor(tree, convention))
        self._detailed, self._limits = detailed, Limits.of(max_memory, max_time)
        self._reach, self._store = Reach(tree), HistoryStore(tree, detailed)
        self._sources: dict[Model, HistorySource] = {}
        self._seeds = np.random.SeedSequence(self.seed)

    @property
    def driving(self) -> list[Model]:
        return list(self._store.drivers)

    @property
    def samples(self) -> int:
        return len(self._store.owners)

    def add(
        self,
        model: Any = None,
        *,
        theta: Any = None,
        rate: Any = None,
        samples: int | None = None,
        target_se: float | None = None,
        **sizes: Unpack[SizeOptions],
    ) -> Summary:
        """Draw ``samples`` more histories at a driving value, or draw until its own reach ``target_se``.

        Returns the estimate there from its own histories. One at which the sample is impossible adds nothing.
        """
        driver = Model.of(model, theta=theta, rate=rate, **sizes)
        goal = Goal.of(self._limits, samples, target_se)
        with deadline(self._limits.max_time):
            return evident_answer(self.tree, driver) or goal.pursue(_OwnHistories(self, [driver], goal), 1)[0]

    def refine(
        self,
        models: Sequence[Model],
        target_se: float | None = None,
        *,
        insist: bool = True,
        samples: int | None = None,
        effective: float = 0,
    ) -> bool:
        """Draw at the worst of the models until each has this standard error and effective size.

        A model whose weights stay degenerate is given up, and without ``insist`` each gets one try.
        With ``samples``, that many are drawn at the first model.
        Returns whether anything was drawn.
        """
        wanted = [model for model in as_models(models) if not evident_answer(self.tree, model)]
        goal, before = Goal.of(self._limits, samples, target_se, effective), self.samples
        goal = replace(goal, patience=_PATIENCE_SECONDS)
        if wanted:
            with deadline(self._limits.max_time):
                goal.pursue(_AllHistories(self, wanted, goal), len(wanted), insist=insist)
        return self.samples > before

    def release(self) -> None:
        """Free the proposals' tables, and keep the histories."""
        self._sources.clear()

    def evaluate(
        self, model: Any = None, *, theta: Any = None, rate: Any = None, **sizes: Unpack[SizeOptions]
    ) -> Summary:
        """The estimate under one model. It raises ``InputError`` if condition (37) fails there."""
        return self.evaluate_many([Model.of(model, theta=theta, rate=rate, **sizes)])[0]

    def evaluate_many(self, models: Iterable[Any]) -> list[Summary]:
        """The estimates under models, or pairs of model and rate r = θ/2; faster than one at a time."""
        targets = as_models(models)
        return [
            evident_answer(self.tree, target) or self._summary(target, weights)
            for target, weights in zip(targets, self._each_log_weights(targets), strict=True)
        ]

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        return [summary.value for summary in self.evaluate_many(models)]

    def log_estimates(self, models: Sequence[Model]) -> np.ndarray:
        return np.array([log_mean(weights) for weights in self._each_log_weights(models)])

    def log_weights(self, models: Sequence[Model]) -> np.ndarray:
        """By model and history: the logs of the weights whose mean estimates the likelihood."""
        return np.array(list(self._each_log_weights(as_models(models))))

    def variances(self, models: Sequence[Model], contrasts: np.ndarray) -> np.ndarray:
        """The Monte Carlo variance of each row of ``contrasts`` times the log-likelihoods of the models.

        To first order, a history adds its share of the weight under a model to the error of the log there.
        """
        shares = [np.exp(logs - log_mean(logs)) / len(logs) for logs in self._each_log_weights(models)]
        return np.sum(
            [len(part) * part.var(axis=0) for part in self._store.strata((contrasts @ shares).T)], 0
        )

    def weighted(
        self, model: Any = None, *, theta: Any = None, rate: Any = None, **sizes: Unpack[SizeOptions]
    ) -> WeightedHistories:
        """All the histories that the model allows, weighted as a sample from their law given the data."""
        target = Model.of(model, theta=theta, rate=rate, **sizes)
        if not self._detailed:
            raise InputError("make the pool with detailed=True to get its histories")
        if evident_answer(self.tree, target):
            raise InputError(f"this sample has no events, or no history under {target}")
        weights = next(self._each_log_weights([target]))
        return WeightedHistories.of(
            self.tree, target, self._store.chunks, weights, self._summary(target, weights)
        )

    def weighted_among(self, models: Sequence[Model], chances: np.ndarray) -> list[WeightedHistories]:
        """The histories as a sample from the mixture of the models' laws given the data.

        Each history falls to one model, by that model's chance given the history. All the weights sum to 1.
        """
        logs = self.log_weights(models)
        logs += np.log(chances)[:, None] - [[log_mean(row)] for row in logs]
        totals = np.logaddexp.reduce(logs)
        whole = WeightedHistories.of(
            self.tree, models[0], self._store.chunks, totals, self._summary(models[0], totals)
        )
        noise = np.random.default_rng(self.seed).gumbel(size=logs.shape)
        chosen = (logs + noise).argmax(axis=0)[whole.rows]
        return [replace(whole.take(chosen == index), model=models[index]) for index in np.unique(chosen)]

    def _each_log_weights(self, models: Sequence[Model]) -> Iterator[np.ndarray]:
        """Under a model whose answer is evident, every history has that answer as its weight."""
        answers = [evident_answer(self.tree, model) for model in models]
        unknown = [model for model, answer in zip(models, answers, strict=True) if not answer]
        for model in unknown:
            self._reach.require_cover(self._store.drivers, model)
        weights = self._store.log_weights(unknown) if unknown else iter(())
        for answer in answers:
            yield (
                np.full(self.samples or 1, answer.log_likelihood)
                if answer
                else next(weights) - self._log_divisor
            )

    def _summary(self, model: Model, log_weights: np.ndarray) -> Summary:
        summary = summarise(*self._store.strata(log_weights))
        if summary.reliable and not self._reach.serves(self._store.drivers, model):
            return replace(summary, reliable=False, out_of_reach=True)
        return summary

    def _driver_for(self, model: Model) -> Model:
        """The model itself, unless a proposal that is already tuned does nearly as well for it."""
        tuned = [driver for driver in self._sources if driver in self._store.drivers]
        if (
            model in tuned
            or not self._reach.serves(tuned, model)
            or not self.evaluate_many([model])[0].reliable
        ):
            return model
        weights, kept = next(self._store.own_log_weights([model])), {}
        for driver, own in zip(tuned, self._store.own_log_weights(tuned), strict=True):
            rows = self._store.drawn_at(driver)
            if weights[rows].max() > -math.inf and own[rows].max() > -math.inf:
                kept[driver] = effective_size(weights[rows]) / effective_size(own[rows])
        best = max(kept, key=kept.__getitem__, default=model)
        return best if kept.get(best, 0) >= _NEAR_ENOUGH and self._reach.serves([best], model) else model

    def _source(self, driver: Model, goal: Goal) -> HistorySource:
        if driver not in self._sources or self._sources[driver].is_rough > goal.is_rough:
            require_tables(self.tree, [driver], self._limits)
            while sum(source.proposal.memory for source in self._sources.values()) > _KEPT_BYTES:
                del self._sources[next(iter(self._sources))]
            seed, start_seed = self._seeds.spawn(2)
            start = self._starting_histories(driver, np.random.default_rng(start_seed))
            self._sources[driver] = HistorySource(self.tree, driver, self.method, seed, goal, start)
        return self._sources[driver]

    def _starting_histories(self, driver: Model, rng: np.random.Generator) -> np.ndarray | None:
        if self.method != "clock" or not self._reach.covers(self._store.drivers, driver):
            return None
        weights = next(self._store.log_weights([driver]))
        if weights.max() == -math.inf or effective_size(weights) < _LEAST_EFFECTIVE_START:
            return None
        chances = tempered(weights, _STARTING_HISTORIES / 4)
        return self._store.unpacked(rng.choice(len(weights), _STARTING_HISTORIES, p=chances))


class _AllHistories:
    """The pool's estimates under some models, which become driving values where they need to."""

    def __init__(self, pool: HistoryPool, models: list[Model], goal: Goal) -> None:
        self._pool, self._store, self._models, self._goal = pool, pool._store, models, goal
        self._drivers: dict[int, Model] = {}

    def summaries(self, indices: Sequence[int]) -> list[Summary]:
        models, drivers = [self._models[index] for index in indices], self._store.drivers
        covered = [model for model in models if self._pool._reach.covers(drivers, model)]
        found = dict(zip(covered, self._pool.evaluate_many(covered), strict=True))
        return [found.get(model, Summary.unknown()) for model in models]

    def _driver(self, index: int) -> Model:
        if index not in self._drivers:
            self._drivers[index] = self._pool._driver_for(self._models[index])
        return self._drivers[index]

    def drawn_for(self, index: int) -> int:
        return int(self._store.drawn_at(self._driver(index)).sum())

    def cost_of_history(self, index: int) -> Cost:
        work = self._pool._source(self._driver(index), self._goal).proposal.work
        return Cost(self._pool.method, 0, self._store.bytes_of_history, work)

    def draw_for(self, index: int, count: int) -> None:
        source = self._pool._source(self._driver(index), self._goal)
        self._store.add(source.model, source.draw(count, self._store.packed))


class _OwnHistories(_AllHistories):
    """The estimate at one driving value from its own histories alone."""

    def _driver(self, index: int) -> Model:
        return self._models[0]

    def summaries(self, indices: Sequence[int]) -> list[Summary]:
        if not self.drawn_for(0):
            return [Summary.unknown()]
        weights = next(self._store.own_log_weights(self._models))[self._store.drawn_at(self._models[0])]
        return [summarise(weights - self._pool._log_divisor)]
