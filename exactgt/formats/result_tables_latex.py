r"""Reference tables as LaTeX: notes in comments, then a table for ``\usepackage{longtable}``."""

import ast
import re
from collections.abc import Iterable
from typing import TextIO

from exactgt.formats.result_tables_rows import notes_in, under_header
from exactgt.formats.sources import Source
from exactgt.tables.reference import SETTINGS, ReferenceTable
from exactgt.tables.titles import KINDS

_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}
_ESCAPING = str.maketrans(_ESCAPES)
_SIGNS = {escape: sign for sign, escape in _ESCAPES.items()}
_ESCAPED = re.compile("|".join(map(re.escape, _SIGNS)))
_RESULTS = {"decimal", *(name for kind in KINDS for name in kind.results)}
_RULES = re.compile(r"\\(hline|toprule|midrule|bottomrule|endhead|endfirsthead)\b")
# From mathematics back to plain text, in this order.
_PLAIN = (
    (r" *\\(?:times|cdot) *10\^\{?([+-]?[0-9]+)\}?", r"e\1"),
    (r"\^\{(-?[0-9]+)\}", r"**\1"),
    (r"\\[dt]?frac\{([0-9]+)\}\{([0-9]+)\}", r"\1/\2"),
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)"),
    (r" *\\cdot *", "*"),
    (r"\\(theta|alpha|psi)", r"\1"),
)


def write_latex(table: ReferenceTable, file: TextIO) -> None:
    notes, columns, rows = table.without_settings()
    settings = ", ".join(f"{name} = {note}" for name, note in notes.items() if name in SETTINGS)
    caption = f"{notes.get('definition', '')} Settings: {settings}.".strip()
    file.writelines(f"% {name}: {note}\n" for name, note in notes.items())
    file.write(f"\\begin{{longtable}}{{{'l' * len(columns)}}}\n\\caption{{{_text(caption)}}} \\\\\n")
    header = _line(map(_text, columns))
    file.write(f"\\hline\n{header}\\hline\n\\endfirsthead\n\\hline\n{header}\\hline\n\\endhead\n")
    spellings = [_mathematics if name in _RESULTS else _text for name in columns]
    file.writelines(_line(spell(cell) for spell, cell in zip(spellings, row, strict=True)) for row in rows)
    file.write("\\hline\n\\end{longtable}\n")


def read_latex(source: Source) -> ReferenceTable:
    lines = (
        (number, re.sub(r"(?<!\\)%.*", "", _RULES.sub("", line)).strip()) for number, line in source.rows()
    )
    rows = (
        (number, list(map(_plain, re.split(r"(?<!\\)&", line.removesuffix(r"\\")))))
        for number, line in lines
        if re.search(r"(?<!\\)&", line)
    )
    return under_header(source, notes_in(source.lines), rows)


def _line(cells: Iterable[str]) -> str:
    return f"{' & '.join(cells)} \\\\\n"


def _text(cell: str) -> str:
    return cell.translate(_ESCAPING)


def _mathematics(cell: str) -> str:
    """A decimal, a fraction or a formula, in a form that reads back."""
    if found := re.fullmatch(r"([0-9.]+)e([+-]?[0-9]+)", cell):
        return rf"${found[1]} \times 10^{{{int(found[2])}}}$"
    if found := re.fullmatch("([0-9]+)/([0-9]+)", cell):
        return rf"$\frac{{{found[1]}}}{{{found[2]}}}$"
    if not re.fullmatch(r"(?:[-+*/(). 0-9]|theta|alpha|psi)+", cell):
        return _text(cell)
    if cell.count("/") == 1:
        match ast.parse(cell, mode="eval").body:
            case ast.BinOp(above, ast.Div(), below):
                cell = rf"\frac{{{ast.unparse(above)}}}{{{ast.unparse(below)}}}"
    powers = re.sub(r" *\*\* *(?:\((-[0-9]+)\)|([0-9]+))", r"^{\1\2}", cell)
    return "$" + re.sub("theta|alpha|psi", r"\\\g<0>", re.sub(r" *\* *", r" \\cdot ", powers)) + "$"


def _plain(cell: str) -> str:
    cell = cell.strip()
    if not (cell.startswith("$") and cell.endswith("$")):
        return _ESCAPED.sub(lambda escape: _SIGNS[escape[0]], cell)
    for pattern, replacement in _PLAIN:
        cell = re.sub(pattern, replacement, cell)
    return cell.strip("$ ")
