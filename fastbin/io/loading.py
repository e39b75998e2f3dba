"""`load`: any supported file as a `BitMatrix`."""

import os
from typing import Any

from fastbin.bits.matrix import BitMatrix
from fastbin.io import arrays, fps, native
from fastbin.io.text import Source


def load(path: Source, **options: Any) -> BitMatrix:
    return load_together([path], **options)[0][0]


def load_together(paths: list[Any], **options: Any) -> tuple[list[BitMatrix], list[str]]:
    def one(path: Source) -> BitMatrix:
        format = options.get("format") or os.fspath(path).removesuffix(".gz").rpartition(".")[2]
        if format == "fastbin":
            return native.read(path)
        if format == "fps":
            return fps.read(path)
        given = options.get("binarize", False), options.get("packed"), options.get("columns")
        return arrays.to_bits(arrays.read(path, format), path, *given)

    return [one(path) for path in paths], []
