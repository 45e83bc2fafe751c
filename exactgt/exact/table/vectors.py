"""A weighted sum of runs of an array, kept in vector registers. Only compiled kernels use it.

numba's own loops would store the sum, and test for overlap, after every term.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from exactgt.exact.table.cut import LANES

_INDEX = ir.IntType(64)


def _repeated(builder: Any, value: Any) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, LANES), None)
    first = builder.insert_element(vector, value, _INDEX(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


def _masked(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def add_vector_terms(
    typing: Any, into: Any, i: Any, source: Any, j: Any, weights: Any, places: Any, terms: Any, lanes: Any
) -> Any:
    """into[i:] += Σ weights[t] * source[j + places[t]:] for t < terms, over at most LANES entries."""
    is_float = into.dtype == types.float64
    signature = types.void(into, types.int64, source, types.int64, weights, places, types.int64, types.int64)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        into, i, source, j, weights, places, terms, lanes = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        )
        vector = ir.VectorType(ir.DoubleType() if is_float else _INDEX, LANES)
        suffix, alignment = f"v{LANES}{'f' if is_float else 'i'}64.p0", ir.IntType(32)(8)
        numbered = ir.Constant(ir.VectorType(_INDEX, LANES), list(range(LANES)))
        mask = builder.icmp_signed("<", numbered, _repeated(builder, lanes))

        def address(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array, [index]), vector.as_pointer())

        def load(pointer: Any) -> Any:
            return _masked(
                builder, f"llvm.masked.load.{suffix}", vector, [pointer, alignment, mask, vector(None)]
            )

        total = cgutils.alloca_once_value(builder, load(address(into, i)))
        with cgutils.for_range(builder, terms) as loop:
            weight = _repeated(builder, builder.load(builder.gep(weights, [loop.index])))
            run = load(address(source, builder.add(j, builder.load(builder.gep(places, [loop.index])))))
            if is_float:
                product = builder.fmul(weight, run, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
            else:
                builder.store(builder.add(builder.load(total), builder.mul(weight, run)), total)
        stored = [builder.load(total), address(into, i), alignment, mask]
        _masked(builder, f"llvm.masked.store.{suffix}", ir.VoidType(), stored)
        return context.get_dummy_value()

    return signature, generate
