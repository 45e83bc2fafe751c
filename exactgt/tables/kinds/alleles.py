"""Tables of allelic partitions, and of counts of finitely many alleles."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import flint

from exactgt.errors import InputError
from exactgt.exact.alleles import MutationMatrix, allele_distribution, allele_likelihood
from exactgt.jobs import Workers
from exactgt.tables.building import Models, model_grid, require_rows, sample_sizes, tabulate
from exactgt.tables.kinds.kind import MUTATION_SCALE, Columns, Kind, Point, Precision, cell_text, whole_number
from exactgt.tables.reference import ReferenceTable

_ROWS_FOR_ONE_ALONE = 200  # One sample alone takes about as long as this many rows of a whole distribution.


def partitions(
    size: int | Iterable[int],
    model: Models = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    checkpoint: str | Path | None = None,
    executor: Workers = None,
) -> ReferenceTable:
    """The probability of every partition of ``size`` sequences into alleles, under infinite alleles.

    >>> [(row["partition"], row["probability"]) for row in partitions(2, theta=2, arithmetic="rational")]
    [('2', '1/3'), ('1 1', '2/3')]
    """
    precision = Precision(arithmetic, digits, max_memory, max_time)
    return _table(
        Partitions, size, model_grid(model, theta, rate, precision), precision, checkpoint, executor
    )


def finite_alleles(
    size: int | Iterable[int],
    model: Models = None,
    *,
    matrix: Any,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    checkpoint: str | Path | None = None,
    executor: Workers = None,
) -> ReferenceTable:
    """The probability of all counts of the alleles of a mutation ``matrix``, given as rows or as text.

    >>> table = finite_alleles(2, matrix="0 1 | 1 0", theta=1, arithmetic="rational")
    >>> [(row["counts"], row["probability"]) for row in table]
    [('2 0', '1/3'), ('1 1', '1/3'), ('0 2', '1/3')]
    """
    precision = Precision(arithmetic, digits, max_memory, max_time)
    grid = model_grid(model, theta, rate, precision) | {"matrix": [matrix_text(matrix)]}
    return _table(FiniteAlleles, size, grid, precision, checkpoint, executor)


def matrix_text(matrix: Any) -> str:
    return " | ".join(" ".join(map(cell_text, row)) for row in _as_matrix(matrix).rows)


def _as_matrix(matrix: Any) -> MutationMatrix:
    if isinstance(matrix, str):
        matrix = [row.replace(",", " ").split() for row in matrix.split("|")]
    return MutationMatrix.of(matrix)


def _table(
    kind: type["Partitions"],
    size: int | Iterable[int],
    parameters: dict[str, list[Any]],
    precision: Precision,
    checkpoint: str | Path | None,
    executor: Workers,
) -> ReferenceTable:
    sizes = sample_sizes(size)
    matrix = _as_matrix(parameters["matrix"][0]) if "matrix" in parameters else None
    grid = {**parameters, "n": sizes, "convention": ["unordered"]}
    require_rows((_sample_count(n, matrix) for n in sizes), grid, precision)
    return tabulate(kind, grid, kind.compute, {"size": sizes, **parameters}, precision, checkpoint, executor)


def _sample_count(n: int, matrix: MutationMatrix | None) -> float:
    if matrix is None:
        return float(flint.fmpz(n).partitions_p()) if n < 50_000 else math.inf
    return math.prod((n + i) / i for i in range(1, len(matrix.recurrent)))


def _keywords(point: Point, precision: Precision) -> dict[str, Any]:
    matrix = _as_matrix(point["matrix"]) if "matrix" in point else None
    return {"model": point["model"], "theta": point["theta"], "matrix": matrix, **vars(precision)}


class Partitions(Kind):
    name = "partitions"
    definition = (
        "The probability under infinite alleles that the alleles' counts are this partition, in any order "
        f"(unordered), as in Ewens' formula. {MUTATION_SCALE}"
    )
    columns: ClassVar[tuple[str, ...]] = (
        "partition",
        "n",
        "alleles",
        "model",
        "theta",
        "probability",
        "convention",
    )
    outcome, results, measures = "partition", ("probability",), ("n", "alleles")
    parameters: ClassVar = {"model": "kingman", "theta": None, "convention": "unordered"}

    @classmethod
    def compute(cls, point: Point, precision: Precision) -> Columns:
        distribution = allele_distribution(point["n"], **_keywords(point, precision))
        return {
            cls.outcome: list(distribution),
            "alleles": [len(counts) - counts.count(0) for counts in distribution],
            "probability": list(distribution.values()),
        }

    def _parse(self, cell: str) -> tuple[int, ...]:
        if not (words := re.findall(r"[^\s,;+|()\[\]{}]+", cell)):
            raise InputError(f"expected allele counts such as 3 2 1 1, not {cell!r}")
        return tuple(whole_number(word, "an allele's count") for word in words)

    def recompute(self, cells: Sequence[str], point: Point, precision: Precision) -> Columns:
        samples, keywords = list(map(self.parse, cells)), _keywords(point, precision)
        convention, matrix = point["convention"], keywords["matrix"]
        known: dict[tuple[int, ...], Any] = {}
        for n, rows in Counter(map(sum, samples)).items():
            if n and convention == "unordered" and _sample_count(n, matrix) <= rows * _ROWS_FOR_ONE_ALONE:
                known |= allele_distribution(n, **keywords)

        def probability(counts: tuple[int, ...]) -> Any:
            key = tuple(sorted(counts, reverse=True)) if matrix is None else counts
            return (
                known[key]
                if key in known
                else allele_likelihood(counts, convention=convention, **keywords).probability
            )

        return {
            "probability": list(map(probability, samples)),
            "n": list(map(sum, samples)),
            "alleles": [len(counts) - counts.count(0) for counts in samples],
        }


class FiniteAlleles(Partitions):
    name = "finite-alleles"
    definition = (
        "The stationary probability of these counts of the matrix's alleles, with the sequences not told "
        f"apart (unordered). A mutation turns allele i into j with chance matrix(i,j). {MUTATION_SCALE}"
    )
    columns = ("counts", "n", "alleles", "model", "theta", "probability", "matrix", "convention")
    outcome = "counts"
    parameters: ClassVar = {**Partitions.parameters, "matrix": None}
