"""The matrix's values for a list of pairs, and a search's hits in both their forms."""

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.engine import threads
from fastbin.engine.plan import Plan, even_ranges
from fastbin.kernels.pairs import Listed, fill_pairs

_NONE = np.empty((0, 0))
_SLOT_BITS = 13


def _parts(plan: Plan, count: int, width: float = 1) -> list[range]:
    most = min(1 << 15, (1 << 19) / max(plan.layout.terms.masks.size, 1) + 64)
    return even_ranges(count, most / width)


def score_pairs(
    plan: Plan,
    form: str,
    i: np.ndarray,
    j: np.ndarray,
    n_jobs: int | None = 1,
    progress: threads.Progress = False,
) -> np.ndarray:
    """The matrix's value at each (i[k], j[k]). Runs of one i are the fastest."""
    out, scorers = np.empty(len(i)), (plan.scorer(form), 0)

    def fill(part: range) -> None:
        some = slice(part.start, part.stop)
        pairs = Listed(frozen(i[some], np.int64), frozen(j[some, None], np.int64), _NONE, _NONE)
        fill_pairs(scorers, plan.pairing, pairs, (out[some, None],) * 2, plan.room())

    for _ in threads.run(fill, _parts(plan, len(i)), n_jobs=n_jobs, progress=progress):
        pass
    return out


def rescore_rows(
    plan: Plan,
    form: str,
    i: np.ndarray,
    j: np.ndarray,
    keys: np.ndarray,
    other: np.ndarray,
    exact: bool,
) -> None:
    """Fill `other` with the other form of `keys`, those of left row i[r] against the rows j[r].

    Keys that are not `exact`, but only sort alike, are made so.
    A form that the measure lacks is NaN.
    """
    if not plan.scoring.has_both_forms:
        other.fill(np.nan)
        return
    shared = _NONE, _NONE
    if plan.scoring.key_decides:
        shared = keys, np.empty((1 << min(keys.size.bit_length(), _SLOT_BITS), 3))
    pairs = Listed(frozen(i, np.int64), frozen(j, np.int64), *shared)
    scorers = (
        plan.scorer("similarity" if form == "distance" else "distance"),
        0 if exact else plan.scorer(form),
    )
    fill_pairs(scorers, plan.pairing, pairs, (other, other if exact else keys), plan.room())


def rescore(
    plan: Plan, form: str, i: np.ndarray, j: np.ndarray, keys: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """`rescore_rows` for any number of exact keys."""
    other = np.empty(keys.shape)

    def fill(part: range) -> None:
        some = slice(part.start, part.stop)
        rescore_rows(plan, form, i[some], j[some], keys[some], other[some], True)

    parts = _parts(plan, len(i), j.shape[1] / (8 if plan.scoring.key_decides else 1))
    for _ in threads.run(fill, parts, n_jobs=n_jobs):
        pass
    return other
