"""Items by row: a basket on each line, or an id and an item on each line."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastbin import arrow
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.sets import from_item_codes
from fastbin.engine.threads import run
from fastbin.errors import FastbinError, FileFormatError
from fastbin.io.delimited import Dialect, read_head, unclear_blanks
from fastbin.io.layout import DELIMITERS, as_delimiter, split_lines
from fastbin.io.text import BLOCK, Source, open_text, read_block
from fastbin.spelling import option, some
from fastbin.tables.columns import Table
from fastbin.tables.numbers import numbers_of
from fastbin.tables.options import Header, Options, as_keys
from fastbin.tables.words import is_id_header, key_of

_HEADING = re.compile(r"(?i)(item|product|symptom|basket|transaction|v|商品)s?[\W_]*(\d+\)?)?")


def _choose_delimiter(head: str) -> str:
    counts = {delimiter: head.count(delimiter) for delimiter in DELIMITERS}
    if any(counts.values()):
        return max(counts, key=counts.__getitem__)
    return " " if "".join(head.split()).isdecimal() else ","  # Numbered items are often spaced.


def _split(block: str, delimiter: str, path: Source, first_line: int) -> tuple[Any, np.ndarray]:
    """Every cell of a block of lines, trimmed, and how many each line has."""
    if '"' not in block:
        lines = pc.split_pattern(arrow.from_texts([block[:-1]]), "\n").flatten()
        lists = pc.split_pattern(lines, delimiter)
        cells, sizes = lists.flatten(), arrow.to_numbers(lists.value_lengths(), np.int64)
        return pc.utf8_trim_whitespace(cells), sizes
    reader, rows = split_lines(block.split("\n"), delimiter), []
    for row in reader:
        rows.append(row or [""])
        if reader.line_num > len(rows):
            raise FileFormatError(
                f"{path}, line {first_line + len(rows) - 1}: an item opens with a quote that is "
                "not closed on its line"
            )
    cells = arrow.from_texts(chain.from_iterable(rows[:-1]))
    return pc.utf8_trim_whitespace(cells), np.array(list(map(len, rows[:-1])))


def read_baskets(path: Source, dialect: Dialect, options: Options) -> BitMatrix:
    has_ids = bool(dialect.has_ids)
    if options.blank == "missing":
        raise FastbinError(f"a basket cannot be missing; use {option('blank', 'absent')}")
    if has_ids and options.id not in (0, "1"):
        raise FastbinError(f"a basket's id comes first on its line: use {option('id', '1')}")
    codes: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    coded, sizes, line = [np.empty(0, np.int32)], [np.empty(0, np.int64)], dialect.skip + 1
    with open_text(path, dialect.encoding) as file:
        block = read_head(file, path, dialect)
        given = dialect.delimiter
        delimiter = _choose_delimiter(block) if given is None else as_delimiter(given)
        while block:
            cells, counts = _split(block, delimiter, path, line)
            found = cells.dictionary_encode()
            shared = np.array([codes[item] for item in found.dictionary.to_pylist()], np.int32)
            coded.append(shared.take(arrow.to_numbers(found.indices, np.int32)))
            sizes.append(counts)
            block, line = read_block(file, path, 8 * BLOCK), line + len(counts)
    code, size = np.concatenate(coded), np.concatenate(sizes)
    starts = np.cumsum(size) - size
    is_row = np.maximum.reduceat(code, starts) > 0 if len(code) else np.empty(0, bool)
    filled, spellings = np.flatnonzero(is_row), list(codes)
    if len(filled) <= bool(dialect.header):
        raise FileFormatError(f"{path} has no rows")
    if dialect.header is None and len(filled) > 1:
        _refuse_header(code, starts[filled[0]] + size[filled[0]], spellings, path)
    body = slice(filled[0] + 1 if dialect.header else 0, filled[-1] + 1)
    is_row[: body.start] = False
    if not (has_ids or dialect.skip_blank_rows or is_row[body].all()):
        if not dialect.blanks_are_answers:
            raise unclear_blanks(path, int((~is_row[body]).sum()), option("blank", "absent"))
        is_row[body] = True
    ids = np.array(spellings, "T")[code[starts[is_row]]] if has_ids else None
    code[np.repeat(~is_row, size)] = 0
    code[starts if has_ids else []] = 0
    row = np.repeat(np.cumsum(is_row, dtype=np.int32) - 1, size)
    padding = options.missing
    for spelling in as_keys(padding.get(None) if isinstance(padding, Mapping) else padding):
        code[code == codes.get(spelling, 0)] = 0
    if "NA" in codes and (np.diff(row[code == codes["NA"]]) == 0).any():
        raise FileFormatError(
            f"{path} repeats NA within a basket, as R pads short lines; "
            f"use {option('missing', 'NA')}"
        )
    return _by_level(row, code, spellings, int(is_row.sum()), ids)


def _refuse_header(code: np.ndarray, n_first: int, spellings: list[str], path: Source) -> None:
    top = int(code[:n_first].max())  # Codes are given in order of first appearance.
    names = spellings[1 : top + 1]
    if not all(_HEADING.fullmatch(name) or is_id_header(name) for name in names):
        return
    if not np.isin(code[n_first:], range(1, top + 1)).any():
        raise FileFormatError(
            f"{path}: {some(names)} may be a header or a basket; "
            f"use {option('header', True)} or {option('header', False)}"
        )


def _by_level(
    row: np.ndarray, code: np.ndarray, spellings: list[str], n_rows: int, ids: Any
) -> BitMatrix:
    """Spellings of one item, such as the two Unicode forms of é, share its column."""
    items = {"": -1}
    merged = np.zeros(len(spellings), np.int32)
    used = np.flatnonzero(np.bincount(code)).tolist()
    merged[used] = [items.setdefault(key_of(spellings[at]), len(items) - 1) for at in used]
    code = merged.take(code)
    return from_item_codes(row[code >= 0], code[code >= 0], list(items)[1:], n_rows, ids)


def from_pairs(table: Table, options: Options) -> BitMatrix:
    """Rows are in the order of their ids' first lines. An id with a blank item has an empty row."""
    header = Header(list(table.named))
    id, ignored = options.id, header.select(options.ignore, "ignore")
    names = [name for name in header.names if name not in ignored]
    if id is None and "item" in str(names[:1]).lower():
        id = next((name for name in names[1:] if is_id_header(name)), None)
    if id is not None:
        names = list(dict.fromkeys([header.one(id, "id"), *names]))
    counted = names.pop() if options.binarize and len(names) == 3 else None
    if len(names) != 2:
        counts = f"{option('binarize')} for counts, where 0 is absent, or " * (len(names) == 3)
        remedy = f"; use {counts}{option('ignore', names[2:])}" if len(names) > 2 else ""
        raise FastbinError(
            f"pairs are an id and an item, but {table.source} has {some(names)}{remedy}"
        )
    ids, items = run(lambda name: arrow.whole(table.named[name].texts().dictionary_encode()), names)
    row, code = (arrow.to_numbers(coded.indices, np.int32) for coded in (ids, items))
    row_ids, spellings = arrow.to_texts(ids.dictionary), items.dictionary.to_pylist()
    if (row_ids == "").any():
        at = np.argmax(row_ids[row] == "")
        raise FileFormatError(
            f"{table.source}: pair {at + 1}, of {spellings[code[at]]!r}, has no id"
        )
    if counted is not None:
        amounts = numbers_of(table.named[counted], table, None, ()).values
        if not (is_count := amounts >= 0).all():
            at = np.argmin(is_count)
            raise FileFormatError(f"{table.source}: pair {at + 1} has no count in {counted!r}")
        code, spellings = np.where(amounts > 0, code, len(spellings)), [*spellings, ""]
    return _by_level(row, code, spellings, len(row_ids), row_ids)
