"""The base of the estimators that are built on distances."""

from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator, ClusterMixin

from fastbin import measures
from fastbin.bits.align import align
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.numbers import all_numeric
from fastbin.cluster.answers import Kept, keep_answered
from fastbin.cluster.kinds import Kinds, pose_distances
from fastbin.engine.graph import Graph
from fastbin.engine.problem import Problem, operand, pose, variables


class Spaced(ClusterMixin, BaseEstimator):
    """Base class. A subclass has the parameters that are read here."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _pose(self, X: Any) -> Problem:
        problem = pose_distances(X, self.metric, self.w, self.min_shared, self.n_jobs)
        self.n_features_in_ = problem.x.shape[1]
        return problem

    def _graph(self, kinds: Kinds, limit: float) -> Graph:
        return Graph(kinds.problem, limit, self.n_jobs, self.progress, distinct=True)

    def _against(self, X: Any, fitted: Problem) -> tuple[Kept, Problem]:
        """New rows against `fitted.y`, with the weights and numeric ranges of the fit."""
        y, w = fitted.y, self.w
        embed = None if self.metric is None else measures.measure(self.metric).embed
        x = embed(X) if embed else operand(X, fitted.measure)
        if x.groups is None and y.numbers is not None and not y.n_bits:
            x = _as_fitted(all_numeric(x, fitted.measure.name), y)
        if w is not None and not hasattr(w, "keys") and (names := variables(y)) is not None:
            w = dict(zip(names, w)) if len(set(names)) == len(names) else w
        kept = keep_answered(x, self.min_answered, fit=False)
        return kept, pose(kept.rows, y, fitted.measure, w, fitted.min_shared)


def _as_fitted(x: BitMatrix, y: BitMatrix) -> BitMatrix:
    return replace(align(x, replace(y, groups=None)), groups=y.groups)
