"""Real processes, killed part of the way through a job."""

import multiprocessing
import os
import random
import signal
from enum import IntEnum
from functools import partial
from types import ModuleType

import numpy as np
import pytest
from test_jobs import TIGHT, rows

import fastbin as fb
from fastbin.engine.problem import pose
from fastbin.jobs import folder, tables
from fastbin.jobs.identity import identify
from fastbin.jobs.job import Settings
from fastbin.jobs.matrices import write_matrix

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


@pytest.mark.parametrize(
    "how", [{}, {"memory": 1_004_096}, {"memory": 1_008_192}, {"memory": "2MB", "n_jobs": 4}]
)
def test_resumes_with_about_the_same_memory_or_more(tmp_path, caplog, how):
    caplog.set_level("INFO")
    unfinished(job := JOBS["square.npy"], out := tmp_path / "d.npy", memory=1_004_096, n_jobs=1)
    np.testing.assert_array_equal(job(out=out, **TIGHT | how), job())
    assert "carrying on" in caplog.text


def test_resumes_however_much_of_the_same_bound_the_process_has_taken(tmp_path):
    def job(out, memory, progress=None):
        settings = Settings(memory, progress=progress, taken=300_000_000 - memory)
        write_matrix(pose(X), "distance", True, out, "f4", settings)
        return settings.resumed

    unfinished(job, out := tmp_path / "d.npy", memory=4_000_000)
    assert job(out, 1_000_000)


@pytest.mark.parametrize("name", ["x.fastbin", "x.npy"])
def test_a_mapped_input_may_be_touched_but_not_overwritten(tmp_path, name):
    def save(bits, path):
        return np.save(path, bits.words.view("u1")) if name == "x.npy" else bits.save(path)

    def run(meddle):
        x = fb.load(path, **{"packed": "little"} if name == "x.npy" else {})
        once = [meddle]
        return fb.pdist(x, out=out, **TIGHT, progress=lambda *_: once and once.pop()())

    def overwrite():
        with open(path, "r+b") as file:
            file.write(other.read_bytes())

    path, other, out = tmp_path / name, tmp_path / f"other-{name}", tmp_path / "d.npy"
    save(rows(900), path), save(rows(900, seed=1), other)
    np.testing.assert_array_equal(run(lambda: os.utime(path, (0, 0))), fb.pdist(rows(900)))
    with pytest.raises(ValueError, match="was changed while in use"):
        run(overwrite)
    np.testing.assert_array_equal(np.load(out), fb.pdist(rows(900)))


def test_an_empty_table_stopped_at_its_end_has_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "INTERVAL", 0)
    job, out = partial(fb.within, np.eye(5, dtype=bool), max_distance=0.1), tmp_path / "p.parquet"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(folder.Folder, "publish", lambda _: 1 / 0)
        job(out=out)
    assert job(out=out).read_bytes() == job(out=tmp_path / "whole.parquet").read_bytes()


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
    package, seen = ModuleType("package"), set()
    package.settings = ModuleType("settings")
    for package.settings.weight in (1.0, 2.0):
        seen.add(identity("a / (a + p.settings.weight * b)", p=package))
    assert len(seen) == 2
    # Only the function's values show what is inside a class.
    one, two = (IntEnum("Weight", {"B": weight}) for weight in (1, 2))
    assert identity("a / (a + w.B.value * b)", w=one) != identity("a / (a + w.B.value * b)", w=two)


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
