"""`BitMatrix.save`: the file's name chooses the format."""

import os
from collections.abc import Callable

from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError
from fastbin.io import native
from fastbin.io.atomic import replacing
from fastbin.io.text import Source


def writer_for(path: Source) -> Callable[[BitMatrix, Source], None]:
    name = os.fspath(path).lower()
    if name.endswith(".fastbin"):
        return native.write
    if name.endswith((".fps", ".fps.gz")):
        from fastbin.io import fps

        return fps.write
    raise FastbinError(f"cannot save bits as {path}; end its name in .fastbin, .fps or .fps.gz")


def save(bits: BitMatrix, path: Source) -> None:
    writer_for(path)(bits, path)


def save_encoding(text: str, path: Source) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(text + "\n", "utf-8")
