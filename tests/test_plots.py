"""What the pictures show, and that they stay within bounds at any size."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

import fastbin as fb
from fastbin import plot
from fastbin.cluster.labelings import read_labels
from fastbin.engine.problem import pose
from fastbin.plot.clusters import _some_widths

IDS = ["Tom", r"$\nonsense_^$", "Ma\nry"]
PATIENTS = fb.pack([[1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 1, 1]], ids=IDS, columns=[*"abc", "$_$"])


@pytest.fixture
def ax():
    """Axes that must still render once the test has drawn on them."""
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO(), dpi=30)


def texts(labels):
    return [label.get_text() for label in labels]


def many(n, k):
    random = np.random.default_rng(0)
    labels = random.integers(k, size=n)
    return fb.pack(random.random((n, 70)) < random.random((k, 70))[labels]), labels


def test_heatmap_is_the_matrix_in_cluster_order(ax):
    plot.heatmap(PATIENTS, [0, 1, 0], ax=ax)
    assert np.array_equal(ax.images[0].get_array(), fb.cdist(PATIENTS[[0, 2, 1]]))
    assert texts(ax.get_yticklabels()) == ["Tom", "Ma ry", IDS[1]]


def test_column_map_is_the_data_in_cluster_order(ax):
    plot.column_map(PATIENTS, [-1, "b", "a"], ax=ax)
    assert np.array_equal(ax.images[0].get_array(), PATIENTS[[2, 1, 0]].to_numpy())
    assert texts(ax.get_xticklabels()) == list(PATIENTS.columns)


@pytest.mark.parametrize("name", ["heatmap", "column_map", "silhouettes", "profiles"])
def test_many_rows_and_clusters_are_cut_down_and_say_so(ax, name):
    getattr(plot, name)(*many(12_000, 300), ax=ax)
    assert "of 300 clusters" in ax.get_title("left")
    assert len(ax.get_yticks()) <= 40 and all(max(i.get_array().shape) <= 500 for i in ax.images)


@pytest.mark.parametrize("name", ["heatmap", "column_map"])
@pytest.mark.parametrize("labels", [None, [-1] * 700, [0] * 699 + [1]])
def test_maps_of_equal_rows_and_missing_values(ax, name, labels):
    X = np.tile([1.0, 0, np.nan], (700, 1))
    X[5] = np.nan
    assert getattr(plot, name)(X, labels, ax=ax).images[0].get_array().count() > 1


def test_sampled_silhouettes_are_those_among_all_rows():
    bits, labels = many(900, 200)
    labels[:30] = -1
    rows = np.arange(30, 900, 7)
    expected = fb.cluster.silhouette_samples(bits, labels)[rows]
    np.testing.assert_allclose(_some_widths(pose(bits), read_labels(labels), rows), expected)


def test_silhouettes_state_the_mean(ax):
    bits, labels = many(60, 3)
    plot.silhouettes(bits, labels, ax=ax)
    assert f"mean {fb.cluster.silhouette_score(bits, labels):.2f}" in ax.get_title("left")


def test_profile_bars_are_shares(ax):
    plot.profiles(PATIENTS, ["$x_$", "y", "$x_$"], ax=ax)
    assert texts(ax.get_yticklabels())[:3] == ["c", "no b", "$_$"]
    assert [bar.get_width() for bar in ax.patches[:3]] == [1, 1, 0.5]


def test_histogram_counts_every_pair_or_a_sample(ax):
    bits, _ = many(100, 2)
    assert sum(bar.get_height() for bar in plot.distance_histogram(bits, ax=ax).patches) == 4950
    ax.clear()
    plot.distance_histogram(bits, max_pairs=1000, threshold=0.3, ax=ax)
    assert "1,000 of 4,950 pairs" in ax.get_title("left")


def test_k_distance_marks_dbscans_cores(ax):
    bits, _ = many(200, 3)
    curve = plot.k_distance(bits, 6, eps=0.35, ax=ax).lines[0].get_ydata()
    n_cores = len(fb.cluster.DBSCAN(0.35, 6).fit(bits).core_sample_indices_)
    assert 0 < np.count_nonzero(curve <= 0.35) == n_cores < 200


def test_dendrogram_has_scipys_leaves(ax):
    tree = fb.cluster.linkage(many(30, 3)[0])
    plot.dendrogram(tree, threshold=0.5, ax=ax)
    assert texts(ax.get_yticklabels()) == list(map(str, hierarchy.leaves_list(tree)))


def test_dendrogram_of_a_model_skips_incomplete_rows(ax):
    with pytest.warns(fb.cluster.IncompleteRowsWarning):
        model = fb.cluster.AGNES(2).fit([[1, 0], [None, None], [1, 1], [0, 1]])
    assert sorted(texts(plot.dendrogram(model, list("wxyz"), ax=ax).get_yticklabels())) == [*"wyz"]


def test_a_deep_chain(ax):
    steps = np.arange(49_999)
    chain = np.column_stack([steps + 1, (steps + 49_999) * (steps > 0), steps / 1e5, steps + 2])
    names = texts(plot.dendrogram(chain, ax=ax).get_yticklabels())
    assert len(names) == 40 and "(49,961 rows)" in names
    assert fb.cluster.to_newick(chain).count("(") == 49_999


def test_the_worked_example(tmp_path):
    script = Path(__file__).parents[1] / "examples" / "name_clusters.py"
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("medoid") == 4 and float(done.stdout.split()[-1]) > 0.9
    assert "gardens + newspaper" in (tmp_path / "named_households.csv").read_text()
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_pictures_and_profiles_take_a_learnt_metric(ax):
    X, y = [["red", 1.5], ["red", 2.5], ["tan", 9.5], ["tan", 7.5]], [0, 0, 1, 1]
    vdm = fb.VDM(p=1).fit(X, y)
    np.testing.assert_allclose(
        plot.heatmap(X, y, vdm, ax=ax).images[0].get_array(), fb.cdist(X, X, vdm)
    )
    assert plot.k_distance(X, 2, vdm, ax=ax).lines[-1].get_ydata().tolist() == [1, 1, 2, 2]
    assert plot.distance_histogram(X, vdm, ax=ax).get_xlabel() == "VDM distance"
    mean = fb.cluster.silhouette_score(X, y, vdm)
    assert f"mean {mean:.2f}" in plot.silhouettes(X, y, vdm, ax=ax).get_title("left")
    numbers = np.array([[0.5], [1.5], [4.5], [9.5]])
    vdm = fb.VDM().fit(numbers, [0, 0, 0, 1])
    assert [each.medoid for each in fb.cluster.profile(numbers, [0, 0, 0, 1], vdm)] == [1, 3]


def test_dendrogram_says_how_to_get_a_whole_tree():
    with pytest.raises(fb.FastbinError, match="compute_full_tree"):
        plot.dendrogram(fb.cluster.AGNES(distance_threshold=0.5).fit(PATIENTS))
