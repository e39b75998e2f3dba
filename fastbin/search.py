"""Exact search: what sorting or filtering the float64 matrix would give, without the matrix.

Thresholds are inclusive, ties go to the lower index, and NaN is never a hit. With Y=None the
rows of X are searched among themselves: a row is not its own neighbour, but its duplicates are.
The shared keywords are those of `fastbin.pairwise`. Here `out` is the path of a CSV or Parquet
file, which gets the lines of the result's `to_frame()`, and the call returns that path.
"""

from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, overload

import numpy as np

from fastbin.engine import collect, threads
from fastbin.engine.collect import Memory, Reach
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem, pose
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError, TooLargeError
from fastbin.host import available_memory, check_n_jobs, format_size, require_memory
from fastbin.results import Neighbors, Pairs

_PAIR_BYTES = 64  # 32 in the result, and as many while it is sorted.


@overload
def knn(*args: Any, out: str | PathLike[str], **options: Any) -> Path: ...
@overload
def knn(*args: Any, out: None = None, **options: Any) -> Neighbors: ...
def knn(  # type: ignore[misc]
    X: Any,
    Y: Any = None,
    k: int = 10,
    metric: Any = None,
    *,
    max_distance: float | None = None,
    min_similarity: float | None = None,
    out: str | PathLike[str] | None = None,
    w: Any = None,
    min_shared: int = 1,
    memory: int | str | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Neighbors | Path:
    """For each row of X, its k nearest rows of Y, within a threshold if one is given.

    >>> knn([1, 0, 0, 0], [[0, 1, 1, 0], [1, 1, 0, 0], [1, 0, 1, 0]], k=2).indices.tolist()
    [[1, 2]]
    """
    if isinstance(Y, (int, np.integer)):
        raise TypeError(f"the second argument is the rows to search; write k={Y}")
    problem = pose(X, Y, metric, w, min_shared)
    reach = Reach.of(problem.measure, max_distance, min_similarity)
    if out is None and memory is None and client is None:
        return find_nearest(problem, reach, k, Y is None, n_jobs, progress)
    return _as_job(
        problem, reach, check_k(problem, k, Y is None), X, Y, out, memory, client, n_jobs, progress
    )


@overload
def within(*args: Any, out: str | PathLike[str], **options: Any) -> Path: ...
@overload
def within(*args: Any, out: None = None, **options: Any) -> Pairs: ...
def within(  # type: ignore[misc]
    X: Any,
    Y: Any = None,
    metric: Any = None,
    *,
    max_distance: float | None = None,
    min_similarity: float | None = None,
    out: str | PathLike[str] | None = None,
    w: Any = None,
    min_shared: int = 1,
    memory: int | str | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Pairs | Path:
    """Every pair within a threshold, sorted by (i, j).

    With Y=None each pair comes once, as i < j, or both ways if the measure is not symmetric.

    >>> pairs = within([[1, 1, 0], [0, 0, 1], [1, 1, 1]], min_similarity=0.6)
    >>> pairs.i.tolist(), pairs.j.tolist()
    ([0], [2])
    """
    problem = pose(X, Y, metric, w, min_shared)
    reach = threshold(problem, max_distance, min_similarity)
    if out is None and memory is None and client is None:
        return find_pairs(problem, reach, Y is None, n_jobs, progress)
    return _as_job(problem, reach, None, X, Y, out, memory, client, n_jobs, progress)


def iter_within(
    X: Any,
    Y: Any = None,
    metric: Any = None,
    *,
    max_distance: float | None = None,
    min_similarity: float | None = None,
    w: Any = None,
    min_shared: int = 1,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Iterator[Pairs]:
    """The pairs of `within`, in any order, in batches of at most 262,144.

    >>> sum(map(len, iter_within([[1, 0]] * 100, max_distance=0)))
    4950
    """
    problem = pose(X, Y, metric, w, min_shared)
    reach = threshold(problem, max_distance, min_similarity)
    return pair_batches(problem, reach, Y is None, n_jobs, progress)


def count_within(
    X: Any,
    Y: Any = None,
    metric: Any = None,
    *,
    max_distance: float | None = None,
    min_similarity: float | None = None,
    w: Any = None,
    min_shared: int = 1,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """How many rows of Y lie within a threshold of each row of X, in linear memory.

    >>> count_within([[1, 0], [1, 0], [0, 1]], max_distance=0.5).tolist()
    [1, 1, 0]
    """
    check_n_jobs(n_jobs)
    problem = pose(X, Y, metric, w, min_shared)
    reach = threshold(problem, max_distance, min_similarity)
    return collect.count_pairs(problem, reach, Y is None, n_jobs, progress)


def threshold(problem: Problem, max_distance: Any, min_similarity: Any) -> Reach:
    if max_distance is None and min_similarity is None:
        raise FastbinError("give max_distance or min_similarity; histogram helps to choose one")
    return Reach.of(problem.measure, max_distance, min_similarity)


def check_k(problem: Problem, k: Any, same: bool) -> int:
    if not isinstance(k, (int, np.integer)) or isinstance(k, bool) or k < 1:
        raise FastbinError(f"k is a whole number from 1, not {k!r}")
    if int(k) > (candidates := max(0, len(problem.y) - same)):
        raise FastbinError(f"k is {k}, but there are only {candidates} candidate rows; lower k")
    return int(k)


def find_nearest(
    problem: Problem,
    reach: Reach,
    k: int,
    same: bool,
    n_jobs: int | None,
    progress: Progress,
    memory: Memory = None,
) -> Neighbors:
    check_n_jobs(n_jobs)
    k = check_k(problem, k, same)
    _check_neighbours_fit(n := problem.shape[0], k)
    own = np.arange(n) if same else None
    found = collect.top_k(problem, reach, k, own, n_jobs, progress, memory)
    return _as_neighbors(problem, same, found)


def _check_neighbours_fit(n: int, k: int) -> None:
    ways_out = "lower k, search some rows at a time, or write to disk with out='file.parquet'"
    if n * k > 1 << 20:  # A small call has no time for words.
        require_memory(34 * n * k, f"{k:,} neighbours for each of {n:,} rows", ways_out)


def _as_job(
    problem: Problem, reach: Reach, k: int | None, X: Any, Y: Any, out: Any, *how: Any
) -> Any:
    from fastbin.jobs import job, mapped, searches

    settings, same = job.Settings(*how), Y is None
    if out is not None:
        if not job.is_path(out):
            raise TypeError(f"out must be the path of a table, not {type(out).__name__}")
        mapped.refuse_inputs(out, X, Y)
        searches.write_pairs(problem, reach, k, same, out, settings)
        return Path(out)
    _check_neighbours_fit(len(problem.x), k or 0)
    found = searches.gather(problem, reach, k, same, settings)
    return (_as_neighbors if k else _as_pairs)(problem, same, found)


def _as_neighbors(problem: Problem, same: bool, found: Any) -> Neighbors:
    x, y = problem[:2]
    indices, distances, similarities = found
    self_join = same and problem.measure.symmetric
    return Neighbors(indices, distances, similarities, problem.shape, self_join, x.ids, y.ids)


def _as_pairs(problem: Problem, same: bool, columns: Any) -> Pairs:
    x, y = problem[:2]
    i, j, distances, similarities = columns
    one_way = same and problem.measure.symmetric
    return Pairs(i, j, distances, similarities, problem.shape, one_way, x.ids, y.ids)


def pair_batches(
    problem: Problem,
    reach: Reach,
    same: bool,
    n_jobs: int | None,
    progress: Progress,
    memory: Memory = None,
) -> Iterator[Pairs]:
    check_n_jobs(n_jobs)
    scanner = collect.pair_scanner(Plan(problem, memory), reach, same, n_jobs)
    score = partial(collect.scored_pairs, scanner, reach)
    batches = threads.stream(score, scanner.tasks(), n_jobs=n_jobs, progress=progress)
    return (_as_pairs(problem, same, batch) for batch in batches if len(batch[0]))


def find_pairs(
    problem: Problem,
    reach: Reach,
    same: bool,
    n_jobs: int | None,
    progress: Progress,
    memory: Memory = None,
) -> Pairs:
    check_n_jobs(n_jobs)
    plan = Plan(problem, memory)
    scanner = collect.pair_scanner(plan, reach, same, n_jobs)
    m, count, room = plan.shape[1], 0, 0
    places, keys = [np.empty(0, np.int64)], [np.empty(0)]
    for hits in threads.stream(scanner.hits, scanner.tasks(), n_jobs=n_jobs, progress=progress):
        places.append(hits.i * m + hits.j)
        keys.append(hits.keys)
        count += len(hits.i)
        if count > 1 << 22 and not room:
            room = available_memory()
            check_room(_surely_at_least(plan, reach, scanner.upper), room)
        check_room(count if room else 0, room)
    place, key = np.concatenate(places), np.concatenate(keys)
    del places, keys
    order = place.argsort()
    hits = collect.Hits(*np.divmod(place[order], max(m, 1)), key[order])
    del place, key, order
    return _as_pairs(problem, same, (hits.i, hits.j, *reach.both_forms(plan, hits, n_jobs)))


def _surely_at_least(plan: Plan, reach: Reach, upper: bool) -> int:
    """A number of hits that a sample of pairs shows to be exceeded, by six standard errors."""
    (n, m), size = plan.shape, 1 << 18
    i, j = np.random.default_rng(0).integers(0, [[n], [m]], (2, size))
    seen = np.count_nonzero((collect.score_pairs(plan, reach.form, i, j) <= reach.limit) & (i != j))
    return int((seen - 6 * seen**0.5) / size * n * m) // (1 + upper)


def check_room(count: int, room: int) -> None:
    if count * _PAIR_BYTES > room:
        raise TooLargeError(
            f"there are at least {count:,} pairs, which need {format_size(count * _PAIR_BYTES)}, "
            f"but {format_size(room)} of memory is free; stream them with iter_within or "
            "out='file.parquet', count them with count_within, or choose a tighter threshold "
            "with histogram"
        )
