"""How a paper writes each kind of cell and title, and the way back to plain text."""

import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from operator import itemgetter

import flint

from exactgt.arithmetic.values import FLOAT_DIGITS
from exactgt.formats.rows.latex import Latex, escaped, printed_width, typeset, unescaped
from exactgt.genetree.descriptions import UNROOTED_END
from exactgt.tables.cells import decimal_text

_TITLES = {
    "n": "$n$",
    "m": "$m$",
    "theta": r"$\theta$",
    "alpha": r"$\alpha$",
    "psi": r"$\psi$",
    "mean_time": "$g(n,m)$",
    "lower_bound": r"\shortstack[l]{Lower\\bound}",
    "inner_branch_bound": r"\shortstack[l]{Inner-branch\\bound}",
    "proposition_3_bound": r"\shortstack[l]{Proposition 3\\bound}",
    "upper_bound": r"\shortstack[l]{Upper\\bound}",
}
_BREAK = r"\allowbreak "
_GREEK = "theta|alpha|psi"
_FORMULA = re.compile(rf"(?:[-+*/(). 0-9]|{_GREEK})+")
_NUMBER = re.compile(r"\$([0-9./]+)(?:(?:\{\\times\}| \\times )10\^\{(-?[0-9]+)\})?\$")
# One type of a tree, or else a stray sign, which is kept so that the tree's reader can name it.
_TYPE = re.compile(r"[0-9]+\\times *\([^()]*\)|[^\s,]")
_MOST_LABELS_UNBROKEN = 6  # A path with more mutations may break between two of them.
_MODEL_TERM = re.compile(r"(?:([0-9./e+-]+)\*)?([a-z-]+)(?::([-+\w.,:/]+))?")

# These take LaTeX back to plain text, in this order. Each rule of layout is tried where its sign occurs.
_LAYOUT = (
    (r"\parbox", re.compile(r"\\parbox\[t\]\{[0-9.]+\\linewidth\}\{(.*)\\strut\}"), itemgetter(1)),
    (r"\shortstack", re.compile(r"\\shortstack\[l\]\{(.*)\\\\(.*)\}"), r"\1 \2"),
    (
        "\\",
        re.compile(r"\\(?:texttt|textbf|textit|emph|text|mathrm|mathbf)\{((?:\\.|[^\\{}]|\{[^{}]*\})*)\}"),
        itemgetter(1),
    ),
    ("~", re.compile(r"(?<!\\)~"), " "),
)
_MATHEMATICS = (
    (r"\\(?:displaystyle|approx|left|right|,) *|\{\\approx\}", ""),
    (r"\{(\\times|=)\}", r"\1"),
    (r" *\\(?:times|cdot) *10\^\{?([+-]?[0-9]+)\}?", r"e\1"),
    (r"\bp[\^_]\{?(\*|0|\\ast)\}?", lambda found: "p0" if found[1] == "0" else "p*"),
    (r"\^\{(-?[0-9]+)\}", r"**\1"),
    (r"\\[dt]?frac\{([0-9]+)\}\{([0-9]+)\}", r"\1/\2"),
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)"),
    (r" *\\cdot *", "*"),
    (rf"([0-9)]|{_GREEK}) *(?=\(|\\(?:{_GREEK}))", r"\1*"),  # Factors stand side by side.
    (rf"\\({_GREEK})", r"\1"),
)


def title_latex(title: str) -> Latex:
    name, equals, value = title.partition("=")
    heading = _TITLES.get(name) or escaped(name.replace("_", " ").capitalize() if name.islower() else name)
    if not equals:
        return Latex(heading)
    if name in ("model", "species_tree"):
        return cell_latex(name, value)
    return Latex(f"{heading} = {cell_latex(name, value)}".replace("$ = $", "=").replace(" = $", " $="))


def cell_latex(column: str, cell: str) -> Latex:
    """The cell of a parameter or an outcome."""
    return Latex(_NOTATIONS.get(column, _number_latex)(cell)) if cell else Latex()


def result_latex(cell: str, room: float, *, stacked: bool) -> Latex:
    """A result on one line or as a stacked fraction. A number that is wider than ``room`` is rounded.

    A formula that is too wide goes on over several lines, which break only between its terms.
    """
    cell = cell.removesuffix("/1")
    if not re.search(_GREEK, cell) and _FORMULA.fullmatch(cell.replace("e", "")):
        latex = _stacked(cell) if stacked and "/" in cell else _number_latex(cell)
        if printed_width(latex) > room and re.fullmatch(r"[0-9]+/[0-9]+|[0-9.]+(e-?[0-9]+)?", cell):
            latex = typeset(_rounded(cell)).replace("$", r"${\approx}", 1)
        return Latex(latex)
    if not _FORMULA.fullmatch(cell):
        return escaped(cell)
    latex = _stacked(cell)
    return Latex(latex if printed_width(latex) <= room else f"${_formula(cell)}$")


def plain(latex: str) -> str:
    """The text that a cell, a title or a caption stands for."""
    latex = latex.replace(_BREAK, "").replace(r"\allowbreak{}", "").replace(r"\raggedright ", "").strip()
    for sign, pattern, replacement in _LAYOUT:
        if sign in latex:
            latex = pattern.sub(replacement, latex)
    if "$" not in latex:
        return unescaped(latex).strip()
    if number := _NUMBER.fullmatch(latex):
        return f"{number[1]}e{number[2]}" if number[2] else number[1]
    parts = re.split(r"(?<!\\)\$", latex) if r"\$" in latex else latex.split("$")
    parts[::2], parts[1::2] = map(_plain_words, parts[::2]), map(_plain_mathematics, parts[1::2])
    return "".join(parts).strip()


def plain_cell(column: str, text: str) -> str:
    """Undo ``cell_latex``, once ``plain`` has taken the LaTeX away."""
    if column == "theta":
        return re.sub(r"e-(?=[0-9]$)", "e-0", text)
    if column == "tree" and r"\times" in text:
        return " | ".join(map(_plain_type, _TYPE.findall(text)))
    if column in ("partition", "counts", "matrix") and text.startswith("("):
        return re.sub(r"\), *\(", " | ", text).strip("()").replace(",", " ")
    if column == "model" and re.fullmatch(r"[^:]*(?:\(.*)?", text) and not text.islower():
        text = re.sub(r"\(([^()]*)\)", r":\1", re.sub(r"(?<=[0-9]) (?=[A-Z])", "*", text))
        return re.sub(r" *\+ *", "+", text).lower()
    return text


@lru_cache(1 << 12)
def _plain_type(text: str) -> str:
    return re.sub(r"\\times *\((.*)\)", r" : \1", text).replace(",", " ")


_plain_words = lru_cache(1 << 12)(unescaped)


@lru_cache(1 << 12)
def _plain_mathematics(latex: str) -> str:
    for pattern, replacement in _MATHEMATICS:
        latex = re.sub(pattern, replacement, latex)
    return latex


def _number_latex(cell: str) -> str:
    return (
        f"${_formula(cell)}$"
        if ("/" in cell and _FORMULA.fullmatch(cell)) or re.fullmatch(_GREEK, cell)
        else typeset(cell)
    )


def _rounded(number: str) -> str:
    if "/" in number:  # flint reads integers past Python's limit of 4,300 digits.
        return decimal_text(Fraction(*(int(flint.fmpz(part)) for part in number.split("/"))))
    return f"{Decimal(number):.{FLOAT_DIGITS}g}"


def _formula(text: str) -> str:
    powers = re.sub(r" *\*\* *(?:\((-[0-9]+)\)|([0-9]+))", r"^{\1\2}", text)
    products = re.sub(r" *\* *", "", re.sub(r" *\* *(?=[0-9])", r" \\cdot ", powers))
    return re.sub(_GREEK, r"\\\g<0>", products)


def _stacked(text: str) -> str:
    """A quotient with its numerator above its denominator. Anything else stays on the line."""
    outline = text
    while (flatter := re.sub(r"\([^()]*\)", lambda group: "x" * len(group[0]), outline)) != outline:
        outline = flatter
    if not outline.strip("x"):
        return _stacked(text[1:-1])
    if outline.count("/") != 1 or re.search(r".[-+]|/.*(?<!\*)\*(?!\*)", outline):
        return f"${_formula(text)}$"
    cut = outline.index("/")
    halves = [(text[:cut], outline[:cut]), (text[cut + 1 :], outline[cut + 1 :])]
    above, below = (_formula(half if shape.strip("x") else half[1:-1]) for half, shape in halves)
    return rf"$\displaystyle\frac{{{above}}}{{{below}}}$"


def _tree_latex(cell: str) -> str:
    types = [part.partition(":") for part in cell.removesuffix(UNROOTED_END).split("|")]
    if not all(count.strip().isdecimal() and path.replace(" ", "").isdecimal() for count, _, path in types):
        return escaped(cell)
    return ", ".join(rf"${count.strip()}{{\times}}{_tuple(path)}$" for count, _, path in types)


@lru_cache(1 << 12)
def _tuple(numbers: str) -> str:
    parts = numbers.split()
    comma = f",{_BREAK}" if len(parts) > _MOST_LABELS_UNBROKEN else ","
    return f"({comma.join(parts)})"


def _tuples_latex(cell: str) -> str:
    if not re.fullmatch(r"[0-9 ./|]+", cell):
        return escaped(cell)
    return ", ".join(f"${_tuple(row)}$" for row in cell.split("|"))


def _model_latex(cell: str) -> str:
    terms = [_MODEL_TERM.fullmatch(term) for term in re.split(r"(?<![0-9.]e)\+", cell)]
    written = []
    for term in terms:
        if term is None:
            return escaped(cell)
        weight, name, values = term.groups()
        name = name if name in ("growth", "epochs") else name.title()
        written.append(
            (f"{weight} " if weight else "") + name + (f"$({_formula(values)})$" if values else "")
        )
    return " + ".join(written)


def _newick_latex(cell: str) -> str:
    pieces = map(escaped, re.split(r"(?<=,)(?=\S)", cell))
    return rf"\texttt{{{_BREAK.join(pieces)}}}"


_NOTATIONS: dict[str, Callable[[str], str]] = {
    "tree": _tree_latex,
    "model": _model_latex,
    "species_tree": _newick_latex,
    "name": lambda cell: _BREAK.join(map(escaped, re.split(r"(?<=[/_])(?=\S)", cell))),
    **dict.fromkeys(("partition", "counts", "matrix"), _tuples_latex),
}
