"""What the titles of a table's columns mean, in our spelling or in a user's."""

import re
from typing import NamedTuple

from exactgt.tables.kinds.alleles import FiniteAlleles, Partitions
from exactgt.tables.kinds.blocks import Green, Spectra
from exactgt.tables.kinds.genetrees import Genetrees
from exactgt.tables.kinds.kind import Kind
from exactgt.tables.kinds.species import Glass

KINDS: tuple[type[Kind], ...] = (Genetrees, Partitions, FiniteAlleles, Glass, Spectra, Green)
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
    VALUE: ("p", "p*", "p0", "prob", "likelihood", "exact", "fraction", "decimal", "g", "g(n,m)"),
}
_NAMES = {word: name for name, words in _SYNONYMS.items() for word in (name, *words)}
_NAMES |= {name: name for kind in KINDS for name in kind.columns}
_NAMES |= {kind.results[0]: VALUE for kind in KINDS}
_CONVENTIONS = {"p*": "unordered", "p0": "ordered"}


class Title(NamedTuple):
    name: str
    """Our name for the column; blank if it is unknown."""
    fixed: dict[str, str]
    """Parameters that the title gives for its own column, as ``theta=0.1`` does."""


def meaning(title: str) -> Title:
    """
    >>> meaning("Sample size").name, meaning("θ = 0.5")
    ('n', Title(name='value', fixed={'theta': '0.5'}))
    """
    word, equals, value = (part.strip() for part in title.partition("="))
    word = re.sub(r"[\s_-]+", "_", word.lower())
    name = _NAMES.get(word, "")
    if equals and name:
        return Title(VALUE, {name: value})
    return Title(name, {"convention": _CONVENTIONS[word]} if word in _CONVENTIONS else {})


def is_header(cells: list[str]) -> bool:
    """Whether a row titles a column of results and a column that says what they are for."""
    names = {meaning(cell).name for cell in cells} - {""}
    return len(names) > 1 and any(name == VALUE or name in Glass.results for name in names)
