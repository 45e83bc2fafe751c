"""Options that take one of a few names."""

from collections.abc import Collection

from exactgt.errors import InputError


def choose(what: str, value: str, choices: Collection[str]) -> str:
    """Return the choice that the value names, in any letter case, or list the choices."""
    name = str(value).strip().lower()
    if name not in choices:
        raise InputError(f"unknown {what} {value!r}; the choices are {', '.join(choices)}")
    return name
