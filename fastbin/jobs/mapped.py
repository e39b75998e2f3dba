"""Arrays that are views of a file."""

import mmap
import os
from collections.abc import Iterator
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


def refuse_inputs(out: Any, *inputs: Any) -> None:
    """Refuse an output path that is one of the inputs: paths, or arrays mapped from files."""
    if not isinstance(out, str | os.PathLike) or not os.path.exists(out):
        return
    for given in inputs:
        mapped = [owner.filename for owner in _owners(given) if isinstance(owner, np.memmap)]
        for path in [given] if isinstance(given, str) else filter(None, mapped):
            if os.path.exists(path) and os.path.samefile(path, out):
                raise FastbinError(f"the output {out} is also an input; name another file")
