"""Batch jobs at full size, as real processes: `python -m bench.jobs [NAME ...]`.

The names are those of the functions below. Scratch files, up to 15 GB, go to TMPDIR.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from filecmp import cmp as same_bytes
from functools import partial
from operator import call
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq

import fastbin as fb
from bench.data import as_bits
from bench.molecules import fingerprints
from fastbin.jobs import folder, identity

FASTBIN = [sys.executable, "-m", "fastbin"]
SHOWS = {}


def show(function):
    SHOWS[function.__name__] = function
    return function


def run(line):
    ended = subprocess.run([*FASTBIN, *line.split(), "-q", "--json"], stdout=-1, check=True)
    return json.loads(ended.stdout)


def molecules(count, name="molecules.fastbin"):
    as_bits(fingerprints(count)).save(name)
    return fb.load(name)


@contextmanager
def two_workers():
    from distributed import Client, LocalCluster

    with patch.dict(os.environ):  # Dask sets a malloc option there, which slows later commands.
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def _killed(line, after):
    with subprocess.Popen([*FASTBIN, *line.split(), "-q"]) as process:
        try:
            assert process.wait(after) == 0
        except subprocess.TimeoutExpired:
            process.kill()
    return process.returncode != 0


@show
def kills():
    """Twenty SIGKILLs at random moments, spread over three kinds of job."""
    molecules(100_000), molecules(20_000, "some.fastbin")
    chance = random.Random(0)
    for line, suffix, wanted in (
        ("knn molecules.fastbin -k 50", "parquet", 7),
        ("within molecules.fastbin --min-similarity 0.38 --memory 500MB", "csv", 7),
        ("matrix some.fastbin", "npy", 6),
    ):
        seconds, count = run(f"{line} -o whole.{suffix}")["seconds"], 0
        while count < wanted:
            while _killed(
                f"{line} -o broken.{suffix}",
                chance.uniform(1, 2 + seconds / 3) if count < wanted else None,
            ):
                count += 1
            assert same_bytes(f"whole.{suffix}", f"broken.{suffix}", shallow=False)
            os.remove(f"broken.{suffix}")
        print(f"  {count} kills, and the same bytes: {line} ({seconds:.1f} s unbroken)")


@show
def signals():
    """How long Ctrl-C and SIGTERM take, from start-up to the middle of the work."""
    molecules(300_000)
    slowest = 0.0
    for at, delay in enumerate((0.5, 1, 1.5, 2, 3, 4)):
        with subprocess.Popen(
            [*FASTBIN, "knn", "molecules.fastbin", "-qo", f"{at}.csv"]
        ) as process:
            time.sleep(delay)
            process.send_signal(number := (signal.SIGINT, signal.SIGTERM)[at % 2])
            sent = time.monotonic()
            assert process.wait() == 128 + number
        slowest = max(slowest, time.monotonic() - sent)
    print(f"  the slowest stop took {slowest:.2f} s")


@show
def big_matrix():
    """60,000 × 60,000 float32 with --memory 1GB."""
    bits = molecules(60_000)
    summary = run("matrix molecules.fastbin --dtype float32 --memory 1GB -o d.npy")
    rows = np.append(np.random.default_rng(0).integers(0, 60_000, 200), [0, 59_999])
    expected = fb.cdist(bits[rows], bits, dtype=np.float32)
    assert np.array_equal(np.load("d.npy", mmap_mode="r")[rows], expected)
    assert summary["peak_memory"] < 1e9
    size, peak = os.path.getsize("d.npy") / 1e9, summary["peak_memory"] / 1e6
    print(f"  {size:.1f} GB in {summary['seconds']:.1f} s, at a peak of {peak:.0f} MB")


@show
def ten_million():
    """Top-10 of 1,000 queries in 10,000,000 rows (2.6 GB) with --memory 1GB.

    The rows are the million molecules ten times, each copy with its words rotated further.
    """
    real = as_bits(fingerprints(1_000_000)).words
    words = np.lib.format.open_memmap("words.npy", "w+", np.uint64, (10 * len(real), 32))
    for copy in range(10):
        words[copy::10] = np.roll(real, copy, axis=1)
    fb.BitMatrix.from_words(words, 2048).save("rows.fastbin")
    del words, real
    os.remove("words.npy")
    rows = fb.load("rows.fastbin")
    (queries := rows[::10_001]).save("queries.fastbin")
    summary = run("knn rows.fastbin --queries queries.fastbin --memory 1GB -o found.parquet")
    found = pq.read_table("found.parquet")["match"].to_numpy().reshape(1000, 10)
    assert np.array_equal(found[::250], fb.cdist(queries[::250], rows).argsort(1, "stable")[:, :10])
    assert summary["peak_memory"] < 1e9
    print(f"  {summary['seconds']:.1f} s, at a peak of {summary['peak_memory'] / 1e6:.0f} MB")


def without_checkpoints(job):
    with (
        patch.object(folder, "INTERVAL", np.inf),
        patch.object(identity, "identify", lambda *_: ""),
    ):
        return job()


def _seconds(run, job):
    began = time.perf_counter()
    run(partial(job, progress=False))
    return time.perf_counter() - began


def _join(bits, **options):
    return _seconds(call, partial(fb.within, bits, min_similarity=0.7, **options))


@show
def checkpoints():
    """A join and a matrix written to disk, with and without checkpoints, best of three."""
    bits = molecules(1_000_000)
    for name, job in {
        "join of 1,000,000": partial(fb.within, bits, min_similarity=0.7, out="pairs.parquet"),
        "matrix of 20,000": partial(fb.cdist, bits[:20_000], dtype=np.float32, out="d.npy"),
    }.items():
        rounds = [[_seconds(run, job) for run in (call, without_checkpoints)] for _ in range(3)]
        kept, without = np.min(rounds, axis=0)
        print(f"  {name}: {kept:.2f} s with, {without:.2f} s without: {kept / without - 1:+.1%}")


@show
def dask():
    """The million-molecule join on two threads, and on two one-thread workers."""
    bits = molecules(1_000_000)
    _join(bits[:20_000])
    local = _join(bits, n_jobs=2)
    with two_workers() as client:
        _join(bits[:20_000], client=client)
        remote = _join(bits, client=client)
    print(f"  threads {local:.2f} s, Dask {remote:.2f} s: {local / remote:.0%} of the speed")


if __name__ == "__main__":
    for name in sys.argv[1:] or SHOWS:
        print(f"{name}: {SHOWS[name].__doc__.splitlines()[0]}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            SHOWS[name]()
