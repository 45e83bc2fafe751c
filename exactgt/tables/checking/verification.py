"""Recomputing a table, ours or a user's."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from exactgt.arithmetic import is_symbolic
from exactgt.coalescent import Coalescent, as_model
from exactgt.errors import InputError
from exactgt.glass.trees.species import exact_number
from exactgt.runtime.progress import progress
from exactgt.tables.checking.comparison import Rounding, is_fraction, with_decimal_point
from exactgt.tables.checking.entries import Entries, Group
from exactgt.tables.kinds.alleles import matrix_text
from exactgt.tables.kinds.kind import (
    FLOAT_DIGITS,
    Columns,
    OutcomeError,
    Point,
    Precision,
    cell_text,
    decimal_text,
)
from exactgt.tables.kinds.species import Glass, exact_newick
from exactgt.tables.reference import ReferenceTable, read

_GUARD_DIGITS = 8
_FIXED_STEPS = 5  # Roundings in a float result, beyond one for each sequence.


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
class Verification:
    source: str
    kind: str
    rows: int
    values: int
    """How many results were compared."""
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.differences

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


def verify(
    table: ReferenceTable | str | Path,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    rooted: bool | None = None,
    convention: str | None = None,
    matrix: Any = None,
    folded: bool | None = None,
    species_tree: Any = None,
    tolerance: Any = 0,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Verification:
    """Recompute a table, and list the cells that differ.

    Fractions and formulas must be equal, and decimals right to their last digit, unless a relative
    ``tolerance`` allows more. The model and the other parameters stand in for columns that the table lacks.

    >>> mine = ReferenceTable(("tree", "theta=1", "theta=2"), [("2 : 0", "0.500", "0.334")])
    >>> [(wrong.column, wrong.computed) for wrong in verify(mine).differences]
    [('theta=2', '0.333333333333')]
    """
    given = {
        "model": model,
        "theta": theta,
        "rate": rate,
        "rooted": rooted,
        "convention": convention,
        "matrix": None if matrix is None else matrix_text(matrix),
        "folded": folded,
        "species_tree": None if species_tree is None else exact_newick(species_tree),
    }
    if theta is not None and rate is not None:
        raise InputError("give theta or rate (theta = 2 rate), not both")
    entries = Entries(
        table if isinstance(table, ReferenceTable) else read(table),
        {name: cell_text(value) for name, value in given.items() if value is not None},
    )
    check = _Check(
        entries, exact_number(tolerance, "the tolerance"), Precision("float", None, max_memory, max_time)
    )
    groups, differences = list(entries.groups()), list[Difference]()
    if not groups:
        raise entries.error("the table has no values")
    with progress("Recomputing the table", len(groups)) as advance:
        for group in groups:
            differences += check.differences(group)
            advance(1)
    values = sum(
        len(group.rows) for group in groups for name in group.columns.values() if name in entries.kind.results
    )
    return Verification(
        entries.table.source,
        entries.kind.name,
        len(entries.table),
        values,
        tuple(sorted(differences, key=lambda difference: difference.row)),
        (*entries.notes, *check.notes()),
    )


class _Check:
    def __init__(self, entries: Entries, tolerance: Fraction, floats: Precision) -> None:
        self._entries, self._table, self._kind = entries, entries.table, entries.kind
        self._tolerance, self._floats = tolerance, floats
        self._roundings: dict[int, Rounding] = {}

    def differences(self, group: Group) -> Iterator[Difference]:
        cells = {
            place: [with_decimal_point(self._table.rows[row][place]) for row in group.rows]
            for place in group.columns
        }
        precision, computed = self._recomputed(group, cells)
        steps = _FIXED_STEPS + max(computed.get("n", [_FIXED_STEPS]))
        float_steps = steps if precision.arithmetic == "float" else None
        for place, name in group.columns.items():
            title, rounding = self._table.columns[place], self._rounding(place)
            spell = precision.text if name in self._kind.results else str
            if precision.arithmetic == "rational" and title == "decimal":
                spell = decimal_text
            for row, outcome, cell, value in zip(
                group.rows, group.outcomes, cells[place], computed[name], strict=True
            ):
                try:
                    agrees = cell == (text := spell(value)) or rounding.agrees(cell, value, float_steps)
                except InputError as error:
                    raise self._entries.error(str(error), row) from None
                if not agrees:
                    line = self._table.lines[row] if self._table.lines else None
                    yield Difference(row + 1, line, title, outcome, group.settings, cell, text)

    def notes(self) -> list[str]:
        return [
            f"Compared {FLOAT_DIGITS} digits of {self._table.columns[place]!r}, which may hold doubles."
            for place, rounding in self._roundings.items()
            if rounding.has_cut_digits
        ]

    def _recomputed(self, group: Group, cells: dict[int, list[str]]) -> tuple[Precision, Columns]:
        try:
            point = self._entries.point(group.settings)
            results = {
                place: cells[place] for place, name in group.columns.items() if name in self._kind.results
            }
            precision = self._precision(point, results)
            return precision, self._kind.recompute(group.outcomes, point, precision)
        except InputError as error:
            place = group.outcomes.index(error.cell) if isinstance(error, OutcomeError) else 0
            raise self._entries.error(str(error), group.rows[place]) from None

    def _precision(self, point: Point, results: dict[int, list[str]]) -> Precision:
        """The cheapest arithmetic that decides every cell."""
        if any(map(is_symbolic, (point.get("theta"), *as_model(point.get("model")).parameters))):
            return replace(self._floats, arithmetic="symbolic")
        fractions = any(is_fraction(cell) for cells in results.values() for cell in cells)
        if fractions and not isinstance(self._kind, Glass):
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
