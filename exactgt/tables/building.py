"""From lists of parameters to a table: one task for each combination, run as a job that can resume."""

import itertools
import math
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from exactgt.arithmetic import is_symbolic
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError, TooLargeError
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.jobs import Job, Workers
from exactgt.runtime.choices import checked_count
from exactgt.runtime.costs import Cost, Work
from exactgt.tables.cells import cell_text, decimal_text
from exactgt.tables.kinds.kind import ParameterValues, ValuesByColumn, model_of, result_speller
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.schemas import DECIMAL, FORMAT_VERSION, NAME, Schema

ParameterLists = Mapping[str, Sequence[Any]]
"""The values of each parameter. Rows take every combination, and the last parameter varies fastest."""
Compute = Callable[[ParameterValues, Evaluation], ValuesByColumn]

MAX_COMBINATIONS = 100_000
# A row is a tuple of about eight short strings.
_BYTES_A_ROW = 400
# The name of a built-in model fixes its rates, so a few of them are enough to tell it from an impostor.
_SIZE_FOR_NAMED_RATES = 20


class JobKeywords(TypedDict, total=False):
    """The keywords of every table."""

    arithmetic: str
    digits: int | None
    max_memory: float | str | None
    max_time: float | str | None
    checkpoint: str | Path | None
    executor: Workers


class TableKeywords(JobKeywords, SizeOptions, total=False):
    """The keywords of every table of a coalescent. ``growth`` may be a list."""


class TableJob:
    """The making of one table, with the keywords that all kinds share."""

    def __init__(
        self,
        *,
        arithmetic: str = "float",
        digits: int | None = None,
        max_memory: float | str | None = None,
        max_time: float | str | None = None,
        checkpoint: str | Path | None = None,
        executor: Workers = None,
        **sizes: Unpack[SizeOptions],
    ) -> None:
        self.evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
        self.checkpoint, self.executor, self._sizes = checkpoint, executor, sizes

    def models(self, model: Any) -> list[Model]:
        """Each model under each growth rate."""
        growths = listed(self._sizes.get("growth"), "growth", lambda growth: growth)
        models = [
            Model.template(each, **self._sizes | {"growth": growth})
            for each in listed(model, "the model", lambda each: each)
            for growth in growths
        ]
        return list(dict.fromkeys(models))

    def models_and_thetas(self, model: Any, theta: Any, rate: Any) -> dict[str, list[Any]]:
        models = self.models(model)
        given = {"theta": theta, "rate": rate}
        name = "theta" if rate is None else "rate"
        if given[name] is None and len({each.rate for each in models}) > 1:
            raise InputError("these models differ in theta; give its values as a list of their own")

        def as_theta(value: Any) -> Any:
            return Model.of(models[0], symbolic=self.evaluation.is_symbolic, **given | {name: value}).theta

        without_rates = dict.fromkeys(replace(each, rate=None) for each in models)
        return {"model": list(without_rates), "theta": listed(given[name], name, as_theta)}

    def require_rows(self, rows_by_size: Iterable[float], lists: ParameterLists) -> None:
        """Refuse a table with too many rows to hold, given those for one combination at each sample size."""
        repeats = math.prod(len(values) for name, values in lists.items() if name != "n")
        rows = checked = 0.0
        for tasks, more in enumerate(itertools.chain(rows_by_size, [0])):
            rows += more * repeats
            if rows > 2 * checked or not more:  # Counting can be slow, so it stops soon after the limit.
                work = Work(table_row=rows, table_task=tasks * repeats)
                cost, checked = Cost("rows", rows, rows * _BYTES_A_ROW, work), rows
                advice = "List fewer sequences or fewer parameters."
                self.evaluation.limits.require(cost, advice, purpose="for a table", unit="or more rows")

    def run(
        self,
        schema: Schema,
        lists: ParameterLists,
        compute: Compute,
        options: Mapping[str, Any],
        *,
        common: Callable[[], ValuesByColumn] = dict,
        largest_sample: int | None = None,
        notes: Sequence[str] = (),
    ) -> ReferenceTable:
        """``compute`` gives the columns for one combination, apart from any that are ``common`` to all.

        ``options`` are those of the command that makes the same table.
        """
        models = lists.get("model", ())
        if len({model.name for model in models}) < len(models):
            raise InputError("two of these models have the same name, so their rows could not be told apart")
        settings = {" ".join(map(cell_text, each.values())): each for each in combinations(lists)}
        command = _command(
            schema, {**options, "arithmetic": self.evaluation.arithmetic, "digits": self.evaluation.digits}
        )
        # The largest samples come last in a table. They run first, so that a refusal comes at once.
        tasks = {
            key: partial(_cells, schema, compute, settings[key], self.evaluation)
            for key in reversed(settings)
        }
        # The rates are the job's plan, since checkpoints of version 1 have none and must still resume.
        rates = self.checkpoint and [
            _rates(model, largest_sample or max(options["size"])) for model in models
        ]
        with Job(
            "table", {"command": command}, plan=rates, checkpoint=self.checkpoint, executor=self.executor
        ) as job:
            if job.plan not in (None, rates):
                raise InputError(
                    f"{self.checkpoint}: cannot resume from another job's checkpoint; its model has other "
                    "rates. Delete it to start afresh, or name another file with --checkpoint"
                )
            shared = common()
            computed = job.run(tasks, "Computing the table")

        columns = [NAME] * (NAME in next(iter(computed.values()))) + list(schema.columns)
        if self.evaluation.arithmetic == "rational":
            columns.insert(columns.index(schema.results[0]) + 1, DECIMAL)
        rows: list[tuple[str, ...]] = []
        for key, setting in settings.items():
            parameters = {name: itertools.repeat(cell_text(value)) for name, value in setting.items()}
            cells = {**parameters, **shared, **computed.pop(key)}
            rows += zip(*(cells[name] for name in columns), strict=False)
        about = {
            "format_version": str(FORMAT_VERSION),
            "kind": schema.name,
            "arithmetic": self.evaluation.arithmetic,
            "digits": str(self.evaluation.shown_digits) if self.evaluation.arithmetic == "mp" else "",
            "notes": " ".join(dict.fromkeys([*notes, *(note for model in models for note in model.notes)])),
            "definition": schema.definition,
            "command": command if _can_be_typed(lists) else "",
        }
        return ReferenceTable(tuple(columns), rows, {name: text for name, text in about.items() if text})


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


def combinations(lists: ParameterLists) -> list[ParameterValues]:
    _require_few(math.prod(map(len, lists.values())))
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def _cells(
    schema: Schema, compute: Compute, setting: ParameterValues, evaluation: Evaluation
) -> dict[str, list[str]]:
    columns, spell = compute(setting, evaluation), result_speller(model_of(setting), evaluation)
    cells = {
        name: list(map(spell if name in schema.results else cell_text, values))
        for name, values in columns.items()
    }
    if evaluation.arithmetic == "rational":
        cells[DECIMAL] = list(map(decimal_text, columns[schema.results[0]]))
    return cells


def _require_few(count: int) -> None:
    if count > MAX_COMBINATIONS:
        raise TooLargeError(f"a table takes at most {MAX_COMBINATIONS:,} combinations of parameters")


def _rates(model: Model, n: int) -> str | None:
    """The fingerprint of a model's rates, or None if they hold a symbol."""
    if any(map(is_symbolic, model.parameters)):
        return None
    return model.fingerprint(min(n, _SIZE_FOR_NAMED_RATES) if _is_named(model) else n)


def _is_named(model: Model) -> bool:
    with suppress(InputError):
        return Model.template(model.name).name == model.name
    return False


def _can_be_typed(lists: ParameterLists) -> bool:
    """Whether a command can give these parameters."""
    thetas = lists.get("theta", ())
    return all(map(_is_named, lists.get("model", ()))) and (
        all(isinstance(theta, Fraction) for theta in thetas) or list(map(str, thetas)) == ["theta"]
    )


def _command(schema: Schema, options: Mapping[str, Any]) -> str:
    words = ["exactgt", "table", *(["trees"] if "tree" in options else [schema.name])]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif name == "tree":
            words += value
        elif name in ("model", "species_tree"):
            words += [word for each in value for word in (flag, cell_text(each))]
        elif isinstance(value, list):
            words += [] if list(map(str, value)) == ["theta"] else [flag, _list_text(value)]
        elif value is not None and value is not False:
            words += [flag, str(value)]
    return shlex.join(words)


def _list_text(values: list[Any]) -> str:
    is_range = isinstance(values[0], int) and values == [values[0] + i for i in range(len(values))]
    return f"{values[0]}:{values[-1]}" if is_range and len(values) > 2 else ",".join(map(cell_text, values))
