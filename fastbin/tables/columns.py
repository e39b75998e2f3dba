"""`Table` and `Column`: cells as they were read, before anything is guessed about them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastbin import arrow
from fastbin.bits.rows import pack_flags, unpack_flags
from fastbin.errors import FastbinError
from fastbin.spelling import some
from fastbin.tables.words import key_of, text_of

FEW = 32
"""A column with more distinct values than this is not two-valued, however it is spelt."""
_SAMPLE = 2000


def code_type(n_values: int) -> np.dtype:
    return np.min_scalar_type(max(n_values - 1, 0))


class Planes(NamedTuple):
    """Codes in as few bits as they need, so that a yes/no cell waits in a bit or two."""

    bits: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, codes: np.ndarray) -> "Planes":
        powers = 1 << np.arange(max(1, int(codes.max(initial=0)).bit_length()), dtype=codes.dtype)
        return cls(pack_flags(codes & powers[:, None]), len(codes))

    def bins(self) -> np.ndarray:
        """How often each of the codes 0 to 3 occurs, in at most two planes."""
        low, high = self.bits[0], self.bits[-1] * np.uint64(len(self.bits) == 2)
        odd, big, both = np.bitwise_count([low, high, low & high]).sum(1, np.int64)
        return np.array([self.n_rows - odd - big + both, odd - both, big - both, both])

    def unpack(self, out: np.ndarray) -> None:
        *lower, out[:] = unpack_flags(self.bits, self.n_rows).view(np.uint8)
        for plane in reversed(lower):
            out += out
            out |= plane


class Coded(NamedTuple):
    """Row i holds `texts[codes()[i]]`. Columns may share `texts`, so not all of them occur."""

    texts: Sequence[str]
    pieces: np.ndarray | list[Planes]

    def codes(self) -> np.ndarray:
        if isinstance(self.pieces, np.ndarray):
            return self.pieces
        depth = max((len(piece.bits) for piece in self.pieces), default=1)
        codes, start = np.empty(sum(p.n_rows for p in self.pieces), code_type(1 << depth)), 0
        for piece in self.pieces:
            piece.unpack(codes[start : (start := start + piece.n_rows)])
        return codes


@dataclass(eq=False)
class Column:
    name: Any
    cells: Any
    """A `Coded`, a NumPy array of numbers, or Arrow text without nulls or padding."""
    categorical: bool = False
    order: tuple[str, ...] | None = None
    """The levels of an ordered categorical."""
    originals: Callable[[], Any] | None = None
    """A frame's own values, which ids and labels keep."""
    parsed: dict[Any, Any] = field(default_factory=dict)
    """The cells as numbers, kept from fitting to packing."""

    @cached_property
    def coded(self) -> Coded:
        if isinstance(self.cells, Coded):
            return self.cells
        if isinstance(self.cells, np.ndarray):
            return _code_numbers(self.cells)
        coded = arrow.whole(self.cells.dictionary_encode())
        texts = coded.dictionary.to_pylist()
        return Coded(texts, arrow.to_numbers(coded.indices, code_type(len(texts))))

    @cached_property
    def counts(self) -> dict[int, int]:
        """How often each code occurs, if it does."""
        pieces = self.coded.pieces
        if isinstance(pieces, list) and all(len(piece.bits) <= 2 for piece in pieces):
            bins = sum((piece.bins() for piece in pieces), np.zeros(4, np.int64))
        else:
            bins = np.bincount(self.coded.codes())
        return dict(zip(np.flatnonzero(bins).tolist(), bins[bins > 0].tolist()))

    @cached_property
    def tally(self) -> Counter[str]:
        """How often each level occurs."""
        tally: Counter[str] = Counter()
        for code, count in self.counts.items():
            tally[key_of(self.coded.texts[code])] += count
        return tally

    @cached_property
    def sample(self) -> list[str]:
        """Distinct cells from all along the column, found without coding a varied one."""
        if isinstance(self.cells, Coded):
            return [self.cells.texts[code] for code in self.counts][:_SAMPLE]
        rows = np.arange(0, len(self.cells), len(self.cells) // _SAMPLE + 1)
        if isinstance(self.cells, np.ndarray):
            return list(map(text_of, np.unique(self.cells[rows])[: 4 * FEW].tolist()))
        return self.cells.take(arrow.from_numbers(rows)).unique().to_pylist()

    @property
    def is_varied(self) -> bool:
        return len(self.sample) > FEW

    def __len__(self) -> int:
        if not isinstance(self.cells, Coded):
            return len(self.cells)
        pieces = self.cells.pieces
        return len(pieces) if isinstance(pieces, np.ndarray) else sum(p.n_rows for p in pieces)

    def texts(self) -> pa.Array:
        """Every cell, as text."""
        if isinstance(self.cells, pa.Array | pa.ChunkedArray):
            return self.cells
        codes = self.coded.codes()
        texts = arrow.from_texts(self.coded.texts[: int(codes.max(initial=0)) + 1])
        return texts.take(arrow.from_numbers(codes))

    def names(self) -> Any:
        """The cells as ids or labels."""
        return arrow.to_texts(self.texts()) if self.originals is None else self.originals()

    def look_up(self, value_of: Callable[[str], int], dtype: Any) -> np.ndarray:
        """`value_of(level)` for every row, with one call for each distinct cell."""
        codes = self.coded.codes()
        values = {code: value_of(key_of(self.coded.texts[code])) for code in self.counts}
        if len(values) <= 4:  # Comparisons vectorise, and are several times faster than a gather.
            terms = [
                ((codes == code).view(np.int8), value) for code, value in values.items() if value
            ]
            parts = [
                hit if value == 1 else hit * np.dtype(dtype).type(value) for hit, value in terms
            ]
            return (
                reduce(np.add, parts).astype(dtype, copy=False)
                if parts
                else np.zeros(len(codes), dtype)
            )
        table = np.zeros(max(values) + 1, dtype)
        table[list(values)] = list(values.values())
        return table.take(codes)


def _code_numbers(numbers: np.ndarray) -> Coded:
    if numbers.dtype == bool:
        return Coded(["False", "True"], numbers.astype(np.uint8))
    with np.errstate(invalid="ignore"):
        codes = numbers.astype(np.uint8)
    gaps = numbers != numbers
    if ((codes == numbers) | gaps).all() and (top := int(codes.max(initial=0))) < 255:
        codes[gaps] = top + 1
        return Coded([*map(str, range(top + 1)), ""], codes)
    values, places = np.unique(numbers, return_inverse=True)
    return Coded(list(map(text_of, values.tolist())), places.astype(code_type(len(values))))


@dataclass(eq=False)
class Table:
    columns: list[Column]
    n_rows: int
    index: Any = None
    """Row ids that are not a column, such as a pandas index."""
    source: str = "the table"
    notes: list[str] = field(default_factory=list)
    """What a reader guessed about the file, for the summary."""
    semicolons: bool = False
    """Such files come from places where 1.250 may well be a whole number."""
    decimal_commas: bool | None = None
    """Whether any cell has a comma that can only be a decimal mark, once that has been asked."""

    def __post_init__(self) -> None:
        self.named = {column.name: column for column in self.columns}
        if len(self.named) < len(self.columns):
            counts = Counter(column.name for column in self.columns)
            twice = some(name for name, count in counts.items() if count > 1)
            raise FastbinError(f"{self.source} has several columns named {twice}; rename them")
