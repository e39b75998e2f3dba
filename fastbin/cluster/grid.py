"""A grid over numeric columns whose cells are bitsets over the rows.

A *unit* is one interval of one column, numbered column * n_intervals + interval. A *cell* is a row
of ascending units, one from each column of its subspace; it holds the rows that all of them hold.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.rows import frozen
from fastbin.engine.threads import Progress, run
from fastbin.errors import TooLargeError
from fastbin.host import require_memory
from fastbin.kernels.jit import kernel
from fastbin.kernels.scalars import popcount
from fastbin.spelling import flag

_STRIP = 256  # Words. The strips of a few hundred units stay in the second-level cache.
_TASK_WORDS = 1 << 25
MAX_CANDIDATE_WORDS = 1 << 37  # About a minute of counting on one core.


class Level(NamedTuple):
    """The dense cells of all subspaces of one dimension, in lexicographic order."""

    cells: np.ndarray
    counts: np.ndarray
    faces: np.ndarray
    """Per cell and column, where the cell without that column is in the level below."""


def equal_edges(numbers: np.ndarray, n_intervals: int) -> np.ndarray:
    """Per column, the edges of equal intervals. NaN for a column without two different values."""
    low, high = _extremes(numbers)
    shares = np.arange(n_intervals + 1) / n_intervals
    with np.errstate(invalid="ignore"):
        edges = 2 * (low[:, None] / 2 + (high / 2 - low / 2)[:, None] * shares)
    edges[:, 0], edges[:, -1] = low, high
    edges[~(low < high)] = np.nan
    return edges


def even_shares(numbers: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each unit's share of evenly spread rows.

    A column of a few equal steps, such as a rating, can fill only some intervals, or has two
    steps in one and a single step in the next.
    """
    n_intervals = edges.shape[1] - 1
    shares = np.full((len(edges), n_intervals), 1 / n_intervals)
    for column, own, share in zip(numbers.T, edges, shares):
        if len(np.unique(column[: 100 * n_intervals])) > 4 * n_intervals:
            continue
        values = np.unique(column[~np.isnan(column)])
        steps = np.diff(values)
        if len(steps) and np.allclose(steps, steps[0] if len(steps) > 1 else 1, 1e-3, 0):
            held = np.bincount(np.searchsorted(own[1:-1], values, "right"), minlength=n_intervals)
            share[:] = np.maximum(held, 1) / len(values)
    return shares.ravel()


@kernel
def _extremes(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.full(numbers.shape[1], np.inf), np.full(numbers.shape[1], -np.inf)
    for row in numbers:
        for at in range(len(row)):
            low[at] = row[at] if row[at] < low[at] else low[at]
            high[at] = row[at] if row[at] > high[at] else high[at]
    return low, high


@kernel
def _mark(numbers: np.ndarray, edges: np.ndarray, first: int, last: int, units: np.ndarray) -> None:
    n_intervals = edges.shape[1] - 1
    for word in range(first, last):
        for column in range(len(edges)):
            low, high = edges[column, 0], edges[column, -1]
            scale = n_intervals / (high / 2 - low / 2)
            for row in range(64 * word, min(64 * word + 64, len(numbers))):
                value = numbers[row, column]
                if low <= value <= high:
                    guess = (value / 2 - low / 2) * scale
                    at = int(guess) if guess < n_intervals else n_intervals - 1
                    while value < edges[column, at]:
                        at -= 1
                    while at < n_intervals - 1 and value >= edges[column, at + 1]:
                        at += 1
                    units[column * n_intervals + at, word] |= np.uint64(1) << np.uint64(row & 63)


@kernel
def _count(units: np.ndarray, cells: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The rows of `among` in each cell. Cells in order share the AND of all but their last unit."""
    counts, last = np.zeros(len(cells), np.int64), cells.shape[1] - 1
    shared = np.empty(_STRIP, np.uint64)
    for first in range(0, len(among), _STRIP):
        width = min(_STRIP, len(among) - first)
        for at in range(len(cells)):
            is_new = at == 0
            for place in range(last):
                is_new |= cells[at, place] != cells[at - 1, place]
            if is_new:
                strip = among[first : first + width]
                for word in range(width):
                    shared[word] = strip[word]
                for place in range(last):
                    strip = units[cells[at, place], first : first + width]
                    for word in range(width):
                        shared[word] &= strip[word]
            strip, total = units[cells[at, last], first : first + width], 0
            for word in range(width):
                total += popcount(shared[word] & strip[word])
            counts[at] += total
    return counts


class Grid:
    """The rows in each unit. A value that is missing, or beyond the edges, is in none."""

    def __init__(self, numbers: np.ndarray, edges: np.ndarray, n_jobs: int | None) -> None:
        self.edges, self.n_jobs = frozen(edges), n_jobs
        self.n_rows, self.n_intervals = len(numbers), edges.shape[1] - 1
        self.everyone = frozen(storage.pack_flags(np.ones(self.n_rows, bool)))
        shape = len(edges) * self.n_intervals, len(self.everyone)
        require_memory(8 * shape[0] * shape[1], "the grid", "use fewer intervals or columns")
        units = np.zeros(shape, np.uint64)
        parts = list(storage.chunks(shape[1], 256 * len(edges)))
        list(
            run(lambda p: _mark(numbers, self.edges, p.start, p.stop, units), parts, n_jobs=n_jobs)
        )
        self.units = frozen(units)

    def count(
        self, cells: np.ndarray, among: np.ndarray | None = None, progress: Progress = False
    ) -> np.ndarray:
        rows = self.everyone if among is None else frozen(among)
        step = max(1, _TASK_WORDS // (len(rows) + 16))
        parts = [frozen(cells[first : first + step]) for first in range(0, len(cells) or 1, step)]
        counts = run(
            lambda part: _count(self.units, part, rows),
            parts,
            n_jobs=self.n_jobs,
            progress=progress,
        )
        return np.concatenate(list(counts))

    def rows_in(self, cells: np.ndarray) -> np.ndarray:
        """The bitset of the rows in any of these cells."""
        rows = np.zeros_like(self.everyone)
        for part in storage.chunks(len(cells), 8 * cells.shape[1] * len(rows)):
            rows |= np.bitwise_or.reduce(np.bitwise_and.reduce(self.units[cells[part]], axis=1))
        return rows

    def positions(self, rows: np.ndarray) -> np.ndarray:
        return np.flatnonzero(storage.unpack_flags(rows, self.n_rows))

    def dense_levels(
        self, threshold: float, max_candidates: int, progress: Progress
    ) -> Iterator[Level]:
        """The cells of more than `threshold` rows. Every face of such a cell is one too."""
        cells = np.arange(len(self.units))[:, None]
        faces, n_candidates = np.zeros_like(cells), 0
        limit = min(max_candidates, MAX_CANDIDATE_WORDS // len(self.everyone))
        while len(cells):
            counts = self.count(cells, progress=progress)
            dense = counts > threshold
            level = Level(cells[dense], counts[dense], faces[dense])
            if dense.any():
                yield level
            first, partners = self._partners(level)
            # Most joins fail for a sparse face, which is far cheaper to learn than a count.
            found = int(partners.sum())
            if found <= 8 * max_candidates:
                cells, faces = self._join(level, first, partners, limit - n_candidates)
                found = len(cells)
            if (n_candidates := n_candidates + found) > limit:
                raise TooLargeError(
                    f"the {len(level.cells):,} dense cells of dimension {level.cells.shape[1]} "
                    f"lead to more than {limit:,} candidates; raise {flag('density')} (now "
                    f"{threshold / self.n_rows:.3g}), or leave out columns that are skewed or "
                    "repeat others"
                )

    def _keys(self, faces: np.ndarray, units: np.ndarray) -> np.ndarray:
        """A number for the cell that a face makes with one more unit."""
        return faces * len(self.units) + units

    def _partners(self, level: Level) -> tuple[np.ndarray, np.ndarray]:
        """Per cell, the first and the number of the cells that end in a later column instead."""
        stems, ends = level.faces[:, -1], level.cells[:, -1]
        keys, next_column = (
            self._keys(stems, ends),
            ends - ends % self.n_intervals + self.n_intervals,
        )
        first = np.searchsorted(keys, self._keys(stems, next_column))
        return first, np.searchsorted(stems, stems, "right") - first

    def _join(
        self, level: Level, first: np.ndarray, partners: np.ndarray, room: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells one dimension up whose faces are all dense. It stops once past `room`."""
        keys = self._keys(level.faces[:, -1], level.cells[:, -1])
        width = level.cells.shape[1] + 1
        cells, faces = [np.empty((0, width), np.int64)], [np.empty((0, width), np.int64)]
        for part in storage.chunks(len(keys), 4 * int(partners.max(initial=0))):
            sizes = partners[part]
            own = np.repeat(np.arange(part.start, part.stop), sizes)
            other = np.repeat(first[part] - np.cumsum(sizes) + sizes, sizes) + np.arange(len(own))
            found: list[np.ndarray] = []
            for place in range(width - 2):
                wanted = self._keys(level.faces[own, place], level.cells[other, -1])
                at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
                dense = keys[at] == wanted
                own, other, *found = (column[dense] for column in (own, other, *found, at))
            cells.append(np.column_stack([level.cells[own], level.cells[other, -1]]))
            faces.append(np.column_stack([*found, other, own]))
            if (room := room - len(own)) < 0:
                break
        return np.concatenate(cells), np.concatenate(faces)

    def components(self, level: Level) -> np.ndarray:
        """A number per cell, shared by the cells that are joined face to face."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        pairs = []
        for faces, units in zip(level.faces.T, level.cells.T):
            order = np.argsort(keys := self._keys(faces, units))
            touch = (np.diff(keys[order]) == 1) & (units[order[1:]] % self.n_intervals > 0)
            pairs.append([order[:-1][touch], order[1:][touch]])
        i, j = np.hstack(pairs)
        graph = coo_array((np.ones(len(i), bool), (i, j)), (len(level.cells),) * 2)
        return connected_components(graph, directed=False)[1]
