"""Frames of bool or 0/1 columns, from pandas, Polars or PyArrow, as a `BitMatrix`."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from fastbin.bits import rows as storage
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import index_labels, pack, pack_array, pack_sparse, read_bits
from fastbin.errors import FastbinError


def frame_ids(frame: nw.DataFrame[Any]) -> Any:
    """A pandas index, unless it only numbers the rows from 0."""
    return index_labels(frame.to_native())


def pack_frame(native: Any) -> BitMatrix:
    try:
        frame = nw.from_native(native, eager_only=True)
    except DuplicateError as error:
        raise FastbinError(
            f"column names repeat; rename them ({' '.join(str(error).split())})"
        ) from None
    except TypeError:
        raise TypeError(
            f"cannot read a {type(native).__name__}; give a pandas, Polars or PyArrow table"
        ) from None
    names: dict[str, Any] = {"ids": frame_ids(frame), "columns": tuple(frame.columns)}
    if frame.implementation.is_pandas():
        dtypes = set(native.dtypes)
        if len(dtypes) == 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes):
            return pack(pack_array(native.to_numpy(), frame.columns), **names)
        if dtypes and all(
            str(getattr(dtype, "fill_value", "")) in ("0", "0.0", "False") for dtype in dtypes
        ):
            return pack(pack_sparse(native.sparse.to_coo(), frame.columns), **names)
    n_rows, n_bits = frame.shape
    missing = np.zeros((storage.word_count(n_bits), n_rows), np.uint64)

    def columns() -> Iterator[np.ndarray]:
        for at, column in enumerate(frame.iter_columns()):
            values = column.to_numpy()
            if (
                values.dtype.kind in "biuf" and column.null_count()
            ):  # An Arrow dictionary drops them.
                values = np.ma.array(values, mask=column.is_null().to_numpy())
            ones, gaps = read_bits(values, lambda row, name=column.name: (row, name))
            if gaps is not None:
                missing[at // 64] |= gaps.astype(np.uint64) << np.uint64(at % 64)
            yield ones

    words = storage.pack_columns(columns(), n_rows, n_bits)
    return BitMatrix.from_words(words, n_bits, missing.T, **names)
