"""The picture that `fastbin cluster --plot` draws."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastbin.cli.targets import save_figure

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix

KINDS = ("heatmap", "columns", "profiles", "silhouettes", "dendrogram", "histogram", "k-distance")
_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def check(path: str) -> None:
    """Refuse, before the work, a picture that could not be saved."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise click.UsageError(f"End the name of --plot in {', '.join(_SUFFIXES)}.")
    try:
        import fastbin.plot  # noqa: F401
    except ImportError as error:
        raise click.ClickException(str(error)) from None


def draw(
    path: str, kinds: Sequence[str], bits: "BitMatrix", model: Any, given: dict[str, Any]
) -> None:
    """One panel per kind."""
    from matplotlib.figure import Figure

    from fastbin import plot
    from fastbin.cluster.answers import find_incomplete

    metric, reach = (
        given.get("metric", None if bits.n_bits else "euclidean"),
        given.get("max_distance"),
    )
    labels = model.labels_
    k = min(given.get("min_samples", 5), len(bits) - len(find_incomplete(bits)))
    panels = {
        "heatmap": lambda ax: plot.heatmap(bits, labels, metric, ax=ax),
        "columns": lambda ax: plot.column_map(bits, labels, ax=ax),
        "profiles": lambda ax: plot.profiles(bits, labels, ax=ax),
        "silhouettes": lambda ax: plot.silhouettes(bits, labels, metric, ax=ax),
        "dendrogram": lambda ax: plot.dendrogram(model, bits.ids, ax=ax),
        "histogram": lambda ax: plot.distance_histogram(bits, metric, threshold=reach, ax=ax),
        "k-distance": lambda ax: plot.k_distance(bits, k, metric, eps=reach, ax=ax),
    }
    n_across, n_down = min(2, len(kinds)), (len(kinds) + 1) // 2
    width, height = (6.4, 6.4) if len(bits) > 12 else (5, 4.2)
    figure = Figure(figsize=(width * n_across, height * n_down), layout="constrained")
    for kind, part in zip(kinds, figure.subfigures(n_down, n_across, squeeze=False).flat):
        panels[kind](part.add_subplot())
    with warnings.catch_warnings(record=True) as caught:
        save_figure(figure, path)
    no_font = "some letters are in no font here; install one that has them, such as Noto Sans CJK"
    for text in dict.fromkeys(no_font if "Glyph" in str(c.message) else c.message for c in caught):
        warnings.warn(text, stacklevel=1)  # Matplotlib warns once for each letter.
