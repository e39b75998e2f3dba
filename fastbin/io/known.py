"""A short cut through large yes/no tables: cells that the reader has already seen.

Nearly every cell repeats one of a few spellings. Where all of a block's do, a kernel turns them
straight into codes and leaves only the varied columns to the reader. It gives up at a new
spelling, an odd line or a quoted delimiter, and the reader then takes the whole block, so the
short cut decides nothing about the format.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from fastbin.bits.rows import frozen
from fastbin.io.cells import Block, RaggedRow, parse
from fastbin.kernels.jit import inline, kernel, routine
from fastbin.kernels.scalars import address, at, cast, lowest_bit, popcount

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 12
_TILE = 64  # Rows whose text stays in cache while each column passes over them.
# A cell's head is its first eight bytes, filled up with 0xFF, which UTF-8 never uses.
_FILLS = np.array([2**64 - 2 ** (8 * min(length, 8)) for length in range(16)], np.uint64)
_NO_HEAD = np.uint64(0xFEFEFEFEFEFEFEFE)
_ONE, _NEWLINE = np.uint64(1), 10


class Vocabulary(NamedTuple):
    """A hash table on a spelling's head, with linear probing."""

    heads: np.ndarray
    short_heads: np.ndarray
    """Only those that are a whole spelling."""
    codes: np.ndarray
    lengths: np.ndarray
    """-1 in an empty slot."""
    starts: np.ndarray
    """Where each spelling begins in `text`."""
    text: np.ndarray


def vocabulary(codes: dict[str, int]) -> Vocabulary | None:
    """Each spelling, bare and quoted. None if there are too many for a byte each."""
    if len(codes) > 1000 or max(codes.values()) > 255:
        return None
    size, text = 1 << _SLOT_BITS, bytearray()
    heads, found = np.full(size, _NO_HEAD), np.zeros(size, np.uint8)
    lengths, starts = np.full((2, size), -1, np.int32)
    for cell, code in codes.items():
        for spelling in () if '"' in cell else (cell.encode(), f'"{cell}"'.encode()):
            head = int.from_bytes(spelling[:8].ljust(8, b"\xff"), "little")
            slot = head * int(_MULTIPLIER) % 2**64 >> 64 - _SLOT_BITS
            while lengths[slot] >= 0:
                slot = (slot + 1) % size
            heads[slot], found[slot] = head, code
            lengths[slot], starts[slot] = len(spelling), len(text)
            text += spelling
    short_heads = np.where(lengths <= 8, heads, _NO_HEAD)
    padded = np.array(text + bytes(8), np.uint8)
    return Vocabulary(*map(frozen, [heads, short_heads, found, lengths, starts, padded]))


@inline
def _head(where: int, length: int) -> Any:
    """Right for a length under 16."""
    return cast(where, np.uint64)[0] | _FILLS[length & 15]


@inline
def _slot(head: Any) -> Any:
    return np.int64(head * _MULTIPLIER >> np.uint64(64 - _SLOT_BITS))


@inline
def _same_tails(first: int, second: int, length: int) -> bool:
    for done in range(8, length, 8):
        left = min(length - done, 8)
        if _head(first + done, left) != _head(second + done, left):
            return False
    return True


@kernel
def _list_ends(marks: Any, ends: Any) -> None:
    """The positions of the set bits, from `ends[1]` on. It may write 12 spare ones."""
    out = at(ends, 1)
    for index in range(len(marks)):
        word = marks[index]
        count = popcount(word)
        for done in range(0, count, 12):  # In fixed runs, since the count is hard to predict.
            for step in range(12):
                out[done + step] = 64 * index + lowest_bit(word)
                word &= word - _ONE
        out = at(out, count)


@inline
def _code_of(where: int, length: int, known: Any) -> Any:
    """A cell's code, or a negative number."""
    heads, lengths = cast(known.heads, np.uint64), cast(known.lengths, np.int32)
    head = _head(where, min(length, 8))
    slot = _slot(head)
    while lengths[slot] >= 0:
        if (heads[slot] == head) & (lengths[slot] == length) and (
            length <= 8 or _same_tails(where, address(known.text) + known.starts[slot], length)
        ):
            return np.int64(cast(known.codes, np.uint8)[slot])
        slot = (slot + 1) & ((1 << _SLOT_BITS) - 1)
    return -1


@routine
def _code_short(base: int, end: Any, width: int, out: Any, count: int, known: Any) -> bool:
    """Code a run of one column without a branch. True if each cell was short and in its slot."""
    heads, codes = cast(known.short_heads, np.uint64), cast(known.codes, np.uint8)
    wrong, spare = np.uint64(0), 0
    for row in range(count):
        start = np.int64(end[0])
        length = end[1] - start - 1
        head = _head(base + start + 1, length)
        slot = _slot(head)
        wrong |= heads[slot] ^ head
        spare |= 8 - length
        out[row] = codes[slot]
        end = at(end, width)
    return wrong == 0 and spare >= 0


@kernel
def _code_cells(data: Any, ends: Any, known: Any, columns: Any, codes: Any, rest: Any) -> int:
    """Fill `codes`, and copy the varied cells to `rest`. Returns the bytes copied, or -1.

    Cell k lies between `ends[k]` and `ends[k + 1]`. `data` has eight spare bytes.
    """
    base, text, kept = address(data), cast(data, np.uint8), cast(rest, np.uint8)
    few, others = columns
    width, n_rows, n_kept = len(few) + len(others), codes.shape[1], 0
    for first in range(0, n_rows, _TILE):
        last, unknown = min(first + _TILE, n_rows), 0
        for index in range(len(few)):
            out, end = at(codes, index), at(ends, first * width + few[index])
            if _code_short(base, end, width, at(out, first), last - first, known):
                continue
            for row in range(first, last):
                code = _code_of(base + end[0] + 1, end[1] - end[0] - 1, known)
                out[row] = code
                unknown |= code
                end = at(end, width)
        for row in range(first, last):
            end = at(ends, row * width)
            if unknown < 0 or text[end[width]] != _NEWLINE:
                return -1
            for column in others:
                for position in range(end[column] + 1, end[column + 1] + 1):
                    kept[n_kept] = text[position]
                    n_kept += 1
            if n_kept:
                kept[n_kept - 1] = _NEWLINE
    return n_kept


@kernel
def _mark_ends(data: Any, size: int, delimiter: int, flags: Any) -> int:
    """Flag each delimiter and newline, and count the newlines."""
    text, out, n_lines = cast(data, np.uint8), cast(flags, np.uint8), np.uint32(0)
    mark = np.uint8(delimiter)
    for index in range(size):
        is_newline = text[index] == np.uint8(_NEWLINE)
        out[index] = is_newline | (text[index] == mark)
        n_lines = np.uint32(n_lines + np.uint32(is_newline))
    return int(n_lines)


def read_known(data: bytes, delimiter: str, varied: np.ndarray, known: Vocabulary) -> Block | None:
    text = np.frombuffer(data + bytes(8), np.uint8)
    flags = np.empty(-(-len(data) // 64) * 64, bool)
    flags[-64:] = False
    n_rows = _mark_ends(text, len(data), ord(delimiter), flags)
    marks = np.packbits(flags, bitorder="little").view(np.uint64)
    if np.bitwise_count(marks).sum() != n_rows * len(varied):
        return None
    ends = np.empty(n_rows * len(varied) + 13, np.int32)
    ends[0] = -1
    _list_ends(marks, ends)
    n_varied = int(varied.sum())
    codes, rest = np.empty((len(varied) - n_varied, n_rows), np.uint8), flags.view(np.uint8)
    columns = np.flatnonzero(~varied), np.flatnonzero(varied)
    if (size := _code_cells(text, ends, known, columns, codes, rest)) < 0:
        return None
    try:
        texts = parse(rest[:size], delimiter, n_varied, True) if n_varied else []
    except (RaggedRow, ValueError):
        return None
    if texts and len(texts[0]) != n_rows:
        return None
    return Block(None, codes, [pc.utf8_trim_whitespace(cells) for cells in texts], n_rows)
