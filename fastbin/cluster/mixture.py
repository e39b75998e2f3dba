"""The mixture of independent yes/no and categorical columns, or latent class model."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import pack
from fastbin.cluster import lookup
from fastbin.cluster.answers import keep_answered
from fastbin.cluster.centred import Centred
from fastbin.cluster.lloyd import Fit, Rounds, lloyd, seed
from fastbin.cluster.lookup import Costs
from fastbin.cluster.points import check_weights, collapse, line_weights, row_weights
from fastbin.cluster.space import Space
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError
from fastbin.host import require_memory

_LEAST = 1e-15  # No answer is impossible, as in StepMix: one surprise cannot rule a row out.
_SEEDING_ROUNDS = 5


def _surprise(probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.clip(probabilities, _LEAST, 1 - _LEAST))


def _costs(space: Space, means: np.ndarray, shares: np.ndarray) -> Costs:
    """Minus the log of the joint probability of a row and each component."""
    if_1, if_0 = _surprise(means), _surprise(1 - np.clip(means, _LEAST, 1 - _LEAST))
    for group in space.bits.groups or ():
        bits = slice(group.start, group.stop)
        if group.kind == "nominal":
            if_0[bits] = 0
        elif group.kind == "ordinal":  # Each further bit trades one rank's cost for the next's.
            ranks = _surprise(-np.diff(means[bits], axis=0, prepend=1, append=0))
            if_0[bits], if_1[bits] = 0, np.diff(ranks, axis=0)
            if_0[group.start], if_1[group.start] = ranks[:2]
    costs = space.costs(if_0, if_1, -np.log(_LEAST) * len(means))
    costs.base[: len(shares)] -= np.log(np.maximum(shares, 1e-300))
    return costs


def _expect(space: Space, costs: Costs) -> tuple[float, np.ndarray]:
    """The log-likelihood and the expected counts, added block by block in order."""

    def share_out(block: lookup.Block, _: slice) -> tuple[float, np.ndarray]:
        counts = space.no_counts(len(costs.base))
        return lookup.expect(block, costs, counts), counts

    results = space.map(share_out)
    likelihood, counts = next(results)
    for more, more_counts in results:
        likelihood += more
        counts += more_counts
    return likelihood, counts


def _posteriors(space: Space, costs: Costs, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's probabilities for the first `k` components, and its log-likelihood."""
    n_rows = len(space.bits)
    require_memory(8 * n_rows * k, "the table of probabilities", "pass fewer rows at a time")
    shares, likelihoods = np.empty((n_rows, k)), np.empty(n_rows)
    list(
        space.map(
            lambda rows, part: lookup.posteriors(rows, costs, shares[part], likelihoods[part])
        )
    )
    return shares, likelihoods


class BernoulliMixture(Centred):
    """Components in which the columns are independent, fitted by EM to maximum likelihood.

    A nominal or ordinal column is one categorical variable. A missing value is left out of the
    likelihood. Numeric columns are refused. Each start begins from a few rounds of k-means, unless
    `means_init` is given, and ends once the mean log-likelihood gains less than `tol` in a round.

    Fitting sets `labels_`, `weights_`, `means_` (each bit's probability in each component),
    `lower_bound_` (the mean log-likelihood), `n_iter_`, `converged_` and `incomplete_`.

    >>> X = [[1, 1, 0], [1, None, 0], [1, 1, 0], [0, 0, 1]]
    >>> model = BernoulliMixture(2, random_state=0).fit(X)
    >>> sorted(model.weights_.round(2).tolist())
    [0.25, 0.75]
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_init: int = 5,
        max_iter: int = 1000,
        tol: float = 1e-6,
        means_init: Any = None,
        weights_init: Any = None,
        min_answered: float = 0.5,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.n_components = n_components
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.means_init = means_init
        self.weights_init = weights_init
        self.min_answered = min_answered
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "BernoulliMixture":
        self._check(("n_components", "n_init", "max_iter"), ("tol",))
        bits, k = pack(X), self.n_components
        self._refuse_numbers(bits)
        if len({group.weight for group in bits.groups or ()}) > 1:
            raise FastbinError("a likelihood has no column weights; drop them, or use KModes")
        kept, weights = self._rows(bits, k, sample_weight)
        rows, weights, inverse = collapse(kept.rows, weights)
        space = Space(rows, line_weights(bits), k, weights, self.n_jobs)
        shares = np.ones(k)
        if self.weights_init is not None:
            shares = check_weights(self.weights_init, k, "weights_init", "component")
        given = None if self.means_init is None else self._given("means_init", k, bits)
        if given is not None and not ((given >= 0) & (given <= 1)).all():
            raise FastbinError("means_init holds probabilities, from 0 to 1")
        typical = space.means_of(np.zeros(len(rows), np.int64), 1) if given is None else given

        def start(space: Space, random: np.random.RandomState) -> Rounds:
            means = given
            if means is None:
                seeds = yield from seed(space, k, typical, random)
                rough = yield from lloyd(space, seeds, _SEEDING_ROUNDS, 0)
                means = 0.8 * rough.centres + 0.2 * typical  # EM never leaves a 0 or a 1.
            return (yield from self._climb(space, means, shares / shares.sum()))

        n_steps = k + _SEEDING_ROUNDS + self.max_iter
        fit = self._best_start(space, start, self.n_init if given is None else 1, n_steps)
        self._keep(bits, kept, fit.for_rows(inverse), space.weights)
        self.means_, self.weights_ = np.ascontiguousarray(fit.centres.T), np.asarray(fit.shares)
        self.lower_bound_ = -fit.cost
        if not fit.converged and self.tol:
            message = f"EM was still climbing after {fit.n_rounds} rounds; raise max_iter or tol"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _climb(self, space: Space, means: np.ndarray, shares: np.ndarray) -> Rounds:
        k, n_rows, before = len(shares), space.row_weights.sum(), -np.inf
        n_rounds, converged = 0, False
        while n_rounds < self.max_iter and not converged:
            likelihood, counts = _expect(space, _costs(space, means, shares))
            means, shares = np.clip(space.means(counts, k), 0, 1), counts[-1, :k] / n_rows
            converged = bool(abs(likelihood - before) < self.tol * n_rows)
            n_rounds, before = n_rounds + 1, likelihood
            yield
        costs = _costs(space, means, shares)
        cost = -(_posteriors(space, costs, 0)[1] * space.row_weights).sum() / n_rows
        return Fit(float(cost), means, *space.nearest(costs), n_rounds, converged, shares)

    def _space(self, bits: BitMatrix) -> tuple[Space, Costs]:
        space = Space(bits, self._weights, len(self.means_), n_jobs=self.n_jobs)
        return space, _costs(space, np.ascontiguousarray(self.means_.T), self.weights_)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest component, or -1 if it is incomplete."""
        kept = keep_answered(self._new_rows(X), self.min_answered, fit=False)
        space, costs = self._space(kept.rows)
        return kept.spread(space.nearest(costs)[0])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each component. A row with no answers gets `weights_`."""
        return _posteriors(*self._space(self._new_rows(X)), len(self.means_))[0]

    def score_samples(self, X: Any) -> np.ndarray:
        """The log-likelihood of each row's answers."""
        return _posteriors(*self._space(self._new_rows(X)), 0)[1]

    def _likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """The total log-likelihood, and the number of rows."""
        each = self.score_samples(X)
        weights = row_weights(sample_weight, len(each))
        weights = np.ones(len(each)) if weights is None else weights
        return float((each * weights).sum()), float(weights.sum())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood."""
        likelihood, n_rows = self._likelihood(X, sample_weight)
        return likelihood / n_rows

    @property
    def n_parameters_(self) -> int:
        """The free parameters. A nominal column has one fewer than it has levels."""
        k, n_bits = self.means_.shape
        n_nominal = sum(group.kind == "nominal" for group in self._layout.groups or ())
        return k - 1 + k * (n_bits - n_nominal)

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion. Choose the `n_components` that has the lowest."""
        likelihood, n_rows = self._likelihood(X, sample_weight)
        return -2 * likelihood + self.n_parameters_ * float(np.log(n_rows))

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * self._likelihood(X, sample_weight)[0] + 2 * self.n_parameters_
