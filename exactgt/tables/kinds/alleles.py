"""Tables of allelic partitions, and of counts of finitely many alleles."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.errors import InputError
from exactgt.exact.alleles import MutationMatrix, allele_distribution, allele_likelihood
from exactgt.exact.alleles.partitions import partition_count
from exactgt.runtime.deadline import obeys_max_time
from exactgt.tables.building import TableJob, TableKeywords, sample_sizes
from exactgt.tables.cells import cell_text, whole_number
from exactgt.tables.kinds.kind import Kind, ParameterValues, ValuesByColumn, model_of
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.schemas import FINITE_ALLELES, PARTITIONS

_ROWS_FOR_ONE_ALONE = 200  # One sample alone takes about as long as this many rows of a whole distribution.


@obeys_max_time
def partitions(
    size: int | Iterable[int],
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    **keywords: Unpack[TableKeywords],
) -> ReferenceTable:
    """The probability of every partition of ``size`` sequences into alleles, under infinite alleles.

    >>> [(row["partition"], row["probability"]) for row in partitions(2, theta=2, arithmetic="rational")]
    [('2', '1/3'), ('1 1', '2/3')]
    """
    job = TableJob(**keywords)
    return _table(PartitionKind, job, size, job.models_and_thetas(model, theta, rate))


@obeys_max_time
def finite_alleles(
    size: int | Iterable[int],
    model: Any = None,
    *,
    matrix: Any,
    theta: Any = None,
    rate: Any = None,
    **keywords: Unpack[TableKeywords],
) -> ReferenceTable:
    """The probability of all counts of the alleles of a mutation ``matrix``, given as rows or as text.

    >>> table = finite_alleles(2, matrix="0 1 | 1 0", theta=1, arithmetic="rational")
    >>> [(row["counts"], row["probability"]) for row in table]
    [('2 0', '1/3'), ('1 1', '1/3'), ('0 2', '1/3')]
    """
    job = TableJob(**keywords)
    parameters = job.models_and_thetas(model, theta, rate) | {"matrix": [matrix_text(matrix)]}
    return _table(FiniteAlleleKind, job, size, parameters)


def matrix_text(matrix: Any) -> str:
    return " | ".join(" ".join(map(cell_text, row)) for row in _as_matrix(matrix).rows)


def _as_matrix(matrix: Any) -> MutationMatrix:
    if isinstance(matrix, str):
        matrix = [row.replace(",", " ").split() for row in matrix.split("|")]
    return MutationMatrix.of(matrix)


def _table(
    kind: type["PartitionKind"], job: TableJob, size: int | Iterable[int], parameters: dict[str, list[Any]]
) -> ReferenceTable:
    sizes = sample_sizes(size)
    matrix = _as_matrix(parameters["matrix"][0]) if "matrix" in parameters else None
    lists = {**parameters, "n": sizes, "convention": ["unordered"]}
    job.require_rows((_sample_count(n, matrix) for n in sizes), lists)
    return job.run(kind.schema, lists, kind.compute, {"size": sizes, **parameters})


def _sample_count(n: int, matrix: MutationMatrix | None) -> float:
    if matrix is None:
        return partition_count(n)
    return math.prod((n + i) / i for i in range(1, len(matrix.recurrent)))


def _arguments(setting: ParameterValues, evaluation: Evaluation) -> dict[str, Any]:
    matrix = _as_matrix(setting["matrix"]) if "matrix" in setting else None
    return {"model": model_of(setting), "matrix": matrix, **evaluation.keywords}


class PartitionKind(Kind):
    schema = PARTITIONS

    @classmethod
    def compute(cls, setting: ParameterValues, evaluation: Evaluation) -> ValuesByColumn:
        distribution = allele_distribution(setting["n"], **_arguments(setting, evaluation))
        return {
            cls.schema.outcome: list(distribution),
            "alleles": [len(counts) - counts.count(0) for counts in distribution],
            "probability": list(distribution.values()),
        }

    def _parse(self, cell: str) -> tuple[int, ...]:
        if not (words := re.findall(r"[^\s,;+|()\[\]{}]+", cell)):
            raise InputError(f"expected allele counts such as 3 2 1 1, not {cell!r}")
        return tuple(whole_number(word, "an allele's count") for word in words)

    def recompute(
        self, cells: Sequence[str], setting: ParameterValues, evaluation: Evaluation
    ) -> ValuesByColumn:
        samples, arguments = list(map(self.parse, cells)), _arguments(setting, evaluation)
        convention, matrix = setting["convention"], arguments["matrix"]
        known: dict[tuple[int, ...], Any] = {}
        for n, rows in Counter(map(sum, samples)).items():
            if n and convention == "unordered" and _sample_count(n, matrix) <= rows * _ROWS_FOR_ONE_ALONE:
                known |= allele_distribution(n, **arguments)

        def probability(counts: tuple[int, ...]) -> Any:
            key = tuple(sorted(counts, reverse=True)) if matrix is None else counts
            return (
                known[key]
                if key in known
                else allele_likelihood(counts, convention=convention, **arguments).probability
            )

        return {
            "probability": list(map(probability, samples)),
            "n": list(map(sum, samples)),
            "alleles": [len(counts) - counts.count(0) for counts in samples],
        }


class FiniteAlleleKind(PartitionKind):
    schema = FINITE_ALLELES
