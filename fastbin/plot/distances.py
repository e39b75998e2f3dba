"""Pictures for choosing a threshold."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fastbin.cluster.answers import find_incomplete
from fastbin.distribution import histogram
from fastbin.errors import FastbinError
from fastbin.plot import style
from fastbin.search import knn


def distance_histogram(
    X: Any,
    metric: Any = None,
    *,
    bins: Any = 50,
    threshold: float | None = None,
    w: Any = None,
    max_pairs: int = 5_000_000,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How the distances of all pairs are spread. A dip between two humps is a good threshold.

    The scale is logarithmic if the rarest distances would otherwise be invisible.

    >>> distance_histogram([[1, 1, 0], [0, 0, 1], [1, 0, 0]]).get_xlabel()
    'Jaccard distance'
    """
    bits, metric, name = style.rows_and_measure(X, metric, 2)
    n_pairs = len(bits) * (len(bits) - 1) // 2
    sample = max_pairs if n_pairs > max_pairs else None
    counts, edges = histogram(bits, metric=metric, bins=bins, sample=sample, w=w)
    ax = style.axes(ax)
    ax.bar(edges[:-1], counts, np.diff(edges), align="edge", color=style.INK)
    if counts.any() and (counts.max() > 1000 * counts[counts > 0].min() if log is None else log):
        ax.set_yscale("log")
    else:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    if threshold is not None:
        ax.axvline(threshold, color=style.ACCENT, linestyle="--", label=f"threshold {threshold:g}")
        ax.legend(frameon=False)
    ax.set(xlabel=name, ylabel="pairs")
    drawn = f"a sample of {max_pairs:,} of {n_pairs:,} pairs" if sample else ""
    style.title(ax, "Distances between rows", drawn)
    return ax


def k_distance(
    X: Any,
    k: int = 5,
    metric: Any = None,
    *,
    eps: float | None = None,
    w: Any = None,
    max_rows: int = 2000,
    ax: Axes | None = None,
) -> Axes:
    """Each row's distance to its k-th nearest row, counting itself, in ascending order.

    With `k` as DBSCAN's `min_samples`, the rows at or below `eps` are its core points, and the
    curve's knee is a good `eps`. Sampled rows are still searched for among all the rows.

    >>> k_distance([[1, 1, 0], [0, 0, 1], [1, 0, 0]], 2).lines[0].get_ydata().tolist()
    [0.5, 0.5, 1.0]
    """
    bits, metric, name = style.rows_and_measure(X, metric, 2)
    if len(incomplete := find_incomplete(bits)):  # As in DBSCAN, they are nobody's neighbours.
        bits = bits[np.delete(np.arange(len(bits)), incomplete)]
    if k > len(bits):
        raise FastbinError(f"k counts the row itself, and is at most the {len(bits)} rows, not {k}")
    rows = style.sample(len(bits), max_rows)
    found = knn(bits[rows], bits, k, metric, w=w)
    distances = np.sort(found.distances[found.indices[:, -1] >= 0, -1])
    ax = style.axes(ax)
    shares = np.arange(1, len(distances) + 1) / len(rows)
    ax.plot(shares, distances, color=style.INK, marker="o" if len(rows) <= 50 else None)
    if eps is not None:
        within = f"eps {eps:g}: {np.count_nonzero(distances <= eps) / len(rows):.0%} of rows"
        ax.axhline(eps, color=style.ACCENT, linestyle="--", label=within)
        ax.legend(frameon=False, loc="upper left")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="rows, in order of that distance", ylabel=name, xlim=(0, 1.02))
    ax.update_datalim([(0, 0)])
    ax.autoscale(axis="y")
    ax.grid(color="#e8e8e8")
    subject = f"Distance that takes in {k} rows, the row itself included"
    style.title(ax, subject, style.sampled(len(rows), len(bits)))
    return ax
