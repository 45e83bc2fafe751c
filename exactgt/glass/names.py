"""How names of species are compared, and how messages list them."""

from collections.abc import Iterable

from exactgt import errors


def listing(items: Iterable[str], separator: str = ", ", most: int = 10) -> str:
    """Names are long, so a message gives only a few."""
    return errors.listing(list(items), most, separator)


def name_key(name: str) -> str:
    """The spelling by which names are compared. Newick writes a space as an underscore."""
    return name.replace(" ", "_")
