"""Real processes, killed part of the way through a job."""

import multiprocessing
import os
import random
import signal
from functools import partial

import numpy as np
import pytest
from test_jobs import TIGHT, rows

import fastbin as fb
from fastbin.engine.problem import pose
from fastbin.jobs import folder, tables
from fastbin.jobs.identity import identify

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
X = rows(2600)
X.ids = np.array([f"r{at}" for at in range(len(X))], "T")
JOBS = {
    "square.npy": partial(fb.cdist, X[:900], X),
    "condensed.npy": partial(fb.pdist, X),
    "square.csv": partial(fb.cdist, X[:200], X),
    "pairs.csv.gz": partial(fb.within, X, max_distance=0.45),
    "pairs.parquet": partial(fb.within, X, max_distance=0.45),
    "nearest.csv": partial(fb.knn, X, k=23),
}


@pytest.fixture(autouse=True)
def many_checkpoints(monkeypatch):
    monkeypatch.setattr(folder, "INTERVAL", 0.002)
    monkeypatch.setattr(tables, "PIECE", 3000)


def steps(job, **options):
    """How many times a run tells its progress."""
    told = []
    job(**options, progress=lambda *now: told.append(now))
    return len(told)


def killed(job, after, **options):
    """Whether the job was still running at that step, where it gets SIGKILL."""
    left = iter(range(after, -1, -1))

    def count_down(*_):
        if not next(left):
            os.kill(os.getpid(), signal.SIGKILL)

    run = partial(job, **options, progress=count_down)
    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join(60)
    assert child.exitcode in (0, -signal.SIGKILL)
    return child.exitcode != 0


def unfinished(job, out, **options):
    """Leave a checkpoint from the middle of the job."""

    def stop(done, total):
        if done > total // 2 and os.path.exists(f"{out}.unfinished/checkpoint.json"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job(out=out, **TIGHT | options, progress=stop)


@pytest.mark.parametrize("name", JOBS)
def test_killed_again_and_again_ends_with_the_same_bytes(tmp_path, name):
    job, out, whole = JOBS[name], tmp_path / name, tmp_path / f"whole-{name}"
    total, chance, kills = steps(job, out=whole, **TIGHT), random.Random(0), 0
    out.write_text("an earlier result")
    while killed(job, chance.randint(2, max(4, total // 4)), out=out, **TIGHT):
        kills += 1
        assert out.read_text() == "an earlier result"
        assert kills < 60, "no run gets further than the last"
    assert kills > 1
    assert out.read_bytes() == whole.read_bytes()
    assert sorted(tmp_path.iterdir()) == sorted([out, whole])


@pytest.mark.parametrize("name", ["square.npy", "nearest.csv"])
def test_resumes_with_other_cores_and_more_memory(tmp_path, caplog, name):
    caplog.set_level("INFO")
    unfinished(JOBS[name], out := tmp_path / name)
    JOBS[name](out=out, memory="1GB", n_jobs=3)
    assert "carrying on" in caplog.text
    JOBS[name](out=(whole := tmp_path / f"whole-{name}"))
    assert out.read_bytes() == whole.read_bytes()


def test_work_cut_for_more_memory_starts_again(tmp_path, caplog):
    caplog.set_level("INFO")
    unfinished(partial(fb.cdist, X), out := tmp_path / "d.npy", memory="20MB")
    np.testing.assert_array_equal(fb.cdist(X, out=out, **TIGHT), fb.cdist(X))
    assert "cut for more memory" in caplog.text


@pytest.mark.parametrize(
    "change",
    [{"metric": "dice"}, {"w": np.arange(40)}, {"dtype": "f4"}, {"min_shared": 41}, {"Y": X[::-1]}],
)
def test_a_changed_job_starts_again(tmp_path, change):
    job = partial(fb.cdist, X[:900], Y=X)
    unfinished(job, out := tmp_path / "d.npy")
    np.testing.assert_array_equal(job(out=out, **TIGHT, **change), job(**change))


def test_a_users_function_is_known_by_all_that_it_refers_to():
    def identity(source, **values):
        return identify(pose(X, None, eval(f"lambda a, b, c, d: {source}", values)), ())

    same = identity("a / (a + k * b)", k=2)
    assert same == identity("a / (a + k * b)", k=2)
    assert same not in (identity("a / (a + k * b)", k=3), identity("a / (a + k * c)", k=2))
    assert identity("t[int(a)]", t=np.zeros(5000)) != identity(
        "t[int(a)]", t=np.eye(1, 5000, 99)[0]
    )


@pytest.mark.parametrize("damaged", ["checkpoint.json", "buckets"])
def test_damaged_unfinished_work_starts_again(tmp_path, damaged):
    job = JOBS["nearest.csv"]
    unfinished(job, out := tmp_path / "p.csv")
    os.truncate(tmp_path / "p.csv.unfinished" / damaged, 40)
    assert job(out=out, **TIGHT).read_bytes() == job(out=tmp_path / "whole.csv").read_bytes()


def test_a_second_run_in_the_same_process_is_refused(tmp_path):
    def intrude(*_):
        with pytest.raises(fb.errors.BusyError):
            fb.cdist(X[:5], out=out)

    out = tmp_path / "d.npy"
    np.testing.assert_array_equal(fb.cdist(X[:50], out=out, progress=intrude), fb.cdist(X[:50]))
