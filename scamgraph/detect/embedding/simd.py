"""Operations on rows of float32 matrices, as whole-vector instructions.

Numba unrolls a short loop of known length into scalar code, several times slower than this.
Each takes the rows' width as a compile-time constant, and checks no bounds.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64

_FLOAT, _INT, _FAST = ir.FloatType(), ir.IntType(32), ("fast",)
_TO_READ_SOON = _INT(0), _INT(3), _INT(1)  # a read, into every level of cache, of data
_CHAINS = 4  # of additions that do not wait for each other
_inlined: Callable[[Any], Callable[..., Any]] = intrinsic(prefer_literal=True)


def _row(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, width: int) -> Any:
    data = context.make_array(kind)(context, builder, matrix).data
    start = builder.gep(data, [builder.mul(row, row.type(width))])
    return builder.bitcast(start, ir.VectorType(_FLOAT, width).as_pointer())


def _after(builder: Any, index: Any, more: int) -> Any:
    return builder.add(index, index.type(more))


@_inlined
def copy_row(_: Any, a: Any, i: Any, b: Any, j: Any, width: Any) -> Any:
    """`a[i] = b[j]`"""
    lanes = width.literal_value

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        source = builder.load(_row(context, builder, b, args[2], args[3], lanes), align=4)
        builder.store(source, _row(context, builder, a, args[0], args[1], lanes), 4)
        return context.get_dummy_value()

    return types.void(a, types.intp, b, types.intp, width), emit


@_inlined
def squared_length(_: Any, a: Any, i: Any, width: Any) -> Any:
    """`a[i] @ a[i]`"""
    lanes = width.literal_value

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        row = builder.load(_row(context, builder, a, args[0], args[1], lanes), align=4)
        shape = ir.FunctionType(_FLOAT, [_FLOAT, row.type])
        name = f"llvm.vector.reduce.fadd.v{lanes}f32"
        total = cgutils.get_or_insert_function(builder.module, shape, name)  # type: ignore[no-untyped-call]
        squares = builder.fmul(row, row, flags=_FAST)
        return builder.call(total, [_FLOAT(0), squares], fastmath=_FAST)

    return types.float32(a, types.intp, width), emit


@_inlined
def add_mix(
    _: Any, a: Any, i: Any, scales: Any, at: Any, step: Any, b: Any, j: Any, count: Any, width: Any
) -> Any:
    """`a[i] += scales.flat[at::step][:count] @ b[j : j + count]`, with a constant step and count"""
    lanes, terms = width.literal_value, count.literal_value

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = _row(context, builder, a, args[0], args[1], lanes)
        sums = [builder.load(target, align=4)]
        for term in range(terms):
            place = _after(builder, args[3], term * step.literal_value)
            scale = builder.load(_row(context, builder, scales, args[2], place, 1), align=4)
            spread = builder.shuffle_vector(scale, scale, ir.VectorType(_INT, lanes)(None))
            row = _row(context, builder, b, args[5], _after(builder, args[6], term), lanes)
            product = builder.fmul(spread, builder.load(row, align=4), flags=("contract",))
            if len(sums) == _CHAINS:
                product = builder.fadd(sums.pop(0), product, flags=("contract",))
            sums.append(product)
        builder.store(reduce(builder.fadd, sums), target, 4)
        return context.get_dummy_value()

    return types.void(a, types.intp, scales, types.intp, step, b, types.intp, count, width), emit


@_inlined
def prefetch(_: Any, a: Any, i: Any, width: Any) -> Any:
    """Starts to bring `a[i]` into the cache, and does not wait for it."""
    lanes = width.literal_value

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        row = _row(context, builder, a, args[0], args[1], lanes)
        start = builder.bitcast(row, cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [start.type, *[_INT] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")  # type: ignore[no-untyped-call]
        for offset in range(0, 4 * lanes, CACHE_LINE):
            builder.call(fetch, [builder.gep(start, [_INT(offset)]), *_TO_READ_SOON])
        return context.get_dummy_value()

    return types.void(a, types.intp, width), emit
