"""Keeping the scored pairs that pass a row's limit, in its heap or in a list of hits."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.heaps import NOBODY, is_worse, replace_worst
from fastbin.kernels.jit import routine
from fastbin.kernels.lanes import LANES
from fastbin.kernels.nearest import keep_nearest, passing_lanes
from fastbin.kernels.scalars import at, cast, keep_small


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
def offer(
    catch: Any, r: int, i: int, values: Any, rows: Any, size: int, earliest: int, n_hits: int
) -> int:
    """Take the values that pass row r's limit. Returns the number of hits appended so far."""
    keep_small()
    keys, lanes = at(catch.keys, r), at(cast(values, np.int64), LANES)
    listing, grouped = catch.hit_keys.shape[0] > 0, catch.left_groups.shape[0] > 0
    found, k = at(catch.found, r), catch.keys.shape[1]
    singly = size <= 8 and (listing or found[k - 1] != NOBODY)  # As is usual after a screen.
    count = size
    if not singly:
        count = passing_lanes(values, size, keys[0], False, lanes) if listing or grouped else 0
    for place in range(count):
        lane = place if singly else lanes[place]
        key, j = values[lane], rows[lane]
        if not is_worse(keys[0], found[0], key, j):
            continue
        if grouped and at(catch.left_groups, i)[0] == at(catch.right_groups, j)[0]:
            values[lane] = math.nan
        elif listing:
            at(catch.hit_rows, 0)[n_hits], at(catch.hit_rows, 1)[n_hits] = i, j
            at(catch.hit_keys, 0)[n_hits] = key
            n_hits += 1
        elif singly:
            replace_worst(keys, found, k, key, j)
    if not (listing or singly) and (count or not grouped):
        keep_nearest(keys, found, k, values, rows, size, earliest)
    return n_hits
