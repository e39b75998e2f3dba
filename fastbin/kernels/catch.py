"""Keeping the scored pairs that pass a row's limit, in its heap or in a list of hits."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.heaps import NOBODY, is_worse, replace_worst
from fastbin.kernels.jit import routine
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import at, keep_apart, keep_small, lowest_bit, smaller


class Catch(NamedTuple):
    """Where hits go. The top of each row's heap is its limit.

    If `hit_keys` has room, every hit is appended there and the heaps never change. With groups,
    two rows of one group are no hit.
    """

    keys: np.ndarray
    found: np.ndarray
    hit_rows: np.ndarray
    hit_keys: np.ndarray
    left_groups: np.ndarray
    right_groups: np.ndarray


@routine
def _passing(values: Any, size: int, limit: float) -> Any:
    """A bit for each of up to 64 values that is at most `limit`."""
    keep_apart()
    passed = np.uint64(0)
    for lane in range(size):
        passed |= np.uint64(values[lane] <= limit) << np.uint64(lane)
    return passed


@routine
def _likely_limit(values: Any, size: int, k: int, least: Any) -> float:
    """A key that about 2 k of the values reach: the mean of the least in each of 3 k classes."""
    keep_apart()
    count = (3 * k + 15) & -16
    if count > LANES or 3 * count > size:
        return math.inf
    for lane in range(count):
        least[lane] = math.inf
    for first in range(0, size - count + 1, count):
        for lane in range(count):
            least[lane] = smaller(least[lane], values[first + lane])
    total = 0.0
    for lane in range(count):
        total += least[lane]
    return total / count if total == total else math.inf


@routine
def offer(
    catch: Any, r: int, i: int, values: Any, rows: Any, size: int, n_hits: int, spare: Any
) -> int:
    """Take the values that pass row r's limit. Returns the number of hits appended so far.

    A heap with room is given the likeliest values first, which spares it two in three changes.
    `spare` is room for `LANES` values.
    """
    keep_small()
    keys, found, k = at(catch.keys, r), at(catch.found, r), catch.keys.shape[1]
    listing, taken, bar = catch.hit_keys.shape[0] > 0, math.nan, math.inf
    if not listing and found[0] == NOBODY:
        bar = _likely_limit(values, size, k, spare)
    while True:
        for start in range(0, size, 64):
            limit = bar if bar < keys[0] else keys[0]
            passed = _passing(at(values, start), min(size - start, 64), limit)
            while passed:
                key, j = values[start + lowest_bit(passed)], rows[start + lowest_bit(passed)]
                passed &= passed - np.uint64(1)
                if key <= taken or (
                    catch.left_groups.shape[0]
                    and at(catch.left_groups, i)[0] == at(catch.right_groups, j)[0]
                ):
                    continue
                if listing:
                    at(catch.hit_rows, 0)[n_hits], at(catch.hit_rows, 1)[n_hits] = i, j
                    at(catch.hit_keys, 0)[n_hits] = key
                    n_hits += 1
                elif is_worse(keys[0], found[0], key, j):
                    replace_worst(keys, found, k, key, j)
        if not keys[0] > bar:
            return n_hits
        taken, bar = bar, math.inf
