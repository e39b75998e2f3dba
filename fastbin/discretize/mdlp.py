"""Top-down splitting by entropy, with Fayyad and Irani's stopping rule."""

import math

import numpy as np

from fastbin.discretize.base import Discretizer, Labelled
from fastbin.discretize.counts import TIE, Counts, entropy_terms, information, size
from fastbin.kernels.jit import inline, kernel, routine

_BLOCK = 128


class MDLP(Discretizer):
    """Split at the cut that gains most information, for as long as the gain pays for the cut.

    After Fayyad and Irani (1993). Ties go to the leftmost cut. A column that says nothing about
    the class gets no cut.

    >>> model = MDLP().fit([[value] for value in range(10)], list("aaaaabbbbb"))
    >>> model.cuts_, model.transform([[1], [7], [float("nan")]]).ravel().tolist()
    ([array([4.5])], [0.0, 1.0, nan])
    """

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _find_cuts(self, rows: Labelled) -> list[np.ndarray]:
        terms = entropy_terms(len(rows.codes))

        def cuts(counts: Counts) -> np.ndarray:
            return counts.cuts(np.flatnonzero(split(counts.below, terms)))

        return self._each_column(rows, cuts)


@kernel
def split(below: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Which edges are cuts."""
    is_cut, wander = np.zeros(len(below), np.bool_), np.zeros(len(below) // _BLOCK + 1)
    for block in range((len(below) - 1) // _BLOCK):
        wander[block] = _wander(below, block * _BLOCK, (block + 1) * _BLOCK)
    waiting = [(0, len(below) - 1)]
    while waiting:
        low, high = waiting.pop()
        if high - low > 1:
            cut = _best_cut(below, terms, wander, low, high)
            if _pays(below, terms, low, cut, high):
                is_cut[cut] = True
                waiting.append((low, cut))
                waiting.append((cut, high))
    return is_cut


@inline
def _excess(below: np.ndarray, code: int, low: int, cut: int, high: int) -> float:
    """How far a class's count from `low` to `cut` is from its even share of `low` to `high`."""
    rate = (below[high, code] - below[low, code]) / size(below, low, high)
    return abs(below[cut, code] - below[low, code] - rate * size(below, low, cut))


@routine
def _wander(below: np.ndarray, low: int, high: int) -> float:
    most = 0.0
    for code in range(below.shape[1] - 1):
        for edge in range(low + 1, high):
            most = max(most, _excess(below, code, low, edge, high))
    return most


@inline
def _most_gained(below: np.ndarray, wander: float, low: int, first: int, high: int) -> float:
    """A bound on the bits gained by any cut in a block: chi-square bounds the divergence."""
    last, total = first + _BLOCK, 0.0
    for code in range(below.shape[1] - 1):
        count = below[high, code] - below[low, code]
        if count:
            ends = max(
                _excess(below, code, low, first, high), _excess(below, code, low, last, high)
            )
            total += (ends + wander) ** 2 * size(below, low, high) / count
    return total * (1 / size(below, low, first) + 1 / size(below, last, high)) / math.log(2)


@inline
def _left_over(below: np.ndarray, terms: np.ndarray, low: int, cut: int, high: int) -> float:
    return information(below, terms, low, cut) + information(below, terms, cut, high)


@routine
def _best_cut(below: np.ndarray, terms: np.ndarray, wander: np.ndarray, low: int, high: int) -> int:
    """Where classes alternate in stripes, each split peels off just one, near an end. Blocks of
    edges that cannot gain as much are skipped, or every split would read the whole column.
    """
    whole, tie = information(below, terms, low, high), TIE * size(below, low, high)
    best, least, known = low + 1, np.inf, np.inf
    for edge in range(max(high - _BLOCK, low + 1), high):
        known = min(known, _left_over(below, terms, low, edge, high))
    for block in range(low // _BLOCK, high // _BLOCK + 1):
        first, to_beat = block * _BLOCK, whole - min(least, known) - 2 * tie
        is_inside = low < first and first + _BLOCK < high
        if is_inside and _most_gained(below, wander[block], low, first, high) < to_beat:
            continue
        for edge in range(max(first, low + 1), min(first + _BLOCK, high)):
            left_over = _left_over(below, terms, low, edge, high)
            if left_over < least - tie:
                best, least = edge, left_over
    return best


@inline
def _class_cost(below: np.ndarray, terms: np.ndarray, low: int, high: int) -> tuple[int, float]:
    """The number of classes between two edges, and that number times their entropy."""
    present = 0
    for code in range(below.shape[1] - 1):
        present += below[high, code] > below[low, code]
    return present, present * information(below, terms, low, high) / size(below, low, high)


@routine
def _pays(below: np.ndarray, terms: np.ndarray, low: int, cut: int, high: int) -> bool:
    k, whole = _class_cost(below, terms, low, high)
    parts = _class_cost(below, terms, low, cut)[1] + _class_cost(below, terms, cut, high)[1]
    subsets = math.log2(3.0**k - 2) if k < 40 else k * math.log2(3.0)
    gained = information(below, terms, low, high) - _left_over(below, terms, low, cut, high)
    return gained > math.log2(size(below, low, high) - 1.0) + subsets - whole + parts
