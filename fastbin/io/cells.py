"""Blocks of delimited text as codes, gathered into columns.

Columns with few values share one vocabulary, and wait as bit planes. Varied ones, such as ids and
measurements, stay as Arrow text.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastbin import arrow
from fastbin.tables.columns import Coded, Planes, code_type

_SLAB_CELLS = 1 << 23
"""Codes wait as bytes until there are this many; in a wide table, up to eight times as many."""


class Block(NamedTuple):
    spellings: list[str] | None
    """What the codes stand for, or None if they are the vocabulary's own."""
    codes: np.ndarray
    """(few-valued columns, rows)."""
    texts: list[Any]
    """The varied columns."""
    n_lines: int


class RaggedRow(Exception):
    """Its arguments are the row's text and its number of cells."""


def parse(data: Any, delimiter: str, width: int, keep_empty_lines: bool = False) -> list[Any]:
    """Each column's cells, by PyArrow's reader."""
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(RaggedRow(row.text, row.actual_columns))
        return "error"

    names = [str(at) for at in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 64, column_names=names),
            csv.ParseOptions(
                delimiter=delimiter,
                ignore_empty_lines=not keep_empty_lines,
                invalid_row_handler=on_ragged,
            ),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise (ragged[0] if ragged else error) from None
    return [arrow.whole(column) for column in table.columns]


def read_block(data: bytes, delimiter: str, varied: np.ndarray) -> Block:
    columns = parse(data, delimiter, len(varied), keep_empty_lines=len(varied) == 1)
    few = [column for column, is_varied in zip(columns, varied) if not is_varied]
    spellings, codes = [], np.empty(0, np.uint8)
    if few:
        coded = pa.concat_arrays(few).dictionary_encode()
        spellings = coded.dictionary.to_pylist()
        codes = arrow.to_numbers(coded.indices, code_type(len(spellings)))
    texts = [pc.utf8_trim_whitespace(columns[at]) for at in np.flatnonzero(varied)]
    return Block(spellings, codes.reshape(len(few), len(columns[0])), texts, data.count(b"\n"))


class Gatherer:
    def __init__(self, varied: np.ndarray, unread: set[int], keep_blank_rows: bool) -> None:
        self.varied, self.unread, self.keep_blank_rows = varied, unread, keep_blank_rows
        self.codes = {"": 0}
        """By spelling. A padded cell has the code of the trimmed one."""
        self.texts = [""]
        self.pieces: list[list[Any]] = [[] for _ in varied]
        self.slab: list[np.ndarray] = []
        self.n_rows = self.n_blank_rows = 0

    def _code(self, spelling: str) -> int:
        if spelling not in self.codes:
            text = spelling.strip()
            if spelling[0] == " " and len(text) > 1 and text[0] == text[-1] == '"':
                text = text[1:-1].strip()  # Quotes after a space are not quotes to the reader.
            if text not in self.codes:
                self.codes[text] = len(self.texts)
                self.texts.append(text)
            self.codes[spelling] = self.codes[text]
        return self.codes[spelling]

    def add(self, block: Block) -> None:
        codes, texts = block.codes, block.texts
        if block.spellings is not None:
            shared = [self._code(spelling) for spelling in block.spellings]
            codes = np.array(shared, code_type(len(self.texts))).take(codes)
        self.n_blank_rows += int((blank := _blank_rows(codes, texts)).sum())
        if not self.keep_blank_rows and blank.any():
            codes, texts = codes[:, ~blank], [t.filter(arrow.from_numbers(~blank)) for t in texts]
        for at, cells in zip(np.flatnonzero(self.varied).tolist(), texts):
            if at not in self.unread:
                self.pieces[at].append(cells)
        self.n_rows += codes.shape[1]
        self.slab.append(codes)
        n_rows = sum(part.shape[1] for part in self.slab)
        if n_rows * len(codes) >= _SLAB_CELLS * (1 if n_rows > 30_000 else 8):
            self._squeeze()

    def _squeeze(self) -> None:
        if self.slab:
            for at, codes in zip(np.flatnonzero(~self.varied), np.concatenate(self.slab, axis=1)):
                self.pieces[at].append(Planes.of(codes))
        self.slab = []

    def finish(self) -> list[Any]:
        """Each column's `cells`."""
        self._squeeze()
        cells = []
        for at, pieces in enumerate(self.pieces):
            if not self.varied[at]:
                cells.append(Coded(self.texts, pieces))
            elif at in self.unread:
                cells.append(Coded([""], np.zeros(self.n_rows, np.uint8)))
            else:
                cells.append(pa.chunked_array(pieces, pa.string()))
        return cells


def _blank_rows(codes: np.ndarray, texts: list[Any]) -> np.ndarray:
    blank = codes[0] == 0 if len(codes) else np.ones(codes.shape[1], bool)
    for cells in texts:
        if blank.any():
            blank &= arrow.to_numbers(pc.binary_length(cells), np.int32) == 0
    return blank & (codes.max(axis=0, initial=0) == 0) if blank.any() else blank
