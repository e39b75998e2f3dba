"""Single instructions and raw pointers, which Numba has no names for."""

import ctypes
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I32, I64, BYTES = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda c, builder, s, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 for an empty word."""
    return types.int64(types.uint64), lambda c, builder, s, x: builder.cttz(x[0], cgutils.false_bit)


def _extreme(instruction: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, instruction), args)

    return intrinsic(lambda _, x, y: (types.float64(types.float64, types.float64), emit))


# These pass over a NaN. LLVM turns `max` and `min` into conditional stores, which are several
# times slower on AMD.
larger, smaller = _extreme("llvm.maxnum.f64"), _extreme("llvm.minnum.f64")


def _data(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    return builder.inttoptr(value, BYTES) if isinstance(kind, types.Integer) else value


@intrinsic
def address(_: Any, source: Any) -> Any:
    """Where an array's data begins, or where a pointer points."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(_data(context, builder, source, args[0]), I64)

    return types.int64(source), emit


@intrinsic
def at(_: Any, source: Any, index: Any) -> Any:
    """A pointer to `source[index]`, of an array or a pointer.

    Indexing a pointer has no test for negative indices, so loops over it vectorise. It also
    compiles several times faster than slicing.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        offset = args[1]
        if getattr(source, "ndim", 1) == 2:
            shape = context.make_array(source)(context, builder, args[0]).shape
            offset = builder.mul(offset, builder.extract_value(shape, 1))
        return builder.gep(_data(context, builder, source, args[0]), [offset])

    if getattr(source, "layout", "C") == "C":
        return types.CPointer(source.dtype)(source, types.int64), emit


@intrinsic
def cast(_: Any, source: Any, dtype: Any) -> Any:
    """An address, a pointer or an array's data as a pointer to `dtype`."""
    kind = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = _data(context, builder, source, args[0])
        return builder.bitcast(data, context.get_value_type(kind))

    return kind(source, dtype), emit


@intrinsic
def view(_: Any, pointer: Any, shape: Any) -> Any:
    """An array of a given shape at a pointer. Numba's `carray` needs its allocator."""
    kind = types.Array(pointer.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, lengths = (
            context.make_array(kind)(context, builder),
            cgutils.unpack_tuple(builder, args[1]),
        )
        strides = [I64(pointer.dtype.bitwidth // 8)]
        for length in lengths[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        context.populate_array(
            array, data=args[0], shape=lengths, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    return kind(pointer, types.UniTuple(types.int64, len(shape))), emit


@intrinsic
def copy(_: Any, target: Any, source: Any, n_bytes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, *args, 1)

    return types.none(target, source, types.int64), emit


def _marks(*attributes: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for attribute in attributes:
            builder.function.attributes.add(attribute)

    return intrinsic(lambda _: (types.none(), emit))


# A function calls one of these first. Both keep it out of its callers, and `keep_small` also
# stops LLVM from unrolling and vectorising its loops, which is where most compile time goes.
keep_apart = _marks("noinline")
keep_small = _marks("noinline", "optsize")


@intrinsic
def prefetch(_: Any, where: Any) -> Any:
    """Start reading the cache line at an address, which need not be valid."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [BYTES, I32, I32, I32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.inttoptr(args[0], BYTES), I32(0), I32(3), I32(1)])

    return types.none(types.int64), emit


@intrinsic
def call(_: Any, function: Any, arguments: Any) -> Any:
    """Call the compiled function at an address with a tuple of int64 addresses and sizes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = cgutils.unpack_tuple(builder, args[1])
        kind = ir.FunctionType(ir.VoidType(), [I64] * len(values))
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.none(types.int64, types.UniTuple(types.int64, len(arguments))), emit


def address_of(array: Any) -> int:
    """`address`, for Python callers and writable arrays. Five times as fast as `array.ctypes`."""
    if array.flags.c_contiguous:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    return array.ctypes.data
