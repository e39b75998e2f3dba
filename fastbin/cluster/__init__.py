"""Clustering as scikit-learn estimators, with validity scores and cluster profiles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use, so that one method never pays for another's libraries.
_HOMES = {
    "AGNES": "agnes",
    "BernoulliMixture": "mixture",
    "Butina": "butina",
    "DBSCAN": "dbscan",
    "CLIQUE": "clique",
    "IncompleteRowsWarning": "answers",
    "KMeans": "kmeans",
    "KModes": "kmodes",
    "LVQ": "lvq",
    "Profile": "profiles",
    "agreement": "labelings",
    "davies_bouldin": "scatter",
    "dunn": "separation",
    "linkage": "hierarchy",
    "profile": "profiles",
    "silhouette_samples": "separation",
    "silhouette_score": "separation",
    "to_newick": "newick",
}

__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from fastbin.cluster.agnes import AGNES as AGNES
    from fastbin.cluster.answers import IncompleteRowsWarning as IncompleteRowsWarning
    from fastbin.cluster.butina import Butina as Butina
    from fastbin.cluster.clique import CLIQUE as CLIQUE
    from fastbin.cluster.dbscan import DBSCAN as DBSCAN
    from fastbin.cluster.hierarchy import linkage as linkage
    from fastbin.cluster.kmeans import KMeans as KMeans
    from fastbin.cluster.kmodes import KModes as KModes
    from fastbin.cluster.labelings import agreement as agreement
    from fastbin.cluster.lvq import LVQ as LVQ
    from fastbin.cluster.mixture import BernoulliMixture as BernoulliMixture
    from fastbin.cluster.newick import to_newick as to_newick
    from fastbin.cluster.profiles import Profile as Profile
    from fastbin.cluster.profiles import profile as profile
    from fastbin.cluster.scatter import davies_bouldin as davies_bouldin
    from fastbin.cluster.separation import dunn as dunn
    from fastbin.cluster.separation import silhouette_samples as silhouette_samples
    from fastbin.cluster.separation import silhouette_score as silhouette_score


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastbin.cluster' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastbin.cluster.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
