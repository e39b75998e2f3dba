"""`BitMatrix`: packed rows with their names and their missing values."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.groups import Group
from fastbin.bits.rows import Rows, frozen, word_count
from fastbin.errors import FastbinError


def as_names(values: Any, n_rows: int, what: str = "ids") -> np.ndarray | None:
    """Row ids or class labels as a 1-D array of numbers, of strings or, if mixed, of objects."""
    if values is None:
        return None
    if not isinstance(values, np.ndarray) or values.dtype == object:
        listed = values.tolist() if hasattr(values, "tolist") else list(values)
        kinds = set(map(type, listed))
        if all(issubclass(kind, str) for kind in kinds):
            values = np.array(listed, "T")
        elif len(kinds) == 1 and isinstance(listed[0], int | float | np.number):
            values = np.array(listed)
            if isinstance(listed[0], int) and values.dtype.kind == "f":  # Some pass 2 ** 63.
                values = np.array(listed, np.uint64 if min(listed) >= 0 else object)
        else:
            values = np.fromiter(listed, object, len(listed))
    if values.shape != (n_rows,):
        raise FastbinError(
            f"the {what} have the shape {values.shape}; give one per row, ({n_rows},)"
        )
    return values.astype("T") if values.dtype.kind in "US" else values


@dataclass(eq=False, repr=False)
class BitMatrix:
    """Rows of yes/no values in uint64 words. Build one with `pack`, `load` or a `from_` method.

    >>> bits = BitMatrix.from_sets([["tea", "milk"], ["tea"]])
    >>> bits.columns, bits.to_numpy().tolist()
    (('milk', 'tea'), [[True, True], [False, True]])
    """

    rows: Rows
    """Each row's values and then, from the next whole word, its missing flags if `masked`.
    A missing value's own bit is 0, and so is all padding."""
    n_bits: int
    masked: bool = False
    ids: np.ndarray | None = None
    columns: tuple[Hashable, ...] | None = None
    """The names of the bit columns, then of the numeric ones."""
    itemized: bool = False
    """The columns are the items that happened to occur: any other item is absent."""
    fingerprint: str | None = None
    """The `#type` of an FPS file. Different types are never compared."""
    groups: tuple[Group, ...] | None = None
    """An encoded table's columns. None means that every bit is an asymmetric column."""
    numbers: np.ndarray | None = None
    """Numeric columns beside the bits: float64, with NaN for missing."""
    labels: np.ndarray | None = None
    """A class per row, kept out of every distance."""
    encoding: str | None = None
    """The JSON of the `Encoder` that made these rows."""
    source: str | None = None
    """The file that `load` read these rows from, which no result may replace."""

    ndim = 2  # With `shape`, what scikit-learn's ColumnTransformer asks of a result.

    def __post_init__(self) -> None:
        if self.ids is not None or self.labels is not None:
            self.ids = as_names(self.ids, len(self))
            self.labels = as_names(self.labels, len(self), "labels")
        if self.numbers is not None:
            self.numbers = frozen(self.numbers, np.float64)
        if self.columns is not None:
            self.columns = tuple(self.columns)
            if len(self.columns) != self.shape[1]:
                raise FastbinError(f"{len(self.columns)} names for {self.shape[1]} columns")

    @classmethod
    def from_words(
        cls, words: np.ndarray, n_bits: int, missing: np.ndarray | None = None, **fields: Any
    ) -> "BitMatrix":
        """Wrap (n, ceil(n_bits / 64)) uint64 words, and missing flags of the same shape."""
        masked = missing is not None and bool(missing.any())
        if missing is not None and masked:
            words = np.hstack([words & ~missing, missing])
        rows = storage.as_words(words)
        if n_bits > 4096:
            parts = storage.chunks(*words.shape)
            n_set = sum(int(np.bitwise_count(words[part]).sum()) for part in parts)
            if storage.suits_lists(len(words), n_bits, n_set):
                rows = storage.from_cells(*storage.to_cells(rows), len(words), 64 * words.shape[1])
        return cls(rows, n_bits, masked, **fields)

    @classmethod
    def from_cells(
        cls,
        row: np.ndarray,
        column: np.ndarray,
        shape: tuple[int, int],
        missing: np.ndarray | None = None,
        **fields: Any,
    ) -> "BitMatrix":
        """Set the listed cells, or mark them as missing where `missing` is true."""
        n_rows, n_bits = shape
        if missing is None or not missing.any():
            return cls(storage.from_cells(row, column, n_rows, n_bits), n_bits, **fields)
        flags_at = 64 * word_count(n_bits)
        rows = storage.from_cells(row, column + flags_at * missing, n_rows, 2 * flags_at)
        return cls(rows, n_bits, True, **fields)

    @classmethod
    def from_packed(
        cls, u8: Any, *, bitorder: str, n_columns: int | None = None, ids: Any = None
    ) -> "BitMatrix":
        """Rows of packed bytes. RDKit, FAISS and FPS use "little"; `np.packbits` uses "big".

        Contiguous little-order rows of whole words are used in place, not copied.
        """
        from fastbin.bits.packing import words_from_bytes

        return cls.from_words(*words_from_bytes(u8, bitorder, n_columns), ids=ids)

    @classmethod
    def from_sets(cls, baskets: Iterable[Iterable[Hashable]], *, ids: Any = None) -> "BitMatrix":
        """A row per basket and a column per distinct item, in sorted order."""
        from fastbin.bits.sets import pack_sets

        return pack_sets(baskets, ids)

    @property
    def shape(self) -> tuple[int, int]:
        n_numbers = 0 if self.numbers is None else self.numbers.shape[1]
        return len(self.rows.words), self.n_bits + n_numbers

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        """Each named column's position."""
        return {name: at for at, name in enumerate(self.columns or ())}

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self.rows, self.numbers) if part is not None)

    @property
    def words(self) -> np.ndarray:
        """The values as (n, ceil(n_bits / 64)) uint64. Listed rows are expanded: slice first."""
        width = word_count(self.n_bits)
        return storage.to_words(self.rows, width * (1 + self.masked))[:, :width]

    @property
    def missing(self) -> np.ndarray | None:
        """The missing flags, laid out as `words`, or None."""
        width = word_count(self.n_bits)
        return storage.to_words(self.rows, 2 * width)[:, width:] if self.masked else None

    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row and column of each cell that is set or missing, and which are missing."""
        row, column = storage.to_cells(self.rows)
        missing, column = np.divmod(column, max(64 * word_count(self.n_bits), 1))
        return row, column, missing.astype(bool)

    @property
    def T(self) -> "BitMatrix":
        """Columns as rows, to compare the variables with each other."""
        if any(group.kind not in ("asymmetric", "symmetric") for group in self.groups or ()):
            raise FastbinError("only two-valued columns can be transposed; ignore the others")
        names: dict[str, Any] = {
            "ids": self.columns,
            "columns": None if self.ids is None else self.ids.tolist(),
            "source": self.source,
        }
        if storage.is_listed(self.rows):
            row, column, missing = self.cells()
            return BitMatrix.from_cells(column, row, (self.n_bits, len(self)), missing, **names)
        flags = None if self.missing is None else storage.transpose(self.missing, self.n_bits)
        words = storage.transpose(self.words, self.n_bits)
        return BitMatrix.from_words(words, len(self), flags, **names)

    def to_numpy(self) -> np.ndarray:
        """A bool array or, with missing values or numeric columns, float64 with NaN."""
        values = storage.unpack_flags(self.words, self.n_bits)
        if (missing := self.missing) is not None:
            values = np.where(storage.unpack_flags(missing, self.n_bits), np.nan, values)
        return values if self.numbers is None else np.hstack([values, self.numbers])

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.fastbin` file, or FPS if the name ends in `.fps[.gz]`. `load` reads both."""
        from fastbin.io.saving import save

        save(self, path)

    def __len__(self) -> int:
        return len(self.rows.words)

    def __iter__(self) -> Iterator["BitMatrix"]:
        return (self[at] for at in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.to_numpy(), dtype)

    def __getitem__(self, chosen: Any) -> "BitMatrix":
        """Rows by position, slice, list or boolean mask. One row is still a matrix."""
        if isinstance(chosen, tuple):  # scikit-learn asks for bits[rows, ...]
            if len(chosen) != 2 or not (chosen[1] is ... or _is_everything(chosen[1])):
                raise TypeError("a BitMatrix is indexed by rows; for columns use bits.T[columns].T")
            chosen = chosen[0]
        if not isinstance(chosen, slice):
            chosen = np.atleast_1d(chosen)
            if chosen.dtype == bool and chosen.shape == (len(self),):
                chosen = np.flatnonzero(chosen)
            if chosen.ndim > 1 or (chosen.size and chosen.dtype.kind not in "iu"):
                raise TypeError(f"choose rows by position, or by a mask of {len(self)} booleans")
            chosen = chosen.astype(np.intp, copy=False)
        per_row = {name: getattr(self, name) for name in ("ids", "labels", "numbers")}
        kept = {name: values[chosen] for name, values in per_row.items() if values is not None}
        return replace(self, rows=storage.take(self.rows, chosen), **kept)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, ({field.name: getattr(self, field.name) for field in fields(self)},)

    def __repr__(self) -> str:
        note = ", with missing values" if self.masked else ""
        return f"<BitMatrix of {len(self):,} rows and {self.shape[1]:,} columns{note}>"


def _is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key == slice(None)


def _unpickle(state: dict[str, Any]) -> BitMatrix:
    return BitMatrix(**{**state, "rows": Rows(*map(frozen, state["rows"]))})
