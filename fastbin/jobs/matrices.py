"""Matrices as jobs: into a `.npy` file, a table or an array."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import starmap
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from fastbin.engine.problem import Problem
from fastbin.jobs.job import Job, Settings, start
from fastbin.jobs.mapped import release
from fastbin.jobs.work import MatrixWork, Stage, Unit
from fastbin.pairwise import check_dtype, matrix_shape

_STRIPE = 1 << 22  # Cells of a table that are computed at a time.


def _is_array(out: str | os.PathLike[str]) -> bool:
    return os.fspath(out).lower().endswith(".npy")


def check_matrix_name(out: str | os.PathLike[str], condensed: bool) -> None:
    if not _is_array(out):  # Arrow is slow to import, and an array has no need of it.
        from fastbin.io.results import SUFFIXES, check_name

        tables = (suffix for suffix in SUFFIXES if condensed or suffix != ".parquet")
        check_name(out, "a matrix", (".npy", *tables))


def _work(problem: Problem, form: str, condensed: bool, dtype: Any) -> MatrixWork:
    problem.measure.require(form)
    return MatrixWork(problem[2:], condensed, len(problem.y), form, check_dtype(dtype))


def _spans(work: MatrixWork, stage: Stage, unit: Unit, tile: np.ndarray) -> Iterator[Any]:
    """Runs of a tile's values, each with its place in the flat matrix."""
    top, left, m = stage.x.start + unit.top, stage.y.start + unit.left, work.n_right
    if tile.shape[1] == m and not work.same:
        yield top * m, tile.reshape(-1)
        return
    for i, row in enumerate(tile, top):
        first = max(left, i + 1) if work.same else left
        if first - left < len(row):
            yield i * m + first - work.same * ((i + 1) * (i + 2) // 2), row[first - left :]


class _ArraySink:
    """`out` is a condensed matrix, or the rows of a full one from `top` on."""

    def __init__(self, work: MatrixWork, out: np.ndarray, top: int = 0) -> None:
        self._work, self._out, self._top = work, out, top

    def add(self, stage: Stage, unit: Unit, result: np.ndarray) -> None:
        if self._out.ndim == 1:
            for at, values in _spans(self._work, stage, unit, result):
                self._out[at : at + len(values)] = values
        else:
            corner = self._out[stage.x.start + unit.top - self._top :, stage.y.start + unit.left :]
            corner[: len(result), : result.shape[1]] = result
        release(self._out)

    def flush(self) -> None:
        pass


class _FileSink:
    """Tiles are written, not mapped: a full disk is then an error rather than a crash."""

    def __init__(self, work: MatrixWork, file: IO[bytes], shape: tuple[int, ...]) -> None:
        self._work, self._file = work, file
        header = {"descr": work.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        self._origin = file.tell()
        file.truncate(self._origin + work.dtype.itemsize * prod(shape))

    def add(self, stage: Stage, unit: Unit, result: np.ndarray) -> None:
        for at, values in _spans(self._work, stage, unit, result):
            self._file.seek(self._origin + at * values.itemsize)
            self._file.write(values.data)
        if stage.y.start + unit.right == self._work.n_right:
            # This starts the writing to disk, so a checkpoint has little to wait for.
            with suppress(AttributeError):
                os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def flush(self) -> None:
        pass


def _sweep(job: Job, problem: Problem, condensed: bool, sink: Any) -> None:
    job.sweep(job.cut.stages(range(len(problem.x)), len(problem.y), condensed), condensed, sink)


def fill_array(problem: Problem, form: str, out: np.ndarray, settings: Settings) -> np.ndarray:
    work = _work(problem, form, out.ndim == 1, out.dtype)
    with start(problem, work, settings) as job:
        _sweep(job, problem, work.same, _ArraySink(work, out))
    return out


def write_matrix(
    problem: Problem, form: str, condensed: bool, out: Any, dtype: Any, settings: Settings
) -> Any:
    """Write to a path, or as CSV to a binary stream. A `.npy` file is returned mapped."""
    work, shape = _work(problem, form, condensed, dtype), matrix_shape(problem, condensed)
    if not hasattr(out, "write"):
        check_matrix_name(out, condensed)
    with start(problem, work, settings, out) as job:
        if job.folder and _is_array(out):
            job.folder.require_disk(work.dtype.itemsize * prod(shape))
            _sweep(job, problem, condensed, _FileSink(work, job.folder.open("result"), shape))
        else:
            if job.folder and not os.fspath(out).lower().endswith((".gz", ".parquet")):
                job.folder.require_disk(2 * prod(shape))
            _write_table(job, problem, work, out)
    if job.folder:
        return np.load(out, mmap_mode="r") if _is_array(out) else Path(out)


def _stripes(job: Job, work: MatrixWork, n: int, step: int) -> Iterator[tuple[range, np.ndarray]]:
    """The rows that are still to be written, `step` at a time. No rows make one empty stripe."""
    m = work.n_right
    height = step * max(1, min(_STRIPE, job.memory // 128) // (step * max(m, 1)))
    for top in range(job.state.get("cursor", 0), max(n, 1), height):
        rows = range(top, min(top + height, n))
        values = np.empty((len(rows), m), work.dtype)
        sink = _ArraySink(work, values, top)
        for stage in job.cut.stages(rows, m, work.same):
            units = job.cut.units(stage, work.same)
            with job.results(stage, units) as results:
                for at, tile in results:
                    sink.add(stage, units[at], tile)
        for at in range(0, max(len(rows), 1), step):
            yield rows[at : at + step], values[at : at + step]


def _write_table(job: Job, problem: Problem, work: MatrixWork, out: Any) -> None:
    """A line per row, or per pair if condensed. Text has to be written in order."""
    from fastbin.jobs.tables import PIECE, Piece, named, write_pieces

    x, y = problem[:2]
    n, m = len(x) - work.same, len(y)  # The last row has no pair of its own.
    step = max(1, (PIECE if work.same else 4 * PIECE) // max(m, 1))

    def piece(rows: range, values: np.ndarray) -> Piece:
        numbers = np.arange(rows.start, rows.stop)
        if work.same:
            i, j = np.nonzero(numbers[:, None] < np.arange(m))
            columns = [*(named(x.ids, at, n * m, job) for at in (numbers[i], j)), values[i, j]]
        else:
            columns = [named(x.ids, numbers, 0, job), values]
        return Piece(columns, rows.start + step, rows.stop / max(n, 1))

    names = ["query", "match", work.form]
    if not work.same:
        names = ["id", *(range(m) if y.ids is None else y.ids.tolist())]
    write_pieces(job, out, names, starmap(piece, _stripes(job, work, max(n, 0), step)))
