"""`Buckets`: records that arrive in any order and leave sorted, in bounded memory."""

import os
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from fastbin.jobs.work import RECORD

_COUNT = 1024
_INDEX = np.dtype((np.int64, _COUNT + 1))
_SORT_BYTES = 128  # Per record, while a range is put in order.
_SHORT_SORT = 1 << 20  # Records that are sorted in well under a second.
_LONGEST_RUN = 1 << 22  # Records. A result with fewer need never go through the disk.


class Buckets:
    """Each bucket is a range of places, in whole `grain`s. All of them share one file.

    The file is a series of runs: an index of where each bucket starts, then the records, grouped
    by bucket. Its length is therefore all that a checkpoint needs. It is opened only once the
    records outgrow their buffer, or for a checkpoint.
    """

    def __init__(
        self, open_file: Callable[[], IO[bytes]], n_places: int, grain: int, memory: int
    ) -> None:
        self._open, self._grain = open_file, grain
        self._width = grain * max(1, -(-n_places // (grain * _COUNT)))
        self._most = max(memory // 2 // _SORT_BYTES, 1 << 12)
        self._buffer: list[np.ndarray] = []
        self._buffered = 0
        self._file: IO[bytes] | None = None
        self.count = 0
        """The records added in this run, and after `close` in every run."""

    def add(self, records: np.ndarray) -> None:
        self._buffer.append(records)
        self._buffered += len(records)
        self.count += len(records)
        if self._buffered > min(self._most // 2, _LONGEST_RUN):
            self.flush()

    def _drain(self) -> np.ndarray:
        records = np.concatenate([np.empty(0, RECORD), *self._buffer])
        self._buffer, self._buffered = [], 0
        return records

    def flush(self) -> None:
        if len(records := self._drain()):
            buckets = (records["place"] // self._width).astype(np.uint16)
            index = np.append(0, np.cumsum(np.bincount(buckets, minlength=_COUNT)))
            file = self._file = self._file or self._open()
            file.seek(0, os.SEEK_END)
            file.write(index.astype(np.int64).data)
            file.write(records.take(buckets.argsort(kind="stable")).view(np.uint8).data)

    def _read(self, at: int, count: int, dtype: np.dtype) -> np.ndarray:
        assert self._file is not None
        self._file.seek(at)
        return np.frombuffer(self._file.read(count * dtype.itemsize), dtype)

    def close(self, resumed: bool) -> None:
        """Nothing more will be added."""
        self._runs: list[int] = []
        if not (self._file or resumed):
            return
        self.flush()
        self._file = self._file or self._open()
        self._starts, at, size = np.zeros(_COUNT + 1, np.int64), 0, self._file.seek(0, os.SEEK_END)
        while at < size:
            self._runs.append(at)
            self._starts += (index := self._read(at, 1, _INDEX)[0])
            at += _INDEX.itemsize + int(index[-1]) * RECORD.itemsize
        self.count = int(self._starts[-1])

    def ranges(self, start: int) -> Iterator[np.ndarray]:
        """The records from place `start` on, in ascending ranges of whole grains.

        Within a range, two records of one grain are in the order in which they were added.
        """
        if not self._runs:
            yield self._drain()
            return
        first = start // self._width
        while first < _COUNT:
            reach = self._starts[first] + min(self._most, _SHORT_SORT)
            stop = max(first + 1, int(np.searchsorted(self._starts, reach, "right")) - 1)
            if self._starts[stop] > self._starts[first]:
                yield from self._between(max(start, first * self._width), stop * self._width)
            first = stop

    def _between(self, low: int, high: int) -> Iterator[np.ndarray]:
        """A bucket that is too full is read again for each half of its range."""
        parts, count, grains = [], 0, (high - low) // self._grain
        for records in self._pieces(low // self._width, -(-high // self._width)):
            if low % self._width or high % self._width:
                records = records[(records["place"] >= low) & (records["place"] < high)]
            parts.append(records)
            if (count := count + len(records)) > self._most and grains > 1:
                del parts
                middle = low + grains // 2 * self._grain
                yield from self._between(low, middle)
                yield from self._between(middle, high)
                return
        if count:
            records = np.concatenate(parts)
            del parts
            yield records

    def _pieces(self, first: int, stop: int) -> Iterator[np.ndarray]:
        for at in self._runs:
            begin, end = self._read(at, 1, _INDEX)[0][[first, stop]].tolist()
            if end > begin:
                at += _INDEX.itemsize + begin * RECORD.itemsize
                yield self._read(at, end - begin, RECORD)
