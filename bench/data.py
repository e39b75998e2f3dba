"""Seeded inputs for the benchmarks. Packed rows are uint8, least significant bit first."""

import numpy as np

import fastbin as fb


def random_rows(n_rows, n_columns, density=0.5, seed=0):
    """Packed rows. `density` is the share of ones: one number, or one per column."""
    random = np.random.default_rng(seed)
    if np.ndim(density) == 0 and density == 0.5 and n_columns % 8 == 0:
        return random.integers(0, 256, (n_rows, n_columns // 8), np.uint8)
    step = max(1, (1 << 22) // n_columns)
    shapes = [(min(step, n_rows - start), n_columns) for start in range(0, n_rows, step)]
    flags = (random.random(shape, np.float32) < density for shape in shapes)
    return np.concatenate([np.packbits(part, axis=1, bitorder="little") for part in flags])


def as_bits(packed, n_columns=None):
    return fb.BitMatrix.from_packed(packed, bitorder="little", n_columns=n_columns)


def as_bools(packed, n_columns=None):
    return np.unpackbits(packed, axis=1, count=n_columns, bitorder="little").view(bool)


def with_missing(packed, share=0.05, n_columns=None):
    bits = as_bits(packed, n_columns)
    gaps = as_bits(random_rows(*bits.shape, share, seed=1), n_columns)
    return fb.BitMatrix.from_words(bits.words, bits.n_bits, gaps.words)


def baskets(n_rows, n_items=50_000, size=20, exponent=1.0):
    """A sparse float32 matrix of about `size` items per row, drawn by Zipf's law."""
    from scipy.sparse import csr_matrix

    random = np.random.default_rng(0)
    chance = 1 / np.arange(1, n_items + 1) ** exponent
    starts = np.append(0, np.cumsum(1 + random.poisson(1.1 * size - 1, n_rows)))
    ranks = np.searchsorted(np.cumsum(chance / chance.sum())[:-1], random.random(starts[-1]))
    items = random.permutation(n_items).astype(np.int32)[ranks]
    matrix = csr_matrix((np.ones(len(items), np.float32), items, starts), (n_rows, n_items))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
