"""Picking a diverse subset (Kennard and Stone 1969; Ashton and others 2002)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastbin.cluster.answers import find_incomplete
from fastbin.cluster.kinds import Kinds, check_count, pose_distances, with_rows
from fastbin.engine import matrix, threads
from fastbin.engine.graph import take
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem
from fastbin.engine.sweeps import column_minima
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError
from fastbin.kernels.jit import kernel

_SHORTLIST = 1024


@kernel
def _farthest_first(
    distances: np.ndarray, rows: np.ndarray, away: np.ndarray, bar: Any, picks: np.ndarray
) -> int:
    """Pick among `rows` while they beat `bar`, the (distance, row) of the best of the others."""
    for count in range(picks.shape[0]):
        best = away.argmax()
        if away[best] < bar[0] or (away[best] == bar[0] and rows[best] > bar[1]):
            return count
        picks[count], away[best] = rows[best], -np.inf
        for other in range(rows.shape[0]):
            if distances[best, other] < away[other]:
                away[other] = distances[best, other]
    return picks.shape[0]


def _next_picks(problem: Problem, away: np.ndarray, most: int, n_jobs: int | None) -> np.ndarray:
    """Picks that the farthest rows settle among themselves, so that one pass serves for many."""
    rows, bar = np.arange(len(away)), (-np.inf, -1)
    if (size := min(_SHORTLIST, 64 * most)) < len(away):
        least = np.partition(away, -size - 1)[-size - 1]
        listed, tied = away > least, np.flatnonzero(away == least)
        room = size - np.count_nonzero(listed)
        listed[tied[:room]] = True
        rows, bar = np.flatnonzero(listed), (float(least), int(tied[room]))
    distances, picks = np.empty((len(rows), len(rows))), np.empty(most, np.int64)
    matrix.fill(Plan(with_rows(problem, problem.x[rows])), "distance", distances, n_jobs, False)
    return picks[: _farthest_first(distances, rows, away[rows], bar, picks)]


def _picks(problem: Problem, first: np.ndarray, n: int, n_jobs: int | None) -> Iterator[int]:
    away, picks = np.full(len(problem.x), np.inf), first
    while n:
        away = np.fmin(away, column_minima(Plan(problem.select(picks)), n_jobs))
        away[picks] = -np.inf
        picks = _next_picks(problem, away, n, n_jobs)
        n -= len(picks)
        yield from picks.tolist()


def _check_first(first: Any, n_rows: int, n: int) -> np.ndarray:
    rows = np.atleast_1d(first)
    if rows.ndim > 1 or rows.dtype.kind not in "iu" or not 0 < len(np.unique(rows)) == len(rows):
        raise FastbinError(f"first is a row number, or a list of different ones, not {first!r}")
    if rows.min() < 0 or rows.max() >= n_rows:
        raise FastbinError(f"first must lie from 0 to {n_rows - 1:,}, not {first!r}")
    if len(rows) > n:
        raise FastbinError(f"n counts the {len(rows):,} rows of first too, so it cannot be {n:,}")
    return rows.astype(np.int64)


def maxmin(
    X: Any,
    n: int,
    metric: Any = None,
    *,
    first: Any = None,
    random_state: int | None = None,
    w: Any = None,
    min_shared: int = 1,
    min_answered: float = 0.5,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """The numbers of n diverse rows, each the farthest from its nearest earlier pick.

    Picking starts from the row or rows `first`, which count toward n. Without them it starts
    from the first row, or from a random one if `random_state` is given. Ties go to the lower
    row. A copy of an earlier pick is never picked, nor a row that answers under `min_answered`
    of the columns.

    >>> maxmin([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 0]], 3).tolist()
    [0, 2, 3]
    """
    n, problem = check_count("n", n), pose_distances(X, metric, w, min_shared, n_jobs)
    usable = np.ones(len(problem.x), bool)
    usable[find_incomplete(problem.x, min_answered)] = False
    if first is None:
        rows = np.flatnonzero(usable)
        if random_state is not None:
            from sklearn.utils import check_random_state

            rows = check_random_state(random_state).permutation(rows)
        first = rows[:1]
    else:
        first = _check_first(first, len(usable), n)
    usable[first] = True
    rows = np.flatnonzero(usable)
    kinds = Kinds.of(with_rows(problem, take(problem.x, rows)))
    started = np.unique(kinds.kind[np.searchsorted(rows, first)])
    if n > (most := len(kinds.first) - len(started) + len(first)):
        raise FastbinError(
            f"{n:,} rows were asked for, but the distinct rows with enough answers number only "
            f"{most:,}; ask for fewer"
        )
    more = n - len(first)
    picks = threads.reporting(_picks(kinds.problem, started, more, n_jobs), more, progress)
    return np.append(first, rows[kinds.first[np.fromiter(picks, np.int64)]])
