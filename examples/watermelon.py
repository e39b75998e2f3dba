"""Six clustering methods on 30 watermelons, with the settings of the textbook's worked examples.

    python examples/watermelon.py [PICTURE.png]

watermelon40.csv is the watermelon data set 4.0 of Zhou Zhihua, Machine Learning, table 9.1.
The book has no example of CLIQUE, so its settings are ours.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

import fastbin as fb
from fastbin.cluster import AGNES, CLIQUE, DBSCAN, LVQ, KMeans

MELONS = fb.load(Path(__file__).with_name("watermelon40.csv"))
IDS = np.arange(1, 31)
CLASSES = np.where((IDS >= 9) & (IDS <= 21), "c2", "c1")


def melons(*ids):
    return MELONS.numbers[np.array(ids) - 1]


def make_models():
    return {
        "k-means": KMeans(3, init=melons(6, 12, 24), n_init=1, tol=0),
        "DBSCAN": DBSCAN(eps=0.11, min_samples=5, metric="euclidean"),
        "AGNES": AGNES(n_clusters=7, linkage="complete", metric="euclidean"),
        "Gaussian mixture": GaussianMixture(
            3,
            weights_init=np.full(3, 1 / 3),
            means_init=melons(6, 22, 27),
            precisions_init=np.array([np.eye(2) / 0.1] * 3),
            reg_covar=0,
            tol=1e-6,
            max_iter=500,
        ),
        "LVQ": LVQ(init=melons(5, 12, 18, 23, 29), prototype_labels=["c1", "c2", "c2", "c1", "c1"]),
        "CLIQUE": CLIQUE(n_intervals=5, density=0.05),
    }


def cluster(model):
    """A label per melon. -1 is noise."""
    if isinstance(model, GaussianMixture):
        return model.fit_predict(MELONS.numbers)
    return model.fit_predict(MELONS, CLASSES if isinstance(model, LVQ) else None)


def members(labels):
    return [IDS[labels == label].tolist() for label in np.unique(labels[labels >= 0])]


def draw(ax, name, model, labels):
    colours = [f"C{label}" if label >= 0 else "white" for label in labels]
    ax.scatter(*MELONS.numbers.T, c=colours, edgecolors="0.3", linewidths=0.6, s=50, zorder=3)
    for id, point in zip(IDS, MELONS.numbers):
        ax.annotate(id, point, xytext=(4, 4), textcoords="offset points", fontsize=7, color="0.3")
    for attribute in ("cluster_centers_", "means_", "prototypes_"):
        if hasattr(model, attribute):
            ax.scatter(*getattr(model, attribute).T, marker="+", c="black", s=110, zorder=4)
    if isinstance(model, CLIQUE):
        across, up = model.edges_
        ax.vlines(across, up[0], up[-1], "0.8", linewidth=0.6)
        ax.hlines(up, across[0], across[-1], "0.8", linewidth=0.6)
    ax.set(title=name, xlabel="density", ylabel="sugar", aspect="equal")
    ax.margins(0.07)


def main(picture="watermelon.png"):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 8), layout="constrained")
    for ax, (name, model) in zip(figure.subplots(2, 3).flat, make_models().items()):
        labels = cluster(model)
        noise = ["noise", IDS[labels < 0].tolist()] if labels.min() < 0 else []
        print(f"{name}:", *members(labels), *noise)
        draw(ax, name, model, labels)
    figure.suptitle("Zhou Zhihua's watermelons. Hollow points are noise; crosses are centres.")
    figure.savefig(picture, dpi=110)
    print(f"drew {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
