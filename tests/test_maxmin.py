"""Picking a diverse subset."""

import numpy as np
from scenes import answers, every_scene, scene, square

import fastbin as fb


@every_scene
def test_maxmin_picks_the_farthest_row(name, monkeypatch):
    monkeypatch.setattr("fastbin.cluster.diversity._SHORTLIST", 16)
    X, options, _ = scene(name)
    distances, rows = square(X, **options), np.nan_to_num(np.asarray(X), nan=9)
    picks = [7, 2]
    while len(picks) < 30:
        used = (rows[:, None] == rows[picks]).all(axis=2).any(axis=1)
        picks.append(np.where(used, -1, distances[picks].min(axis=0)).argmax())
    assert fb.maxmin(X, 30, first=[7, 2], **options).tolist() == picks


def test_maxmin_starts():
    X = np.vstack([np.full(30, np.nan), answers(200, 30)])
    assert fb.maxmin(X, 1).tolist() == [1]
    assert 0 not in fb.maxmin(X, 100)
    starts = [fb.maxmin(X, 3, random_state=seed).tolist() for seed in (1, 1, 2)]
    assert starts[0] == starts[1] != starts[2]
