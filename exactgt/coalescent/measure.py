"""A Λ-coalescent, and sums and multiples of them.

A model states its rates for the whole sample only. Pitman's consistency then gives the rates for fewer
lineages by additions of positive terms, which lose no accuracy.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactgt.arithmetic import (
    Balls,
    Numbers,
    Parameter,
    as_parameter,
    evaluate,
    is_symbolic,
    parameter_text,
    symbol,
)
from exactgt.coalescent.ranges import Parametrised, Range
from exactgt.errors import InputError

# Rates for floats are computed in balls, which cannot underflow. The spare bits absorb the rounding.
_BALLS_FOR_FLOATS = Balls(128)


class Coalescent(Parametrised, ABC):
    """A finite measure Λ on [0, 1]. Any k of n lineages merge at rate λ(n,k) = ∫ x^(k−2) (1−x)^(n−k) Λ(dx).

    Models can be added and multiplied by numbers: ``0.5 * Kingman() + 2 * Dirac(0.3)``.
    """

    @abstractmethod
    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        """λ(n,k) for k = 2, ..., n, in any context but floats, where they would underflow."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Every number that the rates depend on. A named parameter that is left out stands as its symbol."""
        return tuple(symbol(name) if value is None else value for name, value in self.values.items())

    @property
    def terms(self) -> tuple[tuple[Parameter, "Coalescent"], ...]:
        """Λ as a sum of (weight, simple model)."""
        return ((Fraction(1), self),)

    @property
    def is_kingman(self) -> bool:
        """Whether Λ is a multiple of δ_0, so that only pairs merge."""
        return False

    @property
    def is_bolthausen_sznitman(self) -> bool:
        """Whether Λ is a multiple of the uniform measure."""
        return False

    @property
    def is_star(self) -> bool:
        """Whether Λ is a multiple of δ_1, the one case in which some genetrees cannot occur."""
        return False

    def largest_merger(self, n: int) -> int:
        return min(n, 2) if self.is_kingman else n

    def merger_rate(self, n: int, k: int, arithmetic: str = "float", *, digits: int | None = None) -> Any:
        """λ(n,k), the rate at which k given lineages among n merge."""
        if not 2 <= k <= n:
            raise InputError(f"a merger needs 2 <= k <= n, but n = {n} and k = {k}")
        if arithmetic == "float":
            with _BALLS_FOR_FLOATS.precision():
                return float(self.rate_row(n, _BALLS_FOR_FLOATS)[k - 2])
        return evaluate(
            lambda numbers: self.rate_row(n, numbers)[k - 2],
            arithmetic,
            digits=digits,
            parameters=self.parameters,
        )

    def jump_rates(self, n: int, numbers: Numbers, fewest: int = 0) -> np.ndarray:
        """The total k-merger rates q[m, k] = C(m,k) λ(m,k), in rows from m = ``fewest`` to n.

        The columns run to ``largest_merger(n)``. Entries with k < 2 or k > m are zero.
        """
        if numbers.name == "float":
            return np.exp(self.log_jump_rates(n, fewest))
        table = numbers.zeros((n + 1 - fewest, self.largest_merger(n) + 1))
        if n >= 2 and self.is_kingman:
            pairs = numbers.array(m * (m - 1) // 2 for m in range(fewest, n + 1))
            table[:, 2] = pairs * self.rate_row(2, numbers)[0]
        elif n >= 2:
            table[-1, 2:] = self._jump_row(n, numbers)
            whole = numbers.array(range(n + 1))
            for m in range(n, max(fewest, 2), -1):
                row = table[m - fewest]
                thinned = row[2:m] * whole[m - 2 : 0 : -1] + row[3 : m + 1] * whole[3 : m + 1]
                table[m - fewest - 1, 2:m] = thinned / whole[m]
        return table

    def log_jump_rates(self, n: int, fewest: int = 0) -> np.ndarray:
        """The logarithms of ``jump_rates`` as floats, with no underflow; a zero rate is −inf."""
        table = np.full((n + 1 - fewest, self.largest_merger(n) + 1), -np.inf)
        if n >= 2 and self.is_kingman:
            m = np.arange(max(fewest, 2.0), n + 1)
            table[-len(m) :, 2] = np.log(m * (m - 1) / 2) + self._log_jump_row(2)[2]
        else:
            for into, row in zip(table[::-1], self.log_jump_rows(n), strict=False):
                into[: len(row)] = row
        return table

    def log_jump_rows(self, n: int) -> Iterator[np.ndarray]:
        """Yield log q[m, 0..m] for m = n down to 2, keeping only one row in memory."""
        if n < 2:
            return
        row, logs = self._log_jump_row(n), np.log(np.arange(n + 1.0).clip(1))
        yield row
        for m in range(n, 2, -1):
            thinned = np.full(m, -np.inf)
            thinned[2:] = np.logaddexp(row[2:m] + logs[m - 2 : 0 : -1], row[3:] + logs[3 : m + 1]) - logs[m]
            row = thinned
            yield row

    def _jump_row(self, n: int, numbers: Numbers) -> list[Any]:
        row, ways = [], numbers.number(n)
        for k, rate in enumerate(self.rate_row(n, numbers), 2):
            ways = ways * (n - k + 1) / k
            row.append(ways * rate)
        return row

    def _log_jump_row(self, n: int) -> np.ndarray:
        with _BALLS_FOR_FLOATS.precision():
            rates = [rate.mid() for rate in self._jump_row(n, _BALLS_FOR_FLOATS)]
            return np.array(
                [-np.inf, -np.inf, *(float(rate.log()) if rate > 0 else -np.inf for rate in rates)]
            )

    def __add__(self, other: "Coalescent") -> "Mixture":
        return Mixture(self.terms + other.terms) if isinstance(other, Coalescent) else NotImplemented

    def __radd__(self, other: int) -> "Coalescent":
        """Let ``sum`` start from 0."""
        return self if other == 0 else NotImplemented

    def __mul__(self, factor: Any) -> "Mixture":
        factor = as_parameter(factor, "a model's weight")
        return Mixture(tuple((factor * weight, model) for weight, model in self.terms))

    __rmul__ = __mul__


@dataclass(frozen=True)
class Mixture(Coalescent):
    """A weighted sum of models. The weights are not normalised, so they also set the time scale."""

    weighted: tuple[tuple[Parameter, Coalescent], ...]

    def __post_init__(self) -> None:
        for weight, _ in self.weighted:
            if not is_symbolic(weight) and weight < 0:
                raise InputError(
                    f"a model's weight must not be negative, but one is {parameter_text(weight)}"
                )
        if not self.terms:
            raise InputError("a model needs a positive weight; with none, lineages never merge")

    @property
    def terms(self) -> tuple[tuple[Parameter, Coalescent], ...]:
        return tuple((weight, model) for weight, model in self.weighted if weight != 0)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(value for weight, model in self.terms for value in (weight, *model.parameters))

    def _named(self) -> dict[str, tuple[int, str]]:
        """Each parameter's term, and its name there. A second ``alpha`` is called ``alpha2``."""
        named, seen = {}, Counter[str]()
        for index, (_, term) in enumerate(self.terms):
            for name in term.ranges:
                seen[name] += 1
                named[name if seen[name] == 1 else f"{name}{seen[name]}"] = index, name
        return named

    @property
    def ranges(self) -> dict[str, Range]:
        return {name: self.terms[index][1].ranges[own] for name, (index, own) in self._named().items()}

    @property
    def values(self) -> dict[str, Parameter]:
        return {name: self.terms[index][1].values[own] for name, (index, own) in self._named().items()}

    def replace(self, **values: Any) -> "Mixture":
        if not values:
            return self
        terms, named = list(self.terms), self._named()
        for name, value in values.items():
            index, own = named[name]
            terms[index] = terms[index][0], terms[index][1].replace(**{own: value})
        return Mixture(tuple(flat for weight, term in terms for flat in (term * weight).terms))

    @property
    def is_kingman(self) -> bool:
        return all(model.is_kingman for _, model in self.terms)

    @property
    def is_bolthausen_sznitman(self) -> bool:
        return all(model.is_bolthausen_sznitman for _, model in self.terms)

    @property
    def is_star(self) -> bool:
        return all(model.is_star for _, model in self.terms)

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        total = numbers.zeros(n - 1)
        for weight, model in self.terms:
            total += np.fromiter(model.rate_row(n, numbers), object) * numbers.number(weight)
        return list(total)

    def __str__(self) -> str:
        return "+".join(
            str(model) if weight == 1 else f"{parameter_text(weight)}*{model}" for weight, model in self.terms
        )
