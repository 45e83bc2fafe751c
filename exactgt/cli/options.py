"""Options that several commands share. A command takes a dataclass here as one parameter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from exactgt.errors import InputError

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[
    int | None, Option(min=0, metavar="S", help="Random seed; a fresh one is reported if left out.")
]
TimeLimit = Annotated[str | None, Option(metavar="TIME", help="Stop after this long, such as 90s or 2h.")]
"""A command with no forecast takes this as ``max_time``. The parser makes that its deadline."""
Convention = Annotated[
    str, Option(metavar="NAME", help="ordered (p0), labelled (p), or unordered (p*, which sums to 1).")
]
ModelName = Annotated[
    str,
    Option(
        metavar="M",
        help="kingman, beta:ALPHA, bolthausen-sznitman, dirac:PSI, star, eldon-wakeley:C1,C2,PSI, "
        "durrett-schweinsberg:C1,C2, or a sum such as 0.5*kingman+0.5*beta:3/2.",
    ),
]


@dataclass(frozen=True)
class ModelOptions:
    theta: Annotated[str | None, Option(metavar="T", help="Mutation rate θ = 2r, such as 4.8 or 24/5.")] = (
        None
    )
    rate: Annotated[str | None, Option(metavar="R", help="Mutation rate r on each lineage.")] = None
    model: ModelName = "kingman"


@dataclass(frozen=True)
class SizeHistoryOptions:
    growth: Annotated[
        str | None,
        Option(metavar="G", help="The population has grown exponentially at this rate, in coalescent units."),
    ] = None
    epochs: Annotated[
        str | None,
        Option(metavar="TIME:SIZE,...", help="Sizes relative to the present; each holds from its time back."),
    ] = None
    demes: Annotated[
        Path | None, Option(metavar="FILE", help="Take the population's sizes from a one-deme demes model.")
    ] = None


@dataclass(frozen=True)
class ArithmeticOptions:
    arithmetic: Annotated[str, Option(metavar="NAME", help="float, rational, mp or symbolic.")] = "float"
    digits: Annotated[int | None, Option(metavar="N", help="Significant digits for mp.  [default: 30]")] = (
        None
    )


@dataclass(frozen=True)
class LimitOptions:
    heading = "Limits"

    max_memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="Refuse jobs that need more, such as 8GB.  [default: 80% of free]"),
    ] = None
    max_time: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="Refuse or stop jobs that take longer, such as 12h.  [default: refuse over 30min]",
        ),
    ] = None


def whole_numbers(text: str, option: str) -> int | Sequence[int]:
    """One number, a list or a range. In a list, ``1,000`` is refused as a thousands separator.

    >>> list(whole_numbers("2:4", "--size")), list(whole_numbers("10:30:10", "--size"))
    ([2, 3, 4], [10, 20, 30])
    """
    compact, count = re.sub(r"\s*([,:-]|\.\.)\s*", r"\1", text.strip()), "([0-9]{1,18})"
    if re.fullmatch(rf"{count}(,(?!0){count})*", compact):
        return list(map(int, compact.split(","))) if "," in compact else int(compact)
    if found := re.fullmatch(rf"{count}(?::|-|\.\.){count}(?::{count})?", compact):
        first, last, step = map(int, found.groups("1"))
        if step and first <= last:
            return range(first, last + 1, step)
    raise InputError(f"cannot read {option} {text!r}; write it like 5, 2:8, 10:100:10 or 1,2,5")
