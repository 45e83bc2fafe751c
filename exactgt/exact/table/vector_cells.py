"""The compiled row operations for cells that hold several numbers.

They hold one for each point of a panel of time, or one for each of several primes. Residues are then whole
floats, so that both share one compiled kernel. The ring tells them apart: it is a range, or it lists primes.
"""

from typing import Any

import numpy as np

from exactgt.coalescent.timing import ORDER
from exactgt.coalescent.timing.histories import apply_operator
from exactgt.exact.table.lanes import (
    ZERO_EXPONENT,
    form,
    normalised_wide,
    plus_wide_product,
    scaled_wide,
    unsigned,
)
from exactgt.runtime.jit import Intrinsic

_copy_cell, _scale_cell, _add_to_cell, _add_cell_terms = (
    Intrinsic("exactgt.exact.table.vectors", name)
    for name in ("copy_cell", "scale_cell", "add_to_cell", "add_cell_terms")
)

_reduce_cell, _add_to_residues = (
    Intrinsic("exactgt.exact.table.vectors", name) for name in ("reduce_cell", "add_to_residues")
)

# Floats.


@form
def _lists_primes(ring: np.ndarray) -> bool:
    return len(ring) > 2


@form
def copy(into: np.ndarray, i: int, step: int, source: np.ndarray, j: int, stride: int, length: int) -> None:
    for lane in range(length):
        _copy_cell(into, i + step * lane, source, j + stride * lane)


@form
def set_float(weights: np.ndarray, term: int, step: Any, factor: int, ring: np.ndarray) -> None:
    _scale_cell(weights, term, step, factor)
    if _lists_primes(ring):
        _reduce_cell(weights, term, ring)


@form
def add_float(into: np.ndarray, i: int, step: Any, factor: int, value: Any, ring: np.ndarray) -> None:
    if _lists_primes(ring):
        _add_to_residues(into, i, step, factor, value, ring)
    else:
        _add_to_cell(into, i, step, factor, value)


@form
def add_terms(into: np.ndarray, i: int, source: np.ndarray, terms: Any, count: int, length: int) -> None:
    for lane in range(length):
        _add_cell_terms(into, i + lane, source, lane, terms.weights, terms.places, count)


@form
def settle_floats(
    values: np.ndarray, i: int, length: int, weights: Any, n: int, carried: Any, j: int
) -> None:
    if _lists_primes(weights.ring):
        for lane in range(length):
            _reduce_cell(values, i + lane, weights.ring)
        return
    operator = weights.operators[n]
    for lane in range(unsigned(length)):
        apply_operator(values, unsigned(i) + lane, operator, carried[unsigned(j) + lane])
        carried[unsigned(j) + lane] = values[unsigned(i) + lane, ORDER - 1]


@form
def floats_are_unsafe(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> bool:
    """A function is a polynomial of modest range within a panel, so its two ends stand for all of it."""
    lowest, highest, unsafe = ring[0], ring[1], 0
    for lane in range(unsigned(0 if _lists_primes(ring) else length)):
        size = abs(values[unsigned(i) + lane, 0]) + abs(values[unsigned(i) + lane, ORDER - 1])
        unsafe += (size > highest) | ((size < lowest) & (size > 0))
    return unsafe > 0


# Wide floats.


@form
def copy_wide(
    into: np.ndarray, i: int, step: int, source: np.ndarray, j: int, stride: int, length: int
) -> None:
    for lane in range(length):
        for point in range(into.shape[1]):
            into[i + step * lane, point] = source[j + stride * lane, point]


@form
def set_wide(weights: np.ndarray, term: int, step: Any, factor: int, ring: np.ndarray) -> None:
    for point in range(len(step)):
        weights[term, point] = scaled_wide(step[point], factor)


@form
def add_wide(into: np.ndarray, i: int, step: Any, factor: int, value: Any, ring: np.ndarray) -> None:
    for point in range(len(step)):
        into[i, point] = plus_wide_product(into[i, point], scaled_wide(step[point], factor), value[point])


@form
def add_wide_terms(into: np.ndarray, i: int, source: np.ndarray, terms: Any, count: int, length: int) -> None:
    for term in range(count):
        for lane in range(length):
            total, weight, value = into[i + lane], terms.weights[term], source[terms.places[term] + lane]
            for point in range(unsigned(len(total))):
                total[point] = plus_wide_product(total[point], weight[point], value[point])


@form
def settle_wide(values: np.ndarray, i: int, length: int, weights: Any, n: int, carried: Any, j: int) -> None:
    """The inflows are first brought to one exponent, so that the operator is applied in plain floats."""
    operator = weights.operators[n]
    for lane in range(length):
        cell, older = values[i + lane], carried[j + lane]
        top = older.imag if operator[ORDER, ORDER - 1] else ZERO_EXPONENT
        for point in range(ORDER):
            top = max(top, cell[point].imag)
        zero, one = complex(0, top), complex(1, 0)
        start = plus_wide_product(zero, one, older).real if older.imag <= top else 0.0
        for point in range(ORDER):  # The imaginary parts hold the inflows while the real parts gather sums.
            cell[point] = complex(
                start * operator[ORDER, point], plus_wide_product(zero, one, cell[point]).real
            )
        for source in range(ORDER):
            for point in range(ORDER):
                cell[point] += cell[source].imag * operator[source, point]
        for point in range(ORDER):
            cell[point] = normalised_wide(complex(cell[point].real, top))
        carried[j + lane] = cell[ORDER - 1]
