"""Fits to allele counts. They differ from fits to genetrees only in the likelihood that is climbed."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.model import Model
from exactgt.engines import Chooser, JointLikelihood, Task, method_name
from exactgt.errors import InputError
from exactgt.exact.alleles.likelihood import allele_likelihood, checked_counts, float_cost
from exactgt.exact.alleles.results import counts_text
from exactgt.genetree.conventions import checked_convention
from exactgt.genetree.descriptions import sample_record
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.forecast import Scope
from exactgt.inference.fitting.maximum import Maximum
from exactgt.inference.fitting.notes import on_the_test
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.fitting.result import Fit
from exactgt.inference.fitting.search import Search
from exactgt.montecarlo.alleles.estimation import log_convention_factor, needs_no_history, runs_for
from exactgt.montecarlo.alleles.store import simplest_genetree
from exactgt.report import EXACT, SAMPLED, Fields, Report
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.costs import Work
from exactgt.runtime.limits import Limits

Counts = tuple[int, ...]

# Sampling a fit takes about this long, so "auto" is exact for as long as that is quicker.
_SECONDS_FOR_EXACTNESS, _MEMORY_FOR_EXACTNESS = 20.0, 2e9
# Under finite alleles the likelihood levels off as θ grows. The search ends this far above Watterson's
# estimate, in the log, where the counts are all but multinomial.
_FARTHEST_FINITE_OFFSET = math.log(1000)


def are_counts(data: Any) -> bool:
    """Whether the data are a list of numbers, or a list of such lists."""
    while isinstance(data, list | tuple | np.ndarray) and len(data):
        data = data[0]
    return isinstance(data, Number)


@dataclass(frozen=True)
class CountData(Dataset):
    """Allele counts at independent loci. ``trees`` are their simplest genetrees, which start a climb."""

    loci: tuple[Counts, ...] = ()
    matrix: MutationMatrix | None = None

    @classmethod
    def from_counts(cls, counts: Any, matrix: Any, convention: str) -> "CountData":
        matrix = None if matrix is None else MutationMatrix.of(matrix)
        rows = [counts] if isinstance(counts[0], Number) else counts
        loci = tuple(checked_counts(row, matrix is not None) for row in rows)
        some_model = Model.of(rate=1)
        if any(sum(map(bool, row)) > 1 and needs_no_history(row, some_model, matrix) for row in loci):
            raise InputError(
                "the counts hold an allele that the mutation matrix leaves for ever, so no model fits"
            )
        if matrix is None and all(max(row) == 1 for row in loci) and any(len(row) > 1 for row in loci):
            raise InputError(
                "every sequence has its own allele, so the likelihood rises with theta without end"
            )
        if matrix is not None and all(sum(map(bool, row)) == 1 for row in loci):
            raise InputError(
                "each locus shows one allele, so the likelihood is highest at theta = 0 in any model"
            )
        simplest = Dataset.of([simplest_genetree(row) for row in loci])
        return cls(simplest.trees, checked_convention(convention), simplest.copies, loci, matrix)

    @property
    def log_divisor(self) -> float:
        return -math.fsum(log_convention_factor(row, self.convention, self.matrix) for row in self.loci)


class _CountLikelihood(JointLikelihood):
    def __init__(self, data: CountData, is_exact: dict[Counts, bool], limits: Limits, seed: int) -> None:
        super().__init__([], [], limits, seed)
        copies, self._matrix, self._memory = Counter(data.loci), data.matrix, limits.memory
        self._exact_copies = {row: count for row, count in copies.items() if is_exact[row]}
        sampled = [row for row in copies if not is_exact[row]]
        self.samplers = [
            runs_for(row, data.matrix, derived_seed(seed, i), limits) for i, row in enumerate(sampled)
        ]
        self._sampled_copies = np.array([copies[row] for row in sampled])
        self.method = method_name(exact=bool(self._exact_copies), sampled=bool(sampled))

    def exact_part(self, models: Sequence[Model]) -> np.ndarray:
        def log_likelihood(row: Counts, model: Model) -> float:
            return (
                allele_likelihood(row, model, matrix=self._matrix, max_memory=self._memory).log_likelihood
                or 0
            )

        loci = self._exact_copies.items()
        return np.array(
            [math.fsum(copies * log_likelihood(row, at) for row, copies in loci) for at in models]
        )


@dataclass(frozen=True)
class CountSearch(Search):
    data: CountData

    def objective(
        self, space: ModelSpace, seed: int, scope: Scope = Scope.HIGHEST_PEAK, spare_seconds: float = 0.0
    ) -> Objective:
        objective = super().objective(space, seed, scope)
        if self.data.matrix is not None:
            for each in filter(None, (objective, objective.scout)):
                each.high[-1] = _FARTHEST_FINITE_OFFSET
        return objective

    def _likelihood(
        self, tasks: Sequence[Task], chooser: Chooser, spare_seconds: float, seed: int
    ) -> tuple[JointLikelihood, Work]:
        """The tasks give only the model and the number of points. The sampler has no forecast."""
        model, points, matrix, limits = tasks[0].model, tasks[0].points, self.data.matrix, chooser.limits
        is_exact, work = {row: needs_no_history(row, model, matrix) for row in self.data.loci}, Work()
        seconds = min(limits.seconds / 2, _SECONDS_FOR_EXACTNESS) / len(is_exact)
        share = limits if chooser.method == EXACT else Limits(limits.memory or _MEMORY_FOR_EXACTNESS, seconds)
        for row in [row for row in is_exact if not is_exact[row] and chooser.method != SAMPLED]:
            cost = float_cost(row, model, matrix, share)
            cost = replace(cost, work=points * cost.work)
            if chooser.method == EXACT:
                limits.require(cost, chooser.advice)
            elif share.excess(cost):
                continue
            is_exact[row], work = True, work + cost.work
        return _CountLikelihood(self.data, is_exact, limits, seed), work

    def _maximum(self, objective: Objective, simpler: Sequence[Maximum] = ()) -> Maximum:
        """An interval of θ that reaches the end of the search is open."""
        found = super()._maximum(objective, simpler)
        corners = itertools.product(*((axis.low, axis.high) for axis in objective.axes))
        end = min(2 * math.exp(objective.position((*corner, objective.high[-1]))[-1]) for corner in corners)
        theta = found.estimates["theta"]
        if theta.interval[1] < end / 2:
            return found
        opened = replace(theta, interval=(theta.interval[0], math.inf))
        return replace(found, estimates={**found.estimates, "theta": opened})


@dataclass(frozen=True, repr=False)
class CountFit(Fit):
    _search: CountSearch

    @property
    def notes(self) -> list[str]:
        about_genetrees = list(on_the_test(self.maximum, self._null, None))
        notes = [note for note in super().notes if note not in about_genetrees]
        if about_genetrees:
            notes.append(
                "Kingman's coalescent fits these counts less well. That does not show the cause: growth and "
                "multiple mergers both make rare alleles. Set this fit's AIC against the other model's."
            )
        if self._search.data.matrix is not None and self.intervals["theta"][1] == math.inf:
            notes.append(
                "The counts could be independent draws of the alleles, so they set no upper end to theta."
            )
        return notes

    def report(self) -> Report:
        report, loci = super().report(), self._search.data.loci
        own = {"sites": None, "rooted": None, "loci": [{"n": sum(row), "counts": list(row)} for row in loci]}
        of_trees = sample_record(self.data.trees).keys() - {"n"}
        record = {key: value for key, value in report.record.items() if key not in of_trees} | own
        sample = counts_text(sum(loci, ())) + f", in {len(loci):,} loci" * (len(loci) > 1)
        blocks = [
            Fields({**b.values, "sample": sample}) if isinstance(b, Fields) else b for b in report.blocks
        ]
        return replace(report, record=record, blocks=blocks)

    def surface(self, points: int | None = None) -> Any:
        raise InputError("a surface needs genetrees; a fit to allele counts has profile() and plot()")
