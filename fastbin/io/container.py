"""The `.fastbin` container: an uncompressed ZIP of a JSON manifest and named arrays.

ZIP gives each member a CRC-32. Numeric arrays are `.npy` members that start on a 64-byte
boundary, so they map straight into memory. Text arrays are JSON lists, a batch per line.
"""

import io
import json
import mmap
import struct
import zipfile
from os import PathLike
from typing import IO, Any

import numpy as np

from fastbin.errors import FastbinError, FileFormatError
from fastbin.io.atomic import replacing

VERSION = 1
_MANIFEST = "fastbin.json"
_BATCH = 1 << 16
_HEADER_BYTES, _ZIP64_BYTES, _PADDING_ID = 30, 20, 0xD935
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, ValueError, struct.error)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic) and isinstance(value.item(), str | int | float):
        return value.item()
    raise FastbinError(f"cannot save the name {value!r}; convert ids and columns to text first")


def _dumps(value: Any) -> bytes:
    return json.dumps(value, default=_plain).encode() + b"\n"


def as_hashable(value: Any) -> Any:
    """Undo JSON's turning of tuples into lists."""
    return tuple(map(as_hashable, value)) if isinstance(value, list) else value


def _create(archive: zipfile.ZipFile, file: IO[bytes], name: str) -> IO[bytes]:
    member = zipfile.ZipInfo(name)
    spare = -(file.tell() + _HEADER_BYTES + len(name) + _ZIP64_BYTES + 4) % 64
    member.extra = struct.pack("<HH", _PADDING_ID, spare) + bytes(spare)
    return archive.open(member, "w", force_zip64=True)


def write(path: str | PathLike[str], facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write atomically. The same content always gives the same bytes."""
    names = {key: key + (".jsonl" if a.dtype.kind in "OT" else ".npy") for key, a in arrays.items()}
    with (
        replacing(path) as unfinished,
        open(unfinished, "wb") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        with _create(archive, file, _MANIFEST) as member:
            member.write(_dumps({"version": VERSION, "members": names, "facts": facts}))
        for key, array in arrays.items():
            with _create(archive, file, names[key]) as member:
                if names[key].endswith(".npy"):
                    np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), False)
                    continue
                for start in range(0, len(array), _BATCH):
                    member.write(_dumps(array[start : start + _BATCH].tolist()))


def read(path: str | PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Verify every checksum, and return the facts and the arrays, numeric ones memory-mapped."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["version"] <= VERSION:
                    whole = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    return manifest["facts"], {
                        key: _array(archive, whole, name)
                        for key, name in manifest["members"].items()
                    }
        except (*_DAMAGE, OSError) as error:
            raise FileFormatError(
                f"{path} is damaged or is not a .fastbin file ({error}); copy or pack it again"
            ) from None
    raise FileFormatError(
        f"{path} has format version {manifest['version']}, and this fastbin reads up to "
        f"{VERSION}; upgrade fastbin"
    )


def _array(archive: zipfile.ZipFile, whole: mmap.mmap, name: str) -> np.ndarray:
    with archive.open(name) as member:
        if name.endswith(".jsonl"):
            return _texts(member)
        while member.read(1 << 20):  # Reading to the end checks the CRC, in constant memory.
            pass
    start = archive.getinfo(name).header_offset + _HEADER_BYTES
    whole.seek(start + sum(struct.unpack("<HH", whole[start - 4 : start])))
    np.lib.format.read_magic(whole)
    shape, _, dtype = np.lib.format.read_array_header_1_0(whole)
    return np.frombuffer(whole, dtype, int(np.prod(shape)), whole.tell()).reshape(shape)


def _texts(member: Any) -> np.ndarray:
    batches = []
    for line in io.BufferedReader(member, 1 << 20):
        values = json.loads(line)
        if set(map(type, values)) == {str}:
            batches.append(np.array(values, "T"))
        else:
            batches.append(np.fromiter(map(as_hashable, values), object, len(values)))
    if len({batch.dtype for batch in batches}) > 1:
        batches = [batch.astype(object) for batch in batches]
    return np.concatenate(batches) if batches else np.empty(0, "T")
