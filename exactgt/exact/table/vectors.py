"""Sums that are kept in vector registers, written in LLVM's own terms. Only compiled kernels use them.

numba's own loops would store the sum, and test for overlap, after every term.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from exactgt.coalescent.timing import ORDER
from exactgt.coalescent.timing.vectors import CELL, load_cell, store_cell
from exactgt.exact.table.cut import LANES
from exactgt.runtime.vector_code import INDEX, call, entry, plus_product, procedure, repeated


@intrinsic
def add_vector_terms(
    typing: Any, into: Any, i: Any, source: Any, j: Any, weights: Any, places: Any, terms: Any, lanes: Any
) -> Any:
    """into[i:] += Σ weights[t] * source[j + places[t]:] for t < terms, over at most LANES entries."""
    is_float, whole = into.dtype == types.float64, types.int64

    def add(builder: Any, width: int, is_full: bool, *arguments: Any) -> None:
        into, i, source, j, weights, places, terms, lanes = arguments
        vector = ir.VectorType(ir.DoubleType() if is_float else INDEX, width)
        suffix, alignment = f"v{width}{'f' if is_float else 'i'}64.p0", ir.IntType(32)(8)
        numbered = ir.Constant(ir.VectorType(INDEX, width), list(range(width)))
        mask = builder.icmp_signed(
            "<", numbered, repeated(builder, INDEX(width) if is_full else lanes, width)
        )

        def address(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

        def load(pointer: Any) -> Any:
            return call(
                builder, f"llvm.masked.load.{suffix}", vector, [pointer, alignment, mask, vector(None)]
            )

        total = cgutils.alloca_once_value(builder, load(address(into, i)))
        with cgutils.for_range(builder, terms) as loop:
            weight = repeated(builder, entry(builder, weights, loop.index), width)
            run = load(address(source, builder.add(j, entry(builder, places, loop.index))))
            builder.store(plus_product(builder, builder.load(total), weight, run), total)
        stored = [builder.load(total), address(into, i), alignment, mask]
        call(builder, f"llvm.masked.store.{suffix}", ir.VoidType(), stored)

    def body(builder: Any, *arguments: Any) -> None:
        """A masked store is slow however few its lanes, so short runs and full ones have their own code."""
        lanes = arguments[-1]
        with builder.if_else(builder.icmp_signed(">=", lanes, INDEX(LANES))) as (full, partial):
            with full:
                add(builder, LANES, True, *arguments)
            with (
                partial,
                builder.if_else(builder.icmp_signed(">", lanes, INDEX(LANES // 2))) as (long, short),
            ):
                with long:
                    add(builder, LANES, False, *arguments)
                with short:
                    add(builder, LANES // 2, False, *arguments)

    return procedure(body, into, whole, source, whole, weights, places, whole, whole)


# The rest work on cells of ORDER floats, which are the rows of contiguous arrays.


def _scaled(builder: Any, step: Any, factor: Any) -> Any:
    return builder.fmul(load_cell(builder, step), repeated(builder, factor, ORDER))


@intrinsic
def copy_cell(typing: Any, into: Any, i: Any, source: Any, j: Any) -> Any:
    """into[i] = source[j]"""

    def body(builder: Any, into: Any, i: Any, source: Any, j: Any) -> None:
        store_cell(builder, load_cell(builder, source, j), into, i)

    return procedure(body, into, types.int64, source, types.int64)


@intrinsic
def scale_cell(typing: Any, into: Any, i: Any, step: Any, factor: Any) -> Any:
    """into[i] = step * factor"""

    def body(builder: Any, into: Any, i: Any, step: Any, factor: Any) -> None:
        store_cell(builder, _scaled(builder, step, factor), into, i)

    return procedure(body, into, types.int64, step, types.float64)


@intrinsic
def add_to_cell(typing: Any, into: Any, i: Any, step: Any, factor: Any, value: Any) -> Any:
    """into[i] += step * factor * value"""

    def body(builder: Any, into: Any, i: Any, step: Any, factor: Any, value: Any) -> None:
        weight = _scaled(builder, step, factor)
        store_cell(
            builder,
            plus_product(builder, load_cell(builder, into, i), weight, load_cell(builder, value)),
            into,
            i,
        )

    return procedure(body, into, types.int64, step, types.float64, value)


@intrinsic
def add_cell_terms(
    typing: Any, into: Any, i: Any, source: Any, j: Any, weights: Any, places: Any, terms: Any
) -> Any:
    """into[i] += Σ weights[t] * source[j + places[t]] for t < terms"""

    def body(builder: Any, *arguments: Any) -> None:
        into, i, source, j, weights, places, terms = arguments
        total = cgutils.alloca_once_value(builder, load_cell(builder, into, i))
        with cgutils.for_range(builder, terms) as loop:
            cell = load_cell(builder, source, builder.add(j, entry(builder, places, loop.index)))
            weight = load_cell(builder, weights, loop.index)
            builder.store(plus_product(builder, builder.load(total), weight, cell), total)
        store_cell(builder, builder.load(total), into, i)

    return procedure(body, into, types.int64, source, types.int64, weights, places, types.int64)


def _reduced(builder: Any, cell: Any, ring: Any) -> Any:
    """The cell less the nearest multiples of the primes. The ring holds them, and then their reciprocals."""
    quotients = builder.fmul(cell, load_cell(builder, ring, INDEX(1)))
    rounded = call(builder, f"llvm.rint.v{ORDER}f64", CELL, [quotients])
    return plus_product(builder, cell, builder.fneg(rounded), load_cell(builder, ring))


@intrinsic
def reduce_cell(typing: Any, values: Any, i: Any, ring: Any) -> Any:
    """values[i] %= primes"""

    def body(builder: Any, values: Any, i: Any, ring: Any) -> None:
        store_cell(builder, _reduced(builder, load_cell(builder, values, i), ring), values, i)

    return procedure(body, values, types.int64, ring)


@intrinsic
def add_to_residues(typing: Any, into: Any, i: Any, step: Any, factor: Any, value: Any, ring: Any) -> Any:
    """into[i] += (step * factor % primes) * value"""

    def body(builder: Any, into: Any, i: Any, step: Any, factor: Any, value: Any, ring: Any) -> None:
        weight, before = _reduced(builder, _scaled(builder, step, factor), ring), load_cell(builder, into, i)
        store_cell(builder, plus_product(builder, before, weight, load_cell(builder, value)), into, i)

    return procedure(body, into, types.int64, step, types.float64, value, ring)
