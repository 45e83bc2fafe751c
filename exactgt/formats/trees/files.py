"""The trees of a Newick or NEXUS file, one at a time and in bounded memory."""

import io
import itertools
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from exactgt.errors import InputError
from exactgt.formats.text.statements import KeepComment, statements, unmask
from exactgt.formats.trees.newick import NewickError, Nodes, parse
from exactgt.runtime.opening import input_name, open_text

MAX_TREE_CHARACTERS = 50_000_000
_NEXUS = re.compile(r"\s*#nexus", re.IGNORECASE)
_MS_COMMAND = re.compile(r"\s*\S*(ms|scrm)\S*\s+[0-9]+\s+[0-9]+\s+-")
"""This starts the whole output of ms, in which seeds and sites stand between the trees."""
_NEXUS_TREE = re.compile(r"\s*u?tree\b\s*\*?([^=]*)=([^(]*)", re.IGNORECASE)
_NEXUS_COMMAND = re.compile(r"\s*(begin\s+trees|translate|taxlabels)\b", re.IGNORECASE)


class TreeStatement(NamedTuple):
    line: int
    name: str  # Empty in Newick.
    prefix: str  # Masked comments before the tree.
    text: str  # Masked, from the first bracket up to the semicolon.
    translation: Mapping[str, str]


class Phylogeny(NamedTuple):
    """One tree as its file gives it, with the nodes in preorder."""

    parents: list[int]  # The root's is -1.
    labels: list[str]  # Empty where a node has none.
    lengths: list[float]  # NaN where a branch has none.
    is_leaf: list[bool]


def is_newick_text(source: object) -> bool:
    """Whether this is a tree written out, and not the name of a file."""
    if not isinstance(source, str) or os.path.exists(source):
        return False
    return "(" in source and ("," in source or ";" in source)


def read_tree(source: str | Path) -> Phylogeny:
    """Read the only tree of a Newick or NEXUS file, or of Newick text.

    >>> read_tree("((A:1,'B b':2)90:3,C);").labels
    ['', '90', 'A', 'B b', 'C']
    """
    statement, name = only_tree(source, "tree", lambda comment: False)
    nodes = parse_statements([statement], name)
    is_leaf = nodes.is_leaf.tolist()
    labels = [unmask(token.decode()) for token in nodes.labels]
    labels = [statement.translation.get(x, x) if leaf else x for x, leaf in zip(labels, is_leaf, strict=True)]
    try:
        lengths = [float(unmask(token.decode()) or math.nan) for token in nodes.lengths]
    except ValueError as error:
        raise InputError(f"{name}, line {statement.line}: a branch length is no number ({error})") from None
    return Phylogeny(nodes.parents.tolist(), labels, lengths, is_leaf)


def only_tree(source: str | Path, kind: str, keep: KeepComment) -> tuple[TreeStatement, str]:
    """The one tree that a file or text must hold, and what messages call its source."""
    is_text = is_newick_text(source)
    name = f"the {kind}" if is_text else input_name(source)
    with io.StringIO(str(source), None) if is_text else open_text(source) as file:
        found = list(itertools.islice(tree_statements(file, name, keep), 2))
    if len(found) != 1:
        raise InputError(f"{name}: expected one {kind}, but found {'several' if found else 'none'}")
    return found[0], name


def tree_statements(file: TextIO, source: str, keep: KeepComment) -> Iterator[TreeStatement]:
    is_nexus = is_from_ms = False
    taxa: dict[str, str] = {}
    translation = taxa
    for line, statement in statements(file, source, keep, MAX_TREE_CHARACTERS):
        if header := _NEXUS.match(statement):
            is_nexus = True
        if not is_nexus:
            start = statement.find("(")
            prefix = statement if start < 0 else statement[:start]
            is_from_ms = is_from_ms or bool(_MS_COMMAND.match(prefix))
            if not is_from_ms and (stray := unmask(re.sub(r"(?m)^\s*#.*\n", "", prefix))):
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


def parse_statements(trees: Sequence[TreeStatement], source: str) -> Nodes:
    try:
        return parse([tree.text for tree in trees])
    except NewickError as error:
        raise InputError(f"{source}, line {trees[error.tree].line + error.lines}: {error}") from None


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
