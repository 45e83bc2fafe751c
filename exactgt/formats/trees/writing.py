"""The one writer of Newick."""

import re
from collections.abc import Sequence

_PLAIN_NAME = re.compile(r"\w[\w.|/+-]*")


def newick_name(name: str, *, keep_underscores: bool = False) -> str:
    """Quote a name unless it is plain. Readers may take an underscore outside quotes for a space.

    >>> print(newick_name("a_1"), newick_name("O'Brien (2)"), newick_name("a_1", keep_underscores=True))
    a_1 'O''Brien (2)' 'a_1'
    """
    is_plain = _PLAIN_NAME.fullmatch(name) and not (keep_underscores and "_" in name)
    return name if is_plain else "'" + name.replace("'", "''") + "'"


def format_newick(
    root: int, children: Sequence[Sequence[int]], labels: Sequence[str], lengths: Sequence[str] = ()
) -> str:
    """Write a tree of any depth. Labels come already quoted by ``newick_name``, and may end in a comment.

    Inner nodes may have labels too. An empty length is left out.

    >>> format_newick(2, [(), (), (0, 1)], ["A", "B", ""], ["1", "2.5"])
    '(A:1,B:2.5);'
    """
    pieces: list[str] = []
    pending = [root]  # A negative entry, ~node, closes that node's bracket.
    while pending:
        node = pending.pop()
        if node >= 0 and children[node]:
            pieces.append("(")
            pending.append(~node)
            pending += reversed(children[node])
            continue
        if node < 0:
            node, pieces[-1] = ~node, ")"  # The bracket replaces the comma after the last child.
        has_length = node != root and lengths and lengths[node]
        pieces += f"{labels[node]}:{lengths[node]}" if has_length else labels[node], ","
    return "".join(pieces[:-1]) + ";"
