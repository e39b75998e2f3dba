"""Delimited text as a `Table`, in one pass and a block at a time."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from fastbin.errors import FileFormatError
from fastbin.host import thread_count
from fastbin.io import cells
from fastbin.io.header import unique_names
from fastbin.io.layout import Layout, find_layout, ragged, single_spaced, split_lines
from fastbin.io.text import (
    BLOCK,
    Source,
    not_text,
    read_line,
    whole_rows,
    without_footer,
    without_last,
)
from fastbin.spelling import option
from fastbin.tables.columns import Coded, Column, Table
from fastbin.tables.words import is_total

_BYTES_PER_COLUMN = 2000
"""In a block at least, since the reader has a fixed cost for each column of each block."""
_SHORT_CUT_AFTER = 2
"""Blocks. A small file is read sooner than Numba is imported."""


@dataclass
class Dialect:
    """What the user said about a file's text. None is guessed."""

    header: bool | None = None
    delimiter: str | None = None
    skip: int = 0
    footer: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    pairs: bool = False
    blanks_are_answers: bool = False
    """A row of empty cells may then be someone who ticked nothing."""
    unread: Callable[[list[str]], set[int]] = lambda names: set()  # noqa: E731
    """Given the names, the positions of columns that nothing will look at."""


def read_head(file: IO[str], path: Source, dialect: Dialect) -> str:
    """Enough whole rows to guess the layout from."""
    for _ in range(dialect.skip):
        if not read_line(file, path):
            break
    head = whole_rows(file, path, BLOCK).removeprefix("\ufeff")
    if "\0" in head:
        raise not_text(path, dialect.encoding, " (it has NUL characters)")
    while (
        head.count("\n") < 10 and len(head) < 16 * BLOCK and (more := whole_rows(file, path, BLOCK))
    ):
        head += more
    return head


def _refuse_totals(first: Column, path: Source) -> None:
    if len(first) < 3:
        return
    if isinstance(first.cells, Coded):
        last = first.cells.texts[first.cells.codes()[-1]]
    else:
        last = first.cells[-1].as_py()
    if is_total(last) and first.tally[last] == 1:
        raise FileFormatError(
            f"{path} ends in a row named {last!r}; leave it out with {option('footer', 1)}, "
            f"or keep it with {option('footer', 0)}"
        )


def _varied(layout: Layout) -> np.ndarray:
    columns = list(zip(*layout.sample)) or [()] * len(layout.names)
    limit = min(100, max(8, len(layout.sample) // 2))
    return np.array([len(set(column)) > limit for column in columns])


def read(file: IO[str], path: Source, dialect: Dialect) -> Table:
    head = read_head(file, path, dialect)
    if not (following := whole_rows(file, path, BLOCK)):
        head = without_last(head, dialect.footer or 0)
    layout = find_layout(head, path, dialect.header, dialect.delimiter, dialect.pairs)
    varied, sample = _varied(layout) | dialect.pairs, layout.sample
    unnamed = [at for at, name in enumerate(layout.names) if not name]
    unread = set()
    if layout.has_header and all(any(row[at] for row in sample) for at in unnamed):
        unread = dialect.unread(unique_names(list(layout.names)))
    has_ids = 0.9 * len(sample) <= len({row[0] for row in sample if row[0]})
    gatherer = cells.Gatherer(varied, unread, dialect.blanks_are_answers and not has_ids)
    size = min(max(BLOCK, _BYTES_PER_COLUMN * len(varied)), 16 * BLOCK)
    first = head.split("\n", layout.first_line)[-1]
    blocks = filter(None, chain([first, following], iter(lambda: whole_rows(file, path, size), "")))
    if following and dialect.footer:
        blocks = filter(None, without_footer(blocks, dialect.footer))
    line = dialect.skip + layout.first_line + 1
    for block in _read_blocks(blocks, layout.delimiter, gatherer):
        if isinstance(block, _Fault):
            raise block.error(path, line, len(varied))
        gatherer.add(block)
        line += block.n_lines
    if gatherer.n_blank_rows:
        layout.notes.append(f"skipped {gatherer.n_blank_rows:,} blank rows")
    columns = _named(layout, [Column(None, found) for found in gatherer.finish()])
    if dialect.footer is None and columns and not dialect.pairs:
        _refuse_totals(columns[0], path)
    return Table(columns, gatherer.n_rows, source=str(path), notes=layout.notes)


@dataclass
class _Fault:
    """A bad line, which a thread finds before its number in the file is known."""

    offset: int
    text: str
    n_cells: int | None

    def error(self, path: Source, first_line: int, width: int) -> FileFormatError:
        if self.n_cells is not None:
            return ragged(path, first_line + self.offset, self.text, self.n_cells, width)
        return FileFormatError(
            f"{path}, line {first_line + self.offset}: a cell opens with a quote that is not "
            "closed; close it, or double the quote inside a quoted cell"
        )


def _unclosed_quote(text: str, delimiter: str) -> _Fault | None:
    """The reader would take the following rows for part of the cell."""
    reader, line = split_lines(StringIO(text), delimiter, strict=True), 0
    while True:
        try:
            if next(reader, None) is None:
                return None
        except csv.Error as error:
            if reader.line_num > line + 1 or "end of data" in str(error):
                return _Fault(line, "", None)
        line = reader.line_num


def _read_blocks(
    blocks: Iterator[str], delimiter: str, gatherer: cells.Gatherer
) -> Iterator[cells.Block | _Fault]:
    varied = gatherer.varied

    def read_one(task: tuple[str, Any]) -> cells.Block | _Fault:
        text, known = task
        text = single_spaced(text) if delimiter == " " else text
        data = text.encode()
        if known and (block := read_known(data, delimiter, varied, known)):
            return block
        try:
            block = cells.read_block(data, delimiter, varied)
        except cells.RaggedRow as row:
            at = re.search(f"^{re.escape(row.args[0])}$", text, re.MULTILINE)
            offset = text.count("\n", 0, at.start() if at else 0)
            return _unclosed_quote(text, delimiter) or _Fault(offset, *row.args)
        except ValueError:
            if fault := _unclosed_quote(text, delimiter):
                return fault
            raise
        suspect = '"' in text and (block.codes.shape[1] != block.n_lines or text.count('"') % 2)
        return (suspect and _unclosed_quote(text, delimiter)) or block

    for text in islice(blocks, 1):
        yield read_one((text, None))
    if len(waiting := list(islice(blocks, _SHORT_CUT_AFTER))) < _SHORT_CUT_AFTER:
        yield from (read_one((text, None)) for text in waiting)
        return
    from fastbin.engine.threads import in_order
    from fastbin.io.known import read_known, vocabulary

    def tasks() -> Iterator[tuple[str, Any]]:
        size, known = 0, None
        for text in chain(waiting, blocks):
            if size != len(gatherer.codes) and not varied.all():
                size, known = len(gatherer.codes), vocabulary(gatherer.codes)
            yield text, known

    yield from in_order(read_one, tasks(), thread_count(None))


def _named(layout: Layout, columns: list[Column]) -> list[Column]:
    """Name the columns, less the empty ones that a spreadsheet leaves around a table."""
    kept = [at for at, name in enumerate(layout.names) if name or _has_cells(columns[at])]
    if not layout.has_header and kept:
        kept = list(range(kept[0], kept[-1] + 1))
    numbered = [f"V{at + 1}" for at in range(len(kept))]
    names = unique_names([layout.names[at] for at in kept]) if layout.has_header else numbered
    return [Column(name, columns[at].cells) for name, at in zip(names, kept)]


def _has_cells(column: Column) -> bool:
    return any(column.sample) or any(column.tally)
