"""Scoring a list of pairs, in one form or two."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.by_rows import count_by_rows, tally_left, tally_right
from fastbin.kernels.heaps import NOBODY
from fastbin.kernels.jit import inline, prompt_driver
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import address, at, cast, keep_small
from fastbin.kernels.scratch import divide
from fastbin.kernels.strips import gather_numbers, score
from fastbin.kernels.terms import Pairing


class Listed(NamedTuple):
    """Left row `i[r]` against each of the right rows `j[r]`. A j of `NOBODY` gives NaN."""

    i: np.ndarray
    j: np.ndarray
    keys: np.ndarray
    """Empty, or shaped like j. Pairs with equal keys then share one score."""
    slots: np.ndarray
    """With keys, a power of two of rows of three: room for a key and its values."""


@inline
def _score_batch(scorers: Any, pairing: Any, scratch: Any, count: int) -> None:
    """Score `scratch.x` against `scratch.y`, row for row, into a layer of values per scorer."""
    x, y, left = scratch.x, scratch.y, at(scratch.x.rows, 0)
    tally_right(pairing, count, y)
    runs = cast(at(scratch.values, 3 * LANES), np.int32)
    n_runs = 0
    for place in range(count):
        fresh = place == 0 or left[place] != left[n_runs - 1]
        runs[n_runs], left[n_runs] = place, left[place]
        n_runs += fresh
    runs[n_runs] = count
    tally_left(pairing, n_runs, x)
    for r in range(n_runs):
        done, size = np.int64(runs[r]), np.int64(runs[r + 1] - runs[r])
        gather_numbers(pairing.right_numbers, at(y.rows, done), size, scratch.numbers)
        count_by_rows(pairing, left[r], at(y.rows, done), size, False, scratch)
        for form in range(2 if scorers[1] else 1):
            out = address(at(scratch.values, form * LANES + done))
            score(scorers[form], pairing, x, r, y, done, scratch, (np.int64(0), size), out)


@inline
def _slot(pairs: Any, key: int) -> Any:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(44)
    return at(pairs.slots, np.int64(mixed) & pairs.slots.shape[0] - 1)


@prompt_driver
def fill_pairs(
    scorers: tuple[int, int],
    pairing: Pairing,
    pairs: Listed,
    out: tuple[np.ndarray, np.ndarray],
    room: np.ndarray,
) -> None:
    """Write each scorer's values to its `out`, which may be the keys.

    If the second scorer is 0, both are one array.
    """
    keep_small()
    scratch = divide(room, pairing)
    right, keys, (n_rows, width) = at(pairs.j, 0), cast(pairs.keys, np.int64), pairs.j.shape
    values, first, second = scratch.values, at(out[0], 0), at(out[1], 0)
    other = at(values, LANES if scorers[1] else 0)
    places, keyed = cast(at(values, 2 * LANES), np.int64), pairs.keys.shape[0] > 0
    for k in range(pairs.slots.shape[0]):
        at(pairs.slots, k)[0] = math.nan
    place = row = 0
    batch = 16 if keyed else LANES  # Short at first, so that later pairs find their keys.
    while place < n_rows * width:
        count = 0
        while place < n_rows * width and count < batch:
            row += place == (row + 1) * width
            slot = _slot(pairs, keys[place]) if keyed else values
            if right[place] == NOBODY:
                first[place] = second[place] = math.nan
            elif keyed and cast(slot, np.int64)[0] == keys[place]:
                first[place], second[place] = slot[1], slot[2]
            else:
                at(scratch.x.rows, 0)[count] = at(pairs.i, 0)[row]
                at(scratch.y.rows, 0)[count], places[count] = right[place], place
                count += 1
            place += 1
        _score_batch(scorers, pairing, scratch, count)
        for k in range(count):
            if keyed:
                slot = _slot(pairs, keys[places[k]])
                cast(slot, np.int64)[0], slot[1], slot[2] = keys[places[k]], values[k], other[k]
            first[places[k]], second[places[k]] = values[k], other[k]
        batch = min(2 * batch, LANES)
