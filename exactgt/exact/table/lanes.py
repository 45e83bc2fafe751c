"""The row operations of the sweep, for each type of number.

    float64     floats, which must stay inside a safe range
    complex128  floats with an unlimited exponent: the real part times 2 to the imaginary part
    int64       residues modulo a prime, between about −p/2 and p/2
    object      any Python number; these, and small float tables, run in the interpreter

``ring`` holds the prime and its reciprocal for residues, and the safe range for floats.
"""

from typing import Any, NamedTuple

import numpy as np

from exactgt.exact.table.cut import LANES
from exactgt.runtime.jit import Intrinsic, TypedKernel, kernel

ZERO_EXPONENT = -1e15
_OPTIONS = {"_nrt": False, "fastmath": {"contract"}, "forceinline": True}
_form = kernel(**_OPTIONS)
unsigned = np.uint64  # Unsigned indices spare numba's test for negative ones, which would stop vectorisation.
_add_vector_terms = Intrinsic("exactgt.exact.table.vectors", "add_vector_terms")


class Terms(NamedTuple):
    """The weights of a sum's terms, and where in the source each one's run starts."""

    weights: np.ndarray
    places: np.ndarray


def _scaled(weight: Any, factor: int, ring: np.ndarray) -> Any:
    """A weight times a whole number."""
    return weight * int(factor)


def _plus_product(total: Any, weight: Any, value: Any) -> Any:
    return total + weight * value


def _add_terms(into: np.ndarray, i: int, source: np.ndarray, terms: Terms, count: int, length: int) -> None:
    """Add the first ``count`` terms to ``length`` entries of ``into``, starting at i."""
    if count:  # Largest mergers first, so that denominators grow by small factors, as in Horner's rule.
        runs = source[terms.places[count - 1 :: -1, None] + np.arange(length)]
        into[i : i + length] += terms.weights[count - 1 :: -1] @ runs


def _settle(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> None:
    """Bring finished sums back to the form in which they may be multiplied."""


def _is_unsafe(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> bool:
    """Whether a float has come so close to underflow or overflow that the next step might lose it."""
    return values.dtype == np.float64 and _floats_are_unsafe(values, i, length, ring)


@_form
def _add_in_vectors(
    into: np.ndarray, i: int, source: np.ndarray, terms: Terms, count: int, length: int
) -> None:
    for j in range(0, length, LANES):
        _add_vector_terms(into, i + j, source, j, terms.weights, terms.places, count, length - j)


@_form
def _scaled_float(weight: Any, factor: int, ring: np.ndarray) -> Any:
    return weight * factor


@_form
def _floats_are_unsafe(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> bool:
    lowest, highest, unsafe = ring[0], ring[1], 0
    for lane in range(unsigned(length)):
        value = values[unsigned(i) + lane]
        unsafe += (value > highest) | ((value < lowest) & (value > 0))
    return unsafe > 0


@_form
def _never_unsafe(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> bool:
    return False


@_form
def _reduced(value: Any, prime: Any, reciprocal: float) -> Any:
    return value - np.int64(np.rint(value * reciprocal)) * prime


@_form
def _scaled_residue(weight: Any, factor: int, ring: np.ndarray) -> Any:
    prime = np.int64(ring[0])
    return _reduced(weight * (factor if factor < prime else factor % prime), prime, ring[1])


@_form
def _settle_residues(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> None:
    prime, reciprocal = np.int64(ring[0]), ring[1]
    for lane in range(unsigned(length)):
        values[unsigned(i) + lane] = _reduced(values[unsigned(i) + lane], prime, reciprocal)


@_form
def _power_of_two(exponent: float) -> float:
    """2 to a whole exponent of at most 1023, or 0 if that underflows."""
    return np.int64(np.int64(max(exponent + 1023.0, 0.0)) << 52).view(np.float64)


@_form
def _scaled_wide(weight: Any, factor: int, ring: np.ndarray) -> Any:
    return complex(weight.real * factor, weight.imag if factor else ZERO_EXPONENT)


@_form
def _plus_wide_product(total: Any, weight: Any, value: Any) -> Any:
    exponent = weight.imag + value.imag
    top = max(exponent, total.imag)
    mantissa = total.real * _power_of_two(total.imag - top)
    return complex(mantissa + weight.real * value.real * _power_of_two(exponent - top), top)


@_form
def _add_wide_terms(
    into: np.ndarray, i: int, source: np.ndarray, terms: Terms, count: int, length: int
) -> None:
    for term in range(count):
        weight, j = terms.weights[term], unsigned(terms.places[term])
        for lane in range(unsigned(length)):
            into[unsigned(i) + lane] = _plus_wide_product(into[unsigned(i) + lane], weight, source[j + lane])


@_form
def _settle_wide(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> None:
    for lane in range(unsigned(length)):
        value = values[unsigned(i) + lane]
        shift = float((np.float64(value.real).view(np.int64) >> 52) - 1023)
        exponent = value.imag + shift if value.real else ZERO_EXPONENT
        values[unsigned(i) + lane] = complex(value.real * _power_of_two(-shift), exponent)


def _copy(into: np.ndarray, i: int, step: int, source: np.ndarray, j: int, stride: int, length: int) -> None:
    """Copy ``length`` entries between strided runs; a stride of 0 repeats one entry."""
    into[i : i + step * length : step] = (
        source[j : j + stride * length : stride] if stride else source[j : j + 1]
    )


@_form
def _copy_lanes(
    into: np.ndarray, i: int, step: int, source: np.ndarray, j: int, stride: int, length: int
) -> None:
    for lane in range(length):
        into[unsigned(i + step * lane)] = source[unsigned(j + stride * lane)]


scaled = TypedKernel(_scaled, _OPTIONS, float64=_scaled_float, int64=_scaled_residue, complex128=_scaled_wide)
plus_product = TypedKernel(
    _plus_product,
    _OPTIONS,
    float64=_form(_plus_product),
    int64=_form(_plus_product),
    complex128=_plus_wide_product,
)
add_terms = TypedKernel(
    _add_terms, _OPTIONS, float64=_add_in_vectors, int64=_add_in_vectors, complex128=_add_wide_terms
)
settle = TypedKernel(
    _settle, _OPTIONS, float64=_form(_settle), int64=_settle_residues, complex128=_settle_wide
)
is_unsafe = TypedKernel(
    _is_unsafe, _OPTIONS, float64=_floats_are_unsafe, int64=_never_unsafe, complex128=_never_unsafe
)
copy = TypedKernel(_copy, _OPTIONS, float64=_copy_lanes, int64=_copy_lanes, complex128=_copy_lanes)
