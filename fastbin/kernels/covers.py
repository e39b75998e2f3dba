"""Covers: panels whose every lane is the OR of several neighbouring right rows.

A lane's count bounds that of each row in it, so one count against a cover rules out most of
the `fold` panels beneath it. That takes sparse rows, with similar ones side by side: among a
million molecules, sorting by `sign_rows` cuts the panels left at Jaccard 0.7 from 23% to 2%.
Lane k of a cover holds rows of the panel k % fold.
"""

import numpy as np

from fastbin.kernels.jit import driver
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import address, at, keep_small, prefetch


@driver
def sign_rows(words: np.ndarray, columns: np.ndarray, signatures: np.ndarray) -> None:
    """Each row's values in the given columns, as a number with the first column on top."""
    keep_small()
    for i in range(words.shape[0]):
        row, signature = at(words, i), 0
        for k in range(columns.shape[0]):
            column = at(columns, 0)[k]
            signature = 2 * signature + (np.int64(row[column >> 6]) >> (column & 63) & 1)
        signatures[i] = signature


@driver
def fold_rows(words: np.ndarray, chosen: np.ndarray, fold: int, folded: np.ndarray) -> None:
    """Fill the `LANES` rows of one cover from the up to `fold * LANES` rows beneath it."""
    for first in range(0, fold * LANES, fold):
        lane = first % LANES + first // LANES
        row = at(folded, (lane & 7) * 64 + (lane >> 3))
        for k in range(words.shape[1]):
            row[k] = 0
        for place in range(first, min(first + fold, chosen.shape[0])):
            other = at(words, at(chosen, 0)[place])
            coming = at(words, at(chosen, 0)[min(place + 8, chosen.shape[0] - 1)])
            for k in range(0, min(words.shape[1], 64), 8):
                prefetch(address(at(coming, k)))
            for k in range(words.shape[1]):
                row[k] |= other[k]
