"""Tables from the block-counting process: g(n,m) and expected frequency spectra."""

import math
import sys
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Unpack

from exactgt.coalescent.counting.blocks import BlockCounting
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.runtime.deadline import obeys_max_time
from exactgt.tables.building import ParameterLists, TableJob, TableKeywords, sample_sizes
from exactgt.tables.cells import whole_number
from exactgt.tables.kinds.kind import Kind, OutcomeError, ParameterValues, ValuesByColumn
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.schemas import COALESCENT_UNITS, GREEN, SPECTRA


@obeys_max_time
def green(
    size: int | Iterable[int],
    model: Any = None,
    **keywords: Unpack[TableKeywords],
) -> ReferenceTable:
    """g(n,m), the mean time for which n = ``size`` sequences have m ancestors.

    >>> [(row["m"], row["mean_time"]) for row in green(3, arithmetic="rational")]
    [('2', '1/1'), ('3', '1/3')]
    """
    job, sizes = TableJob(**keywords), sample_sizes(size)
    models = {"model": job.models(model)}
    lists: ParameterLists = {**models, "n": sizes, "convention": [COALESCENT_UNITS]}
    job.require_rows(sizes, lists)
    return job.run(GREEN, lists, GreenKind.compute, {"size": sizes, **models})


@obeys_max_time
def spectra(
    size: int | Iterable[int],
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    folded: bool = False,
    **keywords: Unpack[TableKeywords],
) -> ReferenceTable:
    """The mean number of sites with each number of copies of the derived allele, or folded the minor one.

    >>> [(row["copies"], row["mean_sites"]) for row in spectra(3, theta=1, arithmetic="rational")]
    [('1', '1/1'), ('2', '1/2')]
    """
    job, sizes = TableJob(**keywords), sample_sizes(size)
    parameters = job.models_and_thetas(model, theta, rate)
    lists: ParameterLists = {
        **parameters,
        "n": sizes,
        "folded": [bool(folded)],
        "convention": [COALESCENT_UNITS],
    }
    job.require_rows(sizes, lists)
    return job.run(
        SPECTRA, lists, SpectrumKind.compute, {"size": sizes, **parameters, "folded": bool(folded)}
    )


class _BlockKind(Kind):
    """A kind with one result for each whole number in a range."""

    @staticmethod
    @abstractmethod
    def _by_outcome(n: int, setting: ParameterValues, evaluation: Evaluation) -> dict[int, Any]: ...

    @classmethod
    def compute(cls, setting: ParameterValues, evaluation: Evaluation) -> ValuesByColumn:
        values = cls._by_outcome(whole_number(setting["n"], "n"), setting, evaluation)
        return {cls.schema.outcome: list(values), cls.schema.results[0]: list(values.values())}

    def recompute(
        self, cells: Sequence[str], setting: ParameterValues, evaluation: Evaluation
    ) -> ValuesByColumn:
        outcomes, values = self.compute(setting, evaluation).values()
        by_outcome = dict(zip(outcomes, values, strict=True))
        for cell in cells:
            if self.parse(cell) not in by_outcome:
                span = f"from {outcomes[0]} to {outcomes[-1]} at n = {setting['n']}"
                raise OutcomeError(cell, f"{self.schema.outcome} runs {span}, so it cannot be {cell}")
        return {
            self.schema.results[0]: [by_outcome[self.parse(cell)] for cell in cells],
            "n": [whole_number(setting["n"], "n")] * len(cells),
        }


class GreenKind(_BlockKind):
    schema = GREEN

    @staticmethod
    def _by_outcome(n: int, setting: ParameterValues, evaluation: Evaluation) -> dict[int, Any]:
        return BlockCounting(n, setting["model"], **evaluation.keywords).green()


class SpectrumKind(_BlockKind):
    schema = SPECTRA

    @staticmethod
    def _by_outcome(n: int, setting: ParameterValues, evaluation: Evaluation) -> dict[int, Any]:
        model, theta, folded = setting["model"], setting["theta"], setting["folded"]
        if evaluation.in_floats:
            rate, lengths = float(theta / 2), _branch_lengths(n, model, folded, evaluation)
            if all(sys.float_info.min < rate * length < math.inf for length in lengths if length):
                return {copies: rate * length for copies, length in enumerate(lengths, 1)}
        blocks = BlockCounting(n, model, **evaluation.keywords)
        return dict(enumerate(blocks.expected_spectrum(theta=theta, folded=folded), 1))


@lru_cache(1 << 10)
def _branch_lengths(n: int, model: Model, folded: bool, evaluation: Evaluation) -> list[Any]:
    """They are kept, since the spectra at all values of θ are multiples of them."""
    return BlockCounting(n, model, **evaluation.keywords).branch_lengths(folded=folded)
