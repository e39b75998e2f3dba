"""Packing a table by a fitted `Encoding`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.matrix import BitMatrix, as_names
from fastbin.errors import FastbinError
from fastbin.host import require_memory
from fastbin.spelling import option, some
from fastbin.tables import words
from fastbin.tables.columns import Table
from fastbin.tables.doubts import Doubts
from fastbin.tables.encoding import MISSING, UNSEEN, Encoding, Rule
from fastbin.tables.evidence import holds_ids
from fastbin.tables.numbers import numbers_of


def check_columns(table: Table, encoding: Encoding, wanted: list[Any]) -> Any:
    """Refuse a table whose columns are not the fitted ones. Return the name of its id column."""
    known = {*wanted, encoding.id, encoding.label, *encoding.ignored}
    extra = [name for name in table.named if name not in known]
    id = encoding.id if encoding.id in table.named else None
    if id is None and extra and extra[0] == table.columns[0].name and holds_ids(table.columns[0]):
        id = extra.pop(0)
    if lacking := [name for name in wanted if name not in table.named]:
        instead = f", and has {some(extra)} instead" if extra else ""
        raise FastbinError(
            f"{table.source} lacks the columns {some(lacking)}{instead}; columns match by name"
        )
    if extra:
        raise FastbinError(
            f"only {table.source} has the columns {some(extra)}; use {option('ignore', extra)}"
        )
    return id


def labels_of(table: Table, encoding: Encoding) -> np.ndarray | None:
    """The class of each row, with None where it is missing."""
    if encoding.label not in table.named:
        return None
    column = table.named[encoding.label]
    labels: Any = as_names(column.names(), table.n_rows)
    gaps = column.look_up(lambda key: words.is_missing(key) or key in encoding.label_missing, "i1")
    if gaps.any():
        labels = labels.astype(object)
        labels[gaps > 0] = None
    return labels


def apply(encoding: Encoding, table: Table) -> BitMatrix:
    id = check_columns(table, encoding, [rule.name for rule in encoding.rules])
    groups, names = encoding.layout()
    numeric = [rule for rule in encoding.rules if rule.kind == "numeric"]
    n_rows, n_bits = table.n_rows, len(names) - len(numeric)
    require_memory(
        n_rows * (n_bits // 4 + 8 * len(numeric)),
        f"encoding {n_rows:,} rows as {n_bits:,} bits",
        "ignore the columns that have the most levels",
    )
    doubts = Doubts(list(table.named), table.source)
    gaps: list[tuple[int, np.ndarray | None]] = []

    def bit_columns() -> Iterator[np.ndarray]:
        for rule in (rule for rule in encoding.rules if rule.kind != "numeric"):
            ranks = _ranks(rule, table, encoding, doubts)
            width, by_level = len(rule.bit_names()), rule.one_hot or rule.kind == "nominal"
            gaps.append((width, np.packbits(ranks < 0) if ranks.min(initial=0) < 0 else None))
            yield from (ranks == at if by_level else ranks > at for at in range(width))

    def gap_columns() -> Iterator[np.ndarray]:
        none = np.zeros(n_rows, bool)
        for width, packed in gaps:
            yield from [none if packed is None else np.unpackbits(packed, count=n_rows)] * width

    values = storage.pack_columns(bit_columns(), n_rows, n_bits)
    numbers = None
    if numeric:
        numbers = np.stack([_numbers(rule, table, encoding, doubts) for rule in numeric], axis=1)
    doubts.stop()
    masked = any(packed is not None for _, packed in gaps)
    return BitMatrix.from_words(
        values,
        n_bits,
        storage.pack_columns(gap_columns(), n_rows, n_bits) if masked else None,
        ids=table.index if id is None else table.named[id].names(),
        labels=labels_of(table, encoding),
        columns=names,
        groups=groups,
        numbers=numbers,
        encoding=encoding.to_json(),
    )


def _numbers(rule: Rule, table: Table, encoding: Encoding, doubts: Doubts) -> np.ndarray:
    numbers = numbers_of(table.named[rule.name], table, encoding.decimal, rule.missing)
    if numbers.n_strays:
        doubts.add("not numbers", rule.name, numbers.strays)
    elif numbers.ambiguous and rule.kind not in ("asymmetric", "symmetric"):
        doubts.add("decimal", rule.name, [numbers.ambiguous])
    return numbers.values


def _ranks(rule: Rule, table: Table, encoding: Encoding, doubts: Doubts) -> np.ndarray:
    """Each row's level, from 0, or a negative number where it is missing."""
    column, dtype = table.named[rule.name], np.min_scalar_type(-len(rule.levels) - 2)
    if rule.match != "number":
        ranks = column.look_up(lambda key: rule.rank(key, encoding.blank), dtype)
        if ranks.min(initial=0) == UNSEEN:
            unseen = [key for key in column.tally if rule.rank(key, encoding.blank) == UNSEEN]
            doubts.add("unseen", rule.name, unseen)
        return ranks
    values = _numbers(rule, table, encoding, doubts)
    column.parsed.clear()  # A table of counts would otherwise wait in 64 bits a cell.
    if rule.cuts is not None:
        ranks = np.searchsorted(rule.cuts, values, "right").astype(dtype)
    elif (values < 0).any():
        row = int(np.argmax(values < 0))
        raise FastbinError(
            f"{table.source}, row {row + 1}, column {rule.name!r}: {values[row]:g} is not a count; "
            f"use {option('numeric', [rule.name])} or "
            + option("missing", {rule.name: words.text_of(values[row])})
        )
    else:
        ranks = (values > 0).astype(dtype)
    ranks[np.isnan(values)] = MISSING
    if encoding.blank == "absent" and rule.cuts is None:
        ranks[column.look_up(lambda key: not key, "i1") > 0] = 0
    return ranks
