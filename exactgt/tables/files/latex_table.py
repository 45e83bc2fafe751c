r"""Reference tables as LaTeX: notes in comments, then a table for ``\usepackage{longtable}``."""

import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from exactgt.formats.text.sources import Source
from exactgt.tables.files.rows import notes_in, under_header
from exactgt.tables.reference import SETTINGS, ReferenceTable
from exactgt.tables.titles import KINDS

_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # Or the end of the row above would take them.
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
_BREAK = r"\allowbreak{}"
_BOX = re.compile(r"\\parbox\[t\]\{[0-9.]+\\linewidth\}\{\\raggedright (.*)\\strut\}")
# In digits of the small font: a line of the article class, the gap between columns, and the narrowest box.
_LINE, _GAP, _NARROWEST = 80, 1.5, 6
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
    caption = _text(f"{notes.get('definition', '')} Settings: {settings}.".strip())
    widest = _widest_cell(columns, table.rows)
    file.writelines(f"% {name}: {note}\n" for name, note in notes.items())
    file.write("\\begingroup\\footnotesize\\setlength{\\tabcolsep}{3pt}\n")
    file.write(f"\\begin{{longtable}}{{{'l' * len(columns)}}}\n\\caption{{{caption}}} \\\\\n")
    header = _line(_cell(title, False, widest) for title in columns)
    file.write(f"\\hline\n{header}\\hline\n\\endfirsthead\n\\hline\n{header}\\hline\n\\endhead\n")
    for row in rows:
        file.write(
            _line(_cell(cell, name in _RESULTS, widest) for name, cell in zip(columns, row, strict=True))
        )
    file.write("\\hline\n\\end{longtable}\n\\endgroup\n")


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


def _width(cell: str) -> int:
    return len(cell) + 3 * ("e-" in cell)


def _widest_cell(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    """The width at which cells must wrap for the table to fit a line."""
    widths = [max([len(title), *(_width(row[place]) for row in rows)]) for place, title in enumerate(columns)]
    fitting = (most for most in range(_LINE) if sum(min(width, most) + _GAP for width in widths) <= _LINE)
    return max([_NARROWEST, *fitting])


def _cell(cell: str, is_result: bool, widest: int) -> str:
    mathematics = _mathematics(cell) if is_result else None
    if _width(cell) <= widest:
        return mathematics or _text(cell)
    if mathematics:
        broken = re.sub(r"[0-9]{5}(?=[0-9]{2})|/", lambda piece: piece[0] + _BREAK, mathematics)
    else:
        broken = _BREAK.join(map(_text, re.split(r"(?<=[,:_+])(?=\S)", cell)))
    return rf"\parbox[t]{{{widest / _LINE:g}\linewidth}}{{\raggedright {broken}\strut}}"


def _mathematics(cell: str) -> str | None:
    """A decimal, a fraction or a formula, in a form that reads back and can break across lines."""
    if found := re.fullmatch(r"([0-9.]+)e([+-]?[0-9]+)", cell):
        return rf"${found[1]} \times 10^{{{int(found[2])}}}$"
    if not re.fullmatch(r"(?:[-+*/(). 0-9]|theta|alpha|psi)+", cell):
        return None
    powers = re.sub(r" *\*\* *(?:\((-[0-9]+)\)|([0-9]+))", r"^{\1\2}", cell)
    return "$" + re.sub("theta|alpha|psi", r"\\\g<0>", re.sub(r" *\* *", r" \\cdot ", powers)) + "$"


def _plain(cell: str) -> str:
    cell = _BOX.sub(r"\1", cell.strip()).replace(_BREAK, "")
    if not (cell.startswith("$") and cell.endswith("$")):
        return _ESCAPED.sub(lambda escape: _SIGNS[escape[0]], cell)
    for pattern, replacement in _PLAIN:
        cell = re.sub(pattern, replacement, cell)
    return cell.strip("$ ")
