"""`Index`: rows prepared once for many searches."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np

from fastbin import search
from fastbin.bits.matrix import BitMatrix
from fastbin.engine import collect
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem, operand, pose, variables, weights_by_name
from fastbin.engine.shelf import column_tiers, memory_key, shelve
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError, FileFormatError
from fastbin.host import check_n_jobs
from fastbin.io import container, native
from fastbin.measures import measure
from fastbin.results import Neighbors, Pairs

_PANEL_LAYOUT = 1  # Saved panels of any other layout are ignored, and built again from the rows.
_KEPT = ("order", "panels", "covers", "tiers")


class Index:
    """The rows of Y, sorted and turned into panels. Any number of threads may search it at once.

    Its searches give what `knn(X, Y)` and `within(X, Y)` do, but a sequence `w` follows
    the columns of Y. X=None searches Y among itself.

    >>> index = Index([[1, 1, 0], [0, 1, 1]])
    >>> index.knn([0, 0, 1], k=1).indices.tolist()
    [[1]]
    """

    def __init__(
        self,
        Y: Any,
        metric: Any = None,
        *,
        w: Any = None,
        min_shared: int = 1,
        n_jobs: int | None = None,
    ) -> None:
        check_n_jobs(n_jobs)
        chosen = None if metric is None else measure(metric)
        self._embed = chosen.embed if chosen else None
        bits = self._embed(Y) if self._embed else operand(Y, chosen)
        self._prepare(bits, chosen, w, min_shared, {}, n_jobs)

    def _prepare(
        self, bits: BitMatrix, metric: Any, w: Any, min_shared: int, memory: Any, n_jobs: int | None
    ) -> None:
        metric = metric and measure(metric).without_embedding()
        problem = pose(bits, None, metric, w, min_shared)
        self.bits, self.measure, self.min_shared = bits, metric or problem.measure, min_shared
        names = variables(bits)
        self._w: Any = None
        if w is not None:  # By name if possible, so as to hold for columns in another order.
            by_name = weights_by_name(w, names)
            if by_name is not None and names:
                self._w = {name: float(weight) for name, weight in by_name.items()}
            elif names and len(set(names)) == len(names):
                self._w = dict(zip(names, map(float, w)))
            else:
                self._w = np.asarray(problem.weights).tolist()
        self._memory = {**memory, "index": True}
        plan = Plan(problem, self._memory)
        shelve(plan, True, n_jobs)
        column_tiers(plan)
        self._kept = [memory_key(plan, what) for what in _KEPT]

    def _pose(self, X: Any) -> Problem:
        X = self.bits if X is None else self._embed(X) if self._embed else X
        return pose(X, self.bits, self.measure, self._w, self.min_shared)

    def knn(
        self,
        X: Any = None,
        k: int = 10,
        *,
        max_distance: float | None = None,
        min_similarity: float | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> Neighbors:
        """See `fastbin.knn`."""
        problem = self._pose(X)
        reach = collect.Reach.of(problem.measure, max_distance, min_similarity)
        return search.find_nearest(problem, reach, k, X is None, n_jobs, progress, self._memory)

    def within(
        self,
        X: Any = None,
        *,
        max_distance: float | None = None,
        min_similarity: float | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> Pairs:
        """See `fastbin.within`."""
        problem = self._pose(X)
        reach = search.threshold(problem, max_distance, min_similarity)
        return search.find_pairs(problem, reach, X is None, n_jobs, progress, self._memory)

    def iter_within(
        self,
        X: Any = None,
        *,
        max_distance: float | None = None,
        min_similarity: float | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> Iterator[Pairs]:
        """See `fastbin.iter_within`."""
        problem = self._pose(X)
        reach = search.threshold(problem, max_distance, min_similarity)
        return search.pair_batches(problem, reach, X is None, n_jobs, progress, self._memory)

    def count_within(
        self,
        X: Any = None,
        *,
        max_distance: float | None = None,
        min_similarity: float | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> np.ndarray:
        """See `fastbin.count_within`."""
        problem = self._pose(X)
        reach = search.threshold(problem, max_distance, min_similarity)
        memory = None if X is None else self._memory
        return collect.count_pairs(problem, reach, X is None, n_jobs, progress, memory)

    def _state(self) -> dict[str, np.ndarray]:
        return {name: self._memory[name] for name in self._kept if name in self._memory}

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.fastbin` file. `Index.load` maps it, and `fastbin.load` reads its rows."""
        facts, arrays = native.to_members(self.bits)
        known = self.measure.coefficient.built_in and not self._embed
        facts["index"] = {
            "metric": [self.measure.name, self.measure.options] if known else None,
            "w": list(self._w.items()) if isinstance(self._w, dict) else self._w,
            "w_by_name": isinstance(self._w, dict),
            "min_shared": self.min_shared,
            "panel_layout": _PANEL_LAYOUT,
        }
        container.write(path, facts, arrays | self._state())

    @classmethod
    def load(cls, path: str | PathLike[str], metric: Any = None) -> "Index":
        """Open a saved index, memory-mapped. No code is saved, so pass your own `metric` again."""
        facts, arrays = container.read(path)
        if (saved := facts.get("index")) is None:
            raise FileFormatError(f"{path} holds rows but no index; use Index(fastbin.load(path))")
        if (saved["metric"] is None) == (metric is None):
            raise FastbinError(
                f"{path} was saved with a metric of your own; pass it again as metric="
                if metric is None
                else f"{path} has its metric; for another, use Index(fastbin.load(path), metric)"
            )
        chosen = measure(metric) if metric else measure(saved["metric"][0], **saved["metric"][1])
        w = dict(container.as_hashable(saved["w"])) if saved["w_by_name"] else saved["w"]
        usable = _KEPT if saved["panel_layout"] == _PANEL_LAYOUT else ()
        memory = {name: array for name, array in arrays.items() if name.startswith(usable)}
        index = cls.__new__(cls)
        index._embed = chosen.embed
        bits = native.from_members(facts, arrays)
        index._prepare(bits, chosen, w, saved["min_shared"], memory, None)
        return index

    def __getstate__(self) -> tuple[Any, ...]:
        """Without the panels: they would double the size, and are built faster than sent."""
        return self._embed, self.bits, self.measure, self._w, self.min_shared

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._embed, bits, chosen, w, min_shared = state
        self._prepare(bits, chosen, w, min_shared, {}, None)

    def __len__(self) -> int:
        return len(self.bits)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} rows under {self.measure.name}>"
