"""Union-find. A set is named by its lowest row, so the order of the joins never shows."""

from typing import Any

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.kernels.jit import inline, kernel
from fastbin.kernels.scalars import at


@inline
def root(parent: Any, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row


@kernel
def _join(parents: np.ndarray, i: np.ndarray, j: np.ndarray, joined: np.ndarray) -> None:
    parent = at(parents, 0)
    for edge in range(i.shape[0]):
        one, other = root(parent, i[edge]), root(parent, j[edge])
        parent[max(one, other)] = min(one, other)
        joined[edge] = one != other


@kernel
def _flatten(parents: np.ndarray) -> None:
    parent = at(parents, 0)
    for row in range(parents.shape[0]):
        parent[row] = parent[parent[row]]  # A parent comes before its children.


class Forest:
    """Disjoint sets of the rows 0 to n - 1.

    >>> forest = Forest(4)
    >>> forest.join(np.array([3, 1]), np.array([1, 3])).tolist(), forest.labels().tolist()
    ([True, False], [0, 1, 2, 1])
    """

    def __init__(self, n: int) -> None:
        self._parents = np.arange(n)

    def join(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Join each i[k] to j[k], in order. Returns which of them were apart until then."""
        joined = np.empty(len(i), bool)
        _join(self._parents, frozen(i, np.int64), frozen(j, np.int64), joined)
        return joined

    def roots(self) -> np.ndarray:
        """For each row, the lowest row of its set."""
        _flatten(self._parents)
        return self._parents.copy()

    def labels(self) -> np.ndarray:
        """For each row, its set's number. Sets are numbered in the order of their lowest rows."""
        roots = self.roots()
        return (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]
