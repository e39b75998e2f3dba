"""Pictures of distances and clusters, readable at 3 rows and at a million.

Each function draws on `ax`, or on a new figure, and returns the Matplotlib axes. Where a picture
shows a sample or only the largest clusters, its title says so. Samples are the same every time.
"""

try:
    import matplotlib  # noqa: F401
except ImportError:
    raise ImportError("plots need Matplotlib; run pip install 'fastbin[plot]'") from None

from fastbin.plot.clusters import profiles, silhouettes
from fastbin.plot.distances import distance_histogram, k_distance
from fastbin.plot.maps import column_map, heatmap
from fastbin.plot.trees import dendrogram

__all__ = [
    "column_map",
    "dendrogram",
    "distance_histogram",
    "heatmap",
    "k_distance",
    "profiles",
    "silhouettes",
]
