"""The dendrogram."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fastbin.errors import FastbinError
from fastbin.plot import style


def dendrogram(
    tree: Any,
    ids: Any = None,
    *,
    threshold: float | None = None,
    max_leaves: int = 40,
    ax: Axes | None = None,
) -> Axes:
    """A SciPy linkage matrix, or a fitted `AGNES`, with the clusters below `threshold` coloured.

    A larger tree shows its last merges, and a branch that is cut short gives its size.

    >>> ax = dendrogram([[0, 2, 0.3, 2], [1, 3, 0.7, 3]], ["Tom", "Jerry", "Mary"])
    >>> [name.get_text() for name in ax.get_yticklabels()]
    ['Jerry', 'Tom', 'Mary']
    """
    if hasattr(tree, "labels_"):
        rows = np.delete(np.arange(len(tree.labels_)), tree.incomplete_)
        ids = rows if ids is None else np.asarray(ids, object)[rows]
        threshold = tree.distance_threshold if threshold is None else threshold
        n_clusters, tree = tree.labels_.max() + 1, tree.linkage_matrix_
        if tree is None:
            raise FastbinError("this AGNES kept no whole tree; fit it with compute_full_tree=True")
        if threshold is None and 1 < n_clusters <= len(tree):
            threshold = tree[len(tree) - n_clusters :, 2][:2].mean()
    merges = np.asarray(tree, np.float64)
    if merges.ndim != 2 or merges.shape[1] != 4 or not len(merges) or max_leaves < 2:
        raise FastbinError("a dendrogram needs two leaves or more of a whole tree, as from linkage")
    n = len(merges) + 1
    if ids is not None and len(ids) != n:
        raise FastbinError(f"the tree has {n} leaves, but there are {len(ids)} ids")
    first_shown = max(n, 2 * n - max_leaves)
    leaves, shades, waiting, used = [], {}, [(2 * n - 2, None)], 0
    while waiting:
        node, shade = waiting.pop()
        below = node >= n and threshold is not None and merges[node - n, 2] <= threshold
        if shade is None and below:
            shade, used = style.colour(used), used + 1
        shades[node] = shade or ("#555555" if threshold is not None else style.INK)
        if node < first_shown:
            leaves.append(node)
        else:
            waiting += [(int(child), shade) for child in merges[node - n, 1::-1]]
    ax = style.axes(ax, 6.4, 1.6 + 0.14 * max(len(leaves), 8))
    ends: dict[int, Any] = {
        node: (0 if node < n else merges[node - n, 2], at) for at, node in enumerate(leaves)
    }
    for node, (height, at) in ends.items():
        if node >= n:
            half = 0.05 + 0.45 * np.log(merges[node - n, 3]) / np.log(n)
            ax.fill([0, 0, height], [at - half, at + half, at], color=shades[node], linewidth=0.6)
    links = []
    for node in range(first_shown, 2 * n - 1):
        left, right, height, _ = merges[node - n]
        top, bottom = ends[int(left)], ends[int(right)]
        links.append([top, (height, top[1]), (height, bottom[1]), bottom])
        ends[node] = height, (top[1] + bottom[1]) / 2
    colours = [shades[node] for node in range(first_shown, 2 * n - 1)]
    ax.add_collection(LineCollection(links, colors=colours, linewidths=1.2))
    if threshold is not None:
        ax.axvline(threshold, color=style.FAINT, linestyle="--", linewidth=1)
    names = range(n) if ids is None else np.asarray(ids, object)
    texts = [names[at] if at < n else f"({merges[at - n, 3]:,.0f} rows)" for at in leaves]
    style.ticks(ax.yaxis, range(len(leaves)), texts)
    reach = float(merges[np.isfinite(merges[:, 2]), 2].max(initial=threshold or 0)) or 1.0
    ax.set(xlim=(-0.01 * reach, 1.04 * reach), ylim=(len(leaves) - 0.4, -0.6), xlabel="distance")
    ax.spines["left"].set_visible(False)
    cut_short = f"the last {len(leaves) - 1} merges of {n:,} rows" * (len(leaves) < n)
    style.title(ax, "Dendrogram", cut_short)
    return ax
