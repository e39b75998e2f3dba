"""Compiling a measure into a scorer: a strip's sums in, its values out.

`kernels.strips` states the arguments. The layouts say what the channels of `sums` hold:

    plain    a. The rows' own margins give b, c and d.
    masked   a; x set and y missing; x missing and y set; both missing; both missing, unweighted.
    table    the weight of x's marks that y does not contradict; the weight of the columns that
             x knows but the pair leaves out; two unused; minus the columns only y lacks.
             Matches are scored as a and mismatches as b, and numeric columns add to both.
"""

import math
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, njit, types
from numba.core.errors import NumbaError

from fastbin.errors import FastbinError
from fastbin.kernels.jit import inline, pointer
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import at, cast
from fastbin.kernels.strips import SCORER_ARGUMENTS
from fastbin.measures import coefficients, distances, gaps, logarithm  # noqa: F401 (cache stamp)
from fastbin.measures.registry import Coefficient, Measure

logarithm.register()

# The constants. For 0/0 there are four values: the similarity where b + c = 0 and where it is
# not, then the two distances. They stand again as float32, to keep that loop out of float64.
UNIT, FIRST_PARAMETER, SECOND_PARAMETER, N_NUMBERS, UNDEFINED = range(5)
NARROW_UNDEFINED, NUMBER_WEIGHTS = UNDEFINED + 4, UNDEFINED + 6
_SIGNATURE = types.void(*[types.int64] * SCORER_ARGUMENTS)
EXACT_IN_FLOAT32 = 1 << 22  # A linear formula's parts stay within four times the total weight.


class Recipe(NamedTuple):
    """What a scorer is compiled for, apart from its coefficient."""

    layout: str
    form: str
    """"distance", "root", "similarity", "negated" (minus the similarity) or "cells"."""
    sums: str
    out: str
    numbers: str
    """"none", "complete", or "gappy" if some of y's are missing."""
    whole: bool
    """The sums are the counts themselves, and small enough for float32."""


def constants(measure: Measure, unit: float, weights: Any = (), spans: Any = ()) -> np.ndarray:
    """The scorer's run-time constants. `unit` is the weight that a sum of 1 stands for."""
    first, second = (*measure.parameters, 0.0, 0.0)[:2]
    head = (unit, first, second, len(weights), *_undefined(measure.undefined))
    return np.array((*head, *weights, *spans), np.float64)


@cache
def _undefined(fixed: float | None) -> tuple[float, ...]:
    same, other = (1.0, 0.0) if fixed is None else (fixed, fixed)
    values = (same, other, 1 - same, 1 - other)
    return (*values, *np.array(values, np.float32).view(np.float64).tolist())


def _as_ratio(entry: Coefficient) -> Any:
    """A user's function, compiled, and giving (numerator, denominator) whatever it returns."""
    try:
        compiled = njit((types.float64,) * 4, error_model="numpy", forceinline=True)(entry.function)
    except (NumbaError, TypeError) as error:
        cause = next((line for line in str(error).splitlines()[1:] if line.strip()), str(error))
        raise FastbinError(
            f"Numba cannot compile {entry.name} ({cause.strip()}); "
            "use only arithmetic, conditions and the math module on a, b, c and d"
        ) from error
    returns = compiled.nopython_signatures[0].return_type
    parts = (
        list(returns) if isinstance(returns, types.BaseTuple) and len(returns) == 2 else [returns]
    )
    if not all(isinstance(part, types.Float | types.Integer | types.Boolean) for part in parts):
        raise TypeError(f"{entry.name} must return a number or (numerator, denominator)")
    as_pair = (
        compiled if len(parts) == 2 else inline(lambda a, b, c, d: (compiled(a, b, c, d), 1.0))
    )

    def guarded(a: float, b: float, c: float, d: float) -> Any:
        try:
            numerator, denominator = as_pair(a, b, c, d)
            return 1.0 * numerator, 1.0 * denominator
        except Exception:  # A scorer has no way to raise, and must not leave its strip unwritten.
            return math.nan, 1.0

    return njit(error_model="numpy", forceinline=True)(guarded)


@cache
def compile_formula(entry: Coefficient, narrow: bool = False) -> Any:
    """With `narrow`, its literals are float32: Numba would widen `2 * a` to float64."""
    if not entry.built_in:
        return _as_ratio(entry)
    code = entry.function.__code__
    literals = tuple(np.float32(c) if narrow and type(c) is int else c for c in code.co_consts)
    return inline(FunctionType(code.replace(co_consts=literals), entry.function.__globals__))


def is_symmetric(measure: Measure) -> bool:
    return _is_symmetric(measure.coefficient)


@cache
def _is_symmetric(entry: Coefficient) -> bool:
    """Up to rounding, on counts of every size, whole and not."""
    random = np.random.default_rng(0)
    samples = 2.0 ** random.uniform(-2, 14, (3000, 4))
    samples[:1500] = random.random((1500, 4)) * 4.0 ** random.integers(0, 8, (1500, 1))
    samples[500:] = np.floor(samples[500:])
    formula = compile_formula(entry)
    one, other = ([formula(*row) for row in samples[:, o]] for o in ([0, 1, 2, 3], [0, 2, 1, 3]))
    return bool(np.allclose(one, other, rtol=1e-13, atol=0, equal_nan=True))


@cache
def compile_scorer(entry: Coefficient, recipe: Recipe) -> Any:
    """The compiled scorer. Kernels call its `address`."""
    n_parameters = len(entry.defaults)
    plain, table, numeric = (
        recipe.layout == "plain",
        recipe.layout == "table",
        recipe.numbers != "none",
    )
    cells, root = recipe.form == "cells", recipe.form == "root"
    complement, sign = recipe.form in ("distance", "root"), -1 if recipe.form == "negated" else 1
    is_distance = entry.gap is not None
    add_gaps = gaps.adder(entry.gap or "ranged", recipe.numbers == "complete")
    any_mismatch = entry.gap == "largest" and not numeric
    Sum, Out = from_dtype(np.dtype(recipe.sums)), from_dtype(np.dtype(recipe.out))
    # Rounding an exact float32 quotient is the same as rounding the float64 one.
    narrow = recipe.whole and entry.linear and Out == types.float32 and not (numeric or root)
    formula = compile_formula(entry, narrow)
    # Cells are subtracted in the narrowest float that is exact, since Numba widens every integer
    # to 64 bits. And only unsigned 64-bit integers convert to floats in AVX2 vectors.
    integers = cells and Out == types.int64
    Cell = (
        types.int64
        if integers or Sum == types.int64
        else types.float32
        if narrow
        else types.float64
    )
    Count = types.uint64 if Cell == types.int64 else Cell
    Value = types.float64 if root or numeric or cells else Out
    unscaled, undefined_at = (
        narrow or integers,
        NARROW_UNDEFINED if Value == types.float32 else UNDEFINED,
    )
    scaled = not recipe.whole

    def scorer(
        sums_at: int,
        ones: int,
        known: int,
        spare: int,
        margins_at: int,
        step: int,
        x_at: int,
        y_at: int,
        constants_at: int,
        out_at: int,
        size: int,
    ) -> None:
        sums, margins, out = cast(sums_at, Sum), cast(margins_at, Sum), cast(out_at, Out)
        given = cast(constants_at, np.float64)
        unit = given[UNIT] if scaled else 1.0
        parameters = (given[FIRST_PARAMETER], given[SECOND_PARAMETER])[:n_parameters]
        undefined = cast(at(given, undefined_at), Value)
        if_same, if_not = undefined[2 * complement], undefined[2 * complement + 1]
        if numeric:
            x, y, count = cast(x_at, np.float64), cast(y_at, np.float64), int(given[N_NUMBERS])
            totals = at(y, count * LANES)
            add_gaps(x, y, at(given, NUMBER_WEIGHTS), count, given[FIRST_PARAMETER], size, totals)
        own, all_known, zero = Cell(ones), Cell(known), Cell(0)
        for lane in range(size):
            first, shared = Cell(sums[lane]), Sum(0)
            if table:  # For now a is all that was compared.
                n_a, n_b, n_c, n_d = all_known - Cell(sums[LANES + lane]), own - first, zero, zero
                shared = Sum(spare + sums[4 * LANES + lane])
            elif plain:
                n_a, n_b, n_c = first, own - first, Cell(margins[lane]) - first
                n_d = (all_known - own) - n_c
            else:
                n_a, n_b = first, own - Cell(Sum(sums[lane] + sums[LANES + lane]))
                n_c = Cell(margins[lane]) - first - Cell(sums[2 * LANES + lane])
                lacking = Cell(Sum(margins[step + lane] - sums[3 * LANES + lane]))
                n_d = all_known - lacking - n_a - n_b - n_c
                shared = Sum(spare - margins[2 * step + lane] + sums[4 * LANES + lane])
            if unscaled:
                a, b, c, d = n_a, n_b, n_c, n_d
            else:
                a, b = unit * np.float64(Count(n_a)), unit * np.float64(Count(n_b))
                c, d = unit * np.float64(Count(n_c)), unit * np.float64(Count(n_d))
            enough, same = shared >= 0, n_b + n_c == zero
            if numeric:
                a, b = a + totals[LANES + lane], b + totals[lane]
                enough, same = np.float64(shared) + totals[2 * LANES + lane] >= 0, b == 0
            if table:
                a = a - b
            if cells:
                if not enough:
                    a = b = c = d = zero
                out[lane], out[LANES + lane], out[2 * LANES + lane] = a, b, c
                out[3 * LANES + lane] = d
                continue
            if any_mismatch:
                b, c = 0.0 if same else 1.0, 0.0
            if is_distance:
                value = Value(formula(a, b, c, d, *parameters))
            else:
                top, bottom = formula(a, b, c, d, *parameters)
                value = Value((bottom - top if complement else top) / bottom)
                if value != value:
                    value = if_same if same else if_not
                if root:
                    value = math.sqrt(0.0 if value < 0 else value)
            out[lane] = (-value if sign < 0 else value) if enough else Value(math.nan)

    scorer.__name__ = entry.name if entry.built_in else "custom"
    scorer.__qualname__ = "_".join(map(str, (scorer.__name__, *recipe)))
    return pointer(scorer, _SIGNATURE, cached=entry.built_in)
