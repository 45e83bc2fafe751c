"""A number, how it was found, and how well it is known."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

EXACT, SAMPLED, MIXED = "exact", "monte-carlo", "mixed"

_MOST_DECIMALS = 10


@dataclass(frozen=True)
class Value:
    """An exact or a sampled number. It prints with the digits that its error leaves.

    >>> print(Value(-43.85546), Value(-43.85546, 0.0123, SAMPLED), Value(-43.85546, None, SAMPLED), sep="; ")
    -43.85546; -43.855 ± 0.012; -43.9 (not reliable)
    """

    estimate: float
    error: float | None = 0.0
    """The Monte Carlo standard error. It is 0 for an exact value, and None when none can be trusted."""
    method: str = EXACT
    numerical_error: float = 0.0
    """The estimated error of an exact method's integration over time."""

    @classmethod
    def total(cls, values: Iterable["Value"]) -> "Value":
        """The sum of independent values, such as the log-likelihoods of several loci."""
        parts = list(values)
        errors, methods = [part.error for part in parts], {part.method for part in parts} or {EXACT}
        return cls(
            math.fsum(part.estimate for part in parts),
            None if None in errors else math.hypot(*filter(None, errors)),
            methods.pop() if len(methods) == 1 else MIXED,
            sum(part.numerical_error for part in parts),
        )

    @property
    def reliable(self) -> bool:
        return self.error is not None

    def plus(self, constant: float) -> "Value":
        return replace(self, estimate=self.estimate + constant)

    def times(self, factor: float) -> "Value":
        error = self.error and self.error * abs(factor)
        return Value(self.estimate * factor, error, self.method, self.numerical_error * abs(factor))

    def text(self, digits: int = 10) -> str:
        """An exact value gets this many significant digits. An error is shown to two."""
        if self.error is None:
            return f"{self.estimate:.{'1f' if abs(self.estimate) >= 10 else '2g'}} (not reliable)"
        if not 0 < self.error < math.inf:
            return f"{self.estimate:z.{digits}g}"
        decimals = max(1 - math.floor(math.log10(self.error)), 0)
        if decimals > _MOST_DECIMALS:
            return f"{self.estimate:.{digits}g} ± {self.error:.2g}"
        return f"{self.estimate:z.{decimals}f} ± {self.error:.{decimals}f}"

    def __str__(self) -> str:
        return self.text()


def numerical_error_text(error: float, digits: int | None = None) -> str | None:
    """The error of integrating over time, if there is any. ``digits`` are those of mp arithmetic."""
    if not error:
        return None
    if digits:
        return f"two grids of time agree to {digits} digits; that is an estimate, not a proof"
    return f"about {error:.0e} or less in the log, judged from two grids of time"


def interval_text(low: float, high: float, digits: int = 4) -> str:
    """An interval, of which an infinite end is shown as open.

    >>> interval_text(2.6094, 8.6531), interval_text(12, math.inf)
    ('2.609 to 8.653', '12 and above (open)')
    """
    first, last = rounded_text(low, digits), rounded_text(high, digits)
    if high == math.inf:
        return "any value (open)" if low == -math.inf else f"{first} and above (open)"
    return f"up to {last} (open)" if low == -math.inf else f"{first} to {last}"


def rounded_text(number: float, digits: int = 4) -> str:
    """A number to this many significant digits. Large ones, such as years and sizes, are written out.

    >>> rounded_text(0.0123456), rounded_text(1783219), rounded_text(894, 2)
    ('0.01235', '1,783,000', '890')
    """
    text = f"{number:.{digits}g}"
    return f"{float(text):,.0f}" if 1e4 <= abs(float(text)) < 1e12 or "e+0" in text else text
