"""`Rows`, the storage that every kernel reads, and the NumPy operations on it."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastbin.errors import TooLargeError

MAX_COLUMNS = 2**30 - 64  # Listed columns, and their missing flags after them, are int32.
CHUNK_CELLS = 1 << 22


def frozen(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """A contiguous read-only view, so that one compiled kernel serves arrays and memmaps."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


_NO_STARTS = frozen(np.empty(0, np.int64))
_NO_ITEMS = frozen(np.empty(0, np.int32))


class Rows(NamedTuple):
    """Bits as words or, where they are very wide and very sparse, as lists of set columns.

    As words, column c of row i is bit c % 64 of `words[i, c // 64]`, and `starts` is empty.
    As lists, row i has the ascending columns `items[starts[i]:starts[i + 1]]`, and `words` has
    the shape (n, 0). Either way `len(words)` is the number of rows.
    """

    words: np.ndarray
    starts: np.ndarray
    items: np.ndarray


def word_count(n_bits: int) -> int:
    if n_bits > MAX_COLUMNS:
        raise TooLargeError(
            f"{n_bits:,} columns are past the limit of {MAX_COLUMNS:,}; "
            "give each row's set columns to BitMatrix.from_sets, which keeps only those in use"
        )
    return (n_bits + 63) // 64


def is_listed(rows: Rows) -> bool:
    return len(rows.starts) > 0


def suits_lists(n_rows: int, n_bits: int, n_set: int) -> bool:
    """Whether lists take under half the room of words, at a width where that matters."""
    return n_bits > 4096 and 64 * n_set < n_rows * n_bits


def as_words(words: np.ndarray) -> Rows:
    return Rows(frozen(words, np.uint64), _NO_STARTS, _NO_ITEMS)


def as_lists(starts: np.ndarray, items: np.ndarray) -> Rows:
    no_words = frozen(np.empty((len(starts) - 1, 0), np.uint64))
    return Rows(no_words, frozen(starts, np.int64), frozen(items, np.int32))


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    """Row ranges of a few million cells each."""
    step = max(1, CHUNK_CELLS // max(width, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def pack_flags(flags: np.ndarray) -> np.ndarray:
    """Words from an array of booleans, along its last axis."""
    if flags.ndim == 2 and flags.strides[0] == 1 and flags.size > 4096:  # Column by column.
        packed = np.zeros((-(-flags.shape[1] // 8), len(flags)), np.uint8)
        for bit in range(8):
            every_eighth = flags.T[bit::8] != 0
            packed[: len(every_eighth)] |= every_eighth.view(np.uint8) * np.uint8(1 << bit)
        packed = packed.T
    else:
        packed = np.packbits(flags, axis=-1, bitorder="little")
    if packed.shape[-1] % 8 == 0 and packed.flags.c_contiguous:
        return packed.view(np.uint64)
    words = np.zeros((*flags.shape[:-1], word_count(flags.shape[-1])), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


def unpack_flags(words: np.ndarray, n_bits: int) -> np.ndarray:
    packed = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(packed, axis=-1, count=n_bits, bitorder="little").view(bool)


def pack_columns(columns: Iterable[np.ndarray], n_rows: int, n_bits: int) -> np.ndarray:
    """Words from `n_bits` boolean columns, holding only one of them at a time."""
    packed = np.zeros((word_count(n_bits) * 8, n_rows), np.uint8)
    for at, column in enumerate(columns):
        packed[at // 8] |= column.view(np.uint8) * np.uint8(1 << at % 8)
    words = np.empty((n_rows, word_count(n_bits)), np.uint64)
    for part in chunks(n_rows, 16 * len(packed)):
        words.view(np.uint8)[part] = packed[:, part].T
    return words


def from_cells(row: np.ndarray, column: np.ndarray, n_rows: int, n_bits: int) -> Rows:
    """Rows with the given cells set, in the form that suits them. Cells may repeat."""
    width = word_count(n_bits)
    if suits_lists(n_rows, n_bits, len(row)):
        cells = row.astype(np.int64)
        cells <<= 32
        cells |= column
        cells.sort()
        cells = cells[np.append(True, cells[1:] != cells[:-1])[: len(cells)]]
        return as_lists(np.searchsorted(cells, np.arange(n_rows + 1) << 32), cells.astype(np.int32))
    words = np.zeros((n_rows, width), np.uint64)
    for part in chunks(len(row), 8):
        at = row[part].astype(np.int64) * width + (column[part] >> 6)
        np.bitwise_or.at(words.reshape(-1), at, np.uint64(1) << (column[part] & 63).astype("u8"))
    return as_words(words)


def from_lists(starts: np.ndarray, items: np.ndarray, n_bits: int) -> Rows:
    """A copy of rows that are listed as in `Rows`, in the form that suits them."""
    n_rows, width = len(starts) - 1, word_count(n_bits)
    if suits_lists(n_rows, n_bits, len(items)):
        return as_lists(starts.astype(np.int64), items.astype(np.int32))
    words = np.zeros((n_rows, width), np.uint64)
    for part in chunks(n_rows, 64 * len(items) // max(n_rows, 1)):
        ends, own = starts[part.start : part.stop + 1], words[part].reshape(-1)
        columns = items[ends[0] : ends[-1]].astype(np.int64)
        at = np.repeat(np.arange(len(ends) - 1) * width, np.diff(ends)) + (columns >> 6)
        np.add.at(own.view(np.int64), at, 1 << (columns & 63))  # Far faster than `bitwise_or.at`.
    return as_words(words)


def to_cells(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of every set bit."""
    n_rows, width = rows.words.shape
    if is_listed(rows):
        return np.repeat(np.arange(n_rows), np.diff(rows.starts)), rows.items
    flat = rows.words.reshape(-1)
    found = [np.empty(0, np.int64)]
    for part in chunks(len(flat), 64):
        used = np.flatnonzero(flat[part]) + part.start
        bit = np.flatnonzero(unpack_flags(flat[used], 64 * len(used)))
        found.append(used[bit >> 6] * 64 + (bit & 63))
    return np.divmod(np.concatenate(found), max(64 * width, 1))


def to_words(rows: Rows, width: int) -> np.ndarray:
    """The rows as `width` words each, whichever form they are in."""
    if not is_listed(rows):
        return rows.words
    row, column = to_cells(rows)
    words = np.zeros((len(rows.words), width), np.uint64)
    np.bitwise_or.at(words, (row, column >> 6), np.uint64(1) << (column & 63).astype("u8"))
    return words


def take(rows: Rows, chosen: slice | np.ndarray) -> Rows:
    """Some of the rows. A plain slice copies no bits."""
    if not is_listed(rows):
        words = rows.words
        return as_words(words[chosen] if isinstance(chosen, slice) else words.take(chosen, 0))
    first, last = rows.starts[:-1][chosen], rows.starts[1:][chosen]
    starts = np.append(0, np.cumsum(last - first))
    if isinstance(chosen, slice) and chosen.step in (None, 1) and len(first):
        return as_lists(starts, rows.items[first[0] : last[-1]])
    at = np.repeat(first - starts[:-1], last - first) + np.arange(starts[-1])
    return as_lists(starts, rows.items[at])


def transpose(words: np.ndarray, n_bits: int) -> np.ndarray:
    """The words of the transposed bit matrix."""
    turned = np.empty((n_bits, word_count(len(words))), np.uint64)
    for part in chunks(turned.shape[1], 64 * n_bits):
        flags = unpack_flags(words[64 * part.start : 64 * part.stop], n_bits)
        turned[:, part] = pack_flags(flags.T)
    return turned
