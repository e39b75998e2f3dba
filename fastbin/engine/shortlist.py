"""The nearest of only a few rows. Nothing is worth pruning, so tiles of the matrix are ranked."""

import numpy as np

from fastbin.engine import matrix, threads
from fastbin.engine.plan import Plan, even_ranges
from fastbin.kernels.lanes import LANES, WORDS
from fastbin.kernels.ranks import rank_tile

FEW = 128  # Right rows.
_TILE = 1 << 18  # Values.


def suits(plan: Plan, k: int) -> bool:
    return plan.shape[1] > 0 and (plan.shape[1] <= FEW or (plan.is_tiny and k <= 32))


def nearest(
    plan: Plan,
    form: str,
    limit: float,
    k: int,
    own: np.ndarray | None,
    n_jobs: int | None,
    progress: threads.Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """As `collect.nearest`. Left row i skips the right row `own[i]`, if there is one."""
    n, m = plan.shape
    keys, found = np.empty((n, k)), np.empty((n, k), np.int64)
    # Strips should be long, so they run along the many rows.
    turned = Plan(plan.problem.swapped()) if n > max(m, FEW) and plan.problem.swappable else None

    def rank(rows: range) -> None:
        # An odd number of cache lines per row spreads a column over the cache's sets.
        tile = np.empty((m, (-(-len(rows) // WORDS) | 1) * WORDS))
        values, some = tile[:, : len(rows)], slice(rows.start, rows.stop)
        if turned:
            matrix.tile(turned, form, range(m), rows, values)
        else:
            matrix.tile(plan, form, rows, range(m), values.T)
        if own is not None:
            skipping = np.flatnonzero(own[some] < m)
            values[own[some][skipping], skipping] = np.nan
        rank_tile(tile, limit, np.empty(2 * (k + 1) * WORDS), keys[some], found[some])

    parts = even_ranges(n, max(LANES, _TILE / (m + 4 + plan.layout.left.words.shape[1] / 16)))
    for _ in threads.run(rank, parts, n_jobs=n_jobs, progress=progress):
        pass
    return keys, found
