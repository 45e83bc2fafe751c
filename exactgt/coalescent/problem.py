"""The settings that every exact recursion on a coalescent shares, and what its operations cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactgt.arithmetic import DEFAULT_DIGITS, Balls, Numbers, Parameter, checked_arithmetic, is_symbolic
from exactgt.arithmetic.logs import LogFloats, Logs, evaluate_positive
from exactgt.arithmetic.values import FLOAT_DIGITS
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.parsing import as_model
from exactgt.coalescent.steps import log_step_weights, step_weights
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime.choices import checked_count
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import Limits

_SECONDS_A_STEP = 1.5e-5


def shown_digits(arithmetic: str, digits: int | None) -> int:
    """The digits to print. A float result that is held as an mpmath number has only a float's."""
    return digits or (DEFAULT_DIGITS if arithmetic == "mp" else FLOAT_DIGITS)


def settings_record(n: int, model: Coalescent, arithmetic: str, rate: Parameter | None) -> dict[str, Any]:
    """The JSON fields that say what was asked. A rate is a number, or text if it holds a symbol."""
    spell = str if is_symbolic(rate) else float
    theta, r = (None, None) if rate is None else (spell(2 * rate), spell(rate))
    return {"arithmetic": arithmetic, "model": str(model), "theta": theta, "rate": r, "n": n}


@dataclass(frozen=True)
class Work:
    """The size of a recursion, whatever its arithmetic."""

    states: float
    """Numbers held at once."""
    terms: float
    """Multiplications with an addition."""
    degree: float
    """How many total rates divide a result, counted with their powers. Exact numbers grow with it."""
    steps: float = 0
    """Turns of a Python loop around a few array operations."""
    float_seconds: float = 2e-9
    """The time of one term in floats."""


@dataclass(frozen=True)
class Problem:
    """A sample size and a model, with the arithmetic and the limits to compute in."""

    n: int
    model: Coalescent
    arithmetic: str
    digits: int | None
    limits: Limits

    @classmethod
    def of(
        cls,
        n: int,
        model: Coalescent | str | None,
        arithmetic: str = "float",
        digits: int | None = None,
        max_memory: float | str | None = None,
        max_time: float | str | None = None,
    ) -> "Problem":
        return cls(
            checked_count(n, "the sample size", 1, MAX_SAMPLE_SIZE),
            as_model(model),
            checked_arithmetic(arithmetic, digits),
            digits,
            Limits.of(max_memory, max_time),
        )

    @property
    def rate_count(self) -> int:
        """The size of the table of merger rates."""
        return self.n * self.model.largest_merger(self.n)

    def jumps(self, numbers: Numbers) -> Any:
        """``model.jump_rates`` in any context, logarithms included, with columns for k = 0, 1, 2 at least."""
        n = max(self.n, 2)
        if isinstance(numbers, LogFloats):
            return Logs(self.model.log_jump_rates(n))
        return self.model.jump_rates(n, numbers)

    def pair_rate(self, numbers: Numbers) -> Any:
        """Λ([0, 1]), the rate at which two lineages merge."""
        return replace(self, n=2).jumps(numbers)[2, 2]

    def steps(self, rate: Parameter, numbers: Numbers) -> Any:
        """``step_weights`` in any context, with columns for k = 0, 1, 2 at least."""
        if self.arithmetic != "float":
            return step_weights(self.model, rate, max(self.n, 2), numbers)
        logs = log_step_weights(self.model, rate, max(self.n, 2))
        return Logs(logs) if isinstance(numbers, LogFloats) else np.exp(logs)

    def run(self, algorithm: Callable[[Numbers], Any], work: Work, *rates: Parameter) -> list[Any]:
        """Evaluate a vector of positive numbers, unless the work passes the limits."""

        def within_limits(numbers: Numbers) -> Any:
            self.require(work, numbers, *rates)
            return algorithm(numbers)

        parameters = (*rates, *self.model.parameters)
        return evaluate_positive(within_limits, self.arithmetic, digits=self.digits, parameters=parameters)

    def require(self, work: Work, numbers: Numbers, *rates: Parameter) -> None:
        advice = "Try fewer sequences." if self.arithmetic == "float" else "Float arithmetic goes further."
        self.limits.require(self._cost(work, numbers, rates), advice)

    def _cost(self, work: Work, numbers: Numbers, rates: tuple[Parameter, ...]) -> Cost:
        size, seconds = self._unit_cost(work, numbers, rates)
        if self.arithmetic == "float":
            rate_size, rate_seconds = 24.0, 4e-8
        else:  # A rate is short beside a result.
            reach = self.model.largest_merger(self.n)
            rate_size, rate_seconds = min(size, 150 + reach), min(seconds, 2e-6 + 2e-8 * reach)
        return Cost(
            "recursion",
            work.states,
            work.states * size + self.rate_count * rate_size,
            work.terms * seconds + work.steps * _SECONDS_A_STEP + self.rate_count * rate_seconds,
        )

    def _unit_cost(self, work: Work, numbers: Numbers, rates: tuple[Parameter, ...]) -> tuple[float, float]:
        """The bytes of a typical number and the seconds of a typical term; rough fits to measurements."""
        if self.arithmetic == "float":
            return (8, work.float_seconds) if numbers.name == "float" else (16, 8e-9 + 6 * work.float_seconds)
        if isinstance(numbers, Balls):
            return 100 + numbers.bits / 8, 8e-7 + 2e-11 * numbers.bits**1.5
        model_bits = _bits(self.model.parameters) * self.model.largest_merger(self.n)
        bits = work.degree * (math.log2(self.n + 1) + _bits(rates) + model_bits / 4) / 2
        symbols = getattr(numbers, "symbols", ())
        if not symbols:
            return 100 + bits / 4, 2e-6 + 2.5e-11 * bits**1.5
        in_model = {s for parameter in self.model.parameters for s in getattr(parameter, "free_symbols", ())}
        monomials = math.prod(1.0 + work.degree / 2 * (self.n / 4 if s in in_model else 1) for s in symbols)
        return 500 + monomials * (16 + bits / 8), 2e-5 + monomials * (3e-7 + 2e-9 * bits)


def _bits(parameters: tuple[Parameter, ...]) -> int:
    return sum(
        max(int(getattr(parameter, part, 2)).bit_length() for part in ("numerator", "denominator"))
        for parameter in parameters
    )
