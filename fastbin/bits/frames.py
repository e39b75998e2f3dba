"""Frames of bool or 0/1 columns, from pandas, Polars or PyArrow, as a `BitMatrix`."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import pack, pack_array, read_bits


def frame_ids(frame: nw.DataFrame[Any]) -> Any:
    """A pandas index, unless it only numbers the rows from 0."""
    index = nw.maybe_get_index(frame)
    if index is None or (index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))):
        return None
    return index.tolist()


def pack_frame(native: Any) -> BitMatrix:
    frame = nw.from_native(native, eager_only=True)
    names: dict[str, Any] = {"ids": frame_ids(frame), "columns": tuple(frame.columns)}
    if frame.implementation.is_pandas():
        dtypes = set(native.dtypes)
        if len(dtypes) == 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return pack(pack_array(native.to_numpy(), frame.columns), **names)
        if dtypes and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
            return pack(native.sparse.to_coo(), **names)
    n_rows, n_bits = frame.shape
    missing = np.zeros((storage.word_count(n_bits), n_rows), np.uint64)

    def columns() -> Iterator[np.ndarray]:
        for at, column in enumerate(frame.iter_columns()):
            ones, gaps = read_bits(column.to_numpy(), lambda row, name=column.name: (row, name))
            if gaps is not None:
                missing[at // 64] |= gaps.astype(np.uint64) << np.uint64(at % 64)
            yield ones

    words = storage.pack_columns(columns(), n_rows, n_bits)
    return BitMatrix.from_words(words, n_bits, missing.T, **names)
