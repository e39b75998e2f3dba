"""The Davies-Bouldin index."""

from typing import Any

import numpy as np

from fastbin.bits.numbers import pack_or_keep
from fastbin.bits.rows import chunks
from fastbin.cluster.labelings import read_labels
from fastbin.cluster.points import line_weights
from fastbin.cluster.space import Space
from fastbin.errors import FastbinError


def davies_bouldin(
    X: Any, labels: Any, *, w: Any = None, scale: bool | str = "auto", n_jobs: int | None = None
) -> float:
    """The mean, over the clusters, of the worst ratio of scatter to separation. Lower is better.

    Distances are those of `KMeans`: Euclidean, to and between the clusters' means. Rows labelled
    -1 are left out. Two clusters with the same mean are not separated at all, which gives infinity.

    >>> davies_bouldin([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 1, 0]], [0, 0, 1, 1])
    0.6324555320336759
    """
    bits = pack_or_keep(X)
    labeling = read_labels(labels, len(bits))
    codes, k = labeling.codes, len(labeling.names)
    if k < 2:
        raise FastbinError(f"the index compares clusters, but the labels name {k}, -1 aside")
    weights = line_weights(bits, w, scale)
    if codes.min() < 0:
        bits, codes = bits[codes >= 0], codes[codes >= 0]
    space = Space(bits, weights, k, n_jobs=n_jobs, by_bits=True)
    centres = space.means_of(codes, k)
    scatter = np.bincount(codes, np.sqrt(space.to_own_centres(centres, codes))) / labeling.sizes
    points = np.ascontiguousarray((centres - centres.mean(axis=1)[:, None]).T) * np.sqrt(weights)
    lengths, worst = np.square(points).sum(axis=1), np.empty(k)
    for part in chunks(k, k):
        # A matrix product finds each cluster's rival, and a subtraction then gives its distance.
        own = np.arange(k)[part]
        squares = lengths[part, None] + lengths - 2 * points[part] @ points.T
        ratios = (scatter[part, None] + scatter + 1e-100) / np.sqrt(np.maximum(squares, 1e-300))
        ratios[own - part.start, own] = -1
        rivals = ratios.argmax(axis=1)
        apart = np.linalg.norm(points[part] - points[rivals], axis=1)
        spread = scatter[part] + scatter[rivals]
        worst[part] = np.divide(spread, apart, out=np.full(len(own), np.inf), where=apart > 0)
    return float(worst.mean())
