"""The Monte Carlo estimate of the probability of allele counts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from exactgt.arithmetic import from_log, value_text
from exactgt.arithmetic.logs import LogFloats, product
from exactgt.coalescent import Coalescent, Kingman
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.exact.alleles.likelihood import (
    allele_likelihood,
    checked_counts,
    convention_factors,
    require_a_count_for_each_allele,
)
from exactgt.exact.alleles.results import counts_text
from exactgt.genetree.conventions import checked_convention
from exactgt.montecarlo.alleles.store import AlleleRuns
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.weights import Summary
from exactgt.report import SAMPLED, Fields, Report, Result, Value
from exactgt.runtime.choices import chosen_seed
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits

# The probability is shown to more digits than any affordable standard error leaves.
_DIGITS = 6
# A run's weight varies far less than one history's, so fewer are needed before its variance is measured.
_FIRST_RUNS = 512


@dataclass(frozen=True, repr=False)
class AlleleEstimate(Result):
    """An estimate of the probability of allele counts. It is unbiased for the probability, not its log."""

    summary: Summary
    counts: tuple[int, ...]
    model: Model
    convention: str
    seed: int
    notes: tuple[str, ...]
    method = SAMPLED

    @property
    def value(self) -> Value:
        return self.summary.value

    @property
    def log_likelihood(self) -> float:
        return self.summary.log_likelihood

    @property
    def standard_error(self) -> float | None:
        """The standard error of the log, or None when a few runs dominate."""
        return self.summary.standard_error

    @property
    def reliable(self) -> bool:
        return self.summary.reliable

    @property
    def probability(self) -> Any:
        """A float, or an mpmath number past the range of floats."""
        return from_log(self.log_likelihood)

    def report(self) -> Report:
        summary, chance = self.summary, self.probability
        record = {
            "log_likelihood": self.log_likelihood,
            "standard_error": self.standard_error,
            "reliable": self.reliable,
            "effective_sample_size": summary.effective_sample_size,
            "samples": summary.samples,
            "tail_shape": summary.tail_shape if math.isfinite(summary.tail_shape) else None,
            "probability": f"{chance:.{_DIGITS}g}"
            if isinstance(chance, float)
            else value_text(chance, _DIGITS),
            "convention": self.convention,
            "method": self.method,
            "seed": self.seed,
            **self.model.record,
            "n": sum(self.counts),
            "counts": list(self.counts),
        }
        fields = {
            "log-likelihood": self.value,
            "probability": f"about {record['probability']}",
            "convention": self.convention,
            "sample": counts_text(self.counts),
            "model": self.model,
            "method": f"{self.method}, seed {self.seed}",
            "runs": f"{summary.samples:,}, effective sample size {summary.effective_sample_size:,.0f}",
        }
        warning = None if self.reliable else f"NOT RELIABLE: {summary.doubt}. The value may be far too low."
        return Report(self.notes, record, [Fields(fields)], warning)

    def __repr__(self) -> str:
        return f"<AlleleEstimate: log-likelihood {self.value}, {self.summary.samples:,} runs>"


@obeys_max_time
def allele_estimate(
    counts: Iterable[int],
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    matrix: Any = None,
    convention: str = "unordered",
    samples: int | None = None,
    target_se: float | None = None,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> AlleleEstimate:
    """Estimate what ``allele_likelihood`` computes, to a standard error of ``target_se`` (0.01) in the log.

    ``samples`` asks instead for that many independent runs.

    >>> round(allele_estimate([3, 2, 1, 1], "beta:1.5", rate=1, random_seed=1).log_likelihood, 1)
    -2.0
    """
    sample, model = (
        checked_counts(counts, matrix is not None),
        Model.of(model, theta=theta, rate=rate, **sizes),
    )
    matrix, convention = None if matrix is None else MutationMatrix.of(matrix), checked_convention(convention)
    seed, limits = chosen_seed(random_seed), Limits.of(max_memory, max_time)
    goal, notes = Goal.of(limits, samples, target_se), model.notes
    if needs_no_history(sample, model, matrix):
        exact = allele_likelihood(sample, Model(Kingman(), 0), matrix=matrix) if matrix else None
        log = exact.log_likelihood if exact else 0.0 if len(sample) == 1 else -math.inf
        summary = Summary.certain(log or 0.0)
    else:
        runs = runs_for(sample, matrix, seed, limits)
        if goal.samples is None:
            runs.pursue([model], Goal(limits, _FIRST_RUNS))
        (summary,) = runs.pursue([model], goal)
        if summary.reliable and goal.samples is None and goal.shortfall(summary) > 1:
            notes += (f"The limits stopped the runs short of the standard error {goal.target_se:g}.",)
    in_convention = summary.log_likelihood + log_convention_factor(sample, convention, matrix)
    return AlleleEstimate(
        replace(summary, log_likelihood=in_convention), sample, model, convention, seed, notes
    )


def needs_no_history(counts: tuple[int, ...], model: Model, matrix: MutationMatrix | None) -> bool:
    """Whether the probability is the same as without mutations: the ancestor's allele is all, or it is 0."""
    if matrix is None:
        return (
            model.rate == 0 or sum(counts) == 1 or (model.measure.is_star and sum(c > 1 for c in counts) > 1)
        )
    require_a_count_for_each_allele(counts, matrix)
    recurrent = sum(counts[allele] for allele in matrix.recurrent)
    return model.rate == 0 or sum(counts) == 1 or len(matrix.recurrent) == 1 or recurrent < sum(counts)


def runs_for(counts: tuple[int, ...], matrix: MutationMatrix | None, seed: int, limits: Limits) -> AlleleRuns:
    if matrix is None:
        return AlleleRuns(sorted(counts, reverse=True), None, seed, limits)
    return AlleleRuns(
        [counts[allele] for allele in matrix.recurrent], matrix.without_transients(), seed, limits
    )


def log_convention_factor(counts: tuple[int, ...], convention: str, matrix: MutationMatrix | None) -> float:
    """What turns the log of the unordered probability into that of the convention."""
    parts, logs = sorted(filter(None, counts), reverse=True), LogFloats()
    with np.errstate(divide="ignore"):
        return float(product(logs, *convention_factors(parts, convention, matrix is None, logs)).log[0])
