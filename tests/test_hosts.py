"""Forks, threads, few cores, and caches that are cold, crowded, damaged or out of reach."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from click.testing import CliRunner
from test_jobs import rows

import fastbin as fb
from fastbin import host
from fastbin.cli import main

X = rows(3000)
# One small kernel, as compiling a whole search takes many seconds. Prints its cache hits.
SMALL = """
import numpy as np
from fastbin.engine.collect import _count_hits as kernel
counts = np.zeros(2, np.int64)
kernel(np.array([1, 1]), np.array([0, 1]), np.array([3, 4]), counts)
assert counts.tolist() == [0, 7]
print(sum(kernel.stats.cache_hits.values()))
"""


def work(seed):
    some = X[seed * 100 :]
    return fb.knn(some, k=2, n_jobs=2).indices.sum(), fb.pdist(some, n_jobs=2, memory="50MB").sum()


@pytest.fixture(scope="module")
def expected():
    return [work(seed) for seed in range(4)]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork(expected):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(work, range(4)).get(60) == expected


def test_from_many_threads(expected):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, [0, 1, 2, 3] * 2)) == expected * 2


def test_under_joblib():
    parts = joblib.Parallel(2, max_nbytes=1)(
        joblib.delayed(fb.cdist)(X[at : at + 50], X) for at in (0, 50)
    )
    np.testing.assert_array_equal(np.vstack(parts), fb.cdist(X[:100], X))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity here")
def test_threads_follow_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert [host.thread_count(n) for n in (None, -1, -2, 3)] == [1, 1, 1, 3]
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """Stands in for the kernel's files."""

    def make(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(host, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(host, "_CGROUPS", tmp_path)
    monkeypatch.setattr(host, "_quota", host._quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return make


def test_limits_of_a_parent_cgroup(cgroup):
    files = {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"}
    files |= {"job/cpu.max": "150000 100000", "job/memory.max": host.resident_memory() + 10**8}
    cgroup("0::/job/step", files)
    assert host.thread_count(None) == 2
    assert host.available_memory() == pytest.approx(10**8, rel=0.1)


@pytest.mark.parametrize(("quota", "threads"), [(300_000, 3), (-1, 64)])
def test_limits_of_a_first_version_cgroup(cgroup, quota, threads):
    files = {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": 100_000}
    files |= {"memory/memory.limit_in_bytes": host.resident_memory() + 10**8}
    cgroup("9:cpu,cpuacct:/docker/1\n4:memory:/docker/1", files)
    assert host.thread_count(-1) == threads
    assert host.available_memory() == pytest.approx(10**8, rel=0.1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_mapped_input_larger_than_the_bound_stays_inside_it(tmp_path):
    words = np.random.default_rng(0).integers(0, 2**63, (600_000, 32), np.uint64)
    fb.BitMatrix.from_words(words, 2048).save(source := tmp_path / "x.fastbin")
    script = f"""
import fastbin as fb
from fastbin import host
rows = fb.load({str(source)!r})
def search(rows):
    fb.knn(rows[:20], rows, memory="50MB", out={str(tmp_path / "p.csv")!r})
search(rows[:9000])
before = host.resident_memory()
open("/proc/self/clear_refs", "w").write("5")
search(rows)
print(host.peak_memory() - before)
"""
    assert int(finish(start(script, **os.environ))) < 50e6 < words.nbytes / 3


def start(script, **environment):
    kept = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, env=kept | environment, stdout=-1, stderr=-1, text=True)


def finish(process):
    printed, logged = process.communicate(timeout=120)
    assert (process.returncode, logged) == (0, "")
    return printed.strip()


def test_eight_processes_fill_one_cold_cache_and_damage_heals(tmp_path):
    cache = {"FASTBIN_CACHE_DIR": str(tmp_path / "cache")}
    assert "0" in [finish(process) for process in [start(SMALL, **cache) for _ in range(8)]]
    (entry,) = (tmp_path / "cache").iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-50] + bytes([whole[-50] ^ 1]) + whole[-49:])
    assert finish(start(SMALL, **cache)) == "0"
    assert finish(start(SMALL, **cache)) == "1"


def test_measures_that_different_processes_cached_stay_apart(tmp_path):
    def distances(*metrics):
        script = "import fastbin as fb; "
        script += f"print(*(fb.pdist([[0., 0.], [3., 4.]], m).item() for m in {metrics}))"
        return finish(start(script, FASTBIN_CACHE_DIR=str(tmp_path)))

    assert (distances("cityblock"), distances("euclidean")) == ("7.0", "5.0")
    assert distances("cityblock", "euclidean") == "7.0 5.0"


def test_a_changed_constant_outdates_the_kernels_that_use_it(monkeypatch, tmp_path):
    from fastbin.kernels import cache, heaps, pairs

    before = cache.source_stamp.__wrapped__(pairs.__name__)
    (tmp_path / "heaps.py").write_text("NOBODY = -1")
    monkeypatch.setattr(heaps, "__file__", str(tmp_path / "heaps.py"))
    assert cache.source_stamp.__wrapped__(pairs.__name__) != before


def test_a_read_only_install_without_a_home(tmp_path):
    """Files stand where the cache folders would go, which stops root as well."""
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fb.__file__).parent, tmp_path / "fastbin", ignore=skipped)
    (tmp_path / "fastbin" / "kernels" / "__pycache__").touch()
    (tmp_path / "home").touch()
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r}){SMALL}"
    script += "import fastbin; assert fastbin.__file__.startswith(sys.path[0])"
    assert finish(start(script, HOME=str(tmp_path / "home"))) == "0"
    assert not list(tmp_path.rglob("*.kernel"))


def test_after_warmup_the_commands_compile_nothing(tmp_path):
    assert CliRunner().invoke(main, ["warmup", "-m", "jaccard"]).exit_code == 0
    rows(5000, 300).save(source := tmp_path / "x.fastbin")
    lines = [f"matrix {source} --condensed -o {tmp_path}/d.npy", f"knn {source}"]
    lines += [f"within {source} --min-similarity 0.8"]
    script = f"""
from numba.core import compiler
compiler.compile_extra = None
from fastbin.cli import main
for line in {lines!r}:
    main([*line.split(), "-q"], standalone_mode=False)
"""
    assert finish(start(script, **os.environ)).count("query,match") == 2


def test_warmup_says_when_it_cannot_save(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("FASTBIN_CACHE_DIR", str(tmp_path / "file" / "cache"))
    result = CliRunner().invoke(main, ["warmup"])
    assert result.exit_code == 1 and "FASTBIN_CACHE_DIR" in result.stderr
