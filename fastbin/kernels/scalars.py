"""Single instructions that Numba has no name for."""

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


@intrinsic
def address(_: Any, array: Any) -> Any:
    """Where an array's data begins."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, I64)

    return types.int64(array), emit


@intrinsic
def prefetch(_: Any, at: Any) -> Any:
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
