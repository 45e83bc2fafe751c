"""The parametric bootstrap of 2ΔlogL, twice the lead of one space's log-likelihood over another's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from exactgt.coalescent.model import Model
from exactgt.engines import Chooser
from exactgt.inference.dataset import Dataset, Design, simulated_loci
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.maximum import Maximum
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.fitting.search import Search, summit
from exactgt.jobs import Job
from exactgt.runtime.choices import checked_count, derived_seed
from exactgt.runtime.costs import Work

MOST_REPLICATES = 1_000_000
_TARGET_SE = 0.1
"""Noise of this size in a statistic whose spread is 1 or more leaves the p-value all but unchanged."""
_TIE = 1e-6


@dataclass(frozen=True)
class Bootstrap:
    observed: float
    ratios: tuple[float | None, ...] = field(repr=False)
    """None where the sampler was unreliable. That counts as extreme, so the p-value errs upwards."""

    @property
    def p_value(self) -> float:
        """(1 + the replicates whose ratio is at least the sample's) / (1 + all of them)."""
        extreme = sum(ratio is None or ratio >= self.observed - _TIE for ratio in self.ratios)
        return (1 + extreme) / (1 + len(self.ratios))

    @property
    def at_floor(self) -> bool:
        """Whether no replicate was as extreme as the sample, so that more might give a smaller p-value."""
        return self.p_value == 1 / (1 + len(self.ratios))

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.p_value * (1 - self.p_value) / len(self.ratios))

    @property
    def p_text(self) -> str:
        return f"{'≤' if self.at_floor else '='} {self.p_value:.3g}"

    @property
    def notes(self) -> list[str]:
        if failed := self.ratios.count(None):
            return [f"{failed} bootstrap replicates were unreliable. They count as extreme in the p-value."]
        return []

    def __str__(self) -> str:
        floor = ", the least that they can give" * self.at_floor
        return f"{self.p_text.removeprefix('= ')}, from {len(self.ratios)} bootstrap replicates{floor}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "replicates": len(self.ratios),
            "p_value": self.p_value,
            "at_floor": self.at_floor,
            "standard_error": self.standard_error,
            "likelihood_ratios": list(self.ratios),
        }


class _Hypotheses(NamedTuple):
    alternative: ModelSpace
    null: ModelSpace
    truth: Model
    """The best model of the null space, under which the replicates are simulated."""


def checked_replicates(count: int) -> int:
    return checked_count(count, "the number of bootstrap replicates", 0, MOST_REPLICATES)


def replicate_work(search: Search, spaces: Sequence[ModelSpace]) -> Work:
    """The forecast for one replicate, if it costs what the data themselves do."""
    rough = Search(search.data, search.chooser, _TARGET_SE)
    return sum((rough.objective(space, 0).work for space in spaces), Work())


def likelihood_ratio(alternative: Maximum, null: Maximum) -> float:
    """2ΔlogL. Only noise can make it negative if the alternative holds the null."""
    ratio = 2 * (alternative.log_likelihood.estimate - null.log_likelihood.estimate)
    return max(ratio, 0.0) if alternative.space.holds(null.space) else ratio


def bootstrap(
    job: Job, search: Search, alternative: Maximum, null: Maximum, count: int, *, seed: int, prefix: str = ""
) -> Bootstrap:
    """Fit both spaces to ``count`` datasets like the search's, simulated under the null's best model."""
    hypotheses = _Hypotheses(alternative.space, null.space, null.model)
    replicate = partial(_simulated_ratio, search.data.design, hypotheses, search.chooser)
    tasks = {f"{prefix}{index}": partial(replicate, derived_seed(seed, 2, index)) for index in range(count)}
    return Bootstrap(likelihood_ratio(alternative, null), tuple(job.run(tasks, "Bootstrapping").values()))


def _simulated_ratio(design: Design, hypotheses: _Hypotheses, chooser: Chooser, seed: int) -> float | None:
    """Both climbs start near the truth. Nested spaces share their histories, so most of the noise cancels."""
    loci = simulated_loci(design, hypotheses.truth, seed)
    search = Search(Dataset.of(loci, any_unit=True), chooser, _TARGET_SE)
    if not search.data.sites:
        return 0.0
    wide = search.objective(hypotheses.alternative, derived_seed(seed, 0))
    if is_nested := hypotheses.alternative.holds(hypotheses.null):
        narrow = Objective(search.data, hypotheses.null, wide.likelihood, _TARGET_SE)
    else:
        narrow = search.objective(hypotheses.null, derived_seed(seed, 1))
    # The estimate of θ tends to lie halfway between the truth and Watterson's estimate.
    *others, offset = narrow.place_of(hypotheses.truth)
    start = narrow.model((*others, offset / 2))
    best = summit(wide, start if is_nested else hypotheses.alternative.template)
    if is_nested and hypotheses.null.has(wide.model(best)):
        return 0.0 if wide.is_reliable([best]) else None
    null = summit(narrow, start)
    wide.forget_heights()
    lead, null_height = wide.log_likelihood(best), narrow.log_likelihood(null)
    if not lead.reliable or not null_height.reliable:
        return None
    ratio = round(2 * (lead.estimate - null_height.estimate), 8)
    return max(ratio, 0.0) if is_nested else ratio
