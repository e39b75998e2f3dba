"""`histogram`: how the distances of all pairs are spread."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from fastbin.engine import histogram as collector
from fastbin.engine.problem import pose
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError
from fastbin.host import check_n_jobs


def histogram(
    X: Any,
    Y: Any = None,
    metric: Any = None,
    *,
    bins: Any = 100,
    range: tuple[float, float] | None = None,
    similarity: bool = False,
    sample: int | None = None,
    seed: int = 0,
    w: Any = None,
    min_shared: int = 1,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The counts and edges that `np.histogram` would give for all distances, in linear memory.

    With `sample`, that many pairs are drawn at random instead. `bins` is a number or the edges.
    The range defaults to the measure's own, or to the values' where it has none. NaN and
    infinite values are left out.

    >>> histogram([[1, 1], [1, 0], [0, 1]], bins=4)[0].tolist()
    [0, 0, 2, 1]
    """
    check_n_jobs(n_jobs)
    if sample is not None and (not isinstance(sample, Integral) or sample < 1):
        raise FastbinError(f"sample is a whole number of pairs from 1, not {sample!r}")
    problem, form = pose(X, Y, metric, w, min_shared), "similarity" if similarity else "distance"
    measure = problem.measure
    measure.require(form)

    def over_pairs(reduce: collector.Reduce) -> Iterator[Any]:
        if sample is None:
            return collector.over_all_pairs(problem, form, Y is None, reduce, n_jobs, progress)
        return collector.over_sample(problem, form, Y is None, reduce, sample, seed, n_jobs)

    if range is None and np.ndim(bins) == 0:
        low, high = measure.coefficient.range
        range = (low, high) if similarity else (0, (1 - low) ** (0.5 if measure.root else 1))
        # A table's values can leave the usual range, on rows beyond those it was fitted to.
        ranked = any(g.kind in ("ordinal", "numeric") for g in problem.y.groups or ())
        odd = measure.undefined is not None and not low <= measure.undefined <= high
        if ranked or odd or not (measure.coefficient.built_in and np.isfinite([low, high]).all()):
            ends = np.ravel(list(over_pairs(collector.extremes)))
            ends = np.append(ends[np.isfinite(ends)], range if measure.is_gower else [])
            range = (ends.min(), ends.max()) if len(ends) else (0, 1)
    edges = np.histogram_bin_edges([], bins, range).astype(np.float64)
    if (
        isinstance(bins, str)
        or len(edges) < 2
        or not np.isfinite(edges).all()
        or edges[-1] == edges[0]
    ):
        raise FastbinError("bins is a number of bins, or their finite edges in ascending order")
    return sum(over_pairs(collector.bin_counts(edges)), np.zeros(len(edges) - 1, np.int64)), edges
