"""A short vector that numba keeps in registers, with +, * and `dot`; a fast exp; and prefetching.

Left to itself, the compiler will not vectorise a short loop over arrays that might overlap.
numba's cache does not notice a change to this file: touch `_kernels.py` after one.
"""

import math
import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WHOLE = ir.IntType(32)


class Vector(numba.types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, known: Any, kind: Vector) -> None:
        number = known.lookup(kind.dtype).get_value_type()
        super().__init__(known, kind, ir.VectorType(number, kind.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    place = builder.gep(data, [builder.mul(args[1], args[1].type(vector.lanes))])
    return builder.bitcast(place, context.get_value_type(vector).as_pointer())


@intrinsic
def load(_: Any, array: Any, number: Any, size: Any) -> Any:
    """The vector of this number in a flat array. `size` is a tuple as long as a vector."""
    vector = Vector(array.dtype, len(size))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return vector(array, numba.intp, size), emit


@intrinsic
def store(_: Any, array: Any, number: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)
        return context.get_dummy_value()

    return numba.void(array, numba.intp, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, number: Any, size: Any) -> Any:
    """Have that vector's start brought into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _address(context, builder, signature, args, Vector(array.dtype, len(size)))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, WHOLE, WHOLE, WHOLE])
        ask = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(ask, [builder.bitcast(place, cgutils.voidptr_t), WHOLE(0), WHOLE(3), WHOLE(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.intp, size), emit


@intrinsic
def zeros(_: Any, like: Any, size: Any) -> Any:
    vector = Vector(like.dtype, len(size))
    return vector(like, size), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def dot(_: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        number = args[0].type.element
        kind = ir.FunctionType(number, [number, args[0].type])
        name = f"llvm.vector.reduce.fadd.v{x.lanes}f{x.dtype.bitwidth}"
        total = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(total, [number(-0.0), builder.fmul(*args)], fastmath=["reassoc"])

    return x.dtype(x, y), emit


@intrinsic
def _sum(_: Any, x: Any, y: Any) -> Any:
    return x(x, y), lambda _, builder, __, args: builder.fadd(*args, flags=["contract"])


@intrinsic
def _scaled(_: Any, factor: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        one = builder.insert_element(args[1].type(ir.Undefined), args[0], WHOLE(0))
        spread = builder.shuffle_vector(one, one, ir.VectorType(WHOLE, x.lanes)(None))
        return builder.fmul(spread, args[1], flags=["contract"])

    return x(x.dtype, x), emit


_INLINE = {"forceinline": True, "fastmath": {"contract"}}


@overload(operator.add, jit_options=_INLINE)
def _add(x: Any, y: Any) -> Any:
    def add(x: Any, y: Any) -> Any:
        return _sum(x, y)

    return add if isinstance(x, Vector) else None


@overload(operator.mul, jit_options=_INLINE)
def _multiply(x: Any, y: Any) -> Any:
    def multiply(x: Any, y: Any) -> Any:
        return _scaled(x, y)

    return multiply if isinstance(y, Vector) else None


def exp(x: Any) -> Any:
    """For x ≤ 0. Compiled for float32 it is written out, since a call would empty the registers."""
    return math.exp(x)


@overload(exp, jit_options=_INLINE)
def _exp(x: Any) -> Any:
    def short(x: Any) -> Any:
        f = np.float32
        whole = np.rint(x * f(1.442695041))  # exp(x) = 2^whole × exp(r), with a small r
        r = x - whole * f(0.693359375) + whole * f(2.12194440e-4)  # ln 2, in two parts
        r2 = r * r  # Taylor's series, in pairs of terms that need not wait for each other
        high = f(1 / 24) + r * f(1 / 120) + r2 * (f(1 / 720) + r * f(1 / 5040))
        series = f(1) + r + r2 * (f(1 / 2) + r * f(1 / 6) + r2 * high)
        power = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
        return f(0) if x < f(-87) else series * power

    return short if x == numba.float32 else exp
