"""The look that the pictures share, and how they show a user's own text."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager, rcParams
from matplotlib.axes import Axes

from fastbin.bits.matrix import BitMatrix
from fastbin.engine.problem import pose
from fastbin.errors import FastbinError
from fastbin.measures import measure

INK, FAINT, ACCENT = "#2b5d8a", "#b8b8b8", "#c4432b"
_COLOURS = [colormaps["tab10"](at) for at in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # Grey is for the rest.
_WIDE_FONTS = ("CJK", "Han Sans", "YaHei", "SimHei", "PingFang", "WenQuanYi", "Arial Unicode")


def colour(at: int) -> Any:
    return _COLOURS[at % len(_COLOURS)]


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.0) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


@cache
def _wide_fonts() -> list[str]:
    names = {font.name for font in font_manager.fontManager.ttflist}
    return sorted(name for name in names if any(mark in name for mark in _WIDE_FONTS))[:3]


def verbatim(size: float = 8) -> dict[str, Any]:
    """Text options under which $ is not mathematics, and Chinese finds a font if there is one."""
    family = [*rcParams["font.family"], *_wide_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": family, "fontsize": size}


def short(value: Any, limit: int = 28) -> str:
    """One line. The middle gives way, since long names often differ at their end."""
    text = "".join(c if c.isprintable() else " " for c in str(value))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def ticks(axis: Any, places: Iterable[float], names: Iterable[Any], limit: int = 28) -> None:
    """Names along an axis, upright where they would collide."""
    texts = [short(name, limit) for name in names]
    crowded = axis.axis_name == "x" and len(texts) * max(map(len, texts), default=0) > 50
    style = verbatim(9 if len(texts) <= 20 else 7)
    axis.set_ticks(list(places), texts, rotation=90 * crowded, **style)
    axis.set_tick_params(length=0, pad=5)


def title(ax: Axes, subject: str, *notes: str) -> None:
    ax.set_title("\n".join(filter(None, (subject, *notes))), loc="left", **verbatim(10))


def sample(n_rows: int, size: int) -> np.ndarray:
    """All the rows, or `size` of them at random, ascending."""
    if size < 1:
        raise FastbinError(f"a picture shows at least 1 row, not {size}")
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def sampled(shown: int, n_rows: int) -> str:
    return f"a sample of {shown:,} of {n_rows:,} rows" if shown < n_rows else ""


def largest(sizes: Any, count: int) -> np.ndarray:
    """The places of the largest clusters, ascending."""
    return np.sort(np.argsort(-np.asarray(sizes), kind="stable")[:count])


def of_clusters(shown: int, n_clusters: int) -> str:
    return f"the largest {shown} of {n_clusters:,} clusters" if shown < n_clusters else ""


def cluster_name(label: Any, size: int) -> str:
    return f"{short(label, 30) if isinstance(label, str) else f'cluster {label}'} (n={size:,})"


def rows_and_measure(X: Any, metric: Any, least: int = 1) -> tuple[BitMatrix, Any, str]:
    """The input, read so that a sample keeps the whole's ranges, its metric, and its name."""
    problem = pose(X, None, metric)
    bits, name = problem.y, problem.measure.name.capitalize()
    if len(bits) < least:
        raise FastbinError(f"this picture needs at least {least} rows, not {len(bits)}")
    if metric is not None and measure(metric).embed:  # The rows are already what it compares.
        metric, name = problem.measure, "VDM"
    return bits, metric, f"{name} distance"
