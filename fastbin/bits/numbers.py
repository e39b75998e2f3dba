"""Inputs for the metrics that take numeric columns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from fastbin.bits.groups import Group
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import index_labels, is_frame, is_sparse, pack
from fastbin.errors import FastbinError, NotBitsError
from fastbin.host import require_memory


def from_numbers(numbers: np.ndarray, **fields: Any) -> BitMatrix:
    """A matrix with numeric columns and no bits."""
    if np.isinf(numbers).any():
        row, column = np.argwhere(np.isinf(numbers))[0]
        raise FastbinError(f"row {row}, column {column} is infinite; use NaN for a missing value")
    return BitMatrix.from_words(
        np.empty((len(numbers), 0), np.uint64), 0, numbers=numbers, **fields
    )


def pack_or_keep(X: Any) -> BitMatrix:
    """Bits if every value is 0, 1 or missing, and otherwise numeric columns."""
    floats = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim in (1, 2) and X.size
    if floats and (first := X.flat[0]) == first and first not in (0, 1):  # Spares a pass as bits.
        return from_numbers(np.array(X, np.float64, order="C", ndmin=2))
    X = list(X) if isinstance(X, Iterator) else X
    try:
        return pack(X)
    except NotBitsError as error:
        not_bits = error
    names: dict[str, Any] = {}
    if is_frame(X):
        import narwhals.stable.v2 as nw

        from fastbin.bits.frames import frame_ids

        frame = nw.from_native(X, eager_only=True)
        if not all(kind.is_numeric() or kind == nw.Boolean for kind in frame.schema.values()):
            raise FastbinError(
                "some columns are not numbers; encode the table with fastbin.Encoder"
            )
        names = {"ids": frame_ids(frame), "columns": frame.columns}
        X = np.column_stack([part.cast(nw.Float64).to_numpy() for part in frame.iter_columns()])
    elif getattr(X, "ndim", 2) == 1:
        names = {"columns": index_labels(X)}
    elif is_sparse(X):
        require_memory(8 * int(np.prod(X.shape)), "a numeric metric on this matrix", "use X > 0")
        X = X.toarray()
    values = np.ma.atleast_2d(X if isinstance(X, np.ndarray) else np.asarray(X))
    if values.dtype.kind not in "biufO" or (
        values.dtype == object and str in map(type, values.flat)
    ):
        raise not_bits
    return from_numbers(np.asarray(np.ma.filled(values.astype(np.float64), np.nan)), **names)


def all_numeric(bits: BitMatrix, metric: str) -> BitMatrix:
    """The same table with its two-valued columns as the numbers 0 and 1."""
    if not bits.n_bits:
        return bits
    require_memory(8 * len(bits) * bits.shape[1], f"{metric} on these rows", "use gower")
    groups = bits.groups and tuple(
        Group(g.name, "numeric", at, at + 1, (), g.weight, g.span)
        for g in bits.groups
        for at in [g.start + bits.n_bits * (g.kind == "numeric")]
    )
    names = {"ids": bits.ids, "labels": bits.labels, "columns": bits.columns}
    return from_numbers(bits.to_numpy().astype(np.float64), groups=groups, **names)


@lru_cache(maxsize=8)
def _numbered_groups(count: int) -> tuple[Group, ...]:
    return tuple(Group(at, "numeric", at, at + 1) for at in range(count))


def with_groups(x: BitMatrix, y: BitMatrix) -> tuple[BitMatrix, BitMatrix]:
    """As `with_ranges`, for a metric that takes no ranges."""
    groups = _numbered_groups(y.shape[1])
    if y.columns:
        groups = tuple(group._replace(name=name) for group, name in zip(groups, y.columns))
    return replace(x, groups=groups), replace(y, groups=groups)


def with_ranges(x: BitMatrix, y: BitMatrix) -> tuple[BitMatrix, BitMatrix]:
    """Describe plain numeric columns as groups, whose ranges are taken over both inputs."""
    both = [side.numbers for side in (x, y) if side.numbers is not None]
    high = np.fmax.reduce([np.fmax.reduce(part, initial=-np.inf) for part in both])
    low = np.fmin.reduce([np.fmin.reduce(part, initial=np.inf) for part in both])
    groups = tuple(
        Group(name, "numeric", at, at + 1, span=max(span, 0.0))
        for at, (name, span) in enumerate(zip(y.columns or range(len(low)), (high - low).tolist()))
    )
    return replace(x, groups=groups), replace(y, groups=groups)
