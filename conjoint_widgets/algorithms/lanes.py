"""Sixteen numbers at once: a vector type for kernels, with arithmetic, exp and log.

numba's own exp and log are scalar calls, and its loops vectorise only when the compiler can prove it safe.
Spelling the vectors out makes kernels fast on any processor, since LLVM splits them to fit its registers.
The functions here work only inside kernels, in float32 or float64.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16

# Callers leave out the first parameter of an intrinsic, which numba's own annotations do not say.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def aligned_zeros(shape: Sequence[int], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, dtype=np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, index_kind: Any, index: Any) -> Any:
    parts = zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True)
    indices = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    view = context.make_array(kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, kind, view, indices, wraparound=False)
    return builder.bitcast(pointer, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if isinstance(kind, _Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> Any:
    """The 16 entries from array[index] on along its last axis, in the precision of the array `like`."""
    lanes = _Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, array, args[0], signature.args[1], args[1]), align=1)
        if array.dtype == lanes.dtype:
            return value
        widening = array.dtype.bitwidth < lanes.dtype.bitwidth
        resize = builder.fpext if widening else builder.fptrunc
        convert = builder.sitofp if isinstance(array.dtype, types.Integer) else resize
        return convert(value, context.get_value_type(lanes))

    return lanes(array, index, like), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite the 16 entries from array[index] on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _spread(context, builder, args[2], signature.args[2], _Lanes(array.dtype))
        builder.store(vector, _address(context, builder, array, args[0], signature.args[1], args[1]), align=1)

    fits = not isinstance(value, _Lanes) or value.dtype == array.dtype
    return (types.none(array, index, value), emit) if fits else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache. The index may lie past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], signature.args[1], args[1])
        read, second_level, data = map(ir.IntType(32), (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[read.type] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, second_level, data])

    return types.none(array, index), emit


@intrinsic
def filled(_: Any, value: Any, like: Any) -> Any:
    """One number in every lane, in the precision of the array `like`."""
    lanes = _Lanes(like.dtype)
    return lanes(value, like), lambda context, builder, _, args: _spread(
        context, builder, args[0], value, lanes
    )


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum over the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, width = args[0], LANES
        while width > 1:
            width //= 2
            shift = ir.Constant(
                ir.VectorType(ir.IntType(32), LANES), [(i + width) % LANES for i in range(LANES)]
            )
            vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, shift))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return value.dtype(value), emit


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _Lanes) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            return operation(
                builder, *(_spread(context, builder, value, kind, lanes) for value, kind in pairs)
            )

        return (lanes(left, right), emit) if not isinstance(right, _Lanes) or right == lanes else None

    return apply


def _bind(symbols: Sequence[Any], instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if isinstance(left, _Lanes) or isinstance(right, _Lanes):
            return lambda left, right: apply(left, right)
        return None

    for symbol in symbols:
        overload(symbol)(choose)


_bind([operator.add, operator.iadd], "fadd")
_bind([operator.sub, operator.isub], "fsub")
_bind([operator.mul, operator.imul], "fmul")
_bind([operator.truediv], "fdiv")
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


class _Format:
    """Emits arithmetic on one floating-point format's bits."""

    def __init__(self, context: Any, builder: Any, lanes: _Lanes) -> None:
        self.builder, self.single = builder, lanes.dtype.bitwidth == 32
        self.mantissa, self.bias = (23, 127) if self.single else (52, 1023)
        self.floats = context.get_value_type(lanes)
        self.integers = ir.VectorType(ir.IntType(lanes.dtype.bitwidth), LANES)

    def real(self, value: float) -> Any:
        return ir.Constant(self.floats, [float(value)] * LANES)

    def whole(self, value: int) -> Any:
        return ir.Constant(self.integers, [value] * LANES)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    def polynomial(self, x: Any, coefficients: Sequence[float]) -> Any:
        result = self.real(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            result = self.multiply_add(result, x, self.real(coefficient))
        return result


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """e to the power of arguments up to 80. Results below 2e-22 (float64: 1e-130) are raised to that."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = _Format(context, builder, value)
        # The floor keeps products of results clear of subnormal numbers, which are very slow.
        floor = bits.real(-50 if bits.single else -300)
        x = builder.select(builder.fcmp_ordered("<", args[0], floor), floor, args[0])
        # Adding this rounds to a whole number and leaves the biased exponent in the lowest bits.
        rounder = bits.real(1.5 * 2**bits.mantissa + bits.bias)
        shifted = bits.multiply_add(x, bits.real(1 / math.log(2)), rounder)
        rest = bits.multiply_add(builder.fsub(shifted, rounder), bits.real(-math.log(2)), x)
        power = builder.shl(builder.bitcast(shifted, bits.integers), bits.whole(bits.mantissa))
        series = bits.polynomial(rest, [1 / math.factorial(n) for n in range(7 if bits.single else 13)])
        return builder.fmul(series, builder.bitcast(power, bits.floats))

    return value(value), emit


@intrinsic
def log(_: Any, value: Any) -> Any:
    """The natural logarithm of positive, finite numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = _Format(context, builder, value)
        # x = m 2^n with m within a factor sqrt(2) of one, and log m = 2 artanh((m - 1) / (m + 1)).
        root_half = builder.bitcast(bits.real(math.sqrt(0.5)), bits.integers)
        raw = builder.bitcast(args[0], bits.integers)
        n = builder.ashr(builder.sub(raw, root_half), bits.whole(bits.mantissa))
        m = builder.bitcast(builder.sub(raw, builder.shl(n, bits.whole(bits.mantissa))), bits.floats)
        s = builder.fdiv(builder.fsub(m, bits.real(1)), builder.fadd(m, bits.real(1)))
        series = bits.polynomial(
            builder.fmul(s, s), [2 / (2 * k + 1) for k in range(4 if bits.single else 10)]
        )
        return bits.multiply_add(
            builder.sitofp(n, bits.floats), bits.real(math.log(2)), builder.fmul(s, series)
        )

    return value(value), emit
