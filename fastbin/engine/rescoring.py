"""A search's hits in their other form: the similarity of a distance, or the reverse."""

import numpy as np

from fastbin.engine import threads
from fastbin.engine.matrix import score_pairs
from fastbin.engine.plan import Plan, even_ranges
from fastbin.engine.scanning import Hits
from fastbin.kernels.jit import driver
from fastbin.kernels.scalars import at, cast, keep_small

_SLOT_BITS = 14
_PART = 1 << 18


@driver
def _first_of_each(keys: np.ndarray, slots: np.ndarray, first: np.ndarray, kind: np.ndarray) -> int:
    """List places in `first` so that `keys[first[kind]]` is `keys`. Returns how many it took.

    `slots` starts as zeros. A key that has lost its slot to another is merely listed again.
    """
    keep_small()
    bits, listed, count = cast(keys, np.uint64), at(first, 0), 1
    listed[0] = 0
    for place in range(keys.shape[0]):
        mixed = bits[place] * np.uint64(0x9E3779B97F4A7C15)
        slot = at(slots, np.int64(mixed >> np.uint64(64 - _SLOT_BITS)))
        if bits[listed[slot[0]]] != bits[place]:
            slot[0], listed[count] = count, place
            count += 1
        at(kind, 0)[place] = slot[0]
    return count


def rescore(plan: Plan, form: str, hits: Hits, n_jobs: int | None) -> np.ndarray:
    """The matrix's value for each hit, in the shape that the hits have.

    Different quotients of 24-bit numbers never round to one float64. So under such a measure a
    key decides the other form, and one pair is scored for all that share its key.
    """
    keys = hits.keys.ravel()
    if not (plan.is_one_division and plan.measure.undefined in (None, 0, 1)):
        return score_pairs(plan, form, hits.i.ravel(), hits.j.ravel(), n_jobs).reshape(hits.i.shape)
    values = np.empty(len(keys))

    def fill(part: range) -> None:
        some, (first, kind) = slice(part.start, part.stop), np.empty((2, len(part)), np.int64)
        count = _first_of_each(keys[some], np.zeros(1 << _SLOT_BITS, np.int32), first, kind)
        places = first[:count] + part.start
        scored = score_pairs(plan, form, hits.i.flat[places], hits.j.flat[places])
        scored.take(kind, out=values[some], mode="wrap")

    for _ in threads.run(fill, even_ranges(len(keys), _PART), n_jobs=n_jobs):
        pass
    return values.reshape(hits.keys.shape)
