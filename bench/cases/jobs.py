"""Results on disk, checkpoints, Dask, and the commands from file to file.

The runs that need many gigabytes, and the kills, are in `bench.jobs`.
"""

import atexit
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import fastbin as fb
from bench.data import as_bits
from bench.jobs import FASTBIN, two_workers, without_checkpoints
from bench.molecules import fingerprints
from bench.registry import Match, case

jobs = partial(case, "Batch jobs")
equal = np.testing.assert_array_equal
LEFT_OVER = ExitStack()
atexit.register(LEFT_OVER.close)


def scratch():
    """A new folder. The last case's files and workers go first."""
    LEFT_OVER.close()
    return Path(LEFT_OVER.enter_context(tempfile.TemporaryDirectory()))


def same_pairs(path, pairs):
    table = pq.read_table(path)
    for name, column in pairs.columns().items():
        equal(table[name].to_numpy(), column)


@jobs("join of 1,000,000 molecules to Parquet, with checkpoints", at_least=1 / 1.05)
def checkpoints():
    bits, folder = as_bits(fingerprints(1_000_000)), scratch()
    join = partial(fb.within, bits, min_similarity=0.7, progress=False)
    return Match(
        partial(join, out=folder / "a.parquet"),
        {"no checkpoints": lambda: without_checkpoints(partial(join, out=folder / "b.parquet"))},
        lambda ours, theirs: equal(ours.read_bytes() == theirs.read_bytes(), True),
        pairs=1e12 / 2,
    )


@jobs("join of 1,000,000 molecules on two one-thread Dask workers", at_least=0.8)
def on_dask():
    scratch()
    bits, client = as_bits(fingerprints(1_000_000)), LEFT_OVER.enter_context(two_workers())
    join = partial(fb.within, bits, min_similarity=0.7, progress=False)
    return Match(
        partial(join, client=client),
        {"two threads": partial(join, n_jobs=2)},
        lambda ours, theirs: equal([ours.i, ours.j], [theirs.i, theirs.j]),
        pairs=1e12 / 2,
    )


@jobs("top-10 of 1,000 in 1,000,000 mapped molecules, in 100 MB", at_least=1 / 3, max_memory=1e8)
def bounded():
    folder = scratch()
    as_bits(fingerprints(1_000_000)).save(folder / "rows.fastbin")
    rows = fb.load(folder / "rows.fastbin")
    search = partial(fb.knn, rows[np.arange(0, len(rows), 1000)], rows, progress=False)
    return Match(
        partial(search, memory="100MB", out=folder / "found.parquet"),
        {"no bound, in memory": search},
        lambda path, found: same_pairs(path, found.to_pairs()),
        pairs=1e9,
    )


# What a chemist would write for the same files. Its arguments are the input and the output.
RDKIT = """
import sys
import numpy as np
from rdkit.DataStructs import BulkTanimotoSimilarity as similar, CreateFromFPSText
lines = [line.split() for line in open(sys.argv[1]) if line[0] != "#"]
rows = [CreateFromFPSText(line[0]) for line in lines]
out = open(sys.argv[2], "wb")
def write(i, found, values):
    for j in found:
        out.write(f"{lines[i][1]},{lines[j][1]},{1 - values[j]},{values[j]}\\n".encode())
"""
SCRIPTS = {
    "matrix": "np.save(out, np.array([similar(row, rows, True) for row in rows], np.float32))",
    "knn": """
for i, row in enumerate(rows):
    values = np.array(similar(row, rows))
    values[i] = -1
    best = np.flatnonzero(values >= np.partition(values, -10)[-10])
    write(i, best[np.argsort(-values[best], kind="stable")[:10]], values)
""",
    "within": """
for i, row in enumerate(rows):
    values = np.append(np.zeros(i + 1), similar(row, rows[i + 1 :]))
    write(i, np.flatnonzero(values >= 0.7), values)
""",
}


def command(name, options, n, suffix):
    folder = scratch()
    source, ours, theirs = (folder / file for file in ("x.fps", f"a.{suffix}", f"b.{suffix}"))
    bits = as_bits(fingerprints(n))
    bits.ids = np.array([f"M{at}" for at in range(n)], "T")
    bits.save(source)

    def check(*_):
        if suffix == "npy":
            return np.testing.assert_allclose(np.load(ours), np.load(theirs), atol=1e-7)
        lines = ours.read_text().split()[1:], theirs.read_text().split()
        equal(*([line.split(",")[:2] for line in side] for side in lines))

    run = partial(subprocess.run, check=True)
    script = [sys.executable, "-c", RDKIT + SCRIPTS[name] + "\nout.close()", source, theirs]
    return Match(
        partial(run, [*FASTBIN, name, source, *options, "-q", "-o", ours]),
        {"a script on RDKit": partial(run, script)},
        check,
    )


for name, options, n, suffix in (
    ("matrix", ["--dtype", "float32"], 10_000, "npy"),
    ("knn", [], 10_000, "csv"),
    ("within", ["--min-similarity", "0.7"], 15_000, "csv"),
):
    jobs(f"fastbin {name}, {n:,} molecules, from FPS to .{suffix}", covers=(f"fastbin {name}",))(
        partial(command, name, options, n, suffix)
    )


@jobs("first search in a new process, after fastbin warmup", covers=("fastbin warmup",))
def warmed():
    folder = scratch()
    as_bits(fingerprints(3000)).save(folder / "x.fastbin")

    def run(cache, *words):
        environment = os.environ | {"FASTBIN_CACHE_DIR": str(cache)}
        return subprocess.run([*FASTBIN, *words, "-q"], env=environment, stdout=-1, check=True)

    run(folder / "warm", "warmup", "-m", "jaccard")
    return Match(
        lambda: run(folder / "warm", "knn", folder / "x.fastbin"),
        {"a cold cache": lambda: run(tempfile.mkdtemp(dir=folder), "knn", folder / "x.fastbin")},
        lambda ours, theirs: equal(ours.stdout == theirs.stdout, True),
    )
