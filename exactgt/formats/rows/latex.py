r"""Rows as a LaTeX table that fits the page, for ``\usepackage{booktabs,longtable}``.

Widths are counted in digits, each of which is half an em. A cell breaks only at a space outside braces, so a
number never does. A table that is too wide gets a smaller font, then wrapped cells, and at last is cut into
panels that stand below each other.
"""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import IO, NamedTuple

# The digits that fit a line of the article class in each font, whether it is set in 10, 11 or 12 points.
_LINE_WIDTHS = {"small": 71, "footnotesize": 77, "scriptsize": 84}
_COLUMN_GAP = 2
_NARROWEST_WRAPPED = 20  # A narrower column would hold about one word a line.
_MOST_LINES_IN_A_FLOAT = 30  # With its caption, a longer table might not fit on one page.

# The widths of signs in Computer Modern. Those of operators include the space around them.
_WIDTHS = {
    **dict.fromkeys("0123456789/", 1.0),
    **dict.fromkeys("()[]", 0.8),
    **dict.fromkeys(" .:;'fijlrst", 0.7),
    **dict.fromkeys("ABCDEFGHKLMNOPQRUVWXmw", 1.6),
    **dict.fromkeys(["+", "-", "=", r"\approx"], 2.6),
    **dict.fromkeys(["{", "}", "$", "^", "_", r"\displaystyle", r"\allowbreak", r"\texttt"], 0.0),
    ",": 0.9,
}
_AS_ZEROS = str.maketrans("123456789", "0" * 9)  # Digits are equally wide, so few cells need measuring.
_LETTER_WIDTH, _COMMAND_WIDTH = 1.1, 1.6
_STACK = re.compile(r"\\frac\{(.*)\}\{(.*)\}|\\shortstack\[l\]\{(.*)\\\\(.*)\}")

_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # Otherwise the end of the row above would take them.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    **{sign: rf"$\{name}$" for sign, name in zip("θαψΔ", ["theta", "alpha", "psi", "Delta"], strict=True)},
    "±": r"$\pm$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "∞": r"$\infty$",
}
_ESCAPING = str.maketrans(_ESCAPES | {"\n": " ", "−": "$-$"})
_SIGNS = {escape: sign for sign, escape in _ESCAPES.items()}
_ESCAPED = re.compile("|".join(map(re.escape, _SIGNS)))


class Latex(str):
    """Text that is LaTeX already, and so is not escaped."""


def escaped(text: str) -> Latex:
    return text if isinstance(text, Latex) else Latex(text.translate(_ESCAPING))


def unescaped(latex: str) -> str:
    return _ESCAPED.sub(lambda escape: _SIGNS[escape[0]], latex) if latex.strip(", ") else latex


def typeset(cell: str) -> Latex:
    r"""A decimal number as mathematics, and anything else as text.

    >>> print(typeset("-2.5e-09"), typeset("10% of θ"))
    $-2.5{\times}10^{-9}$ 10\% of $\theta$
    """
    if isinstance(cell, Latex) or not (
        found := re.fullmatch(r"(-?[0-9]+\.?[0-9]*)(?:e([+-]?[0-9]+))?", cell)
    ):
        return escaped(cell)
    return Latex(rf"${found[1]}{{\times}}10^{{{int(found[2])}}}$" if found[2] else f"${cell}$")


def printed_width(latex: str) -> float:
    """About how many digits wide this is on one line, erring on the wide side."""
    return _width(latex.translate(_AS_ZEROS))


@lru_cache(1 << 12)
def _width(latex: str) -> float:
    if stack := _STACK.search(latex):
        around = latex[: stack.start()] + latex[stack.end() :]
        return 1 + printed_width(around) + max(printed_width(part) for part in stack.groups() if part)
    signs = re.findall(r"\\[A-Za-z]+|\\.|.", latex)
    return sum(_WIDTHS.get(sign, _COMMAND_WIDTH if len(sign) > 1 else _LETTER_WIDTH) for sign in signs)


class _Column(NamedTuple):
    cells: Sequence[str]
    """The title comes first."""
    width: float
    least_width: float
    """The width when the cells are wrapped as far as is still readable."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "_Column":
        distinct = {cell.translate(_AS_ZEROS) for cell in set(cells)}
        width = max(map(_width, distinct))
        widest_word = max(map(_width, {word for cell in distinct for word in _words(cell)}))
        return cls(cells, width, min(width, max(widest_word, _NARROWEST_WRAPPED)))


def room_beside(columns: Iterable[Sequence[str]]) -> float:
    """The width that these columns of LaTeX leave for one more, in the smallest font."""
    return max(_LINE_WIDTHS.values()) - sum(_Column.of(cells).least_width + _COLUMN_GAP for cells in columns)


def write_latex(
    file: IO[str],
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    caption: str,
    *,
    key_columns: int = 1,
) -> None:
    """Write a table with its caption. If it must be cut, each panel repeats the first ``key_columns``."""
    columns = [_Column.of(list(map(typeset, cells))) for cells in zip(header, *rows, strict=True)]
    keys, panels = columns[:key_columns], [columns[: key_columns + 1]]
    for column in columns[key_columns + 1 :]:
        if _least_width([*panels[-1], column]) > max(_LINE_WIDTHS.values()):
            panels.append(list(keys))
        panels[-1].append(column)
    font = _font(panels)
    for panel in panels:
        heading = rf"\caption{{{escaped(caption)}}}" if panel is panels[0] else None
        _write_panel(file, panel, font, heading, may_float=len(panels) == 1)


def _words(latex: str) -> list[str]:
    """The pieces between which a line may break."""
    if " " not in latex or _STACK.search(latex):
        return [latex]
    return latex.split()


def _least_width(columns: Sequence[_Column], widest: float = 0) -> float:
    """The width of a panel in which cells wrap at ``widest``, if they can."""
    return sum(_wrapped(column, widest) + _COLUMN_GAP for column in columns) - _COLUMN_GAP


def _wrapped(column: _Column, widest: float) -> float:
    return min(column.width, max(column.least_width, widest))


def _font(panels: Sequence[Sequence[_Column]]) -> str:
    """The largest font that fits. Cells wrap only once the font is as small as a footnote's."""
    if all(_least_width(panel, math.inf) <= _LINE_WIDTHS["small"] for panel in panels):
        return "small"
    fits = all(_least_width(panel) <= _LINE_WIDTHS["footnotesize"] for panel in panels)
    return "footnotesize" if fits else "scriptsize"


def _write_panel(
    file: IO[str], columns: Sequence[_Column], font: str, caption: str | None, *, may_float: bool
) -> None:
    line = _LINE_WIDTHS[font]
    widest = max([0, *(width for width in range(line + 1) if _least_width(columns, width) <= line)])
    alignment, texts, tallest = "", [], 1
    for column in columns:
        if (width := _wrapped(column, widest)) < column.width:
            alignment += f"p{{{width / 2:.1f}em}}"
            texts.append([rf"\raggedright {cell}" for cell in column.cells])
            tallest = max(tallest, math.ceil(column.width / width))
        else:
            alignment += "r" if all(cell.strip("$").isdecimal() for cell in column.cells[1:]) else "l"
            texts.append(list(column.cells))
    # Within a ragged cell, \\ would only end the line.
    end = r"\tabularnewline" if alignment.endswith("}") else r"\\"
    header, *rows = (f"{' & '.join(cells)} {end}\n" for cells in zip(*texts, strict=True))
    has_fractions = any(r"\frac" in row for row in rows)
    if has_fractions or tallest > 1:
        rows[:-1] = [row.replace("\n", " \\addlinespace\n") for row in rows[:-1]]
    style, top = rf"\{font}\setlength{{\tabcolsep}}{{0.5em}}", f"\\toprule\n{header}\\midrule\n"
    if may_float and len(rows) * (tallest + 2 * has_fractions) <= _MOST_LINES_IN_A_FLOAT:
        opening = f"\\begin{{table}}[htbp]\n\\centering\n{caption}\n\\medskip{style}\n"
        opening += f"\\begin{{tabular}}{{@{{}}{alignment}@{{}}}}\n{top}"
        closing = "\\bottomrule\n\\end{tabular}\n\\end{table}\n"
    else:
        continued = "\\caption[]{Continued.} \\\\\n"
        opening = f"\\begingroup{style}\\setlength{{\\LTcapwidth}}{{\\linewidth}}"
        opening += "\n" if caption else "\\addtocounter{table}{-1}\n"
        opening += f"\\begin{{longtable}}{{@{{}}{alignment}@{{}}}}\n"
        # This unprinted row sets the widths, so that the header is in line after the first run of LaTeX.
        spaces = (rf"\hspace{{{_wrapped(column, widest) / 2:.1f}em}}" for column in columns)
        opening += f"{' & '.join(spaces)} \\kill\n"
        opening += f"{caption} \\\\\n{top}\\endfirsthead\n" if caption else ""
        opening += f"{continued}{top}\\endhead\n\\bottomrule\n\\endfoot\n"
        closing = "\\end{longtable}\n\\endgroup\n"
    file.writelines([opening, *rows, closing])
