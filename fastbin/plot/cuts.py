"""Numeric columns by class, with the cuts that a discretiser found."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fastbin.bits.levels import group_values
from fastbin.bits.matrix import BitMatrix
from fastbin.cluster.labelings import read_labels
from fastbin.plot import style

_MOST_COLUMNS, _MOST_CLASSES, _MOST_CUTS, _MOST_BARS = 24, 9, 200, 60


def draw_cuts(table: BitMatrix, cuts: Mapping[Any, Sequence[float]]) -> Figure:
    """A histogram per numeric column of an encoded table, stacked by its labels."""
    groups = [group for group in table.groups or () if group.name in cuts][:_MOST_COLUMNS]
    n_across = min(len(groups), 2 if len(groups) <= 4 else 3)
    n_down = -(-len(groups) // n_across)
    figure = Figure(figsize=(max(4.4 * n_across, 6), 2.6 * n_down + 0.6), layout="constrained")
    labeling = read_labels(
        [None] * len(table) if table.labels is None else table.labels, None, False
    )
    shown = np.sort(np.argsort(-labeling.sizes, kind="stable")[:_MOST_CLASSES])
    members = [*(labeling.codes == code for code in shown), ~np.isin(labeling.codes, shown)]
    colours = [*map(style.colour, range(len(shown))), style.FAINT]
    for at, group in enumerate(groups):
        ax = style.axes(figure.add_subplot(n_down, n_across, at + 1))
        values, own = group_values(table, group), cuts[group.name]
        known = ~np.isnan(values)
        parts = [values[rows & known] for rows in members]
        ax.hist(parts, _bar_edges(values[known]).tolist(), stacked=True, color=colours)
        drawn = own if len(own) <= _MOST_CUTS else []
        ax.vlines(drawn, 0, 1, "black", "dashed", transform=ax.get_xaxis_transform(), linewidth=1)
        listed = ", ".join(f"{cut:.6g}" for cut in own) if len(own) <= 5 else f"{len(own):,} cuts"
        too_many = ", too many to draw" * (len(own) > _MOST_CUTS)
        style.title(ax, style.short(group.name), (listed or "no cut") + too_many)
        ax.set_ylabel("rows")
    if len(shown):
        names = [style.short(labeling.names[code]) for code in shown] + ["other"] * bool(
            members[-1].any()
        )
        patches = [Patch(color=colour) for colour in colours[: len(names)]]
        legend = figure.legend(patches, names, loc="outside lower center", ncols=3, frameon=False)
        for text in legend.get_texts():
            text.set(**style.verbatim(9))
    if len(cuts) > len(groups):
        figure.suptitle(f"The first {len(groups)} of {len(cuts):,} columns")
    return figure


def _bar_edges(values: np.ndarray) -> np.ndarray:
    """Rounded values get whole steps to a bar, so that no bar straddles a cut needlessly."""
    distinct = np.unique(values)
    if len(distinct) > 1:
        step = np.diff(distinct).min()
        if (n_steps := round(min(np.ptp(distinct) / step, 1e6)) + 1) <= 10 * _MOST_BARS:
            per_bar = max(1, round(n_steps / _MOST_BARS))
            return distinct[0] + step * (np.arange(0, n_steps + per_bar, per_bar) - 0.5)
    return np.histogram_bin_edges(values, _MOST_BARS)
