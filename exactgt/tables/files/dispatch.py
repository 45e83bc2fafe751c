"""Reference tables as files. Every release reads the format versions of the releases before it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO

from exactgt.formats.text.sources import Source
from exactgt.tables.contents import TableContents
from exactgt.tables.files.csv_table import read_csv_table, write_csv_table
from exactgt.tables.files.json_table import read_json_table, write_json_table
from exactgt.tables.files.latex.reading import read_latex_table
from exactgt.tables.files.latex.writing import write_latex_table
from exactgt.tables.files.markdown_table import read_markdown_table, write_markdown_table

WRITERS: dict[str, Callable[[TableContents, IO[str]], None]] = {
    "csv": write_csv_table,
    "json": write_json_table,
    "markdown": write_markdown_table,
    "latex": write_latex_table,
}


def read_table(path: str | Path) -> TableContents:
    """The content tells the format."""
    source = Source.open(path)
    if re.match(r'[\[{]\s*($|["{])', next(source.rows())[1]):
        return read_json_table(source)
    if _has_line(source, r"\s*\\begin\{(tabular|longtable)"):
        return read_latex_table(source)
    return (
        read_markdown_table(source) if _has_line(source, r"\|? *:?-+:? *\| *:?-") else read_csv_table(source)
    )


def _has_line(source: Source, pattern: str) -> bool:
    return any(map(re.compile(pattern).match, source.lines))
