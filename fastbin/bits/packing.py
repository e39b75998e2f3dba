"""`pack`: arrays, sparse matrices, frames and RDKit bit vectors as a `BitMatrix`."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError, NotBitsError

Locate = Callable[..., tuple[int, Any]]
_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def pack(X: Any, *, ids: Any = None, columns: Sequence[Any] | None = None) -> BitMatrix:
    """Pack a bool or 0/1 array, a sparse matrix, a frame or RDKit bit vectors.

    NaN, None, null and masked cells are missing. Any other value is an error. One-dimensional
    input is a single row.

    >>> pack([[1, 0, 1], [0, None, 1]])
    <BitMatrix of 2 rows and 3 columns, with missing values>
    """
    bits = X if isinstance(X, BitMatrix) else _pack(X)
    if ids is not None:
        bits = replace(bits, ids=ids)
    return bits if columns is None else replace(bits, columns=tuple(columns))


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def is_frame(X: Any) -> bool:
    return hasattr(type(X), "columns") and not isinstance(X, BitMatrix)


def _pack(X: Any) -> BitMatrix:
    if isinstance(X, np.ndarray) and X.dtype != object:
        return pack_array(X)
    if is_sparse(X):
        return pack_sparse(X)
    if is_frame(X):
        from fastbin.bits.frames import pack_frame

        return pack_frame(X)
    if isinstance(X, str | bytes | PathLike):
        raise TypeError("expected rows of bits, not text; read a file with fastbin.load(path)")
    if hasattr(X, "GetOnBits"):
        return _pack_bit_vectors([X])
    if isinstance(X, Mapping) or not hasattr(X, "__iter__") and not hasattr(X, "__array__"):
        raise TypeError(
            f"expected rows of bits, not a {type(X).__name__}; give k and thresholds by keyword, "
            "and make a frame of a dict of columns"
        )
    if isinstance(X, set | frozenset):
        raise TypeError("this is a set of items; use BitMatrix.from_sets")
    if not hasattr(X, "__iter__") or getattr(X, "shape", None) == () or getattr(X, "ndim", 1) > 1:
        return pack_array(np.asanyarray(X))
    rows, names = list(X), index_labels(X)
    kinds = {type(row): row for row in rows}.values()
    if not any(_is_row(row) for row in kinds):
        return pack(pack_array(np.array(rows, object), names), columns=names)
    return pack(_pack_rows(rows, list(kinds)), ids=names)


def _is_row(value: Any) -> bool:
    if isinstance(value, str | bytes) or getattr(value, "shape", None) == ():
        return False
    return hasattr(value, "__len__") or hasattr(value, "GetNonzeroElements")


def index_labels(X: Any) -> list[Any] | None:
    """A pandas object's index, unless it only numbers the rows from 0."""
    index = getattr(X, "index", None)
    if index is None or not hasattr(index, "dtype"):
        return None
    counts = index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))
    return None if counts else index.tolist()


def _pack_rows(rows: list[Any], kinds: list[Any]) -> BitMatrix:
    """Rows that are objects of their own. `kinds` has one of each type."""
    if any(hasattr(row, "GetOnBits") for row in kinds):
        return _pack_bit_vectors(rows)
    if any(hasattr(row, "GetNonzeroElements") for row in kinds):
        raise TypeError("these are count vectors; pass each GetNonzeroElements() list to from_sets")
    if any(isinstance(row, set | frozenset | Mapping) for row in kinds):
        raise TypeError("these rows are sets or dicts; use BitMatrix.from_sets, or make a frame")
    if all(map(is_sparse, kinds)):
        return pack_sparse(sys.modules["scipy.sparse"].vstack(rows))
    if all(hasattr(row, "to_frame") and hasattr(row, "iloc") for row in kinds):
        if any(set(row.index) != set(rows[0].index) for row in rows):
            raise FastbinError("the rows are Series with different names; make one frame of them")
        return _pack(sys.modules["pandas"].DataFrame(rows))
    try:
        masked = any(isinstance(row, np.ma.MaskedArray) for row in kinds)
        array = np.ma.stack(rows) if masked else np.array(rows)
    except ValueError:
        raise FastbinError(
            "the rows differ in length; for lists of items use BitMatrix.from_sets"
        ) from None
    return pack_array(array)


def pack_array(X: np.ndarray, names: Sequence[Any] | None = None) -> BitMatrix:
    if X.ndim not in (1, 2):
        raise FastbinError(f"expected rows and columns, but the input has {X.ndim} dimensions")
    if X.ndim == 1:
        X = X.reshape(min(len(X), 1), len(X))
    n_rows, n_bits = X.shape
    if type(X) is np.ndarray and X.dtype == bool and X.flags.c_contiguous:
        return BitMatrix.from_words(storage.pack_flags(X), n_bits)
    words = np.empty((n_rows, storage.word_count(n_bits)), np.uint64)
    missing = None
    for part in storage.chunks(n_rows, 4 * n_bits):
        ones, gaps = read_bits(
            X[part], lambda i, j, at=part.start: (at + i, names[j] if names else j)
        )
        words[part] = storage.pack_flags(ones)
        if gaps is not None:
            missing = np.zeros_like(words) if missing is None else missing
            missing[part] = storage.pack_flags(gaps)
    return BitMatrix.from_words(words, n_bits, missing)


def read_bits(values: np.ndarray, locate: Locate) -> tuple[np.ndarray, np.ndarray | None]:
    """Which values are 1 and which are missing. `locate` turns an index into (row, column)."""
    gaps = None
    if hasattr(values, "mask"):
        gaps = np.ma.getmaskarray(values)
        values = np.ma.filled(values, 0)
    values = np.asarray(values)
    if values.dtype == bool:
        return values, gaps
    if values.dtype.kind in "iuf":
        ones, blank = values == 1, None
        if np.count_nonzero(ones) == np.count_nonzero(values != 0):
            return ones, gaps
        blank = np.isnan(values)
        valid = ones | blank | (values == 0)
    else:
        states = np.frompyfunc(_state, 1, 1)(values).astype(np.int8)
        ones, blank, valid = states == 1, states == 2, states < 3
    if not valid.all():
        at = np.unravel_index(np.argmin(valid), values.shape)
        row, column = locate(*map(int, at))
        value = values[at].item() if isinstance(values[at], np.generic) else values[at]
        raise NotBitsError(
            f"row {row}, column {column!r} holds {value!r}, but only 0 and 1 are bits; "
            + _remedy(value, values.dtype)
        )
    return ones, blank if gaps is None else blank | gaps


def _state(value: Any) -> int:
    """0 and 1 for themselves, 2 for missing and 3 for anything else."""
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant"):
        return 2
    if not isinstance(value, Real | np.bool_):
        return 3
    return 2 if value != value else 1 if value == 1 else 0 if value == 0 else 3


def _remedy(value: Any, dtype: np.dtype) -> str:
    if not isinstance(value, Real):
        return "encode a table with fastbin.Encoder, or lists of items with BitMatrix.from_sets"
    remedy = "say what is present, as in X > 0 or X == 2, or declare columns with fastbin.Encoder"
    if dtype == np.uint8:
        return f"for packed bytes use BitMatrix.from_packed; otherwise {remedy}"
    return remedy


def pack_sparse(X: Any, names: Sequence[Any] | None = None) -> BitMatrix:
    if hasattr(X, "check_format"):  # SciPy builds a matrix whose indices are out of range.
        try:
            X.check_format()
        except ValueError as error:
            raise FastbinError(
                f"the sparse matrix is invalid ({error}); its indices must count from 0"
            ) from None
    X = (X.reshape(1, -1) if X.ndim == 1 else X).tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    n_rows, n_bits = X.shape
    column = X.indices[: X.indptr[-1]]

    def locate(at: int) -> tuple[int, Any]:
        row = int(np.searchsorted(X.indptr, at, "right")) - 1
        return row, names[column[at]] if names else int(column[at])

    ones, gaps = read_bits(X.data[: len(column)], locate)
    if gaps is None and ones.all():
        return BitMatrix(storage.from_lists(X.indptr, column, n_bits), n_bits)
    row = np.repeat(np.arange(n_rows, dtype=column.dtype), np.diff(X.indptr))
    kept = ones if gaps is None else ones | gaps
    return BitMatrix.from_cells(row[kept], column[kept], X.shape, ~ones[kept])


def _pack_bit_vectors(vectors: list[Any]) -> BitMatrix:
    n_bits = next(vector for vector in vectors if hasattr(vector, "GetOnBits")).GetNumBits()
    storage.word_count(n_bits)
    for at, vector in enumerate(vectors):
        if not hasattr(vector, "GetOnBits"):
            raise TypeError(f"row {at} is {vector!r}, not a bit vector; leave out failed molecules")
        if vector.GetNumBits() != n_bits:
            raise FastbinError(f"row {at} has {vector.GetNumBits()} bits, but row 0 has {n_bits}")
    if n_bits <= 16384:
        from rdkit.DataStructs import BitVectToBinaryText

        packed = np.frombuffer(b"".join(map(BitVectToBinaryText, vectors)), np.uint8)
        return BitMatrix.from_words(
            *words_from_bytes(packed.reshape(len(vectors), -1), "little", n_bits)
        )
    lists = [np.fromiter(vector.GetOnBits(), np.int64) for vector in vectors]
    row = np.repeat(np.arange(len(lists)), [len(columns) for columns in lists])
    return BitMatrix.from_cells(row, np.concatenate(lists), (len(lists), n_bits))


def words_from_bytes(u8: Any, bitorder: str, n_columns: int | None) -> tuple[np.ndarray, int]:
    """Packed bytes as words, and their number of columns."""
    if bitorder not in ("little", "big"):
        raise FastbinError(f'bitorder is "little" (RDKit, FPS) or "big" (NumPy), not {bitorder!r}')
    u8 = np.array(np.frombuffer(u8, np.uint8) if isinstance(u8, bytes) else u8, copy=None, ndmin=2)
    if u8.dtype != np.uint8 or u8.ndim != 2:
        raise TypeError(f"packed rows are a 2-D uint8 array, not {u8.ndim}-D {u8.dtype}")
    n_rows, n_bytes = u8.shape
    n_bits = 8 * n_bytes if n_columns is None else n_columns
    if not isinstance(n_bits, (int, np.integer)) or not 0 <= n_bits <= 8 * n_bytes:
        raise FastbinError(f"rows of {n_bytes} bytes cannot hold {n_bits!r} columns")
    n_bits = int(n_bits)
    if bitorder == "little" and n_bytes % 8 == 0 and u8.flags.c_contiguous:
        words = u8.view(np.uint64)
        words = words if words.flags.aligned else words.copy()
    else:
        words = np.zeros((n_rows, (n_bytes + 7) // 8), np.uint64)
        row = f"V{n_bytes}"  # As one element, a short row is copied in half the time.
        for part in storage.chunks(n_rows if n_bytes else 0, n_bytes):
            chunk = (
                np.ascontiguousarray(u8[part])
                if bitorder == "little"
                else _REVERSED_BYTES.take(u8[part])
            )
            words.view(np.uint8)[part, :n_bytes].view(row)[:] = chunk.view(row)
    if n_rows and n_bits < 8 * n_bytes:
        last, later, allowed = (
            words[:, n_bits // 64],
            words[:, n_bits // 64 + 1 :],
            (1 << n_bits % 64) - 1,
        )
        if np.maximum.reduce(last) > allowed or (later.size and later.any()):
            stray = np.flatnonzero((last > allowed) | later.any(axis=1))
            raise FastbinError(
                f"row {stray[0]} has bits set beyond its {n_bits} columns; "
                "check the number of columns and the bit order"
            )
    return words[:, : storage.word_count(n_bits)], n_bits
