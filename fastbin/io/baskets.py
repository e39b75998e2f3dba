"""Items by row: a basket on each line, or an id and an item on each line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from fastbin import arrow
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.sets import from_item_codes
from fastbin.errors import FastbinError, FileFormatError
from fastbin.io.delimited import Dialect, read_head
from fastbin.io.layout import DELIMITERS, as_delimiter, split_lines
from fastbin.io.text import Source, open_text, read_line
from fastbin.spelling import option, some
from fastbin.tables.columns import Table
from fastbin.tables.options import Header
from fastbin.tables.words import is_id_header, key_of


def _choose_delimiter(head: str) -> str:
    counts = {delimiter: head.count(delimiter) for delimiter in DELIMITERS}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    return " " if "".join(head.split()).isdecimal() else ","  # Numbered items are often spaced.


def read_baskets(path: Source, dialect: Dialect, id: Any) -> BitMatrix:
    has_ids = id is not None and id is not False
    if has_ids and id not in (0, "1"):
        raise FastbinError(f"a basket's id comes first on its line: use {option('id', '1')}")
    with open_text(path, dialect.encoding) as file:
        head = read_head(file, path, dialect)
        given = dialect.delimiter
        delimiter = _choose_delimiter(head) if given is None else as_delimiter(given)
        lines = chain(head.split("\n"), iter(lambda: read_line(file, path), ""))
        ids: Any = []

        def baskets() -> Iterator[list[str]]:
            reader, line = split_lines(lines, delimiter), 0
            for cells in islice(reader, bool(dialect.header), None):
                if reader.line_num > line + 1 + (line == 0 and bool(dialect.header)):
                    raise FileFormatError(
                        f"{path}, line {dialect.skip + line + 1}: an item opens with a quote that "
                        "is not closed on its line"
                    )
                line = reader.line_num
                if items := [item for item in map(str.strip, cells) if item]:
                    if has_ids:
                        ids.append(cells[0].strip())
                    yield items[1:] if has_ids and ids[-1] else items

        bits = BitMatrix.from_sets(baskets())
    if not len(bits):
        raise FileFormatError(f"{path} has no rows")
    if (spellings := list(map(str, bits.columns or ()))) != list(map(key_of, spellings)):
        row, code, _ = bits.cells()
        return _by_level(row, code, spellings, len(bits), ids or None)
    return replace(bits, ids=ids or None)


def _by_level(
    row: np.ndarray, code: np.ndarray, spellings: list[str], n_rows: int, ids: Any
) -> BitMatrix:
    """Spellings of one item, such as the two Unicode forms of é, share its column."""
    items = {"": -1}
    merged = [items.setdefault(key_of(spelling), len(items) - 1) for spelling in spellings]
    code = np.array(merged, np.int32).take(code)
    return from_item_codes(row[code >= 0], code[code >= 0], list(items)[1:], n_rows, ids)


def from_pairs(table: Table, id: Any, ignore: Any) -> BitMatrix:
    """Rows are in the order of their ids' first lines. An id with a blank item has an empty row."""
    header = Header(list(table.named))
    ignored = header.select(ignore, "ignore")
    names = [name for name in header.names if name not in ignored]
    if id is None and "item" in str(names[:1]).lower():
        id = next((name for name in names[1:] if is_id_header(name)), None)
    if id is not None:
        names = list(dict.fromkeys([header.one(id, "id"), *names]))
    if len(names) != 2:
        remedy = f"; use {option('ignore', names[2:])}" if len(names) > 2 else ""
        raise FastbinError(
            f"pairs are an id and an item, but {table.source} has {some(names)}{remedy}"
        )
    ids, items = (arrow.whole(table.named[name].texts().dictionary_encode()) for name in names)
    row, code = (arrow.to_numbers(coded.indices, np.int32) for coded in (ids, items))
    row_ids, spellings = arrow.to_texts(ids.dictionary), items.dictionary.to_pylist()
    if (row_ids == "").any():
        at = np.argmax(row_ids[row] == "")
        raise FileFormatError(
            f"{table.source}: pair {at + 1}, of {spellings[code[at]]!r}, has no id"
        )
    return _by_level(row, code, spellings, len(row_ids), row_ids)
