"""Inputs of every kind for the methods that are built on distances."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

import fastbin as fb


def answers(n, p, seed=0, missing=0.0, k=5):
    random = np.random.default_rng(seed)
    odds = random.beta(0.4, 0.5, (k, p))
    values = (random.random((n, p)) < odds[random.integers(k, size=n)]).astype(float)
    values[random.integers(n, size=n // 8)] = values[random.integers(n, size=n // 8)]
    gaps = random.random((n, p)) < missing
    gaps[:, : p // 2] = False
    return np.where(gaps, np.nan, values)


def table(n):
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "smokes": random.integers(2, size=n),
            "sex": random.choice(["f", "m"], n),
            "town": random.choice(["a", "b", "c", None], n),
            "age": random.integers(20, 30, n) + 0.5,
        }
    )


@cache
def scene(name, n=300):
    """An input, its options, and a distance at which it has some clusters."""
    random = np.random.default_rng(2)
    baskets = [
        (random.integers(8) * 90_000 + random.integers(8, size=4)).tolist() for _ in range(n)
    ]
    X, options = {
        "plain": lambda: (answers(n, 20), {}),
        "narrow": lambda: (answers(n, 7), {"metric": "hamming"}),
        "wide": lambda: (answers(n, 150), {"metric": "dice"}),
        "missing": lambda: (answers(n, 14, missing=0.2), {}),
        "weights": lambda: (answers(n, 12), {"w": np.arange(12) / 2}),
        "copies apart": lambda: (answers(n, 8), {"metric": "russellrao"}),
        "baskets": lambda: (fb.BitMatrix.from_sets(baskets), {}),
        "table": lambda: (fb.Encoder().fit_transform(table(n)), {}),
        "numbers": lambda: (
            answers(n, 3) * 4 + random.normal(size=(n, 3)),
            {"metric": "euclidean"},
        ),
    }[name]()
    return X, options, np.quantile(fb.pdist(X, **options), 0.03, method="lower")


every_scene = pytest.mark.parametrize(
    "name",
    [
        "plain",
        "narrow",
        "wide",
        "missing",
        "weights",
        "copies apart",
        "baskets",
        "table",
        "numbers",
    ],
)


def square(X, **options):
    return squareform(fb.pdist(X, **options))


def by_first_row(labels):
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[codes].tolist()
