"""The lines of a table or matrix as rows of cells, without its comments and footnotes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from exactgt.formats.metadata import NAME_TITLES
from exactgt.formats.text.cells import ROWS_EXAMINED, find_separator, split_cells, table_lines
from exactgt.formats.text.sources import Source, excerpt, is_title

NUMBER = re.compile(r"[-+]?(?:[0-9]++(?:[.,][0-9]*+)?|\.[0-9]++)(?:e[-+]?[0-9]{1,3})?", re.IGNORECASE)
COUNT_TITLES = re.compile(r"n|counts?|freq(uency|uencies|s)?|multiplicit(y|ies)|mult|num(ber)?|copies|total")
_ALLELES = re.compile(
    r"[01?.N-]+|[ACGTU?.*~N-]+|[XRYSWKMBDHV]|[ACGTU?.*~NXRYSWKMBDHV-]{8,}", re.IGNORECASE | re.ASCII
)
_COUNT = re.compile(r"[0-9]{1,12}([.,]00?)?|[0-9]([.,][0-9]+)?e\+?0?[0-9]", re.IGNORECASE)
NOT_AVAILABLE = ("NA", "NAN")
"""A missing allele, as R and numpy write it."""


def plain_alleles(cell: str) -> str:
    """A cell without its spaces, and with plain dots for those that word processors set."""
    return cell.replace(" ", "").replace("·", ".").replace("…", "...")


def whole_number(cell: str) -> int | None:
    """A count as programs write it: 12, 12.0 or 1.2e+01. In 1.000 the mark may part thousands."""
    if not _COUNT.fullmatch(cell):
        return None
    value = float(cell.replace(",", "."))
    return int(value) if value.is_integer() else None


def holds_bases(cell: str) -> bool:
    return cell.upper() not in NOT_AVAILABLE and bool(re.search("(?i)[ACGT]", cell)) and holds_alleles(cell)


@lru_cache(256)  # A wide table has millions of cells, and few different ones.
def holds_alleles(cell: str) -> bool:
    return bool(_ALLELES.fullmatch(plain_alleles(cell)))


def commonest_length(items: Iterable[Sequence[str]]) -> int:
    return Counter(map(len, items)).most_common(1)[0][0]


def is_known_title(cell: str) -> bool:
    return bool(COUNT_TITLES.fullmatch(cell.lower()) or NAME_TITLES.fullmatch(cell.lower()))


def split_table(source: Source) -> tuple[dict[int, list[str]], bool]:
    """The cells of each line, by its number, and whether only spaces separate them."""
    texts = _uncommented(source)
    separator = find_separator(list(texts.values()))
    rows = _split(texts, separator)
    if not rows:
        raise source.error("the file is empty apart from comments")
    while len(rows) > 1 and (footer := _footer(next(reversed(rows.values())))):
        source.notes.append(f"Skipped the {footer} on line {rows.popitem()[0]}.")
    _respell_floats(list(rows.values()))
    if separator == " ":
        _join_numbered_names(list(rows.values()))
    return rows, separator == " "


def _words(row: str) -> list[str]:
    return re.findall(r"[^\s,;]+", row)


def _uncommented(source: Source) -> dict[int, str]:
    """A ``#`` starts a comment, but it can also start a header, or a name such as ``#12``."""
    lines = {number: text.replace("\n", " ") for number, text in table_lines(source.lines)}
    rows = [(number, row) for number, text in lines.items() if (row := text.strip())]
    plain = list(map(_words, [row for _, row in rows if row[0] != "#"][-ROWS_EXAMINED:]))
    width = commonest_length(plain) if plain else 0
    unmarked = [words[0] for words in plain if _is_record(words) or (words and holds_alleles(words[0]))]
    texts = {}
    for line, row in rows:
        if not re.match("#(?![,;\t])", row):  # A lone # before a separator titles a column.
            texts[line] = lines[line]
        elif _is_marked_header(words := _words(row[1:]), width):
            texts[line] = row[1:].strip()
        elif re.match(r"#\w", row) and _is_record(words) and (len(words) == width or not unmarked):
            if unmarked and (not words[0].isdecimal() or any(map(str.isdecimal, unmarked))):
                cause = f"{excerpt('#' + words[0])} could start either a comment or a record"
                raise source.error(f"{cause}; put a space after the #, or rename the record", line)
            texts[line] = row
    return texts


def _is_marked_header(words: Sequence[str], width: int) -> bool:
    """Whether the words after a # title every column, starting with that of the names."""
    if len(words) != width or width < 3 or not NAME_TITLES.fullmatch(words[0].lower()):
        return False
    return all(is_known_title(word) or re.search("[0-9]", word) for word in words)


def _is_record(words: Sequence[str]) -> bool:
    """Whether alleles follow a name. A header's positions and its N do not pass for them."""
    alleles = sum(holds_alleles(word) and word != "N" for word in words[1:])
    return 2 * alleles >= len(words) - 1 > 0 and ":" not in words and not is_known_title(words[0])


def _footer(row: Sequence[str]) -> str | None:
    """What a last row is called, if it is a row of totals or a sentence."""
    if re.fullmatch(r"(grand )?totals?( \(.*\))?:?|sum", row[0].lower()):
        return "totals"
    words = row[0].split()
    sentence = len(row) == 1 and len(words) > 2 and 2 * sum(map(is_title, words)) > len(words)
    return "footnote" if sentence else None


def _split(texts: dict[int, str], separator: str) -> dict[int, list[str]]:
    """The cells of each row that has any, without the empty columns at the sides."""
    rows = {line: cells for line, text in texts.items() if any(cells := split_cells(text, separator))}
    if not rows:
        return rows
    left = min(next(index for index, cell in enumerate(cells) if cell) for cells in rows.values())
    for cells in rows.values():
        del cells[:left]
        while not cells[-1]:
            cells.pop()
    # A row whose last cells are blank is as wide as the widest if its separators say so.
    width = max(map(len, rows.values()))
    for line, cells in rows.items():
        if separator != " " and len(cells) > 1 and texts[line].count(separator) + 1 - left >= width:
            cells += [""] * (width - len(cells))
    return rows


def _respell_floats(rows: Sequence[list[str]]) -> None:
    """If the table was saved as floats, as numpy and pandas do, write 1.0 and 1.9e+01 as whole numbers."""

    def whole(cell: str) -> str:
        if NUMBER.fullmatch(cell) and re.search("[0-9][.,][0-9]", cell):
            value = float(cell.replace(",", "."))
            return str(int(value)) if value.is_integer() else cell
        return cell

    if sum(whole(cell) != cell for cell in rows[-1]) > 1:
        for row in rows:
            spellings = {cell: whole(cell) for cell in set(row)}
            row[:] = map(spellings.__getitem__, row)


def _join_numbered_names(rows: Sequence[list[str]]) -> None:
    """Among cells that spaces separate, ``Hap 1``, ``Hap 2`` and so on are names, not names and counts."""
    word = rows[-1][0]
    named = [row for row in rows if row[0] == word and len(row) > 2 and row[1].isdecimal()]
    if is_title(word) and len(named) > 1 and all(row[1] == str(i) for i, row in enumerate(named, 1)):
        for row in named:
            row[:2] = [f"{word} {row[1]}"]
