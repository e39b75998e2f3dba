"""Clustering as scikit-learn estimators, with validity scores and cluster profiles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use, so that one method never pays for another's libraries.
_HOMES = {
    "BernoulliMixture": "mixture",
    "IncompleteRowsWarning": "answers",
    "KMeans": "kmeans",
    "KModes": "kmodes",
    "Profile": "profiles",
    "agreement": "labelings",
    "davies_bouldin": "scatter",
    "profile": "profiles",
}

__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from fastbin.cluster.answers import IncompleteRowsWarning as IncompleteRowsWarning
    from fastbin.cluster.kmeans import KMeans as KMeans
    from fastbin.cluster.kmodes import KModes as KModes
    from fastbin.cluster.labelings import agreement as agreement
    from fastbin.cluster.mixture import BernoulliMixture as BernoulliMixture
    from fastbin.cluster.profiles import Profile as Profile
    from fastbin.cluster.profiles import profile as profile
    from fastbin.cluster.scatter import davies_bouldin as davies_bouldin


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastbin.cluster' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastbin.cluster.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
