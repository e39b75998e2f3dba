"""Inputs that come from a file, and arrays that are views of one."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError


def _owners(value: Any) -> Iterator[Any]:
    """An array, or a BitMatrix's arrays, and everything that they are views of."""
    for owner in (*value.rows, value.numbers) if isinstance(value, BitMatrix) else (value,):
        while isinstance(owner, np.ndarray | memoryview | mmap.mmap):
            yield owner
            owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)


def release(*values: Any) -> None:
    """Let go of mapped pages, which count as this process's memory until then."""
    for value in values:
        shared = False
        for owner in _owners(value):
            shared |= isinstance(owner, np.memmap) and owner.mode in ("r+", "w+")
            # A copy-on-write map would lose its changes.
            if isinstance(owner, mmap.mmap) and (shared or memoryview(owner).readonly):
                with suppress(AttributeError, OSError):  # Windows, or locked pages.
                    owner.madvise(mmap.MADV_DONTNEED)


def _files(value: Any) -> list[Any]:
    """A path itself, or the files that a matrix was loaded or an array is mapped from."""
    if isinstance(value, str | os.PathLike):
        return [value]
    mapped = [owner.filename for owner in _owners(value) if isinstance(owner, np.memmap)]
    return [*filter(None, [value.source, *mapped] if isinstance(value, BitMatrix) else mapped)]


def same_file(one: Any, other: Any) -> bool:
    """Whether two paths lead to one file, or would once it is written."""
    with suppress(OSError):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def refuse_inputs(out: Any, *inputs: Any) -> None:
    """Refuse an output path that is one of the inputs, or the file that one came from."""
    paths = (path for given in inputs for path in _files(given))
    if os.path.exists(out) and any(same_file(path, out) for path in paths):
        raise FastbinError(f"the output {out} is also an input; name another file")


class Watch:
    """Notices a write to a mapped input, which changes the rows under a running job.

    `is_intact` is asked after a write, as a file can get a new date and keep its content.
    """

    def __init__(self, *inputs: BitMatrix) -> None:
        mapped = [bits for bits in inputs if any(isinstance(o, mmap.mmap) for o in _owners(bits))]
        self._seen = dict(_stats(path for bits in mapped for path in _files(bits)))
        self.is_intact: Callable[[], bool] = lambda: False

    def check(self) -> None:
        for path, now in _stats(self._seen):
            seen = self._seen[path]
            written = (now.st_size, now.st_mtime_ns) != (seen.st_size, seen.st_mtime_ns)
            if written and os.path.samestat(now, seen):  # A rename leaves the mapped file alone.
                # Reading a map past the end of its file is a crash.
                if now.st_size < seen.st_size or not self.is_intact():
                    raise FastbinError(f"{path} was changed while in use; run again")
                self._seen[path] = now


def _stats(paths: Iterable[Any]) -> Iterator[tuple[Any, os.stat_result]]:
    for path in paths:
        with suppress(OSError):
            yield path, os.stat(path)
