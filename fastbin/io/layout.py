"""From the top of a delimited file: its delimiter, and where its header and its rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import dropwhile
from typing import Any, NamedTuple

from fastbin.errors import FastbinError, FileFormatError, TooLargeError
from fastbin.io.header import heads_ids, is_header
from fastbin.io.text import MAX_LINE, Source
from fastbin.spelling import counted, flag, option, some

MAX_COLUMNS = 1_000_000
DELIMITERS = "\t;|,"  # A tie goes to the first: commas are also decimal marks.


class Row(NamedTuple):
    cells: list[str]
    first_line: int
    """From 0."""
    next_line: int


@dataclass
class Layout:
    delimiter: str
    names: list[str]
    has_header: bool
    first_line: int
    """The line, from 0, where the data begin."""
    sample: list[list[str]]
    """The first rows of data."""
    notes: list[str]


def as_delimiter(given: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise FastbinError(f"the delimiter is one character, tab or space, not {given!r}")
    return character


def split_lines(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=not strict, strict=strict)


def single_spaced(text: str) -> str:
    """Columns that were aligned with spaces, with one space between them."""
    if "  " not in text and " \n" not in text and "\n " not in text and text[:1] != " ":
        return text
    return re.sub(r'("[^"\n]*")|^ +| +$|( ) +', r"\1\2", text, flags=re.MULTILINE)


def rows_of(text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not blank, with their cells trimmed."""
    reader = split_lines(StringIO(single_spaced(text) if delimiter == " " else text), delimiter)
    line = 0
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(cells, line, reader.line_num)
        line = reader.line_num


def _top(text: str, delimiter: str, n_rows: int) -> list[Row]:
    rows, n_cells = [], 0
    for row in rows_of(text, delimiter):
        rows.append(row)
        if len(rows) == n_rows or (
            (n_cells := n_cells + len(row.cells)) > 20_000 and len(rows) > 40
        ):
            break
    return rows


def _width(rows: list[Row]) -> int:
    """The commonest number of cells; of equals, the one that is last seen."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _choose_delimiter(text: str) -> str:
    def evenness(delimiter: str) -> float:
        rows = _top(text, delimiter, 50) if delimiter in text else []
        if not rows or (width := _width(rows)) == 1:
            return 0
        return sum(len(row.cells) == width for row in rows) / len(rows)

    scores = {delimiter: evenness(delimiter) for delimiter in DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if scores[best]:
        return best
    first_row = text.lstrip().partition("\n")[0]
    return (
        " "
        if " " in first_row and not any(d in text for d in DELIMITERS) and evenness(" ") > 0.6
        else ","
    )


def ragged(path: Source, line: int, text: str, found: int, width: int) -> FileFormatError:
    return FileFormatError(
        f"{path}, line {line}: {counted(found, 'cell')} where the table has {width}, in "
        f"{some([text])}; mend it, check the {flag('delimiter')}, {flag('skip')} and "
        f"{flag('footer')} options or, if each line lists items, use {option('format', 'baskets')}"
    )


def find_layout(
    text: str, path: Source, header: bool | None, delimiter: str | None, pairs: bool, skipped: int
) -> Layout:
    """`text` begins `skipped` lines into the file."""
    if text.lstrip()[:1] in ("{", "<") and re.match(r'\s*(\{\s*"|<\?xml|<!DOCTYPE|<html)', text):
        raise FileFormatError(f"{path} holds JSON or markup, not a table; save it as CSV")
    delimiter = _choose_delimiter(text) if delimiter is None else as_delimiter(delimiter)
    if text.count(delimiter, 0, text.find("\n")) >= MAX_COLUMNS:
        raise TooLargeError(
            f"{path} is past the limit of {MAX_COLUMNS:,} columns; "
            f"use {option('format', 'pairs')} or Matrix Market for such wide data"
        )
    if not (rows := _top(text, delimiter, 1000)):
        raise FileFormatError(f"{path} has no rows")
    width = _width(rows)

    def number(row: Row) -> int:
        return skipped + row.first_line + 1

    def below(row: Row) -> list[list[str]]:
        return [r.cells for r in rows if r.first_line > row.first_line and len(r.cells) == width]

    def fitted(row: Row) -> list[str]:
        """A header one cell short is over R's row names, unless the rows end in a delimiter."""
        cells = row.cells[:width] if not any(row.cells[width:]) else row.cells
        if len(cells) != width - 1:
            return cells
        return ["", *cells] if any(r[-1] for r in below(row)) else [*cells, ""]

    def heads(row: Row) -> bool | None:
        cells = fitted(row)
        return len(cells) == width and is_header(cells, below(row), pairs)

    used = max(sum(map(bool, row.cells)) for row in rows if len(row.cells) == width)

    def is_remark(row: Row) -> bool:
        return row.cells[0].startswith(("#", "sep=")) and len(row.cells) != width

    def is_title(row: Row) -> bool:
        filled = sum(map(bool, row.cells))
        corner = len(row.cells) == width and not row.cells[0] and filled == width - 1
        return is_remark(row) or len(fitted(row)) != width or (2 * filled <= used and not corner)

    # Lines are only ever passed over as a title where a header follows them.
    first = next(dropwhile(is_remark, rows))
    top = next(dropwhile(is_title, rows[:100]), first)
    if header is False or (top is not first and heads(top) is False):
        top = first
    has_header = heads(top) if header is None else header

    def unclear(row: Row, what: str, ways: str) -> FileFormatError:
        return FileFormatError(
            f"{path}, line {number(row)}: {some([delimiter.join(row.cells)])} may be "
            f"{what} or a row; use {ways} or {option('header', True)}"
        )

    skip, no_header = option("skip", skipped + top.next_line), option("header", False)
    if has_header is None:
        raise unclear(top, "a header", no_header)
    if has_header and header is None and is_title(top):
        raise unclear(top, "a title", f"{skip}, {no_header}")
    if has_header and header is None and not pairs and len(sample := below(top)) > 1:
        # Survey tools put each question's text, or each box's caption, under the header.
        corner, under_blanks = sample[0][0], not all(fitted(top)[1:]) and all(sample[0][1:])
        if heads_ids(corner, sample[1:]) or (under_blanks and not corner and sample[1][0]):
            raise unclear(rows[rows.index(top) + 1], "a second header", skip)
    notes = [f"skipped the title above line {number(top)}"] if top is not rows[0] else []
    if has_header and len(fitted(top)) != width:
        raise ragged(path, number(top), delimiter.join(top.cells), len(top.cells), width)
    if has_header:
        return Layout(delimiter, fitted(top), True, top.next_line, below(top), notes)
    notes += ["no header, so the columns are V1, V2, ..."] if header is None and not pairs else []
    sample = [row.cells for row in rows if len(row.cells) == width]
    first_line = 0 if top is rows[0] else top.first_line  # The first rows may be blank.
    return Layout(delimiter, [""] * width, False, first_line, sample, notes)
