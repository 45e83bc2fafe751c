"""The trees of a Newick or NEXUS file, one at a time and in bounded memory."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from exactgt.errors import InputError
from exactgt.glass.reading.newick import RESERVED, NewickError, Nodes, mask, parse, unmask

MAX_TREE_CHARACTERS = 50_000_000
_CHUNK_CHARACTERS = 1 << 18
_NOT_TEXT = "this is not UTF-8 text; unpack it or save it as UTF-8"
_NEXUS = re.compile(r"\s*#nexus", re.IGNORECASE)
_NEXUS_TREE = re.compile(r"\s*u?tree\b\s*\*?([^=]*)=([^(]*)", re.IGNORECASE)
_NEXUS_COMMAND = re.compile(r"\s*(begin\s+trees|translate|taxlabels)\b", re.IGNORECASE)

KeepComment = Callable[[re.Match[str]], object]


class TreeStatement(NamedTuple):
    line: int
    name: str  # Empty in Newick.
    prefix: str  # Masked comments before the tree.
    text: str  # Masked, from the first bracket up to the semicolon.
    translation: Mapping[str, str]


def is_newick_text(source: object) -> bool:
    """Whether this is a tree written out, and not the name of a file."""
    if not isinstance(source, str) or os.path.exists(source):
        return False
    return "(" in source and ("," in source or ";" in source)


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Open a file, or standard input for ``-``, to be read in pieces."""
    try:
        piped = str(path) == "-"
        with open(sys.stdin.fileno() if piped else path, encoding="utf-8-sig", closefd=not piped) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path}: {_NOT_TEXT}") from None


def tree_statements(file: TextIO, source: str, keep: KeepComment) -> Iterator[TreeStatement]:
    is_nexus = False
    taxa: dict[str, str] = {}
    translation = taxa
    for line, statement in _statements(file, source, keep):
        if header := _NEXUS.match(statement):
            is_nexus = True
        if not is_nexus:
            start = statement.find("(")
            prefix = statement if start < 0 else statement[:start]
            if stray := unmask(re.sub(r"(?m)^\s*#.*\n", "", prefix)):
                line += prefix.count("\n", 0, len(prefix) - len(prefix.lstrip()))
                raise InputError(
                    f"{source}, line {line}: expected a Newick tree or #NEXUS, but found "
                    f"{stray.splitlines()[0][:40]!r}"
                )
            if start >= 0:
                yield TreeStatement(line + prefix.count("\n"), "", prefix, statement[start:], translation)
        elif tree := _NEXUS_TREE.match(statement):
            line += tree[0].count("\n")
            yield TreeStatement(line, unmask(tree[1]), "", statement[tree.end() :], translation)
        elif command := _NEXUS_COMMAND.match(statement, header.end() if header else 0):
            word, body = command[1].lower(), statement[command.end() :]
            if word == "taxlabels":
                names = list(map(unmask, body.split()))
                taxa = {str(number): name for number, name in enumerate(names, 1)}
                taxa |= zip(names, names, strict=True)
            elif word == "translate":
                translation = _translation(body, source, line + command[0].count("\n"))
            else:
                translation = taxa
        elif re.match(r"\s*(u?tree\b|\()", statement, re.IGNORECASE):
            line += statement.count("\n", 0, len(statement) - len(statement.lstrip()))
            raise InputError(f"{source}, line {line}: in NEXUS, write a tree as 'tree NAME = (...);'")


def parse_statements(statements: Sequence[TreeStatement], source: str) -> Nodes:
    try:
        return parse([statement.text for statement in statements])
    except NewickError as error:
        raise InputError(f"{source}, line {statements[error.tree].line + error.lines}: {error}") from None


def _translation(body: str, source: str, line: int) -> dict[str, str]:
    table: dict[str, str] = {}
    for entry in body.split(","):
        words = list(map(unmask, entry.split()))
        if words and (len(words) != 2 or table.setdefault(words[0], words[1]) != words[1]):
            line += entry.count("\n", 0, len(entry) - len(entry.lstrip()))
            raise InputError(
                f"{source}, line {line}: expected a new key and one name in the translate table, "
                f"but found {' '.join(words)[:60]!r}"
            )
        line += entry.count("\n")
    return table


def _statements(file: TextIO, source: str, keep: KeepComment) -> Iterator[tuple[int, str]]:
    """Yield the masked text between semicolons, and the line where it starts."""
    line, masked, raw, ended = 1, "", "", False
    while not ended:
        chunk = file.read(max(_CHUNK_CHARACTERS, len(raw)))
        if any(character in chunk for character in RESERVED):
            raise InputError(f"{source}: {_NOT_TEXT}")
        ended, raw = not chunk, raw + chunk
        cut = len(raw) if ended else raw.rfind(";") + 1
        more, unclosed = mask(raw[:cut], keep)
        raw = unclosed + raw[cut:]
        *complete, masked = (masked + more).split(";")
        for statement in complete:
            yield line, statement
            line += statement.count("\n")
        if unclosed and (ended or (unclosed[0] == "'" and "\n" in unclosed)):
            line += masked.count("\n")
            raise InputError(
                f"{source}, line {line}: a {'comment' if raw[0] == '[' else 'quote'} is never closed"
            )
        if len(masked) + len(raw) > MAX_TREE_CHARACTERS:
            raise InputError(
                f"{source}, line {line}: no ';' ends a tree within {MAX_TREE_CHARACTERS:,} characters"
            )
    yield line, masked
