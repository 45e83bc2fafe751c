"""Reference tables as files. Every release reads the format versions of the releases before it."""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TextIO

from exactgt.errors import InputError
from exactgt.formats.text.sources import Source
from exactgt.runtime.choices import choose
from exactgt.tables.files.csv_table import read_csv, write_csv
from exactgt.tables.files.latex_table import read_latex, write_latex
from exactgt.tables.files.markdown_table import read_markdown, write_markdown
from exactgt.tables.files.rows import assemble
from exactgt.tables.reference import ReferenceTable, json_record

_SUFFIXES = {".csv": "csv", ".json": "json", ".md": "markdown", ".markdown": "markdown", ".tex": "latex"}


def table_format(path: str | Path | None, format: str | None) -> str:
    """The format that is named, or else that of the suffix. Without a file it is CSV."""
    if format is not None:
        return choose("table format", _SUFFIXES.get(f".{format.lower()}", format), _WRITERS)
    if path is not None and Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: end the name in .csv, .json, .md or .tex, or give the format (--format)")
    return "csv" if path is None else _SUFFIXES[Path(path).suffix.lower()]


def print_table(table: ReferenceTable, file: TextIO, format: str | None = None) -> None:
    _WRITERS[table_format(None, format)](table, file)


def write_table(table: ReferenceTable, path: str | Path, format: str | None = None) -> None:
    """The file appears whole or not at all, since a table that lacks its last rows would still verify."""
    format, target = table_format(path, format), Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: a table needs an ordinary file; without one it is printed")
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if target.exists():
            draft.touch(target.stat().st_mode)
        with open(draft, "w", encoding="utf-8", newline="") as file:
            print_table(table, file, format)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read_table(path: str | Path) -> ReferenceTable:
    """The content tells the format."""
    source = Source.open(path)
    if re.match(r'[\[{]\s*($|["{])', next(source.rows())[1]):
        return _read_json(source)
    if _has_line(source, r"\\begin\{(tabular|longtable)"):
        return read_latex(source)
    return read_markdown(source) if _has_line(source, r"\|? *:?-+:? *\| *:?-") else read_csv(source)


def _has_line(source: Source, pattern: str) -> bool:
    return any(map(re.compile(pattern).match, source.lines))


def _write_json(table: ReferenceTable, file: TextIO) -> None:
    """One row on each line."""
    notes, columns, rows = table.without_settings()
    heading = json_record(notes, notes.values()).items()
    file.writelines(["{\n", *(f"  {json.dumps(name)}: {json.dumps(note)},\n" for name, note in heading)])
    file.write('  "rows": [')
    file.writelines(
        f"{',' * bool(index)}\n    {json.dumps(json_record(columns, row))}" for index, row in enumerate(rows)
    )
    file.write("\n  ]\n}\n")


def _read_json(source: Source) -> ReferenceTable:
    try:
        content = json.loads("\n".join(source.lines), parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise source.error(f"this is not valid JSON ({error.msg})", error.lineno) from None
    except RecursionError:
        raise source.error("the JSON is nested too deeply to be a table") from None
    notes = content if isinstance(content, dict) else {"rows": content}
    records = notes.pop("rows", None)
    if not records or not isinstance(records, list) or not all(isinstance(row, dict) for row in records):
        raise source.error('expected a list with an object for each row, alone or under the key "rows"')
    header = list({name: None for record in records for name in record})
    rows = ((0, [_json_cell(record.get(name)) for name in header]) for record in records)
    return assemble(source, {name: _json_cell(note) for name, note in notes.items()}, header, rows)


def _json_cell(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, Iterable):
        return " ".join(map(str, value))
    return "" if value is None else str(value).lower()


_WRITERS: dict[str, Callable[[ReferenceTable, TextIO], None]] = {
    "csv": write_csv,
    "json": _write_json,
    "markdown": write_markdown,
    "latex": write_latex,
}
