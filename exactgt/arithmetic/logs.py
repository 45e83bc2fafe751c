"""Floats that cannot underflow, for recursions whose terms are all positive."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from exactgt.arithmetic.contexts import Floats, Numbers
from exactgt.arithmetic.parameters import Parameter
from exactgt.arithmetic.running import checked_arithmetic, evaluate
from exactgt.arithmetic.values import from_log, log_of

# In a recursion of probabilities, underflow adds an absolute error of 1e-308 a step at most.
_SMALLEST_TRUSTED = 1e-280


def _log(operand: Any) -> Any:
    return operand.log if isinstance(operand, Logs) else np.log(operand, dtype=np.float64)


class Logs:
    """An array of non-negative numbers, held as logarithms. It has numpy's operators, but no subtraction."""

    __array_ufunc__ = None

    def __init__(self, log: Any) -> None:
        self.log = log

    @property
    def shape(self) -> tuple[int, ...]:
        return self.log.shape

    @property
    def T(self) -> "Logs":
        return Logs(self.log.T)

    def copy(self) -> "Logs":
        return Logs(self.log.copy())

    def reshape(self, *shape: int) -> "Logs":
        return Logs(self.log.reshape(shape))

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, index: Any) -> "Logs":
        return Logs(self.log[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.log[index] = _log(value)

    def __add__(self, other: Any) -> "Logs":
        return Logs(np.logaddexp(self.log, _log(other)))

    def __mul__(self, other: Any) -> "Logs":
        return Logs(self.log + _log(other))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> "Logs":
        return Logs(self.log - _log(other))

    def __le__(self, other: Any) -> Any:
        return self.log <= _log(other)

    def _scales(self, axis: int | None) -> np.ndarray:
        """The log of the largest entry along an axis, or 0 if all are zero."""
        return np.nan_to_num(np.max(self.log, axis, keepdims=True, initial=-np.inf), neginf=0.0)

    def sum(self, axis: int | None = None) -> "Logs":
        top = self._scales(axis)
        return Logs(np.log(np.exp(self.log - top).sum(axis)) + top.squeeze(axis))

    def __matmul__(self, matrix: "Logs") -> "Logs":
        """Two matrices are multiplied in scaled floats, and the entries that underflow are summed again."""
        if self.log.ndim == 1:
            return (self[:, None] * matrix).sum(axis=0)
        of_rows, of_columns = self._scales(1), matrix._scales(0)
        scaled = np.exp(self.log - of_rows) @ np.exp(matrix.log - of_columns)
        result = Logs(np.log(scaled) + of_rows + of_columns)
        for row, doubtful in enumerate(scaled < _SMALLEST_TRUSTED):
            if doubtful.any():
                result[row, doubtful] = self[row] @ matrix[:, doubtful]
        return result


class LogFloats(Numbers):
    """The context whose numbers and arrays are ``Logs``."""

    name = "log"

    def number(self, parameter: Parameter) -> Logs:
        self._require_value(parameter)
        exact = hasattr(parameter, "denominator")  # A fraction may lie outside the range of floats.
        return Logs(np.float64(log_of(parameter if exact else float(parameter))))

    def array(self, parameters: Iterable[Parameter]) -> Any:
        return Logs(np.array([self.number(parameter).log for parameter in parameters]))

    def zeros(self, shape: int | tuple[int, ...]) -> Any:
        return Logs(np.full(shape, -math.inf))

    def export(self, value: Logs) -> Any:
        return [from_log(log) for log in value.log.tolist()]


def held_as(array: Any) -> Any:
    """What a kernel works on: the logarithms of ``Logs``, and any other array itself."""
    return array.log if isinstance(array, Logs) else array


def as_numbers(integers: np.ndarray, numbers: Numbers) -> Any:
    return numbers.zeros(integers.shape) + integers


def product(numbers: Numbers, *vectors: Any) -> Any:
    """The product of all entries, as a vector of one number. No partial product overflows."""
    if numbers.name not in ("float", "log"):
        factors = np.concatenate([numbers.array([1]), *vectors])
        while len(factors) > 1:  # In pairs, so that few of the factors are long.
            half = len(factors) // 2
            factors = np.concatenate([factors[:half] * factors[half : 2 * half], factors[2 * half :]])
        return factors
    log = np.array([sum(_log(vector).sum() for vector in vectors)], float)
    return Logs(log) if isinstance(numbers, LogFloats) else np.exp(log)


def evaluate_positive(
    algorithm: Callable[[Numbers], Any],
    arithmetic: str = "float",
    *,
    digits: int | None = None,
    parameters: Iterable[Parameter] = (),
) -> list[Any]:
    """``evaluate`` for an algorithm that returns a vector and never subtracts.

    If floats come near underflow it runs again on logarithms, and such values become mpmath numbers.
    """
    if checked_arithmetic(arithmetic, digits) != "float":
        return evaluate(algorithm, arithmetic, digits=digits, parameters=parameters)
    with np.errstate(all="ignore"):
        values = algorithm(Floats())
        if ((values > _SMALLEST_TRUSTED) & np.isfinite(values)).all():
            return values.tolist()
        return LogFloats().export(algorithm(LogFloats()))
