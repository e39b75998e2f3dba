"""An encoded table's columns, read back from their bits."""

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.groups import Group
from fastbin.bits.matrix import BitMatrix


def group_values(bits: BitMatrix, group: Group) -> np.ndarray:
    """Each row's level from 0, or its number in a numeric column. NaN is missing."""
    if group.kind == "numeric":
        return np.asarray(bits.numbers)[:, group.start]
    values = np.empty(len(bits))
    word, skipped = divmod(group.start, 64)
    end = skipped + group.stop - group.start
    for part in storage.chunks(len(bits), max(bits.n_bits // 8, end)):
        rows = bits[part]
        flags = storage.unpack_flags(rows.words[:, word : word + end // 64 + 1], end)[:, skipped:]
        values[part] = flags.argmax(axis=1) if group.kind == "nominal" else flags.sum(axis=1)
        if (missing := rows.missing) is not None:
            values[part][missing[:, word] & np.uint64(1 << skipped) > 0] = np.nan
    return values
