"""Stored runs from several driving values, which give the probability of allele counts at any parameters."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import CONSTANT_SIZE
from exactgt.coalescent.steps import log_event_rates
from exactgt.engines import Prepared
from exactgt.genetree import Genetree
from exactgt.montecarlo.alleles.particles import Runs
from exactgt.montecarlo.alleles.sampler import AlleleSampler
from exactgt.montecarlo.driving import Reach, balance
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.weights import Summary, log_mean, summarise
from exactgt.report import Value
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import Limits

# A run's history takes this many bytes for each number of lineages, as drawn and then as stored.
_BYTES_A_LEVEL = 48
# Where the guess is exact, all weights agree, and what error is left comes from rounding at each level.
_ROUNDING_A_LEVEL = 1e-13


def simplest_genetree(counts: Sequence[int]) -> Genetree:
    """The genetree in which each other allele is one mutation from the commonest.

    It has the same sizes of sample and of merger as the counts, so it can stand for them in rough judgements.
    """
    seen = sorted(filter(None, counts), reverse=True)
    return Genetree.from_paths([(0,), *((site, 0) for site in range(1, len(seen)))], seen)


class _Steps(NamedTuple):
    """The levels that some runs' histories visit, end to end. Each goes from its root to the sample."""

    runs: np.ndarray
    lineages: np.ndarray
    sizes: np.ndarray
    changes: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, runs: Runs, first_run: int) -> "_Steps":
        run, m = np.nonzero(runs.sizes)
        return cls(first_run + run, m, runs.sizes[run, m], runs.changes[run, m], runs.times[run, m])


class AlleleRuns(Prepared):
    """A run's weight, with the one history drawn from it, is a properly weighted history.

    So it is weighed again for another model by the ratio of T(h), as the histories of a genetree are.
    With a matrix, ``counts`` are those of its recurrent alleles, and it has no others.
    """

    def __init__(
        self, counts: Sequence[int], matrix: MutationMatrix | None, seed: int, limits: Limits
    ) -> None:
        self._counts, self._matrix, self._limits = counts, matrix, limits
        self._seeds = np.random.SeedSequence(seed)
        # Changes of allele can bring any lineages together.
        can_change = matrix is not None and matrix.parent_independent_scale is None
        self._reach = Reach(simplest_genetree([sum(counts) - 1, 1] if can_change else counts))
        self._samplers: dict[Model, AlleleSampler] = {}
        self._own_weights: dict[Model, np.ndarray] = {}
        self._steps: dict[Model, _Steps] = {}
        self._timings: dict[tuple[Model, Model], np.ndarray] = {}
        self._bases: list[np.ndarray] = []
        self._wanted: Sequence[Model] = ()

    def pursue(self, models: Sequence[Model], goal: Goal, *, insist: bool = True) -> list[Summary]:
        self._wanted = models
        return goal.pursue(self, len(models), insist=insist)

    def refine(self, models: Sequence[Model], target_se: float, *, insist: bool = True) -> bool:
        before = sum(map(len, self._own_weights.values()))
        self.pursue(models, Goal.of(self._limits, None, target_se), insist=insist)
        return sum(map(len, self._own_weights.values())) > before

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        return [self._summary(model).value for model in models]

    def log_estimates(self, models: Sequence[Model]) -> np.ndarray:
        return np.array([log_mean(np.concatenate(self._log_weights(model))) for model in models])

    def variances(self, models: Sequence[Model], contrasts: np.ndarray) -> np.ndarray:
        logs = [np.concatenate(self._log_weights(model)) for model in models]
        changes = (contrasts @ [np.exp(each - log_mean(each)) / len(each) for each in logs]).T
        parts = np.split(changes, np.cumsum(list(map(len, self._own_weights.values())))[:-1])
        return np.sum([len(part) * part.var(axis=0) for part in parts], 0)

    def release(self) -> None:
        self._samplers.clear()

    def summaries(self, indices: Sequence[int]) -> list[Summary]:
        return [self._summary(self._wanted[index]) for index in indices]

    def drawn_for(self, index: int) -> int:
        return len(self._own_weights.get(self._wanted[index], ()))

    def cost_of_history(self, index: int) -> Cost:
        work = self.sampler(self._wanted[index]).work_of_a_run
        return Cost("particles", 0, _BYTES_A_LEVEL * sum(self._counts), work)

    def draw_for(self, index: int, count: int) -> None:
        driver = self._wanted[index]
        drawn = self.sampler(driver).draw(count)
        steps = _Steps.of(drawn, self.drawn_for(index))
        if driver in self._steps:
            steps = _Steps(*map(np.concatenate, zip(self._steps[driver], steps, strict=True)))
        self._own_weights[driver] = np.append(self._own_weights.get(driver, ()), drawn.log_weights)
        self._steps[driver], self._bases = steps, []
        self._timings = {pair: logs for pair, logs in self._timings.items() if pair[0] != driver}

    def sampler(self, driver: Model) -> AlleleSampler:
        if driver not in self._samplers:
            arguments = self._counts, self._matrix, self._seeds.spawn(1)[0], self._limits
            self._samplers[driver] = AlleleSampler(self._chain(driver), *arguments)
        return self._samplers[driver]

    def _chain(self, model: Model) -> LineageChain:
        share = 1 if self._matrix is None else self._matrix.effective_share
        return LineageChain(sum(self._counts), model).with_rate(model.rate * share)

    def _summary(self, model: Model) -> Summary:
        if not self._steps:
            return Summary.unknown()
        summary = summarise(*self._log_weights(model))
        if summary.reliable and not self._reach.serves(list(self._steps), model):
            return replace(summary, reliable=False, out_of_reach=True)
        return replace(summary, spread=max(summary.spread, _ROUNDING_A_LEVEL * sum(self._counts)))

    def _log_weights(self, model: Model) -> list[np.ndarray]:
        """One array for each driving value. The mean over all of them estimates the probability."""
        drivers = list(self._steps)
        if drivers == [model]:
            return [self._own_weights[model]]
        if not self._bases:
            for other in drivers:
                missing = [driver for driver in drivers if (driver, other) not in self._timings]
                self._timings.update(
                    zip([(d, other) for d in missing], self._log_timings(other, missing), strict=True)
                )
            bases = [self._own_weights[driver] - self._timings[driver, driver] for driver in drivers]
            crossed = [
                base[:, None] + np.transpose([self._timings[driver, other] for other in drivers])
                for driver, base in zip(drivers, bases, strict=True)
            ]
            self._bases = [base + offset for base, offset in zip(bases, balance(crossed), strict=True)]
        return [
            base + logs for base, logs in zip(self._bases, self._log_timings(model, drivers), strict=True)
        ]

    def _log_timings(self, model: Model, drivers: Sequence[Model]) -> list[np.ndarray]:
        """log T under the model, for the histories of each driving value.

        In a family whose size can change, T is the density of the events together with their times.
        """
        chain = self._chain(model)
        n, rate, levels = chain.n, float(chain.model.rate), np.arange(chain.n + 1)
        log_rates = log_event_rates(model.measure, rate, n)
        survivors = (levels[:, None] + 1 - np.arange(2, log_rates.shape[1])).clip(0)
        merging = (np.exp(log_rates[:, 2:]) * survivors).sum(axis=1)
        log_rates = np.pad(log_rates, ((0, 0), (0, 1)), constant_values=-math.inf)
        log_totals, found = np.log(levels * rate + merging, where=levels > 1, out=np.zeros(n + 1)), []
        for driver in drivers:
            run, m, sizes, changes, times = self._steps[driver]
            logs = log_rates[m, sizes.clip(None, log_rates.shape[1] - 1)] + changes * math.log(rate)
            if model.sizes == CONSTANT_SIZE:
                logs -= (changes + 1) * log_totals[m]
            else:
                began, elapsed = np.where(m == n, 0, np.roll(times, -1)), model.sizes.elapsed(times)
                waited = m * rate * (times - began) + merging[m] * (
                    elapsed - np.where(m == n, 0, np.roll(elapsed, -1))
                )
                with np.errstate(invalid="ignore"):  # Past the range of floats, the history is impossible.
                    logs += (sizes > 1) * np.log(model.sizes.speed(times)) - waited
            sums = np.bincount(run, logs, len(self._own_weights[driver]))
            found.append(np.where(np.isnan(sums), -math.inf, sums))
        return found
