"""Pictures of how good the clusters are, and of what they are."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fastbin import cluster
from fastbin.cluster.answers import find_incomplete
from fastbin.cluster.kinds import pose_distances
from fastbin.cluster.labelings import NOISE, Labeling, read_labels
from fastbin.cluster.profiles import Profile, profile
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem
from fastbin.engine.sweeps import Members, cluster_means
from fastbin.errors import FastbinError
from fastbin.plot import style


def _some_widths(problem: Problem, labeling: Labeling, rows: np.ndarray) -> np.ndarray:
    """The silhouettes of a few rows among all of them. A sample alone would lack their rivals."""
    everyone = np.concatenate([rows, *labeling.members(range(len(labeling.names)))])
    # The sweep takes its columns to be its first rows, so the sample leads, standing for no row.
    members = Members(labeling.codes[everyone], np.arange(len(everyone)) >= len(rows))
    own, other = cluster_means(Plan(problem.select(everyone, rows)), members, None, None)
    sizes = labeling.sizes[labeling.codes[rows]]
    with np.errstate(invalid="ignore", divide="ignore"):
        own *= sizes / (sizes - 1)  # Each row met itself.
        return np.where((sizes == 1) | (own == other), 0, (other - own) / np.maximum(own, other))


def silhouettes(
    X: Any,
    labels: Any,
    metric: Any = None,
    *,
    w: Any = None,
    max_rows: int = 10_000,
    max_clusters: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Each row's silhouette, by cluster. Rows below 0 are nearer to another cluster than their own.

    It shows the `max_clusters` largest clusters. Of more than `max_rows` rows it shows a sample a
    tenth that size, whose widths are still those among all the rows.

    >>> silhouettes([[1, 1, 0], [0, 0, 1], [1, 0, 0]], [0, 1, 0]).get_xlabel()
    'silhouette (Jaccard distance)'
    """
    bits, metric, name = style.rows_and_measure(X, metric, 2)
    labeling = read_labels(labels, len(bits))
    labeling.codes[find_incomplete(bits)] = NOISE
    sizes, rows = labeling.sizes, np.flatnonzero(labeling.codes >= 0)
    shown = style.largest(sizes, max_clusters)
    n_rows = len(rows)
    if n_rows > max_rows and np.count_nonzero(sizes) > 1:
        # Small clusters get enough rows of their own to have a shape.
        quotas = np.maximum(sizes[shown] * max_rows // (10 * sizes[shown].sum()), 30)
        members = zip(labeling.members(shown), quotas)
        rows = np.concatenate([own[style.sample(len(own), quota)] for own, quota in members])
        widths = _some_widths(pose_distances(bits, metric, w, 1, None), labeling, rows)
    else:
        widths = cluster.silhouette_samples(bits, labeling.codes.clip(NOISE), metric, w=w)[rows]
    codes = labeling.codes[rows]
    ax, top, places = style.axes(ax, 6.4, 2.6 + 0.16 * len(shown)), 0.0, []
    for at, code in enumerate(shown):
        own = -np.sort(-widths[(codes == code) & ~np.isnan(widths)])
        own = own[np.linspace(0, len(own) - 1, min(len(own), 300)).astype(int)]
        height = max(sizes[code] / sizes[shown].sum(), 0.035)
        if len(own):
            edges = np.linspace(top, top + height, len(own) + 1)
            ax.stairs(own, edges, orientation="horizontal", fill=True, color=style.colour(at))
        places.append(top + height / 2)
        top += height + 0.015
    names = [style.cluster_name(labeling.names[code], sizes[code]) for code in shown]
    style.ticks(ax.yaxis, places, names, 48)
    weights = (sizes[codes] / np.bincount(codes)[codes])[known := ~np.isnan(widths)]
    subject = "Silhouettes"
    if known.any():
        mean = np.average(widths[known], weights=weights)
        ax.axvline(mean, color="black", linestyle="--", linewidth=1)
        subject += f", mean {mean:.2f}" + " in these clusters" * (
            len(rows) < n_rows and len(shown) < len(sizes)
        )
    ax.axvline(0, color=style.FAINT, linewidth=0.8)
    low, high = widths[known].min(initial=0), widths[known].max(initial=0.1)
    ax.set(xlabel=f"silhouette ({name})", xlim=(low - 0.03, high + 0.03), ylim=(top, -0.015))
    ax.spines["left"].set_visible(False)
    style.title(
        ax, subject, style.of_clusters(len(shown), len(sizes)), style.sampled(len(rows), n_rows)
    )
    return ax


def profiles(
    X: Any, labels: Any = None, *, top: int = 4, max_clusters: int = 8, ax: Axes | None = None
) -> Axes:
    """Each cluster's most telling columns: a bar for the cluster and a mark for the other rows.

    Give the rows and their labels, or a `Profile`.

    >>> len(profiles([[1, 1, 0], [0, 0, 1], [1, 0, 0]], [0, 1, 0], top=2).patches)
    4
    """
    if not isinstance(X, Profile):
        X = profile(X, labels, top=top, largest=max_clusters, medoids=False)
    if not len(X):
        raise FastbinError("no row is in a cluster, so there is no profile to draw")
    shown = [X[at] for at in style.largest([each.size for each in X], max_clusters)]
    n_lines = sum(len(each.traits[:top]) + 1.4 for each in shown)
    ax, line, places, texts = style.axes(ax, 6.4, 1.4 + 0.16 * max(n_lines, 6)), 0.0, [], []
    for at, each in enumerate(shown):
        heading = style.cluster_name(each.label, each.size)
        ax.text(0, line, heading, va="center", fontweight="bold", **style.verbatim(8))
        for trait in each.traits[:top]:
            line += 1
            values = np.array([trait.inside, trait.outside])
            if trait.numeric:  # Means have no scale in common, so the larger one fills the line.
                values -= min(0, 1.1 * np.nanmin(values))
                values /= np.nanmax(values)
            ax.barh(
                line, values[0], 0.72, color=style.colour(at), alpha=0.4 if trait.numeric else 1
            )
            ax.plot(values[1], line, "k|", markersize=8, markeredgewidth=1.6, clip_on=False)
            ax.text(1.02, line, trait.contrast, va="center", fontsize=7, color="#444444")
            places.append(line)
            texts.append(trait.text)
        line += 1.4
    style.ticks(ax.yaxis, places, texts, 36)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(
        xlim=(0, 1), ylim=(line - 0.7, -0.8), xlabel="bar: the cluster; mark: the other clusters"
    )
    if all(trait.numeric for each in shown for trait in each.traits[:top]):
        ax.set_xticks([])
    ax.spines["left"].set_visible(False)
    style.title(ax, "What sets each cluster apart", style.of_clusters(len(shown), X.n_clusters))
    return ax
