"""Table files to bits: reading them raw, and encoding them together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np
import pyarrow as pa

from fastbin import arrow
from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError, FileFormatError
from fastbin.io import delimited, native
from fastbin.io.delimited import Dialect
from fastbin.io.header import unique_names
from fastbin.io.text import Source, open_text
from fastbin.spelling import option, some
from fastbin.tables import words
from fastbin.tables.applying import apply
from fastbin.tables.columns import Coded, Column, Table, code_type
from fastbin.tables.encoding import Encoding
from fastbin.tables.evidence import holds_ids, looks_numeric
from fastbin.tables.fitting import fit
from fastbin.tables.options import Declared, Header, Options, as_list

_PER_FILE = {"id", "label", "ignore", "missing", "blank", "decimal"}
"""Options that describe a file, and so may differ from those that an encoding was fitted with."""


def read_table(path: Source, format: str, dialect: Dialect, options: Options) -> Table:
    if format == "parquet":
        from fastbin.io import parquet

        return parquet.read(path)

    def unread(names: list[str]) -> set[int]:
        """Only by name: a position refers to the first of several inputs."""
        given = [item for item in as_list(options.ignore) if isinstance(item, str)]
        ignored = {
            part for item in given for part in ([item] if item in names else item.split(","))
        }
        kept = [name for name in (options.id, options.label) if name is not None]
        if not all(name is False or name in names for name in kept):
            return set()
        return {at for at, name in enumerate(names) if name in ignored and name not in kept}

    dialect = replace(dialect, unread=unread)
    if format == "xlsx":
        from fastbin.io import workbook

        return workbook.read(path, dialect)
    with open_text(path, dialect.encoding) as file:
        return delimited.read(file, path, dialect)


def read_encoding(source: Any) -> Encoding:
    """The encoding of a fitted `Encoder`, of a JSON file or inside a `.fastbin` file."""
    if hasattr(source, "to_json"):
        return Encoding.from_json(source.to_json())
    stored = native.read(source).encoding if is_zipfile(source) else Path(source).read_bytes()
    if stored is None:
        raise FastbinError(f"{source} was not packed from a table, so it holds no encoder")
    try:
        return Encoding.from_json(stored)
    except FileFormatError as error:
        raise FileFormatError(f"{source}: {error}") from None


def _extended(encoding: Encoding, tables: list[Table], options: Options) -> Encoding:
    """A stored encoding, with what the user says about these files."""
    new = {name for name, value in options.given().items() if encoding.options.get(name) != value}
    stated = Options(**{name: getattr(options, name) for name in new & _PER_FILE})
    declared = Declared(stated, list(dict.fromkeys(n for table in tables for n in table.named)))
    for rule in encoding.rules:
        if rule.name in (declared.id, declared.label, *declared.ignored):
            raise FastbinError(
                f"the saved encoding compares {rule.name!r}; pack the table again without it"
            )
        rule.missing += declared.codes(rule.name)
    changes = {
        "id": declared.id,
        "label": declared.label,
        "blank": stated.blank,
        "decimal": stated.decimal,
    }
    changed: dict[str, Any] = {name: value for name, value in changes.items() if value is not None}
    return replace(encoding, ignored=(*encoding.ignored, *declared.ignored), **changed)


def encode(
    tables: list[Table], options: Options, encoder: Any, stored: str | None, transpose: bool
) -> tuple[list[BitMatrix], list[str]]:
    """The tables under one encoding, fitted to them all unless one is given, and its summary."""
    if transpose:
        tables, options = _transposed(tables, options)
    if encoder is None and stored is None:
        encoding = fit(tables, options)
    else:
        saved = Encoding.from_json(stored or "") if encoder is None else read_encoding(encoder)
        options.refuse_new(saved.options, _PER_FILE, "a saved encoding")
        encoding = _extended(saved, tables, options)
    return [apply(encoding, table) for table in tables], encoding.summary()


def _transposed(tables: Sequence[Table], options: Options) -> tuple[list[Table], Options]:
    """Columns as rows. `id` names a column of the file, and `ignore` its columns or rows."""
    turned, row_names = [], []
    for table in tables:
        header, ignored = Header(list(table.named)), []
        for item in as_list(options.ignore):
            try:
                ignored += header.select([item], "ignore")
            except FastbinError:
                row_names.append(item)
        first = table.columns[0]
        id = first.name if options.id is None and holds_ids(first) else None
        if options.id is not None and options.id is not False:
            id = header.one(options.id, "id")
        kept = [c for c in table.columns if c.name != id and c.name not in ignored]
        if not kept:
            raise FastbinError(f"{table.source} has no column to turn into a row")
        if not (options.nominal or options.symmetric or options.ordinal):
            _refuse_annotations(kept, table.source)
        names = [f"V{at + 1}" for at in range(table.n_rows)]
        if id is not None:
            names = unique_names(table.named[id].texts().to_pylist())
        columns = [Column(name, cells) for name, cells in zip(names, _turned_cells(kept))]
        turned.append(Table(columns, len(kept), [c.name for c in kept], table.source, table.notes))
    return turned, replace(options, id=False, ignore=row_names)


def _refuse_annotations(columns: list[Column], source: str) -> None:
    """A gene's description or an OTU's taxonomy would become one more sample."""

    def is_text(column: Column) -> bool:
        cells = [cell for cell in column.sample[:20] if not words.is_missing(cell)]
        return bool(cells) and all(
            words.presence(c) is None and not looks_numeric(c) for c in cells
        )

    texts = [column.name for column in columns if is_text(column)]
    if 0 < 2 * len(texts) <= len(columns):
        raise FastbinError(
            f"{source} has text in {some(texts)}, which would become rows among the answers; "
            f"use {option('ignore', texts)}, or declare the kinds, as in {option('nominal', 'all')}"
        )


def _turned_cells(columns: list[Column]) -> list[Coded]:
    shared = columns[0].cells.texts if isinstance(columns[0].cells, Coded) else None
    if all(isinstance(c.cells, Coded) and c.cells.texts is shared for c in columns):
        texts, codes = columns[0].coded.texts, np.stack([c.coded.codes() for c in columns], axis=1)
    else:
        cells = [arrow.whole(column.texts().cast(pa.large_string())) for column in columns]
        coded = pa.concat_arrays(cells).dictionary_encode()
        texts = coded.dictionary.to_pylist()
        codes = arrow.to_numbers(coded.indices, code_type(len(texts))).reshape(len(columns), -1).T
    return [Coded(texts, row) for row in codes]
