"""The check that every search equals the matrix."""

from unittest import mock

import naive
import numpy as np
from numpy.testing import assert_array_equal

import fastbin as fb
from fastbin.engine import (
    ranking,
)

WAVY = fb.measure(lambda a, b, c, d: (a % 3) / (1 + b) - c / 7)


def both_ways(search):
    """The result by ranking every strip, and by pruning."""
    for ranked in (True, False):
        with mock.patch.object(ranking, "suits", return_value=ranked):
            found = search()
        yield found


def check_search(X, Y, metric=None, k=5, n_jobs=2, **options):
    """Every kind of search, against sorting and filtering the matrices."""
    chosen = fb.measure(metric or "jaccard")
    same = Y is None
    options["metric"] = metric
    shape = (len(X), len(X if same else Y))
    lacking = np.full(shape, np.nan)
    distances = fb.cdist(X, Y, **options) if chosen.has_distance else lacking
    similarities = fb.similarity(X, Y, **options) if chosen.has_similarity else lacking
    if same:
        np.fill_diagonal(distances, np.nan)
        np.fill_diagonal(similarities, np.nan)
    options["n_jobs"] = n_jobs

    def check_nearest(expected, **threshold):
        for found in both_ways(lambda: fb.knn(X, Y, k, **options, **threshold)):
            assert_array_equal(found.indices, expected)
            for ours, every in ((found.distances, distances), (found.similarities, similarities)):
                theirs = np.take_along_axis(every, expected, 1)
                assert_array_equal(ours, np.where(expected < 0, np.nan, theirs))

    check_nearest(naive.nearest(distances if chosen.has_distance else -similarities, k))
    for name, sign, values in (
        ("max_distance", 1, distances),
        ("min_similarity", -1, similarities),
    ):
        keys = sign * values
        for share in (0.002, 0.05) if np.isfinite(keys).any() else ():
            limit = np.quantile(keys[np.isfinite(keys)], share, method="lower")  # Pairs sit on it.
            threshold, hits = {name: sign * limit}, keys <= limit
            assert_array_equal(fb.count_within(X, Y, **options, **threshold), hits.sum(axis=1))
            i, j = np.nonzero(np.triu(hits) if same and chosen.symmetric else hits)
            pairs = fb.within(X, Y, **options, **threshold)
            assert_array_equal([pairs.i, pairs.j], [i, j])
            assert_array_equal(
                [pairs.distances, pairs.similarities], [distances[i, j], similarities[i, j]]
            )
            check_nearest(naive.nearest(keys, k, limit), **threshold)
