"""Reading a label per row, and comparing two labelings."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastbin import measures
from fastbin.bits.matrix import as_names
from fastbin.errors import FastbinError

NOISE, UNKNOWN = -1, -2
_PAIR_COUNTING = {"rand": "hamming", "fowlkesmallows": "cosine", "fm": "cosine"}


class Labeling(NamedTuple):
    codes: np.ndarray
    """Per row, its cluster's place in `names`, `NOISE` for -1, or `UNKNOWN` for None or NaN."""
    names: list[Any]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 2, minlength=len(self.names) + 2)[2:]

    def members(self, clusters: Iterable[int]) -> list[np.ndarray]:
        """The rows of each of these clusters, ascending."""
        narrow = self.codes.astype(np.int16) if len(self.names) < 2**15 else self.codes
        order = np.argsort(narrow, kind="stable")[np.count_nonzero(self.codes < 0) :]
        starts = np.append(0, np.cumsum(self.sizes))
        return [order[starts[at] : starts[at + 1]] for at in clusters]


def read_labels(labels: Any, n_rows: int | None = None, noise: bool = True) -> Labeling:
    """Labels of any type, or a fitted estimator's. Without `noise`, -1 is an ordinary label."""
    labels = labels.labels_ if hasattr(labels, "labels_") else labels
    if labels is None or isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise TypeError(f"labels are a sequence with one label per row, not {labels!r}")
    values = np.asarray(as_names(labels, len(labels) if n_rows is None else n_rows, "labels"))
    found: list[Any]
    if (
        values.dtype.kind in "iu"
        and len(values)
        and -1 <= values.min() <= values.max() < len(values)
    ):
        places = values.astype(np.int64) + 1
        used = np.bincount(places) > 0
        found, codes = (np.flatnonzero(used) - 1).tolist(), (np.cumsum(used) - 1)[places]
    elif values.dtype.kind in "biuf":
        distinct, codes = np.unique(values, return_inverse=True)
        found = distinct.tolist()
    else:
        listed = [None if type(v).__name__ == "NAType" or v != v else v for v in values.tolist()]
        found = sorted(set(listed), key=_rank)
        codes = np.fromiter(map({v: at for at, v in enumerate(found)}.get, listed), np.int64)
    apart = [UNKNOWN if v is None or v != v else NOISE * (noise and v == -1) for v in found]
    kinds = np.array(apart, np.int64)
    renumbered = np.where(kinds < 0, kinds, np.cumsum(kinds == 0) - 1)
    return Labeling(renumbered[codes], [name for name, kind in zip(found, apart) if not kind])


def _rank(name: Any) -> tuple[bool, Any]:
    return (False, name) if isinstance(name, int | float | np.number) else (True, str(name))


def _pairs(sizes: np.ndarray) -> int:
    return int((sizes * (sizes - 1) // 2).sum())


def _classes_or_clusters(labels: Any, noise: bool) -> Labeling:
    """Clusters are numbered from 0, so labels of only -1 and 1 are two classes."""
    labeling = read_labels(labels, None, noise)
    return read_labels(labels, None, False) if labeling.names == [1] else labeling


def count_pairs(labels: Any, reference: Any, noise: bool = True) -> tuple[int, int, int, int]:
    """The pairs of rows together in both, only in `labels`, only in `reference`, and in neither."""
    x, y = _classes_or_clusters(labels, noise), _classes_or_clusters(reference, noise)
    if len(x.codes) != len(y.codes):
        raise FastbinError(
            f"there are {len(x.codes):,} labels but {len(y.codes):,} in the reference; "
            "give one per row"
        )
    known = (x.codes != UNKNOWN) & (y.codes != UNKNOWN)
    if not known.all():
        x, y = x._replace(codes=x.codes[known]), y._replace(codes=y.codes[known])
    if not len(x.codes):
        raise FastbinError("no row has both a label and a reference label")
    cells = (x.codes * len(y.names) + y.codes)[(x.codes >= 0) & (y.codes >= 0)]
    few = len(x.names) * len(y.names) <= 4 * len(cells)
    a = _pairs(np.bincount(cells) if few else np.unique_counts(cells).counts)
    b, c = _pairs(x.sizes) - a, _pairs(y.sizes) - a
    return a, b, c, math.comb(len(x.codes), 2) - a - b - c


def agreement(labels: Any, reference: Any, measure: Any = "rand", *, noise: bool = True) -> float:
    """How alike two labelings are, as a similarity over the pairs of rows.

    a counts the pairs that both put together, b and c those that only one does, and d the rest.
    `measure` is "rand", "adjusted_rand", "jaccard", "fowlkes_mallows" or any other similarity.
    A row labelled -1 is together with no other; `noise=False` makes -1 a cluster, as scikit-learn
    does. A row labelled None or NaN is left out.

    >>> agreement([0, 0, 1, 1], ["x", "x", "x", "y"], "jaccard")
    0.25
    """
    a, b, c, d = count_pairs(labels, reference, noise)
    key = "".join(filter(str.isalpha, measure.lower())) if isinstance(measure, str) else ""
    if key in ("adjustedrand", "ari"):
        return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d)) if b + c else 1.0
    chosen = measures.measure(_PAIR_COUNTING.get(key, measure))
    chosen.require("similarity")
    with np.errstate(all="ignore"):
        ratio = chosen.coefficient.function(*np.array([a, b, c, d], np.float64), *chosen.parameters)
        value = float(np.divide(*ratio) if isinstance(ratio, tuple) else ratio)
    if value == value:
        return value
    return float(b + c == 0) if chosen.undefined is None else chosen.undefined
