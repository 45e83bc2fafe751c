"""Names as Newick needs them."""

import re


def newick_name(name: str, *, keep_underscores: bool = False) -> str:
    """Quote a name unless it is plain. Readers may take an underscore outside quotes for a space.

    >>> print(newick_name("a_1"), newick_name("O'Brien (2)"), newick_name("a_1", keep_underscores=True))
    a_1 'O''Brien (2)' 'a_1'
    """
    is_plain = re.fullmatch(r"\w[\w.|/+-]*", name) and not (keep_underscores and "_" in name)
    return name if is_plain else "'" + name.replace("'", "''") + "'"
