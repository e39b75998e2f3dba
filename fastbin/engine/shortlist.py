"""The nearest of a few rows, for very many. The sides change places, to make the strips long."""

import numpy as np

from fastbin.engine import matrix, threads
from fastbin.engine.pairs import rescore_rows
from fastbin.engine.plan import Plan, even_ranges
from fastbin.kernels.lanes import LANES, WORDS
from fastbin.kernels.ranks import rank_tile

_FEW, _MANY = 64, 2048  # Right and left rows.
_TILE = 1 << 18  # Values.


def suits(plan: Plan) -> bool:
    n, m = plan.shape
    return 0 < m <= _FEW and n >= _MANY and plan.problem.swappable


def nearest(
    plan: Plan,
    form: str,
    limit: float,
    k: int,
    own: np.ndarray | None,
    n_jobs: int | None,
    progress: threads.Progress,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `ranking.nearest`."""
    n, m = plan.shape
    keys, found, other = np.empty((n, k)), np.empty((n, k), np.int64), np.empty((n, k))
    turned = Plan(plan.problem.swapped())

    def rank(rows: range) -> None:
        # An odd number of cache lines per row spreads a column over the cache's sets.
        tile = np.empty((m, (-(-len(rows) // WORDS) | 1) * WORDS))
        values, some = tile[:, : len(rows)], slice(rows.start, rows.stop)
        matrix.tile(turned, form, range(m), rows, values)
        if own is not None:
            skipping = np.flatnonzero(own[some] < m)
            values[own[some][skipping], skipping] = np.nan
        rank_tile(tile, limit, np.empty(2 * (k + 1) * WORDS), keys[some], found[some])
        i = np.arange(rows.start, rows.stop)
        rescore_rows(plan, form, i, found[some], keys[some], other[some], True)

    most = _TILE / (m + 4 + plan.layout.left.words.shape[1] / 16)
    parts = even_ranges(n, max(LANES, min(most, (n + 1) / 2)))
    for _ in threads.run(rank, parts, n_jobs=n_jobs, progress=progress):
        pass
    return keys, found, other
