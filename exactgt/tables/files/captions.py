"""The parameters that a table's caption or title states, in our words or in a user's."""

import re

from exactgt.tables.titles import meaning

NOUNS = {
    "name": "sample",
    "tree": "tree",
    "species_tree": "species tree",
    "model": "model",
    "matrix": "mutation matrix",
    **{name: f"number of {name}" for name in ("sites", "alleles", "loci", "copies")},
}
"""A caption gives these in a sentence such as "The model is Kingman"."""

_NUMBER = r"[0-9]+(?:[.,/][0-9]+)?(?:e[-+]?[0-9]+)?"
# A number that starts a list or a range, as in "n = 2 to 5", is not the value of every row.
_EQUATION = re.compile(
    rf"(?<![\w/])(theta|θ|rate|r|alpha|α|psi|ψ|growth|n|m) *= *(?>({_NUMBER}))"
    r"(?!\w|\s*(?:[,:–-]|and|to|or|\.\.)\s*[0-9.…])"
)
_SETTING = re.compile(r"\b(convention|rooted|folded|matrix) *[=:] *([\w-]+(?:[ ./|]+[0-9]+)*)")
# The words that give a setting. Each counts only if the caption does not use its opposite too.
_WORDS = {
    "convention": {
        "unordered": r"\bunordered (convention|probabilit|likelihood)|\(unordered\)|\bp\*",
        "ordered": r"\bordered (convention|probabilit|likelihood)|\(ordered\)|\bp0\b",
        "labelled": r"\blabell?ed (convention|probabilit|likelihood)|\(labell?ed\)",
    },
    "rooted": {"true": r"\brooted (gene ?)?tree", "false": r"\bunrooted (gene ?)?tree"},
    "folded": {"true": r"\bfolded (site|freq|spectr)", "false": r"\bunfolded (site|freq|spectr)"},
}


def stated_in(caption: str) -> dict[str, set[str]]:
    """Each parameter that the caption gives, with every value that it gives for it.

    >>> stated_in("Ordered probabilities for θ = 0.5 and n = 2 to 4. The model is beta:1.5.")
    {'model': {'beta:1.5'}, 'theta': {'0.5'}, 'convention': {'ordered'}}
    """
    stated: dict[str, set[str]] = {}
    for name, noun in NOUNS.items():
        sentence = re.compile(rf"\bThe {noun} is (.{{1,100000}}?)\.(?= [A-Z]|$)")
        if values := sentence.findall(caption):
            stated[name], caption = set(values), sentence.sub("", caption)
    for word, value in [*_EQUATION.findall(caption), *_SETTING.findall(caption)]:
        stated.setdefault(meaning(word).name, set()).add(value)
    if "are functions of theta" in caption:
        stated["theta"] = {"theta"}
    for name, words in _WORDS.items():
        if values := [value for value, word in words.items() if re.search(word, caption, re.IGNORECASE)]:
            stated.setdefault(name, set(values))
    return stated
