"""Two operations on rows of float32 matrices, as whole-vector instructions.

Numba unrolls a short loop of known length into scalar code, several times slower than this.
Both take the rows' width as a compile-time constant, and check no bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_FLOAT, _FAST = ir.FloatType(), ("fast",)
_inlined: Callable[[Any], Callable[..., Any]] = intrinsic(prefer_literal=True)


def _row(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, width: int) -> Any:
    data = context.make_array(kind)(context, builder, matrix).data
    start = builder.gep(data, [builder.mul(row, row.type(width))])
    return builder.bitcast(start, ir.VectorType(_FLOAT, width).as_pointer())


@_inlined
def dot(_: Any, a: Any, i: Any, b: Any, j: Any, width: Any) -> Any:
    """`a[i] @ b[j]`"""
    lanes = width.literal_value

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        left = builder.load(_row(context, builder, a, args[0], args[1], lanes), align=4)
        right = builder.load(_row(context, builder, b, args[2], args[3], lanes), align=4)
        shape = ir.FunctionType(_FLOAT, [_FLOAT, left.type])
        name = f"llvm.vector.reduce.fadd.v{lanes}f32"
        total = cgutils.get_or_insert_function(builder.module, shape, name)  # type: ignore[no-untyped-call]
        product = builder.fmul(left, right, flags=_FAST)
        return builder.call(total, [_FLOAT(0), product], fastmath=_FAST)

    return types.float32(a, types.intp, b, types.intp, width), emit


@_inlined
def add_scaled(_: Any, a: Any, i: Any, scale: Any, b: Any, j: Any, width: Any) -> Any:
    """`a[i] += scale * b[j]`"""
    lanes = width.literal_value

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = _row(context, builder, a, args[0], args[1], lanes)
        source = builder.load(_row(context, builder, b, args[3], args[4], lanes), align=4)
        single = builder.insert_element(source.type(None), args[2], ir.IntType(32)(0))
        spread = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), lanes)(None))
        change = builder.fmul(spread, source, flags=_FAST)
        builder.store(builder.fadd(builder.load(target, align=4), change, flags=_FAST), target, 4)
        return context.get_dummy_value()

    return types.void(a, types.intp, types.float32, b, types.intp, width), emit
