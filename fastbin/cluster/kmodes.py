"""k-modes on packed bits."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastbin.bits.packing import pack
from fastbin.bits.rows import as_words, pack_flags
from fastbin.cluster.centred import NearestCentre
from fastbin.cluster.lloyd import Rounds, seed
from fastbin.cluster.modes import commonest, huang, nominal_levels
from fastbin.cluster.points import line_weights
from fastbin.cluster.space import Space
from fastbin.engine.threads import Progress


class KModes(NearestCentre):
    """Huang's k-modes: each centre is a possible row, and the cost counts the columns that differ.

    A nominal column's mode is one level, and an ordinal column's is its median. A missing value is
    left out of its row's cost and its cluster's mode. Numeric columns are refused. `init` is
    "k-means++", "random", or the starting modes.

    Fitting sets `labels_`, `cluster_centers_` (0 and 1), `modes_` (the same as a `BitMatrix`),
    `cost_`, `n_iter_`, `converged_`, `incomplete_` and `centre_indices_`, which holds the row
    nearest each mode.

    >>> X = [[1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]
    >>> model = KModes(2, init=[X[1], X[3]]).fit(X)
    >>> model.cluster_centers_.tolist(), model.cost_
    ([[1, 1, 0, 0], [0, 0, 1, 1]], 1.0)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 100,
        w: Any = None,
        min_answered: float = 0.5,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.w = w
        self.min_answered = min_answered
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KModes":
        self._check(("n_clusters", "n_init", "max_iter"))
        bits, k = pack(X), self.n_clusters
        self._refuse_numbers(bits)
        kept, row_weights = self._rows(bits, k, sample_weight)
        weights, given = line_weights(bits, self.w), self._init(bits)
        space = Space(kept.rows, weights, k, row_weights, self.n_jobs, by_bits=True)
        means = space.means_of(np.zeros(len(kept.rows), np.int64), 1)
        typical = commonest(means, nominal_levels(bits))

        def start(space: Space, random: np.random.RandomState) -> Rounds:
            if given is None:
                modes = yield from seed(space, k, typical, random, self.init == "k-means++")
            else:
                modes = np.where(np.isnan(given), typical, given)
            return (yield from huang(space, modes, self.max_iter))

        # One start moves its rows in order, so the threads take a start each.
        n_init = self.n_init if given is None else 1
        fit = self._best_start(space, start, n_init, k + self.max_iter, len(bits) >= 2000)
        self._keep(bits, kept, fit, weights)
        self.cost_ = fit.cost
        self.cluster_centers_ = self.cluster_centers_.astype(np.int8)
        words = as_words(pack_flags(self.cluster_centers_.view(bool)))
        self.modes_ = replace(self._layout, rows=words, masked=False, ids=None, labels=None)
        return self
