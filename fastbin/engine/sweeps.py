"""Collectors that fold each column of the matrix, a small tile at a time.

A column is folded from its first row to its last, one addition after another. So sums do not
depend on tiles or threads, and yet a whole tile row is added in vectors.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.engine import matrix, threads
from fastbin.engine.plan import Plan, even_ranges
from fastbin.host import thread_count
from fastbin.kernels.jit import kernel
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import at

Tiles = Iterator[tuple[int, np.ndarray]]
"""From the top down: each tile's first row, and its distances, which the next tile overwrites."""
_TILE_ROWS, _TILE_PANELS = 1024, 1
_SUM, _WEIGHT, _OWN, _OTHER = range(4)


class Members(NamedTuple):
    """For each row: its cluster, in ascending order, and how many equal rows it stands for."""

    clusters: np.ndarray
    copies: np.ndarray


def over_bands(
    plan: Plan,
    fold: Callable[[range, Tiles], Any],
    n_jobs: int | None,
    progress: threads.Progress,
    upper: bool = False,
) -> Iterator[Any]:
    """`fold(columns, tiles)` for each band of columns. With `upper`, tiles end at the diagonal."""
    n, m = plan.shape
    n_panels = math.ceil(m / LANES)
    most = max(_TILE_PANELS, _TILE_PANELS * _TILE_ROWS // max(n, 1))
    if n * m > 1 << 18:
        most = min(most, math.ceil(n_panels / (4 * thread_count(n_jobs))))

    def tiles(columns: range) -> Tiles:
        room = np.empty((min(n, _TILE_ROWS), len(columns)))
        for rows in even_ranges(columns.stop if upper else n, _TILE_ROWS):
            yield rows.start, matrix.tile(plan, "distance", rows, columns, room[: len(rows)])
            threads.check_cancelled()

    bands = [range(p.start * LANES, min(p.stop * LANES, m)) for p in even_ranges(n_panels, most)]
    return threads.run(
        lambda band: fold(band, tiles(band)), bands, n_jobs=n_jobs, progress=progress
    )


@kernel
def _add_rows(values: np.ndarray, top: int, left: int, members: Members, state: np.ndarray) -> None:
    """Add a tile to each column's running sum, which becomes a mean where a cluster ends."""
    sums, weights = at(state, _SUM), at(state, _WEIGHT)
    own, other = at(state, _OWN), at(state, _OTHER)
    clusters, n, width = at(members.clusters, 0), members.clusters.shape[0], values.shape[1]
    for r in range(top, top + values.shape[0]):
        row, copies = at(values, r - top), np.float64(members.copies[r])
        if 0 <= r - left < width:  # A row meets its copies, but not itself.
            if copies > 1 and row[r - left] == row[r - left]:
                sums[r - left] += (copies - 1) * row[r - left]
                weights[r - left] += copies - 1
            row[r - left] = math.nan
        for c in range(width):
            value = row[c]
            sums[c] += copies * value if value == value else 0.0
            weights[c] += copies if value == value else 0.0
        if r + 1 == n or clusters[r + 1] != clusters[r]:
            for c in range(width):
                mean, inside = sums[c] / weights[c], clusters[left + c] == clusters[r]
                own[c] = mean if inside else own[c]
                other[c] = mean if (mean < other[c]) & (not inside) else other[c]
                sums[c] = weights[c] = 0.0


def cluster_means(
    plan: Plan, members: Members, n_jobs: int | None, progress: threads.Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean distance to the rest of its cluster, and its least to another cluster.

    Pairs with no distance are left out. A mean of nothing is NaN, and a least of nothing infinite.
    """
    members = Members(*(frozen(part, np.int64) for part in members))

    def fold(columns: range, tiles: Tiles) -> np.ndarray:
        state = np.zeros((4, len(columns)))
        state[_OTHER] = np.inf
        for top, values in tiles:
            _add_rows(values, top, columns.start, members, state)
        return state[_OWN:]

    own, other = np.hstack(list(over_bands(plan, fold, n_jobs, progress)))
    return own, other


@kernel
def _stretch(values: np.ndarray, top: int, left: int, members: Members, state: np.ndarray) -> None:
    least, most, clusters = at(state, 0), at(state, 1), at(members.clusters, left)
    for r in range(top, top + values.shape[0]):
        row, cluster = at(values, r - top), members.clusters[r]
        if r >= left and members.copies[r] == 1:
            row[r - left] = math.nan
        for c in range(values.shape[1]):
            value, inside = row[c], clusters[c] == cluster
            least[c] = value if (value < least[c]) & (not inside) else least[c]
            most[c] = value if (value > most[c]) & inside else most[c]


def cluster_extremes(
    plan: Plan, members: Members, n_jobs: int | None, progress: threads.Progress
) -> tuple[float, float]:
    """The least distance between two clusters, and the greatest inside one, or 0."""
    members = Members(*(frozen(part, np.int64) for part in members))

    def fold(columns: range, tiles: Tiles) -> tuple[float, float]:
        state = np.zeros((2, len(columns)))
        state[0] = np.inf
        for top, values in tiles:
            _stretch(values, top, columns.start, members, state)
        return state[0].min(), state[1].max()

    least, most = zip(*over_bands(plan, fold, n_jobs, progress, upper=True))
    return float(min(least)), float(max(most))


def column_minima(plan: Plan, n_jobs: int | None) -> np.ndarray:
    """Each right row's least distance from a left row; NaN if it has none."""

    def fold(_: range, tiles: Tiles) -> np.ndarray:
        return np.fmin.reduce([np.fmin.reduce(values) for _, values in tiles])

    return np.concatenate(list(over_bands(plan, fold, n_jobs, False)))


def find_undefined(
    plan: Plan, left: np.ndarray, right: np.ndarray, n_jobs: int | None
) -> tuple[int, int] | None:
    """The names of some pair with no distance. Two rows of one name are no pair."""

    def fold(columns: range, tiles: Tiles) -> tuple[int, int] | None:
        for top, values in tiles:
            if np.isnan(values.min()):
                r, c = np.nonzero(np.isnan(values))
                i, j = left[top + r], right[columns.start + c]
                for pair in np.flatnonzero(i != j)[:1]:
                    return int(i[pair]), int(j[pair])
        return None

    return next(filter(None, over_bands(plan, fold, n_jobs, False)), None)
