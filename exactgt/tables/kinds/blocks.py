"""Tables from the block-counting process: g(n,m) and expected frequency spectra."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from exactgt.coalescent import as_model
from exactgt.coalescent.blocks import BlockCounting
from exactgt.jobs import Workers
from exactgt.tables.building import Grid, Models, listed, model_grid, require_rows, sample_sizes, tabulate
from exactgt.tables.kinds.kind import (
    COALESCENT_UNITS,
    MUTATION_SCALE,
    TIME_SCALE,
    Columns,
    Kind,
    OutcomeError,
    Point,
    Precision,
    whole_number,
)
from exactgt.tables.reference import ReferenceTable


def green(
    size: int | Iterable[int],
    model: Models = None,
    *,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    checkpoint: str | Path | None = None,
    executor: Workers = None,
) -> ReferenceTable:
    """g(n,m), the mean time for which n = ``size`` sequences have m ancestors.

    >>> [(row["m"], row["mean_time"]) for row in green(3, arithmetic="rational")]
    [('2', '1/1'), ('3', '1/3')]
    """
    precision, sizes = Precision(arithmetic, digits, max_memory, max_time), sample_sizes(size)
    models = {"model": listed(model, "the model", as_model)}
    grid: Grid = {**models, "n": sizes, "convention": [COALESCENT_UNITS]}
    require_rows(sizes, grid, precision)
    return tabulate(Green, grid, Green.compute, {"size": sizes, **models}, precision, checkpoint, executor)


def spectra(
    size: int | Iterable[int],
    model: Models = None,
    *,
    theta: Any = None,
    rate: Any = None,
    folded: bool = False,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    checkpoint: str | Path | None = None,
    executor: Workers = None,
) -> ReferenceTable:
    """The mean number of sites with each number of copies of the derived allele, or folded the minor one.

    >>> [(row["copies"], row["mean_sites"]) for row in spectra(3, theta=1, arithmetic="rational")]
    [('1', '1/1'), ('2', '1/2')]
    """
    precision, sizes = Precision(arithmetic, digits, max_memory, max_time), sample_sizes(size)
    parameters = model_grid(model, theta, rate, precision)
    grid: Grid = {**parameters, "n": sizes, "folded": [bool(folded)], "convention": [COALESCENT_UNITS]}
    require_rows(sizes, grid, precision)
    options = {"size": sizes, **parameters, "folded": bool(folded)}
    return tabulate(Spectra, grid, Spectra.compute, options, precision, checkpoint, executor)


class _BlockKind(Kind):
    """A kind with one result for each whole number in a range."""

    @staticmethod
    @abstractmethod
    def _by_outcome(blocks: BlockCounting, point: Point) -> dict[int, Any]: ...

    @classmethod
    def compute(cls, point: Point, precision: Precision) -> Columns:
        blocks = BlockCounting(whole_number(point["n"], "n"), point["model"], **vars(precision))
        values = cls._by_outcome(blocks, point)
        return {cls.outcome: list(values), cls.results[0]: list(values.values())}

    def recompute(self, cells: Sequence[str], point: Point, precision: Precision) -> Columns:
        outcomes, values = self.compute(point, precision).values()
        by_outcome = dict(zip(outcomes, values, strict=True))
        for cell in cells:
            if self.parse(cell) not in by_outcome:
                span = f"from {outcomes[0]} to {outcomes[-1]} at n = {point['n']}"
                raise OutcomeError(cell, f"{self.outcome} runs {span}, so it cannot be {cell}")
        return {
            self.results[0]: [by_outcome[self.parse(cell)] for cell in cells],
            "n": [whole_number(point["n"], "n")] * len(cells),
        }


class Green(_BlockKind):
    name = "green"
    definition = f"g(n,m), the mean time for which n sequences have m ancestors. {TIME_SCALE}"
    columns = ("n", "m", "model", "mean_time", "convention")
    outcome, results = "m", ("mean_time",)
    parameters: ClassVar = {"model": "kingman", "n": None, "convention": COALESCENT_UNITS}

    @staticmethod
    def _by_outcome(blocks: BlockCounting, point: Point) -> dict[int, Any]:
        return blocks.green()


class Spectra(_BlockKind):
    name = "spectra"
    definition = (
        "The mean number of sites with this many copies of the derived allele, or if folded of the minor "
        f"allele, under infinite sites. {MUTATION_SCALE}"
    )
    columns = ("n", "copies", "model", "theta", "mean_sites", "folded", "convention")
    outcome, results = "copies", ("mean_sites",)
    parameters: ClassVar = {
        "model": "kingman",
        "theta": None,
        "n": None,
        "folded": "false",
        "convention": COALESCENT_UNITS,
    }

    @staticmethod
    def _by_outcome(blocks: BlockCounting, point: Point) -> dict[int, Any]:
        return dict(enumerate(blocks.expected_spectrum(theta=point["theta"], folded=point["folded"]), 1))
