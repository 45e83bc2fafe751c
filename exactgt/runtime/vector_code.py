"""Pieces for writing vector operations in LLVM's own terms. This imports numba, so it is loaded late."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

INDEX = ir.IntType(64)


def procedure(body: Callable[..., None], *kinds: Any) -> Any:
    """An intrinsic that returns nothing. ``body`` gets the builder, and each array as a pointer."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        arguments = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(kinds, values, strict=True)
        )
        body(builder, *arguments)
        return context.get_dummy_value()

    return types.void(*kinds), generate


def repeated(builder: Any, value: Any, length: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, length), None)
    first = builder.insert_element(vector, value, INDEX(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(ir.IntType(32), length), None))


def plus_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    if total.type.element == INDEX:
        return builder.add(total, builder.mul(left, right))
    return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def entry(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(builder.gep(array, [index]))


def call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
