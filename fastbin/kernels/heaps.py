"""Each row's k best (key, index) pairs, as a heap with the worst on top."""

from typing import Any

import numpy as np

from fastbin.kernels.jit import driver, inline, routine
from fastbin.kernels.lanes import WORDS, below, in_order, load, splat, store
from fastbin.kernels.scalars import at, keep_small

NOBODY = np.iinfo(np.int64).max  # The index in an unused place. It loses every tie.
_IN_ORDER = 32  # A heap this small is kept sorted: a shift costs less than a level's branch.


@inline
def is_worse(key: float, index: int, other_key: float, other_index: int) -> bool:
    return (key > other_key) | ((key == other_key) & (index > other_index))


@routine
def _sift(keys: Any, found: Any, size: int, key: float, index: int) -> None:
    place, child = 0, 1
    while child < size:
        other = child + (child + 1 < size)
        child += is_worse(keys[other], found[other], keys[child], found[child])
        if is_worse(key, index, keys[child], found[child]):
            break
        keys[place], found[place] = keys[child], found[child]
        place, child = child, 2 * child + 1
    keys[place], found[place] = key, index


@inline
def replace_worst(keys: Any, found: Any, size: int, key: float, index: int) -> None:
    if size > _IN_ORDER:
        _sift(keys, found, size, key, index)
        return
    place = 1
    while place < size and is_worse(keys[place], found[place], key, index):
        keys[place - 1], found[place - 1] = keys[place], found[place]
        place += 1
    keys[place - 1], found[place - 1] = key, index


@inline
def fill_empty(
    keys: Any, found: Any, size: int, new: Any, rows: Any, count: int, room: Any
) -> None:
    """Put the best of some keys, none NaN, in an empty heap. `room` has 2 `count` words, and 16.

    Each key's rank is counted against all the others, which takes no branch.
    """
    ordered, by_rank = room, at(room, count + WORDS)
    for first in range(0, count, WORDS):
        store(ordered, first, in_order(load(new, first)))
    ranks = at(by_rank, count)
    for first in range(0, count, WORDS):
        own, names, rank = load(ordered, first), load(rows, first), splat(0)
        for other in range(count):
            rank = rank - below(splat(ordered[other]), own - below(splat(rows[other]), names))
        store(ranks, 0, rank)
        for place in range(first, min(first + WORDS, count)):
            by_rank[ranks[place - first]] = place
    for best in range(min(size, count)):
        keys[size - 1 - best], found[size - 1 - best] = new[by_rank[best]], rows[by_rank[best]]


@inline
def _swap(keys: Any, found: Any, one: int, other: int) -> None:
    keys[one], keys[other] = keys[other], keys[one]
    found[one], found[other] = found[other], found[one]


@driver
def sort_heaps(keys: np.ndarray, found: np.ndarray) -> None:
    """Put each row in order, best first."""
    keep_small()
    size = keys.shape[1]
    for r in range(keys.shape[0]):
        row_keys, row_found = at(keys, r), at(found, r)
        if size <= _IN_ORDER:
            for first in range(size // 2):
                _swap(row_keys, row_found, first, size - 1 - first)
            continue
        for last in range(size - 1, 0, -1):
            _swap(row_keys, row_found, np.int64(0), last)
            _sift(row_keys, row_found, last, row_keys[0], row_found[0])
