"""The peers, each called in its fastest way that we know, on the same number of threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench.data import as_bools
from fastbin.host import thread_count

THREADS = thread_count(None)


def in_parts(function, count, threads=THREADS):
    """Call `function(start, stop)` on a thread for each equal part of 0 to `count`."""
    if threads == 1 or count < threads:
        return [function(0, count)]
    ends = [k * count // threads for k in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, ends, ends[1:]))


def numkong_jaccard(x, y, out, threads=THREADS):
    import numkong

    right, target = numkong.hammings_pack(y, dtype="uint1"), numkong.from_dlpack(out)
    in_parts(
        lambda start, stop: numkong.jaccards_packed(
            x, right, out=target, start_row=start, end_row=stop
        ),
        len(x),
        threads if len(x) * y.size > 1 << 22 else 1,
    )
    return out


def blas_product(x, y, out):
    """A function that gives only the overlaps a, from rows that are unpacked beforehand."""
    left, right = as_bools(x).astype(np.float32), as_bools(y).astype(np.float32)
    return lambda: np.matmul(left, right.T, out=out)


def only_writing(out):
    """The machine's limit for a matrix: filling it with a constant."""
    flat = out.reshape(-1)
    return in_parts(lambda start, stop: flat[start:stop].view(np.uint8).fill(0), len(flat))


def only_reading(words):
    """The machine's limit for one pass over packed rows."""
    flat = words.reshape(-1)
    return in_parts(lambda start, stop: flat[start:stop].max(), len(flat))


def faiss_index(y, threads=THREADS):
    import faiss

    faiss.omp_set_num_threads(threads)
    index = faiss.IndexBinaryFlat(8 * y.shape[1])
    index.add(y)
    return index


class FPSim2:
    """FPSim2's core search and its bounds, on rows of (id, words, popcount) sorted by popcount."""

    def __init__(self, packed):
        table = self.rows(packed)
        self.table = table[np.argsort(table[:, -1], kind="stable")]
        self.ones = self.table[:, -1].astype(np.float64)

    @staticmethod
    def rows(packed):
        words = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
        ones = np.bitwise_count(words).sum(axis=1, dtype=np.uint64)
        return np.column_stack([np.arange(len(words), dtype=np.uint64), words, ones])

    def search(self, query, threshold, k=0, span=None):
        from FPSim2.FPSim2lib import GenericSearch

        if span is None:
            ones = float(query[-1])
            ends = [threshold * ones - 1e-9, ones / threshold + 1e-9 if threshold else np.inf]
            span = np.searchsorted(self.ones, ends).tolist()
        return GenericSearch(query, self.table, threshold, k, 0, *span)

    def each(self, queries, threshold, k=0):
        """Many queries, shared among the threads."""
        rows = self.rows(queries)
        parts = in_parts(
            lambda *span: [self.search(q, threshold, k) for q in rows[slice(*span)]], len(rows)
        )
        return [hits for part in parts for hits in part]

    def one(self, query, k):
        """One query, with the table shared among the threads."""
        row = self.rows(query[None])[0]
        parts = in_parts(lambda *span: self.search(row, 0.0, k, span), len(self.table))
        return np.sort(np.concatenate(parts)["coeff"])[::-1][:k]
