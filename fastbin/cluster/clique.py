"""CLIQUE: clusters of dense grid cells, each in a subspace of the columns."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import product
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.numbers import all_numeric, pack_or_keep
from fastbin.cluster.answers import keep_answered
from fastbin.cluster.grid import Grid, Level, equal_edges, even_shares
from fastbin.cluster.points import in_layout
from fastbin.cluster.subspaces import MARGIN, Found, connected, distinct
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError
from fastbin.spelling import flag, some


class SubspaceCluster:
    """Dense cells that are joined face to face.

    `subspace` has the positions of its columns and `columns` their names. `cells` has a row of
    interval numbers per cell. It holds `size` rows, some of which other clusters may hold too.
    """

    def __init__(
        self,
        units: np.ndarray,
        size: int,
        grid: Grid,
        names: Sequence[Hashable],
        places: np.ndarray,
    ) -> None:
        self._units, self._grid, self._places, self.size = units, grid, places, size
        self.subspace = tuple((units[0] // grid.n_intervals).tolist())
        self.columns = tuple(names[at] for at in self.subspace)
        self.cells = units % grid.n_intervals

    @property
    def rows(self) -> np.ndarray:
        return self._places[self._grid.positions(self._grid.rows_in(self._units))]

    @cached_property
    def description(self) -> str:
        """Boxes that together cover exactly these cells, with their edges rounded for reading."""
        boxes = [" and ".join(map(self._side, range(len(box)), box)) for box in _cover(self.cells)]
        return boxes[0] if len(boxes) == 1 else " or ".join(f"({box})" for box in boxes)

    def _side(self, place: int, intervals: range) -> str:
        edges = self._grid.edges[self.subspace[place]]
        decimals = 2 - int(np.floor(np.log10(np.diff(edges).max())))
        low, high = (
            round(float(edges[at]), decimals) + 0.0 for at in (intervals.start, intervals.stop)
        )
        below = "<=" if intervals.stop == self._grid.n_intervals else "<"
        return f"{low:.15g} <= {self.columns[place]} {below} {high:.15g}"

    def __repr__(self) -> str:
        return f"<{self.size:,} rows where {self.description}>"


def _cover(cells: np.ndarray) -> list[list[range]]:
    """Grow a box from each cell that no box holds yet, then drop those that others cover."""
    dense = set(map(tuple, cells.tolist()))
    times, boxes = dict.fromkeys(sorted(dense), 0), []
    for cell in times:
        if times[cell]:
            continue
        box = [range(at, at + 1) for at in cell]
        for place in range(len(box)):
            before, after, start, stop = box[:place], box[place + 1 :], cell[place], cell[place] + 1
            while dense.issuperset(product(*before, [stop], *after)):
                stop += 1
            while dense.issuperset(product(*before, [start - 1], *after)):
                start -= 1
            box[place] = range(start, stop)
        boxes.append(box)
        for held in product(*box):
            times[held] += 1
    needed = []
    for box in boxes:
        is_spare = all(times[held] > 1 for held in product(*box))
        for held in product(*box):
            times[held] -= is_spare
        needed += [] if is_spare else [box]
    return needed


class CLIQUE(ClusterMixin, BaseEstimator):
    """Find clusters that show in only some of the columns (Agrawal and others, 1998).

    Each column's range is cut into `n_intervals` equal intervals. A cell of any subspace is dense
    if it holds more than the share `density` of the rows, and dense cells that touch are joined.

    Parameters
    ----------
    density : float or None
        The default is twice the even share of a two-column cell or, with few rows, as much as
        evenly spread rows would pass in some such cell once in a hundred tables.
    prune : bool
        A cluster shows again in each smaller subspace, and in larger ones with a column of noise.
        True keeps the clusters that are clearly denser than an even spread, most marked first,
        unless earlier ones account for their rows. If none is and `density` was given, it keeps
        those of the highest dimension. False keeps all, by dimension and then size.
    max_candidates : int
        The most cells to count. Past it, `fit` raises `TooLargeError`.

    Attributes
    ----------
    clusters_ : list of `SubspaceCluster`
        Each has `subspace`, `columns`, `description`, `size`, `rows` and `cells`.
    labels_ : each row's first cluster, or -1
    edges_, density_ : the grid, a row per column, and the density that was used

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0, 100, (1000, 6))
    >>> X[:300, [1, 4]] = 25, 75
    >>> CLIQUE().fit(X).clusters_
    [<307 rows where 20.01 <= x1 < 30 and 69.94 <= x4 < 79.92>]
    """

    def __init__(
        self,
        n_intervals: int = 10,
        density: float | None = None,
        *,
        prune: bool = True,
        max_candidates: int = 3_000_000,
        min_answered: float = 0.5,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.n_intervals = n_intervals
        self.density = density
        self.prune = prune
        self.max_candidates = max_candidates
        self.min_answered = min_answered
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check()
        table = _numeric(X)
        kept = keep_answered(table, self.min_answered)
        numbers = kept.rows.numbers
        self.edges_ = equal_edges(numbers, int(self.n_intervals))
        self.density_ = (
            self._default_density(*numbers.shape) if self.density is None else self.density
        )
        grid = Grid(numbers, self.edges_, self.n_jobs)
        threshold = round(self.density_ * len(numbers), 6)
        levels = list(grid.dense_levels(threshold, self.max_candidates, self.progress))
        chosen = self._choose(grid, levels, even_shares(numbers, self.edges_), threshold)
        names, places = table.columns or [f"x{at}" for at in range(table.shape[1])], kept.positions
        self.clusters_ = [SubspaceCluster(*cluster[:2], grid, names, places) for cluster in chosen]
        self.labels_, self.incomplete_ = kept.spread(self._label(grid)), kept.incomplete
        self._layout, self.n_features_in_ = table[np.arange(0)], table.shape[1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's first cluster, or -1."""
        check_is_fitted(self)
        kept = keep_answered(in_layout(_numeric(X), self._layout), self.min_answered, fit=False)
        return kept.spread(self._label(Grid(kept.rows.numbers, self.edges_, self.n_jobs)))

    def _check(self) -> None:
        if not isinstance(self.n_intervals, Integral) or not 2 <= int(self.n_intervals) <= 10_000:
            raise FastbinError(f"a column has from 2 to 10,000 intervals, not {self.n_intervals!r}")
        if not isinstance(self.max_candidates, Integral) or int(self.max_candidates) < 1:
            raise FastbinError(f"max_candidates is a whole number, not {self.max_candidates!r}")
        share = self.density
        if share is not None and not (isinstance(share, Real) and 0 <= float(share) < 1):
            raise FastbinError(f"{flag('density')} is a share of the rows below 1, not {share!r}")

    def _default_density(self, n_rows: int, n_columns: int) -> float:
        from scipy.special import pdtrik

        even = 1 / self.n_intervals ** min(n_columns, 2)
        n_cells = max(n_columns * (n_columns - 1) / 2, 1) / even
        by_chance = np.ceil(pdtrik(1 - 0.01 / n_cells, n_rows * even))
        return float(max(even * (2 if n_columns > 1 else MARGIN), by_chance / n_rows))

    def _choose(
        self, grid: Grid, levels: list[Level], shares: np.ndarray, threshold: float
    ) -> list[Found]:
        if self.prune:
            chosen = list(distinct(grid, levels, shares, threshold))
            if chosen or self.density is None:
                return chosen
            levels = levels[-1:]
        found = [cluster for level in levels for cluster in connected(grid, level, shares)]
        if self.prune:
            found = [each for each in found if len(each.cells) < grid.n_intervals**each.dimension]
        return sorted(found, key=lambda cluster: (-cluster.dimension, -cluster.size))

    def _label(self, grid: Grid) -> np.ndarray:
        labels, free = np.full(grid.n_rows, -1), grid.everyone.copy()
        for label, cluster in enumerate(self.clusters_):
            if (rows := grid.rows_in(cluster._units) & free).any():
                labels[grid.positions(rows)] = label
                free ^= rows
        return labels


def _numeric(X: Any) -> BitMatrix:
    table = pack_or_keep(X)
    if others := [group.name for group in table.groups or () if group.kind != "numeric"]:
        raise FastbinError(
            f"CLIQUE grids numeric columns only, not {some(others)}; "
            f"use {flag('ignore')}, {flag('numeric')} or {flag('label')} on them"
        )
    if not len(table) or not table.shape[1]:
        raise FastbinError(f"CLIQUE needs rows and columns, but the shape is {table.shape}")
    return all_numeric(table, "CLIQUE")
