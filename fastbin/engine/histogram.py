"""The collector that counts pair values in bins, a small tile at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastbin.engine import matrix, threads
from fastbin.engine.duplicates import distinct
from fastbin.engine.pairs import score_pairs
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.engine.problem import Problem
from fastbin.kernels.jit import kernel
from fastbin.kernels.scalars import at

Reduce = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]
"""Of a tile of values, and how many times each of its rows and columns occurs."""
_TILE_ROWS, _TILE_COLUMNS = 512, 2048
_ONE = np.ones(1, np.int64)


@kernel
def _bin(
    values: np.ndarray, left: np.ndarray, right: np.ndarray, edges: np.ndarray, counts: np.ndarray
) -> None:
    """As `np.histogram`: a bin holds its lower edge, and the last its upper edge too."""
    edge, count, copies, last = at(edges, 0), at(counts, 0), at(right, 0), counts.shape[0] - 1
    low, high = edge[0], edge[last + 1]
    density = (last + 1) / (high - low)
    for r in range(values.shape[0]):
        row, times = at(values, r), left[r]
        for c in range(values.shape[1]):
            value = row[c]
            if low <= value <= high:
                place = min(last, np.int64((value - low) * density))  # Right for even bins.
                while value < edge[place]:
                    place -= 1
                while place < last and value >= edge[place + 1]:
                    place += 1
                count[place] += times * copies[c]


def bin_counts(edges: np.ndarray) -> Reduce:
    def reduce(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        counts = np.zeros(len(edges) - 1, np.int64)
        _bin(values, left, right, edges, counts)
        return counts

    return reduce


def extremes(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    finite = np.isfinite(values)
    return values.min(where=finite, initial=np.inf), values.max(where=finite, initial=-np.inf)


def over_all_pairs(
    problem: Problem,
    form: str,
    same: bool,
    reduce: Reduce,
    n_jobs: int | None,
    progress: threads.Progress,
) -> Iterator[Any]:
    """Reduce every pair: with `same`, each i < j, or each i != j if the measure is asymmetric."""
    left = distinct(problem.x)
    right = left if same else distinct(problem.y)
    x_copies, y_copies = left.copies, right.copies
    x = problem.x[left.first]
    plan = Plan(problem._replace(x=x, y=x if same else problem.y[right.first]))
    upper = same and plan.measure.symmetric

    def tiles(task: Task) -> Iterator[Any]:
        room, span = np.empty(_TILE_ROWS * _TILE_COLUMNS), task.columns(plan.shape[1])
        for part in even_ranges(len(task.rows), _TILE_ROWS):
            rows = task.rows[part.start : part.stop]
            first = max(span.start, rows.start) if upper else span.start
            for start in range(first, span.stop, _TILE_COLUMNS):
                columns = range(start, min(start + _TILE_COLUMNS, span.stop))
                values = room[: len(rows) * len(columns)].reshape(len(rows), -1)
                matrix.tile(plan, form, rows, columns, values)
                if same and start < rows.stop and rows.start < columns.stop:
                    i, j = np.ogrid[rows.start : rows.stop, start : columns.stop]
                    values[i >= j if upper else i == j] = np.nan
                threads.check_cancelled()
                yield reduce(
                    values, x_copies[rows.start : rows.stop], y_copies[start : columns.stop]
                )

    tasks = matrix.cut(plan, n_jobs, upper)
    for results in threads.run(lambda t: list(tiles(t)), tasks, n_jobs=n_jobs, progress=progress):
        yield from results
    if same:
        rows = np.flatnonzero(x_copies > 1)
        times = x_copies[rows] * (x_copies[rows] - 1) // (1 + upper)
        yield reduce(score_pairs(plan, form, rows, rows)[None], _ONE, times)


def over_sample(
    problem: Problem,
    form: str,
    same: bool,
    reduce: Reduce,
    size: int,
    seed: int,
    n_jobs: int | None,
) -> Iterator[Any]:
    """Reduce `size` pairs, drawn with replacement."""
    plan, random = Plan(problem), np.random.default_rng(seed)
    n, m = plan.shape
    for part in even_ranges(size if n and m > same else 0, 1 << 20):
        i, j = (
            np.sort(random.integers(n, size=len(part))),
            random.integers(m - same, size=len(part)),
        )
        values = score_pairs(plan, form, i, j + (same & (j >= i)), n_jobs)
        yield reduce(values[None], _ONE, np.ones(len(part), np.int64))
