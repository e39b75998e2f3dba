"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastbin import arrow
from fastbin.tables import words
from fastbin.tables.columns import Coded, Column, Table

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_COMMA_DECIMAL = re.compile(r"[-+]?\d+,\d+")
_MISSING = arrow.from_texts(
    {form(w) for w in words.MISSING for form in (str, str.lower, str.upper)}
)


class Numbers(NamedTuple):
    values: np.ndarray
    """NaN where a cell is missing or is not a number."""
    strays: dict[str, int]
    """Up to a thousand of the cells that are neither, with their counts."""
    n_strays: int = 0
    ambiguous: str | None = None
    """A cell such as 1,234, if nothing in the table says which mark is the decimal one."""


def _parse(texts: Any, decimal: str) -> np.ndarray:
    nothing = pa.nulls(1, texts.type)[0]
    texts = pc.if_else(pc.is_in(texts, value_set=_MISSING.cast(texts.type)), nothing, texts)
    if decimal == "." or not pc.any(pc.match_substring(texts, ".")).as_py():
        with suppress(pa.ArrowInvalid):  # Numbers as a program writes them need no pattern.
            plain = texts if decimal == "." else pc.replace_substring(texts, ",", ".")
            return arrow.to_numbers(plain, np.float64, np.nan)
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")  # full-width digits, and spaces that do not break
    grouping = f"[{',' if decimal == '.' else '.'} ']"
    whole = rf"(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)"
    number = rf"^[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"
    texts = pc.if_else(pc.match_substring_regex(texts, number), texts, nothing)
    for old, new in ((grouping, ""), (",", "."), ("−", "-")):
        if pc.any(pc.match_substring_regex(texts, old)).as_py():
            replace = pc.replace_substring_regex if old == grouping else pc.replace_substring
            texts = replace(texts, old, new)
    return arrow.to_numbers(texts, np.float64, np.nan)


def _read(column: Column, decimal: str, codes: Collection[str]) -> Numbers:
    if isinstance(column.cells, np.ndarray):
        values = column.cells.astype(np.float64, copy=False)
    elif isinstance(column.cells, Coded):
        used = list(column.counts)
        table = np.zeros(max(used, default=0) + 1)
        table[used] = _parse(arrow.from_texts(column.cells.texts[code] for code in used), decimal)
        values = table.take(column.cells.codes())
    else:
        values = _parse(column.cells, decimal)
    strays: dict[str, int] = {}
    n_strays = 0
    if not (finite := np.isfinite(values)).all():
        if isinstance(column.cells, np.ndarray):
            others = arrow.from_texts(map(str, values[np.isinf(values)].tolist()))
        else:
            others = column.texts().filter(arrow.from_numbers(~finite))
        counted, n_strays = others.value_counts(), len(others)
        for text, count in zip(*(part[:1000].to_pylist() for part in counted.flatten())):
            if words.is_missing(text) or text in codes:
                n_strays -= count
            else:
                strays[text] = count
        values = np.where(finite, values, np.nan)
    if codes:
        coded = _parse(arrow.from_texts(codes), ".")
        if getattr(column.cells, "dtype", None) == np.float32:
            coded = coded.astype(np.float32)
        values = np.where(np.isin(values, coded), np.nan, values)
    return Numbers(values, strays, n_strays)


def _has_decimal_commas(table: Table) -> bool:
    if table.decimal_commas is None:
        cells = (cell for column in table.columns for cell in column.sample)
        found = (_COMMA_DECIMAL.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in cells)
        table.decimal_commas = any(found)
    return table.decimal_commas


def _read_either(column: Column, table: Table, codes: Collection[str]) -> Numbers:
    if isinstance(column.cells, np.ndarray):
        return _read(column, ".", codes)
    marked = [cell for cell in column.sample if re.search(r"\d[.,]\d", cell)]
    if any(_COMMA_DECIMAL.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in marked):
        return _read(column, ",", codes)
    point = _read(column, ".", codes)
    if not point.n_strays and not all(map(_GROUPED.fullmatch, marked)):
        return point
    if isinstance(column.cells, Coded):
        commas = [t for code in column.counts if "," in (t := column.cells.texts[code])]
    else:
        commas = column.cells.filter(pc.match_substring(column.cells, ","))[:1].to_pylist()
    if not commas and not (marked and (table.semicolons or _has_decimal_commas(table))):
        return point
    comma = _read(column, ",", codes)
    if point.n_strays != comma.n_strays or np.array_equal(point[0], comma[0], equal_nan=True):
        return min(point, comma, key=lambda numbers: numbers.n_strays)
    if commas and _has_decimal_commas(table):
        return comma
    return point._replace(ambiguous=(commas or marked)[0])


def numbers_of(
    column: Column, table: Table, decimal: str | None, codes: Collection[str]
) -> Numbers:
    """The column as numbers, with `codes` as further spellings of a missing value."""
    key = decimal, frozenset(codes)
    if key not in column.parsed:
        found = _read(column, decimal, codes) if decimal else _read_either(column, table, codes)
        column.parsed[key] = found
    return column.parsed[key]


def has_leading_zeros(column: Column) -> bool:
    """Whether a cell such as 007 shows the column to hold codes."""
    if isinstance(column.cells, np.ndarray):
        return False
    if isinstance(column.cells, Coded):
        return any(re.fullmatch(r"0\d+", column.cells.texts[code]) for code in column.counts)
    digits = column.cells.filter(pc.ascii_is_decimal(column.cells))
    return bool(pc.any(pc.match_substring_regex(digits, r"^0\d")).as_py())
