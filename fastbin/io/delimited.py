"""Delimited text as a `Table`, in one pass and a block at a time."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow.compute as pc

from fastbin import arrow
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
from fastbin.spelling import counted, option
from fastbin.tables.columns import Coded, Column, Table
from fastbin.tables.evidence import holds_ids
from fastbin.tables.words import is_footnote, is_total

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
    skip_blank_rows: bool = False
    blanks_are_answers: bool = False
    """A row of empty cells is then someone who ticked nothing, unless such a one has an id."""
    has_ids: bool | None = None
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


def unclear_blanks(path: Source, count: int, keep: str) -> FileFormatError:
    return FileFormatError(
        f"{path} has {counted(count, 'blank row')}, and no ids to tell an empty answer from a gap; "
        f"use {keep} to keep such rows, or {option('skip_blank_rows')}"
    )


def _has_ids(layout: Layout) -> bool:
    """Whether the first column that is in use names the rows."""
    at = next((at for at, cells in enumerate(zip(*layout.sample)) if any(cells)), 0)
    cells = arrow.from_texts(row[at] for row in layout.sample)
    return holds_ids(Column(layout.names[at] if layout.has_header else "V1", cells))


def _refuse_repeated_header(ids: Column, path: Source) -> None:
    if ids.name and pc.index(ids.texts(), arrow.text_scalar(ids.name)).as_py() >= 0:
        raise FileFormatError(
            f"{path} has a row named {ids.name!r}, as where files are joined with their headers; "
            f"remove it, or keep it with {option('header', True)}"
        )


def _refuse_footer(first: Column, path: Source) -> None:
    if len(first) < 3:
        return
    if isinstance(first.cells, Coded):
        last = first.cells.texts[first.cells.codes()[-1]]
    else:
        last = first.cells[-1].as_py()
    if (is_total(last) or is_footnote(last)) and first.tally[last] == 1:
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
    layout = find_layout(head, path, dialect.header, dialect.delimiter, dialect.pairs, dialect.skip)
    varied, sample = _varied(layout) | dialect.pairs, layout.sample
    unnamed = [at for at, name in enumerate(layout.names) if not name]
    unread = set()
    if layout.has_header and all(any(row[at] for row in sample) for at in unnamed):
        unread = dialect.unread(unique_names(list(layout.names)))
    ids_lead = _has_ids(layout)
    has_ids = ids_lead if dialect.has_ids is None else dialect.has_ids
    keep_blank_rows = not (has_ids or dialect.pairs or dialect.skip_blank_rows)
    gatherer = cells.Gatherer(varied, unread, keep_blank_rows)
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
    if n_blank := gatherer.n_blank_rows:
        if keep_blank_rows and not dialect.blanks_are_answers:
            keep = f"{option('blank', 'absent')} or {option('blank', 'missing')}"
            raise unclear_blanks(path, n_blank, keep)
        done = "kept" if keep_blank_rows else "skipped"
        layout.notes.append(f"{done} {counted(n_blank, 'blank row')}")
    columns = _named(layout, [Column(None, found) for found in gatherer.finish()])
    if dialect.footer is None and columns and not dialect.pairs:
        _refuse_footer(columns[0], path)
    if ids_lead and layout.has_header and dialect.header is None and columns:
        _refuse_repeated_header(columns[0], path)
    semicolons = layout.delimiter == ";"
    return Table(columns, gatherer.n_rows, None, str(path), layout.notes, semicolons)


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
