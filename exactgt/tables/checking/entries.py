"""A table of any layout, sorted into groups of values that share their parameters."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from exactgt.arithmetic import as_parameter, symbol
from exactgt.coalescent.model import Model
from exactgt.errors import InputError, listing
from exactgt.formats.trees.files import is_newick_text
from exactgt.genetree.conventions import checked_convention
from exactgt.runtime.choices import choose
from exactgt.tables.cells import refuse_date, with_decimal_point
from exactgt.tables.checking.comparison import may_be_result
from exactgt.tables.contents import TableContents
from exactgt.tables.kinds.alleles import FiniteAlleleKind, PartitionKind
from exactgt.tables.kinds.blocks import GreenKind, SpectrumKind
from exactgt.tables.kinds.genetrees import GenetreeKind
from exactgt.tables.kinds.kind import Kind, ParameterValues
from exactgt.tables.kinds.species import GlassKind
from exactgt.tables.schemas import COALESCENT_UNITS, NAME
from exactgt.tables.titles import VALUE, meaning

_KINDS: tuple[type[Kind], ...] = (
    GenetreeKind,
    PartitionKind,
    FiniteAlleleKind,
    GlassKind,
    SpectrumKind,
    GreenKind,
)
_FAMILIES = {"alpha": "beta", "psi": "dirac"}
_SIZE_HISTORIES = ("growth", "epochs")
# These columns give a parameter, or a part of it, in another form.
_STANDS_FOR = {"rate": "theta", **dict.fromkeys([*_FAMILIES, *_SIZE_HISTORIES], "model")}
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}


class RowGroup(NamedTuple):
    cells: dict[str, str]
    """The cells that give the parameters."""
    rows: list[int]
    outcomes: list[str]
    columns: dict[int, str]
    """The columns to check, each with the name of what it holds."""


class Entries:
    """``given`` has values for parameters that the table lacks. ``ignored`` titles columns to pass over."""

    def __init__(self, table: TableContents, given: Mapping[str, str], ignored: Collection[str]) -> None:
        self.table = table
        if absent := [title for title in ignored if title not in table.columns]:
            raise self.error(
                f"no column has the title {absent[0]!r}; the titles are {listing(table.columns)}"
            )
        self._titles = [meaning("" if title in ignored else title) for title in table.columns]
        in_table = {name for title in self._titles for name in (title.name, *title.fixed)}
        self.kind, self._outcome = self._recognised(in_table, "matrix" in in_table | set(given))
        self.schema = self.kind.schema
        self._given = {name: cell for name, cell in given.items() if not self._repeats(name, cell)}
        for name in self._given:
            if not self._is_parameter(name):
                raise self.error(f"{name} was given, but a table of {self.schema.name} takes none")
            if name in in_table or _parameters([name]) & _parameters(in_table):
                raise self.error(f"{name} was given, but this table has its own; leave the option out")
        lacking = self.schema.parameters.keys() - _parameters([*in_table, *given])
        if needed := sorted(name for name in lacking if self.schema.parameters[name] is None):
            way = "a line such as '# n: 10'" if needed[0] == "n" else f"--{needed[0].replace('_', '-')}"
            raise self.error(f"no column gives {needed[0]}; add one, or give {way}")
        self.notes = [f"Assumed {name} = {self.schema.parameters[name]}." for name in sorted(lacking)]
        self.unchecked: list[str] = []
        """The titles of the columns that were not understood, although they seem to hold results."""
        self._note_unused_columns(ignored)

    def _note_unused_columns(self, ignored: Collection[str]) -> None:
        table, names = self.table, [title.name for title in self._titles]
        used = {VALUE, NAME, self._outcome, *self.schema.columns, *filter(self._is_parameter, names)}
        for place, (text, title) in enumerate(zip(table.columns, self._titles, strict=True)):
            if title.name in used:
                continue
            if text not in ignored and any(
                may_be_result(with_decimal_point(row[place])) for row in table.rows
            ):
                self.unchecked.append(text)
            if text:
                self.notes.append(f"Did not check the column {text!r}.")

    def error(self, cause: str, row: int | None = None) -> InputError:
        place = ""
        if row is not None:
            place = f", line {self.table.lines[row]}" if self.table.lines else f", row {row + 1}"
        return InputError(f"{self.table.source}{place}: {cause}")

    def groups(self) -> Iterator[RowGroup]:
        """A column whose title fixes a parameter has groups of its own, and may have blank cells."""
        parameters = self._places(lambda name: self._is_parameter(name) or name == self._outcome)
        outcome = parameters.pop(self._outcome, None)
        by_cells = defaultdict(list)
        for row, values in enumerate(self.table.rows):
            by_cells[tuple([values[place] for place in parameters.values()])].append(row)
        for fixed, columns in self._result_columns().items():
            title = dict(fixed)
            wide = [place for place in columns if self._titles[place].is_wide]
            for key, all_rows in by_cells.items():
                rows = [
                    row for row in all_rows if not wide or any(self.table.rows[row][place] for place in wide)
                ]
                cells = {**self._given, **dict(zip(parameters, key, strict=True))}
                for name, cell in title.items():
                    if cells.setdefault(name, cell).lower() != cell.lower():
                        cause = f"{name} is {cells[name]} in this row, but {cell} by a column's title"
                        raise self.error(cause, all_rows[0])
                in_title = cells.pop(self._outcome, "")
                outcomes = [in_title if outcome is None else self.table.rows[row][outcome] for row in rows]
                if rows:
                    yield RowGroup(cells, rows, outcomes, columns)

    def setting(self, cells: Mapping[str, str]) -> ParameterValues:
        """The parameters that these cells give."""
        if blank := [
            name for name, cell in cells.items() if not cell and name not in (*_FAMILIES, *_SIZE_HISTORIES)
        ]:
            raise InputError(f"{blank[0]} is blank")
        for cell in cells.values():
            refuse_date(cell)
        setting: dict[str, Any] = {**self.schema.parameters, **cells}
        if self.schema.parameters["convention"] == COALESCENT_UNITS:
            choose("convention", setting["convention"], [COALESCENT_UNITS])
        else:
            setting["convention"] = checked_convention(setting["convention"])
        if "model" in setting:
            setting["model"] = _model(cells)
        thetas = {
            factor * (symbol(name) if cell == name else as_parameter(with_decimal_point(cell), name))
            for name, factor in (("theta", 1), ("rate", 2))
            if (cell := cells.get(name, "").lower())
        }
        if len(thetas) > 1:
            raise InputError("theta must be twice the rate")
        if thetas:
            setting["theta"] = thetas.pop()
        for name in setting.keys() & {"rooted", "folded"}:
            setting[name] = _TRUTHS[choose(f"value of {name}", setting[name], _TRUTHS)]
        if "species_tree" in setting and not is_newick_text(setting["species_tree"]):
            raise InputError(f"expected a species tree in Newick, not {setting['species_tree']!r}")
        return setting

    def _recognised(self, names: set[str], has_matrix: bool) -> tuple[Kind, str]:
        """The kind, and the column of its outcomes. Counts without a matrix are a partition."""
        for kind in _KINDS:
            if (outcome := kind.schema.outcome) in names:
                return PartitionKind() if kind is FiniteAlleleKind and not has_matrix else kind(), outcome
        raise self.error(
            f"no column has any of the titles {listing([kind.schema.outcome for kind in _KINDS])}"
        )

    def _repeats(self, name: str, cell: str) -> bool:
        """Whether a column has just this value already."""
        places = [place for place, title in enumerate(self._titles) if title.name == name]
        return bool(places) and all(row[places[0]].lower() == cell.lower() for row in self.table.rows)

    def _is_parameter(self, name: str) -> bool:
        return _STANDS_FOR.get(name, name) in self.schema.parameters

    def _places(self, wanted: Callable[[str], bool]) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, (name, *_) in enumerate(self._titles):
            if wanted(name) and places.setdefault(name, place) != place:
                raise self.error(f"two columns give {name}")
        return places

    def _result_columns(self) -> dict[tuple[tuple[str, str], ...], dict[int, str]]:
        """The columns of results, by the parameters in their titles. The first set has the measures too."""
        found: dict[tuple[tuple[str, str], ...], dict[int, str]] = defaultdict(dict)
        for place, (name, fixed, _) in enumerate(self._titles):
            if strange := [key for key in fixed if not self._is_parameter(key) and key != self._outcome]:
                raise self.error(f"a table of {self.schema.name} has no parameter {strange[0]}")
            if name == VALUE or name in self.schema.results:
                found[tuple(fixed.items())][place] = self.schema.results[0] if name == VALUE else name
        if not found:
            raise self.error(f"no column has the title {self.schema.results[0]}, or one such as theta=0.5")
        measures = self._places(lambda name: name in self.schema.measures)
        next(iter(found.values())).update({place: name for name, place in measures.items()})
        return found


def _parameters(names: Iterable[str]) -> set[str]:
    """The parameters that these columns give. A size history leaves the measure still to be given."""
    return {_STANDS_FOR.get(name, name) for name in names if name not in _SIZE_HISTORIES}


def _model(cells: Mapping[str, str]) -> Model:
    """The model in its own cell, with the size history and any free parameter filled in from others."""
    values = {name: with_decimal_point(cells[name]) for name in _FAMILIES if cells.get(name)}
    sizes: Any = {name: with_decimal_point(cells[name]) for name in _SIZE_HISTORIES if cells.get(name)}
    model = Model.template(cells.get("model") or next(map(_FAMILIES.get, values), None), **sizes)
    return model.replace(**{name: value for name, value in values.items() if name in model.free})
