"""Finding the distinct rows, so that a search does the work for each only once."""

from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.rows import Rows, frozen
from fastbin.kernels.jit import inline, kernel
from fastbin.kernels.scalars import address, at, cast, prefetch

_STEP = 1 << 18


class Distinct(NamedTuple):
    first: np.ndarray
    """The first row of each kind, ascending."""
    kind: np.ndarray
    """For each row, its place in `first`."""

    @property
    def copies(self) -> np.ndarray:
        return np.bincount(self.kind, minlength=len(self.first))


@inline
def _parts(rows: Any, numbers: Any, i: int) -> Any:
    """A row as two runs of 32-bit words: its bits and its numbers."""
    bits, size = cast(at(rows.words, i), np.uint32), 2 * rows.words.shape[1]
    if rows.starts.shape[0]:
        span = at(rows.starts, i)
        bits, size = cast(at(rows.items, span[0]), np.uint32), span[1] - span[0]
    return (bits, size), (cast(at(numbers, i), np.uint32), 2 * numbers.shape[1])


@kernel
def _classify(
    rows: Rows, numbers: np.ndarray, table: np.ndarray, twin: np.ndarray, part: Any
) -> None:
    """Set `twin[i]` to the first row equal to row i. `table` holds (hash, row + 1) pairs."""
    mask = table.shape[0] - 1
    for batch in range(part[0], part[1], 32):  # Hashing ahead hides the table's cache misses.
        stop = min(batch + 32, part[1])
        for i in range(batch, stop):
            mixed = np.uint64(0)
            for words, size in _parts(rows, numbers, i):
                for k in range(size):
                    term = (np.uint64(words[k]) + np.uint64(k << 32)) * np.uint64(
                        0x9E3779B97F4A7C15
                    )
                    mixed += (term ^ (term >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            twin[i] = np.int64((mixed ^ (mixed >> np.uint64(32))) >> np.uint64(1))
            prefetch(address(at(table, twin[i] & mask)))
        for i in range(batch, stop):
            mixed, place = twin[i], twin[i] & mask
            while at(table, place)[1]:
                if at(table, place)[0] == mixed:
                    ours, theirs = (
                        _parts(rows, numbers, i),
                        _parts(rows, numbers, at(table, place)[1] - 1),
                    )
                    same = ours[0][1] == theirs[0][1]
                    for run in range(2 if same else 0):
                        for k in range(ours[run][1]):
                            same &= ours[run][0][k] == theirs[run][0][k]
                    if same:
                        break
                place = (place + 1) & mask
            if not at(table, place)[1]:
                at(table, place)[0], at(table, place)[1] = mixed, i + 1
            twin[i] = at(table, place)[1] - 1


def distinct(bits: BitMatrix) -> Distinct:
    """Rows are equal if their values, missing flags and numbers all are. Takes linear time."""
    n = len(bits)
    numbers = frozen(np.empty((0, 0)) if bits.numbers is None else bits.numbers)
    table, twin = np.zeros((1 << (3 * n // 2).bit_length(), 2), np.int64), np.empty(n, np.int64)
    for start in range(0, n, _STEP):
        _classify(bits.rows, numbers, table, twin, (start, min(start + _STEP, n)))
    is_first = twin == np.arange(n)
    return Distinct(np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[twin])
