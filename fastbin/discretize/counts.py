"""A column's class counts in order of value, and the entropy of any stretch of them."""

from typing import NamedTuple

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.host import require_memory
from fastbin.kernels.jit import inline, kernel

TIE = 1e-11
"""Entropies per row that differ by less than this differ only by rounding."""


class Counts(NamedTuple):
    """An interval per distinct value, except that a run of values of one class is one interval.

    No method here would cut such a run. Interval i lies between the edges i and i + 1.
    """

    values: np.ndarray
    """The column in ascending order, without its missing values."""
    below: np.ndarray
    """Per edge, the rows of each class below it, and then their total."""

    @property
    def n_intervals(self) -> int:
        return len(self.below) - 1

    @property
    def class_sizes(self) -> np.ndarray:
        """Of the classes that occur."""
        return self.below[-1, :-1][self.below[-1, :-1] > 0]

    def cuts(self, edges: np.ndarray) -> np.ndarray:
        """The midpoint at each inner edge: above the value before it, and at most the next."""
        at = self.below[edges, -1]
        low, high = self.values[at - 1], self.values[at]
        middle = low / 2 + high / 2
        # To 15 digits, so that the cut between 3.3 and 3.4 is 3.35 and not 3.3499999999999996.
        digits = 14 - np.floor(np.log10(np.maximum(abs(low), abs(high))))
        scale = 10.0 ** digits.clip(0, 22)
        tidy = np.round(middle * scale) / scale
        middle = np.where(
            (digits <= 22) & (abs(tidy - middle) < (middle - low) / 1e3), tidy, middle
        )
        return np.where(middle > low, middle, high)


def count_classes(column: np.ndarray, codes: np.ndarray, n_classes: int) -> Counts:
    column = np.ascontiguousarray(column)
    if (gaps := np.isnan(column)).any():
        column, codes = column[~gaps], codes[~gaps]
    order = np.argsort(column)
    values, codes = frozen(column.take(order)), frozen(codes.take(order))
    starts = _find_starts(values, codes)
    require_memory(
        8 * len(starts) * (n_classes + 1),
        f"counting {n_classes:,} classes in {len(starts):,} intervals",
        "fit on a sample of the rows, or merge classes",
    )
    return Counts(values, frozen(_accumulate(starts, codes, n_classes)))


@kernel
def _find_starts(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    starts = np.empty(len(values) + 1, np.int64)
    found, row, previous = 0, 0, np.int64(-1)
    while row < len(values):
        first, only = row, np.int64(codes[row])
        row += 1
        while row < len(values) and values[row] == values[first]:
            only = only if codes[row] == only else np.int64(-1)
            row += 1
        starts[found] = first
        found += (only < 0) | (only != previous)
        previous = only
    starts[found] = len(values)
    return starts[: found + 1]


@kernel
def _accumulate(starts: np.ndarray, codes: np.ndarray, n_classes: int) -> np.ndarray:
    below = np.zeros((len(starts), n_classes + 1), np.int64)
    for edge in range(1, len(starts)):
        for code in range(n_classes):
            below[edge, code] = below[edge - 1, code]
        for row in range(starts[edge - 1], starts[edge]):
            below[edge, codes[row]] += 1
        below[edge, n_classes] = starts[edge]
    return below


def entropy_terms(n_rows: int) -> np.ndarray:
    """n log2 n for every count up to `n_rows`."""
    counts = np.arange(n_rows + 1.0)
    return frozen(counts * np.log2(np.maximum(counts, 1)))


@inline
def size(below: np.ndarray, low: int, high: int) -> int:
    """The number of rows between two edges."""
    return below[high, -1] - below[low, -1]


@inline
def information(below: np.ndarray, terms: np.ndarray, low: int, high: int) -> float:
    """The class entropy between two edges, times the number of rows there, in bits."""
    total = terms[size(below, low, high)]
    for code in range(below.shape[1] - 1):
        total -= terms[below[high, code] - below[low, code]]
    return total


@inline
def gain(below: np.ndarray, terms: np.ndarray, low: int, cut: int, high: int) -> float:
    """The mutual information, per row, between the class and the side of `cut`."""
    apart = information(below, terms, low, cut) + information(below, terms, cut, high)
    return (information(below, terms, low, high) - apart) / size(below, low, high)
