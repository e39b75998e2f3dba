"""`load`: any supported file as a `BitMatrix`."""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError
from fastbin.io.text import Source, open_bytes, seekable
from fastbin.spelling import flag, some
from fastbin.tables.options import Options

_TEXT = {"header", "delimiter", "skip", "encoding"}
# The options that each format takes, besides those of an encoding.
_TAKES = {
    "table": _TEXT | {"footer", "skip_blank_rows"},
    "baskets": _TEXT | {"skip_blank_rows"},
    "pairs": _TEXT | {"footer", "sheet"},
    "xlsx": {"header", "skip", "footer", "sheet", "skip_blank_rows"},
    "parquet": set(),
    "npy": {"packed", "columns"},
    "npz": {"packed", "columns"},
    "mtx": set(),
    "fps": {"encoding"},
    "fastbin": set(),
}
_SUFFIXES = {name: name for name in ("npy", "npz", "mtx", "fps", "fastbin", "parquet", "xlsx")}
_SUFFIXES |= {"pq": "parquet", "xls": "xlsx", "xlsm": "xlsx", "ods": "xlsx", "mm": "mtx"}
_SIGNATURES = {
    b"#FPS1": "fps",
    b"\x93NUMPY": "npy",
    b"%%MatrixMarket": "mtx",
    b"PAR1\x15": "parquet",
}
_ARRAYS = ("npy", "npz", "mtx")
_ENCODING = {field.name for field in fields(Options)}


def load(path: Source, **options: Any) -> BitMatrix:
    """Read a table, baskets, an array, FPS fingerprints or a `.fastbin` file, plain or gzipped.

    Tables take every parameter of `Encoder`, or a fitted one as `encoder`. The other options:

    format
        "table" (delimited text), "baskets", "pairs", "xlsx", "parquet", "npy", "npz", "mtx",
        "fps" or "fastbin". By default the name decides, and an unknown one means a table.
    header, delimiter, skip, footer, encoding, sheet
        Whether the first row names the columns, what separates cells, how many lines to leave out
        at the top and at the end, the text encoding if it is not UTF-8, and a workbook's sheet.
    skip_blank_rows
        In a file without ids, blank rows are gaps, and not people who gave no answer.
    transpose
        The file's columns are the rows to compare.
    packed, columns
        The bit order, "little" or "big", of an array of packed bytes, and its number of bits.

    >>> load("examples/patients.csv", ignore="sex").ids.tolist()
    ['Tom', 'Mary', 'Jerry']
    """
    return load_together([path], **options)[0][0]


def format_of(path: Source) -> str:
    suffix = os.fspath(path).lower().removesuffix(".gz").rpartition(".")[2]
    if suffix in _SUFFIXES or not os.path.isfile(path):  # A pipe can be read only once.
        return _SUFFIXES.get(suffix, "table")
    with open_bytes(path) as file:
        start = file.read(64)
    if start.startswith(b"PK\x03\x04"):
        return "fastbin" if b"fastbin.json" in start else "npz" if b".npy" in start else "xlsx"
    return next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), "table")


def load_together(
    paths: Sequence[Source],
    *,
    format: str | None = None,
    transpose: bool = False,
    encoder: Any = None,
    **given: Any,
) -> tuple[list[BitMatrix], list[str]]:
    """Files under one encoding, and lines that tell what was guessed about them.

    The encoding is `encoder`, or the one inside a `.fastbin` input, or is fitted to all the tables.
    """
    if format is not None and format not in _TAKES:
        raise FastbinError(f"the format is one of {some(_TAKES, 12)}, not {format!r}")
    # A packed file is known by its name, so that baskets can be compared with packed baskets.
    formats = [
        own if format is None or own == "fastbin" else format for own in map(format_of, paths)
    ]
    options = Options(**{name: value for name, value in given.items() if name in _ENCODING})
    reading = {name: v for name, v in given.items() if name not in _ENCODING and v is not None}
    for name in reading:
        if not any(name in taken for taken in _TAKES.values()):
            raise TypeError(f"load has no option {name!r}")
        if not any(name in _TAKES[format] for format in formats):
            raise FastbinError(f"{flag(name)} does not apply to a {formats[0]} file; leave it out")
    loaded = [_read(*pair, reading, options) for pair in zip(paths, formats)]
    packed = [bits for bits in loaded if isinstance(bits, BitMatrix)]
    tables = [table for table in loaded if not isinstance(table, BitMatrix)]
    stored = next((bits.encoding for bits in packed if bits.encoding), None)
    notes = [f"{table.source}: {note}" for table in tables for note in table.notes]
    if tables:
        from fastbin.io.tables import encode

        encoded, summary = encode(tables, options, encoder, stored, transpose)
        notes += summary
        loaded = [bits if isinstance(bits, BitMatrix) else encoded.pop(0) for bits in loaded]
    else:
        _check_unused(options, encoder, stored, formats, paths[0])
    if transpose:
        # Beside a table that needs turning, a packed file is taken to have been turned already.
        turn = [bits in packed and not (tables and bits.encoding) for bits in loaded]
        loaded = [_turned(bits) if needed else bits for bits, needed in zip(loaded, turn)]
    for bits, path in zip(loaded, paths):
        bits.source = os.path.realpath(path)
    return loaded, notes


def _turned(bits: BitMatrix) -> BitMatrix:
    if any(group.kind != "asymmetric" or group.weight != 1 for group in bits.groups or ()):
        raise FastbinError(f"packed rows with kinds or weights cannot take {flag('transpose')}")
    return bits.T


def _check_unused(
    options: Options, encoder: Any, stored: str | None, formats: list[str], path: Source
) -> None:
    from fastbin.tables.encoding import Encoding

    if encoder is not None:
        raise FastbinError(f"{flag('encoder')} applies to tables, and {path} is not one")
    used = {"baskets": {"id", "blank", "missing"}, "pairs": {"id", "ignore", "binarize"}}
    used |= dict.fromkeys(_ARRAYS, {"binarize"})
    allowed = {name for format in formats for name in used.get(format, ())}
    options.refuse_new(Encoding.from_json(stored).options if stored else {}, allowed, path)


def _read(path: Source, format: str, reading: dict[str, Any], options: Options) -> Any:
    """A `BitMatrix`, or a `Table` that is yet to be encoded."""
    if format == "fastbin":
        from fastbin.io import native

        with seekable(path) as plain:
            return native.read(plain)
    if format == "fps":
        from fastbin.io import fps

        return fps.read(path, reading.get("encoding"))
    if format in _ARRAYS:
        return _read_array(path, format, reading, options)
    from fastbin.io import baskets, tables
    from fastbin.io.delimited import Dialect

    dialect = Dialect(
        **{name: value for name, value in reading.items() if name not in _TAKES["npy"]},
        pairs=format == "pairs",
        blanks_are_answers=options.blank is not None,
        has_ids=None if options.id is None else options.id is not False,
    )
    if format == "baskets":
        return baskets.read_baskets(path, dialect, options)
    if format != "pairs":
        return tables.read_table(path, format, dialect, options)
    table = tables.read_table(path, format_of(path), dialect, options)
    return baskets.from_pairs(table, options)


def _read_array(path: Source, format: str, reading: dict[str, Any], options: Options) -> Any:
    from fastbin.io import arrays

    matrix, stated = arrays.read(path, format), options.given()
    packed, binarize = reading.get("packed"), options.binarize is True
    if (
        not isinstance(matrix, np.ndarray)
        or packed
        or stated.keys() <= ({"binarize"} if binarize else set())
    ):
        return arrays.to_bits(matrix, path, binarize, packed, reading.get("columns"))
    from fastbin.tables.frames import as_table

    table = as_table(matrix)
    for column in table.columns:
        column.name = f"V{column.name + 1}"
    return type(table)(table.columns, table.n_rows, source=str(path))
