"""`fastbin matrix`, `knn` and `within`, and their manners as processes."""

import io
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
import time
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist

import fastbin as fb
from fastbin.cli import main, running

PATIENTS = str(Path(__file__).parents[1] / "examples" / "patients.csv")
FASTBIN = [sys.executable, "-m", "fastbin"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).random((300, 70)) < 0.3
    fb.pack(values).save("x.fastbin")
    np.save("x.npy", values)


def run(line, *more, code=0):
    result = CliRunner().invoke(main, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == code, result.output
    assert not code or result.stderr.count("\n") == 1
    return result


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_the_patients_print_as_a_labelled_table():
    assert run("matrix --ignore sex", PATIENTS).stdout.split("\n") == [
        "         Tom   Mary  Jerry",
        "Tom    0.000  0.333  0.667",
        "Mary   0.333  0.000  0.750",
        "Jerry  0.667  0.750  0.000",
        "",
    ]
    lines = run("matrix --ignore sex --condensed --similarity", PATIENTS).stdout.splitlines()
    assert lines[0].split() == ["query", "match", "similarity"]
    assert lines[3].split() == ["Mary", "Jerry", "0.250"]


def test_matrix_options():
    values = np.load("x.npy")
    np.save("packed.npy", np.packbits(values[:9], axis=1))
    run("matrix packed.npy --packed big --columns 70 -o d.npy --dtype float32 -m dice")
    np.testing.assert_array_equal(np.load("d.npy"), cdist(*[values[:9]] * 2, "dice").astype("f4"))
    np.save("few.npy", values[:4])
    run("matrix few.npy x.fastbin --similarity -m tversky:alpha=0.3,beta=0.7 -o d.npy")
    expected = fb.similarity(values[:4], values, fb.measure("tversky", alpha=0.3, beta=0.7))
    np.testing.assert_array_equal(np.load("d.npy"), expected)
    np.testing.assert_allclose(table(run("matrix x.npy")).set_index("id"), fb.cdist(values))
    assert run("matrix few.npy -o -").stdout.startswith("id,0,1,2,3\n0,0,")


def test_real_molecules_equal_scipy(reference):
    run("matrix -o d.npy", source := str(reference / "chebi_rdmaccs.fps"))
    values = fb.load(source).to_numpy()
    np.testing.assert_array_equal(np.load("d.npy")[:200], cdist(values[:200], values, "jaccard"))


def test_searches():
    x = np.load("x.npy")
    np.save("few.npy", x[:4])
    for line, expected in {
        "knn x.fastbin": fb.knn(x),
        "knn x.npy --queries few.npy -k 3 --min-similarity 0.35": fb.knn(
            x[:4], x, 3, min_similarity=0.35
        ),
        "within x.npy --max-distance 0.3 -m hamming": fb.within(
            x, None, "hamming", max_distance=0.3
        ),
        "within x.npy --queries few.npy --min-similarity 0.3": fb.within(
            x[:4], x, min_similarity=0.3
        ),
    }.items():
        pd.testing.assert_frame_equal(table(run(line)), expected.to_frame())
    found = table(run("knn --ignore sex", PATIENTS))
    assert found["match"].tolist() == ["Mary", "Jerry", "Tom", "Jerry", "Tom", "Mary"]


@pytest.mark.parametrize("metric", ["jaccard", "mcconnaughey"])
def test_knn_leaves_out_matches_that_share_nothing(metric):
    rows = [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [0, 0, 0, 0, 1], [0] * 5, [0] * 5]
    np.save("few.npy", np.array(rows, bool))
    found = table(run(f"knn few.npy -m {metric}"))
    pairs = set(zip(found["query"], found["match"]))
    assert pairs == {(0, 1), (1, 0), (1, 2), (2, 1), (3, 4), (4, 3)}
    assert len(table(run(f"knn few.npy -m {metric} --keep-unrelated"))) == 20
    assert len(table(run("knn few.npy -m hamming"))) == 20


def test_logs_and_the_summary_keep_clear_of_results():
    result = run("knn x.npy -k 2 -o p.parquet --json -j 1")
    summary = json.loads(result.stdout)
    assert (summary["pairs"], summary["threads"], summary["resumed"]) == (600, 1, False)
    assert "wrote 600 pairs" in result.stderr
    result = run("matrix --ignore sex --json --quiet", PATIENTS)
    assert json.loads(result.stderr)["values"] == 9 and "Jerry" in result.stdout


def test_progress_off_a_terminal_is_plain_lines(monkeypatch):
    monkeypatch.setattr(running, "_FIRST_REPORT", 0)
    monkeypatch.setattr(running, "_BETWEEN_LINES", 0)
    log = run("matrix x.npy -o d.npy --memory 1MB").stderr
    assert "% done" in log and "\r" not in log


def test_progress_on_a_terminal_is_a_bar(monkeypatch):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    monkeypatch.setattr(running, "_FIRST_REPORT", 0)
    with open(terminal, "w") as log, redirect_stderr(log), open(screen, "rb", 0) as shown:
        meter = running.Meter()
        meter(0, 4), meter(1, 4), meter.close()
        assert b" 25%|" in shown.read(1000)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("matrix x.npy -o x.npy", 1, "also an input"),
        ("matrix x.fastbin x.npy -o ./x.npy", 1, "also an input"),
        ("knn x.npy --output=", 2, "is empty"),
        ("knn x.npy --scheduler=", 2, "is empty"),
        ("matrix x.npy -o d.parquet", 1, "end its name"),
        ("matrix x.npy -m jacard", 1, "did you mean 'jaccard'"),
        ("matrix x.npy x.npy --condensed", 2, "one input"),
        ("matrix x.npy --memory lots", 2, "2GB"),
        ("matrix absent.npy", 1, "absent.npy"),
        ("knn x.npy -k 300", 1, "299 candidate"),
        ("knn x.npy -o nowhere/p.csv", 1, "does not exist"),
        ("within x.npy", 2, "--min-similarity"),
        ("within x.npy --min-similarity 70", 1, "at most 1"),
    ],
)
def test_errors_are_one_line(line, code, message):
    assert message in run(line, code=code).stderr
    assert sorted(os.listdir()) == ["x.fastbin", "x.npy"]


def test_a_damaged_input_is_one_line():
    whole = Path("x.fastbin").read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 4]) + whole[middle + 1 :]
    for damaged in (whole[:middle], flipped):
        Path("x.fastbin").write_bytes(damaged)
        assert "damaged" in run("knn x.fastbin -o p.csv", code=1).stderr


@pytest.mark.parametrize("out", ["p.csv", "p.parquet", "d.npy"])
def test_a_full_disk_is_one_line_and_keeps_the_earlier_result(out):
    Path(out).write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        result = run(f"matrix x.npy --condensed -o {out}", code=3)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "make room" in result.stderr and Path(out).read_text() == "earlier"


def test_a_closed_pipe_is_quiet():
    with subprocess.Popen([*FASTBIN, "matrix", "x.npy"], stdout=-1, stderr=-1) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_job_succeeds_without_standard_output_or_room_for_its_log():
    line = 'exec "$@" matrix x.npy -o d.npy --json >&- 2>/dev/full'
    assert subprocess.run(["sh", "-c", line, "sh", *FASTBIN]).returncode == 0
    np.testing.assert_array_equal(np.load("d.npy"), fb.cdist(np.load("x.npy")))


def test_a_large_matrix_is_not_poured_on_a_terminal():
    screen, terminal = pty.openpty()
    ended = subprocess.run([*FASTBIN, "matrix", "x.npy"], stdout=terminal, stderr=-1)
    os.close(terminal), os.close(screen)
    assert ended.returncode == 2 and b"-o OUT.npy" in ended.stderr


def test_signals_stop_a_run_and_a_second_run_is_refused():
    words = np.random.default_rng(0).integers(0, 2**63, (1_000_000, 4), np.uint64)
    fb.BitMatrix.from_words(words, 256).save("big.fastbin")
    line, checkpoint = "knn big.fastbin -k 1 -o p.csv", Path("p.csv.unfinished/checkpoint.json")
    saved = b""
    for number in (signal.SIGINT, signal.SIGTERM):
        with subprocess.Popen(
            [*FASTBIN, *line.split()],
            stderr=-1,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while not checkpoint.exists() or checkpoint.read_bytes() == saved:
                assert process.poll() is None
                time.sleep(0.05)
            assert "another run" in run("knn x.npy -o p.csv", code=75).stderr
            process.send_signal(number)
            log = process.communicate(timeout=10)[1]
        assert process.returncode == 128 + number and b"Traceback" not in log
        assert (b"carrying on" in log) == bool(saved) and not Path("p.csv").exists()
        saved = checkpoint.read_bytes()
