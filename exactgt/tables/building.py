"""From lists of parameters to a table: one task for each combination, run as a job that can resume."""

import itertools
import math
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from exactgt.arithmetic import is_symbolic, mutation_rate
from exactgt.coalescent import Coalescent, as_model
from exactgt.coalescent.evaluation import Evaluation
from exactgt.errors import InputError, TooLargeError
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.jobs import Job, Workers
from exactgt.runtime.choices import checked_count
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import format_count
from exactgt.tables.kinds.kind import Columns, Kind, Point, Precision, cell_text, decimal_text
from exactgt.tables.reference import FORMAT_VERSION, ReferenceTable

Models = Coalescent | str | Iterable[Coalescent | str] | None
Grid = Mapping[str, Sequence[Any]]
"""The values of each parameter. Rows take every combination, and the last parameter varies fastest."""

MAX_COMBINATIONS = 100_000
_BYTES_A_ROW = 400
_SECONDS_A_ROW = 4e-6


def listed(given: Any, name: str, convert: Callable[[Any], Any]) -> list[Any]:
    """One value or many as a list, without repeats."""
    many = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(itertools.islice(given, MAX_COMBINATIONS + 1)) if many else [given]
    if not values:
        raise InputError(f"the list for {name} is empty")
    _require_few(len(values))
    return list(dict.fromkeys(map(convert, values)))


def sample_sizes(size: int | Iterable[int]) -> list[int]:
    return sorted(
        listed(size, "the sample size", lambda n: checked_count(n, "the sample size", 2, MAX_SAMPLE_SIZE))
    )


def model_grid(model: Models, theta: Any, rate: Any, precision: Precision) -> dict[str, list[Any]]:
    """The models and the values of θ."""
    symbolic, name, given = precision.arithmetic == "symbolic", "theta", theta
    if rate is not None:
        name, given = "rate", rate

    def as_theta(value: Any) -> Any:
        return 2 * mutation_rate(**{"theta": theta, name: value}, symbolic=symbolic)

    return {"model": listed(model, "the model", as_model), "theta": listed(given, name, as_theta)}


def combinations(grid: Grid) -> list[Point]:
    _require_few(math.prod(map(len, grid.values())))
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def require_rows(rows_by_size: Iterable[float], grid: Grid, precision: Precision) -> None:
    """Refuse a table with too many rows to hold, given those for one combination at each sample size."""
    repeats = math.prod(len(values) for name, values in grid.items() if name != "n")
    limits, rows, checked = precision.limits, 0.0, 0.0
    for more in itertools.chain(rows_by_size, [0]):
        rows += more * repeats
        if rows > 2 * checked or not more:
            cost, checked = Cost("rows", rows, rows * _BYTES_A_ROW, rows * _SECONDS_A_ROW), rows
            if excess := limits.excess(cost):
                raise TooLargeError(
                    f"too large for a table: its first {format_count(rows)} rows need {excess}. "
                    "List fewer sequences or fewer parameters."
                )


def tabulate(
    kind: type[Kind],
    grid: Grid,
    compute: Callable[[Point, Precision], Columns],
    options: Mapping[str, Any],
    precision: Precision,
    checkpoint: str | Path | None,
    executor: Workers,
    common: Callable[[], Columns] = dict,
) -> ReferenceTable:
    """``compute`` gives the columns for one combination, apart from any that are ``common`` to all.

    ``options`` are those of the command that makes the same table.
    """
    points = {" ".join(map(cell_text, point.values())): point for point in combinations(grid)}
    command = _command(kind, options, precision)
    if not _can_be_typed(grid):
        if checkpoint is not None or len(points) < len(combinations(grid)):
            raise InputError(
                "functions and irrational numbers have no exact name, so they take no checkpoint, "
                "and a table takes one model made from a function"
            )
        command = ""
    # The largest samples come last in a table. They run first, so that a refusal comes at once.
    tasks = {key: partial(_cells, kind, compute, points[key], precision) for key in reversed(points)}
    with Job("table", {"command": command}, checkpoint=checkpoint, executor=executor) as job:
        shared = common()
        computed = job.run(tasks, "Computing the table")

    columns = list(kind.columns)
    if precision.arithmetic == "rational":
        columns.insert(columns.index(kind.results[0]) + 1, "decimal")
    rows: list[tuple[str, ...]] = []
    for key, point in points.items():
        parameters = {name: itertools.repeat(cell_text(value)) for name, value in point.items()}
        cells = {**parameters, **shared, **computed.pop(key)}
        rows += zip(*(cells[name] for name in columns), strict=False)
    about = {
        "format_version": str(FORMAT_VERSION),
        "kind": kind.name,
        "arithmetic": precision.arithmetic,
        "digits": str(Evaluation("mp", precision.digits).shown_digits)
        if precision.arithmetic == "mp"
        else "",
        "definition": kind.definition,
        "command": command,
    }
    return ReferenceTable(tuple(columns), rows, {name: text for name, text in about.items() if text})


def _cells(
    kind: type[Kind], compute: Callable[[Point, Precision], Columns], point: Point, precision: Precision
) -> dict[str, list[str]]:
    columns = compute(point, precision)
    cells = {
        name: list(map(precision.text if name in kind.results else cell_text, values))
        for name, values in columns.items()
    }
    if precision.arithmetic == "rational":
        cells["decimal"] = list(map(decimal_text, columns[kind.results[0]]))
    return cells


def _require_few(count: int) -> None:
    if count > MAX_COMBINATIONS:
        raise TooLargeError(f"a table takes at most {MAX_COMBINATIONS:,} combinations of parameters")


def _can_be_typed(grid: Grid) -> bool:
    """Whether a command can give these parameters."""
    try:
        for model in grid.get("model", ()):
            as_model(str(model))
    except InputError:
        return False
    thetas = grid.get("theta", ())
    return all(isinstance(theta, Fraction) for theta in thetas) or list(map(str, thetas)) == ["theta"]


def _command(kind: type[Kind], options: Mapping[str, Any], precision: Precision) -> str:
    words = ["exactgt", "table", kind.name]
    for name, value in {**options, "arithmetic": precision.arithmetic, "digits": precision.digits}.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif name in ("model", "species_tree"):
            words += [word for each in value for word in (flag, str(each))]
        elif isinstance(value, list):
            words += [] if is_symbolic(value[0]) else [flag, _list_text(value)]
        elif value is not None and value is not False:
            words += [flag, str(value)]
    return shlex.join(words)


def _list_text(values: list[Any]) -> str:
    if (
        len(values) > 2
        and isinstance(values[0], int)
        and values == [values[0] + i for i in range(len(values))]
    ):
        return f"{values[0]}:{values[-1]}"
    return ",".join(map(cell_text, values))
