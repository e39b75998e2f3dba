"""The discernibility matrix in full, to look at. Fitting needs only the entries of neighbours."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import is_frame
from fastbin.cluster.labelings import read_labels
from fastbin.errors import FastbinError, TooLargeError

MAX_SIDE = 2000


def discernibility_matrix(X: Any, y: Any, cuts: Sequence[float] | None = None) -> np.ndarray:
    """What tells each two intervals of a column apart, or each two rows of a table.

    For one column, given in one dimension, there is an interval per distinct value in ascending
    order, or between `cuts`. An entry is 0 where two intervals hold the same set of classes, and
    otherwise 1.

    >>> discernibility_matrix([1.0, 2.0, 3.0, 3.0], ["a", "a", "a", "b"]).tolist()
    [[0, 0, 1], [0, 0, 1], [1, 1, 0]]

    For a table, this is the classic rough-set form. An entry is the set of columns on which two
    rows of different class differ, by name or else by position, and is empty for rows of one
    class. A missing value or class tells nothing apart.

    >>> sorted(discernibility_matrix([[1, "x", 0], [2, "x", 1]], ["a", "b"])[0, 1])
    [0, 2]
    """
    if isinstance(X, BitMatrix) or is_frame(X) or np.ndim(X) == 2:
        if cuts is not None:
            raise FastbinError("cuts apply to one column; give X in one dimension")
        _check_side(len(X), "rows")
        return _between_rows(*_columns(X), read_labels(y, len(X), False).codes)
    values = np.asarray(X, np.float64)
    if values.ndim != 1:
        raise FastbinError(f"X is a column or a table, not an array of {values.ndim} dimensions")
    codes = read_labels(y, len(values), False).codes
    known = ~np.isnan(values) & (codes >= 0)
    edges = np.unique(values[known] if cuts is None else np.append(-np.inf, cuts))
    _check_side(len(edges), "intervals")
    held: list[set[int]] = [set() for _ in edges]
    for interval, code in zip(np.searchsorted(edges, values[known], "right") - 1, codes[known]):
        held[interval].add(code)
    kinds = np.array([held.index(classes) for classes in held])
    return (kinds[:, None] != kinds).astype(np.int8)


def _check_side(side: int, what: str) -> None:
    if side > MAX_SIDE:
        raise TooLargeError(
            f"{side:,} {what} are past the limit of {MAX_SIDE:,} for a full discernibility matrix; "
            "show a sample, or fit Discernibility, which does not build it"
        )


def _columns(X: Any) -> tuple[Sequence[Hashable], list[Any]]:
    if is_frame(X):
        import narwhals.stable.v2 as nw

        frame = nw.from_native(X, eager_only=True)
        return frame.columns, [column.to_list() for column in frame.iter_columns()]
    if isinstance(X, BitMatrix) and X.groups:
        from fastbin.bits.levels import group_values

        return [group.name for group in X.groups], [group_values(X, group) for group in X.groups]
    table = np.asarray(X, object)
    return getattr(X, "columns", None) or range(table.shape[1]), list(table.T)


def _between_rows(names: Sequence[Hashable], columns: list[Any], codes: np.ndarray) -> np.ndarray:
    values = np.array([read_labels(column, len(codes), False).codes for column in columns]).T

    @cache
    def named(flags: bytes) -> frozenset[Hashable]:
        return frozenset(name for name, differs in zip(names, flags) if differs)

    matrix = np.full((len(codes), len(codes)), frozenset(), object)
    for i in np.flatnonzero(codes >= 0):
        others = np.flatnonzero((codes[:i] != codes[i]) & (codes[:i] >= 0))
        differ = (values[others] != values[i]) & (values[others] >= 0) & (values[i] >= 0)
        matrix[i, others] = matrix[others, i] = [named(flags.tobytes()) for flags in differ]
    return matrix
