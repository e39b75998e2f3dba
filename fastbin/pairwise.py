"""Every pair's counts, distances and similarities.

X and Y are a `BitMatrix`, an `Encoder`'s result, or anything `pack` takes. The keywords are:

w           column weights: one per column, or {column: weight} with 1 for the rest
min_shared  a pair with fewer columns known in both rows is NaN
n_jobs      threads; by default every core this process may use
progress    True, False or a function of (done, total); by default a bar for long work
out         a float32 or float64 array or memmap to fill, whose dtype then decides; or a path,
            which is written in a way that can be resumed. A `.npy` file comes back mapped, and
            for a `.csv` the result is its path
memory      a bound on the working memory, such as "2GB"; by default, half of what is free
client      a `distributed.Client` whose workers do the work
"""

from math import prod
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastbin.engine import matrix
from fastbin.engine.pairs import score_pairs
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem, pose
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError
from fastbin.host import check_n_jobs, require_memory

_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}
_WAYS_OUT = (
    "keep only the close pairs with knn or within, write to disk with out='file.npy', "
    "or halve it with dtype=np.float32"
)


def pdist(
    X: Any,
    metric: Any = None,
    *,
    out: Any = None,
    dtype: DTypeLike = np.float64,
    w: Any = None,
    min_shared: int = 1,
    memory: int | str | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """The distances between the rows of X, condensed in SciPy's order.

    >>> pdist([[1, 0, 1, 0], [1, 1, 1, 0], [0, 0, 0, 1]]).round(3).tolist()
    [0.333, 1.0, 1.0]
    """
    problem = pose(X, None, metric, w, min_shared)
    return _matrix(problem, "distance", True, (X,), out, dtype, memory, client, n_jobs, progress)


def cdist(
    X: Any,
    Y: Any = None,
    metric: Any = None,
    *,
    out: Any = None,
    dtype: DTypeLike = np.float64,
    w: Any = None,
    min_shared: int = 1,
    memory: int | str | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """The distance from each row of X to each row of Y, or of X if Y is None.

    >>> cdist([[1, 1, 0, 0]], [[1, 0, 0, 0], [0, 0, 1, 1]], "hamming").tolist()
    [[0.25, 1.0]]
    """
    problem = pose(X, Y, metric, w, min_shared)
    return _matrix(problem, "distance", False, (X, Y), out, dtype, memory, client, n_jobs, progress)


def similarity(
    X: Any,
    Y: Any = None,
    metric: Any = None,
    *,
    out: Any = None,
    dtype: DTypeLike = np.float64,
    w: Any = None,
    min_shared: int = 1,
    memory: int | str | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """The similarity of each row of X to each row of Y, or of X if Y is None.

    >>> similarity([[1, 0], [0, 1]], metric="phi").tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    problem = pose(X, Y, metric, w, min_shared)
    return _matrix(
        problem, "similarity", False, (X, Y), out, dtype, memory, client, n_jobs, progress
    )


def paired(
    X: Any,
    Y: Any,
    metric: Any = None,
    *,
    w: Any = None,
    min_shared: int = 1,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """The distance from each X[i] to Y[i].

    >>> paired([[1, 1], [1, 0]], [[1, 0], [1, 0]]).tolist()
    [0.5, 0.0]
    """
    check_n_jobs(n_jobs)
    if Y is None:
        raise TypeError("paired needs two inputs; for every pair within one, see pdist")
    plan = Plan(pose(X, Y, metric, w, min_shared))
    plan.measure.require("distance")
    n, m = plan.shape
    if n != m:
        raise FastbinError(f"paired needs as many rows in X as in Y, not {n} and {m}; see cdist")
    rows = np.arange(n)
    return score_pairs(plan, "distance", rows, rows, n_jobs, progress)


def contingency(
    X: Any,
    Y: Any = None,
    *,
    w: Any = None,
    min_shared: int = 1,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The four (n, m) arrays that count the columns with (1, 1), (1, 0), (0, 1) and (0, 0).

    They are int64, or float64 under weights that are not whole numbers. A column missing in
    either row is in none of them, and a pair with under `min_shared` columns left has four zeros.

    >>> [cells.item() for cells in contingency([1, 1, 0, 0, 0], [1, 0, 1, 1, 0])]
    [1, 1, 2, 1]
    """
    check_n_jobs(n_jobs)
    plan = Plan(pose(X, Y, None, w, min_shared, counts_only=True))
    n, m = plan.shape
    require_memory(32 * n * m, f"four {n:,} × {m:,} tables", "count some rows of X at a time")
    out = np.empty((4, n, m), np.int64 if plan.layout.unit == 1 else np.float64)
    matrix.fill(plan, "cells", out, n_jobs, progress)
    return out[0], out[1], out[2], out[3]


def _matrix(
    problem: Problem,
    form: str,
    condensed: bool,
    given: tuple[Any, ...],
    out: Any,
    dtype: DTypeLike,
    memory: int | str | None,
    client: Any,
    n_jobs: int | None,
    progress: Progress,
) -> np.ndarray:
    to_file = (
        out is not None and not isinstance(out, np.ndarray) and isinstance(out, str | PathLike)
    )
    if memory is None and client is None and not to_file:
        return fill_matrix(problem, form, condensed, out, dtype, n_jobs, progress)
    from fastbin.jobs import job, mapped, matrices

    settings = job.Settings(memory, client, n_jobs, progress)
    if not to_file:
        out = _make_room(problem, condensed, out, dtype)
        return matrices.fill_array(problem, form, out, settings)
    mapped.refuse_inputs(out, *given)
    return matrices.write_matrix(problem, form, condensed, out, dtype, settings)


def matrix_shape(problem: Problem, condensed: bool) -> tuple[int, ...]:
    n, m = problem.shape
    return (n * (n - 1) // 2,) if condensed else (n, m)


def _make_room(problem: Problem, condensed: bool, out: Any, dtype: DTypeLike) -> np.ndarray:
    shape = matrix_shape(problem, condensed)
    if out is not None:
        _check_out(out, shape, problem)
        return out
    dtype = check_dtype(dtype)
    if (size := dtype.itemsize * prod(shape)) > 1 << 20:  # A small call has no time for words.
        what = f"the matrix of {len(problem.x):,} × {len(problem.y):,} rows"
        require_memory(size, what, _WAYS_OUT)
    return np.empty(shape, dtype)


def fill_matrix(
    problem: Problem,
    form: str,
    condensed: bool,
    out: Any,
    dtype: DTypeLike,
    n_jobs: int | None,
    progress: Progress,
) -> np.ndarray:
    """The "distance" or "similarity" matrix of a posed problem, in memory."""
    check_n_jobs(n_jobs)
    problem.measure.require(form)
    n, m = problem.shape
    out = _make_room(problem, condensed, out, dtype)
    target = out
    # Strips run along Y, so they should be long and, in the output, contiguous.
    turned = m < min(n, 48) or (n > 48 and abs(out.strides[0]) < abs(out.strides[-1]))
    if turned and problem.swappable:
        problem, target = problem.swapped(), out.T
    matrix.fill(Plan(problem), form, target, n_jobs, progress)
    return out


def check_dtype(dtype: DTypeLike) -> np.dtype:
    if (dtype := np.dtype(dtype)) not in _FLOATS:
        raise FastbinError(f"the result's dtype must be float32 or float64, not {dtype}")
    return dtype


def _check_out(out: Any, shape: tuple[int, ...], problem: Problem) -> None:
    if not isinstance(out, np.ndarray) or hasattr(out, "mask"):
        raise TypeError(f"out must be a plain array, a memmap or a path, not {type(out).__name__}")
    check_dtype(out.dtype)
    if out.shape != shape:
        raise FastbinError(f"out has the shape {out.shape}, but the result's is {shape}")
    if not (flags := out.flags).writeable:
        raise FastbinError("out is read-only; open a memmap with mode 'r+' or 'w+'")
    reach, odd = out.itemsize, out.size and not flags.carray
    for stride, length in sorted(zip(map(abs, out.strides), shape)) if odd else ():
        if not flags.aligned or (length > 1 and stride < reach):
            raise FastbinError("out's elements overlap or are misaligned; use a contiguous array")
        reach += stride * (length - 1)
    for side in problem[:2]:
        if np.may_share_memory(out, side.rows.words) or (
            side.numbers is not None and np.may_share_memory(out, side.numbers)
        ):
            raise FastbinError("out shares memory with an input; give it an array of its own")
