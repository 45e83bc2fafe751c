"""Reference tables as JSON: the facts and settings as keys, and an object for each row."""

import json
from collections.abc import Iterable
from typing import IO, Any

from exactgt.formats.text.sources import Source
from exactgt.tables.contents import TableContents
from exactgt.tables.files.rows import assemble
from exactgt.tables.schemas import SETTINGS

_NUMERIC = {"n", "m", "sites", "alleles", "copies", "loci", "theta", "format_version", "digits"}
_TRUTHS = {"true": True, "false": False}


def table_record(table: TableContents) -> dict[str, Any]:
    facts, columns, rows = table.without_settings()
    return _record(facts, facts.values()) | {"rows": [_record(columns, row) for row in rows]}


def write_json_table(table: TableContents, file: IO[str]) -> None:
    """Each row has one line."""
    facts, columns, rows = table.without_settings()
    heading = _record(facts, facts.values()).items()
    file.writelines(["{\n", *(f"  {json.dumps(name)}: {json.dumps(fact)},\n" for name, fact in heading)])
    file.write('  "rows": [')
    file.writelines(
        f"{',' * bool(index)}\n    {json.dumps(_record(columns, row))}" for index, row in enumerate(rows)
    )
    file.write("\n  ]\n}\n")


def read_json_table(source: Source) -> TableContents:
    try:
        content = json.loads("\n".join(source.lines), parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not valid JSON ({error.msg})", error.lineno) from None
    except RecursionError:
        raise source.error("the JSON is nested too deeply to be a table") from None
    keys = content if isinstance(content, dict) else {"rows": content}
    records = keys.pop("rows", None)
    if not records or not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
        raise source.error('expected a list with an object for each row, alone or under the key "rows"')
    header = list({name: None for record in records for name in record})
    rows = ((0, [_cell(record.get(name)) for name in header]) for record in records)
    facts = {name: _cell(fact) for name, fact in keys.items()}
    return assemble(source, facts, facts.get("caption", ""), header, rows)


def _record(names: Iterable[str], cells: Iterable[str]) -> dict[str, Any]:
    """Parameters become numbers and truth values where that is exact. Results stay text."""
    record: dict[str, Any] = dict(zip(names, cells, strict=True))
    for name, cell in record.items():
        if name in _NUMERIC and cell.isdecimal():
            record[name] = int(cell)
        elif name in _NUMERIC and cell.replace(".", "", 1).isdecimal() and repr(float(cell)) == cell:
            record[name] = float(cell)
        elif name in SETTINGS:
            record[name] = _TRUTHS.get(cell, cell)
    return record


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, Iterable):
        return " ".join(map(str, value))
    return "" if value is None else str(value).lower()
