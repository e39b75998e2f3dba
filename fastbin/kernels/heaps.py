"""Each row's k best (key, index) pairs, as a heap with the worst on top."""

from typing import Any

import numpy as np

from fastbin.kernels.jit import driver, routine
from fastbin.kernels.scalars import at

NOBODY = np.iinfo(np.int64).max  # The index in an unused place. It loses every tie.


@routine
def replace_worst(keys: Any, found: Any, size: int, key: float, index: int) -> None:
    place, child = 0, 1
    while child < size:
        other = child + (child + 1 < size)
        tied = (keys[other] == keys[child]) & (found[other] > found[child])
        child += (keys[other] > keys[child]) | tied
        if (keys[child] < key) | ((keys[child] == key) & (found[child] < index)):
            break
        keys[place], found[place] = keys[child], found[child]
        place, child = child, 2 * child + 1
    keys[place], found[place] = key, index


@driver
def sort_heaps(keys: np.ndarray, found: np.ndarray) -> None:
    """Put each row in order, best first."""
    for r in range(keys.shape[0]):
        row_keys, row_found = at(keys, r), at(found, r)
        for last in range(keys.shape[1] - 1, 0, -1):
            key, index = row_keys[last], row_found[last]
            row_keys[last], row_found[last] = row_keys[0], row_found[0]
            replace_worst(row_keys, row_found, last, key, index)
