"""A short cut through large yes/no tables: cells that the reader has already seen.

Nearly every cell repeats one of a few spellings. Where all of a block's do, a kernel turns them
straight into codes and leaves only the varied columns to the reader. It gives up at a new
spelling, an odd line or a quoted delimiter, and the reader then takes the whole block, so the
short cut decides nothing about the format.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastbin.bits.rows import frozen
from fastbin.io.cells import Block, RaggedRow, parse
from fastbin.kernels.jit import inline, kernel, routine
from fastbin.kernels.scalars import I32, I64, address, at, cast, lowest_bit, popcount

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 12
_TILE = 64  # Rows whose text stays in cache while each column passes over them.
# A cell's head is its first eight bytes, filled up with 0xFF, which UTF-8 never uses.
# The last fill, for cells that are too long, makes a head that no spelling has.
_FILLS = np.array([*(2**64 - 2 ** (8 * length) for length in range(9)), 0xFF], np.uint64)
_NO_HEAD = np.uint64(0xFEFEFEFEFEFEFEFE)
_PADDING = 64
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
    return cast(where, np.uint64)[0] | _FILLS[min(np.uint64(length), np.uint64(9))]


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


@intrinsic
def _matches(_: Any, where: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes at an address, set where it equals `byte`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        text = builder.load(builder.inttoptr(args[0], vector.as_pointer()), align=1)
        first = builder.insert_element(vector(None), builder.trunc(args[1], vector.element), I32(0))
        wanted = builder.shuffle_vector(first, first, ir.VectorType(I32, 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", text, wanted), I64)

    return types.uint64(types.int64, types.int64), emit


@routine
def _list_ends(base: int, start: int, size: int, delimiter: int, ends: Any, wanted: int) -> bool:
    """Find where the next `wanted` cells end, if there are so many. It may write 80 spare ends."""
    ends[0], found = start - 1, 0
    while found < wanted and start < size:
        word = _matches(base + start, delimiter) | _matches(base + start, _NEWLINE)
        count, out = popcount(word), at(ends, found + 1)
        for done in range(0, count, 12):  # In fixed runs, since the count is hard to predict.
            for step in range(12):
                out[done + step] = start + lowest_bit(word)
                word &= word - _ONE
        found, start = found + count, start + 64
    return found >= wanted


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
    wrong = np.uint64(0)
    for row in range(count):
        start = np.int64(end[0])
        length = end[1] - start - 1
        head = _head(base + start + 1, length)
        slot = _slot(head)
        wrong |= heads[slot] ^ head
        out[row] = codes[slot]
        end = at(end, width)
    return wrong == 0


@kernel
def _code_cells(data: Any, delimiter: int, known: Any, few: Any, varied: Any) -> Any:
    """Whether every line was served; the `few` columns' codes; and lines of the `varied` cells."""
    base, text, size = address(data), cast(data, np.uint8), len(data) - _PADDING
    width, n_rows, n_kept, start = len(few) + len(varied), 0, 0, 0
    for position in range(0, size, 64):
        n_rows += popcount(_matches(base + position, _NEWLINE))
    if n_rows * width > size:
        return False, np.empty((0, 0), np.uint8), np.empty(0, np.uint8)
    codes = np.empty((len(few), n_rows), np.uint8)
    rest = np.empty(size if len(varied) else 0, np.uint8)
    ends = np.empty(min(_TILE, n_rows) * width + 81, np.int32)
    for first in range(0, n_rows, _TILE):
        count, unknown = min(_TILE, n_rows - first), 0
        if not _list_ends(base, start, size, delimiter, at(ends, 0), count * width):
            return False, codes, rest
        for index in range(len(few)):
            out, end = at(at(codes, index), first), at(ends, few[index])
            if not _code_short(base, end, width, out, count, known):
                for row in range(count):
                    code = _code_of(base + end[0] + 1, end[1] - end[0] - 1, known)
                    out[row] = code
                    unknown |= code
                    end = at(end, width)
        # With a newline after every `width` cells, and no more lines than that, the rows are even.
        for row in range(count):
            end = at(ends, row * width)
            if unknown < 0 or text[end[width]] != _NEWLINE:
                return False, codes, rest
            for column in varied:
                for position in range(end[column] + 1, end[column + 1] + 1):
                    rest[n_kept] = text[position]
                    n_kept += 1
            if n_kept:
                rest[n_kept - 1] = _NEWLINE
        start = ends[count * width] + 1
    return start == size, codes, rest[:n_kept]


def read_known(data: bytes, delimiter: str, varied: np.ndarray, known: Vocabulary) -> Block | None:
    text, columns = np.frombuffer(data + bytes(_PADDING), np.uint8), varied.nonzero()[0]
    served, codes, rest = _code_cells(text, ord(delimiter), known, (~varied).nonzero()[0], columns)
    try:
        texts = parse(rest, delimiter, len(columns), True) if served and len(columns) else []
    except (RaggedRow, ValueError):
        return None
    if not served or (texts and len(texts[0]) != codes.shape[1]):
        return None
    return Block(None, codes, [pc.utf8_trim_whitespace(cells) for cells in texts], codes.shape[1])
