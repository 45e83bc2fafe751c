"""Recomputing a table, ours or a user's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Unpack

from exactgt.arithmetic import as_parameter, is_symbolic
from exactgt.arithmetic.values import FLOAT_DIGITS
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError, listing
from exactgt.report import Columns, Report, Result
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.progress import progress
from exactgt.tables.cells import INTEGRATED_DIGITS, cell_text, decimal_text, float_digits, with_decimal_point
from exactgt.tables.checking.comparison import Rounding, is_fraction
from exactgt.tables.checking.entries import Entries, RowGroup
from exactgt.tables.kinds.alleles import matrix_text
from exactgt.tables.kinds.kind import OutcomeError, ValuesByColumn, model_of, result_speller
from exactgt.tables.kinds.species import exact_newick
from exactgt.tables.reference import ReferenceTable, read
from exactgt.tables.schemas import DECIMAL, SCHEMAS

_LONGEST_SHOWN_CELL = 60
_GUARD_DIGITS = 8  # With these beyond a cell's own digits, our rounding cannot decide the comparison.
_FIXED_STEPS = 5  # A float result has this many roundings, and one more for each sequence.


@dataclass(frozen=True)
class Difference:
    row: int
    """Counted from 1, below the header."""
    line: int | None
    column: str
    outcome: str
    parameters: dict[str, str]
    given: str
    computed: str


@dataclass(frozen=True)
class Verification(Result):
    source: str
    kind: str
    rows: int
    values: int
    """How many results were compared."""
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]
    unchecked: tuple[str, ...] = ()
    """The titles of columns that seem to hold results, but were not understood."""

    @property
    def ok(self) -> bool:
        return not self.differences and not self.unchecked

    def report(self) -> Report:
        differing = len({wrong.row for wrong in self.differences})
        verdict = (
            f"{differing:,} of {self.rows:,} rows differ" if differing else f"all {self.rows:,} rows agree"
        )
        verdict += f" ({self.values:,} values of {self.kind})."
        if self.unchecked:
            verdict = (
                f"not verified, since it has numbers under titles that are not understood: "
                f"{listing(list(map(repr, self.unchecked)))}. Use a title such as probability or theta=0.5, "
                f"or pass over a column with --ignore TITLE. In the other columns, {verdict}"
            )
        record = {
            "ok": self.ok,
            **vars(self),
            "differences": list(map(asdict, self.differences)),
            "unchecked": list(self.unchecked),
        }
        return Report(self.notes, record, [self._listed_differences(), f"{self.source}: {verdict}"])

    def _listed_differences(self) -> Columns | None:
        if not self.differences:
            return None
        schema = SCHEMAS[self.kind]
        name = "" if schema.measures else f"{schema.outcome}="  # A tree or a partition shows what it is.
        rows = [
            (
                wrong.line or wrong.row,
                ", ".join([name + _shortened(wrong.outcome), *map("=".join, wrong.parameters.items())]),
                wrong.column,
                _shortened(wrong.given),
                _shortened(wrong.computed),
            )
            for wrong in self.differences
        ]
        return Columns(
            ("line" if self.differences[0].line else "row", "entry", "column", "given", "computed"), rows
        )


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _LONGEST_SHOWN_CELL else f"{cell[: _LONGEST_SHOWN_CELL - 13]}...{cell[-10:]}"


@obeys_max_time
def verify(
    table: ReferenceTable | str | Path,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    rooted: bool | None = None,
    convention: str | None = None,
    matrix: Any = None,
    folded: bool | None = None,
    species_tree: Any = None,
    tolerance: Any = 0,
    ignore: str | Iterable[str] = (),
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Verification:
    """Recompute a table, and list the cells that differ.

    Fractions and formulas must be equal, and decimals right to their last digit, unless a relative
    ``tolerance`` allows more. The model and the other parameters stand in for columns that the table lacks.
    A column of numbers whose title is unknown keeps the result from being ``ok``, unless ``ignore`` names it.

    >>> mine = ReferenceTable(("tree", "theta=1", "theta=2"), [("2 : 0", "0.500", "0.334")])
    >>> [(wrong.column, wrong.computed) for wrong in verify(mine).differences]
    [('theta=2', '0.333333333333')]
    """
    stated = Model.template(model, theta=theta, rate=rate, **sizes)
    given: dict[str, Any] = {
        "model": None if model is None else stated,
        "theta": stated.theta,
        "rooted": rooted,
        "convention": convention,
        "matrix": None if matrix is None else matrix_text(matrix),
        "folded": folded,
        "species_tree": None if species_tree is None else exact_newick(species_tree),
    }
    if model is None and not stated.sizes.is_constant:  # The table may still name the measure.
        name, _, history = str(stated.sizes).partition(":")
        given[name] = history
    entries = Entries(
        table if isinstance(table, ReferenceTable) else read(table),
        {name: cell_text(value) for name, value in given.items() if value is not None},
        [ignore] if isinstance(ignore, str) else list(ignore),
    )
    in_floats = Evaluation.of(max_memory=max_memory, max_time=max_time)
    allowed = as_parameter(tolerance, "the tolerance")
    if not isinstance(allowed, Fraction) or allowed < 0:
        raise InputError(
            f"the tolerance must be a decimal or a fraction, and not negative, but is {tolerance}"
        )
    check = _TableCheck(entries, allowed, in_floats)
    groups, differences = list(entries.groups()), list[Difference]()
    if not groups:
        raise entries.error("the table has no values")
    with progress("Recomputing the table", len(groups)) as advance:
        for group in groups:
            differences += check.differences(group)
            advance(1)
    values = sum(
        len(group.rows)
        for group in groups
        for name in group.columns.values()
        if name in entries.schema.results
    )
    return Verification(
        entries.table.source,
        entries.schema.name,
        len(entries.table.rows),
        values,
        tuple(sorted(differences, key=lambda difference: difference.row)),
        (*entries.notes, *check.notes()),
        tuple(entries.unchecked),
    )


class _TableCheck:
    def __init__(self, entries: Entries, tolerance: Fraction, floats: Evaluation) -> None:
        self._entries, self._table, self._results = entries, entries.table, entries.schema.results
        self._tolerance, self._floats = tolerance, floats
        self._roundings: dict[int, Rounding] = {}
        self._has_integrals = False

    def differences(self, group: RowGroup) -> Iterator[Difference]:
        cells = {
            place: [with_decimal_point(self._table.rows[row][place]) for row in group.rows]
            for place in group.columns
        }
        model, evaluation, computed = self._recomputed(group, cells)
        steps = _FIXED_STEPS + max(computed.get("n", [_FIXED_STEPS]))
        float_steps = steps if evaluation.in_floats else None
        is_integral = evaluation.in_floats and float_digits(model) < FLOAT_DIGITS
        self._has_integrals |= is_integral
        error_of_integral = is_integral * 10.0**-INTEGRATED_DIGITS
        for place, name in group.columns.items():
            title, rounding = self._table.columns[place], self._rounding(place)
            spell = result_speller(model, evaluation) if name in self._results else str
            if evaluation.arithmetic == "rational" and title == DECIMAL:
                spell = decimal_text
            for row, outcome, cell, value in zip(
                group.rows, group.outcomes, cells[place], computed[name], strict=True
            ):
                try:
                    agrees = cell == (text := spell(value)) or rounding.agrees(
                        cell, value, float_steps, error_of_integral
                    )
                except InputError as error:
                    raise self._entries.error(str(error), row) from None
                if not agrees:
                    line = self._table.lines[row] if self._table.lines else None
                    yield Difference(row + 1, line, title, outcome, group.cells, cell, text)

    def notes(self) -> list[str]:
        integrals = f"Under a changing size, allowed a relative error of 1e-{INTEGRATED_DIGITS} as well."
        return [integrals] * self._has_integrals + [
            f"Compared {FLOAT_DIGITS} digits of {self._table.columns[place]!r}, which may hold doubles."
            for place, rounding in self._roundings.items()
            if rounding.has_cut_digits
        ]

    def _recomputed(
        self, group: RowGroup, cells: dict[int, list[str]]
    ) -> tuple[Model | None, Evaluation, ValuesByColumn]:
        try:
            setting = self._entries.setting(group.cells)
            results = {place: cells[place] for place, name in group.columns.items() if name in self._results}
            evaluation = self._evaluation(model := model_of(setting), results)
            return model, evaluation, self._entries.kind.recompute(group.outcomes, setting, evaluation)
        except InputError as error:
            place = group.outcomes.index(error.cell) if isinstance(error, OutcomeError) else 0
            raise self._entries.error(str(error), group.rows[place]) from None

    def _evaluation(self, model: Model | None, results: dict[int, list[str]]) -> Evaluation:
        """The cheapest arithmetic that decides every cell."""
        if model and any(map(is_symbolic, model.parameters)):
            return replace(self._floats, arithmetic="symbolic")
        # The results of GLASS and of a changing size are not fractions.
        is_rational = model is not None and model.sizes.is_constant
        if is_rational and any(is_fraction(cell) for cells in results.values() for cell in cells):
            return replace(self._floats, arithmetic="rational")
        digits = max(self._rounding(place).most_digits(cells) for place, cells in results.items())
        if digits > FLOAT_DIGITS:
            return replace(self._floats, arithmetic="mp", digits=digits + _GUARD_DIGITS)
        return self._floats

    def _rounding(self, place: int) -> Rounding:
        if place not in self._roundings:
            digits = re.match("[0-9]{1,9}", self._table.about.get("digits", ""))
            self._roundings[place] = Rounding(
                lambda: (with_decimal_point(row[place]) for row in self._table.rows),
                int(digits[0]) if digits else None,
                self._tolerance,
            )
        return self._roundings[place]
