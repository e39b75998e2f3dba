"""Opening a file, gzipped or not, and reading its text in blocks of whole lines."""

import gzip
import io
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from fastbin.errors import FileFormatError, TooLargeError
from fastbin.spelling import option

Source = str | os.PathLike[str]
MAX_LINE = 1 << 26
BLOCK = 1 << 20


@contextmanager
def open_bytes(path: Source) -> Iterator[Any]:
    with open(path, "rb") as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise FileFormatError(
                f"{path} is damaged or cut short ({error}); copy it again"
            ) from None


@contextmanager
def seekable(path: Source) -> Iterator[Source]:
    """The file itself or, if it is gzipped or a pipe, a temporary plain copy."""
    with open_bytes(path) as file:
        if not isinstance(file, gzip.GzipFile) and file.seekable():
            yield path
            return
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            with open(name := os.path.join(folder, "plain"), "wb") as copy:
                shutil.copyfileobj(file, copy, BLOCK)
            yield name


@contextmanager
def open_text(path: Source, encoding: str | None) -> Iterator[IO[str]]:
    """Every kind of line end reads as a newline."""
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding or "utf-8-sig")
        except LookupError:
            raise FileFormatError(
                f"{encoding!r} is not a text encoding; try gbk or utf-16"
            ) from None
        try:
            yield text
        except UnicodeError:
            raise not_text(path, encoding) from None


def not_text(path: Source, encoding: str | None, sign: str = "") -> FileFormatError:
    return FileFormatError(
        f"{path} is not {encoding or 'UTF-8'} text{sign}; name its encoding: "
        f"{option('encoding', 'gbk')} "
        f"(Chinese), {option('encoding', 'cp1252')} (Western) or {option('encoding', 'utf-16')} "
        f"(Excel's Unicode text); or its format, as in {option('format', 'xlsx')}"
    )


def read_line(file: IO[str], path: Source) -> str:
    line = file.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise TooLargeError(f"{path} has a line past the limit of {MAX_LINE:,} characters")
    return line


def read_block(file: IO[str], path: Source, size: int = BLOCK) -> str:
    """About `size` characters that end in a newline, or "" at the end of the file."""
    block = file.read(size) + read_line(file, path)
    return block + "\n" if block and block[-1] != "\n" else block


def whole_rows(file: IO[str], path: Source, size: int) -> str:
    """A block that does not end inside a quoted cell."""
    block = read_block(file, path, size)
    if '"' not in block:
        return block
    lines, is_open, spare = [block], block.count('"') % 2, BLOCK
    while is_open and spare > 0 and (line := read_block(file, path, 0)):
        lines.append(line)
        is_open, spare = (is_open + line.count('"')) % 2, spare - len(line)
    return "".join(lines)


def without_last(text: str, n_lines: int) -> str:
    """Blank lines at the end do not count."""
    if not n_lines:
        return text
    kept, *last = text.rstrip().rsplit("\n", n_lines)
    return kept + "\n" if len(last) == n_lines else ""


def without_footer(blocks: Iterator[str], n_lines: int) -> Iterator[str]:
    held = list(islice(blocks, 2))  # The footer may begin in the block before the last.
    for block in blocks:
        yield held.pop(0)
        held.append(block)
    yield without_last("".join(held), n_lines)
