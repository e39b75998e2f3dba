import json

import pytest
from click.testing import CliRunner

import fastbin as fb
from fastbin.cli import main


def run(*words):
    return CliRunner().invoke(main, ["discretize", *map(str, words)])


@pytest.fixture
def table(tmp_path):
    rows = [f"{at:03};{at},5;{'MF'[at % 2]};{'Low' if at < 10 else '$x$'}" for at in range(20)]
    rows[3] = "003;;F;Low"
    (tmp_path / "in.csv").write_text("\n".join(["id;dose;sex;outcome", *rows]))
    return tmp_path / "in.csv"


def test_prints_the_cuts(reference):
    result = run(reference / "iris.data", "--label", 5, "--method", "chimerge:alpha=0.1")
    assert "5.45, 5.75, 6.25, 7.05" in result.stdout and "0.8, 1.35, 1.75" in result.stdout


@pytest.mark.parametrize(
    "method", ["discernibility", "chimerge", "chi2", "mdlp", "uniform:n_bins=2"]
)
def test_writes_the_table(table, method):
    out = table.with_name("out.csv")
    result = run(table, "--label", "outcome", "--method", method, "-o", out, "--json")
    assert json.loads(result.stdout)["cuts"] == {"dose": [10]}
    lines = out.read_text().splitlines()
    assert lines[:2] == ["id,dose,sex,outcome", "000,0,M,Low"]
    assert (lines[4], lines[-1]) == ("003,,F,Low", "019,1,F,$x$")


def test_saves_bits_an_encoding_and_a_picture(table):
    bits, encoding, picture = map(table.with_name, ("out.fastbin", "out.json", "cuts.svg"))
    run(table, "--label", "outcome", "-o", bits, "--plot", picture)
    run(table, "--label", "outcome", "-o", encoding)
    assert fb.load(bits).n_bits == 2
    assert fb.pdist(fb.load(table, encoder=encoding)).tolist() == fb.pdist(fb.load(bits)).tolist()
    assert "$x$" in picture.read_text()


def test_quantiles_need_no_label(table):
    picture = table.with_name("cuts.png")
    result = run(table, "--ignore", "outcome", "--method", "quantile", "--plot", picture)
    assert result.stdout.splitlines()[1].split()[:2] == ["dose", "5"] and picture.exists()


@pytest.mark.parametrize(
    "words, message",
    [
        (["--ignore", "outcome"], "--label"),
        (["--label", "outcome", "--ignore", "dose"], "no numeric column"),
        (["--method", "magic"], "mdlp"),
        (["--label", "outcome", "--method", "chimerge:alpha=7"], "alpha"),
        (["-o", "out.txt"], ".csv"),
        (["--plot", "out.txt"], ".png"),
    ],
)
def test_errors_are_one_line(table, words, message):
    result = run(table, *words)
    assert result.exit_code and message in result.stderr.splitlines()[-1]


def test_never_replaces_its_input(table):
    before = table.read_bytes()
    result = run(table, "--label", "outcome", "-o", table)
    assert result.exit_code == 1 and "also an input" in result.stderr
    assert table.read_bytes() == before
