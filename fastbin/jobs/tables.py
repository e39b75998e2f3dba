"""Writing a table in pieces, after any of which the writing can be taken up again."""

import gzip
import io
import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastbin.engine import threads
from fastbin.io.results import Batch, Converter, Picked, write_csv
from fastbin.jobs.job import Job, gauge

PIECE = 1 << 16  # Lines. It is fixed, as gzip's members and Parquet's row groups follow it.
_PIECE_BYTES = 400 * PIECE  # While it is turned into text.
_ID_BYTES = 160  # Per id, while all of them are converted at once.
_MAGIC = b"PAR1"
_LENGTH = struct.Struct("<I")


class Piece(NamedTuple):
    columns: Batch
    after: Any
    """Where the next piece starts. It comes back as `job.state["cursor"]`."""
    share: float


def named(ids: np.ndarray | None, rows: np.ndarray, n_lines: int, job: Job) -> Any:
    """The column of the rows' ids. Converting every id at once pays if most are used."""
    if ids is None or len(ids) <= min(4 * n_lines, job.memory // 4 // _ID_BYTES):
        return Picked(ids, rows)
    return ids[rows]


def write_pieces(job: Job, out: Any, names: Sequence[Any], pieces: Iterable[Piece]) -> None:
    """Append to the job's unfinished result or, if it has no folder, to the stream `out`."""
    name = os.fspath(out).lower() if job.folder else ""
    file = job.folder.open("result") if job.folder else out
    if job.folder and name.endswith(".parquet"):
        written = _as_parquet(job.folder.open("footers"), file, names, pieces)
    else:
        written = _as_text(job, name, file, names, iter(pieces))
    with gauge(job.progress) as show:
        for piece in written:
            job.state.update(sweeping=False, cursor=piece.after)
            job.checkpoint()
            show(piece.share)


def _as_text(
    job: Job, name: str, file: IO[bytes], names: Sequence[Any], pieces: Iterator[Piece]
) -> Iterator[Piece]:
    delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    converter = Converter(delimiter)

    def encode(piece: Piece | None) -> bytes:
        text = io.BytesIO()
        header, batches = (None, [piece.columns]) if piece else (names, [])
        write_csv(text, header, batches, delimiter, converter)
        return (
            gzip.compress(text.getvalue(), 1, mtime=0) if name.endswith(".gz") else text.getvalue()
        )

    if not job.folder or not file.seek(0, os.SEEK_END):
        file.write(encode(None))
    n_jobs, count = max(1, min(job.n_jobs, job.memory // 4 // _PIECE_BYTES)), 1
    while some := list(islice(pieces, count)):  # The first goes alone, and converts the ids.
        for text, piece in zip(threads.run(encode, some, n_jobs=n_jobs), some):
            file.write(text)
            yield piece
        count = 3 * n_jobs
    file.flush()


def _as_parquet(
    footers: IO[bytes], file: IO[bytes], names: Sequence[Any], pieces: Iterable[Piece]
) -> Iterator[Piece]:
    """A row group per piece. A writer cannot be resumed, so each piece has one of its own.

    A writer will only open an empty file. It is then moved to the end of ours, so that its footer
    has the right offsets. The footers are set aside, and joined into one at the end.
    """
    import pyarrow.parquet as pq

    converter = Converter(None)
    if not footers.seek(0, os.SEEK_END):
        file.write(_MAGIC)
        file.flush()
    for piece in pieces:
        table = pa.Table.from_arrays([converter.convert(c) for c in piece.columns], list(names))
        with open(file.name, "r+b", buffering=0) as shared:
            shared.seek(0, os.SEEK_END)
            with pa.OSFile(os.devnull, "w") as sink, pq.ParquetWriter(sink, table.schema) as writer:
                os.dup2(shared.fileno(), sink.fileno(), inheritable=False)
                writer.write_table(table)
            trailer = _LENGTH.size + len(_MAGIC)
            shared.seek(-trailer, os.SEEK_END)
            size = _LENGTH.unpack(shared.read(_LENGTH.size))[0] + trailer
            start = shared.seek(-size, os.SEEK_END)
            footers.write(_LENGTH.pack(size) + shared.read())
            shared.truncate(start)
        yield piece
    footers.seek(0)
    joined = None
    while head := footers.read(_LENGTH.size):
        footer = pq.read_metadata(pa.BufferReader(_MAGIC + footers.read(*_LENGTH.unpack(head))))
        if joined is None:
            joined = footer
        else:
            joined.append_row_groups(footer)
    assert joined is not None, "there is always a piece, if only an empty one"
    joined.write_metadata_file(ending := pa.BufferOutputStream())
    file.seek(0, os.SEEK_END)
    file.write(ending.getvalue()[len(_MAGIC) :])
