"""Sums that are kept in vector registers, written in LLVM's own terms. Only compiled kernels use them.

numba's own loops would store the sum, and test for overlap, after every term.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from exactgt.coalescent.timing import ORDER
from exactgt.exact.table.cut import LANES

_INDEX = ir.IntType(64)
_CELL = ir.VectorType(ir.DoubleType(), ORDER)


def _procedure(body: Callable[..., None], *kinds: Any) -> Any:
    """An intrinsic that returns nothing. ``body`` gets the builder, and each array as a pointer."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        arguments = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(kinds, values, strict=True)
        )
        body(builder, *arguments)
        return context.get_dummy_value()

    return types.void(*kinds), generate


def _repeated(builder: Any, value: Any, length: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, length), None)
    first = builder.insert_element(vector, value, _INDEX(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(ir.IntType(32), length), None))


def _plus_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    if total.type.element == _INDEX:
        return builder.add(total, builder.mul(left, right))
    return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _entry(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(builder.gep(array, [index]))


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def add_vector_terms(
    typing: Any, into: Any, i: Any, source: Any, j: Any, weights: Any, places: Any, terms: Any, lanes: Any
) -> Any:
    """into[i:] += Σ weights[t] * source[j + places[t]:] for t < terms, over at most LANES entries."""
    is_float, whole = into.dtype == types.float64, types.int64

    def body(builder: Any, *arguments: Any) -> None:
        into, i, source, j, weights, places, terms, lanes = arguments
        vector = ir.VectorType(ir.DoubleType() if is_float else _INDEX, LANES)
        suffix, alignment = f"v{LANES}{'f' if is_float else 'i'}64.p0", ir.IntType(32)(8)
        numbered = ir.Constant(ir.VectorType(_INDEX, LANES), list(range(LANES)))
        mask = builder.icmp_signed("<", numbered, _repeated(builder, lanes, LANES))

        def address(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

        def load(pointer: Any) -> Any:
            return _call(
                builder, f"llvm.masked.load.{suffix}", vector, [pointer, alignment, mask, vector(None)]
            )

        total = cgutils.alloca_once_value(builder, load(address(into, i)))
        with cgutils.for_range(builder, terms) as loop:
            weight = _repeated(builder, _entry(builder, weights, loop.index), LANES)
            run = load(address(source, builder.add(j, _entry(builder, places, loop.index))))
            builder.store(_plus_product(builder, builder.load(total), weight, run), total)
        stored = [builder.load(total), address(into, i), alignment, mask]
        _call(builder, f"llvm.masked.store.{suffix}", ir.VoidType(), stored)

    return _procedure(body, into, whole, source, whole, weights, places, whole, whole)


# The rest work on cells of ORDER floats, which are the rows of contiguous arrays.


def _cell_address(builder: Any, array: Any, row: Any) -> Any:
    return builder.gep(builder.bitcast(array, _CELL.as_pointer()), [row])


def _load(builder: Any, array: Any, row: Any = None) -> Any:
    return builder.load(_cell_address(builder, array, _INDEX(0) if row is None else row), align=8)


def _store(builder: Any, cell: Any, array: Any, row: Any) -> None:
    builder.store(cell, _cell_address(builder, array, row), align=8)


def _scaled(builder: Any, step: Any, factor: Any) -> Any:
    return builder.fmul(_load(builder, step), _repeated(builder, factor, ORDER))


@intrinsic
def copy_cell(typing: Any, into: Any, i: Any, source: Any, j: Any) -> Any:
    """into[i] = source[j]"""

    def body(builder: Any, into: Any, i: Any, source: Any, j: Any) -> None:
        _store(builder, _load(builder, source, j), into, i)

    return _procedure(body, into, types.int64, source, types.int64)


@intrinsic
def scale_cell(typing: Any, into: Any, i: Any, step: Any, factor: Any) -> Any:
    """into[i] = step * factor"""

    def body(builder: Any, into: Any, i: Any, step: Any, factor: Any) -> None:
        _store(builder, _scaled(builder, step, factor), into, i)

    return _procedure(body, into, types.int64, step, types.float64)


@intrinsic
def add_to_cell(typing: Any, into: Any, i: Any, step: Any, factor: Any, value: Any) -> Any:
    """into[i] += step * factor * value"""

    def body(builder: Any, into: Any, i: Any, step: Any, factor: Any, value: Any) -> None:
        weight = _scaled(builder, step, factor)
        _store(
            builder, _plus_product(builder, _load(builder, into, i), weight, _load(builder, value)), into, i
        )

    return _procedure(body, into, types.int64, step, types.float64, value)


@intrinsic
def add_cell_terms(
    typing: Any, into: Any, i: Any, source: Any, j: Any, weights: Any, places: Any, terms: Any
) -> Any:
    """into[i] += Σ weights[t] * source[j + places[t]] for t < terms"""

    def body(builder: Any, *arguments: Any) -> None:
        into, i, source, j, weights, places, terms = arguments
        total = cgutils.alloca_once_value(builder, _load(builder, into, i))
        with cgutils.for_range(builder, terms) as loop:
            cell = _load(builder, source, builder.add(j, _entry(builder, places, loop.index)))
            weight = _load(builder, weights, loop.index)
            builder.store(_plus_product(builder, builder.load(total), weight, cell), total)
        _store(builder, builder.load(total), into, i)

    return _procedure(body, into, types.int64, source, types.int64, weights, places, types.int64)


@intrinsic
def apply_operator(typing: Any, values: Any, i: Any, operator: Any, carried: Any) -> Any:
    """values[i] = (values[i], carried) @ operator"""

    def body(builder: Any, values: Any, i: Any, operator: Any, carried: Any) -> None:
        inflow = builder.gep(values, [builder.mul(i, _INDEX(ORDER))])
        # Two running sums keep twice as many multiplications in flight.
        totals = [builder.fmul(_repeated(builder, carried, ORDER), _load(builder, operator, _INDEX(ORDER)))]
        totals.append(ir.Constant(_CELL, [-0.0] * ORDER))
        for point in range(ORDER):
            weight = _repeated(builder, _entry(builder, inflow, _INDEX(point)), ORDER)
            row = _load(builder, operator, _INDEX(point))
            totals[point % 2] = _plus_product(builder, totals[point % 2], weight, row)
        _store(builder, builder.fadd(*totals), values, i)

    return _procedure(body, values, types.int64, operator, types.float64)


def _reduced(builder: Any, cell: Any, ring: Any) -> Any:
    """The cell less the nearest multiples of the primes. The ring holds them, and then their reciprocals."""
    quotients = builder.fmul(cell, _load(builder, ring, _INDEX(1)))
    rounded = _call(builder, f"llvm.rint.v{ORDER}f64", _CELL, [quotients])
    return builder.fsub(cell, builder.fmul(rounded, _load(builder, ring)))


@intrinsic
def reduce_cell(typing: Any, values: Any, i: Any, ring: Any) -> Any:
    """values[i] %= primes"""

    def body(builder: Any, values: Any, i: Any, ring: Any) -> None:
        _store(builder, _reduced(builder, _load(builder, values, i), ring), values, i)

    return _procedure(body, values, types.int64, ring)


@intrinsic
def add_to_residues(typing: Any, into: Any, i: Any, step: Any, factor: Any, value: Any, ring: Any) -> Any:
    """into[i] += (step * factor % primes) * value"""

    def body(builder: Any, into: Any, i: Any, step: Any, factor: Any, value: Any, ring: Any) -> None:
        weight, before = _reduced(builder, _scaled(builder, step, factor), ring), _load(builder, into, i)
        _store(builder, _plus_product(builder, before, weight, _load(builder, value)), into, i)

    return _procedure(body, into, types.int64, step, types.float64, value, ring)
