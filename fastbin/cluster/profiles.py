"""Each cluster's size, medoid and most telling columns, so that a person can name it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.numbers import pack_or_keep, with_ranges
from fastbin.cluster.kinds import check_count
from fastbin.cluster.labelings import read_labels
from fastbin.cluster.medoids import medoid
from fastbin.cluster.traits import Background, Trait, sums_by_cluster
from fastbin.engine.problem import pose
from fastbin.engine.threads import Progress, reporting
from fastbin.measures import measure


class Cluster(NamedTuple):
    label: Any
    size: int
    medoid: int | None
    """The row with the least mean distance to the cluster's other rows."""
    medoid_id: Any
    """That row's id, or its position if the rows have no ids."""
    traits: list[Trait]


@dataclass(frozen=True, repr=False)
class Profile(Sequence[Cluster]):
    """A sequence of clusters, in the order of their labels. Print it to read them."""

    clusters: list[Cluster]
    n_clusters: int
    """How many there are in all, if only the largest were described."""
    n_unclustered: int

    def __getitem__(self, at: Any) -> Any:
        return self.clusters[at]

    def __len__(self) -> int:
        return len(self.clusters)

    def records(self) -> Iterator[dict[str, Any]]:
        """A dict per cluster and trait, as `pandas.DataFrame` and `polars.DataFrame` take them."""
        fields = ("column", "text", "inside", "outside", "score")
        for cluster in self.clusters:
            head = {"cluster": cluster.label, "size": cluster.size, "medoid": cluster.medoid_id}
            for trait in cluster.traits or [None]:  # type: ignore[list-item]
                yield head | {name: getattr(trait, name, None) for name in fields}

    def __repr__(self) -> str:
        shown = sorted(sorted(range(len(self)), key=lambda at: -self[at].size)[:50])
        lines = []
        for label, size, row, name, traits in (self[at] for at in shown):
            centre = "" if row is None else f", medoid {name}"
            lines += [f"cluster {label}: size {size:,}{centre}", *(f"  {t}" for t in traits)]
        lines += [f"and {self.n_clusters - len(shown):,} more"] * (self.n_clusters > len(shown))
        lines += [f"rows in no cluster: {self.n_unclustered:,}"] * (self.n_unclustered > 0)
        return "\n".join(lines)


def profile(
    X: Any,
    labels: Any,
    metric: Any = None,
    *,
    top: int = 5,
    largest: int | None = None,
    medoids: bool = True,
    w: Any = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Profile:
    """Describe each cluster, or only the `largest` few, by its `top` most telling columns.

    Medoids are exact under `metric`, which is Euclidean by default for numeric data. They cost
    every pair within a cluster; with `medoids=False` the time is linear.

    >>> import fastbin as fb
    >>> baskets = fb.BitMatrix.from_sets([["tea", "milk"], ["tea"], ["beer"], ["beer", "milk"]])
    >>> profile(baskets, [0, 0, 1, 1])
    cluster 0: size 2, medoid 0
      tea (100% vs 0%)
      no beer (100% vs 0%)
    cluster 1: size 2, medoid 2
      beer (100% vs 0%)
      no tea (100% vs 0%)
    """
    check_count("top", top)
    check_count("largest", 1 if largest is None else largest)
    bits = pack_or_keep(X)
    labeling = read_labels(labels, len(bits))
    clustered = np.flatnonzero(labeling.codes >= 0)
    if not len(clustered):
        return Profile([], 0, len(bits))
    chosen = np.sort(np.argsort(-labeling.sizes, kind="stable")[:largest]).tolist()
    members = labeling.members(chosen)
    centres: list[Any] = [None] * len(chosen)
    if medoids:
        if metric is None:
            metric = pose(bits).measure if bits.n_bits else "euclidean"
        how, ranged = measure(metric), bits
        how.require("distance")
        if how.embed:
            ranged, how = how.embed(X), how.without_embedding()
        elif bits.numbers is not None and bits.groups is None:
            ranged = with_ranges(bits, bits)[0]  # Over all the rows, not each cluster's own.
        each = (rows[medoid(ranged[rows], how, w, n_jobs)] for rows in members)
        centres = [int(row) for row in reporting(each, len(members), progress)]
    ids = centres if bits.ids is None or not medoids else bits.ids[centres].tolist()
    background, sums = Background(bits, clustered, n_jobs), sums_by_cluster(bits, members, n_jobs)
    clusters = [
        Cluster(labeling.names[at], len(rows), row, name, background.traits(*own, len(rows), top))
        for at, rows, row, name, own in zip(chosen, members, centres, ids, sums)
    ]
    return Profile(clusters, len(labeling.names), len(bits) - len(clustered))
