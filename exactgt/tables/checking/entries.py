"""A table of any layout, sorted into groups of values that share their parameters."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from exactgt.arithmetic import as_parameter, symbol
from exactgt.errors import InputError
from exactgt.formats.trees.files import is_newick_text
from exactgt.genetree.conventions import checked_convention
from exactgt.runtime.choices import choose
from exactgt.tables.checking.comparison import with_decimal_point
from exactgt.tables.kinds.alleles import FiniteAlleles, Partitions
from exactgt.tables.kinds.kind import COALESCENT_UNITS, Kind, Point, refuse_date
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.titles import KINDS, VALUE, meaning

# Columns that give a parameter in another form.
_FAMILIES = {"alpha": "beta", "psi": "dirac"}
_STANDS_FOR = {"rate": "theta", **dict.fromkeys(_FAMILIES, "model")}
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}


class Group(NamedTuple):
    settings: dict[str, str]
    """The cells that give the parameters."""
    rows: list[int]
    outcomes: list[str]
    columns: dict[int, str]
    """The columns to check, each with the name of what it holds."""


class Entries:
    """``given`` has values for parameters that the table lacks."""

    def __init__(self, table: ReferenceTable, given: Mapping[str, str]) -> None:
        self.table, self._given = table, given
        self._titles = list(map(meaning, table.columns))
        names = {title.name for title in self._titles}
        in_table = names.union(*(title.fixed for title in self._titles))
        self.kind, self._outcome = self._recognised(in_table, "matrix" in in_table | set(given))

        supplied = {_STANDS_FOR.get(name, name) for name in in_table}
        for name in given:
            if (
                _STANDS_FOR.get(name, name) in supplied
                or _STANDS_FOR.get(name, name) not in self.kind.parameters
            ):
                raise self.error(f"{name} was given, but this table has its own, or takes none")
        lacking = self.kind.parameters.keys() - supplied - {_STANDS_FOR.get(name, name) for name in given}
        if needed := sorted(name for name in lacking if self.kind.parameters[name] is None):
            raise self.error(f"no column gives {needed[0]}; add one, or see the options of `table verify`")
        self.notes = [f"Assumed {name} = {self.kind.parameters[name]}." for name in sorted(lacking)]
        used = {VALUE, self._outcome, *self.kind.columns, *filter(self._is_parameter, names)}
        self.notes += [
            f"Did not check the column {text!r}."
            for text, title in zip(table.columns, self._titles, strict=True)
            if text and title.name not in used
        ]

    def error(self, cause: str, row: int | None = None) -> InputError:
        place = ""
        if row is not None:
            place = f", line {self.table.lines[row]}" if self.table.lines else f", row {row + 1}"
        return InputError(f"{self.table.source}{place}: {cause}")

    def groups(self) -> Iterator[Group]:
        """A column whose title fixes a parameter has groups of its own, and may have blank cells."""
        parameters = self._places(lambda name: self._is_parameter(name) or name == self._outcome)
        outcome = parameters.pop(self._outcome, None)
        by_cells = defaultdict(list)
        for row, cells in enumerate(self.table.rows):
            by_cells[tuple([cells[place] for place in parameters.values()])].append(row)
        for fixed, columns in self._result_columns().items():
            title = dict(fixed)
            wide = [place for place in columns if "=" in self.table.columns[place]]
            for key, all_rows in by_cells.items():
                rows = [
                    row for row in all_rows if not wide or any(self.table.rows[row][place] for place in wide)
                ]
                settings = {**self._given, **dict(zip(parameters, key, strict=True))}
                for name, cell in title.items():
                    if settings.setdefault(name, cell).lower() != cell.lower():
                        cause = f"{name} is {settings[name]} in this row, but {cell} by a column's title"
                        raise self.error(cause, all_rows[0])
                in_title = settings.pop(self._outcome, "")
                outcomes = [in_title if outcome is None else self.table.rows[row][outcome] for row in rows]
                if rows:
                    yield Group(settings, rows, outcomes, columns)

    def point(self, settings: Mapping[str, str]) -> Point:
        if blank := [name for name, cell in settings.items() if not cell and name not in _FAMILIES]:
            raise InputError(f"{blank[0]} is blank")
        for cell in settings.values():
            refuse_date(cell)
        point: dict[str, Any] = {**self.kind.parameters, **settings}
        if self.kind.parameters["convention"] == COALESCENT_UNITS:
            choose("convention", point["convention"], [COALESCENT_UNITS])
        else:
            point["convention"] = checked_convention(point["convention"])
        for name, family in _FAMILIES.items():
            if settings.get(name) and settings.get("model", family).lower() == family:
                point["model"] = f"{family}:{with_decimal_point(settings[name])}"
        thetas = {
            factor * (symbol(name) if cell == name else as_parameter(with_decimal_point(cell), name))
            for name, factor in (("theta", 1), ("rate", 2))
            if (cell := settings.get(name, "").lower())
        }
        if len(thetas) > 1:
            raise InputError("theta must be twice the rate")
        if thetas:
            point["theta"] = thetas.pop()
        for name in point.keys() & {"rooted", "folded"}:
            point[name] = _TRUTHS[choose(f"value of {name}", point[name], _TRUTHS)]
        if "species_tree" in point and not is_newick_text(point["species_tree"]):
            raise InputError(f"expected a species tree in Newick, not {point['species_tree']!r}")
        return point

    def _recognised(self, names: set[str], has_matrix: bool) -> tuple[Kind, str]:
        for kind in KINDS:
            if kind.outcome in names:
                return (Partitions if kind is FiniteAlleles and not has_matrix else kind)(), kind.outcome
        raise self.error(f"no column has any of the titles {', '.join(kind.outcome for kind in KINDS)}")

    def _is_parameter(self, name: str) -> bool:
        return _STANDS_FOR.get(name, name) in self.kind.parameters

    def _places(self, wanted: Callable[[str], bool]) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, (name, _) in enumerate(self._titles):
            if wanted(name) and places.setdefault(name, place) != place:
                raise self.error(f"two columns give {name}")
        return places

    def _result_columns(self) -> dict[tuple[tuple[str, str], ...], dict[int, str]]:
        """The columns of results, by the parameters in their titles. The first set has the measures too."""
        found: dict[tuple[tuple[str, str], ...], dict[int, str]] = defaultdict(dict)
        for place, (name, fixed) in enumerate(self._titles):
            if strange := [key for key in fixed if not self._is_parameter(key) and key != self._outcome]:
                raise self.error(f"a table of {self.kind.name} has no parameter {strange[0]}")
            if name == VALUE or name in self.kind.results:
                found[tuple(fixed.items())][place] = self.kind.results[0] if name == VALUE else name
        if not found:
            raise self.error(f"no column has the title {self.kind.results[0]}, or one such as theta=0.5")
        measures = self._places(lambda name: name in self.kind.measures)
        next(iter(found.values())).update({place: name for name, place in measures.items()})
        return found
