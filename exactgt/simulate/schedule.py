"""When each sequence of a simulated sample is taken."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from exactgt.arithmetic import Floats, as_parameter
from exactgt.coalescent.sizes import SizeHistory
from exactgt.errors import InputError
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime.choices import checked_count

# Waits are added to ∫ν dt in floats, which past this would keep fewer than four of their digits.
_MOST_ELAPSED = 1e12


class SamplingTimes(NamedTuple):
    """The leaves from the youngest to the oldest."""

    leaves: np.ndarray
    ages: np.ndarray
    elapsed: np.ndarray
    """∫ν dt up to each age, and then infinity."""

    @classmethod
    def of(cls, ages: np.ndarray, sizes: SizeHistory) -> "SamplingTimes":
        leaves = np.argsort(ages, kind="stable")
        elapsed = sizes.elapsed(ages[leaves])
        if not elapsed[-1] < _MOST_ELAPSED:
            raise InputError(
                f"at age {ages.max():g} the population is too small or too old to be sampled; "
                "ages are in coalescent units of the present size"
            )
        return cls(leaves, ages[leaves], np.append(elapsed, np.inf))


def listed_ages(size: int | None, ages: Any) -> np.ndarray:
    """One age for each sequence, from either argument of a simulator or from both.

    >>> listed_ages(None, "2@0, 1/2, 2 @ 1").tolist()
    [0.0, 0.0, 0.5, 1.0, 1.0]
    """
    if ages is None:
        if size is None:
            raise InputError("give the number of sequences (--size), or their ages (--ages)")
        return np.zeros(checked_count(size, "the sample size", 1, MAX_SAMPLE_SIZE))
    if isinstance(ages, str):
        parts = [
            part.rpartition("@") for part in re.split(r"[,;\s]+", re.sub(r"\s*@\s*", "@", ages).strip(" ,;"))
        ]
        pairs: list[Any] = [(age, int(count) if count.isdecimal() else count or 1) for count, _, age in parts]
    elif isinstance(ages, Iterable):
        pairs = list(ages.items()) if isinstance(ages, Mapping) else [(age, 1) for age in ages]
    else:
        raise InputError(f"give one age for each sequence, or a dict from age to count, not {ages!r}")
    counts = [checked_count(count, "the count at an age", 1, MAX_SAMPLE_SIZE) for _, count in pairs]
    values = [Floats().number(as_parameter(age, "an age")) for age, _ in pairs]
    if checked_count(sum(counts), "the sample size", 1, MAX_SAMPLE_SIZE) != size and size is not None:
        raise InputError(f"the size is {size}, but there are ages for {sum(counts):,} sequences")
    if min(values) < 0:
        raise InputError(f"an age is a time before the present, so it cannot be {min(values):g}")
    return np.repeat(values, counts)
