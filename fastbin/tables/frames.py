"""pandas, Polars and PyArrow frames, and plain arrays, as a `Table`."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbin import arrow
from fastbin.bits.packing import is_frame, is_sparse
from fastbin.errors import FastbinError
from fastbin.tables.columns import Coded, Column, Table, code_type
from fastbin.tables.words import key_of, presence, text_of


def as_table(X: Any) -> Table:
    if isinstance(X, Table):
        return X
    if not is_frame(X):
        return _from_array(X)
    import narwhals.stable.v2 as nw

    from fastbin.bits.frames import frame_ids

    if hasattr(X, "iloc"):
        columns = [_from_pandas(_plain(name), series) for name, series in X.items()]
        return Table(columns, len(X), frame_ids(nw.from_native(X.iloc[:, :0], eager_only=True)))
    if isinstance(frame := nw.from_native(X), nw.LazyFrame):
        frame = frame.collect()
    columns = []
    for series in frame.iter_columns():
        order = _levels(series.dtype.categories) if isinstance(series.dtype, nw.Enum) else None
        columns.append(from_arrow(series.name, series.to_arrow(), order))
        if order and None not in map(presence, order):  # An Enum has an order, meant or not.
            columns[-1].order = None
    return Table(columns, len(frame))


def _plain(name: Any) -> Any:
    """A column's name as JSON can hold it."""
    name = name.item() if isinstance(name, np.generic) else name
    return name if isinstance(name, str | int | float) else str(name)


def _levels(values: Any) -> tuple[str, ...]:
    return tuple(key_of(text_of(value)) for value in values)


def _coded(values: Any, codes: np.ndarray) -> Coded:
    """Code -1 is null."""
    texts = ["", *map(text_of, values)]
    return Coded(texts, codes.astype(code_type(len(texts))) + 1)


def _from_pandas(name: Any, series: Any) -> Column:
    def originals() -> Any:
        return series.astype(object).where(series.notna(), None) if series.hasnans else series.array

    dtype = series.dtype
    if dtype.name == "category":
        values = dtype.categories.tolist()
        order = _levels(values) if dtype.ordered else None
        return Column(name, _coded(values, series.array.codes), True, order, originals)
    if dtype.kind in "biuf" and not series.hasnans:
        return Column(
            name, np.asarray(series, getattr(dtype, "numpy_dtype", None)), originals=originals
        )
    if dtype.kind in "iuf":
        return Column(name, series.to_numpy(float, na_value=np.nan), originals=originals)
    try:
        codes, values = series.array.factorize()
    except (TypeError, NotImplementedError):  # Lists and the like, which may yet be ignored.
        codes, values = series.map(str).array.factorize()
    return Column(name, _coded(values.tolist(), codes), originals=originals)


def from_arrow(name: Any, array: Any, order: tuple[str, ...] | None = None) -> Column:
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        array = arrow.whole(array)
        values = array.dictionary
        if kind.ordered and order is None:
            order = _levels(values.to_pylist())
        if len(values) > 4096:  # ids, which are slow to hold as Python strings
            cells = values.cast(pa.large_string()).take(array.indices)
            return replace(from_arrow(name, cells), categorical=True, order=order)
        codes = arrow.to_numbers(array.indices, np.int16, -1)
        return Column(name, _coded(values.to_pylist(), codes), True, order, array.to_pylist)
    if types.is_floating(kind) or types.is_decimal(kind):
        numbers = arrow.to_numbers(array, "f4" if types.is_float32(kind) else "f8", np.nan)
        return Column(name, numbers, originals=lambda: numbers)
    if types.is_integer(kind):
        dtype = np.float64 if array.null_count else np.dtype(str(kind))
        return Column(name, arrow.to_numbers(array, dtype, np.nan), originals=array.to_pylist)
    if types.is_boolean(kind) and not array.null_count:
        return Column(name, arrow.to_numbers(array, bool), originals=array.to_pylist)
    try:
        texts = array.cast(pa.large_string())
    except pa.ArrowException:
        texts = arrow.from_texts(map(text_of, array.to_pylist()))
    return Column(name, pc.utf8_trim_whitespace(pc.coalesce(texts, arrow.text_scalar(""))))


def _from_array(X: Any) -> Table:
    if is_sparse(X) or isinstance(X, str | dict | PathLike) or hasattr(X, "n_bits"):
        raise TypeError(
            f"Encoder takes a frame or an array, not {type(X).__name__}; "
            "use fastbin.pack for bits and fastbin.load for a file"
        )
    X = X if isinstance(X, np.ndarray) else np.array(X, object)
    if X.ndim != 2:
        raise FastbinError(f"expected rows and columns, but the input has {X.ndim} dimensions")
    if np.ma.is_masked(X):
        X = np.where(X.mask, np.nan, X) if X.dtype.kind in "biuf" else np.array(X.tolist(), object)
    columns = []
    for at, cells in enumerate(np.asarray(X).T):
        if X.dtype.kind in "biuf":
            columns.append(Column(at, cells, originals=cells.copy))
        else:
            columns.append(Column(at, arrow.from_texts(map(text_of, cells.tolist()))))
    return Table(columns, len(X))
