"""Putting a strip's values, float32 or float64, into a row's heap."""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types

from fastbin.kernels.heaps import NOBODY, fill_empty, is_worse, replace_worst
from fastbin.kernels.jit import inline, pointer, routine
from fastbin.kernels.lanes import LANES, WORDS, at_most, less_than, sum_of_least
from fastbin.kernels.scalars import at, cast, keep_small, lowest_bit, popcount

_MOST_RANKED = 192  # Ranking takes quadratic time, and past this many a heap is faster.


@inline
def passing_lanes(values: Any, size: int, limit: float, strict: bool, lanes: Any) -> int:
    """List the lanes whose values pass a limit. Returns how many. `lanes` has room to spare."""
    masks, anywhere, count = cast(at(lanes, LANES + WORDS), np.uint64), np.uint64(0), 0
    for first in range(0, size, 64):
        some = at(values, first)
        passed = less_than(some, limit) if strict else at_most(some, limit)
        masks[first >> 6] = passed = passed & np.uint64(-1) >> np.uint64(max(first + 64 - size, 0))
        anywhere |= passed
    for first in range(0, size if anywhere else 0, 64):
        passed, place = masks[first >> 6], at(lanes, count)
        count += popcount(passed)
        while True:  # Four at a time, past the end if need be: fewer wrong branches.
            for step in range(4):
                place[step] = first + lowest_bit(passed)
                passed &= passed - np.uint64(1)
            place = at(place, 4)
            if not passed:
                break
    return count


@inline
def likely_limit(values: Any, size: int, k: int) -> float:
    """A key that about 2 k of the values reach: the mean of the least in each of 3 k classes."""
    classes = (3 * k + 5 if 12 * k < size else 2 * k + 7) & -WORDS
    if 2 * classes > size:
        return math.inf
    total = 0.0
    for first in range(0, classes, WORDS):
        total += sum_of_least(at(values, first), classes, size // classes)
    return total / classes if total == total else math.inf


@routine
def keep_nearest(
    keys: Any, found: Any, k: int, values: Any, rows: Any, size: int, earliest: int
) -> None:
    """Offer the values to a heap, and spoil them. No index in `rows` is below `earliest`.

    Where many would enter, the likeliest go first. `values` is `Scratch.values`.
    """
    keep_small()
    lanes = at(cast(values, np.int64), LANES)
    picked = cast(at(lanes, LANES + 2 * WORDS), np.float64)
    guessed = found[0] == NOBODY
    bar = likely_limit(values, size, k) if guessed else math.inf
    while True:
        strict = found[0] < earliest and keys[0] <= bar  # An equal key needs a lower index.
        count = passing_lanes(values, size, min(bar, keys[0]), strict, lanes)
        if count > 4 * k + 8 and not guessed:
            guessed, bar = True, likely_limit(values, size, k)
            continue
        for place in range(count):
            picked[place], values[lanes[place]] = values[lanes[place]], math.nan
            lanes[place] = rows[lanes[place]]
        ranked = min(count, 3 * k + 2, _MOST_RANKED) if found[k - 1] == NOBODY else 0
        if ranked:
            fill_empty(keys, found, k, picked, lanes, ranked, cast(at(picked, LANES), np.int64))
        for place in range(ranked, count):
            if is_worse(keys[0], found[0], picked[place], lanes[place]):
                replace_worst(keys, found, k, picked[place], lanes[place])
        if not keys[0] > bar:
            return
        bar = math.inf


@cache
def compile_keeper(dtype: str) -> Any:
    """`keep_nearest` for consecutive rows, called by its `address`. It skips the row `own`."""
    Value = from_dtype(np.dtype(dtype))

    def keeper(
        keys: int, found: int, k: int, values_at: int, rows_at: int, size: int, own: int
    ) -> None:
        values, rows = cast(values_at, Value), cast(rows_at, np.int64)
        if 0 <= own - rows[0] < size:
            values[own - rows[0]] = math.nan
        keep_nearest(cast(keys, np.float64), cast(found, np.int64), k, values, rows, size, rows[0])

    keeper.__qualname__ = f"keeper_{dtype}"
    return pointer(keeper, types.void(*[types.int64] * 7), cached=True)
