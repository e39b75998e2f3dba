"""What the estimators with centres share: their input, their starts and their results."""

from collections.abc import Callable, Iterator
from copy import copy
from itertools import count
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastbin.bits.matrix import BitMatrix
from fastbin.cluster.answers import Kept, keep_answered
from fastbin.cluster.kinds import check_count
from fastbin.cluster.lloyd import Fit, Rounds
from fastbin.cluster.points import in_layout, row_weights
from fastbin.cluster.space import Space
from fastbin.engine.threads import check_cancelled, reporting, run
from fastbin.errors import FastbinError
from fastbin.host import thread_count

Start = Callable[[Space, np.random.RandomState], Rounds]
_TICKS = 50  # Of the progress bar, per start.


class Centred(ClusterMixin, BaseEstimator):
    """Base class. A subclass sets the parameters that are read here, and calls `_keep`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _check(self, counts: tuple[str, ...], amounts: tuple[str, ...] = ()) -> None:
        for name in counts:
            check_count(name, getattr(self, name))
        for name in amounts:
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
                raise FastbinError(f"{name} is a number from 0, not {value!r}")

    def _refuse_numbers(self, bits: BitMatrix) -> None:
        if bits.numbers is not None:
            name = 0 if bits.columns is None else bits.columns[bits.n_bits]
            raise FastbinError(
                f"{type(self).__name__} cannot use the numeric column {name!r}; declare it "
                "nominal or ordinal, cut it with a discretiser, ignore it, or use KMeans"
            )

    def _rows(self, bits: BitMatrix, k: int, sample_weight: Any) -> tuple[Kept, np.ndarray | None]:
        """The rows to fit, and their weights."""
        if not bits.shape[1]:
            raise FastbinError("the rows have no columns to cluster on")
        kept = keep_answered(bits, self.min_answered)
        if k > len(kept.rows):
            raise FastbinError(
                f"{k:,} clusters were asked for, but the rows to cluster number only "
                f"{len(kept.rows):,}; ask for fewer"
            )
        weights = row_weights(sample_weight, len(bits))
        return kept, None if weights is None else np.delete(weights, kept.incomplete)

    def _given(self, name: str, k: int, layout: BitMatrix) -> np.ndarray:
        """The starting centres in the parameter `name`, a centre per column."""
        given = getattr(self, name)
        if isinstance(given, BitMatrix):
            given = in_layout(given, layout).to_numpy()
        elif hasattr(given, "columns") and set(given.columns) == set(layout.columns or ()):
            given = given[list(layout.columns or ())]
        centres = np.array(given.toarray() if hasattr(given, "toarray") else given, np.float64)
        if centres.shape != (k, layout.shape[1]):
            raise FastbinError(f"{name} needs the shape {k, layout.shape[1]}, not {centres.shape}")
        if np.isinf(centres).any():
            raise FastbinError(f"{name} holds an infinite value")
        return np.ascontiguousarray(centres.T)

    def _best_start(
        self, space: Space, start: Start, n_init: int, n_steps: int, side_by_side: bool = False
    ) -> Fit:
        """Run the starts, each of up to `n_steps`. The first of the cheapest wins."""
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=n_init).tolist()
        best: list[Fit] = []

        def steps(space: Space, seed: int) -> Iterator[Fit | None]:
            """`_TICKS` times None, and the fit. Nobody knows when it will converge."""
            rounds, ticked = start(space, np.random.RandomState(seed)), 0
            for step in count(1):
                check_cancelled()
                try:
                    next(rounds)
                except StopIteration as end:
                    yield from [*[None] * (_TICKS - ticked), end.value]
                    return
                due = int(_TICKS * min(1, max(step / n_steps, step / (step + 40))))
                yield from [None] * (due - ticked)
                ticked = due

        threads = thread_count(self.n_jobs)
        if side_by_side and n_init > 1 and threads > 1:
            alone = copy(space)
            alone.n_jobs = max(1, threads // n_init)
            fits = run(
                lambda seed: list(steps(alone, seed))[-1],
                seeds,
                n_jobs=threads,
                progress=self.progress,
            )
        else:
            every_step = (fit for seed in seeds for fit in steps(space, seed))
            fits = reporting(every_step, n_init * (_TICKS + 1), self.progress)
        for fit in fits:
            if fit is not None and (not best or fit.cost < best[0].cost):
                best = [fit]
        return best[0]

    def _keep(self, bits: BitMatrix, kept: Kept, fit: Fit, weights: np.ndarray) -> None:
        self._layout, self._weights = bits[np.arange(0)], weights
        self.n_features_in_ = bits.shape[1]
        self.labels_, self.incomplete_ = kept.spread(fit.labels), kept.incomplete
        self.n_iter_, self.converged_ = fit.n_rounds, fit.converged

    def _new_rows(self, X: Any) -> BitMatrix:
        check_is_fitted(self)
        return in_layout(X, self._layout)


class NearestCentre(Centred):
    """Base class of the estimators that put each row with its nearest centre."""

    def _init(self, bits: BitMatrix) -> np.ndarray | None:
        if not isinstance(self.init, str):
            return self._given("init", self.n_clusters, bits)
        if self.init not in ("k-means++", "random"):
            raise FastbinError(f'init is "k-means++", "random" or the centres, not {self.init!r}')
        return None

    def _keep(self, bits: BitMatrix, kept: Kept, fit: Fit, weights: np.ndarray) -> None:
        super()._keep(bits, kept, fit, weights)
        self.cluster_centers_, self.inertia_ = np.ascontiguousarray(fit.centres.T), fit.cost
        least = np.full(self.n_clusters, np.inf)
        np.minimum.at(least, fit.labels, fit.row_costs)
        central = np.flatnonzero(fit.row_costs == least[fit.labels])
        clusters, first = np.unique(fit.labels[central], return_index=True)
        self.centre_indices_ = np.full(self.n_clusters, -1)
        self.centre_indices_[clusters] = kept.positions[central[first]]

    def _space(self, bits: BitMatrix) -> tuple[Space, Any]:
        space = Space(bits, self._weights, len(self.cluster_centers_), n_jobs=self.n_jobs)
        return space, space.squared_distances(self.cluster_centers_.T.astype(np.float64))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest centre, the first of any that tie, or -1 if it is incomplete."""
        kept = keep_answered(self._new_rows(X), self.min_answered, fit=False)
        space, costs = self._space(kept.rows)
        return kept.spread(space.nearest(costs)[0])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of these rows, so that higher is better."""
        bits = self._new_rows(X)
        kept = keep_answered(bits, self.min_answered, fit=False)
        space, costs = self._space(kept.rows)
        least, weights = space.nearest(costs)[1], row_weights(sample_weight, len(bits))
        return -float((kept.spread(least, 0) * (1 if weights is None else weights)).sum())
