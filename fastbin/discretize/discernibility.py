"""Discretisation by the discernibility matrix, after Liu and Zeng (2007)."""

import math
import warnings
from numbers import Integral, Real

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.discretize.base import Discretizer, Labelled
from fastbin.discretize.counts import TIE, Counts, entropy_terms, gain, size
from fastbin.discretize.mdlp import split
from fastbin.errors import FastbinError
from fastbin.kernels.jit import inline, kernel
from fastbin.spelling import some

_CLEAN_ROWS = 200  # With 5% label noise, one stretch in 28,000 of this length has no wrong label.


class Discernibility(Discretizer):
    """Merge neighbouring intervals that hold the same set of classes, and then the small ones.

    An interval of fewer than `min_samples` rows joins the neighbour with which it has less mutual
    information between interval and class, or the left one on a tie. Intervals of under half the
    square root of the number of rows go first, smallest first. Of the rest, the one whose merge
    has the least mutual information goes first. Ties go to the leftmost.

    `min_samples` is a number of rows, or a share of them below 1. The default is a tenth of the
    rows, or half the rarest class if that is less. Classes smaller than the square root of the
    number of rows do not count as the rarest.

    Where values repeat, wrong labels put every class at every value. So a class with under the
    share `noise` of a stretch of values is left out of its set, unless the column shows that its
    labels are clean. `noise=0` or `min_samples=1` counts every row.

    >>> X, y = [[1], [2], [3], [4], [5], [6], [7]], list("aabaabb")
    >>> Discernibility(min_samples=1).fit(X, y).cuts_
    [array([2.5, 3.5, 5.5])]
    >>> Discernibility(min_samples=2).fit(X, y).cuts_
    [array([3.5, 5.5])]
    """

    def __init__(
        self, min_samples: float | None = None, *, noise: float = 0.1, n_jobs: int | None = None
    ) -> None:
        self.min_samples = min_samples
        self.noise = noise
        self.n_jobs = n_jobs

    def _find_cuts(self, rows: Labelled) -> list[np.ndarray]:
        given = self.min_samples
        is_count = isinstance(given, Integral) and int(given) >= 1
        if not (given is None or is_count or (isinstance(given, Real) and 0 < float(given) < 1)):
            raise FastbinError(
                f"min_samples is a whole number of rows from 1, or a share below 1, not {given!r}"
            )
        if not (isinstance(self.noise, Real) and 0 <= float(self.noise) < 0.5):
            raise FastbinError(f"noise is a share from 0 and below 0.5, not {self.noise!r}")
        terms = entropy_terms(len(rows.codes))

        def cuts(counts: Counts) -> tuple[np.ndarray, bool]:
            n_rows, sizes = len(counts.values), counts.class_sizes
            if given is None:
                least = min(n_rows / 10, sizes[sizes**2 >= n_rows].min(initial=n_rows) / 2)
            else:
                least = min(given, n_rows) if is_count else round(given * n_rows, 6)
            edges, hides = _merge_same_classes(counts.below), False
            if 1 < counts.n_intervals <= n_rows / 4:  # Otherwise too few values repeat.
                changes = np.flatnonzero(split(counts.below, terms))
                if least > 1 and not _is_clean(counts, edges):
                    edges = np.union1d(edges, _beneath_noise(counts, changes, self.noise))
                reach = max(least / 2, math.sqrt(n_rows), 30)
                hides = _is_far(counts.below[changes, -1], counts.below[edges, -1], reach)
            return merged_cuts(counts, terms, math.ceil(least), math.sqrt(n_rows) / 2, edges), hides

        found, missed = zip(*self._each_column(rows, cuts))
        if any(missed):
            warnings.warn(
                f"in numeric column {some(np.flatnonzero(missed).tolist())} (from 0), long runs of "
                "values hold the same classes in changing proportions; Discernibility cannot cut "
                "those, but MDLP can",
                stacklevel=3,
            )
        return list(found)


def merged_cuts(
    counts: Counts,
    terms: np.ndarray,
    min_samples: int,
    tiny: float,
    edges: np.ndarray | None = None,
) -> np.ndarray:
    """Intervals of fewer than `tiny` rows merge in order of size, the others of information.

    By information alone, the first large interval would swallow the rest, since its mutual
    information with any tiny neighbour is near 0. By size alone, a long stretch of one class would
    end up in several pieces.
    """
    edges = _merge_same_classes(counts.below) if edges is None else edges
    smallest = 1
    while smallest < min(tiny, min_samples) and len(edges) > 2:
        edges, smallest = _merge_of_size(counts.below, terms, edges, smallest)
        if 4 * len(edges) < len(counts.below):  # Later passes then stay in the cache.
            counts = counts._replace(below=frozen(counts.below.take(edges, axis=0)))
            edges = np.arange(len(edges))
    return counts.cuts(_merge_least_informative(counts.below, terms, edges, min_samples)[1:-1])


def _is_clean(counts: Counts, edges: np.ndarray) -> bool:
    """Whether the column gives no ground to suspect label noise, which would show all along it."""
    held = np.diff(counts.below[edges], axis=0)
    held = held[held[:, -1] >= max(_CLEAN_ROWS, len(counts.values) / 10)]
    return counts.n_intervals < 3 or bool((held[:, :-1].max(axis=1) == held[:, -1]).any())


def _beneath_noise(counts: Counts, changes: np.ndarray, noise: float) -> np.ndarray:
    """Of the edges where the proportions change, those where the classes above `noise` do."""
    held = np.diff(counts.below[np.r_[0, changes, counts.n_intervals]], axis=0)
    sets = held[:, :-1] / held[:, -1:] >= noise
    return changes[(sets[1:] != sets[:-1]).any(axis=1)]


def _is_far(wanted: np.ndarray, kept: np.ndarray, reach: float) -> bool:
    """Whether some wanted cut has no kept one within `reach` rows."""
    after = np.searchsorted(kept, wanted)
    return bool((np.minimum(kept[after] - wanted, wanted - kept[after - 1]) > reach).any())


@kernel
def _merge_same_classes(below: np.ndarray) -> np.ndarray:
    """The edges whose entry in the discernibility matrix is not 0, and the two ends."""
    edges, kept = np.zeros(len(below) + 1, np.int64), 1
    for edge in range(1, len(below) - 1):
        differ = False
        for code in range(below.shape[1] - 1):
            here = below[edge, code]
            differ |= (here > below[edge - 1, code]) != (below[edge + 1, code] > here)
        edges[kept] = edge
        kept += differ
    edges[kept] = len(below) - 1
    return edges[: kept + 1]


@inline
def _goes_left(left: float, right: float) -> bool:
    return left <= right + TIE


@kernel
def _merge_of_size(
    below: np.ndarray, terms: np.ndarray, edges: np.ndarray, n_rows: int
) -> tuple[np.ndarray, int]:
    """Merge the intervals of `n_rows` rows, from the left and in place. None is smaller.

    Returns the edges and the least size that may be left. There are at most n / `n_rows`
    intervals, so the passes for all sizes together take n log n steps.
    """
    kept, smallest = 1, below[-1, -1]
    for at in range(1, len(edges)):
        low, high, is_last = edges[kept - 1], edges[at], at == len(edges) - 1
        if size(below, low, high) > n_rows or (is_last and kept == 1):
            smallest = min(smallest, size(below, low, high))
            edges[kept] = high
            kept += 1
        elif kept > 1:
            left = gain(below, terms, edges[kept - 2], low, high)
            if is_last or _goes_left(left, gain(below, terms, low, high, edges[at + 1])):
                edges[kept - 1] = high
    return edges[:kept], smallest


@kernel
def _merge_least_informative(
    below: np.ndarray, terms: np.ndarray, edges: np.ndarray, min_samples: int
) -> np.ndarray:
    """Quadratic in the number of intervals, which by now is at most twice the root of n."""
    gains, count = np.full(len(edges), np.inf), len(edges)
    first, last = 1, count - 2  # The edges whose gains are out of date.
    while True:
        for at in range(max(first, 1), min(last, count - 2) + 1):
            low, cut, high = edges[at - 1], edges[at], edges[at + 1]
            is_open = min(size(below, low, cut), size(below, cut, high)) < min_samples
            gains[at] = gain(below, terms, low, cut, high) if is_open else np.inf
        best = 0
        for at in range(1, count - 1):
            if not _goes_left(gains[best], gains[at]):
                best = at
        if best == 0:
            return edges[:count]
        count -= 1
        for at in range(best, count):
            edges[at], gains[at] = edges[at + 1], gains[at + 1]
        first, last = best - 1, best
