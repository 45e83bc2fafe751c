"""Reference tables as Markdown: a list of facts, then a table with pipes."""

import re
from functools import cache
from operator import itemgetter
from typing import IO

from exactgt.formats.rows.plain import markdown_text, write_markdown
from exactgt.formats.text.sources import Source
from exactgt.tables.contents import TableContents
from exactgt.tables.files.rows import facts_and_caption, under_headers

_CELL = re.compile(r"((?:[^\\|]++|\\.)*+)\|")
_CODE_OR_BOLD, _ESCAPE = re.compile(r"(`|\*\*)(.*)\1"), re.compile(r"\\([^A-Za-z0-9])")


def write_markdown_table(table: TableContents, file: IO[str]) -> None:
    facts, columns, rows = table.without_settings()
    file.writelines([*(f"- {name}: {markdown_text(fact)}\n" for name, fact in facts.items()), "\n"])
    write_markdown(file, columns, rows)


def read_markdown_table(source: Source) -> TableContents:
    text_of = cache(_plain)
    rows = (
        (number, list(map(text_of, _cells(line))))
        for number, line in source.rows()
        if _is_row(line) and line.strip("|:- ")
    )
    facts, caption = facts_and_caption(line for line in source.lines if not _is_row(line))
    return under_headers(source, {name: _plain(fact) for name, fact in facts.items()}, _plain(caption), rows)


def _is_row(line: str) -> bool:
    return "|" in line and not line.startswith("- ")


def _plain(text: str) -> str:
    text = text.strip()
    if marked := _CODE_OR_BOLD.fullmatch(text):
        text = marked[2]
    return _ESCAPE.sub(itemgetter(1), text)


def _cells(line: str) -> list[str]:
    return _CELL.findall(f"{line.removeprefix('|').removesuffix('|')}|")
