"""The value difference metric: levels are as far apart as the classes of their rows."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastbin.bits.align import align
from fastbin.bits.groups import Group
from fastbin.bits.levels import group_values
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.numbers import from_numbers
from fastbin.cluster.labelings import read_labels
from fastbin.errors import FastbinError
from fastbin.host import require_memory
from fastbin.measures import Measure, measure
from fastbin.tables.encoder import Encoder


class VDM:
    """A metric learnt from classes, after Stanfill and Waltz (1986). Give it as `metric=`.

    Between the values u and v of a nominal or two-valued column, VDM is the sum over the classes of
    |P(class | u) - P(class | v)|^p. The distance between rows is MinkovDM: the p-th root of those
    sums and of |x - y|^p for each numeric column, with an ordinal column entering by its rank.

    X is a `BitMatrix`, or a table that is read by an `Encoder` with the keywords `columns`, such as
    `nominal="all"` or `label="class"`. `probabilities_` maps each nominal column to an array with a
    row per level and a column for each of `classes_`. A level that no row with a class has takes
    the shares of all rows.

    >>> X = [["red"], ["red"], ["green"], ["blue"], ["blue"]]
    >>> vdm = VDM(p=1).fit(X, ["ripe", "ripe", "raw", "raw", "ripe"])
    >>> import fastbin
    >>> fastbin.cdist([["red"]], [["green"], ["blue"]], vdm).tolist()
    [[2.0, 1.0]]
    """

    def __init__(self, p: float = 2, **columns: Any) -> None:
        self.p, self.columns = p, columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` defaults to the table's label column."""
        measure("minkowski", p=self.p)
        encoder = None
        if not isinstance(X, BitMatrix):
            encoder = Encoder(**self.columns)
            X = encoder.fit_transform(X, y)
        elif self.columns:
            raise FastbinError(f"these rows are encoded already, so drop {', '.join(self.columns)}")
        elif X.encoding is not None:
            encoder = Encoder.from_json(X.encoding)
        if y is None and X.labels is None:
            raise FastbinError("VDM learns from classes; give y, or name their column with label=")
        codes, names = read_labels(X.labels if y is None else y, len(X), False)
        if len(names) < 2:
            raise FastbinError(f"VDM needs at least two classes, but the rows have {len(names)}")
        self._encoder, self._layout, self.classes_ = encoder, X[np.arange(0)], names
        self.probabilities_ = {
            group.name: _probabilities(group_values(X, group), codes, group, len(names))
            for group in _groups(X)
            if group.kind not in ("numeric", "ordinal")
        }
        return self

    def transform(self, X: Any) -> BitMatrix:
        """The rows as numbers whose Minkowski distance is this metric."""
        self._require_fit()
        bits = self._read(X)
        sources = _groups(self._layout)
        widths = [len(self.classes_) if g.name in self.probabilities_ else 1 for g in sources]
        require_memory(
            8 * len(bits) * sum(widths), "VDM, with a number per class and column,", "merge classes"
        )
        numbers, groups = np.empty((len(bits), sum(widths))), []
        for source, stop, width in zip(sources, np.cumsum(widths).tolist(), widths):
            values = group_values(bits, source)[:, None]
            if source.name in self.probabilities_:
                table = np.vstack([self.probabilities_[source.name], np.full(width, np.nan)])
                values = table[np.nan_to_num(values[:, 0], nan=-1).astype(np.intp)]
            numbers[:, stop - width : stop] = values
            # They share the column's name, so that a weight given by name reaches them all.
            like = Group(source.name, "numeric", 0, 0, weight=source.weight)
            groups += [like._replace(start=at, stop=at + 1) for at in range(stop - width, stop)]
        return from_numbers(numbers, ids=bits.ids, labels=bits.labels, groups=tuple(groups))

    def as_measure(self) -> Measure:
        self._require_fit()
        return replace(measure("minkowski", p=self.p), embed=self.transform)

    def _require_fit(self) -> None:
        if not hasattr(self, "probabilities_"):
            raise FastbinError("this VDM has not seen any classes; call fit(X, y) first")

    def _read(self, X: Any) -> BitMatrix:
        from fastbin.cluster.points import in_layout

        if self._encoder is not None and not isinstance(X, BitMatrix):
            return align(self._encoder.transform(X), self._layout)
        return in_layout(X, self._layout)

    def __repr__(self) -> str:
        keywords = {"p": self.p, **self.columns}
        return f"VDM({', '.join(f'{name}={value!r}' for name, value in keywords.items())})"


def _groups(bits: BitMatrix) -> tuple[Group, ...]:
    """An encoded table's columns, or else one for each bit or number."""
    kind: Any = "asymmetric" if bits.numbers is None else "numeric"
    names = bits.columns if len(set(bits.columns or ())) == bits.shape[1] else None
    return bits.groups or tuple(
        Group(name, kind, at, at + 1) for at, name in enumerate(names or range(bits.shape[1]))
    )


def _probabilities(levels: np.ndarray, codes: np.ndarray, group: Group, k: int) -> np.ndarray:
    n_levels = group.stop - group.start if group.kind == "nominal" else 2
    require_memory(24 * n_levels * k, f"VDM on {group.name!r}", "merge its levels, or classes")
    known = ~np.isnan(levels) & (codes >= 0)
    cells = levels[known].astype(np.int64) * k + codes[known]
    counts = np.bincount(cells, minlength=n_levels * k).reshape(n_levels, k)
    counts[~counts.any(axis=1)] = np.bincount(codes[codes >= 0], minlength=k)
    return counts / counts.sum(axis=1, keepdims=True)
