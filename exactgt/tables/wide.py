"""The wide layout, in which the values of one parameter run across the top."""

from collections.abc import Sequence
from functools import cache

from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.runtime.choices import choose
from exactgt.tables.cells import cell_text
from exactgt.tables.contents import TableContents
from exactgt.tables.schemas import DECIMAL, MODEL_PARAMETERS, SCHEMAS, SETTINGS, Schema
from exactgt.tables.titles import meaning


def checked_parameter(schema: Schema, parameter: str) -> str:
    """The name of a parameter that can run across the top of this kind of table."""
    names = [name for name in schema.parameters if name not in SETTINGS]
    names += MODEL_PARAMETERS if "model" in names else [schema.outcome]
    return choose("parameter for the wide layout", meaning(parameter).name or parameter, names)


def widened(table: TableContents, parameter: str) -> TableContents:
    """Only the main result is kept. A combination that the table lacks is a blank cell."""
    schema = SCHEMAS.get(table.about.get("kind", ""))
    if schema is None or schema.results[0] not in table.columns:
        raise InputError("only a table that exactgt made, and that is not yet wide, can be laid out wide")
    parameter = checked_parameter(schema, parameter)
    keys = [name for name in table.columns if name not in (parameter, DECIMAL, *schema.results)]
    split = cache(_split_model)
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for values in table.rows:
        row = dict(zip(table.columns, values, strict=True))
        if parameter in MODEL_PARAMETERS:
            row["model"], row[parameter] = split(row["model"], parameter)
        key = tuple(row[name] for name in keys)
        cells.setdefault(key, {})[f"{parameter}={row[parameter]}"] = row[schema.results[0]]
    titles = list({title: None for row in cells.values() for title in row})
    place = sum(name not in SETTINGS for name in keys)

    def with_results(key: Sequence[str], results: Sequence[str]) -> tuple[str, ...]:
        return (*key[:place], *results, *key[place:])

    rows = [with_results(key, [row.get(title, "") for title in titles]) for key, row in cells.items()]
    command = {"command": f"{table.about['command']} --wide {parameter}"} if "command" in table.about else {}
    return TableContents(with_results(keys, titles), rows, {**table.about, **command})


def _split_model(text: str, parameter: str) -> tuple[str, str]:
    """The model with this parameter left free, and the parameter's value."""
    model = Model.template(text)
    if parameter not in model.values:
        raise InputError(
            f"the model {text} has no parameter {parameter}; put the model across the top instead"
        )
    return model.replace(**{parameter: None}).name, cell_text(model.values[parameter])
