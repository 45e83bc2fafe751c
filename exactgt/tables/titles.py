"""What the titles of a table's columns mean, in our spelling or in a user's."""

import re
from functools import lru_cache
from typing import NamedTuple

from exactgt.tables.schemas import BOUNDS, DECIMAL, NAME, SCHEMAS

VALUE = "value"
"""The main result of any kind of table."""
_SYNONYMS = {
    "tree": ("types", "genetree", "gene_tree", "paths"),
    "counts": ("allele_counts", "configuration"),
    "n": ("size", "sample_size"),
    "m": ("lineages",),
    "sites": ("s", "segregating_sites"),
    "theta": ("θ",),
    "rate": ("r",),
    "alpha": ("α",),
    "psi": ("ψ",),
    "growth": ("growth_rate",),
    NAME: (),
    VALUE: ("p", "p*", "p0", "prob", "likelihood", "exact", "fraction", DECIMAL, "g", "g(n,m)"),
}
_NAMES = {word: name for name, words in _SYNONYMS.items() for word in (name, *words)}
_NAMES |= {name: name for schema in SCHEMAS.values() for name in schema.columns}
_NAMES |= {schema.results[0]: VALUE for schema in SCHEMAS.values()}
_CONVENTIONS = {"p*": "unordered", "p0": "ordered"}


class Title(NamedTuple):
    name: str
    """Our name for the column, which is blank if the title is unknown."""
    fixed: dict[str, str]
    """Parameters that the title gives for its own column, as ``theta=0.1`` does."""
    is_wide: bool = False
    """Whether this is one of a row of columns that differ in a parameter, and so may have blank cells."""


@lru_cache(1 << 12)
def meaning(title: str) -> Title:
    """
    >>> meaning("Sample size").name, meaning("θ = 0.5").fixed, meaning("p0 (theta=2)").fixed
    ('n', {'theta': '0.5'}, {'convention': 'ordered', 'theta': '2'})
    """
    word = re.sub(r"[\s_-]+", "_", title.strip().lower())
    if word in _NAMES:
        return Title(_NAMES[word], {"convention": _CONVENTIONS[word]} if word in _CONVENTIONS else {})
    before, equals, value = (part.strip() for part in title.partition("="))
    if not equals:  # R turns the title theta=0.5 into theta.0.5.
        found = re.fullmatch(r"(?i)(theta|θ|alpha|α|psi|ψ)[ ._]([0-9]+\.?[0-9]*)", title)
        return meaning("=".join(found.groups())) if found else Title("", {})
    if (parameter := meaning(before).name) not in ("", VALUE):
        return Title(VALUE, {parameter: value}, True)
    if found := re.fullmatch(r"([^(=]+)\(([^(]+)\)", title) or re.fullmatch(
        r"([^\s,_=]+)[\s,_]+([^\s,_]+)", title
    ):
        result, setting = map(meaning, found.groups())
        if result.name in (VALUE, *BOUNDS) and setting.is_wide:
            return Title(result.name, result.fixed | setting.fixed, True)
    return Title("", {})


def is_header(cells: list[str]) -> bool:
    """Whether a row titles a column of results and a column that says what they are for."""
    names = {meaning(cell).name for cell in cells} - {""}
    return len(names) > 1 and not names.isdisjoint((VALUE, *BOUNDS))
