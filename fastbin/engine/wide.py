"""Counting very wide rows a band of columns at a time, so that each panel stays in the cache."""

import numpy as np

from fastbin.bits.rows import as_words, frozen
from fastbin.engine import threads
from fastbin.engine.plan import Plan, even_ranges
from fastbin.engine.weights import Part, join
from fastbin.kernels.by_columns import add_overlaps
from fastbin.kernels.lanes import LANES
from fastbin.kernels.lists import list_for_matrix, to_lists
from fastbin.kernels.panels import build_panels, empty_panels
from fastbin.kernels.terms import CHANNEL, FIRST, SHIFT, STOP, WEIGHT

BAND = 128  # Words. A panel of them takes 512 kB.


def count(plan: Plan, rows: range, columns: range) -> np.ndarray:
    """A tile's sums, as (rows, panels, channels, LANES)."""
    left, right, terms = plan.pairing[:3]
    n_panels, n_channels = -(-len(columns) // LANES), int(terms.table[:, CHANNEL].max()) + 1
    sums = np.zeros((len(rows), n_panels, n_channels, LANES), plan.dtype)
    xs, ys = left.words[rows.start : rows.stop], right.words[columns.start : columns.stop]
    for mask, term in zip(terms.masks, terms.table):
        for band in even_ranges(term[STOP] - term[FIRST], BAND):
            first, stop = term[FIRST] + band.start, term[FIRST] + band.stop
            one_term = join([Part(mask[None, first:stop], np.ones(1, np.int64))], len(band))
            if not len(one_term.table):
                continue
            x = as_words(xs[:, first:stop])
            y = as_words(ys[:, first + term[SHIFT] : stop + term[SHIFT]])
            build_panels(y, frozen(np.arange(len(ys))), panels := empty_panels(y, n_panels))
            done = 0
            while done < len(xs):
                listing = list_for_matrix(x, np.arange(done, len(xs)), one_term)
                (lists,) = to_lists([listing], y, len(band))
                some = sums[done : done + listing.n_rows]
                add_overlaps(lists, panels, term[CHANNEL], term[WEIGHT], some)
                done += listing.n_rows
                threads.check_cancelled()
    return sums
