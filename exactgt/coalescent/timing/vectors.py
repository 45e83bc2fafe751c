"""The operator of one panel, applied in vector registers. A cell is a row of ORDER floats."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from exactgt.coalescent.timing.grid import ORDER
from exactgt.runtime.vector_code import INDEX, entry, plus_product, procedure, repeated

CELL = ir.VectorType(ir.DoubleType(), ORDER)


def _cell_address(builder: Any, array: Any, row: Any) -> Any:
    return builder.gep(builder.bitcast(array, CELL.as_pointer()), [row])


def load_cell(builder: Any, array: Any, row: Any = None) -> Any:
    return builder.load(_cell_address(builder, array, INDEX(0) if row is None else row), align=8)


def store_cell(builder: Any, cell: Any, array: Any, row: Any) -> None:
    builder.store(cell, _cell_address(builder, array, row), align=8)


@intrinsic
def apply_operator(typing: Any, values: Any, i: Any, operator: Any, carried: Any) -> Any:
    """values[i] = (values[i], carried) @ operator"""

    def body(builder: Any, values: Any, i: Any, operator: Any, carried: Any) -> None:
        inflow = builder.gep(values, [builder.mul(i, INDEX(ORDER))])
        # Two running sums keep twice as many multiplications in flight.
        totals = [builder.fmul(repeated(builder, carried, ORDER), load_cell(builder, operator, INDEX(ORDER)))]
        totals.append(ir.Constant(CELL, [-0.0] * ORDER))
        for point in range(ORDER):
            weight = repeated(builder, entry(builder, inflow, INDEX(point)), ORDER)
            row = load_cell(builder, operator, INDEX(point))
            totals[point % 2] = plus_product(builder, totals[point % 2], weight, row)
        store_cell(builder, builder.fadd(*totals), values, i)

    return procedure(body, values, types.int64, operator, types.float64)
