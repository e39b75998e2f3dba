"""512 bits as one value, with bitwise operators. LLVM lowers it to AVX-512, AVX2, SSE or NEON."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from fastbin.kernels.scalars import I32, I64

WORDS = 8  # One cache line. Faster than 4 even on AVX2.
LANES = 64 * WORDS
_VECTOR = ir.VectorType(I64, WORDS)


class LanesType(types.Type):
    pass


_lanes = LanesType("Lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(python_operator: Any, instruction: str) -> None:
    """Typed and lowered directly: an overload would compile a function for each operator."""
    cases = {"cases": [_lanes(_lanes, _lanes)]}
    infer_global(python_operator)(type("LanesOperator", (ConcreteTemplate,), cases))
    lower_builtin(python_operator, _lanes, _lanes)(
        lambda context, builder, signature, args: getattr(builder, instruction)(*args)
    )


_define(operator.add, "add")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


def _line(builder: Any, args: Any) -> Any:
    return builder.bitcast(builder.gep(args[0], [args[1]]), _VECTOR.as_pointer())


def _splat(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), word, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, WORDS)(None))


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    """The 64 bytes from `pointer[index]` on."""
    return _lanes(pointer, types.int64), lambda c, b, s, args: b.load(_line(b, args), align=1)


@intrinsic
def load_first(_: Any, pointer: Any, index: Any, count: Any) -> Any:
    """As `load`, but only `count` words are read, and the rest are 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wanted = builder.icmp_signed("<", _VECTOR(list(range(WORDS))), _splat(builder, args[2]))
        values = _line(builder, args), I32(8), wanted, _VECTOR(None)
        kind = ir.FunctionType(_VECTOR, [value.type for value in values])
        name = "llvm.masked.load.v8i64.p0"
        return builder.call(get_or_insert_function(builder.module, kind, name), values)

    return _lanes(pointer, types.int64, types.int64), emit


@intrinsic
def store(_: Any, pointer: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _line(builder, args), align=1)

    return types.none(pointer, types.int64, _lanes), emit


@intrinsic
def stream(_: Any, pointer: Any, index: Any, value: Any) -> Any:
    """Store to an aligned cache line without reading it first. Call `fence` when done."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        write = builder.store(args[2], _line(builder, args), align=64)
        write.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))

    return types.none(pointer, types.int64, _lanes), emit


@intrinsic
def fence(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.fence("seq_cst")

    return types.none(), emit


@intrinsic
def splat(_: Any, word: Any) -> Any:
    """The same word eight times."""
    return _lanes(types.int64), lambda c, builder, s, args: _splat(builder, args[0])


@intrinsic
def below(_: Any, x: Any, y: Any) -> Any:
    """All ones in each word where x is less than y, as signed numbers."""
    return _lanes(x, y), lambda c, b, s, args: b.sext(b.icmp_signed("<", *args), _VECTOR)


@intrinsic
def popcounts(_: Any, value: Any) -> Any:
    """The set bits of each word."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(get_or_insert_function(builder.module, kind, "llvm.ctpop.v8i64"), args)

    return _lanes(_lanes), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the words."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(I64, [_VECTOR]), "llvm.vector.reduce.add.v8i64"
        return builder.call(get_or_insert_function(builder.module, kind, name), args)

    return types.int64(_lanes), emit


@intrinsic
def any_set(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], wide), wide(0))

    return types.boolean(_lanes), emit
