"""Joining dense cells into clusters, and telling those from their copies in other subspaces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.cluster.grid import Grid, Level

MARGIN = 1.5
"""Each column must crowd a cluster's rows this much more than an even spread would."""


class Found(NamedTuple):
    cells: np.ndarray
    size: int
    score: float
    """The log-likelihood ratio of its counts against an even spread."""

    @property
    def dimension(self) -> int:
        return self.cells.shape[1]


def _even_shares(shares: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return (MARGIN * shares)[cells].prod(axis=1)


def connected(
    grid: Grid, level: Level, shares: np.ndarray, least_score: float = -np.inf
) -> Iterator[Found]:
    """`shares` holds each unit's share of evenly spread rows."""
    even = grid.n_rows * _even_shares(shares, level.cells)
    excess = np.maximum(level.counts, even)
    members = grid.components(level)
    scores = np.bincount(members, excess * np.log(excess / even) - excess + even)
    sizes = np.bincount(members, level.counts)
    cells = level.cells[np.argsort(members, kind="stable")]
    starts = np.append(0, np.cumsum(np.bincount(members)))
    for at in np.flatnonzero(scores > least_score):
        yield Found(cells[starts[at] : starts[at + 1]], int(sizes[at]), scores[at])


def distinct(
    grid: Grid, levels: list[Level], shares: np.ndarray, threshold: float
) -> Iterator[Found]:
    """Best first, the clusters that still stand out among the rows that no better one holds.

    A copy of a better cluster in another subspace is left with little but the background. An
    unrelated cluster that shares rows with it keeps its share of those that remain.
    """
    by_chance = np.log(len(grid.units))
    found = [cluster for level in levels for cluster in connected(grid, level, shares, by_chance)]
    free, n_free = grid.everyone, grid.n_rows
    for cluster in sorted(found, key=lambda cluster: -cluster.score):
        cells, size = cluster.cells, cluster.size
        even = _even_shares(shares, cells).sum()
        excess = size / grid.n_rows - even
        needed = max(int(threshold * len(cells)) + 1, size / 3, n_free * (even + excess / 2))
        if excess > 0 and needed <= n_free and needed <= (left := grid.count(cells, free).sum()):
            free, n_free = frozen(free & ~grid.rows_in(cells)), n_free - left
            yield cluster
