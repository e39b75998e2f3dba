"""Exact, fast comparison, search and clustering of yes/no data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use: Numba and scikit-learn take most of a second to load.
_HOMES = {
    "BitMatrix": "bits.matrix",
    "pack": "bits.packing",
    "FastbinError": "errors",
    "Index": "index",
    "histogram": "distribution",
    "NeighborsTransformer": "neighbors",
    "Neighbors": "results",
    "Pairs": "results",
    "knn": "search",
    "within": "search",
    "iter_within": "search",
    "count_within": "search",
    "load": "io.loading",
    "Encoder": "tables.encoder",
    "VDM": "tables.vdm",
    "maxmin": "cluster.diversity",
    "measure": "measures",
    "Measure": "measures",
    "cdist": "pairwise",
    "contingency": "pairwise",
    "paired": "pairwise",
    "pdist": "pairwise",
    "similarity": "pairwise",
}
_SUBMODULES = ("cluster", "discretize", "errors", "plot")

__version__ = "0.1.0"
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from fastbin.bits.matrix import BitMatrix as BitMatrix
    from fastbin.bits.packing import pack as pack
    from fastbin.cluster.diversity import maxmin as maxmin
    from fastbin.distribution import histogram as histogram
    from fastbin.errors import FastbinError as FastbinError
    from fastbin.index import Index as Index
    from fastbin.io.loading import load as load
    from fastbin.measures import Measure as Measure
    from fastbin.measures import measure as measure
    from fastbin.neighbors import NeighborsTransformer as NeighborsTransformer
    from fastbin.pairwise import cdist as cdist
    from fastbin.pairwise import contingency as contingency
    from fastbin.pairwise import paired as paired
    from fastbin.pairwise import pdist as pdist
    from fastbin.pairwise import similarity as similarity
    from fastbin.results import Neighbors as Neighbors
    from fastbin.results import Pairs as Pairs
    from fastbin.search import count_within as count_within
    from fastbin.search import iter_within as iter_within
    from fastbin.search import knn as knn
    from fastbin.search import within as within
    from fastbin.tables.encoder import Encoder as Encoder
    from fastbin.tables.vdm import VDM as VDM


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"fastbin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastbin' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastbin.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
