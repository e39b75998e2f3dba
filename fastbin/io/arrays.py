"""NumPy `.npy`, SciPy `.npz` and Matrix Market files."""

import zipfile
from typing import Any

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import is_sparse, pack
from fastbin.bits.rows import chunks, pack_flags, word_count
from fastbin.errors import FastbinError, FileFormatError, NotBitsError
from fastbin.io.text import Source, open_bytes, seekable
from fastbin.spelling import option


def read(path: Source, format: str) -> Any:
    """An array, memory-mapped if it can be, or a sparse matrix."""
    try:
        if format == "mtx":
            from scipy.io import mmread

            with open_bytes(path) as file:
                return mmread(file, spmatrix=False)
        with seekable(path) as name:
            if format == "npy":
                return np.asarray(np.lib.format.open_memmap(name, "r"))
            with zipfile.ZipFile(name) as archive:
                if len(members := archive.namelist()) == 1:
                    return np.lib.format.read_array(archive.open(members[0]))
            from scipy.sparse import load_npz

            matrix = load_npz(name)
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            return matrix
    except FastbinError:
        raise
    except (ValueError, EOFError, KeyError, OverflowError, zipfile.BadZipFile) as error:
        raise FileFormatError(
            f"{path} is damaged, or is not one matrix in the {format} format ({error})"
        ) from None


def to_bits(
    matrix: Any, path: Source, binarize: bool, packed: str | None, columns: int | None
) -> BitMatrix:
    if packed is not None:
        return BitMatrix.from_packed(matrix, bitorder=packed, n_columns=columns)
    if columns is not None:
        raise FastbinError(
            f"{option('columns', columns)} needs {option('packed', 'little')} or big"
        )
    if binarize:
        return _above_zero(matrix, path)
    try:
        return pack(matrix)
    except NotBitsError as error:
        ways = [f"{option('binarize')} for counts", f"{option('present', 2)} for two codes"]
        ways = ways[:1] if is_sparse(matrix) else [*ways, f"{option('numeric', 'all')} for numbers"]
        if matrix.dtype == np.uint8 and not is_sparse(matrix):
            little, big = option("packed", "little"), option("packed", "big")
            ways.insert(0, f"{little} (RDKit, FAISS) or {big} (np.packbits) for packed bytes")
        found = str(error).partition("; ")[0]
        raise NotBitsError(f"{path}: {found}; use {', or '.join(ways)}") from None


def _above_zero(matrix: Any, path: Source) -> BitMatrix:
    def checked(counts: np.ndarray) -> np.ndarray:
        if counts.dtype.kind not in "biuf" or (counts < 0).any():
            raise NotBitsError(f"{path} has negative or other values that are not counts")
        return counts

    if is_sparse(matrix):
        matrix = matrix.tocsr()
        matrix.data = np.sign(checked(matrix.data).astype(np.float64))
        return pack(matrix)
    if (matrix := np.atleast_2d(matrix)).ndim > 2:
        raise FastbinError(f"expected rows and columns, but {path} has {matrix.ndim} dimensions")
    words, missing = np.zeros((2, len(matrix), word_count(matrix.shape[1])), np.uint64)
    for part in chunks(*matrix.shape):
        counts = checked(matrix[part])
        words[part], missing[part] = pack_flags(counts > 0), pack_flags(np.isnan(counts))
    return BitMatrix.from_words(words, matrix.shape[1], missing)
