"""Heat maps with the rows in the order of their clusters."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.numbers import pack_or_keep
from fastbin.cluster.labelings import Labeling, read_labels
from fastbin.cluster.traits import sums_by_cluster
from fastbin.errors import FastbinError
from fastbin.pairwise import cdist
from fastbin.plot import style

_NAMED = 40  # Rows up to which each has its id beside it.
_CLUSTERS = 16


def _choose(labeling: Labeling, size: int, each_shown: bool) -> tuple[np.ndarray, str]:
    """About `size` rows in the order of their clusters, and what that leaves out.

    Too many rows give way to a sample of the largest clusters, in which each has room for a name.
    """
    sizes, outside = labeling.sizes, np.flatnonzero(labeling.codes < 0)
    if each_shown or (len(labeling.codes) <= size and len(sizes) <= _CLUSTERS):
        order = (
            np.arange(len(sizes)) if len(sizes) <= _CLUSTERS else np.argsort(-sizes, kind="stable")
        )
        return np.concatenate([*labeling.members(order), outside]), ""
    shown = style.largest(sizes, _CLUSTERS)
    parts = [*labeling.members(shown), outside]
    shares = np.append(
        sizes[shown], min(len(outside), max(sizes[shown].sum() // 4, size - sizes[shown].sum()))
    )
    size = min(size, shares.sum())
    shares = np.maximum(shares / shares.sum(), np.append(np.full(len(shown), 0.04), 0))
    quotas = np.maximum(size * shares // shares.sum(), 1).astype(int)
    rows = np.concatenate([part[style.sample(len(part), n)] for part, n in zip(parts, quotas)])
    return rows, style.of_clusters(len(shown), len(sizes))


def _mark_clusters(ax: Axes, labeling: Labeling, codes: np.ndarray, square: bool) -> None:
    """Name the clusters that have room, on the right. `codes` is the cluster at each height."""
    codes = np.maximum(codes, -1)
    starts = np.flatnonzero(np.diff(codes, prepend=-2))
    stops, sizes = np.append(starts[1:], len(codes)), labeling.sizes
    roomy = np.flatnonzero(stops - starts >= len(codes) / 40)
    for edge in np.setdiff1d(np.append(starts[roomy], stops[roomy]), [0, len(codes)]) - 0.5:
        ax.axhline(edge, color=style.ACCENT, linewidth=0.7)
        if square:
            ax.axvline(edge, color=style.ACCENT, linewidth=0.7)
    names = [
        style.cluster_name(labeling.names[code], sizes[code])
        if code >= 0
        else style.cluster_name("none", len(labeling.codes) - sizes.sum())
        for code in codes[starts[roomy]]
    ]
    side = ax.secondary_yaxis("right")
    side.spines["right"].set_visible(False)
    style.ticks(side.yaxis, (starts + stops - 1)[roomy] / 2, names, 48)


def _show(ax: Axes, values: np.ndarray, colours: str, legend: str, top: float) -> None:
    shades = colormaps[colours].with_extremes(bad="#f2d9a6")
    image = ax.imshow(values, shades, vmin=0, vmax=top, aspect="auto", interpolation="nearest")
    legend += "; sand is missing" * bool(np.isnan(values).any())
    bar = ax.figure.colorbar(image, ax=ax, location="bottom", shrink=0.6, aspect=35, pad=0.02)
    bar.set_label(legend, fontsize=8)
    bar.ax.tick_params(labelsize=8)
    ax.spines[:].set_visible(False)
    ax.set(xticks=[], yticks=[])


def _ids(bits: BitMatrix, rows: np.ndarray) -> list[Any]:
    return (rows if bits.ids is None else bits.ids[rows]).tolist()


def heatmap(
    X: Any,
    labels: Any = None,
    metric: Any = None,
    *,
    w: Any = None,
    max_rows: int = 500,
    ax: Axes | None = None,
) -> Axes:
    """The distance matrix, ordered by cluster and then so that similar rows are neighbours.

    >>> heatmap([[1, 1, 0], [0, 0, 1], [1, 0, 0]], [0, 1, 0]).images[0].get_array().shape
    (3, 3)
    """
    bits, metric, name = style.rows_and_measure(X, metric)
    labeling = read_labels(np.zeros(len(bits), int) if labels is None else labels, len(bits))
    rows, left_out = _choose(labeling, max_rows, len(bits) <= max_rows)
    distances = cdist(bits[rows], metric=metric, w=w)
    finite = np.isfinite(distances)
    top = float(distances[finite].max(initial=0)) or 1.0
    order = np.arange(len(rows))
    if len(rows) > 12:
        pairs = squareform(np.where(finite, distances, top), checks=False)
        order = hierarchy.leaves_list(hierarchy.linkage(pairs, "average"))
    places = np.cumsum(np.diff(np.maximum(labeling.codes[rows], -1), prepend=-2) != 0)
    order = order[np.argsort(places[order], kind="stable")]
    rows, distances = rows[order], distances[np.ix_(order, order)]
    ax = style.axes(
        ax,
        (4.0 if len(rows) <= 6 else 5.4) + 1.4 * (labels is not None),
        4.4 if len(rows) <= 6 else 6.0,
    )
    _show(ax, distances, "Blues_r", name, top)
    if len(rows) > _NAMED:  # Sparse rows are all far apart, and would fill one end of the scale.
        apart = distances[np.isfinite(distances) & ~np.eye(len(rows), dtype=bool)]
        low = float(np.quantile(apart, 0.002)) if len(apart) else 0
        ax.images[-1].set_clim(low if low < top else 0, top)
    else:
        for axis in (ax.xaxis, ax.yaxis):
            style.ticks(axis, range(len(rows)), _ids(bits, rows), 20)
    for (i, j), value in np.ndenumerate(distances) if len(rows) <= 12 else ():
        shade = "white" if value < top / 2 else "black"
        ax.text(j, i, f"{value:.2f}", ha="center", va="center", fontsize=8, color=shade)
    if labels is not None:
        _mark_clusters(ax, labeling, labeling.codes[rows], square=True)
    subject = "Distances" if labels is None else "Distances, by cluster"
    style.title(ax, subject, left_out, style.sampled(len(rows), len(bits)))
    return ax


def column_map(
    X: Any,
    labels: Any = None,
    *,
    max_rows: int = 300,
    max_columns: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """The data itself, ordered by cluster. Beyond `max_rows`, a line is the mean of many rows.

    Of wide data it shows the columns that vary most from cluster to cluster.

    >>> column_map([[1, 1, 0], [0, 0, 1], [1, 0, 0]], [0, 1, 0]).images[0].get_array().shape
    (3, 3)
    """
    bits = pack_or_keep(X)
    if min(*bits.shape, max_rows, max_columns) < 1:
        raise FastbinError("this picture needs at least one row and one column")
    labeling = read_labels(np.zeros(len(bits), int) if labels is None else labels, len(bits))
    # With 400 rows behind it, a line's mean is steady.
    order, left_out = _choose(labeling, 400 * max_rows, len(bits) <= max_rows)
    n_lines = min(max_rows, len(order), max(1, (1 << 24) // bits.shape[1]))
    cuts = np.arange(1, n_lines) * len(order) // n_lines
    borders = np.flatnonzero(np.diff(np.maximum(labeling.codes[order], -1))) + 1
    lines = np.split(order, np.union1d(cuts, borders if len(borders) <= _CLUSTERS else cuts))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.array([sums / answers for sums, answers in sums_by_cluster(bits, lines, None)])
        numeric = means[:, bits.n_bits :]
        numeric -= np.fmin.reduce(numeric)
        numeric /= np.maximum(np.fmax.reduce(numeric), 1e-300)
    codes = labeling.codes[[line[len(line) // 2] for line in lines]]
    known = np.nan_to_num(means)
    groups = np.unique(codes, return_inverse=True)[1] if labels is not None else range(len(codes))
    totals = np.zeros((max(groups) + 1, means.shape[1]))
    np.add.at(totals, groups, known - known.mean(axis=0))
    sizes = np.bincount(groups)[:, None]
    spread = (totals**2 / sizes).sum(axis=0) + 1e-6 * known.sum(axis=0)
    columns = np.sort(np.argsort(-spread, kind="stable")[:max_columns])
    if labels is not None and len(columns) > 12:
        columns = columns[np.argsort((totals / sizes)[:, columns].argmax(axis=0), kind="stable")]
    ax = style.axes(ax, min(8.5, 4.2 + 0.2 * len(columns)), min(6.2, 2.8 + 0.15 * len(lines)))
    legend = "share that has the column" + "; numbers, low to high" * bool(numeric.size)
    _show(ax, means[:, columns], "Blues", legend if bits.n_bits else "low to high", 1)
    names = range(bits.shape[1]) if bits.columns is None else bits.columns
    style.ticks(ax.xaxis, range(len(columns)), [names[at] for at in columns])
    if len(bits) == len(lines) <= _NAMED:
        style.ticks(ax.yaxis, range(len(order)), _ids(bits, order), 20)
    if labels is not None:
        _mark_clusters(ax, labeling, codes, square=False)
    style.title(
        ax,
        "Columns" if labels is None else "Columns, by cluster",
        f"{len(columns)} of {bits.shape[1]:,} columns" * (len(columns) < bits.shape[1]),
        left_out,
        style.sampled(len(order), len(bits)),
    )
    return ax
