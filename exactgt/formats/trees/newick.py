"""Newick's grammar, for many trees at once and without recursion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactgt.formats.text.statements import unmask

_PUNCTUATION = b"(),:;"
_OPEN, _CLOSE, _COMMA, _COLON, _END = _PUNCTUATION
_TO_SEPARATOR = bytes.maketrans(_PUNCTUATION, b";" * len(_PUNCTUATION))


class NewickError(ValueError):
    """A fault in one tree of several, so many lines below that tree's first."""

    def __init__(self, cause: str, tree: int, lines: int) -> None:
        super().__init__(cause)
        self.tree, self.lines = tree, lines


@dataclass(frozen=True)
class Nodes:
    """The nodes of several trees, each in preorder. Labels and lengths are masked bytes, empty if absent."""

    starts: np.ndarray  # Tree i holds the nodes from starts[i] up to starts[i + 1].
    parents: np.ndarray  # -1 for a root.
    depths: np.ndarray  # Branches from the root.
    is_leaf: np.ndarray
    labels: np.ndarray
    lengths: np.ndarray


def parse(trees: Sequence[str]) -> Nodes:
    """Parse masked trees, each without its semicolon.

    >>> nodes = parse(["((A:1,B:2)90:3,C)"])
    >>> nodes.parents.tolist(), nodes.labels.tolist()
    ([-1, 0, 1, 1, 0], [b'', b'90', b'A', b'B', b'C'])
    """
    text = ";".join(["", *trees, ""]).encode()
    separated = text.translate(_TO_SEPARATOR)
    places = np.flatnonzero(np.frombuffer(separated, np.uint8) == _END)
    marks = np.frombuffer(text, np.uint8)[places]
    after = np.fromiter(separated[1:].split(b";"), object, len(marks))  # The text after each mark.
    depths = np.cumsum((marks == _OPEN).astype(np.int32) - (marks == _CLOSE), dtype=np.int32)
    if fault := _first_fault(marks, after, depths, np.diff(places) > 1):
        position, cause = fault
        before = text[: places[position]]
        raise NewickError(cause, before.count(b";") - 1, before.count(b"\n", before.rfind(b";")))

    # A node begins after one of "(,;" and ends at one of "),;". At one depth, beginnings and ends alternate.
    begins = np.flatnonzero((marks[:-1] != _CLOSE) & (marks[:-1] != _COLON))
    ends = np.flatnonzero((marks[1:] != _OPEN) & (marks[1:] != _COLON)) + 1
    depths = depths.astype(np.min_scalar_type(depths.max()))  # Small integers sort in linear time.
    by_depth = np.argsort(depths[begins], kind="stable")
    ends[by_depth] = ends[np.argsort(depths[ends - 1], kind="stable")]

    # At one depth siblings are adjacent, and the first of them directly follows its parent in preorder.
    is_first = marks[begins[by_depth]] != _COMMA
    parents = np.empty(len(begins), np.int64)
    parents[by_depth] = by_depth[is_first][np.cumsum(is_first) - 1] - 1
    roots = np.flatnonzero(marks[begins] == _END)
    parents[roots] = -1

    has_length = marks[ends - 1] == _COLON
    lengths = after[np.where(has_length, ends - 1, -1)]
    is_leaf = marks[begins + 1] != _OPEN
    labels = after[ends - 1 - has_length]
    return Nodes(np.append(roots, len(begins)), parents, depths[begins], is_leaf, labels, lengths)


def _first_fault(
    marks: np.ndarray, after: np.ndarray, depths: np.ndarray, has_text: np.ndarray
) -> tuple[int, str] | None:
    previous, mark, depth = marks[:-1], marks[1:], depths[1:]
    stray = (mark == _OPEN) & has_text
    stray[stray] = [bool(text.strip() and unmask(text.decode())) for text in after[:-1][stray]]
    faults = {
        "a '(' follows a name, a length or a ')'; a ',' or the ';' that ends a tree is missing": stray
        | ((mark == _OPEN) & ((previous == _CLOSE) | (previous == _COLON))),
        "a ')' has no '('": depth < 0,
        "a ',' stands outside all brackets": (mark == _COMMA) & (depth == 0),
        "the tree ends before every '(' is closed": (mark == _END) & (depth > 0),
        "a branch has two ':'; quote any name that holds one": (mark == _COLON) & (previous == _COLON),
    }
    return min(((int(at.argmax()) + 1, cause) for cause, at in faults.items() if at.any()), default=None)
