"""How names of species are read and compared, and how messages list them."""

from collections.abc import Iterable

from exactgt.errors import listing


def first_few(items: Iterable[str], most: int = 10, separator: str = ", ") -> str:
    """Names are long, so a message gives only a few."""
    return listing(list(items), most, separator)


def name_key(name: str) -> str:
    """The spelling by which names are compared. Newick writes a space as an underscore."""
    return name.replace(" ", "_")


def unquoted(text: str) -> str:
    """A name from a table, without the blanks and the quotes around it."""
    text = text.strip()
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1].replace("''", "'") if quoted else text
