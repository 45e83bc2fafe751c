"""Limits of memory and time, checked before the work starts."""

import re
from dataclasses import dataclass, field
from typing import Any

from exactgt.errors import InputError, TooLargeError
from exactgt.runtime.costs import Cost
from exactgt.runtime.machine import available_memory

# A job that is expected to take over half an hour starts only if the user allows it.
DEFAULT_MAX_SECONDS = 1800.0
PROCESS_BYTES = 1.8e8
"""Python with numba loaded. It counts towards a user's limit once the job itself is over half as large."""
_ALWAYS_AVAILABLE = 5e7
"""A job this small runs without asking the system what is free, which would take longer than the job."""
_BYTES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_SECONDS = {"": 1.0, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_AMOUNT = r"\s*(inf|[0-9]*\.?[0-9]+(?:e[+-]?[0-9]+)?)\s*"


@dataclass(frozen=True)
class Limits:
    """Bytes and seconds that one computation may take. ``None`` bytes means 80% of what is available."""

    memory: float | None = None
    seconds: float = DEFAULT_MAX_SECONDS
    is_deadline: bool = field(default=False, compare=False)
    """Whether the user gave the time. The default refuses jobs by their forecast, but stops none."""

    @classmethod
    def of(cls, max_memory: float | str | None = None, max_time: float | str | None = None) -> "Limits":
        """Read limits such as ``"2GB"`` and ``"3h"``, or plain bytes and seconds."""
        return cls(
            None if max_memory is None else _parse_bytes(str(max_memory)),
            DEFAULT_MAX_SECONDS if max_time is None else _parse_seconds(str(max_time)),
            max_time is not None,
        )

    @property
    def max_time(self) -> float | None:
        """The keyword that gives this limit of time again."""
        return self.seconds if self.is_deadline else None

    @property
    def keywords(self) -> dict[str, Any]:
        """These limits as the public functions take them."""
        return {"max_memory": self.memory, "max_time": self.max_time}

    def memory_bytes(self) -> float:
        return 0.8 * available_memory() if self.memory is None else self.memory

    def excess(self, cost: Cost) -> str | None:
        """Say which limit the cost passes and how to raise it, or return None if it fits."""
        needed = cost.memory + PROCESS_BYTES * (self.memory is not None and cost.memory > PROCESS_BYTES / 2)
        if (self.memory is not None or needed > _ALWAYS_AVAILABLE) and needed > self.memory_bytes():
            limit = format_bytes(self.memory_bytes())
            return f"{format_bytes(needed)} of memory, and the limit is {limit} (--max-memory)"
        if cost.seconds > self.seconds:
            limit = format_seconds(self.seconds)
            return f"{format_seconds(cost.seconds)}, and the limit is {limit} (--max-time)"
        return None

    def require(
        self, cost: Cost, advice: str, *, purpose: str = "for an exact answer", unit: str = "states"
    ) -> None:
        """Refuse a job that does not fit, with its size in ``unit`` unless its cost counts no states."""
        if excess := self.excess(cost):
            size = f"{format_count(cost.states)} {unit} need" if cost.states > 1 else "it needs"
            raise TooLargeError(f"too large {purpose}: {size} {excess}. {advice}")


def _parse_bytes(text: str) -> float:
    match = re.fullmatch(_AMOUNT + r"([kmgt]?)(i?)b?\s*", text.lower())
    if not match or float(match[1]) == 0:
        raise InputError(f"cannot read the memory limit {text!r}; write it like 500MB or 8GB")
    unit = 1024.0 ** list(_BYTES).index(match[2]) if match[3] else _BYTES[match[2]]
    return float(match[1]) * unit


def _parse_seconds(text: str) -> float:
    match = re.fullmatch(_AMOUNT + r"(s|min|m|h|d|)\s*", text.lower())
    if not match or float(match[1]) == 0:
        raise InputError(f"cannot read the time limit {text!r}; write it like 90s, 30min or 12h")
    return float(match[1]) * _SECONDS[match[2]]


def format_count(count: float) -> str:
    if count > 1e100:  # Estimates this large are capped on the way.
        return "over 1e100"
    return f"{count:,.0f}" if count < 1e7 else f"{count:.1e}".replace("e+0", "e").replace("e+", "e")


def _in_largest_unit(amount: float, units: dict[str, float]) -> str:
    unit = max(
        (name for name in units if units[name] <= amount), key=units.__getitem__, default=next(iter(units))
    )
    value = amount / units[unit]
    return f"{value:.2g} {unit}" if value < 10 else f"{format_count(value)} {unit}"


def format_bytes(amount: float) -> str:
    return _in_largest_unit(amount, {f"{prefix.upper()}B": size for prefix, size in _BYTES.items()})


def format_seconds(seconds: float) -> str:
    return _in_largest_unit(seconds, {"s": 1, "min": 60, "h": 3600, "days": 86400, "years": 3.156e7})
