"""Result tables, a batch at a time, as CSV or Parquet.

In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe. Floats have the
fewest digits that read back exactly.
"""

import gzip
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbin import arrow
from fastbin.errors import FastbinError
from fastbin.io.atomic import replacing

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
_FORMULA = r"^(\s*[=@]|\s*[-+][\s\S]|[\t\r])"
_PLAIN_NUMBER = r"^[-+]\d+(\.\d+)?$"
_CELLS = 1 << 20


class Picked(NamedTuple):
    """The column `values[rows]`, or `rows` itself if `values` is None. A row of -1 is left empty.

    Use it for ids: they are converted once, however many batches pick from them.
    """

    values: np.ndarray | None
    rows: np.ndarray


Batch = Sequence[Any]
"""Columns, each an array, a list or a `Picked`."""


def check_name(
    path: str | os.PathLike[str], what: str = "a table", suffixes: tuple[str, ...] = SUFFIXES
) -> None:
    """Refuse, before the work, a name that says none of the formats."""
    if not os.fspath(path).lower().endswith(suffixes):
        raise FastbinError(f"cannot write {what} to {path}; end its name in {', '.join(suffixes)}")


def write_table(
    target: str | os.PathLike[str] | IO[bytes], names: Sequence[Any], batches: Iterable[Batch]
) -> None:
    """Write to a path, atomically and in the format that it names, or as CSV to a binary stream.

    A batch is a sequence of columns of one length. A 2-D array of numbers is several columns.

    >>> import io
    >>> ids, out = np.array(["007", "=1+1"]), io.BytesIO()
    >>> write_table(out, ["id", "distance"], [[Picked(ids, np.array([1, 0])), [0.5, 0.25]]])
    >>> print(out.getvalue().decode(), end="")
    id,distance
    '=1+1,0.5
    007,0.25
    """
    if not isinstance(target, str | os.PathLike):
        return write_csv(target, names, batches)
    check_name(target)
    name = os.fspath(target).lower()
    with replacing(target) as unfinished, ExitStack() as stack:
        file: Any = stack.enter_context(open(unfinished, "wb"))
        if name.endswith(".parquet"):
            return _write_parquet(file, names, batches)
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 1, file, 0))
        write_csv(file, names, batches, "\t" if name.endswith((".tsv", ".tsv.gz")) else ",")


def write_csv(
    file: IO[bytes],
    names: Sequence[Any] | None,
    batches: Iterable[Batch],
    delimiter: str = ",",
    converter: "Converter | None" = None,
) -> None:
    """Append to an open stream. Without `names` there is no header.

    Calls that share a `converter` convert their ids only once.
    """
    between, nothing, newline = map(arrow.text_scalar, (delimiter, "", "\n"))
    converter = converter or Converter(delimiter)

    def cells(column: Any) -> pa.Array:
        if not _is_block(column):
            return converter.convert(column)
        starts = arrow.from_numbers(np.arange(len(column) + 1) * column.shape[1])
        lists = pa.LargeListArray.from_arrays(starts, converter.convert(column.reshape(-1)))
        return pc.binary_join(lists, between)

    if names is not None:
        header = converter.convert([str(name) for name in names]).to_pylist()
        file.write(delimiter.join(header).encode() + b"\n")
    for batch in batches:
        batch = [column for column in batch if getattr(column, "shape", ())[1:] != (0,)]
        n_rows = len(batch[0].rows if isinstance(batch[0], Picked) else batch[0])
        width = sum(np.shape(column)[1] if _is_block(column) else 1 for column in batch)
        for start in range(0, n_rows, step := max(1, _CELLS // width)):
            columns = [cells(_part(column, slice(start, start + step))) for column in batch]
            lines = pc.binary_join_element_wise(*columns, between, null_handling="replace")
            lines = pc.binary_join_element_wise(lines, nothing, newline)
            file.write(arrow.text_bytes(lines)[0].data)


def _part(column: Any, rows: slice) -> Any:
    return Picked(column.values, column.rows[rows]) if isinstance(column, Picked) else column[rows]


def _write_parquet(file: IO[bytes], names: Sequence[Any], batches: Iterable[Batch]) -> None:
    import pyarrow.parquet as pq

    names, converter = [str(name) for name in names], Converter(None)
    with ExitStack() as stack:
        writer = None
        for batch in batches:
            columns = [c for part in batch for c in (part.T if _is_block(part) else [part])]
            table = pa.Table.from_arrays([converter.convert(c) for c in columns], names)
            if writer is None:
                writer = stack.enter_context(pq.ParquetWriter(file, table.schema))
            if len(table):
                writer.write_table(table)
        if writer is None:
            pq.write_table(pa.Table.from_arrays([arrow.from_texts([])] * len(names), names), file)


class Converter:
    """Columns as Arrow arrays: typed or, given a delimiter, as the text of CSV cells."""

    def __init__(self, delimiter: str | None) -> None:
        self.delimiter = delimiter
        self.known: dict[int, tuple[np.ndarray, pa.Array]] = {}

    def convert(self, column: Any) -> pa.Array:
        if isinstance(column, Picked):
            return self._pick(column)
        if not isinstance(column, np.ndarray):
            numeric = all(isinstance(value, int | float | np.number) for value in column)
            column = np.array(column, None if numeric else object)
        if column.dtype.kind in "biuf":
            return self._typed(arrow.from_numbers(column))
        texts = arrow.from_texts("" if value is None else str(value) for value in column.tolist())
        return texts if self.delimiter is None else _as_cells(texts, self.delimiter)

    def _typed(self, numbers: pa.Array) -> pa.Array:
        if self.delimiter is None:
            return numbers
        # Ratios of counts repeat, and looking one up is several times faster than printing it.
        if pa.types.is_floating(numbers.type) and len(numbers[:2048].unique()) < 1536:
            coded = numbers.view(f"int{numbers.type.bit_width}").dictionary_encode()
            return coded.dictionary.view(numbers.type).cast(pa.large_string()).take(coded.indices)
        return numbers.cast(pa.large_string())

    def _pick(self, column: Picked) -> pa.Array:
        values, rows = column[0], arrow.from_numbers(column.rows)
        if column.rows.min(initial=0) < 0:
            found = arrow.from_numbers(column.rows >= 0)
            rows = pc.if_else(found, rows, pa.nulls(len(rows), rows.type))
        if values is None:
            return self._typed(rows)
        if id(values) not in self.known:
            if len(self.known) > 16:  # The caller slices anew for every batch.
                self.known.clear()
            self.known[id(values)] = values, self.convert(values)
        return self.known[id(values)][1].take(rows)


def _is_block(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.ndim == 2


def _as_cells(texts: pa.Array, delimiter: str) -> pa.Array:
    nothing, apostrophe, quote = map(arrow.text_scalar, ("", "'", '"'))
    if pc.any(risky := pc.match_substring_regex(texts, _FORMULA)).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(texts, _PLAIN_NUMBER))
        texts = pc.if_else(risky, pc.binary_join_element_wise(apostrophe, texts, nothing), texts)
    # A spreadsheet may split on any of these, and a piece could then start a formula.
    if pc.any(special := pc.match_substring_regex(texts, rf'[{delimiter},;\t"\r\n]')).as_py():
        doubled = pc.replace_substring(texts, '"', '""')
        quoted = pc.binary_join_element_wise(quote, doubled, quote, nothing)
        texts = pc.if_else(special, quoted, texts)
    return texts
