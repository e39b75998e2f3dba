"""FPS fingerprint files: `#key=value` lines, then hex, a tab and an id on each line."""

import binascii
import gzip
import os
import re
from contextlib import ExitStack
from typing import Any

import numpy as np

from fastbin.arrow import cut_texts
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import words_from_bytes
from fastbin.bits.rows import chunks, word_count
from fastbin.errors import FastbinError, FileFormatError
from fastbin.io.atomic import replacing
from fastbin.io.text import Source, not_text, open_text, read_block, read_line
from fastbin.spelling import some

_TAB, _NEWLINE, _SPACE = 9, 10, 32


def read(path: Source, encoding: str | None = None) -> BitMatrix:
    with open_text(path, encoding) as file:
        facts, line_number = {}, 1
        while (line := read_line(file, path)).startswith("#") or line.isspace():
            key, _, value = line[1:].partition("=")
            facts[key.strip()] = value.strip()
            line_number += 1
        if "\0" in line:
            raise not_text(path, encoding, " (it has NUL characters)")
        stated = facts.get("num_bits", str(4 * len(line.split("\t")[0].strip())))
        if not stated.isdecimal() or (line and int(stated) == 0) or not (facts or line):
            raise FileFormatError(
                f"{path} is not FPS: it has no fingerprint and no valid #num_bits"
            )
        n_bits = int(stated)
        n_words, n_bytes = word_count(n_bits), (n_bits + 7) // 8
        # One buffer that grows in place: joining blocks at the end would double the memory.
        words, ids = bytearray(), [np.empty(0, "T")]
        block = line.removesuffix("\n") + "\n" + read_block(file, path) if line else ""
        while block:
            try:
                packed, names = _split(block, n_bytes)
                n_lines = len(names)
            except ValueError:
                packed, names = _split(_tidied(block, n_bytes, path, line_number), n_bytes)
                n_lines = block.count("\n")
            if n_bits % 8 and (stray := packed[:, -1] >> n_bits % 8).any():
                raise FileFormatError(
                    f"{path}: {names[np.argmax(stray > 0)]!r} has bits set past #num_bits={n_bits}"
                )
            words += words_from_bytes(packed, "little", None)[0].reshape(-1).data
            ids.append(names)
            line_number += n_lines
            block = read_block(file, path)
    names = np.concatenate(ids)
    rows = np.frombuffer(words, np.uint64).reshape(len(names), n_words)
    return BitMatrix.from_words(rows, n_bits, ids=names, fingerprint=facts.get("type"))


def _split(block: str, n_bytes: int) -> tuple[np.ndarray, np.ndarray]:
    """The bytes and ids of lines that are all well formed. Anything else is a ValueError."""
    if not block:
        return np.empty((0, n_bytes), np.uint8), np.empty(0, "T")
    data, n_digits = np.frombuffer(block.encode(), np.uint8), 2 * n_bytes
    breaks = np.flatnonzero(data <= _NEWLINE)
    last = np.flatnonzero(data[breaks] == _NEWLINE)
    first = np.append(0, last[:-1] + 1)
    starts, tabs = np.append(0, breaks[last[:-1]] + 1), breaks[first]
    if (tabs - starts != n_digits).any() or (data[tabs] != _TAB).any():
        raise ValueError
    stops = breaks[first + 1]
    if (data[stops - 1] == _SPACE).any():
        raise ValueError
    digits: Any = np.ndarray(len(data) - n_digits, f"V{n_digits}", data, strides=(1,))[starts]
    packed = np.frombuffer(binascii.a2b_hex(digits.view(np.uint8)), np.uint8)
    return packed.reshape(-1, n_bytes), cut_texts(data, tabs + 1, stops - tabs - 1)


def _tidied(block: str, n_bytes: int, path: Source, first_line: int) -> str:
    """The block without blank lines and padding, or an error for its first bad line."""
    kept = []
    for number, line in enumerate(block.split("\n"), first_line):
        digits, tab, rest = line.lstrip().partition("\t")
        digits = digits.rstrip()
        if not digits:
            continue
        if not tab or len(digits) != 2 * n_bytes or re.search("[^0-9a-fA-F]", digits):
            raise FileFormatError(
                f"{path}, line {number}: expected {2 * n_bytes} hex digits, a tab and an id, "
                f"but found {some([line])}; mend or remove the line"
            )
        kept.append(digits + "\t" + re.split("[\0-\t]", rest)[0].rstrip(" ") + "\n")
    return "".join(kept)


def write(bits: BitMatrix, path: Source) -> None:
    plain = all(g.kind == "asymmetric" and g.weight == 1 for g in bits.groups or ())
    if bits.masked or not plain or bits.n_bits == 0:
        raise FastbinError(
            "FPS holds only yes/no columns, without missing values, weights or other kinds; "
            "save these rows as .fastbin"
        )
    header = f"#FPS1\n#num_bits={bits.n_bits}\n"
    if bits.fingerprint:
        header += f"#type={bits.fingerprint}\n"
    n_bytes = (bits.n_bits + 7) // 8
    with replacing(path) as unfinished, ExitStack() as stack:
        file: Any = stack.enter_context(open(unfinished, "wb"))
        if os.fspath(path).lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 4, file, 0))
        file.write(header.encode())
        for part in chunks(len(bits), n_bytes + 64):
            ids = range(part.start, part.stop) if bits.ids is None else bits.ids[part].tolist()
            names = list(map(str, ids))
            if re.search("[\0-\n\r]", "".join(names)):
                bad = next(name for name in names if re.search("[\0-\n\r]", name))
                raise FastbinError(f"FPS cannot hold the id {bad!r}; save these rows as .fastbin")
            packed = np.ascontiguousarray(bits[part].words).view(np.uint8)[:, :n_bytes]
            digits = packed.tobytes().hex("\n", n_bytes).split("\n")
            file.write("".join(map("{}\t{}\n".format, digits, names)).encode())
