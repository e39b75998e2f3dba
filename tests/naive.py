"""One slow, readable oracle. Rows are arrays of 0, 1 and NaN; counts are exact fractions."""

import math
from fractions import Fraction

import numpy as np

from fastbin.bits.groups import Group
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import pack


def root(value):
    return math.sqrt(value)


def margins(a, b, c, d):
    return (a + b) * (a + c) * (b + d) * (c + d)


def ratio(top, bottom):
    if bottom == 0 and top != 0:
        return math.copysign(math.inf, top)
    return top / bottom


def stiles(a, b, c, d):
    p = a + b + c + d
    chi_squared = p * (abs(a * d - b * c) - p / 2) ** 2 / margins(a, b, c, d)
    return math.log(chi_squared) if chi_squared else -math.inf


# As published, with no care for speed or rounding. 0/0 raises ZeroDivisionError.
SIMILARITIES = {
    "jaccard": lambda a, b, c, d: a / (a + b + c),
    "gower": lambda a, b, c, d: a / (a + b + c),
    "hamming": lambda a, b, c, d: (a + d) / (a + b + c + d),
    "dice": lambda a, b, c, d: 2 * a / (2 * a + b + c),
    "tversky": lambda a, b, c, d, alpha=1, beta=1: a / (a + alpha * b + beta * c),
    "cosine": lambda a, b, c, d: a / root((a + b) * (a + c)),
    "simpson": lambda a, b, c, d: a / min(a + b, a + c),
    "braunblanquet": lambda a, b, c, d: a / max(a + b, a + c),
    "kulczynski1": lambda a, b, c, d: ratio(a, b + c),
    "kulczynski2": lambda a, b, c, d: (a / (a + b) + a / (a + c)) / 2,
    "mcconnaughey": lambda a, b, c, d: (a * a - b * c) / ((a + b) * (a + c)),
    "mountford": lambda a, b, c, d: ratio(2 * a, a * b + a * c + 2 * b * c),
    "fager": lambda a, b, c, d: a / root((a + b) * (a + c)) - root(a + c) / 2,
    "russellrao": lambda a, b, c, d: a / (a + b + c + d),
    "rogerstanimoto": lambda a, b, c, d: (a + d) / (a + d + 2 * b + 2 * c),
    "hamann": lambda a, b, c, d: (a + d - b - c) / (a + b + c + d),
    "faith": lambda a, b, c, d: (a + d / 2) / (a + b + c + d),
    "sokalsneath1": lambda a, b, c, d: 2 * (a + d) / (2 * (a + d) + b + c),
    "sokalsneath2": lambda a, b, c, d: a / (a + 2 * b + 2 * c),
    "sokalsneath3": lambda a, b, c, d: ratio(a + d, b + c),
    "sokalsneath4": lambda a, b, c, d: (a / (a + b) + a / (a + c) + d / (b + d) + d / (c + d)) / 4,
    "sokalsneath5": lambda a, b, c, d: a * d / root(margins(a, b, c, d)),
    "rogotgoldberg": lambda a, b, c, d: a / (2 * a + b + c) + d / (2 * d + b + c),
    "baroniurbanibuser": lambda a, b, c, d: (root(a * d) + a) / (root(a * d) + a + b + c),
    "phi": lambda a, b, c, d: (a * d - b * c) / root(margins(a, b, c, d)),
    "yule": lambda a, b, c, d: (a * d - b * c) / (a * d + b * c),
    "yule2": lambda a, b, c, d: (root(a * d) - root(b * c)) / (root(a * d) + root(b * c)),
    "michael": lambda a, b, c, d: 4 * (a * d - b * c) / ((a + d) ** 2 + (b + c) ** 2),
    "mozley": lambda a, b, c, d: a * (a + b + c + d) / ((a + b) * (a + c)),
    "stiles": stiles,
}


def contingency(X, Y, w=None):
    X, Y = np.asarray(X, float), np.asarray(Y, float)
    w = np.ones(X.shape[1]) if w is None else np.asarray(w, float)
    return np.array([((u == X) * w) @ (v == Y).T for u, v in ((1, 1), (1, 0), (0, 1), (0, 0))])


def score(name, a, b, c, d, undefined=None, **parameters):
    try:
        return SIMILARITIES[name](*map(Fraction, (a, b, c, d)), **parameters)
    except ZeroDivisionError:
        return int(b + c == 0 or name == "yule") if undefined is None else undefined


def matrix(X, Y, name="jaccard", form="distance", w=None, min_shared=1, **parameters):
    cells = contingency(X, Y, w).reshape(4, -1).T
    tables, which = np.unique(cells, axis=0, return_inverse=True)
    scores = [score(name, *table, **parameters) for table in tables.tolist()]
    values = np.array([float(1 - s if form == "distance" else s) for s in scores])
    shared = contingency(X, Y, None if w is None else np.sign(w)).sum(axis=0)
    return np.where(shared < min_shared, np.nan, values[which].reshape(shared.shape))


def gower(X, Y, kinds, spans, w, min_shared=1):
    """Columns hold bits, level numbers, ranks or measurements, as their kinds say."""
    total, weight, shared = np.zeros((3, len(X), len(Y)))
    for column, (kind, span, one) in enumerate(zip(kinds, spans, w)):
        x, y = X[:, column, None], Y[:, column]
        known = ~np.isnan(x + y) & (one > 0)
        counts = known & ~((kind == "asymmetric") & (x == 0) & (y == 0))
        gap = abs(x - y) / span if kind in ("ordinal", "numeric") else x != y
        total, weight, shared = (
            total + one * np.where(counts, gap, 0),
            weight + one * counts,
            shared + known,
        )
    return np.where(shared < min_shared, np.nan, total / np.where(weight > 0, weight, 1))


def encode(X, kinds, spans):
    """The `BitMatrix` for `gower`'s columns. A nominal or ordinal one has the values 0 to span."""
    bits, numbers, groups = [], [], []
    for column, (kind, span) in enumerate(zip(kinds, spans)):
        x = X[:, column]
        if kind == "numeric":
            groups.append(Group(column, kind, len(numbers), len(numbers) + 1, span=span))
            numbers.append(x)
            continue
        flags = (
            [x == v for v in range(span + 1)] if kind == "nominal" else [x > v for v in range(span)]
        )
        groups.append(Group(column, kind, len(bits), len(bits) + len(flags), span=span))
        bits += [np.where(np.isnan(x), np.nan, flag) for flag in flags]
    packed = pack(np.reshape(bits, (len(bits), len(X))).T)
    fields = {"groups": tuple(groups), "numbers": np.transpose(numbers) if numbers else None}
    return BitMatrix(packed.rows, packed.n_bits, packed.masked, **fields)


def nearest(keys, k, limit=np.inf):
    """Each row's k lowest keys up to a limit: ties to the lower index, and -1 for none."""
    keys = np.where(keys <= limit, keys, np.nan)
    order = keys.argsort(axis=1, kind="stable")[:, :k]
    return np.where(np.isnan(np.take_along_axis(keys, order, 1)), -1, order)


def rows(*texts):
    """Rows from text such as "10?1"."""
    return np.array([[{"0": 0, "1": 1, "?": np.nan}[c] for c in text] for text in texts])


def sample(random, n_rows, n_columns, density=0.3, missing=0.0):
    """Noisy copies of a few rows, with duplicates, an empty row and a full one among them."""
    chance = np.clip(density * random.exponential(size=n_columns), 0, 1)
    seeds = random.random((max(2, n_rows // 20), n_columns)) < chance
    X = seeds[random.integers(len(seeds), size=n_rows)]
    noise = random.random(X.shape, np.float32) < random.choice([0, 0.1, 0.4], (n_rows, 1))
    X = np.where(noise, random.random(X.shape, np.float32) < chance, X).astype(float)
    X[random.integers(n_rows)], X[random.integers(n_rows)] = 0, 1
    if missing:
        X[random.random(X.shape) < missing] = np.nan
    return X
