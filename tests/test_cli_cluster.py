"""`fastbin cluster`."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fastbin as fb
from fastbin.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["cluster", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def survey(tmp_path):
    """Two kinds of row, and a last one with no answers."""
    random, kinds = np.random.default_rng(0), np.arange(81) % 2
    answers = (np.arange(24) % 2 == kinds[:, None]) ^ (random.random((81, 24)) < 0.04)
    table = pd.DataFrame(np.where(answers, "yes", "no")).add_prefix("q")
    table.iloc[80] = "NA"
    table.insert(0, "id", [f"{row:03}" for row in range(81)])
    table.assign(kind=np.where(kinds, "odd", "even")).to_csv(tmp_path / "in.csv", index=False)
    return [tmp_path / "in.csv", "--id", "id", "--label", "kind"]


@pytest.fixture
def blobs(tmp_path):
    kinds = np.arange(200) % 2
    points = np.random.default_rng(0).normal(size=(200, 2)) + 30 * kinds[:, None]
    table = pd.DataFrame(points, columns=["x", "y"]).assign(kind=np.where(kinds, "far", "near"))
    table.to_csv(tmp_path / "blobs.csv", index=False)
    return [tmp_path / "blobs.csv", "--label", "kind"]


@pytest.mark.parametrize(
    ("method", "has_centres"),
    [
        ("dbscan --eps 0.4 --min-samples 4", False),
        ("butina --max-distance 0.6 --reorder", True),
        ("agnes -k 2 --linkage complete", False),
        ("agnes --distance-threshold 0.7 -m dice", False),
        ("kmeans -k 2", True),
        ("kmodes -k 2 --seed 5", True),
        ("mixture -k 1-3", False),
    ],
)
def test_methods_on_bits(survey, method, has_centres):
    result = run(*survey, "--method", *method.split())
    table = pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})
    assert list(table) == ["id", "cluster"] + ["is_centre"] * has_centres
    assert table.id[7] == "007" and table.cluster[80] == -1
    assert fb.cluster.agreement(table.cluster[:80], np.arange(80) % 2) == 1
    if has_centres:
        assert sorted(table.cluster[table.is_centre == 1]) == [0, 1]
    assert "2 clusters in 81 rows, 1 incomplete" in result.stderr and "id '080'" in result.stderr


@pytest.mark.parametrize(
    "method",
    [
        "kmeans -k 2",
        "gmm -k 1-3",
        "lvq",
        "clique --intervals 3 --density 0.4",
        "dbscan --eps 5 -m euclidean",
    ],
)
def test_methods_on_numbers(blobs, method, tmp_path):
    result = run(*blobs, "--method", *method.split(), "-o", tmp_path / "out.csv", "--json", "-q")
    summary = json.loads(result.stdout)
    assert summary["rows"] == len(pd.read_csv(tmp_path / "out.csv")) == 200 and not result.stderr
    assert (summary["clusters"], summary["adjusted_rand"]) == (2, 1)


def test_tree_and_picture(tmp_path):
    (tmp_path / "in.csv").write_text(
        "name,a,b,c,d\nTom,1,0,1,0\nlost,NA,NA,NA,NA\nO'Neil_2,1,1,0,0\nMary,1,0,1,1\n"
    )
    options = ["--id=name", "--method=agnes", "--max-distance=0.5", "--linkage=complete"]
    tree, picture = tmp_path / "t.nwk", tmp_path / "p.png"
    result = run(tmp_path / "in.csv", *options, "--tree", tree, "--plot", picture)
    assert result.stdout == "id,cluster\nTom,0\nlost,-1\nO'Neil_2,1\nMary,0\n"
    third = "0.333333333333333"
    assert tree.read_text() == f"('O''Neil_2':0.75,(Tom:{third},Mary:{third}):0.416666666666667);\n"
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_every_panel(survey, tmp_path):
    from fastbin.cli.pictures import KINDS

    panels = [f"--plot-kind={kind}" for kind in KINDS]
    assert not run(
        *survey, "--method=agnes", "-k2", "--plot", tmp_path / "p.svg", *panels
    ).exit_code
    assert all(word in (tmp_path / "p.svg").read_text() for word in ("Dendrogram", "Silhouettes"))


def test_all_noise_shows_how_to_choose_eps(survey, tmp_path):
    options = ["--method=dbscan", "--eps=0", "--min-samples=70"]
    assert "0 clusters" in run(*survey, *options, "--plot", tmp_path / "p.svg").stderr
    assert "takes in 70 rows" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method kmeans", "kmeans needs -k"),
        ("--method agnes -k 2 --eps 0.3", "needs either"),
        ("--method kmeans -k 2 -m dice", "no use for --metric"),
        ("--method dbscan --eps 0.3 --tree t.nwk", "no use for --tree"),
        ("--method kmodes -k 2-4", "range of -k"),
        ("--method kmodes -k 0", "number from 1"),
        ("--method kmodes -k 79", "distinct rows"),
        ("--method gmm -k 2", "numeric columns only"),
        ("--method kmeans -k 2 -o in.csv", "also an input"),
        ("--method kmeans -k 2 --plot nowhere/p.png", "folder that exists"),
        ("--method kmeans -k 2 --plot p.txt", "End the name"),
    ],
)
def test_refusals_write_nothing(survey, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*survey, "-q", *options.split())
    assert result.exit_code and message in result.stderr and len(result.stderr.splitlines()) == 1
    assert not result.stdout and [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_gmm_finds_clusters_in_small_units(blobs):
    def fit():
        result = run(*blobs, "--method=gmm", "-k1-3", "--json", "-o", blobs[0].with_stem("out"))
        return json.loads(result.stdout)

    large, table = fit(), pd.read_csv(blobs[0])
    table[["x", "y"]] *= 1e-6
    table.to_csv(blobs[0], index=False)
    small = fit()
    assert (small["clusters"], small["rand"]) == (large["clusters"], large["rand"]) == (2, 1)
    assert small["bic"] == pytest.approx(large["bic"] + 800 * np.log(1e-6), abs=1)


def test_gmm_refuses_more_clusters_than_distinct_rows(tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n" + "0.5,1.5\n2.5,3.5\n4.5,0.5\n" * 5)
    assert "only 3 distinct rows" in run(tmp_path / "in.csv", "--method=gmm", "-k4").stderr


def test_a_range_of_k_warns_once(survey):
    with warnings.catch_warnings(action="always"):
        assert run(*survey, "--method=mixture", "-k1-3").stderr.count("warning:") == 1
