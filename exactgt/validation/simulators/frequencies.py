"""Tests of counts against exact probabilities. Rare outcomes are grouped by those probabilities alone."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from scipy.special import bdtr, bdtrc, chdtrc, chdtri, chndtrinc

from exactgt.validation.checks import LEVEL

LEVEL_OF_A_TEST = LEVEL / 4
"""Three tests of whole distributions and the search for single classes share the level equally."""
POWER = 0.9
"""A difference counts as resolved if the test finds it with this probability."""


@dataclass(frozen=True)
class Frequency:
    """How often an outcome, or a group of rare ones, was seen."""

    label: str
    observed: int
    expected: float
    z_score: float
    p_value: float
    """The two-sided binomial probability of a count so far out."""
    is_off: bool
    """Whether it is too far out, allowing for how many outcomes were looked at."""

    @classmethod
    def of(cls, label: str, observed: int, probability: float, total: int, level: float) -> "Frequency":
        chance = min(max(probability, 0.0), 1.0)
        tails = bdtr(observed, total, chance), bdtrc(observed - 1, total, chance) if observed else 1.0
        p_value, excess = min(2 * float(min(tails)), 1.0), observed - total * chance
        deviation = math.sqrt(total * chance * (1 - chance))
        z_score = excess / deviation if deviation else math.copysign(math.inf, excess) if excess else 0.0
        return cls(label, observed, total * chance, z_score, p_value, p_value <= level)


@dataclass(frozen=True)
class FrequencyTest:
    """Pearson's test on outcomes that exclude each other and cover all samples."""

    name: str
    frequencies: tuple[Frequency, ...]
    chi_square: float
    degrees_of_freedom: int
    p_value: float
    rejects: bool
    resolution: float
    """A simulator is found out if it puts at least this share of its samples in the wrong groups."""

    @classmethod
    def of(cls, name: str, frequencies: Sequence[Frequency], level: float) -> "FrequencyTest":
        degrees, total = len(frequencies) - 1, sum(each.observed for each in frequencies)
        if not degrees:
            return cls(name, tuple(frequencies), 0.0, 0, 1.0, False, 1.0)
        statistic = math.fsum((each.observed - each.expected) ** 2 / each.expected for each in frequencies)
        p_value = float(chdtrc(degrees, statistic))
        # By Cauchy–Schwarz, a total variation distance d gives a non-centrality of at least 4 N d².
        non_centrality = float(chndtrinc(chdtri(degrees, level), degrees, 1 - POWER))
        resolution = min(math.sqrt(non_centrality / total) / 2, 1.0)
        return cls(name, tuple(frequencies), statistic, degrees, p_value, p_value <= level, resolution)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"frequencies": list(map(asdict, self.frequencies))}


def grouped_ranges(
    probabilities: Iterable[float], total: float, least: float
) -> list[tuple[int, int | None, float]]:
    """Join neighbouring numbers 0, 1, 2, ... until each group has the probability ``least``.

    A group is its first number, its last, and its probability. The last group has no end, and holds what
    the others leave of ``total``.

    >>> grouped_ranges([0.5, 0.125, 0.125, 0.125], 1, 0.2)
    [(0, 0, 0.5), (1, 2, 0.25), (3, None, 0.25)]
    """
    groups: list[tuple[int, int | None, float]] = []
    first, held = 0, 0.0
    for number, probability in enumerate(probabilities):
        held += probability
        if held >= least and total - held >= least:
            groups.append((first, number, held))
            first, total, held = number + 1, total - held, 0.0
    return [*groups, (first, None, total)]
