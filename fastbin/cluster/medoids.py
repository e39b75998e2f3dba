"""The row of a cluster that has the least mean distance to the others."""

from typing import Any

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.cluster.points import collapse, line_weights
from fastbin.cluster.space import Space
from fastbin.engine.threads import check_cancelled, run
from fastbin.measures import Measure
from fastbin.pairwise import cdist

_TILE = 1024


def _first_least(values: np.ndarray) -> int:
    """Sums that tie on paper can differ by a rounding."""
    values = np.where(np.isnan(values), np.inf, values)
    return int(np.argmax(values <= values.min() * (1 + 1e-12)))


def medoid(rows: BitMatrix, measure: Measure, w: Any, n_jobs: int | None) -> int:
    """Its position in `rows`, the first if several tie. Pairs with no distance are left out."""
    if len(rows) == 1:
        return 0
    if measure.name == "hamming" and not (measure.root or rows.masked) and len(rows) > _TILE:
        # A row's mismatches with all the others are its squared distance to their mean, times n,
        # plus a constant.
        space = Space(rows, line_weights(rows, w), 1, n_jobs=n_jobs)
        together = np.zeros(len(rows), np.int64)
        return _first_least(space.to_own_centres(space.means_of(together, 1), together))
    rows, counts, inverse = collapse(rows, None)
    n_rows, mirrored = len(rows), measure.symmetric

    def add(totals: np.ndarray, tile: np.ndarray, others: slice) -> None:
        if counts is None and not np.isnan(sums := tile.sum(axis=1)).any():
            totals[0] += sums
            totals[1] += tile.shape[1]
            return
        times = ~np.isnan(tile) * (1.0 if counts is None else counts[others])
        totals[0] += np.nansum(tile * times, axis=1)
        totals[1] += times.sum(axis=1)

    def band(first: int) -> np.ndarray:
        totals, own = np.zeros((2, n_rows)), slice(first, first + _TILE)
        for start in range(first if mirrored else 0, n_rows, _TILE):
            check_cancelled()
            others = slice(start, start + _TILE)
            tile = cdist(rows[own], rows[others], measure, w=w, n_jobs=1, progress=False)
            add(totals[:, own], tile, others)
            if mirrored and start > first:
                add(totals[:, others], tile.T, own)
        return totals

    bands = run(band, range(0, n_rows, _TILE), n_jobs=n_jobs)
    sums, n_pairs = sum(bands, np.zeros((2, n_rows)))
    with np.errstate(invalid="ignore", divide="ignore"):
        return _first_least((sums / (n_pairs - 1))[inverse])
