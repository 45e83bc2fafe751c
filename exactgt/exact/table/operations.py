"""The row operations that fill a table, for each type of number.

    float64     floats, which must stay inside a safe range
    complex128  wide floats, with an unlimited exponent: the real part times 2 to the imaginary part
    int64       residues modulo a prime, between about −p/2 and p/2
    object      any Python number; these, and small tables of floats, run in the interpreter

A cell may also hold a row of numbers: one for each point of a panel of time, or for each of many primes.
The functions here are the interpreted forms, and ``lanes`` and ``vector_cells`` have the compiled ones.
"""

from typing import Any, NamedTuple

import numpy as np

from exactgt.exact.table import lanes, vector_cells
from exactgt.runtime.aligned import aligned
from exactgt.runtime.jit import TypedKernel


class Weights(NamedTuple):
    """All that one fill of a table takes from the model."""

    steps: np.ndarray
    """An event's weight, by the number of lineages and its size. Cells with more lineages are skipped."""
    zero_and_one: np.ndarray
    ring: np.ndarray = np.zeros(2)
    """The primes and then their reciprocals for residues, and the safe range for floats."""
    operators: np.ndarray = np.zeros((0, 0, 0))
    """Under a changing size, the matrices of one panel of time."""
    fewest: int = 0
    """The number of lineages in the first row of ``steps``. Cells with fewer must have been filled before."""

    def in_panel(self, speeds: np.ndarray, operators: np.ndarray) -> "Weights":
        """These weights at each point of a panel of time, with every merger multiplied by the speed there."""
        plain = self.steps[: len(operators) - self.fewest]
        steps = aligned(np.broadcast_to(plain[..., None], (*plain.shape, len(speeds))))
        (steps.real if np.iscomplexobj(steps) else steps)[:, 2:] *= speeds
        zero_and_one = np.repeat(self.zero_and_one[:, None], len(speeds), axis=1)
        return Weights(steps, zero_and_one, self.ring, operators, self.fewest)


class Terms(NamedTuple):
    """The weights of a sum's terms, and where in the source each one's run starts."""

    weights: np.ndarray
    places: np.ndarray


def _copy(into: np.ndarray, i: int, step: int, source: np.ndarray, j: int, stride: int, length: int) -> None:
    """Copy ``length`` cells between strided runs. A stride of 0 repeats one cell."""
    into[i : i + step * length : step] = (
        source[j : j + stride * length : stride] if stride else source[j : j + 1]
    )


def _set_weight(weights: np.ndarray, term: int, step: Any, factor: int, ring: np.ndarray) -> None:
    """Give a term the weight of a step times a whole number."""
    weights[term] = step * int(factor)


def _add_step(into: np.ndarray, i: int, step: Any, factor: int, value: Any, ring: np.ndarray) -> None:
    """Add one term to one cell."""
    into[i] += step * int(factor) * value


def _add_terms(into: np.ndarray, i: int, source: np.ndarray, terms: Terms, count: int, length: int) -> None:
    """Add the first ``count`` terms to ``length`` cells of ``into``, starting at i."""
    if count:  # Largest mergers first, so that denominators grow by small factors, as in Horner's rule.
        runs = source[terms.places[count - 1 :: -1, None] + np.arange(length)]
        weights = terms.weights[count - 1 :: -1]
        into[i : i + length] += weights @ runs if weights.ndim == 1 else (weights[:, None] * runs).sum(axis=0)


def _settle(values: np.ndarray, i: int, length: int, weights: Weights, n: int, carried: Any, j: int) -> None:
    """Turn finished sums into the cells' values.

    Residues are reduced and wide floats normalised. Under a changing size the sums are inflows, which the
    operator for n lineages integrates. It starts from ``carried[j:]``, and leaves there what the next
    panel of time starts from.
    """
    if values.ndim == 2:
        cells = values[i : i + length]
        cells[:] = np.column_stack((cells, carried[j : j + length])) @ weights.operators[n]
        carried[j : j + length] = cells[:, -1]


def _is_unsafe(values: np.ndarray, i: int, length: int, ring: np.ndarray) -> bool:
    """Whether a float has come so close to underflow or overflow that the next step might lose it."""
    forms = lanes if values.ndim == 1 else vector_cells
    return values.dtype == np.float64 and forms.floats_are_unsafe.interpreted(values, i, length, ring)


def _typed(interpreted: Any, *forms: Any) -> TypedKernel:
    types = ("float64", "complex128", "int64", "float64_2d", "complex128_2d")
    return TypedKernel(interpreted, lanes.OPTIONS, **dict(zip(types, forms, strict=True)))


copy = _typed(_copy, lanes.copy, lanes.copy, lanes.copy, vector_cells.copy, vector_cells.copy_wide)
set_weight = _typed(
    _set_weight,
    lanes.set_float,
    lanes.set_wide,
    lanes.set_residue,
    vector_cells.set_float,
    vector_cells.set_wide,
)
add_step = _typed(
    _add_step,
    lanes.add_float,
    lanes.add_wide,
    lanes.add_residue,
    vector_cells.add_float,
    vector_cells.add_wide,
)
add_terms = _typed(
    _add_terms,
    lanes.add_terms,
    lanes.add_wide_terms,
    lanes.add_terms,
    vector_cells.add_terms,
    vector_cells.add_wide_terms,
)
settle = _typed(
    _settle,
    lanes.settle_floats,
    lanes.settle_wide,
    lanes.settle_residues,
    vector_cells.settle_floats,
    vector_cells.settle_wide,
)
is_unsafe = _typed(
    _is_unsafe,
    lanes.floats_are_unsafe,
    lanes.never_unsafe,
    lanes.never_unsafe,
    vector_cells.floats_are_unsafe,
    lanes.never_unsafe,
)
