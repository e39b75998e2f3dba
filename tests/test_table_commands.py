"""pack, info, compare and measures, and the input options of every command."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import fastbin as fb
from fastbin.cli import main
from fastbin.cli.terminal import format_table

EXAMPLES = Path(__file__).parents[1] / "examples"
PATIENTS = EXAMPLES / "patients.csv"


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == code, result.output
    assert code == 0 or result.stderr.splitlines()[-1].startswith("Error: ")
    return result


def words(result):
    return [line.split() for line in result.stdout.splitlines()]


@pytest.mark.parametrize(("name", "sex"), [("patients.csv", "sex"), ("patients_zh.csv", "性别")])
def test_the_patients_matrix(name, sex):
    result = run("matrix", EXAMPLES / name, "--ignore", sex)
    assert [row[2:] for row in words(result)[1:3]] == [["0.333", "0.667"], ["0.000", "0.750"]]
    assert f"ignored: {sex}" in result.stderr


def test_a_table_is_read_without_pandas_or_scikit_learn():
    script = (
        "import sys; from fastbin.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "assert not {'pandas', 'sklearn', 'numba'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, "info", PATIENTS], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_pack_and_reuse_the_encoding(tmp_path):
    packed, saved = tmp_path / "p.fastbin", tmp_path / "p.json"
    run(
        "pack",
        PATIENTS,
        "--ignore",
        "2",
        "--weights",
        "cough=3",
        "-o",
        packed,
        "--save-encoder",
        saved,
    )
    assert fb.pdist(fb.load(packed)).tolist() == [1 / 3, 4 / 5, 5 / 6]
    expected = run("matrix", packed).stdout
    assert run("matrix", PATIENTS, packed).stdout == expected
    assert run("matrix", PATIENTS, "--encoder", saved).stdout == expected
    assert "also an input" in run("pack", packed, "-o", packed, code=1).stderr


def test_info(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,a,b,c\nx,1,0,p\nx,1,0,p\ny,0,0,q\nz,?,1,?\n")
    assert json.loads(run("info", path, "--json").stdout) == {
        "rows": 4,
        "columns": 3,
        "kinds": {"asymmetric": 2, "symmetric": 1},
        "density": 3 / 7,
        "empty_rows": 1,
        "missing_values": 2,
        "rows_with_missing": 1,
        "duplicate_rows": 1,
        "repeated_ids": 1,
    }
    assert "'@0', '@1'" in run("compare", path, "x", "y", code=1).stderr
    assert ["missing", "a,", "c=q"] in words(run("compare", path, "@0", "z"))


def test_info_on_wide_sparse_rows(tmp_path):
    fb.BitMatrix.from_sets([[at] for at in range(5000)] + [[7], []]).save(tmp_path / "s.fastbin")
    facts = json.loads(run("info", tmp_path / "s.fastbin", "--json").stdout)
    assert (facts["empty_rows"], facts["duplicate_rows"]) == (1, 1)


def test_compare():
    lines = words(run("compare", PATIENTS, "Tom", "Mary", "--ignore", "sex"))
    assert [line[-3:] for line in lines[1:4]] == [["2", "0", "2"], ["1", "3", "4"], ["3", "3", "6"]]
    assert ["c", "only", "Mary", "blood_test"] in lines and ["jaccard", "0.667", "0.333"] in lines
    mixed = words(run("compare", PATIENTS, "Tom", "Mary"))
    assert ["sex", "symmetric", "male", "female"] in mixed and ["gower", "0.500", "0.500"] in mixed


def test_measures():
    assert len(words(run("measures"))) == 1 + len(fb.measures.catalogue())
    assert ["name", "jaccard"] in words(run("measures", "tanimoto"))
    assert "jaccard" in run("measures", "jacard", code=1).stderr


@pytest.mark.parametrize(
    "content",
    [
        'id,"my, answer",b\nx,1,2\ny,2,1\n',
        "id,a,the tick\nx,1,yes\ny,0,\n",
        "id,a,b\nx,1,yes\ny,0,no\nz,0,yse\n",
        "id,a,b\nx,x,-\ny,-,x\n",
        "id,a,b\nx,tea,1\ny,jam,0\nz,tea;jam,1\n",
        "id,a,b\nx,-1,1\ny,1,-1\n",
        "id,a=b\nw,1\nx,0\ny,9\n",
        "id,a,outcome\nx,1,good\ny,0,bad\n",
        "id,"
        + ",".join(f"q{at}" for at in range(30))
        + "\n"
        + "".join(f"r{n}{f',{n}' * 30}\n" for n in range(3)),
    ],
)
def test_every_offered_option_can_be_pasted(tmp_path, content):
    (path := tmp_path / "t.csv").write_text(content)
    (message,) = run("info", path, code=1).stderr.splitlines()
    offers = re.split(" or (?=--)", message.partition(" use ")[2])
    assert len(offers) > 1
    for offer in offers:
        run("info", path, *shlex.split(offer))


def test_options_reach_the_encoder(tmp_path):
    (path := tmp_path / "t.csv").write_text("n,size,q,age\n1,S,2,20.5\n2,L,9,30.5\n3,M,1,40.5\n")
    options = "--id n --ordinal size=S,M,L --missing q=9 --present 2 --discretize uniform:n_bins=2"
    run("pack", path, "-o", tmp_path / "t.fastbin", *options.split())
    bits = fb.load(tmp_path / "t.fastbin")
    assert bits.columns == ("size>S", "size>M", "q", "age>[-inf, 30.5)")
    assert bits.to_numpy()[::2].tolist() == [[0, 0, 1, 0], [1, 0, 0, 1]]
    assert "--label" in run("info", path, *options.split()[:-1], "mdlp", code=1).stderr


def test_an_offered_value_may_hold_a_comma(tmp_path):
    (path := tmp_path / "t.csv").write_text('id,q\n1,yes\n2,no\n3,"no, never"\n4,no\n5,no\n')
    offer = re.search("--missing '.*?'", run("info", path, code=1).stderr)[0]
    facts = json.loads(run("info", path, "--json", *shlex.split(offer)).stdout)
    assert (facts["kinds"], facts["missing_values"]) == ({"asymmetric": 1}, 1)


def test_ticks_in_the_second_input_are_asked_about(tmp_path):
    (first := tmp_path / "a.csv").write_text("a,b\n1,0\n0,1\n")
    (second := tmp_path / "b.csv").write_text("a,b\n1,1\n,1\n")
    assert "--blank absent" in run("matrix", first, second, code=1).stderr
    assert words(run("matrix", first, second, "--blank", "absent"))[2] == ["1", "0.500", "0.000"]


def test_pack_never_writes_the_encoder_over_the_rows(tmp_path):
    run("pack", PATIENTS, "-o", (path := tmp_path / "p.fastbin"), "--save-encoder", path, code=2)
    assert not path.exists()


def test_text_cannot_drive_the_terminal():
    table = format_table(["名字", "x"], [("\x1b[2J[nH]\n", 1)])
    assert table.splitlines() == ["名字           x", "\\x1b[2J[nH]\\n  1"]
