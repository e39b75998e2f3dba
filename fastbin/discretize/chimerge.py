"""Bottom-up merging by the chi-square test: ChiMerge and Chi2."""

from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np
from scipy.special import chdtri

from fastbin.discretize.base import Discretizer, Labelled, check_count
from fastbin.discretize.counts import Counts, size
from fastbin.errors import FastbinError
from fastbin.kernels.jit import inline, kernel

_LEVELS = (0.5, 0.1, 0.05, 0.01, 0.005, 0.001)


class ChiMerge(Discretizer):
    """Merge the two neighbours with the least chi-square until all differ at the level `alpha`.

    After Kerber (1992). An expected count below 0.5 counts as 0.5 in the denominator, and ties go
    to the leftmost pair. Among many noisy rows some neighbours always differ by chance, and
    `max_intervals` goes on merging them.

    >>> ChiMerge().fit([[value] for value in range(10)], list("aaaaabbbbb")).cuts_
    [array([4.5])]
    """

    def __init__(
        self, alpha: float = 0.05, max_intervals: int | None = None, *, n_jobs: int | None = None
    ) -> None:
        self.alpha = alpha
        self.max_intervals = max_intervals
        self.n_jobs = n_jobs

    def _find_cuts(self, rows: Labelled) -> list[np.ndarray]:
        if not isinstance(self.alpha, Real) or not 0 < float(self.alpha) < 1:
            raise FastbinError(f"alpha is a level between 0 and 1, not {self.alpha!r}")
        check_count("max_intervals", self.max_intervals)

        def cuts(counts: Counts) -> np.ndarray:
            threshold = chdtri(max(len(counts.class_sizes) - 1, 1), self.alpha)
            most = min(int(self.max_intervals or counts.n_intervals), counts.n_intervals)
            heights = _merge(counts.below, float(threshold), most)
            return counts.cuts(np.flatnonzero(heights == np.inf))

        return self._each_column(rows, cuts)


class Chi2(Discretizer):
    """ChiMerge at the strictest levels that keep the columns together able to tell the classes.

    After Liu and Setiono (1995). A row is inconsistent if it is outside the largest class of the
    rows that share all its intervals. While at most the share `delta` of the rows is, or no more
    than before any merging, the level falls: first for all columns at once, and then for each in
    turn. The levels are 0.5, 0.1, 0.05, 0.01, 0.005 and 0.001, after which the threshold doubles.
    A column that ends with no cut is not needed. `inconsistency_` is the share reached.

    >>> X = [[0, 5], [1, 1], [2, 4], [3, 2], [4, 3], [5, 0]]
    >>> Chi2().fit(X, list("aaabbb")).cuts_
    [array([2.5]), array([], dtype=float64)]
    """

    def __init__(self, delta: float = 0.05, *, n_jobs: int | None = None) -> None:
        self.delta = delta
        self.n_jobs = n_jobs

    def _find_cuts(self, rows: Labelled) -> list[np.ndarray]:
        if not isinstance(self.delta, Real) or not 0 <= float(self.delta) <= 1:
            raise FastbinError(f"delta is a share from 0 to 1, not {self.delta!r}")

        def ladder(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
            heights = _merge(counts.below, np.inf, 1)[1:-1]
            return counts.cuts(np.arange(1, counts.n_intervals)), heights

        grid = _Grid(rows, *zip(*self._each_column(rows, ladder)))
        allowed = max(round(self.delta * len(rows.codes), 6), grid.inconsistent)
        thresholds = list(_thresholds(rows.n_classes, len(rows.codes)))
        columns = list(range(rows.numbers.shape[1]))
        while thresholds and grid.try_merging(columns, thresholds[0], allowed):
            thresholds.pop(0)
        for threshold in thresholds:
            columns = [at for at in columns if grid.try_merging([at], threshold, allowed)]
        self.inconsistency_ = grid.inconsistent / len(rows.codes)
        return [cuts[kept] for cuts, kept in zip(grid.cuts, grid.kept)]


def _thresholds(n_classes: int, n_rows: int) -> Iterator[float]:
    yield 0.0
    for level in _LEVELS:
        yield (threshold := chdtri(max(n_classes - 1, 1), level))
    while threshold <= n_rows:  # No two intervals have a larger chi-square.
        yield (threshold := 2 * threshold)


class _Grid:
    """The cell of each row, as cuts are removed.

    A cell is known by the sum of a random 64-bit mark per interval, so that a change to one column
    costs one pass however many columns there are.
    """

    def __init__(
        self, rows: Labelled, cuts: Sequence[np.ndarray], heights: Sequence[np.ndarray]
    ) -> None:
        self.cuts, self.heights, self.codes = cuts, heights, rows.codes.astype(np.uint64)
        self.class_bits = (rows.n_classes - 1).bit_length()
        self.kept = [np.ones(len(part), bool) for part in cuts]
        self.places = [_places(column, part) for column, part in zip(rows.numbers.T, cuts)]
        most = max(map(len, cuts)) + 2
        self.marks = np.random.default_rng(0).integers(2**64, size=most + len(cuts), dtype="u8")
        self.cells = np.zeros(len(self.codes), np.uint64)
        for at, kept in enumerate(self.kept):
            self.cells += self._marks(at, kept).take(self.places[at])
        self.inconsistent = self._count(self.cells)

    def _marks(self, column: int, kept: np.ndarray) -> np.ndarray:
        """Per first interval, and then for a missing value."""
        intervals = np.concatenate([[1], 1 + np.cumsum(kept), [0]])
        return self.marks[intervals] * (self.marks[-1 - column] | np.uint64(1))

    def _count(self, cells: np.ndarray) -> int:
        keys = cells << np.uint64(self.class_bits) | self.codes
        keys.sort()
        return _count_minorities(keys, np.uint64(self.class_bits))

    def try_merging(self, columns: list[int], threshold: float, allowed: float) -> bool:
        """Merge these columns up to a chi-square, unless too many rows become inconsistent."""
        cells, trial = self.cells, list(self.kept)
        for at in columns:
            trial[at] = self.heights[at] > threshold
            if (trial[at] != self.kept[at]).any():
                change = self._marks(at, trial[at]) - self._marks(at, self.kept[at])
                cells = cells + change.take(self.places[at])
        inconsistent = self.inconsistent if cells is self.cells else self._count(cells)
        if inconsistent <= allowed:
            self.cells, self.kept, self.inconsistent = cells, trial, inconsistent
        return inconsistent <= allowed


def _places(column: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Each value's interval, or one past the last if it is missing."""
    order, places = np.argsort(column), np.empty(len(column), np.intp)
    places[order] = np.searchsorted(cuts, column[order], "right")  # In order, it stays in cache.
    return places + np.isnan(column)


@kernel
def _count_minorities(keys: np.ndarray, class_bits: np.uint64) -> int:
    """Of sorted (cell, class) keys, those outside their cell's largest class."""
    majorities, largest, run = 0, 0, 0
    for at in range(len(keys)):
        if at and keys[at] >> class_bits != keys[at - 1] >> class_bits:
            majorities, largest = majorities + largest, 0
        run = run + 1 if at and keys[at] == keys[at - 1] else 1
        largest = max(largest, run)
    return len(keys) - majorities - largest


@inline
def _chi_square(below: np.ndarray, low: int, cut: int, high: int) -> float:
    left, right = size(below, low, cut), size(below, cut, high)
    share, total = 1 / (left + right), 0.0
    for code in range(below.shape[1] - 1):
        lower, upper = below[cut, code] - below[low, code], below[high, code] - below[cut, code]
        excess, rate = (lower * right - upper * left) * share, (lower + upper) * share
        first, second = max(left * rate, 0.5), max(right * rate, 0.5)
        total += excess * excess * (first + second) / (first * second)
    return np.rint(total * 2.0**30) / 2.0**30  # So that rounding does not decide a tie.


@inline
def _enter(tree: np.ndarray, edge: int, value: float) -> None:
    at = len(tree) // 2 + edge
    while at and tree[at] != value:
        tree[at], value = value, min(value, tree[at ^ 1])
        at >>= 1


@kernel
def _merge(below: np.ndarray, threshold: float, max_intervals: int) -> np.ndarray:
    """Per inner edge, the least threshold that removes it, or infinity if it stays.

    The order of merges does not depend on the threshold. A tournament tree holds the chi-square
    of each edge, and the least below each node.
    """
    last, leaves = len(below) - 1, 2
    while leaves <= last:
        leaves *= 2
    tree, heights = np.full(2 * leaves, np.inf), np.zeros(last + 1)
    before, after = np.arange(-1, last), np.arange(1, last + 2)
    for edge in range(1, last):
        tree[leaves + edge], heights[edge] = _chi_square(below, edge - 1, edge, edge + 1), np.inf
    for at in range(leaves - 1, 0, -1):
        tree[at] = min(tree[2 * at], tree[2 * at + 1])
    height = 0.0
    for n_intervals in range(last, 1, -1):
        least, at = tree[1], 1
        if least > threshold and n_intervals <= max_intervals:
            break
        while at < leaves:
            at = 2 * at + (tree[2 * at] != least)
        edge, height = at - leaves, max(height, least)
        low, high = before[edge], after[edge]
        heights[edge], after[low], before[high] = height, high, low
        if low > 0:
            _enter(tree, low, _chi_square(below, before[low], low, high))
        if high < last:
            _enter(tree, high, _chi_square(below, low, high, after[high]))
        _enter(tree, edge, np.inf)
    return heights
