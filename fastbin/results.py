"""What a search returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastbin.errors import FastbinError


def _names(ids: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    return rows if ids is None else ids[rows]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of rows `i` and `j`. A form that the measure lacks is NaN throughout."""

    i: np.ndarray
    j: np.ndarray
    distances: np.ndarray
    similarities: np.ndarray
    shape: tuple[int, int]
    """The numbers of rows on the two sides."""
    one_way: bool = False
    """Each pair of a self-join is listed once, as i < j."""
    query_ids: np.ndarray | None = field(default=None, repr=False)
    match_ids: np.ndarray | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.i)

    def columns(self) -> dict[str, np.ndarray]:
        """`query`, `match`, `distance` and `similarity`, with ids where the inputs have them."""
        return {
            "query": _names(self.query_ids, self.i),
            "match": _names(self.match_ids, self.j),
            "distance": self.distances,
            "similarity": self.similarities,
        }

    def to_frame(self, backend: str = "pandas") -> Any:
        """`columns()` as a frame of "pandas", "polars" or "pyarrow"."""
        import narwhals.stable.v2 as nw

        columns = {k: v.tolist() if v.dtype.kind in "OT" else v for k, v in self.columns().items()}
        if backend != "pandas":  # Their columns hold one type.
            for name, ids in (("query", self.query_ids), ("match", self.match_ids)):
                if ids is not None and ids.dtype == object:
                    columns[name] = [None if one is None else str(one) for one in columns[name]]
        library: Any = backend
        return nw.from_dict(columns, backend=library).to_native()

    def to_csr(self) -> Any:
        """The distances as scikit-learn wants them: zeros stored, and each row sorted by distance.

        A self-join's matrix is symmetric, and has no diagonal.
        """
        from scipy.sparse import csr_matrix

        i, j, values = self.i, self.j, self.distances
        if np.isnan(values).any():
            raise FastbinError("this measure has no distance form; use to_frame()")
        if self.one_way:
            i, j, values = np.append(j, i), np.append(i, j), np.append(values, values)
        order = np.lexsort((values, i))
        starts = np.append(0, np.cumsum(np.bincount(i, minlength=self.shape[0])))
        return csr_matrix((values[order], j[order], starts), self.shape)


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Each row's k nearest, best first. A row with fewer is padded with -1 and NaN."""

    indices: np.ndarray
    distances: np.ndarray
    similarities: np.ndarray
    shape: tuple[int, int]
    """The numbers of rows on the two sides."""
    self_join: bool = False
    query_ids: np.ndarray | None = field(default=None, repr=False)
    match_ids: np.ndarray | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.indices)

    def to_pairs(self) -> Pairs:
        """The neighbours row by row, without the padding."""
        kept = self.indices >= 0
        values = (part[kept] for part in (self.indices, self.distances, self.similarities))
        j, distances, similarities = values
        ids = self.query_ids, self.match_ids
        return Pairs(np.nonzero(kept)[0], j, distances, similarities, self.shape, False, *ids)

    def to_frame(self, backend: str = "pandas") -> Any:
        """A line per neighbour, as `Pairs.to_frame`."""
        return self.to_pairs().to_frame(backend)

    def to_csr(self, symmetric: bool | None = None) -> Any:
        """As `Pairs.to_csr`. A self-join's matrix links two rows if either lists the other.

        With `symmetric=False`, row i holds just its own neighbours. So it does under a measure
        that is not symmetric.
        """
        pairs = self.to_pairs()
        if not (self.self_join if symmetric is None else symmetric):
            return pairs.to_csr()
        if not self.self_join:
            raise FastbinError("only a self-join under a symmetric measure has a symmetric matrix")
        low, high = np.minimum(pairs.i, pairs.j), np.maximum(pairs.i, pairs.j)
        once = np.unique(low * self.shape[1] + high, return_index=True)[1]
        values = pairs.distances[once], pairs.similarities[once]
        return Pairs(low[once], high[once], *values, self.shape, one_way=True).to_csr()
