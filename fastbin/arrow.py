"""NumPy arrays to and from Arrow's, by their buffers.

PyArrow's own conversions import pandas where it is installed, which would double the time to a
command's first result.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa


def from_numbers(values: np.ndarray) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_texts(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    ends = np.cumsum(np.fromiter((0, *map(len, encoded)), np.int64))
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def text_scalar(text: str) -> pa.Scalar:
    return from_texts([text])[0]


def whole(array: Any) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def to_numbers(array: Any, dtype: Any, null: float = 0) -> np.ndarray:
    """A numeric or boolean array as `dtype`, with `null` in place of nulls. It may be a view."""
    dtype = np.dtype(dtype)
    if len(array) == 0:
        return np.empty(0, dtype)
    array = whole(array.cast(pa.from_numpy_dtype("u1" if dtype.kind == "b" else dtype), safe=False))
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    if array.null_count:
        return np.where(to_numbers(array.is_null(), bool), dtype.type(null), values)
    return values


def text_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 bytes of a large_string array, and where each text starts, with the end last."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def cut_texts(data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Pieces of valid UTF-8 as a NumPy string array, without a Python object for each."""
    width = int(lengths.max(initial=1))
    if width > 256:
        whole_text = data.tobytes()
        spans = zip(starts.tolist(), (starts + lengths).tolist())
        return np.array([whole_text[start:stop].decode() for start, stop in spans], "T")
    if len(starts) and starts[-1] + width > len(data):
        data = np.append(data, np.zeros(width, np.uint8))
    cells = np.ndarray(max(len(data) - width + 1, 0), f"S{width}", data, strides=(1,))[starts]
    if len(cells) and lengths.min() < width:
        kept = np.tri(width + 1, width, -1, np.uint8).take(lengths, 0)
        cells.view(np.uint8).reshape(-1, width)[:] *= kept
    return cells.astype("T")


def to_texts(array: Any) -> np.ndarray:
    """Text without nulls as a NumPy string array."""
    data, starts = text_bytes(whole(array.cast(pa.large_string())))
    return cut_texts(data, starts[:-1], np.diff(starts))
