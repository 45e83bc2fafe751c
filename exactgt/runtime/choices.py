"""Options that take one of a few names, a count, or a seed."""

import secrets
from collections.abc import Collection
from numbers import Integral
from typing import Any

from exactgt.errors import InputError


def choose(what: str, value: str, choices: Collection[str]) -> str:
    """Return the choice that the value names, in any letter case, or list the choices."""
    name = str(value).strip().lower()
    if name not in choices:
        raise InputError(f"unknown {what} {value!r}; the choices are {', '.join(choices)}")
    return name


def checked_count(value: Any, name: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def chosen_seed(random_seed: Any) -> int:
    """The user's seed, or a fresh one to report with the result."""
    if random_seed is None:
        return secrets.randbits(32)
    if isinstance(random_seed, bool) or not isinstance(random_seed, Integral) or int(random_seed) < 0:
        raise InputError(f"the seed must be a whole number that is not negative, not {random_seed!r}")
    return int(random_seed)


def derived_seed(seed: int, *key: int) -> int:
    """An independent seed for the part of a job that the key names."""
    import numpy as np  # Reading a genetree needs this module, and should not wait for numpy.

    return int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1, np.uint64)[0])
