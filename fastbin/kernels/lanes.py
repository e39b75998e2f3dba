"""512 bits as one value, with bitwise operators. LLVM lowers it to AVX-512, AVX2, SSE or NEON."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range, get_or_insert_function
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from fastbin.kernels.jit import inline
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
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


def _line(builder: Any, args: Any) -> Any:
    return builder.bitcast(builder.gep(args[0], [args[1]]), _VECTOR.as_pointer())


def _splat(builder: Any, value: Any, count: int = WORDS) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, count)(None))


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
def steps(_: Any, step: Any) -> Any:
    """0 to 7 times `step`."""
    ramp = _VECTOR(list(range(WORDS)))
    return _lanes(types.int64), lambda c, builder, s, x: builder.mul(ramp, _splat(builder, x[0]))


@intrinsic
def gather(_: Any, pointer: Any, places: Any) -> Any:
    """The words at eight places."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = _VECTOR(None)
        for lane in map(I32, range(WORDS)):
            word = builder.load(builder.gep(args[0], [builder.extract_element(args[1], lane)]))
            line = builder.insert_element(line, word, lane)
        return line

    return _lanes(pointer, _lanes), emit


@intrinsic
def add_to(_: Any, sums: Any, value: Any, weight: Any, keep: Any) -> Any:
    """Set eight integers of any size to `(sums & keep) + weight * value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(context.get_value_type(sums.dtype), WORDS)
        whole = args[1], _splat(builder, args[2]), _splat(builder, args[3])
        added, factor, mask = (builder.trunc(vector, kind) for vector in whole)
        place = builder.bitcast(args[0], kind.as_pointer())
        kept = builder.and_(builder.load(place, align=1), mask)
        builder.store(builder.add(kept, builder.mul(added, factor)), place, align=1)

    return types.none(sums, _lanes, types.int64, types.int64), emit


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


@inline
def full_add(x: Any, y: Any, z: Any) -> tuple[Any, Any]:
    """Each bit's sum, and its carry."""
    half = y ^ z
    return x ^ half, (y & z) | (x & half)


def _floats(builder: Any, pointer: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def _comparison(relation: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bar = context.cast(builder, args[1], types.float64, signature.args[0].dtype)
        floats = _floats(builder, args[0], ir.VectorType(bar.type, 64))
        return builder.bitcast(
            builder.fcmp_ordered(relation, floats, _splat(builder, bar, 64)), I64
        )

    return intrinsic(lambda _, values, limit: (types.uint64(values, types.float64), emit))


# A bit for each of 64 floats that passes a limit, once that is rounded to their type.
at_most, less_than = _comparison("<="), _comparison("<")


@intrinsic
def sum_of_least(_: Any, values: Any, step: Any, count: Any) -> Any:
    """Over the first eight floats, the sum of each one's minimum with those `step` apart.

    Each minimum is of `count` values, and passes over NaN.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(values.dtype), WORDS)
        least = alloca_once_value(builder, kind([float("inf")] * WORDS))
        with for_range(builder, args[2]) as loop:
            new = _floats(builder, builder.gep(args[0], [builder.mul(loop.index, args[1])]), kind)
            old = builder.load(least)
            builder.store(builder.select(builder.fcmp_ordered("<", new, old), new, old), least)
        parts = [builder.extract_element(builder.load(least), I32(k)) for k in range(WORDS)]
        while len(parts) > 1:
            parts = list(map(builder.fadd, parts[::2], parts[1::2]))
        return context.cast(builder, parts[0], values.dtype, types.float64)

    return types.float64(values, types.int64, types.int64), emit


@intrinsic
def multiply_add(_: Any, factor: Any, line: Any, sums: Any) -> Any:
    """`sums + factor * line`, as sixteen float32 values. It may round once or twice."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = ir.VectorType(ir.FloatType(), 2 * WORDS)
        kind, name = ir.FunctionType(floats, [floats] * 3), "llvm.fmuladd.v16f32"
        values = (
            _splat(builder, args[0], 2 * WORDS),
            *(builder.bitcast(x, floats) for x in args[1:]),
        )
        added = builder.call(get_or_insert_function(builder.module, kind, name), values)
        return builder.bitcast(added, _VECTOR)

    return _lanes(types.float32, _lanes, _lanes), emit


@inline
def in_order(floats: Any) -> Any:
    """Eight float64 values as integers that sort alike, with the two zeros equal."""
    negative = below(floats, splat(0))
    return ((floats & splat(2**63 - 1)) ^ negative) - negative
