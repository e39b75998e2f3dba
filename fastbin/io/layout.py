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
from fastbin.io.text import MAX_LINE, Source
from fastbin.spelling import option, some
from fastbin.tables import words
from fastbin.tables.evidence import looks_numeric

MAX_COLUMNS = 1_000_000
DELIMITERS = "\t;|,"  # A tie goes to the first: commas are also decimal marks.
_ITEM_HEADER = re.compile(r"(?i)(item|product|species|gene|term|tag|feature|商品)s?([\W_].*)?")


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
            (n_cells := n_cells + len(row.cells)) > 200_000 and len(rows) > 8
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


def _vote(cell: str, column: list[str]) -> str | None:
    """What a first cell is, by the cells below it: a "name", "data", or just "new"."""
    below = Counter(value for value in column if not words.is_missing(value))
    answers = sum(count for value, count in below.items() if words.presence(value) is not None)
    typed = sum(n for v, n in below.items() if looks_numeric(v) or words.presence(v) is not None)
    if words.is_missing(cell):
        return "data" if cell else None
    if words.presence(cell) is not None:
        return "data" if cell in below or answers or not below or cell.isdecimal() else "new"
    if looks_numeric(cell) and cell not in below:  # a year or a sample number, over yes/no values
        return (
            "name" if answers == below.total() > 1 and len(cell) > 2 else "data" if typed else None
        )
    if not looks_numeric(cell) and 2 * typed > below.total():
        return "name"
    return "data" if cell in below else "new"


def _is_header(first: list[str], rows: list[list[str]], pairs: bool) -> bool:
    numbered = first[1:] if not first[0] else first
    start = int(numbered[:1] == ["1"])
    if len(numbered) > 2 and all(cell == str(at) for at, cell in enumerate(numbered, start)):
        return True
    if (
        words.is_id_header(first[0])
        and not words.is_missing(first[0])
        and not re.search(r"\d$", first[0])
    ):
        return True
    votes = Counter(_vote(cell, column) for cell, *column in zip(first[:2000], *rows))
    if not first[0] and rows and all(row[0] for row in rows) and all(first[1:]):
        return True  # the empty corner above row names
    if pairs:
        return votes["name"] > 0 or _ITEM_HEADER.fullmatch(first[-1]) is not None
    return votes["name"] >= votes["data"] if votes["name"] else votes["new"] > 3 * votes["data"]


def unique_names(names: list[str]) -> list[str]:
    """Repeats get a number, as in R and pandas, and blanks after the first their position."""
    taken, counts = set(names), Counter[str]()
    for at, name in enumerate(names):
        if (name or at) and (not name or counts[name]):
            stem = name or f"V{at + 1}"
            while (new := f"{stem}.{counts[stem]}" if counts[stem] else stem) in taken:
                counts[stem] += 1
            taken.add(new)
            names[at] = new
        counts[name] += 1
    return names


def ragged(path: Source, line: int, text: str, found: int, width: int) -> FileFormatError:
    return FileFormatError(
        f"{path}, line {line}: {found} cells where the table has {width}, in {some([text])}; mend "
        f"the line, name the {option('delimiter', ';')} or, if each line lists items, use "
        + option("format", "baskets")
    )


def find_layout(
    text: str, path: Source, header: bool | None, delimiter: str | None, pairs: bool = False
) -> Layout:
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

    def below(row: Row) -> list[list[str]]:
        return [r.cells for r in rows if r.first_line > row.first_line and len(r.cells) == width]

    def fitted(row: Row) -> list[str]:
        """A header one cell short is over R's row names, unless the rows end in a delimiter."""
        cells = row.cells[:width] if not any(row.cells[width:]) else row.cells
        if len(cells) != width - 1:
            return cells
        return ["", *cells] if any(r[-1] for r in below(row)) else [*cells, ""]

    def is_header(row: Row) -> bool:
        cells = fitted(row)
        return len(cells) == width and _is_header(cells, below(row), pairs)

    used = max(sum(map(bool, row.cells)) for row in rows if len(row.cells) == width)

    def is_title(row: Row) -> bool:
        filled = sum(map(bool, row.cells))
        remark = row.cells[0].startswith(("#", "sep=")) and len(row.cells) != width
        corner = len(row.cells) == width and not row.cells[0] and filled == width - 1
        return remark or len(fitted(row)) != width or (2 * filled <= used and not corner)

    # Lines are only ever passed over as a title where a header follows them.
    top = next(dropwhile(is_title, rows[:30]), rows[0])
    if header is False or (top is not rows[0] and not is_header(top)):
        top = rows[0]
    has_header = is_header(top) if header is None else header
    notes = [f"skipped a title of {top.first_line} lines"] if top is not rows[0] else []
    if has_header and len(fitted(top)) != width:
        raise ragged(path, top.first_line + 1, delimiter.join(top.cells), len(top.cells), width)
    if has_header:
        return Layout(delimiter, fitted(top), True, top.next_line, below(top), notes)
    notes += ["no header, so the columns are V1, V2, ..."] if header is None and not pairs else []
    sample = [row.cells for row in rows if len(row.cells) == width]
    return Layout(delimiter, [""] * width, False, 0, sample, notes)
