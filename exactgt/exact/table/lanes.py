"""The compiled row operations for cells that hold one number. ``operations`` says what each one does."""

from typing import Any

import numpy as np

from exactgt.exact.table.cut import LANES
from exactgt.runtime.jit import Intrinsic, kernel

ZERO_EXPONENT = -1e15
"""The exponent of a wide float that is 0, so low that it never decides the exponent of a sum."""

_WORTH_A_VECTOR = 4
"""Fewer cells than this are summed one by one, since a vector's masked loads cost the same however empty."""

OPTIONS = {"_nrt": False, "fastmath": {"contract"}, "forceinline": True}
form = kernel(**OPTIONS)
unsigned = np.uint64  # Unsigned indices spare numba's test for negative ones, which would stop vectorisation.
_add_vector_terms = Intrinsic("exactgt.exact.table.vectors", "add_vector_terms")


@form
def copy(into: np.ndarray, i: int, step: int, source: np.ndarray, j: int, stride: int, length: int) -> None:
    for lane in range(length):
        into[unsigned(i + step * lane)] = source[unsigned(j + stride * lane)]


@form
def never_unsafe(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> bool:
    return False


@form
def add_terms(into: np.ndarray, i: int, source: np.ndarray, terms: Any, count: int, length: int) -> None:
    if length < _WORTH_A_VECTOR:
        for lane in range(unsigned(length)):
            total = into[unsigned(i) + lane]
            for term in range(unsigned(count)):
                total += terms.weights[term] * source[unsigned(terms.places[term]) + lane]
            into[unsigned(i) + lane] = total
        return
    for j in range(0, length, LANES):
        _add_vector_terms(into, i + j, source, j, terms.weights, terms.places, count, length - j)


# Floats.


@form
def set_float(weights: np.ndarray, term: int, step: Any, factor: int, ring: np.ndarray) -> None:
    weights[term] = step * factor


@form
def add_float(into: np.ndarray, i: int, step: Any, factor: int, value: Any, ring: np.ndarray) -> None:
    into[i] += step * factor * value


@form
def settle_floats(
    values: np.ndarray, i: int, length: int, weights: Any, n: int, carried: Any, j: int
) -> None:
    pass


@form
def floats_are_unsafe(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> bool:
    lowest, highest, unsafe = ring[0], ring[1], 0
    for lane in range(unsigned(length)):
        value = values[unsigned(i) + lane]
        unsafe += (value > highest) | ((value < lowest) & (value > 0))
    return unsafe > 0


# Residues.


@form
def _reduced(value: Any, prime: Any, reciprocal: float) -> Any:
    return value - np.int64(np.rint(value * reciprocal)) * prime


@form
def _scaled_residue(step: Any, factor: int, ring: np.ndarray) -> Any:
    prime = np.int64(ring[0])
    return _reduced(step * (factor if factor < prime else factor % prime), prime, ring[1])


@form
def set_residue(weights: np.ndarray, term: int, step: Any, factor: int, ring: np.ndarray) -> None:
    weights[term] = _scaled_residue(step, factor, ring)


@form
def add_residue(into: np.ndarray, i: int, step: Any, factor: int, value: Any, ring: np.ndarray) -> None:
    into[i] += _scaled_residue(step, factor, ring) * value


@form
def settle_residues(
    values: np.ndarray, i: int, length: int, weights: Any, n: int, carried: Any, j: int
) -> None:
    prime, reciprocal = np.int64(weights.ring[0]), weights.ring[1]
    for lane in range(unsigned(length)):
        values[unsigned(i) + lane] = _reduced(values[unsigned(i) + lane], prime, reciprocal)


# Wide floats.


@form
def _power_of_two(exponent: float) -> float:
    """2 to a whole exponent of at most 1023, or 0 if that underflows."""
    return np.int64(np.int64(max(exponent + 1023.0, 0.0)) << 52).view(np.float64)


@form
def scaled_wide(step: Any, factor: int) -> Any:
    return complex(step.real * factor, step.imag if factor else ZERO_EXPONENT)


@form
def plus_wide_product(total: Any, weight: Any, value: Any) -> Any:
    exponent = weight.imag + value.imag
    top = max(exponent, total.imag)
    mantissa = total.real * _power_of_two(total.imag - top)
    return complex(mantissa + weight.real * value.real * _power_of_two(exponent - top), top)


@form
def normalised_wide(value: Any) -> Any:
    """The same number, with a mantissa whose size is from 1 to 2."""
    shift = float((np.float64(abs(value.real)).view(np.int64) >> 52) - 1023)
    return complex(value.real * _power_of_two(-shift), value.imag + shift if value.real else ZERO_EXPONENT)


@form
def set_wide(weights: np.ndarray, term: int, step: Any, factor: int, ring: np.ndarray) -> None:
    weights[term] = scaled_wide(step, factor)


@form
def add_wide(into: np.ndarray, i: int, step: Any, factor: int, value: Any, ring: np.ndarray) -> None:
    into[i] = plus_wide_product(into[i], scaled_wide(step, factor), value)


@form
def add_wide_terms(into: np.ndarray, i: int, source: np.ndarray, terms: Any, count: int, length: int) -> None:
    for term in range(count):
        weight, j = terms.weights[term], unsigned(terms.places[term])
        for lane in range(unsigned(length)):
            into[unsigned(i) + lane] = plus_wide_product(into[unsigned(i) + lane], weight, source[j + lane])


@form
def settle_wide(values: np.ndarray, i: int, length: int, weights: Any, n: int, carried: Any, j: int) -> None:
    for lane in range(unsigned(length)):
        values[unsigned(i) + lane] = normalised_wide(values[unsigned(i) + lane])
